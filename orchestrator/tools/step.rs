//! How the calls of one step bear on each other: which count on an earlier one, and which need not
//! wait for it.

use super::{Context, chain, gate, registry};
use crate::journal::Progress;
use crate::model::Outcome;

pub(super) const NOT_RUN: &str = "Not run, since an earlier call of this step failed or was \
                                  denied, and this one may have counted on it. If it is still \
                                  right, call again.";

/// What kind of effect a call has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// It changes nothing.
    Reads(Realm),
    /// It changes something that can't be taken back, so it runs only while the step has gone well.
    Acts(Realm),
    /// Someone else answers it, and that answer is for the model.
    Consults,
    /// It changes the team's own files or letters.
    Other,
}

/// What a call reads or acts on. A reading may overtake an act in another realm.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Realm {
    Files,
    Web,
    Services,
    Mcp,
}

/// Whether an earlier call of the step was denied, or acted and failed.
pub(super) fn has_gone_wrong(context: &Context<'_>) -> bool {
    let mut earlier = context.run.step().into_iter().take(context.call);
    context.run.was_step_denied
        || earlier.any(|(call, progress)| {
            progress.outcome().is_some_and(|outcome| outcome.is_error)
                && matches!(registry::nature(context.team, call), Nature::Acts(_))
        })
}

/// A later call that can be made while this one waits for the owner: a reading that doesn't ask, of
/// something that no call before it could change.
pub fn next_free_reading(context: &Context<'_>) -> Option<usize> {
    let mut may_change = Vec::new();
    for (place, (call, progress)) in context
        .run
        .step()
        .into_iter()
        .enumerate()
        .skip(context.call)
    {
        match registry::nature(context.team, call) {
            _ if progress.outcome().is_some() => {}
            Nature::Consults | Nature::Other => return None,
            Nature::Acts(realm) => may_change.push(realm),
            Nature::Reads(realm) => {
                if matches!(progress, Progress::New)
                    && !may_change.contains(&realm)
                    && !chain::must_wait(&context.for_call(place))
                    && gate::would_ask(&context.for_call(place), call).is_none()
                {
                    return Some(place);
                }
            }
        }
    }
    None
}

/// Tells the model if this call has overtaken an act, since a command can change what a page or a
/// service shows.
pub fn note_if_early(context: &Context<'_>, outcome: &mut Outcome) {
    let mut earlier = context.run.step().into_iter().take(context.call);
    if earlier.any(|(call, progress)| {
        progress.outcome().is_none()
            && matches!(registry::nature(context.team, call), Nature::Acts(_))
    }) {
        outcome.text += "\n[This was read before the earlier calls of this step ran, since they \
                         waited for the owner.]";
    }
}
