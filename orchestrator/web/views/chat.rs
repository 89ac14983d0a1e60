//! Chat: one conversation with each agent. A message becomes a letter, unless it is a command.

mod message;
mod replies;

use std::time::Duration;

use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::Uri;

use message::Message;
use replies::{Effect, Reply, ReplyLog};

use super::approvals::AskCard;
use super::frame::Section;
use super::paging::{Page, Paged};
use super::timeline::Timeline;
use super::{Back, ViewResult, from_textarea, words};
use crate::clock::{self, Time};
use crate::content::{Attachment, LARGEST_FILE};
use crate::id::Id;
use crate::memory::conversation;
use crate::name::Name;
use crate::owner::{self, Chat, Command, Partners, Shown};
use crate::report::exchange::Exchange;
use crate::report::find;
use crate::report::standing::Stage;
use crate::report::status::Remedy;
use crate::report::trace::{Trace, TracedRun};
use crate::report::transcript::Transcript;
use crate::team::{Agent, Team};
use crate::text;
use crate::web::{AppState, HttpError, check_size_of_text, links, markdown};

const CONVERSATION: &str = "web";

/// An open page hears of a question, and shows it, within this time.
const APPEARS_WITHIN: Duration = Duration::from_secs(1);

#[derive(Template)]
#[template(path = "chat.html")]
struct View<'a> {
    team: &'a Team,
    agent: &'a Agent,
    transcript: Transcript,
    page: Page,
    replies: Vec<Reply>,
    questions: Vec<AskCard>,
    /// The form sends this back with the message, so that a form that is sent twice acts once.
    nonce: Id,
}

/// Something that the owner did, with what came of it.
enum Turn<'a> {
    Request(&'a Exchange),
    Command(&'a Reply),
    FreshStart(Time),
}

pub async fn with_central(State(site): State<AppState>, paged: Query<Paged>) -> ViewResult {
    let team = site.team();
    let agent = team.agent(&team.settings.central).or(team.agents.first());
    let agent = agent.ok_or_else(|| HttpError::not_found("the team has no agent yet".into()))?;
    show(State(site), Path(agent.name.to_string()), paged).await
}

pub async fn show(
    State(site): State<AppState>,
    Path(typed): Path<String>,
    Query(paged): Query<Paged>,
) -> ViewResult {
    site.work(move |team| {
        let agent = team.find(&typed).map_err(HttpError::not_found)?;
        // The nonce comes first, so that whatever was asked before its time is on the page.
        let nonce = Id::fresh();
        let number = paged.number();
        let transcript = Transcript::of(team, agent, CONVERSATION, number)?;
        let mut replies = ReplyLog::of(&team.home, agent).latest()?;
        let oldest = transcript.oldest().filter(|_| transcript.has_earlier);
        replies.retain(|reply| number == 1 && oldest.is_none_or(|oldest| reply.at >= oldest));
        let view = View {
            team,
            agent,
            page: Page {
                number,
                has_next: transcript.has_earlier,
            },
            replies,
            questions: questions(team, &transcript)?,
            transcript,
            nonce,
        };
        Section::CHAT.live(team, &view)
    })
    .await
}

pub async fn say(
    State(site): State<AppState>,
    Path(typed): Path<String>,
    here: Uri,
    message: Message,
) -> Result<Back, HttpError> {
    check_size_of_text(message.text.len())?;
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
            message: message.id(),
        };
        chat.shown = shown_asks(&chat)?;
        Attachment::check_count(message.files.len())?;
        for file in message.files {
            chat.attachments
                .push(Attachment::store(&team, &file.name, file.bytes)?);
        }
        match Command::parse(&team, &text) {
            // Neither a command nor an answer can carry a file.
            _ if !chat.attachments.is_empty() => _ = chat.request(&text)?,
            Some(command) => obey(&chat, &command, &text)?,
            None if text.trim().is_empty() => {}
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
        let fresh_starts = self
            .transcript
            .fresh_starts
            .iter()
            .copied()
            .map(Turn::FreshStart);
        let mut turns: Vec<_> = requests.chain(commands).chain(fresh_starts).collect();
        turns.sort_by_key(|turn| match turn {
            Turn::Request(exchange) => exchange.at,
            Turn::Command(reply) => reply.at,
            Turn::FreshStart(at) => *at,
        });
        turns
    }

    /// The steps so far of a request that is open. Why they can't be read is among the problems.
    fn steps(&self, request: &Exchange) -> Option<TracedRun> {
        Trace::of(self.team, request.id).ok()?.run
    }

    fn can_retry(&self, request: &Exchange) -> bool {
        request.standing.stage() == Stage::Failed
            && find::failed_in(&self.team.home, request.id)
                .is_ok_and(|failed| failed.iter().any(|(_, it)| it.id == request.id))
    }

    /// The names of the letters in the owner's inbox that have this request's answer, with slashes
    /// between them. Each message that has joined the request has one too.
    fn unread_answer(&self, request: &Exchange) -> Option<String> {
        let own = self.seen().into_iter().filter(|(id, _)| *id == request.id);
        let names: Vec<_> = own.map(|(_, name)| name).collect();
        (!names.is_empty()).then(|| names.join("/"))
    }

    /// The results that need no second reading in the inbox, each as its request and its file's name.
    /// A failure stays there until the owner puts it away.
    fn seen(&self) -> Vec<(Id, &str)> {
        let unread = self.transcript.unread.iter();
        let is_no_failure = |request: &Id| {
            let mut exchanges = self.transcript.exchanges.iter();
            exchanges.any(|it| {
                it.id == *request && (it.standing.stage() == Stage::Ok || it.is_cancelled)
            })
        };
        unread
            .filter(|(request, _)| is_no_failure(request))
            .map(|(request, item)| (*request, item.file_name()))
            .collect()
    }
}
