//! `steer`: correcting a thread while it works.

use anyhow::{Result, bail};
use serde_json::json;

use super::cancel::open_requests;
use crate::clock;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{Steer, Thread};
use crate::owner::verb::{AnyVerb, Context, Rules, Syntax, Verb};
use crate::owner::words::{first_word, is_copied_id};
use crate::owner::{Caller, Chat, Outcome};
use crate::problem::Misuse;
use crate::report::find;
use crate::steering::{self, LARGEST_STEER};
use crate::team::{Agent, Team};

pub(super) const STEER: Syntax = Syntax {
    names: &["steer"],
    help: "[ID] TEXT corrects your latest open request here, or that thread",
    verb: |command, chat| parse(chat, command.named, command.rest),
};

pub struct SteerThread {
    pub id: String,
    pub text: String,
}

impl Verb for SteerThread {
    fn rules(&self) -> Rules {
        Rules::STRICT.open_to_models().concerning_other_hosts()
    }

    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let home = &team.home;
        let thread = find::thread(home, &self.id)?;
        let steer = owners_words(team, caller, &self.text)?;
        let id = steer.id;
        let too_late = || {
            Misuse(format!(
                "the thread {thread} has ended. To go on from its result, use `orchestrator reply \
                 {thread} TEXT`"
            ))
        };
        if Thread::read(home, thread)?.cancelled || !steering::is_open(team, thread)? {
            bail!(too_late());
        }
        steering::steer(team, thread, steer)?;
        // Its last run may have ended between the look and the steer.
        if !steering::is_open(team, thread)?
            && !History::read(home, thread)?.is_some_and(|first| first.state.heard.contains(&id))
        {
            bail!(too_late());
        }
        let text = format!("Whoever has the work of {thread} hears that before their next step.");
        Ok(Outcome::new(json!({"thread": thread}), text).continuing(thread))
    }
}

/// A chat message that is delivered again gives the same steer.
pub(super) fn owners_words(team: &Team, caller: Caller, text: &str) -> Result<Steer> {
    let text = team.settings.secrets.mask(text.trim());
    if text.is_empty() {
        bail!(Misuse(
            "the text is empty. Write what you want to say".into()
        ));
    }
    if text.len() > LARGEST_STEER {
        bail!(Misuse("the text is over 64 KiB. Shorten it".into()));
    }
    Ok(Steer {
        id: caller.message().unwrap_or_else(Id::fresh),
        at: clock::now(),
        text,
        relayed_by: None,
        about: None,
        outside: None,
        pictures: Vec::new(),
    })
}

/// Reads the words after `/steer`. With no id, they are for the chat's latest open request.
fn parse<'a>(chat: &Chat<'a>, named: Option<&'a Agent>, words: &str) -> Result<AnyVerb<'a>> {
    let (first, rest) = first_word(words);
    let is_id = find::is_last(first)
        || (is_copied_id(first) && first.contains(|c: char| c.is_ascii_digit()))
        || !matches!(find::short_id(&chat.team.home, first), Ok(None));
    if is_id {
        let id = first.into();
        return Ok(Box::new(SteerThread {
            id,
            text: rest.into(),
        }));
    }
    let open = open_requests(chat, named)?;
    let Some((thread, _)) = open.iter().max_by_key(|(_, letter)| letter.created_at) else {
        bail!(Misuse(
            "nothing is under way in this conversation. For other work, give an id from \
             `orchestrator status`"
                .into()
        ));
    };
    let id = thread.to_string();
    Ok(Box::new(SteerThread {
        id,
        text: words.into(),
    }))
}
