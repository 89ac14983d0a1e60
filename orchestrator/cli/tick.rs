//! `tick`: the work as it happens, then what came of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::args::Tick;
use super::out::{Out, row, section, table};
use super::{Exit, control, narration};
use crate::asks;
use crate::home::Home;
use crate::journal::Wait;
use crate::mailbox::Status;
use crate::problem::Misuse;
use crate::stop::Stop;
use crate::team::Team;
use crate::text::count;
use crate::worker::{self, Summary};

pub fn run(team: &Arc<Team>, tick: &Tick, out: Out) -> Result<Exit> {
    let mut agents = BTreeSet::new();
    for typed in &tick.agents {
        let agent = team.find(typed).map_err(Misuse)?;
        team.must_be_here(&agent.name)?;
        agents.insert(agent.name.clone());
    }
    if tick.all {
        agents.extend(team.residents().map(|agent| agent.name.clone()));
    }
    let stop = Stop::on_signals()?;
    let mut summary = across_bridge(team, &stop, out, || {
        worker::tick(team, &stop, agents, tick.once, &mut |event| {
            narration::show(team, event, out)
        })
    });

    summary.warnings.extend(
        team.problems
            .iter()
            .chain(team.personas().problems())
            .cloned(),
    );
    out.report(&summary, |summary| words(team, summary))?;
    for misuse in &summary.misuses {
        out.aside(&format!("error: {misuse}"));
    }
    Ok(if summary.misuses.is_empty() {
        Exit::success_if(summary.is_fine())
    } else {
        Exit::Misuse
    })
}

/// Nobody reads what a tick from cron prints. So one that wrong settings stop still tells the owner
/// of the work that has stood too long.
pub fn tell_of_held_work(home: Result<Home>) {
    let told = home
        .and_then(Team::open_despite_settings)
        .and_then(|team| worker::tell_of_stalls(&team, team.settings_flaw.clone(), &[]));
    if let Err(error) = told {
        tracing::debug!("can't tell the owner of work that stands: {error:#}");
    }
}

/// Fetches what the other hosts have sent, does the work, and sends what that has made for them.
/// The summary gains any trouble with the bridge, and any price that is only a guess.
pub fn across_bridge(
    team: &Arc<Team>,
    stop: &Stop,
    out: Out,
    work: impl FnOnce() -> Summary,
) -> Summary {
    let exchange = || control::exchange_with_hosts(team, stop, out);
    let before = exchange();
    let mut summary = work();
    if let Err(error) = before.and(exchange()) {
        summary.note_problem(&error);
    }
    if summary.model_calls > 0 || !summary.held.is_empty() {
        let guesses: BTreeSet<_> = team
            .settings
            .all_models()
            .filter_map(|model| model.price_warning())
            .collect();
        summary.warnings.extend(guesses);
    }
    summary
}

fn words(team: &Team, summary: &Summary) -> String {
    // A result that went to a waiting run has been taken in, and lies there no more.
    let results = table(summary.finished.iter().filter_map(|letter| {
        let path = letter
            .result
            .as_ref()
            .filter(|path| team.home.root().join(path).exists())?;
        Some(row![letter.status, path])
    }));
    let mut notes = [summary.skipped.as_slice(), &summary.warnings].concat();
    notes.extend(
        summary
            .paused
            .iter()
            .map(|agent| Wait::Paused(agent.clone()).to_string()),
    );
    if !summary.busy.is_empty() {
        let names: Vec<_> = summary.busy.iter().map(|agent| agent.as_str()).collect();
        notes.push(format!(
            "another process is working the inbox of {}",
            names.join(", ")
        ));
    }
    if summary.interrupted {
        notes.push("Stopped. Nothing is lost: the next tick goes on from here.".into());
    }
    headline(summary)
        + &section("Results", results.lines())
        + &section("Held, with nothing lost", &summary.held)
        + &section("Waiting for you", waiting_for_owner(team, summary))
        + &section("Notes", notes)
}

/// The runs that wait for the owner, and after any work also what has no run, such as a review.
fn waiting_for_owner(team: &Team, summary: &Summary) -> Vec<String> {
    let mut lines = summary.asking.clone();
    // What can't be read is a problem in `status`.
    if summary.model_calls > 0
        && let Ok(questions) = asks::questions(&team.home)
    {
        let named = lines.concat();
        let others = questions.filter(|ask| !named.contains(&ask.id.to_string()));
        lines.extend(others.map(|ask| ask.offer()));
    }
    lines
}

fn headline(summary: &Summary) -> String {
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
    if counts.is_empty() && summary.model_calls == 0 {
        let is_all_clear = summary.held.is_empty()
            && summary.asking.is_empty()
            && summary.busy.is_empty()
            && summary.paused.is_empty();
        return if summary.has_stepped {
            "No letter was finished, and no model was called."
        } else if is_all_clear {
            "Nothing to do."
        } else {
            "Nothing was done."
        }
        .into();
    }
    let letters = if counts.is_empty() {
        "none done".into()
    } else {
        counts.join(", ")
    };
    format!(
        "\nLetters: {letters}. {}, {}.",
        count(summary.model_calls, "model call"),
        summary.cost_usd
    )
}
