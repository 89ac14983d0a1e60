//! Messages that come while their conversation's run is active. Each becomes a steer of that run's
//! thread. Its letter stays in the inbox, and later gets a run that only passes on the same result.

use anyhow::Result;

use super::Run;
use super::halt::Halt;
use crate::content::Content;
use crate::home::Home;
use crate::id::Id;
use crate::journal::{FailureKind, History, Origin, Phase, RunKind, State, Wait};
use crate::mailbox::{Inbox, Letter, Steer, Thread, is_named_as_from};
use crate::memory::conversation;
use crate::steering::{self, LARGEST_STEER};

impl Run<'_> {
    /// Returns whether any message has joined the run just now.
    pub(super) fn let_messages_join(&self) -> Result<bool, Halt> {
        let team = &self.env.team;
        // While a skill works, the run that started it takes no step.
        let starter = match self.state().start.origin {
            Origin::Parent(parent) if self.state().start.hears_steers() => {
                History::read(&team.home, parent)?
            }
            _ => None,
        };
        let state = starter.as_ref().map_or(self.state(), |it| &it.state);
        let Some(own) = self.letter_to_join(state) else {
            return Ok(false);
        };
        let mut has_any_joined = false;
        for (id, letter) in later_messages(&team.home, own)? {
            // A script may queue several letters of one conversation, and want an answer to each.
            let was_queued = letter.created_at < Some(state.started_at);
            if (was_queued && !team.settings.is_channel(&own.from)) || !can_join(&letter) {
                break;
            }
            // A letter that has been steered or cancelled itself needs a run of its own.
            let own_log = Thread::read(&team.home, id)?;
            let is_taken = state.heard.contains(&id)
                || History::exists(&team.home, id)
                || own_log.cancelled
                || !own_log.steers.is_empty()
                || Thread::joined_by(&team.home, id)?.is_some();
            if is_taken {
                continue;
            }
            let mut said = Content::from(team.settings.secrets.mask(&letter.body));
            let (files, outside) = self.unpack_joining(id, &letter)?;
            said.append(files);
            let steer = Steer {
                id,
                at: letter.created_at.unwrap_or(id.time()),
                text: said.text,
                pictures: said.pictures,
                relayed_by: None,
                about: None,
                outside,
            };
            Thread::prepare_to_join(&team.home, id, state.id)?;
            steering::steer(team, state.id, steer)?;
            has_any_joined = true;
        }
        Ok(has_any_joined)
    }

    /// A run's letter, if messages can join it now. One that comes during a wait starts a turn
    /// of its own.
    fn letter_to_join<'s>(&self, state: &'s State) -> Option<&'s Letter> {
        let is_at_work = state.wait.is_none()
            && matches!(state.start.brief.kind, RunKind::Agent)
            && !matches!(state.phase, Phase::NeedsSummary { .. })
            && state.start.flaw.is_none()
            && state.id == state.start.thread;
        let letter = state.start.letter().filter(|_| is_at_work)?;
        (letter.is_talk(&self.env.team.settings) && !conversation::asks_to_restart(letter))
            .then_some(letter)
    }
}

/// The pending messages of a letter's conversation, oldest first.
fn later_messages(home: &Home, own: &Letter) -> Result<Vec<(Id, Letter)>> {
    let inbox = Inbox::of(home, &own.to);
    let conversation = own.conversation.as_deref().unwrap_or_default();
    let mut messages = Vec::new();
    for file in inbox.pending()? {
        if file.is_named_as(own.kind)
            && is_named_as_from(&file.name(), &own.from)
            && let Ok(letter) = inbox.read(&file.path)
            && let Some(id) = letter.stamp()
            && letter.is_in(conversation)
            && letter.thread == Some(id)
        {
            messages.push((id, letter));
        }
    }
    messages.sort_by_key(|(_, letter)| letter.created_at);
    Ok(messages)
}

/// A message that can't join keeps its place, so those after it wait too.
fn can_join(letter: &Letter) -> bool {
    letter.persona.is_none()
        && letter.method.is_none()
        && letter.ungathered.is_empty()
        && letter.body.len() <= LARGEST_STEER
        && !conversation::asks_to_restart(letter)
}

/// How the run on a letter that has joined another stops: with the same ending, or to wait for
/// that.
pub(super) fn share_result(home: &Home, joined: Id) -> Result<Halt> {
    let Some(History { state, .. }) = History::read(home, joined)? else {
        let cause = format!("it had joined the run {joined}, whose journal has gone");
        return Ok(Halt::failed(FailureKind::Other, cause));
    };
    Ok(match state.ending() {
        Some(ending) => Halt::End(ending.clone()),
        None => Halt::Wait(Wait::Joined(joined)),
    })
}
