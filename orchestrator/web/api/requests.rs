//! Posting a request, directly or by a webhook, and reading what has come of it.

use std::time::Duration;

use anyhow::{Result, bail};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::content::{Attachment, Format, Upload};
use crate::id::Id;
use crate::mailbox::Letter;
use crate::money::Usd;
use crate::name::Name;
use crate::outside::Mark;
use crate::owner;
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::report::find;
use crate::report::standing::Stage;
use crate::team::{Agent, Team};
use crate::web::{AppState, HttpError, check_size_of_text};
use crate::{clock, text};

const LONGEST_WAIT: Duration = Duration::from_mins(1);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const WEBHOOK: &str = "a webhook";
const DEFAULT_TASK: &str = "See to what this webhook sent:";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewRequest {
    agent: Option<String>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    attachments: Vec<Upload>,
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
pub struct WebhookQuery {
    task: Option<String>,
    id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaitQuery {
    /// How many seconds to wait for the result.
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<Utf8PathBuf>,
    cost_usd: Usd,
}

/// The body is read as JSON whatever its content type, since `curl -d` and many a webhook give the wrong one.
pub async fn post(State(site): State<AppState>, body: Bytes) -> Result<Response, HttpError> {
    site.work(move |team| {
        let posted: NewRequest = serde_json::from_slice(&body).map_err(|cause| {
            Misuse(format!(
                "the body must be JSON like {{\"agent\": \"cabal\", \"text\": \"…\"}}: {cause}"
            ))
        })?;
        check_size_of_text(if posted.attachments.is_empty() {
            body.len()
        } else {
            posted.text.len()
        })?;
        let agent = posted
            .agent
            .as_deref()
            .unwrap_or(team.settings.central.as_str());
        let agent = team.find(agent).map_err(Misuse)?;
        let persona = match &posted.persona {
            Some(typed) => Some(team.personas().find(typed).map_err(Misuse)?.name.clone()),
            None => None,
        };
        let letter = Letter {
            persona,
            conversation: posted.conversation,
            attachments: Upload::store_all(team, posted.attachments)?,
            ..owner::request(team, agent, &posted.text)
        };
        accept(team, letter, posted.id.map(String::from))
    })
    .await
}

/// Takes a request from a sender that has a format of its own. Only `task` is the owner's word, so the body is
/// marked as outside content.
pub async fn webhook(
    State(site): State<AppState>,
    Path(agent): Path<String>,
    Query(query): Query<WebhookQuery>,
    body: Bytes,
) -> Result<Response, HttpError> {
    site.work(move |team| {
        let agent = team.find(&agent).map_err(HttpError::not_found)?;
        let letter = letter_from_webhook(team, agent, query.task.as_deref(), body)?;
        accept(team, letter, query.id)
    })
    .await
}

fn letter_from_webhook(
    team: &Team,
    agent: &Agent,
    task: Option<&str>,
    body: Bytes,
) -> Result<Letter> {
    let task_or_default = task.unwrap_or(DEFAULT_TASK);
    if Format::of(&body).is_media() {
        let letter = Letter {
            attachments: vec![Attachment::store(team, "webhook", body.into())?],
            ..owner::request(team, agent, task_or_default)
        };
        return Ok(letter.marked(Some(&Mark::new(WEBHOOK))));
    }
    check_size_of_text(body.len())?;
    let content =
        text::decode(&body).map_err(|cause| Misuse(format!("the body can't be read: {cause}")))?;
    if content.trim().is_empty() && task.is_none() {
        bail!(Misuse(
            "there is no body and no `task`; send at least one".into()
        ));
    }
    let framed = text::outside("webhook", &content);
    let request = format!("{task_or_default}\n\n{framed}");
    let mark = Mark::with_links_of(WEBHOOK, &request);
    Ok(owner::request(team, agent, &request).marked(Some(&mark)))
}

pub async fn read(
    State(site): State<AppState>,
    Path(typed): Path<String>,
    Query(query): Query<WaitQuery>,
) -> Result<Json<Request>, HttpError> {
    let unknown = || {
        HttpError::not_found(format!(
            "there is no request `{}`; give the `id` that posting it returned",
            text::gist(&typed, 60)
        ))
    };
    let id = match typed.parse() {
        Ok(id) => id,
        Err(_) => {
            let short = typed.clone();
            let found = site.work(move |team| find::short_id(&team.home, &short));
            found.await?.ok_or_else(unknown)?
        }
    };
    let deadline = clock::instant() + Duration::from_secs(query.wait).min(LONGEST_WAIT);
    loop {
        let exchange = site
            .work(move |team| Exchange::of(team, id))
            .await?
            .ok_or_else(unknown)?;
        if exchange.answer.is_some() || clock::instant() >= deadline {
            return Ok(Json(exchange.into()));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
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
    let headers = [(LOCATION, format!("/api/v1/requests/{id}"))];
    Ok((status, headers, Json(Request::from(exchange))).into_response())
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
            attachments: exchange.attachments,
            files: exchange.files,
            cost_usd: exchange.cost_usd,
        }
    }
}
