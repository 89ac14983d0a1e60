//! Chat: one conversation with each agent. Each message becomes a letter.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::http::Uri;
use serde::Deserialize;

use super::approvals::Question;
use super::frame::Section;
use super::{Back, Shown, from_textarea, words};
use crate::id::Id;
use crate::mailbox::{Item, Letter, Status};
use crate::memory::conversation;
use crate::report::standing::Stage;
use crate::report::transcript::Transcript;
use crate::team::{Agent, Team};
use crate::web::{Fault, Site, markdown};
use crate::worker::owner;

const CONVERSATION: &str = "web";

#[derive(Template)]
#[template(path = "chat.html")]
struct View<'a> {
    team: &'a Team,
    agent: &'a Agent,
    transcript: Transcript,
    questions: Vec<Question>,
    /// It goes with the message, so that a form that is sent twice is paid for once.
    nonce: Id,
}

#[derive(Deserialize)]
pub struct Message {
    text: String,
    nonce: Option<Id>,
}

pub async fn with_central(State(site): State<Site>) -> Shown {
    let team = site.team();
    let agent = team.agent(&team.settings.central).or(team.agents.first());
    let agent = agent.ok_or_else(|| {
        Fault::not_found("there is no agent yet; `orchestrator agents add NAME` makes one".into())
    })?;
    show(State(site), Path(agent.name.to_string())).await
}

pub async fn show(State(site): State<Site>, Path(typed): Path<String>) -> Shown {
    site.work(move |team| {
        let agent = team.find(&typed).map_err(Fault::not_found)?;
        let transcript = Transcript::of(team, agent, CONVERSATION)?;
        let questions = Question::among(team, |asked| {
            transcript.exchanges.iter().any(|it| it.id == asked.thread)
        })?;
        Section::Chat.around(
            team,
            &View {
                team,
                agent,
                transcript,
                questions,
                nonce: Id::fresh(),
            },
        )
    })
    .await
}

pub async fn say(
    State(site): State<Site>,
    Path(typed): Path<String>,
    here: Uri,
    Form(message): Form<Message>,
) -> Result<Back, Fault> {
    site.work(move |team| {
        let agent = team.find(&typed).map_err(Fault::not_found)?;
        let text = from_textarea(&message.text);
        let id = message.nonce.map_or_else(Id::fresh, |nonce| {
            nonce.child(nonce.time(), format_args!("{typed}/{text}"))
        });
        owner::post_as(
            team,
            id,
            Letter {
                conversation: Some(CONVERSATION.into()),
                ..owner::request(team, agent, &text)
            },
        )?;
        Ok(here.path().to_owned().into())
    })
    .await
}

impl View<'_> {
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
