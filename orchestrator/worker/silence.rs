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
use crate::report::stalls::{self, PATIENCE_WITH_A_FAULT, Stall};
use crate::store::{self, V1};
use crate::team::Team;

/// The subject of the notice that `serve` gives as soon as the settings go wrong.
pub(super) const WRONG_SETTINGS: &str = "invalid settings";
/// After the machine was off, or its clock was set, all work looks old just before it is taken up.
/// So a stall with no known cause has to be seen again this much later.
const SECOND_LOOK: Duration = Duration::from_mins(10);

/// The same fault names another draft, journal or count from one look to the next.
static ID_OR_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9A-Z]{26}|[0-9]+").expect("the pattern is valid"));

/// One cause for which work stands.
struct Trouble {
    cause: String,
    stalls: Vec<Stall>,
    /// How long it must have been seen before the owner is told.
    must_last: Duration,
}

/// Each trouble by its subject.
#[derive(Default)]
struct Troubles(BTreeMap<String, Trouble>);

/// When each trouble that lasts was first seen.
#[derive(Default, Serialize, Deserialize)]
struct Sightings {
    v: V1,
    first_seen: BTreeMap<String, Time>,
}

/// `obstacle` is what has kept this process from doing any work at all, and so is the real cause.
/// `strays` describes the requests that lie where no agent looks.
pub fn tell_of_stalls(team: &Team, obstacle: Option<String>, strays: &[String]) -> Result<()> {
    if team.lacks_settings && alert::is_told(&team.home, WRONG_SETTINGS) {
        return Ok(());
    }
    if !team.lacks_settings && team.settings_flaw.is_none() {
        // The `serve` that told of wrong settings may have ended before they were mended.
        alert::clear(&team.home, WRONG_SETTINGS)?;
    }
    let mut troubles = Troubles::default();
    // An obstacle also stops jobs and heartbeats, which leave no letter to stand.
    for cause in obstacle.iter().chain(strays) {
        troubles.note(cause, PATIENCE_WITH_A_FAULT);
    }
    let mut stalls = stalls::find(team);
    // A cap and an outage are told as soon as they hold anything.
    stalls.retain(|stall| {
        !matches!(
            stall.work.standing.wait(),
            Some(Wait::Cap(_) | Wait::Provider(_))
        )
    });
    let obstacle = match obstacle {
        None if !stalls.is_empty() => Presence::of(&team.home).problem(),
        given => given,
    };
    for stall in stalls {
        let must_last = if !stall.is_overdue() {
            stall.patience
        } else if obstacle.is_some() || stall.shows_anyway() {
            Duration::ZERO
        } else {
            SECOND_LOOK
        };
        let cause = obstacle.clone().unwrap_or_else(|| stall.cause());
        troubles.note(&cause, must_last).stalls.push(stall);
    }

    let first_seen = troubles.record_sightings(&team.home)?;
    let mut bodies = BTreeMap::new();
    for ((subject, trouble), seen) in troubles.0.into_iter().zip(first_seen) {
        let has_lasted = clock::since(seen) >= trouble.must_last;
        bodies.insert(subject, has_lasted.then(|| trouble.notice(seen)));
    }
    alert::keep_up(&team.home, "stalls", &bodies)
}

impl Troubles {
    fn note(&mut self, cause: &str, must_last: Duration) -> &mut Trouble {
        let subject = ID_OR_NUMBER.replace_all(cause, "N").into_owned();
        let trouble = self.0.entry(subject).or_insert_with(|| Trouble {
            cause: cause.into(),
            stalls: Vec::new(),
            must_last,
        });
        trouble.must_last = trouble.must_last.min(must_last);
        trouble
    }

    /// Returns when each was first seen, in the order of their subjects.
    fn record_sightings(&self, home: &Home) -> Result<Vec<Time>> {
        let path = home.sightings();
        let earlier = store::load_if_sound::<Sightings>(&path).ok().flatten();
        let earlier = earlier.unwrap_or_default();
        let now = clock::now();
        let mut sightings = Sightings::default();
        for subject in self.0.keys() {
            let seen = earlier
                .first_seen
                .get(subject)
                .map_or(now, |seen| now.min(*seen));
            sightings.first_seen.insert(subject.clone(), seen);
        }
        if sightings.first_seen != earlier.first_seen {
            store::replace(&path, store::json(&sightings)?)?;
        }
        Ok(sightings.first_seen.into_values().collect())
    }
}

impl Trouble {
    fn notice(&self, first_seen: Time) -> String {
        let stalls = self.stalls.iter();
        let since = stalls
            .clone()
            .map(|stall| stall.work.since)
            .fold(first_seen, Time::min);
        let mut agents: Vec<_> = stalls.map(|stall| stall.work.agent.as_str()).collect();
        agents.sort_unstable();
        agents.dedup();
        let work = if agents.is_empty() {
            "Work".into()
        } else {
            format!("Work of {}", agents.join(", "))
        };
        let stood = clock::roughly(clock::since(since));
        format!(
            "{work} has stood for {stood}, and nothing is lost: {}.",
            self.cause
        )
    }
}
