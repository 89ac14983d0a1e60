//! The owner's verbs on the command line.

use std::sync::Arc;

use anyhow::Result;

use super::Exit;
use super::out::Out;
use crate::bridge;
use crate::home::Home;
use crate::owner::{self, Caller, Outcome, Verb};
use crate::problem::explain;
use crate::stop::Stop;
use crate::team::Team;

pub fn run(team: &Arc<Team>, verb: Verb<'_>, out: Out) -> Result<Exit> {
    show(&owner::apply(team, Caller::CommandLine, verb)?, out)
}

/// Runs `pause` or `resume`, which need no valid settings.
pub fn pause(home: Home, verb: Verb<'_>, out: Out) -> Result<Exit> {
    run(&Arc::new(Team::open_despite_settings(home)?), verb, out)
}

/// Like `send`, it prints only the new id on standard output.
pub fn retry(team: &Arc<Team>, id: String, out: Out) -> Result<Exit> {
    let outcome = owner::apply(team, Caller::CommandLine, Verb::Retry { id })?;
    out.report(&outcome.json, |_| {
        outcome.threads.iter().map(ToString::to_string).collect()
    })?;
    out.aside(&outcome.text);
    Ok(Exit::Success)
}

/// Runs a verb that other hosts must hear of at once.
pub fn run_everywhere(team: &Arc<Team>, verb: Verb<'_>, out: Out) -> Result<Exit> {
    let mut outcome = owner::apply(team, Caller::CommandLine, verb)?;
    if let Err(error) = tell_other_hosts(team, out) {
        outcome.problems.push(explain(&error));
    }
    show(&outcome, out)
}

/// With no `serve` to do it, other hosts would hear of a cancel or a steer only at the next tick.
pub fn tell_other_hosts(team: &Arc<Team>, out: Out) -> Result<()> {
    let say = |text: &str| out.progress(&format!("🌉 {text}"));
    bridge::exchange(team, &Stop::on_signals()?, &say)
}

fn show(outcome: &Outcome, out: Out) -> Result<Exit> {
    out.report(&outcome.json, |_| outcome.text.clone())?;
    for problem in &outcome.problems {
        out.aside(problem);
    }
    Ok(Exit::success_if(outcome.problems.is_empty()))
}
