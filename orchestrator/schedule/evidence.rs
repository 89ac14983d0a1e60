//! What an agent reflects on besides its notes: the runs in which something went wrong, and the
//! work of its jobs, straight from the journals.

use std::time::Duration;

use anyhow::Result;

use crate::budget::Ledger;
use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::{Ending, Entry, History, Mishap, MishapKind, Purpose, State};
use crate::team::{Agent, Team};
use crate::text;

/// A run may be cancelled this long after its last model call, and still be found.
const LONGEST_WAIT: Duration = Duration::from_hours(4 * 24);

/// The most bytes that all the accounts may have together. The oldest are left out first.
const ROOM: usize = 64 << 10;

/// So many bytes from each end of a request, and of its outcome, are shown.
const SHOWN_AT_EACH_END: usize = 600;

/// One run, in words.
pub struct Account {
    pub run: Id,
    pub text: String,
    /// Whether it says all that the runtime's line in the day's note does.
    pub has_outcome: bool,
}

/// The accounts of all that has happened after `since`, the oldest first.
pub fn gather(team: &Team, agent: &Agent, since: Time) -> Result<Vec<Account>> {
    let runs = Ledger::runs_since(&team.home, since - LONGEST_WAIT, |ticket| {
        ticket.agent == agent.name
    })?;
    let mut accounts = Vec::new();
    let mut size = 0;
    for run in runs {
        if let Ok(Some(history)) = History::read(&team.home, run)
            && let Some(account) = account(team, &history, since)
        {
            size += account.text.len();
            if size > ROOM && !accounts.is_empty() {
                break;
            }
            accounts.push(account);
        }
    }
    accounts.reverse();
    Ok(accounts)
}

/// There is no account of a run with nothing to learn from since that time.
fn account(team: &Team, history: &History, since: Time) -> Option<Account> {
    let state = &history.state;
    let start = &state.start;
    let purpose = &start.purpose;
    let last_line = history.lines.last();
    let has_just_ended = last_line
        .is_some_and(|line| matches!(line.entry, Entry::Finished { .. }) && line.at > since);
    let has_made_something = state.last_word.is_some()
        || purpose.project().is_some()
        || !state.said.is_empty()
        || !state.changed_files().is_empty();
    let is_work_of_job = matches!(purpose, Purpose::Job(_) | Purpose::Project(_))
        && start.letter().is_some()
        && has_just_ended
        && has_made_something;

    // An idle team pays nothing, so what a routine meets every time it runs calls for no
    // reflection.
    let counts = |mishap: &Mishap| match purpose {
        Purpose::Heartbeat(_) | Purpose::Upkeep(..) => mishap.kind.is_owners_word(),
        Purpose::Job(_) if !has_made_something => mishap.kind != MishapKind::Error,
        _ => true,
    };
    let mut mishaps = history.mishaps(&team.home);
    mishaps.retain(|mishap| mishap.at > since && counts(mishap));
    if start.is_trial() || (mishaps.is_empty() && !is_work_of_job) {
        return None;
    }
    let outcome = state
        .ending()
        .filter(|ending| has_just_ended && !matches!(ending, Ending::Failed { .. }));
    Some(Account {
        run: state.id,
        text: describe(team, state, &mishaps, outcome),
        has_outcome: has_just_ended,
    })
}

/// Reflection writes MEMORY.md, which no outside text may reach. So of a marked run it is told only
/// what the runtime and the owner said.
fn describe(team: &Team, run: &State, mishaps: &[Mishap], outcome: Option<&Ending>) -> String {
    let start = &run.start;
    let heeds_mark = team.settings.rules(&start.agent).heeds_mark();
    let is_request_marked = match start.letter() {
        Some(letter) => letter.outside.is_some(),
        None => start.outside.is_some(),
    };
    let (title, request) = title_and_request(run);
    let when = clock::dated(run.started_at, team.settings.timezone);
    let mut lines = vec![format!("### {when}, {title} ({})", run.id)];
    if !(heeds_mark && is_request_marked) {
        let request = text::both_ends(request, SHOWN_AT_EACH_END);
        lines.push(format!("Asked: {request}"));
    }
    if heeds_mark && run.mark.is_some() {
        lines.push("It read outside text, so what it said and ran is left out.".into());
        for mishap in mishaps {
            lines.push(format!("- {}", mishap.without_outside_text()));
        }
    } else {
        lines.extend(mishaps.iter().map(|mishap| format!("- {mishap}")));
        if let Some(outcome) = outcome {
            let outcome = text::both_ends(&outcome.to_string(), SHOWN_AT_EACH_END);
            lines.push(format!("Outcome: {outcome}"));
        }
    }
    text::both_ends(&lines.join("\n"), ROOM / 4)
}

fn title_and_request(run: &State) -> (String, &str) {
    match run.start.letter() {
        // The rest of a step's letter is the plan, and the outcomes of other steps.
        Some(letter) if letter.project().is_some() => {
            let first_line = letter.body.lines().next().unwrap_or_default();
            (letter.title(), first_line)
        }
        Some(letter) => (letter.title(), letter.body.as_str()),
        None => {
            let brief = &run.start.brief;
            let persona = brief.persona.as_deref().unwrap_or_default();
            (format!("a task for {persona}"), brief.opening.as_str())
        }
    }
}
