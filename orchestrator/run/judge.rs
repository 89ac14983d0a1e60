//! What becomes of a reply with no calls to run. Only a whole answer is passed on.

use super::{answer, last_word, skill};
use crate::config::ModelId;
use crate::home::Home;
use crate::journal::{Ending, FailureKind, State};
use crate::mailbox::Kind;
use crate::model::{Finish, Reply};
use crate::schedule::heartbeat;
use crate::schedule::silence::{self, Meaning};
use crate::team::Team;
use crate::{projects, text};

const MOST_NUDGES: u32 = 2;
const NO_TEXT: &str = "Your last reply had no text. Give your result now.";
const GARBLED: &str = "Your last reply had a tool call that could not be read, so none of it ran. \
                       Try again, with valid JSON.";
const CUT_OFF: &str = "Your last reply was too long and was cut off, so nobody saw it and none of \
                       its calls ran. Try again with a much shorter one.";
const IN_PARTS: &str = " Write a long file in several steps.";
const BROKE_OFF: &str = "Your last reply broke off, so nobody saw it and none of its calls ran. \
                         Give it again.";
const WHICH: &str = "That reply has both a message and a word for silence (HEARTBEAT_OK or \
                     NO_REPLY), so it has not been sent. Which did you mean? If any of it needs \
                     the owner, and you have not told them yet, reply with the whole message, \
                     without that word. If not, reply with that word alone.";

pub(super) enum Judgement {
    End(Ending),
    /// The reply is dropped, and the model is told this.
    Nudge(String),
    /// The reply's words are withheld, and the model is asked this about them.
    Ask {
        question: &'static str,
        withheld: String,
    },
    /// The model's context is full, so the run must go on from a summary.
    Summarise,
}

pub(super) fn final_reply(team: &Team, state: &State, reply: &Reply) -> Judgement {
    let model = &reply.model;
    match &reply.finish {
        Finish::Whole | Finish::Paused if state.start.brief.judges() => verdict(state, reply),
        Finish::Whole | Finish::Paused if last_word::is_notice(team, state) => {
            notice(&team.home, state, reply)
        }
        Finish::Whole | Finish::Paused => result(state, reply),
        // Withheld words go out as they are once a run fails, so they wait for no second try.
        _ if state.withheld.is_some() => failure(format!("the reply of {model} was not whole")),
        Finish::WindowFull if state.last_reply().is_some() => Judgement::Summarise,
        Finish::WindowFull | Finish::MaxTokens if can_nudge(state) => {
            let has_tools = !state.start.brief.tools.is_empty();
            let advice = if has_tools { IN_PARTS } else { "" };
            Judgement::Nudge(format!("{CUT_OFF}{advice}"))
        }
        // With no steps to sum up, that ends the run and says what is too long.
        Finish::WindowFull => Judgement::Summarise,
        Finish::MaxTokens => {
            let tier = state.start.brief.tier;
            failure(format!(
                "the replies of {model} keep being cut off at `max_tokens`; ask for less at a \
                 time, or raise it under [tiers.{tier}]"
            ))
        }
        Finish::Garbled => garbled(state, model),
        Finish::Unknown(_) if can_nudge(state) => Judgement::Nudge(BROKE_OFF.into()),
        Finish::Unknown(reason) => failure(format!(
            "the replies of {model} keep ending in `{}`, which may mean that they are not whole",
            text::gist(reason, 60)
        )),
        Finish::Refused(reason) if reason.is_empty() => {
            failure(format!("{model} refused to answer"))
        }
        Finish::Refused(reason) => failure(format!("{model} refused to answer ({reason})")),
    }
}

/// Judges a reply whose tool calls we or the provider could not read.
pub(super) fn garbled(state: &State, model: &ModelId) -> Judgement {
    if can_nudge(state) {
        return Judgement::Nudge(GARBLED.into());
    }
    failure(format!(
        "{model} keeps writing tool calls that can't be read; the tier needs a model that can use \
         tools"
    ))
}

/// Judges the reply of a skill that must say whether to notify the owner.
fn verdict(state: &State, reply: &Reply) -> Judgement {
    let answer = answer::last_words(state, reply);
    if let Some(ending) = skill::verdict(&answer) {
        return Judgement::End(ending);
    }
    if can_nudge(state) {
        return Judgement::Nudge(skill::VERDICT.into());
    }
    let model = &reply.model;
    failure(format!(
        "{model} gave no verdict, but: {}",
        text::gist(&silence::spoken(&answer).unwrap_or_default(), 300)
    ))
}

/// Judges a reply that goes to the owner unless it is silent. No words are dropped on a guess: if
/// they stand beside a silent word the model is asked once, and only that word alone takes them
/// back.
fn notice(home: &Home, state: &State, reply: &Reply) -> Judgement {
    let answer = answer::whole(state, reply);
    let text = match (silence::meaning(&answer), &state.withheld) {
        (Meaning::Silent, Some(withheld)) if !silence::has_silent_word(&answer) => withheld.clone(),
        (Meaning::Silent | Meaning::Spoken(_), _) => answer,
        (Meaning::Unclear(words), Some(withheld)) => combined(withheld, &words),
        // These words won't be sent either way, so the question would be paid for in vain.
        (Meaning::Unclear(words), None) if heartbeat::has_been_told(home, state, &words) => words,
        (Meaning::Unclear(words), None) => {
            return Judgement::Ask {
                question: WHICH,
                withheld: words,
            };
        }
    };
    Judgement::End(Ending::Done(text))
}

/// Both texts, or only one of them if it holds the other.
fn combined(first: &str, second: &str) -> String {
    if first.contains(second) {
        first.to_owned()
    } else if second.contains(first) {
        second.to_owned()
    } else {
        format!("{first}\n\n{second}")
    }
}

/// Judges any other whole reply. It may be empty only if nobody waits for it.
fn result(state: &State, reply: &Reply) -> Judgement {
    let mut answer = answer::whole(state, reply);
    // A word for silence is no outcome of a project's step.
    let is_step = state
        .start
        .letter()
        .is_some_and(|it| it.project().is_some());
    if is_step && silence::spoken(&answer).is_none() {
        answer.clear();
    }
    let is_awaited = state
        .start
        .letter()
        .is_none_or(|letter| letter.kind == Kind::Request || letter.project().is_some());
    if is_awaited && !answer.is_empty() && answer::may_have_been_missed(state, &answer) {
        return Judgement::Nudge(format!(
            "Nobody sees text that stands beside a tool call. All that would be delivered is \
             this:\n\n{answer}\n\nReply once more, with your whole result."
        ));
    }
    if let Some(ending) = blocked(state, &answer) {
        return Judgement::End(ending);
    }
    if !answer.is_empty() || !is_awaited {
        return Judgement::End(Ending::Done(answer));
    }
    if can_nudge(state) {
        return Judgement::Nudge(NO_TEXT.into());
    }
    let mut cause = format!("{} ended with only empty replies", reply.model);
    // Words said on the way may be the answer, or only "let me look".
    let mut earlier_texts = answer::earlier_replies(state).map(|reply| reply.text.trim());
    if let Some(text) = earlier_texts.find(|text| !text.is_empty()) {
        cause += &format!(". Before that it said: {}", text::gist(text, 2_000));
    }
    failure(cause)
}

/// The ending of a project's step whose answer says that it can't be done.
pub(super) fn blocked(state: &State, answer: &str) -> Option<Ending> {
    state.start.letter()?.project()?;
    let why = projects::why_blocked(answer)?;
    Some(Ending::failed(
        FailureKind::Other,
        format!("the agent could not do it: {why}"),
    ))
}

fn can_nudge(state: &State) -> bool {
    state.nudges < MOST_NUDGES
}

fn failure(cause: String) -> Judgement {
    Judgement::End(Ending::failed(FailureKind::Other, cause))
}
