//! A run on one of the owner's repositories: what it is told, and what its result says of the
//! branch.

use anyhow::Result;

use super::test_runs::runs_tests;
use crate::journal::{Ending, Entry, History, MadeCall, State, Way};
use crate::mailbox::Repo;
use crate::repos::{self, View};
use crate::team::{Agent, Team};
use crate::text;

/// So many lines from the end of the tests' output are quoted.
const LINES_QUOTED: usize = 4;

/// For the end of a run's first message.
pub(super) fn briefing(agent: &Agent, repo: &Repo) -> String {
    let Ok(folder) = repos::folder(agent, repo) else {
        return String::new();
    };
    let briefing = format!(
        "This is about the owner's repository. A clone of it is in {folder}, on the new branch \
         {}, which starts at the commit {}. The owner gets only what is committed on that branch, \
         so test the work and commit it there. Other agents can read the clone, but only you and \
         your personas can change it. Keep build output and virtual environments out of the \
         commits. The runtime adds the branch, the size of its diff and the last test run to the \
         result.\n\n{}",
        repo.branch,
        text::head(&repo.base, 7),
        repo.rules
    );
    briefing.trim_end().into()
}

/// Adds to an ending what is on the branch, by git and the journals and not by the model's word.
pub(super) fn with_branch(team: &Team, agent: &Agent, state: &State, ending: Ending) -> Ending {
    let Some(repo) = state.start.letter().and_then(|letter| letter.repo.as_ref()) else {
        return ending;
    };
    let account = account(team, agent, state, repo)
        .unwrap_or_else(|error| format!("The branch can't be read: {error:#}."));
    let account = team.settings.secrets.mask(account);
    match ending {
        Ending::Done(answer) => Ending::Done(format!("{answer}\n\n{account}")),
        Ending::Failed { kind, cause } if state.steps > 0 => Ending::failed(
            kind,
            format!("{}.\n\n{account}", cause.trim_end_matches('.')),
        ),
        other => other,
    }
}

fn account(team: &Team, agent: &Agent, state: &State, repo: &Repo) -> Result<String> {
    let progress = View::of(team, agent, repo)?.progress()?;
    let thread = state.start.thread;
    let mut lines = vec![
        format!("Branch `{}`: {progress}.", repo.branch),
        last_tests(&History::of_thread(&team.home, thread)?),
    ];
    if progress.commits > 0 {
        lines.push(format!(
            "`orchestrator take {}` fetches it into {}.",
            thread.ending(),
            repo.origin
        ));
    }
    Ok(lines.join("\n"))
}

fn last_tests(runs: &[History]) -> String {
    let calls: Vec<_> = runs.iter().flat_map(History::calls).collect();
    let is_test =
        |made: &&MadeCall<'_>| matches!(made.way, Way::Errand(_)) && runs_tests(command_of(made));
    let Some(made) = calls.iter().filter(is_test).max_by_key(|made| made.at) else {
        return "Tests: no command was run that looks like a test run.".into();
    };
    let outcome = &made.answer.outcome;
    let printed: Vec<_> = outcome
        .text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let last_lines = &printed[printed.len().saturating_sub(LINES_QUOTED)..];
    let mut lines = runs.iter().flat_map(|run| &run.lines);
    let is_outdated = lines.any(|line| {
        line.at > made.at && matches!(&line.entry, Entry::Changed(it) if !it.files.is_empty())
    });
    let command = text::gist(command_of(made), 200);
    let end = if outcome.is_error {
        "FAILED"
    } else {
        "exited with 0"
    };
    let quoted = text::gist(&last_lines.join(" ⏎ "), 400);
    let mut line = format!("Tests: `{command}` {end}, and its output ended “{quoted}”.");
    if is_outdated {
        line += " Files were changed after that.";
    }
    line
}

fn command_of<'a>(made: &MadeCall<'a>) -> &'a str {
    made.call.arguments["command"].as_str().unwrap_or_default()
}
