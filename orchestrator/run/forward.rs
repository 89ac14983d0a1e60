//! Passing on another agent's result as the run's own, with no further model call.

use super::judge;
use crate::journal::{Ending, FailureKind, State};
use crate::mailbox::{Letter, Status};
use crate::model::Turn;
use crate::schedule::silence;
use crate::team::Team;
use crate::tools;

/// How a run ends that forwards this result.
pub(super) fn ending_of(result: &Letter) -> Ending {
    if result.status == Some(Status::Failed) {
        let cause = result.body.trim_start_matches(Ending::NOT_DONE);
        Ending::failed(
            FailureKind::Other,
            format!("{} failed: {cause}", result.from),
        )
    } else {
        Ending::Done(result.body.clone())
    }
}

/// The ending that the last step has forwarded, unless the model has something to learn from that
/// step's other calls: a failure, someone else's answer, or a word of the owner's.
pub(super) fn due(team: &Team, state: &State) -> Option<Ending> {
    let (place, ending) = state.forwarded.as_ref()?;
    let Turn::Model(reply, outcomes) = state.turns.last()? else {
        return None;
    };
    let mut calls = reply.calls.iter().zip(outcomes).enumerate();
    let has_news = calls.any(|(other, (call, outcome))| {
        let is_saved = call.arguments["save_to"]
            .as_str()
            .is_some_and(|it| !it.trim().is_empty());
        other != *place && (outcome.is_error || (tools::consults(team, call) && !is_saved))
    });
    // A verdict has a form of its own, and withheld words must not be lost.
    let must_speak = state.start.brief.judges() || state.withheld.is_some();
    if has_news || must_speak || state.has_step_note {
        return None;
    }
    let Ending::Done(answer) = ending else {
        return Some(ending.clone());
    };
    if state.start.purpose.project().is_some() && silence::spoken(answer).is_none() {
        return None;
    }
    // After other agents' results, the words beside the call are the router's account of those.
    let own_words = reply.text.trim();
    let whole = if state.results.len() > 1 && !own_words.is_empty() {
        format!("{own_words}\n\n{answer}")
    } else {
        answer.clone()
    };
    Some(judge::blocked(state, answer).unwrap_or(Ending::Done(whole)))
}
