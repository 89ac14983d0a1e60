//! A request that can't be met, as JSON for programs and as a page for people.

use askama::Template;
use askama::filters::Safe;
use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use serde_json::json;

use super::{AppState, LARGEST_BODY, assets, markdown, sign_in, views};
use crate::problem::{Misuse, explain};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct HttpError {
    status: StatusCode,
    cause: String,
}

#[derive(Template)]
#[template(path = "fault.html")]
struct FaultView<'a> {
    root: &'a str,
    title: &'a str,
    cause: Safe<String>,
}

impl HttpError {
    pub fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self {
            status,
            cause: cause.into(),
        }
    }

    pub fn not_found(cause: String) -> Self {
        Self::new(StatusCode::NOT_FOUND, cause)
    }
}

impl From<anyhow::Error> for HttpError {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|error| {
            let status = if error.is::<Misuse>() {
                StatusCode::BAD_REQUEST
            } else {
                StatusCode::INTERNAL_SERVER_ERROR
            };
            Self::new(status, explain(&error))
        })
    }
}

/// A fault is plain text, as axum's own refusals are, so that [`render`] treats both alike.
impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.status, self.cause).into_response()
    }
}

/// Turns an error in plain text into JSON for a program, or into a page for a person.
pub async fn render(State(site): State<AppState>, request: Request, next: Next) -> Response {
    let is_for_program =
        request.uri().path().starts_with("/api/") || request.uri().path() == "/metrics";
    let headers = request.headers().clone();
    let response = next.run(request).await;
    let is_plain = response
        .headers()
        .get(CONTENT_TYPE)
        .is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
    if response.status() < StatusCode::BAD_REQUEST || !is_plain {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = to_bytes(body, LARGEST_BODY).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let cause = match head.status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            "that is too large. Put the bulk in a file in the agent's work/ folder, and name it"
        }
        StatusCode::METHOD_NOT_ALLOWED => "this address doesn't take that method",
        StatusCode::NOT_FOUND if text.is_empty() => "there is nothing at this address",
        _ => &text,
    };
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(CONTENT_LENGTH);
    if is_for_program {
        return (head, Json(json!({"error": cause}))).into_response();
    }
    let title = if head.status == StatusCode::NOT_FOUND {
        "Not found"
    } else {
        "That didn't work"
    };
    let team = &site.team();
    let root = &team.settings.web.root;
    // A link would tell a stranger which files and agents there are.
    let cause = if sign_in::is_owner(&site, &headers) {
        markdown::full_sentence(team, cause)
    } else {
        markdown::literal(&format!("{cause}."))
    };
    let html = views::html(&FaultView { root, title, cause }).unwrap_or(Html(title.into()));
    (head, html).into_response()
}
