//! Stopping a model that is stuck on one call.

use serde_json::Value;

use super::{Halt, Run, Step};
use crate::journal::{Phase, Progress, Why};
use crate::model::{Call, Outcome, Turn};

const MOST_REPEATS: usize = 5;

type Deed<'a> = (&'a str, &'a Value, &'a Outcome);

impl Run<'_> {
    /// Fails if the last few calls, or the last few whole steps, are all the same and had the same
    /// outcomes.
    pub(super) fn check_repeats(&self) -> Step {
        let state = self.state();
        let mut steps: Vec<Vec<Deed<'_>>> = (state.turns.iter().rev().take(MOST_REPEATS))
            .map_while(|turn| match turn {
                Turn::Model(reply, outcomes) => {
                    Some(reply.calls.iter().zip(outcomes).map(deed).collect())
                }
                Turn::User(_) => None,
            })
            .collect();
        if let Phase::Working(reply, progress) = &state.phase {
            let done = progress.iter().map_while(|it| {
                if let Progress::Done(outcome) = it {
                    Some(outcome)
                } else {
                    None
                }
            });
            steps.insert(0, reply.calls.iter().zip(done).map(deed).collect());
        }
        let calls: Vec<_> = steps
            .iter()
            .flat_map(|step| step.iter().rev())
            .take(MOST_REPEATS)
            .collect();
        match calls.first() {
            Some((tool, ..)) if is_a_rut(&calls) || is_a_rut(&steps) => Err(Halt::failed(
                Why::Runaway,
                format!(
                    "the model repeated the same `{tool}` call {MOST_REPEATS} times, with the \
                     same outcome"
                ),
            )),
            _ => Ok(()),
        }
    }
}

fn deed<'a>((call, outcome): (&'a Call, &'a Outcome)) -> Deed<'a> {
    (&call.tool, &call.arguments, outcome)
}

fn is_a_rut<T: PartialEq>(latest: &[T]) -> bool {
    latest
        .get(..MOST_REPEATS)
        .is_some_and(|latest| latest.iter().all(|it| *it == latest[0]))
}
