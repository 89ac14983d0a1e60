//! `tick`: the work as it happens, then what came of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::Went;
use super::args::Tick;
use super::out::{Out, row, section, table};
use crate::bridge;
use crate::journal::Wait;
use crate::mailbox::Status;
use crate::problem::{self, Misuse};
use crate::report::{steps, strays};
use crate::run::Event;
use crate::runtime::{self, Scope, Summary};
use crate::stop::Stop;
use crate::team::{Agent, Team};
use crate::text::count;

pub fn run(team: &Arc<Team>, tick: &Tick, out: Out) -> Result<Went> {
    let named = tick
        .agents
        .iter()
        .map(|typed| Ok(&team.find(typed).map_err(Misuse)?.name))
        .collect::<Result<BTreeSet<_>>>()?;
    named.iter().try_for_each(|name| team.must_be_here(name))?;
    let agents: Vec<_> = team
        .residents()
        .filter(|agent| tick.all || named.contains(&agent.name))
        .collect();
    let scope = if tick.once {
        Scope::Once
    } else {
        Scope::Everything
    };
    let mut summary = work(team, &Stop::on_signals()?, &agents, scope, out);
    summary
        .warnings
        .extend(strays::find(team).unwrap_or_else(|error| vec![problem::explain(&error)]));
    summary.warnings.extend(
        team.problems
            .iter()
            .chain(team.personas().problems())
            .cloned(),
    );
    out.report(&summary, |summary| words(team, summary))?;
    summary
        .misuses
        .iter()
        .for_each(|misuse| out.aside(&format!("error: {misuse}")));
    Ok(if summary.misuses.is_empty() {
        Went::fine_if(summary.is_fine())
    } else {
        Went::Misused
    })
}

/// Runs a tick, with a line for each event.
pub fn work(team: &Arc<Team>, stop: &Stop, agents: &[&Agent], scope: Scope, out: Out) -> Summary {
    let exchange = || bridge::exchange(team, stop, &|text| out.progress(&format!("🌉 {text}")));
    let before = exchange();
    let mut summary = runtime::tick(team, stop, agents, scope, &|agent, event| {
        if let Some(text) = narrate(event) {
            out.progress(&line(team, agent, &text));
        }
    });
    before
        .and(exchange())
        .unwrap_or_else(|error| summary.note_problem(&error));
    if summary.model_calls > 0 || !summary.held.is_empty() {
        summary.warnings.extend(
            team.settings
                .all_models()
                .filter_map(|model| model.price_warning())
                .collect::<BTreeSet<_>>(),
        );
    }
    summary
}

pub fn line(team: &Team, agent: &Agent, text: &str) -> String {
    let width = team
        .agents
        .iter()
        .map(|agent| agent.name.as_str().chars().count())
        .max()
        .unwrap_or(0);
    format!(
        "{} {:width$}  {}",
        agent.emoji,
        agent.name,
        text.replace('\n', " ")
    )
}

pub fn said_by(persona: Option<&str>, text: &str) -> String {
    persona.map_or(text.into(), |persona| format!("↳ {persona}  {text}"))
}

pub fn narrate(event: Event<'_>) -> Option<String> {
    Some(match event {
        Event::Step(state, entry) => {
            let text =
                steps::describe(entry, state.last_reply().map_or(&[], |reply| &reply.calls))?;
            said_by(state.start.brief.persona.as_deref(), &text)
        }
        Event::Told(path) => format!("the owner has a notice: {path}"),
        Event::Refused { file, cause } => format!("refuses {file}: {cause}"),
        Event::Duplicate { file, of } => format!("archives {file}, a duplicate of {of}"),
        Event::Held(_) | Event::Warning(_) => return None,
    })
}

pub fn words(team: &Team, summary: &Summary) -> String {
    let failed = summary
        .finished
        .iter()
        .filter(|letter| letter.status == Status::Failed)
        .count();
    let counts = [
        (summary.finished.len() - failed, "done"),
        (failed, "failed"),
        (summary.refused.len(), "refused"),
        (summary.duplicates, "duplicate"),
    ];
    let counts: Vec<_> = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, word)| format!("{number} {word}"))
        .collect();
    let headline = match (counts.is_empty(), summary.model_calls) {
        (true, 0)
            if summary.held.is_empty()
                && summary.asking.is_empty()
                && summary.busy.is_empty()
                && summary.paused.is_empty() =>
        {
            "Nothing to do.".to_owned()
        }
        (true, 0) => "Nothing was done.".to_owned(),
        (_, calls) => {
            let letters = if counts.is_empty() {
                "none done".into()
            } else {
                counts.join(", ")
            };
            format!(
                "\nLetters: {letters}. {}, {}.",
                count(calls, "model call"),
                summary.cost_usd
            )
        }
    };
    // A result that went to a waiting run has been taken in, and lies there no more.
    let results = summary.finished.iter().filter_map(|letter| {
        let path = letter
            .result
            .as_ref()
            .filter(|path| team.home.root().join(path).exists())?;
        Some(row![letter.status, path])
    });
    let results = table(results);
    let busy = summary
        .busy
        .iter()
        .map(|agent| format!("another process is working the inbox of {agent}"));
    let paused = summary
        .paused
        .iter()
        .map(|agent| Wait::Paused(agent.clone()).to_string());
    let stopped = summary
        .interrupted
        .then(|| "Stopped. Nothing is lost: the next tick goes on from here.".to_owned());
    headline
        + &section("Results", results.lines())
        + &section("Held, with nothing lost", &summary.held)
        + &section("Waiting for you", &summary.asking)
        + &section(
            "Notes",
            summary
                .skipped
                .iter()
                .chain(&summary.warnings)
                .cloned()
                .chain(paused)
                .chain(busy)
                .chain(stopped),
        )
}
