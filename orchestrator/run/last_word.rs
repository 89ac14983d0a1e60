//! The letter that a run sends as it ends: the result of a request, or a notice to the owner.

use crate::id::Id;
use crate::journal::{Ending, State};
use crate::mailbox::{Kind, Letter, Slot};
use crate::name::Name;
use crate::schedule::{heartbeat, silence};

pub(super) fn id(state: &State) -> Id {
    state.id_for("last word")
}

/// A request gets its result. What comes of a routine, or of a result that nobody waited for, goes
/// to the owner.
pub(super) fn of(state: &State, ending: &Ending) -> Option<Letter> {
    let Some(letter) = state.start.letter() else {
        return verdict_of_child(state, ending);
    };
    match letter.kind {
        Kind::Request => Some(result(state, letter, ending)),
        Kind::Notice if letter.summons().is_none() => None,
        Kind::Notice | Kind::Result => notice_to_owner(state, letter, ending),
    }
}

fn result(state: &State, request: &Letter, ending: &Ending) -> Letter {
    Letter {
        in_reply_to: Some(request.id.clone().unwrap_or_else(|| state.id.to_string())),
        status: Some(ending.status()),
        cost_usd: Some(state.cost()),
        ..following(
            state,
            request,
            Kind::Result,
            request.from.clone(),
            ending.to_string(),
        )
    }
}

/// There is no notice if the model chose to stay silent, or a heartbeat only repeats itself.
fn notice_to_owner(state: &State, letter: &Letter, ending: &Ending) -> Option<Letter> {
    let Ending::Done(reply) = ending else {
        return None;
    };
    let is_heartbeat = letter.kind == Kind::Notice && state.start.purpose.heartbeat().is_some();
    let text = silence::spoken(reply, is_heartbeat)?;
    if heartbeat::is_repeat(state, text) {
        return None;
    }
    Some(Letter {
        schedule: letter.summons().map(|slot| Slot {
            follows: None,
            ..slot.clone()
        }),
        ..following(state, letter, Kind::Notice, Name::owner(), text.to_owned())
    })
}

/// A skill that judges tells the owner itself, also when an agent has started it.
fn verdict_of_child(state: &State, ending: &Ending) -> Option<Letter> {
    match ending {
        Ending::Done(reason) if state.start.brief.judges() => Some(in_thread(
            state,
            Kind::Notice,
            Name::owner(),
            reason.clone(),
        )),
        _ => None,
    }
}

/// A letter that is one hop further than `earlier`, and in the same conversation.
fn following(state: &State, earlier: &Letter, kind: Kind, to: Name, body: String) -> Letter {
    Letter {
        hops: earlier.hops.saturating_add(1),
        conversation: earlier.conversation.clone(),
        ..in_thread(state, kind, to, body)
    }
}

fn in_thread(state: &State, kind: Kind, to: Name, body: String) -> Letter {
    let from = state.start.agent.clone();
    Letter {
        thread: Some(state.start.thread),
        ..Letter::bare(kind, from, to, body).stamped(id(state))
    }
}
