//! The JSON API. Its routes and fields are a promise: add to them, and change none.

use std::time::Duration;

use anyhow::{Result, bail};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};

use super::{Fault, Site};
use crate::id::Id;
use crate::mailbox::Letter;
use crate::money::Usd;
use crate::name::Name;
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::report::standing::Stage;
use crate::report::status::Status;
use crate::team::Team;
use crate::worker::owner;
use crate::{clock, text};

const LONGEST_WAIT: Duration = Duration::from_mins(1);
const LOOK_AGAIN: Duration = Duration::from_millis(200);
const USUAL_TASK: &str = "See to what this webhook sent:";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    agent: Option<String>,
    text: String,
    id: Option<SendersId>,
    conversation: Option<String>,
    persona: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`id` is a string or a whole number")]
enum SendersId {
    Text(String),
    Number(i64),
}

#[derive(Deserialize)]
pub struct Hook {
    task: Option<String>,
    id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patience {
    /// In seconds.
    #[serde(default)]
    wait: u64,
}

#[derive(Serialize)]
pub struct Request {
    id: Id,
    agent: Name,
    status: Stage,
    why: Option<String>,
    result: Option<String>,
    cost_usd: Usd,
}

/// Whatever its content type, since `curl -d` and many a webhook give the wrong one.
pub async fn post(State(site): State<Site>, body: Bytes) -> Result<Response, Fault> {
    site.work(move |team| {
        let asked: Asked = serde_json::from_slice(&body).map_err(|cause| {
            Misuse(format!(
                "the body must be JSON like {{\"agent\": \"cabal\", \"text\": \"…\"}}: {cause}"
            ))
        })?;
        let agent = team
            .find(
                asked
                    .agent
                    .as_deref()
                    .unwrap_or(team.settings.central.as_str()),
            )
            .map_err(Misuse)?;
        let persona = asked
            .persona
            .map(|typed| team.personas().find(&typed).map_err(Misuse))
            .transpose()?;
        let letter = Letter {
            persona: persona.map(|persona| persona.name.clone()),
            conversation: asked.conversation,
            ..owner::request(team, agent, &asked.text)
        };
        accept(team, letter, asked.id.map(String::from))
    })
    .await
}

/// For a sender that has a format of its own. Only `task` is the owner's word, so the body is
/// marked as outside content.
pub async fn webhook(
    State(site): State<Site>,
    Path(agent): Path<String>,
    Query(hook): Query<Hook>,
    body: Bytes,
) -> Result<Response, Fault> {
    site.work(move |team| {
        let agent = team.find(&agent).map_err(Fault::not_found)?;
        let content = text::decode(&body)
            .map_err(|cause| Misuse(format!("the body can't be read: {cause}")))?;
        if content.trim().is_empty() && hook.task.is_none() {
            bail!(Misuse(
                "there is no body and no `task`; send at least one".into()
            ));
        }
        let request = format!(
            "{}\n\n{}",
            hook.task.as_deref().unwrap_or(USUAL_TASK),
            text::outside("webhook", &content)
        );
        accept(team, owner::request(team, agent, &request), hook.id)
    })
    .await
}

pub async fn read(
    State(site): State<Site>,
    Path(typed): Path<String>,
    Query(patience): Query<Patience>,
) -> Result<Json<Request>, Fault> {
    let unknown = || {
        Fault::not_found(format!(
            "there is no request `{}`; give the `id` that posting it returned",
            text::gist(&typed, 60)
        ))
    };
    let id = typed.parse().map_err(|_| unknown())?;
    let deadline = clock::instant() + Duration::from_secs(patience.wait).min(LONGEST_WAIT);
    loop {
        let exchange = site
            .work(move |team| Exchange::of(team, id))
            .await?
            .ok_or_else(unknown)?;
        if exchange.answer.is_some() || clock::instant() >= deadline {
            return Ok(Json(exchange.into()));
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}

pub async fn status(State(site): State<Site>) -> Result<Json<Status>, Fault> {
    site.work(Status::of).await.map(Json)
}

/// As with any letter, the same id and content again is a duplicate. Two that arrive at once are
/// still run once.
fn accept(team: &Team, letter: Letter, senders_id: Option<String>) -> Result<Response> {
    let letter = Letter {
        id: senders_id,
        ..letter
    };
    let id = letter.identities().next().unwrap_or_else(Id::fresh);
    let (status, exchange) = match Exchange::of(team, id)? {
        Some(earlier) => (StatusCode::OK, earlier),
        None => {
            owner::post_as(team, id, letter.clone())?;
            (StatusCode::ACCEPTED, Exchange::in_hand(team, (id, letter))?)
        }
    };
    Ok((
        status,
        [(LOCATION, format!("/api/v1/requests/{id}"))],
        Json(Request::from(exchange)),
    )
        .into_response())
}

impl From<SendersId> for String {
    fn from(id: SendersId) -> Self {
        match id {
            SendersId::Text(text) => text,
            SendersId::Number(number) => number.to_string(),
        }
    }
}

impl From<Exchange> for Request {
    fn from(exchange: Exchange) -> Self {
        Self {
            id: exchange.id,
            agent: exchange.letter.to,
            status: exchange.standing.stage(),
            why: exchange.standing.why(),
            result: exchange.answer,
            cost_usd: exchange.cost_usd,
        }
    }
}
