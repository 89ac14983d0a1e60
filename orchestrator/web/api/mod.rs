//! The JSON API. Its routes and fields are a promise: add to them, and change none.

mod requests;
mod verbs;

use axum::extract::{Path, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use super::{AppState, HttpError, ROOM_FOR_FILES};
use crate::content::Blob;
use crate::report::status::Status;

/// The caller must put these behind the token.
pub fn routes() -> Router<AppState> {
    Router::new()
        .route(
            "/api/v1/requests",
            post(requests::post).layer(ROOM_FOR_FILES),
        )
        .route("/api/v1/requests/{id}", get(requests::read))
        .route(
            "/api/v1/webhooks/{agent}",
            post(requests::webhook).layer(ROOM_FOR_FILES),
        )
        .route("/api/v1/state/blobs/{name}", get(blob))
        .route("/api/v1/status", get(status))
        .merge(verbs::routes())
}

/// Gives a file of the store by the path that an attachment has. No browser may run it.
async fn blob(
    State(site): State<AppState>,
    Path(name): Path<String>,
) -> Result<Response, HttpError> {
    let bytes = site.work(move |team| Ok(Blob::read_attachment(&team.home, &name)));
    let bytes = bytes
        .await?
        .ok_or_else(|| HttpError::not_found("there is no such file".into()))?;
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, bytes).into_response())
}

async fn status(State(site): State<AppState>) -> Result<Json<Status>, HttpError> {
    site.work(|team| Status::of(team)).await.map(Json)
}
