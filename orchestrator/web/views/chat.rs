//! Chat: one conversation with each agent. A message becomes a letter, unless it is a command.

mod replies;

use std::time::Duration;

use anyhow::Result;
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::http::Uri;
use serde::Deserialize;

use replies::{Effect, Reply, ReplyLog};

use super::approvals::AskCard;
use super::frame::Section;
use super::{Back, ViewResult, from_textarea, words};
use crate::clock;
use crate::id::Id;
use crate::mailbox::{Item, Status};
use crate::memory::conversation;
use crate::name::Name;
use crate::owner::{self, Chat, Command, Partners, Shown};
use crate::report::exchange::Exchange;
use crate::report::standing::Stage;
use crate::report::transcript::Transcript;
use crate::team::{Agent, Team};
use crate::web::{AppState, HttpError, links, markdown};

const CONVERSATION: &str = "web";
/// An open page fetches itself often enough to show a question within this time.
const APPEARS_WITHIN: Duration = Duration::from_secs(1);

#[derive(Template)]
#[template(path = "chat.html")]
struct View<'a> {
    team: &'a Team,
    agent: &'a Agent,
    transcript: Transcript,
    replies: Vec<Reply>,
    questions: Vec<AskCard>,
    /// The form sends this back with the message, so that a form that is sent twice acts once.
    nonce: Id,
}

/// Something that the owner typed, with what came of it.
enum Turn<'a> {
    Request(&'a Exchange),
    Command(&'a Reply),
}

#[derive(Deserialize)]
pub struct Message {
    text: String,
    nonce: Option<Id>,
}

pub async fn with_central(State(site): State<AppState>) -> ViewResult {
    let team = site.team();
    let agent = team.agent(&team.settings.central).or(team.agents.first());
    let agent = agent.ok_or_else(|| {
        HttpError::not_found(
            "there is no agent yet; `orchestrator agents add NAME` makes one".into(),
        )
    })?;
    show(State(site), Path(agent.name.to_string())).await
}

pub async fn show(State(site): State<AppState>, Path(typed): Path<String>) -> ViewResult {
    site.work(move |team| {
        let agent = team.find(&typed).map_err(HttpError::not_found)?;
        // The nonce comes first, so that whatever was asked before its time is on the page.
        let nonce = Id::fresh();
        let transcript = Transcript::of(team, agent, CONVERSATION)?;
        let view = View {
            team,
            agent,
            replies: ReplyLog::of(&team.home, agent).latest()?,
            questions: questions(team, &transcript)?,
            transcript,
            nonce,
        };
        Section::Chat.around(team, &view)
    })
    .await
}

pub async fn say(
    State(site): State<AppState>,
    Path(typed): Path<String>,
    here: Uri,
    Form(message): Form<Message>,
) -> Result<Back, HttpError> {
    let team = site.team();
    site.work(move |_| {
        let agent = team.find(&typed).map_err(HttpError::not_found)?;
        let text = from_textarea(&message.text);
        let mut chat = Chat {
            team: &team,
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
            message: message.nonce.unwrap_or_else(Id::fresh),
        };
        chat.shown = shown_asks(&chat)?;
        match Command::parse(&team, &text) {
            Some(command) => obey(&chat, &command, &text)?,
            None => say_plainly(&chat, &text)?,
        }
        Ok(here.path().to_owned().into())
    })
    .await
}

/// Obeys a command and keeps its reply, unless this form has been sent before.
fn obey<'a>(chat: &'a Chat<'a>, command: &'a Command<'a>, text: &str) -> Result<()> {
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

/// A request shows by itself, and an answer to a question is kept like a command.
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
    let typed = chat.team.settings.secrets.mask(text.trim());
    log.record_once(id, || Effect::Replied { typed, reply })
}

/// The asks that this chat showed when its form was made, which is the time of the nonce.
fn shown_asks(chat: &Chat<'_>) -> Result<Vec<Shown>> {
    let form_made = chat.message.time();
    let mut shown = Vec::new();
    for approval in owner::asked_in(chat.team, &chat.agent.name, CONVERSATION)? {
        if approval.asked_at <= form_made {
            // The form is made anew with each fetch, so it may be much younger than the question.
            let appeared = form_made.min(approval.asked_at + APPEARS_WITHIN);
            shown.push(Shown {
                is_buried: false,
                ask: approval.id,
                age: clock::since(appeared),
            });
        }
    }
    Ok(shown)
}

/// What the requests of a conversation wait for.
fn questions(team: &Team, transcript: &Transcript) -> Result<Vec<AskCard>> {
    AskCard::among(team, |approval| {
        let mut exchanges = transcript.exchanges.iter();
        exchanges.any(|exchange| exchange.id == approval.thread)
    })
}

impl View<'_> {
    /// Oldest first.
    fn turns(&self) -> Vec<Turn<'_>> {
        let requests = self.transcript.exchanges.iter().map(Turn::Request);
        let commands = self.replies.iter().map(Turn::Command);
        let mut turns: Vec<_> = requests.chain(commands).collect();
        turns.sort_by_key(|turn| match turn {
            Turn::Request(exchange) => exchange.at,
            Turn::Command(reply) => reply.at,
        });
        turns
    }

    /// The name of the letter in the owner's inbox that has this request's answer.
    fn unread_answer(&self, request: &Exchange) -> Option<String> {
        let id = request.id.to_string();
        let answers_it = |item: &&Item| {
            item.letter
                .as_ref()
                .is_some_and(|it| it.in_reply_to.as_ref() == Some(&id))
        };
        Some(
            self.seen()
                .into_iter()
                .find(answers_it)?
                .file_name()
                .to_string(),
        )
    }

    /// The results that need no second reading in the inbox. A failure stays there until the owner
    /// puts it away.
    fn seen(&self) -> Vec<&Item> {
        let went_well = |item: &&Item| {
            item.letter
                .as_ref()
                .is_some_and(|letter| letter.status == Some(Status::Ok))
        };
        self.transcript.unread.iter().filter(went_well).collect()
    }
}
