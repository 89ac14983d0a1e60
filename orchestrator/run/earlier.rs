//! What a run that `retry` has started is told of the one that failed, so that it goes on from
//! there.

use anyhow::Result;

use super::summary;
use crate::journal::{History, State};
use crate::mailbox::{Letter, Thread};
use crate::team::Team;
use crate::text;

/// The most bytes of the failed run's steps that are shown.
const ROOM: usize = 24 << 10;
const MOST_FILES: usize = 50;

/// Only so many tries are looked back over.
const MOST_TRIES: usize = 5;

const UNDONE: &str =
    "An earlier try at this failed, and the owner has undone its changes. Start afresh.";

/// The failed runs from which a letter goes on, the first one first. One that got no further than
/// its first message has nothing to pass on.
pub(super) fn tries(team: &Team, letter: &Letter) -> Vec<State> {
    let read = |letter: &Letter| Some(History::read(&team.home, letter.retries?).ok()??.state);
    let runs = std::iter::successors(read(letter), |run| read(run.start.letter()?));
    let own = runs
        .take(MOST_TRIES)
        .take_while(|run| run.start.agent == letter.to && run.start.is_overheard == letter.group);
    let mut tries: Vec<_> = own
        .filter(|run| run.last_reply().is_some() || run.summaries > 0)
        .collect();
    tries.reverse();
    tries
}

pub(super) fn account(team: &Team, letter: &Letter) -> Result<Option<String>> {
    let tries = tries(team, letter);
    let Some(last) = tries.last() else {
        return Ok(None);
    };
    let mut files = Vec::new();
    let mut turns = Vec::new();
    for run in &tries {
        let was_undone = Thread::read(&team.home, run.start.thread)?
            .standing_undo(&team.home)?
            .is_some();
        if was_undone {
            return Ok(Some(UNDONE.into()));
        }
        files.extend(run.changed_files());
        // The first message is this run's own too, unless a summary has taken its place.
        turns.extend(
            run.turns
                .iter()
                .skip(usize::from(run.summaries == 0))
                .cloned(),
        );
    }
    files.sort();
    files.dedup();
    let changed = match files.as_slice() {
        [] => String::new(),
        files => format!(
            " It changed these files, which are still there: {}.",
            text::listed(files, MOST_FILES)
        ),
    };
    let ending = last.ending().map(ToString::to_string).unwrap_or_default();
    Ok(Some(format!(
        "You have worked on this before, and the owner has asked you to go on. {ending}{changed} \
         Go on from where that stopped, and don't do again what is done. Its steps, \
         shortened:\n\n{}",
        text::both_ends(&summary::record_within(&turns, ROOM), ROOM / 2).trim_end()
    )))
}
