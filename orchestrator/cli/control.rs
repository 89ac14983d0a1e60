//! The owner's verbs on the command line.

use std::sync::Arc;

use anyhow::Result;

use super::out::Out;
use super::{Exit, open};
use crate::bridge;
use crate::home::Home;
use crate::owner::verbs::retry::Retry;
use crate::owner::{self, Caller, Verb};
use crate::problem::explain;
use crate::stop::Stop;
use crate::team::Team;

pub fn run(home: Home, verb: &dyn Verb, out: Out) -> Result<Exit> {
    let rules = verb.rules();
    let team = Arc::new(if rules.works_without_settings {
        open::team_to_read(home, out)?
    } else {
        open::team(&home, out)?
    });
    let mut outcome = owner::apply(&team, Caller::CommandLine, verb)?;
    if rules.concerns_other_hosts
        && let Err(error) = tell_other_hosts(&team, out)
    {
        outcome.problems.push(explain(&error));
    }
    out.report(&outcome.json, |_| outcome.text.clone())?;
    for problem in &outcome.problems {
        out.aside(problem);
    }
    Ok(Exit::success_if(outcome.problems.is_empty()))
}

/// Like `send`, it prints only the new id on standard output.
pub fn retry(team: &Arc<Team>, id: String, out: Out) -> Result<Exit> {
    let outcome = owner::apply(team, Caller::CommandLine, &Retry { id })?;
    out.report(&outcome.json, |_| {
        outcome.threads.iter().map(ToString::to_string).collect()
    })?;
    out.aside(&outcome.text);
    Ok(Exit::Success)
}

/// With no `serve` to do it, other hosts would hear of a cancel or a steer only at the next tick.
pub fn tell_other_hosts(team: &Arc<Team>, out: Out) -> Result<()> {
    exchange_with_hosts(team, &Stop::on_signals()?, out)
}

pub fn exchange_with_hosts(team: &Arc<Team>, stop: &Stop, out: Out) -> Result<()> {
    bridge::exchange(team, stop, &|text| out.progress(&format!("🌉 {text}")))
}
