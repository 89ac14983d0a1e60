//! The page and the API. They turn forms and JSON into letters, and reports into HTML.

mod api;
mod assets;
mod chart;
mod fault;
mod guard;
mod links;
mod markdown;
mod metrics;
mod server;
mod session;
mod sessions;
mod token;
mod verbs;
mod views;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};

pub use server::WebServer;

use crate::stop::Stop;
use crate::team::Current;
use crate::team::Team;
use fault::HttpError;
use token::Token;
use views::{actions, approvals, chat, files, inbox, memory, schedule, spend, team, threads};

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
        let for_people = Router::new()
            .route("/", get(team::show))
            .route("/threads", get(threads::list))
            .route("/threads/{id}", get(threads::show))
            .route("/inbox", get(inbox::show).post(inbox::archive))
            .route("/chat", get(chat::with_central))
            .route("/chat/{agent}", get(chat::show).post(chat::say))
            .route("/approvals", get(approvals::show))
            .route("/approvals/{id}", post(approvals::answer))
            .route("/spend", get(spend::show))
            .route("/schedule", get(schedule::show))
            .route("/memory", get(memory::show))
            .route("/files", get(files::top))
            .route("/files/{*path}", get(files::show))
            .route("/download/{*path}", get(files::download))
            .route("/attachments/{blob}/{name}", get(files::attachment))
            .route("/actions", post(actions::press))
            .route("/sign-out", post(session::sign_out))
            .route_layer(from_fn_with_state(self.clone(), session::require));
        let with_files = DefaultBodyLimit::max(LARGEST_BODY_WITH_FILES);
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
            .route("/sign-in", get(session::form).post(session::sign_in))
            .route("/assets/{version}/{name}", get(assets::file))
            .layer(DefaultBodyLimit::max(LARGEST_SIGN_IN));
        // The last layer is the outermost.
        (for_people
            .merge(for_programs)
            .layer(DefaultBodyLimit::max(LARGEST_BODY)))
        .merge(for_anyone)
        .layer(from_fn_with_state(self.clone(), guard::screen))
        .layer(from_fn(fault::dress))
        .layer(from_fn(guard::confine))
        .with_state(self)
    }
}
