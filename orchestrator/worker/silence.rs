//! Telling the owner, once for each cause, of work that has stood still for too long.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Time};
use crate::home::Home;
use crate::journal::Wait;
use crate::live::Presence;
use crate::mailbox::alert;
use crate::report::stalls::{self, Stall};
use crate::store::{self, V1};
use crate::team::Team;

/// The same fault names another draft or journal in each run that meets it.
static ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9A-Z]{26}").expect("the pattern is valid"));

const SECOND_LOOK: Duration = Duration::from_mins(10);

#[derive(Serialize, Deserialize)]
struct FirstSeen {
    v: V1,
    at: Time,
}

/// `obstacle` is what has kept this process from doing any work at all, and so is the real cause.
pub fn tell_of_stalls(team: &Team, obstacle: Option<String>) -> Result<()> {
    let mut stalls = stalls::find(team);
    // A cap and an outage are told as soon as they hold anything.
    stalls.retain(|stall| {
        !matches!(
            stall.standing.wait(),
            Some(Wait::Cap(_) | Wait::Provider(_))
        )
    });
    let obstacle = match obstacle {
        None if !stalls.is_empty() => Presence::of(&team.home).problem(),
        given => given,
    };
    let is_unexplained = |stall: &Stall| obstacle.is_none() && !stall.shows_anyway();
    if !has_lasted(&team.home, stalls.iter().any(is_unexplained))? {
        stalls.retain(|stall| !is_unexplained(stall));
    }

    let mut by_subject = BTreeMap::<String, (String, Vec<Stall>)>::new();
    for stall in stalls {
        let cause = obstacle.clone().unwrap_or_else(|| stall.cause());
        let subject = ID.replace_all(&cause, "ID").into_owned();
        by_subject
            .entry(subject)
            .or_insert((cause, Vec::new()))
            .1
            .push(stall);
    }
    let bodies = by_subject
        .into_iter()
        .map(|(subject, (cause, stalls))| (subject, notice(&cause, &stalls)))
        .collect();
    alert::keep_up(&team.home, "stalls", &bodies)
}

/// Whether work has been seen to stand for no known cause for a while. One look can't tell: after
/// the machine was off, or its clock was set, all work looks old just before it is taken up.
fn has_lasted(home: &Home, is_seen_now: bool) -> Result<bool> {
    let path = home.first_seen_standing();
    if !is_seen_now {
        store::remove(&path)?;
        return Ok(false);
    }
    if let Some(first) = store::load_if_sound::<FirstSeen>(&path)?
        && first.at <= clock::now()
    {
        return Ok(clock::since(first.at) >= SECOND_LOOK);
    }
    let first = FirstSeen {
        v: V1,
        at: clock::now(),
    };
    store::replace(&path, store::json(&first)?)?;
    Ok(false)
}

fn notice(cause: &str, stalls: &[Stall]) -> String {
    let mut agents: Vec<_> = stalls.iter().map(|stall| stall.agent.as_str()).collect();
    agents.sort_unstable();
    agents.dedup();
    let longest = stalls.iter().map(|stall| stall.stood).max();
    format!(
        "Work of {} has stood for {}, and nothing is lost: {cause}.",
        agents.join(", "),
        clock::roughly(longest.unwrap_or_default())
    )
}
