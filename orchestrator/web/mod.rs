//! The page and the API. They turn forms and JSON into letters, and reports into HTML.

mod api;
mod assets;
mod at_machine;
mod chart;
mod commands;
mod events;
mod fault;
mod guard;
mod invitation;
mod links;
mod markdown;
mod metrics;
mod root;
mod server;
mod sessions;
mod sign_in;
mod token;
mod verbs;
mod views;
mod visits;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};

pub use invitation::Invitation;
pub use server::WebServer;

use crate::stop::Stop;
use crate::team::Current;
use crate::team::Team;
use fault::HttpError;
use token::Token;
use views::{
    actions, approvals, chat, digest, editor, files, inbox, memory, more, projects, schedule,
    spend, team, thread, threads,
};

const LARGEST_BODY: usize = 1 << 20;
/// This has room for the largest file, in base64.
const LARGEST_BODY_WITH_FILES: usize = 140 << 20;
/// A sign-in has a smaller limit, since anyone may send one.
const LARGEST_SIGN_IN: usize = 8 << 10;

/// What every handler has.
#[derive(Clone)]
struct AppState {
    current: Current,
    token: Token,
    stop: Stop,
}

impl AppState {
    fn team(&self) -> Arc<Team> {
        Arc::clone(&self.current.borrow())
    }

    /// Runs `work` on another thread. Work on the files blocks, and the reactor's one thread also
    /// carries every model call.
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Team) -> Result<T> + Send + 'static,
    ) -> Result<T, HttpError> {
        let team = self.team();
        let joined = tokio::task::spawn_blocking(move || work(&team)).await;
        let outcome = joined.map_err(anyhow::Error::new)?;
        Ok(outcome?)
    }

    fn routes(self) -> Router {
        let with_files = DefaultBodyLimit::max(LARGEST_BODY_WITH_FILES);
        let for_people = Router::new()
            .route("/", get(team::show))
            .route("/threads", get(threads::list))
            .route("/threads/{id}", get(thread::show))
            .route("/threads/{run}/steps/{line}", get(thread::step))
            .route("/inbox", get(inbox::show).post(inbox::archive))
            .route("/inbox/unarchive", post(inbox::unarchive))
            .route("/chat", get(chat::with_central))
            .route(
                "/chat/{agent}",
                get(chat::show).post(chat::say).layer(with_files),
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
            .route("/events", get(events::stream))
            .route("/actions", post(actions::press))
            .route("/sign-out", post(sign_in::sign_out))
            .route_layer(from_fn_with_state(self.clone(), sign_in::require));
        let for_programs = Router::new()
            .route("/api/v1/requests", post(api::post).layer(with_files))
            .route("/api/v1/requests/{id}", get(api::read))
            .route(
                "/api/v1/webhooks/{agent}",
                post(api::webhook).layer(with_files),
            )
            .route("/api/v1/state/blobs/{name}", get(api::blob))
            .route("/api/v1/status", get(api::status))
            .merge(verbs::routes())
            .route("/metrics", get(metrics::show))
            .route_layer(from_fn_with_state(self.clone(), token::require));
        let for_anyone = Router::new()
            .route("/sign-in", get(sign_in::form).post(sign_in::sign_in))
            .route("/assets/{version}/{name}", get(assets::file))
            .layer(DefaultBodyLimit::max(LARGEST_SIGN_IN));
        // The last layer is the outermost.
        let at_the_top = for_people
            .merge(for_programs)
            .layer(DefaultBodyLimit::max(LARGEST_BODY))
            .merge(for_anyone)
            .layer(from_fn_with_state(self.clone(), guard::screen))
            .layer(from_fn_with_state(self.clone(), fault::dress))
            .layer(from_fn(guard::confine))
            .with_state(self.clone());
        // A router's own layers run after it has chosen a route, which is too late to change the path.
        Router::new()
            .fallback_service(at_the_top)
            .layer(from_fn_with_state(self, root::translate))
    }
}

/// Only files may make a body larger than [`LARGEST_BODY`].
fn check_size_of_text(bytes: usize) -> Result<(), HttpError> {
    if bytes <= LARGEST_BODY {
        return Ok(());
    }
    Err(HttpError::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        "the text is over 1 MiB; send it as an attachment",
    ))
}
