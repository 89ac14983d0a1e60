//! The letter that a run sends as it ends: the result of a request, or a notice to the owner.

use crate::id::Id;
use crate::journal::{Ending, History, State};
use crate::mailbox::{Kind, Letter, Routine, Slot};
use crate::name::Name;
use crate::schedule::{heartbeat, silence};
use crate::team::Team;

const NOTHING_TO_TELL: &str = "Nothing to tell.";

pub(super) fn id(state: &State) -> Id {
    state.id_for("last word")
}

/// A request gets its result. What comes of a routine, a reminder, or a result that nobody waited
/// for, goes to the owner.
pub(super) fn of(team: &Team, state: &State, ending: &Ending) -> Option<Letter> {
    match state.start.letter() {
        None => verdict_of_child(team, state, ending),
        Some(letter) if letter.kind == Kind::Request => Some(result(team, state, letter, ending)),
        Some(letter) if is_notice(team, state) => notice_to_owner(team, state, letter, ending),
        Some(_) => None,
    }
}

/// Whether the run's last reply goes to the owner as a notice, unless it is silent. That of a
/// project's step goes to the project, and a job can be set to deliver none.
pub(super) fn is_notice(team: &Team, state: &State) -> bool {
    let letter = state.start.letter();
    if let Some(slot) = letter.and_then(Letter::summons)
        && let Routine::Job(name) = &slot.routine
        && !team.settings.job_delivers(name)
    {
        return false;
    }
    letter.is_some_and(|letter| letter.kind != Kind::Request && letter.project().is_none())
        && state.start.has_last_word()
}

fn result(team: &Team, state: &State, request: &Letter, ending: &Ending) -> Letter {
    let is_for_owner = team.settings.is_owner(&request.from) && !state.start.is_trial();
    let body = match ending {
        Ending::Done(answer) if is_for_owner => answer_for_owner(request, answer).to_owned(),
        _ => ending.to_string(),
    };
    Letter {
        in_reply_to: Some(request.id.clone().unwrap_or_else(|| state.id.to_string())),
        status: Some(ending.status()),
        cost_usd: Some(state.cost()),
        joined: state.start.joined(),
        // Search passes over a trial's answer, which may rest on made-up facts.
        method: request.method.clone().filter(|_| state.start.is_trial()),
        ..following(
            team,
            state,
            request,
            Kind::Result,
            request.from.clone(),
            body,
        )
    }
}

/// A model may sign off with a silent word out of habit. The owner is spared that, unless their
/// request names the word.
fn answer_for_owner<'a>(request: &Letter, answer: &'a str) -> &'a str {
    if silence::has_silent_word(&request.body) || !silence::has_silent_word(answer) {
        answer
    } else if silence::spoken(answer).is_none() {
        NOTHING_TO_TELL
    } else {
        silence::without_sign_off(answer)
    }
}

/// There is no notice if the model chose to stay silent, or only repeats itself.
fn notice_to_owner(team: &Team, state: &State, letter: &Letter, ending: &Ending) -> Option<Letter> {
    let Ending::Done(reply) = ending else {
        return None;
    };
    let text = silence::spoken(reply)?;
    if heartbeat::has_been_told(&team.home, state, &text) {
        return None;
    }
    Some(Letter {
        schedule: letter.summons().map(|slot| Slot {
            follows: None,
            ..slot.clone()
        }),
        ..following(team, state, letter, Kind::Notice, Name::owner(), text)
    })
}

/// A skill that judges tells the owner itself, also when an agent has started it.
fn verdict_of_child(team: &Team, state: &State, ending: &Ending) -> Option<Letter> {
    let Ending::Done(reason) = ending else {
        return None;
    };
    let is_news =
        state.start.brief.judges() && !heartbeat::has_been_told(&team.home, state, reason);
    is_news.then(|| in_thread(team, state, Kind::Notice, Name::owner(), reason.clone()))
}

/// A letter that is one hop further than `earlier`, and in the same conversation.
fn following(
    team: &Team,
    state: &State,
    earlier: &Letter,
    kind: Kind,
    to: Name,
    body: String,
) -> Letter {
    Letter {
        hops: earlier.hops.saturating_add(1),
        conversation: earlier.conversation.clone(),
        ..in_thread(team, state, kind, to, body)
    }
}

fn in_thread(team: &Team, state: &State, kind: Kind, to: Name, body: String) -> Letter {
    let from = state.start.agent.clone();
    // The result of a letter that has joined a run says all that the result of that run does.
    let joined = state
        .start
        .joined()
        .and_then(|run| History::read(&team.home, run).ok()?);
    let worked = joined.as_ref().map_or(state, |it| &it.state);
    let letter = Letter {
        files: worked.files_for_letter(),
        attachments: worked.attachments().to_vec(),
        thread: Some(state.start.thread),
        ..Letter::bare(kind, from, to, body).stamped(id(state))
    };
    letter
        .marked(worked.mark.as_ref())
        .overheard(state.start.is_overheard)
}
