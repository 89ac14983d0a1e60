//! Taking a message from the chat: a request, an answer to a question, or a command.

use std::time::Duration;

use anyhow::Result;
use axum::extract::{Path, State};
use axum::http::Uri;

use super::CONVERSATION;
use super::message::Message;
use super::replies::{Effect, ReplyLog};
use crate::clock;
use crate::content::Attachment;
use crate::name::Name;
use crate::owner::{self, Chat, Command, Partners, Shown};
use crate::web::views::{Back, from_textarea};
use crate::web::{AppState, HttpError, check_size_of_text};

/// An open page hears of a question, and shows it, within this time.
const APPEARS_WITHIN: Duration = Duration::from_secs(1);

pub async fn say(
    State(site): State<AppState>,
    Path(typed): Path<String>,
    here: Uri,
    message: Message,
) -> Result<Back, HttpError> {
    check_size_of_text(message.text.len())?;
    site.work(move |team| {
        let agent = team.find(&typed).map_err(HttpError::not_found)?;
        let text = from_textarea(&message.text);
        let mut chat = Chat {
            team,
            inbox: Name::owner(),
            conversation: CONVERSATION.into(),
            agent,
            partners: Partners::OneAgent,
            prefix: '/',
            introduction: format!("What you write here goes to {}.", agent.name),
            shown: Vec::new(),
            quote: None,
            attachments: Vec::new(),
            outside: None,
            is_group: false,
            message: message.id(),
        };
        chat.shown = shown_asks(&chat)?;
        Attachment::check_count(message.files.len())?;
        for file in message.files {
            chat.attachments
                .push(Attachment::store(team, &file.name, file.bytes)?);
        }
        dispatch(&chat, &text)?;
        Ok(here.path().to_owned().into())
    })
    .await
}

fn dispatch<'a>(chat: &'a Chat<'a>, text: &'a str) -> Result<()> {
    // Neither a command nor an answer can carry a file.
    if !chat.attachments.is_empty() {
        chat.request(text)?;
        return Ok(());
    }
    match Command::parse(chat.team, text) {
        Some(command) => run_command(chat, &command, text),
        None if text.trim().is_empty() => Ok(()),
        None => say_plainly(chat, text),
    }
}

/// Runs a command and keeps its reply, unless this form has been sent before.
fn run_command<'a>(chat: &'a Chat<'a>, command: &'a Command<'a>, text: &str) -> Result<()> {
    let secrets = &chat.team.settings.secrets;
    let id = chat.id_for(chat.agent, text);
    ReplyLog::of(&chat.team.home, chat.agent).record_once(id, || {
        match command.reply(chat).text.as_str() {
            "" => Effect::StartedAfresh,
            reply => Effect::Replied {
                typed: secrets.mask(text.trim()),
                reply: secrets.mask(reply),
            },
        }
    })
}

/// Sends words that are no command. If they answer a question, the reply is kept like a command's.
/// A request needs no such record, since the transcript shows it.
fn say_plainly(chat: &Chat<'_>, text: &str) -> Result<()> {
    let log = ReplyLog::of(&chat.team.home, chat.agent);
    let id = chat.id_for(chat.agent, text);
    if log.latest()?.iter().any(|reply| reply.id == id) {
        return Ok(());
    }
    let reply = chat.say(text)?.text;
    if reply.is_empty() {
        return Ok(());
    }
    let secrets = &chat.team.settings.secrets;
    log.record_once(id, || Effect::Replied {
        typed: secrets.mask(text.trim()),
        reply: secrets.mask(&reply),
    })
}

/// The asks that this chat showed when its form was made, which is the time of the nonce.
fn shown_asks(chat: &Chat<'_>) -> Result<Vec<Shown>> {
    let form_made = chat.message.time();
    let mut shown = Vec::new();
    for ask in owner::asked_in(chat.team, &chat.agent.name, CONVERSATION)? {
        if ask.asked_at <= form_made {
            // The form is made anew with each fetch, so it may be much younger than the question.
            let appeared = form_made.min(ask.asked_at + APPEARS_WITHIN);
            shown.push(Shown {
                is_buried: false,
                ask: ask.id,
                age: clock::since(appeared),
            });
        }
    }
    Ok(shown)
}
