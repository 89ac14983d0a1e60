//! Stopping a model that is stuck on one call.

use serde_json::Value;

use super::halt::{Halt, Step};
use crate::journal::{FailureKind, Phase, Progress, State};
use crate::model::{Call, Outcome, Turn};

const MOST_REPEATS: usize = 5;

/// A call with its outcome. The call's id is left out, since that differs each time.
#[derive(PartialEq)]
struct AnsweredCall<'a> {
    tool: &'a str,
    arguments: &'a Value,
    outcome: &'a Outcome,
}

/// Fails if the last few calls, or the last few whole steps, are all the same and had the same
/// outcomes.
pub(super) fn check(state: &State) -> Step {
    let steps = latest_steps(state);
    let calls: Vec<_> = steps
        .iter()
        .flat_map(|step| step.iter().rev())
        .take(MOST_REPEATS)
        .collect();
    if let Some(AnsweredCall { tool, .. }) = calls.first()
        && (starts_with_repeats(&calls) || starts_with_repeats(&steps))
    {
        let cause = format!(
            "the model repeated the same `{tool}` call {MOST_REPEATS} times, with the same outcome"
        );
        return Err(Halt::failed(FailureKind::Runaway, cause));
    }
    Ok(())
}

/// The answered calls of each of the last few steps, with the latest step first.
fn latest_steps(state: &State) -> Vec<Vec<AnsweredCall<'_>>> {
    let mut steps = Vec::new();
    if let Phase::AnsweringCalls(reply, progress) = &state.phase {
        let outcomes = progress.iter().map_while(Progress::outcome);
        steps.push(answered(&reply.calls, outcomes));
    }
    for turn in state.turns.iter().rev().take(MOST_REPEATS) {
        let Turn::Model(reply, outcomes) = turn else {
            break;
        };
        steps.push(answered(&reply.calls, outcomes));
    }
    steps
}

fn answered<'a>(
    calls: &'a [Call],
    outcomes: impl IntoIterator<Item = &'a Outcome>,
) -> Vec<AnsweredCall<'a>> {
    calls
        .iter()
        .zip(outcomes)
        .map(|(call, outcome)| AnsweredCall {
            tool: &call.tool,
            arguments: &call.arguments,
            outcome,
        })
        .collect()
}

/// Whether the first [`MOST_REPEATS`] items are there, and all equal.
fn starts_with_repeats<T: PartialEq>(items: &[T]) -> bool {
    items.len() >= MOST_REPEATS && items[..MOST_REPEATS].iter().all(|item| *item == items[0])
}
