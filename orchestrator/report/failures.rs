//! What has gone wrong lately, across the team.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use crate::budget::Ledger;
use crate::clock::{self, Time};
use crate::journal::{History, MishapKind};
use crate::outside::Mark;
use crate::team::Team;
use crate::text;

const MOST_SHOWN: usize = 60;

/// So many bytes from each end of a mishap are shown. A trace leads to the rest.
const SHOWN_AT_EACH_END: usize = 300;

struct Failure {
    at: Time,
    line: String,
    mark: Option<Mark>,
}

/// The mishaps within this span before now, the latest first, and the mark of that text.
pub fn recent(team: &Team, span: Duration) -> Result<(String, Option<Mark>)> {
    let since = clock::now() - span;
    let mut found = Vec::new();
    for run in Ledger::runs_since(&team.home, since, |_| true)? {
        let Ok(Some(history)) = History::read(&team.home, run) else {
            continue;
        };
        let start = &history.state.start;
        let who = match &start.brief.persona {
            Some(persona) => format!("{}'s {persona}", start.agent),
            None => start.agent.to_string(),
        };
        for mishap in history.mishaps(&team.home) {
            if mishap.at >= since && mishap.kind != MishapKind::Error {
                let when = clock::shown(mishap.at, team.settings.timezone);
                let what = text::both_ends(&mishap.to_string(), SHOWN_AT_EACH_END);
                let line = format!("- {when}, {who}, thread {}. {what}", start.thread.ending());
                found.push(Failure {
                    at: mishap.at,
                    line,
                    mark: super::mark_of([&history]),
                });
            }
        }
    }
    if found.is_empty() {
        return Ok(("Nothing has gone wrong.".into(), None));
    }
    found.sort_by_key(|failure| Reverse(failure.at));
    found.truncate(MOST_SHOWN);
    let mark = found.iter().find_map(|failure| failure.mark.clone());
    let lines: Vec<_> = found.into_iter().map(|failure| failure.line).collect();
    Ok((lines.join("\n"), mark))
}
