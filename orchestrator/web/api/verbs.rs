//! The owner's verbs in the HTTP API.

use anyhow::{Result, bail};
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::Value;

use crate::owner::verbs::*;
use crate::owner::{self, Caller, Verb};
use crate::problem::Misuse;
use crate::report::find;
use crate::web::{AppState, HttpError};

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
        .route("/api/v1/requests/{id}/cancel", post(cancel))
        .route("/api/v1/requests/{id}/retry", post(retry))
        .route("/api/v1/requests/{id}/extend", post(extend))
        .route("/api/v1/requests/{id}/steer", post(steer))
        .route("/api/v1/questions", get(questions))
        .route("/api/v1/questions/{id}/answer", post(answer))
        .route("/api/v1/permissions", get(permissions))
        .route("/api/v1/permissions/{id}/revoke", post(revoke))
        .route("/api/v1/reminders", get(reminders))
        .route("/api/v1/reminders/{id}/move", post(move_reminder))
        .route("/api/v1/reminders/{id}/cancel", post(cancel_reminder))
        .route("/api/v1/pause", post(pause))
        .route("/api/v1/resume", post(resume))
        .route("/api/v1/cost", get(cost))
        .route("/api/v1/digest", get(digest))
        .route("/api/v1/threads", get(threads))
        .route("/api/v1/projects", get(projects))
        .route("/api/v1/requests/{id}/changes", get(changes))
        .route("/api/v1/requests/{id}/undo", post(undo))
}

type JsonResult = Result<Json<Value>, HttpError>;

async fn cancel(State(site): State<AppState>, Path(id): Path<String>) -> JsonResult {
    must_exist(&site, id.clone()).await?;
    apply(&site, cancel::Cancel { id }).await
}

async fn retry(State(site): State<AppState>, Path(id): Path<String>) -> JsonResult {
    must_exist(&site, id.clone()).await?;
    apply(&site, retry::Retry { id }).await
}

async fn extend(State(site): State<AppState>, Path(id): Path<String>) -> JsonResult {
    must_exist(&site, id.clone()).await?;
    apply(&site, extend::Extend { id }).await
}

async fn steer(State(site): State<AppState>, Path(id): Path<String>, body: Bytes) -> JsonResult {
    must_exist(&site, id.clone()).await?;
    let text = text_in(&body, "text")?;
    apply(&site, steer::SteerThread { id, text }).await
}

async fn questions(State(site): State<AppState>) -> JsonResult {
    apply(&site, answer::Questions).await
}

async fn answer(State(site): State<AppState>, Path(id): Path<String>, body: Bytes) -> JsonResult {
    let text = text_in(&body, "text")?;
    apply(&site, answer::Answer { id, text }).await
}

async fn permissions(State(site): State<AppState>) -> JsonResult {
    apply(&site, permissions::ListPermissions).await
}

async fn revoke(State(site): State<AppState>, Path(id): Path<String>) -> JsonResult {
    apply(&site, permissions::Revoke { id }).await
}

async fn reminders(State(site): State<AppState>) -> JsonResult {
    apply(&site, reminders::ListReminders).await
}

async fn move_reminder(
    State(site): State<AppState>,
    Path(id): Path<String>,
    body: Bytes,
) -> JsonResult {
    let when = text_in(&body, "at")?;
    apply(&site, reminders::MoveReminder { id, when }).await
}

async fn cancel_reminder(State(site): State<AppState>, Path(id): Path<String>) -> JsonResult {
    apply(&site, reminders::CancelReminder { id }).await
}

async fn pause(State(site): State<AppState>, body: Bytes) -> JsonResult {
    let AgentNames { agents } = AgentNames::parse(&body)?;
    apply(&site, pause::Pause { agents }).await
}

async fn resume(State(site): State<AppState>, body: Bytes) -> JsonResult {
    let AgentNames { agents } = AgentNames::parse(&body)?;
    apply(&site, pause::Resume { agents }).await
}

async fn cost(State(site): State<AppState>, Query(query): Query<DaysQuery>) -> JsonResult {
    let days = query.days.unwrap_or(owner::DEFAULT_COST_DAYS);
    apply(&site, cost::ShowCost { days }).await
}

async fn digest(State(site): State<AppState>, Query(query): Query<DaysQuery>) -> JsonResult {
    let days = query.days.unwrap_or(owner::DEFAULT_DIGEST_DAYS);
    apply(&site, history::ShowDigest { days }).await
}

async fn threads(State(site): State<AppState>, Query(query): Query<WordsQuery>) -> JsonResult {
    let words = query.words;
    apply(&site, history::Threads { words, all: false }).await
}

async fn projects(State(site): State<AppState>) -> JsonResult {
    apply(&site, history::Projects).await
}

async fn changes(State(site): State<AppState>, Path(id): Path<String>) -> JsonResult {
    must_exist(&site, id.clone()).await?;
    apply(&site, history::ShowChanges { id }).await
}

async fn undo(State(site): State<AppState>, Path(id): Path<String>) -> JsonResult {
    must_exist(&site, id.clone()).await?;
    apply(&site, undo::Undo { id }).await
}

async fn apply(site: &AppState, verb: impl Verb + Send + 'static) -> JsonResult {
    let outcome = site.work(move |team| owner::apply(team, Caller::Web, &verb));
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
