//! Chat: one conversation with each agent. A message becomes a letter, unless it is a command.

mod message;
mod replies;
mod send;

use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query, State};

use replies::{Reply, ReplyLog};
pub use send::say;

use super::approvals::AskCard;
use super::frame::Section;
use super::paging::{Page, Paged};
use super::timeline::Timeline;
use super::{ViewResult, words};
use crate::clock::Time;
use crate::content::LARGEST_FILE;
use crate::id::Id;
use crate::memory::conversation;
use crate::report::exchange::Exchange;
use crate::report::find;
use crate::report::standing::Stage;
use crate::report::status::Remedy;
use crate::report::trace::{Trace, TracedRun};
use crate::report::transcript::Transcript;
use crate::team::{Agent, Team};
use crate::text;
use crate::web::{AppState, HttpError, links, markdown};

const CONVERSATION: &str = "web";

#[derive(Template)]
#[template(path = "chat.html")]
struct View<'a> {
    team: &'a Team,
    agent: &'a Agent,
    transcript: Transcript,
    page: Page,
    replies: Vec<Reply>,
    asks: Vec<AskCard>,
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
            asks: open_asks(team, &transcript)?,
            transcript,
            nonce,
        };
        Section::CHAT.live(team, &view)
    })
    .await
}

/// What the requests of a conversation wait for.
fn open_asks(team: &Team, transcript: &Transcript) -> Result<Vec<AskCard>> {
    AskCard::among(team, |ask| {
        let mut exchanges = transcript.exchanges.iter();
        exchanges.any(|exchange| exchange.id == ask.thread)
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
