//! One file for each view, with its template beside it. Templates escape whatever they are not told
//! is safe, and start each of the page's own addresses with `root`.

mod actions;
mod approvals;
mod chat;
mod digest;
mod editor;
mod files;
mod frame;
mod inbox;
mod memory;
mod more;
mod paging;
mod projects;
mod schedule;
mod spend;
mod team;
mod thread;
mod threads;
mod timeline;
mod words;

use std::fmt;

use anyhow::Result;
use askama::Template;
use axum::Router;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde::Deserialize;

use super::{AppState, HttpError, ROOM_FOR_FILES};
use crate::id::Id;
use crate::owner::Caller;
use crate::text;

/// The most days that a view looks back.
const MOST_DAYS: u32 = 366;

type ViewResult = Result<Html<String>, HttpError>;

/// Where a form leads once it is done. It is always a path on this site.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Back(String);

/// The caller must put these behind the sign-in.
pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/", get(team::show))
        .route("/threads", get(threads::list))
        .route("/threads/{id}", get(thread::show))
        .route("/threads/{run}/steps/{line}", get(thread::step))
        .route("/inbox", get(inbox::show).post(inbox::archive))
        .route("/inbox/unarchive", post(inbox::unarchive))
        .route("/chat", get(chat::with_central))
        .route(
            "/chat/{agent}",
            get(chat::show).post(chat::say).layer(ROOM_FOR_FILES),
        )
        .route("/approvals", get(approvals::show))
        .route("/approvals/{id}", post(approvals::answer))
        .route("/projects", get(projects::show))
        .route("/digest", get(digest::show))
        .route("/spend", get(spend::show))
        .route("/spend/{day}", get(spend::day))
        .route("/schedule", get(schedule::show))
        .route("/memory", get(memory::show))
        .route("/files", get(files::top))
        .route("/files/{*path}", get(files::show))
        .route("/download/{*path}", get(files::download))
        .route("/attachments/{blob}/{name}", get(files::attachment))
        .route("/new", get(editor::begin))
        .route("/edit/{*path}", get(editor::show).post(editor::save))
        .route("/more", get(more::show))
        .route("/actions", post(actions::press))
}

/// Renders a page without live control characters, which could show a command or a diff in another
/// order than it has.
pub fn html(page: &impl Template) -> Result<Html<String>> {
    Ok(Html(text::inert(&page.render()?)))
}

/// A browser ends each line with CRLF.
fn from_textarea(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The caller for a form that must act only once, however often it is sent. With other words in it,
/// the same form counts as a new message.
fn caller_of_form(nonce: Id, text: &str) -> Caller {
    Caller::Chat {
        message: nonce.child(nonce.time(), text),
    }
}

/// Reads the number of days in an address. Anything but a number means the default.
fn days_in(typed: &str, default: u32) -> u32 {
    typed.parse().unwrap_or(default).clamp(1, MOST_DAYS)
}

impl From<String> for Back {
    fn from(path: String) -> Self {
        // To a browser, `//host` and `/\host` are other sites.
        let is_plain = path.chars().all(|c| c.is_ascii_graphic() && c != '\\');
        if is_plain && path.starts_with('/') && !path.starts_with("//") {
            Self(path)
        } else {
            Self::default()
        }
    }
}

impl Default for Back {
    fn default() -> Self {
        Self("/".into())
    }
}

impl fmt::Display for Back {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl IntoResponse for Back {
    fn into_response(self) -> Response {
        Redirect::to(&self.0).into_response()
    }
}
