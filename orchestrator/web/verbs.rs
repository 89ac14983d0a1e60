//! The owner's verbs in the HTTP API.

use anyhow::{Result, bail};
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::{Json, Router, routing};
use serde::Deserialize;
use serde_json::Value;

use super::{AppState, HttpError};
use crate::owner::{self, Caller, Verb};
use crate::problem::Misuse;
use crate::report::find;

/// The body of `pause` and `resume`. With no agents, it means everyone.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentNames {
    #[serde(default)]
    agents: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DaysQuery {
    days: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WordsQuery {
    #[serde(default)]
    words: String,
}

/// The routes of the owner's verbs. Each answers with the JSON of the command of its name.
pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/api/v1/requests/{id}/cancel", routing::post(cancel))
        .route("/api/v1/requests/{id}/retry", routing::post(retry))
        .route("/api/v1/requests/{id}/extend", routing::post(extend))
        .route("/api/v1/requests/{id}/steer", routing::post(steer))
        .route("/api/v1/questions", routing::get(questions))
        .route("/api/v1/questions/{id}/answer", routing::post(answer))
        .route("/api/v1/permissions", routing::get(permissions))
        .route("/api/v1/permissions/{id}/revoke", routing::post(revoke))
        .route("/api/v1/reminders", routing::get(reminders))
        .route("/api/v1/reminders/{id}/move", routing::post(move_reminder))
        .route(
            "/api/v1/reminders/{id}/cancel",
            routing::post(cancel_reminder),
        )
        .route("/api/v1/pause", routing::post(pause))
        .route("/api/v1/resume", routing::post(resume))
        .route("/api/v1/cost", routing::get(cost))
        .route("/api/v1/digest", routing::get(digest))
        .route("/api/v1/threads", routing::get(threads))
        .route("/api/v1/projects", routing::get(projects))
        .route("/api/v1/requests/{id}/changes", routing::get(changes))
        .route("/api/v1/requests/{id}/undo", routing::post(undo))
}

type Answer = Result<Json<Value>, HttpError>;

async fn cancel(State(site): State<AppState>, Path(id): Path<String>) -> Answer {
    must_exist(&site, id.clone()).await?;
    apply(&site, Verb::Cancel { id }).await
}

async fn retry(State(site): State<AppState>, Path(id): Path<String>) -> Answer {
    must_exist(&site, id.clone()).await?;
    apply(&site, Verb::Retry { id }).await
}

async fn extend(State(site): State<AppState>, Path(id): Path<String>) -> Answer {
    must_exist(&site, id.clone()).await?;
    apply(&site, Verb::Extend { id }).await
}

async fn steer(State(site): State<AppState>, Path(id): Path<String>, body: Bytes) -> Answer {
    must_exist(&site, id.clone()).await?;
    let text = text_in(&body, "text")?;
    apply(&site, Verb::Steer { id, text }).await
}

async fn questions(State(site): State<AppState>) -> Answer {
    apply(&site, Verb::Questions).await
}

async fn answer(State(site): State<AppState>, Path(id): Path<String>, body: Bytes) -> Answer {
    let text = text_in(&body, "text")?;
    apply(&site, Verb::Answer { id, text }).await
}

async fn permissions(State(site): State<AppState>) -> Answer {
    apply(&site, Verb::Permissions).await
}

async fn revoke(State(site): State<AppState>, Path(id): Path<String>) -> Answer {
    apply(&site, Verb::Revoke { id }).await
}

async fn reminders(State(site): State<AppState>) -> Answer {
    apply(&site, Verb::Reminders).await
}

async fn move_reminder(
    State(site): State<AppState>,
    Path(id): Path<String>,
    body: Bytes,
) -> Answer {
    let when = text_in(&body, "at")?;
    apply(&site, Verb::MoveReminder { id, when }).await
}

async fn cancel_reminder(State(site): State<AppState>, Path(id): Path<String>) -> Answer {
    apply(&site, Verb::CancelReminder { id }).await
}

async fn pause(State(site): State<AppState>, body: Bytes) -> Answer {
    let AgentNames { agents } = AgentNames::parse(&body)?;
    apply(&site, Verb::Pause { agents }).await
}

async fn resume(State(site): State<AppState>, body: Bytes) -> Answer {
    let AgentNames { agents } = AgentNames::parse(&body)?;
    apply(&site, Verb::Resume { agents }).await
}

async fn cost(State(site): State<AppState>, Query(query): Query<DaysQuery>) -> Answer {
    let days = query.days.unwrap_or(owner::DEFAULT_COST_DAYS);
    apply(&site, Verb::Cost { days }).await
}

async fn digest(State(site): State<AppState>, Query(query): Query<DaysQuery>) -> Answer {
    let days = query.days.unwrap_or(owner::DEFAULT_DIGEST_DAYS);
    apply(&site, Verb::Digest { days }).await
}

async fn threads(State(site): State<AppState>, Query(query): Query<WordsQuery>) -> Answer {
    let words = query.words;
    apply(&site, Verb::Threads { words, all: false }).await
}

async fn projects(State(site): State<AppState>) -> Answer {
    apply(&site, Verb::Projects).await
}

async fn changes(State(site): State<AppState>, Path(id): Path<String>) -> Answer {
    must_exist(&site, id.clone()).await?;
    apply(&site, Verb::Changes { id }).await
}

async fn undo(State(site): State<AppState>, Path(id): Path<String>) -> Answer {
    must_exist(&site, id.clone()).await?;
    apply(&site, Verb::Undo { id }).await
}

async fn apply(site: &AppState, verb: Verb<'static>) -> Answer {
    let team = site.team();
    let outcome = site.work(move |_| owner::apply(&team, Caller::Web, verb));
    Ok(Json(outcome.await?.json))
}

/// An id that names no one thread is a 404, where any other misuse is a 400.
async fn must_exist(site: &AppState, typed: String) -> Result<(), HttpError> {
    site.work(move |team| match find::thread(&team.home, &typed) {
        Ok(_) => Ok(()),
        Err(error) if error.is::<Misuse>() => bail!(HttpError::not_found(error.to_string())),
        Err(error) => Err(error),
    })
    .await
}

/// The one field of a JSON body.
fn text_in(body: &[u8], field: &str) -> Result<String> {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let wrong = || Misuse(format!("the body must be JSON like {{\"{field}\": \"…\"}}"));
    Ok(json[field].as_str().ok_or_else(wrong)?.to_owned())
}

impl AgentNames {
    fn parse(body: &[u8]) -> Result<Self> {
        if body.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        let names = serde_json::from_slice(body).map_err(|cause| {
            Misuse(format!(
                "the body must be empty, or JSON like {{\"agents\": [\"cabal\"]}}: {cause}"
            ))
        })?;
        Ok(names)
    }
}
