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
use crate::team::{Current, Team};
use fault::HttpError;
use token::Token;

const LARGEST_BODY: usize = 1 << 20;
/// The limit of the routes that take files. It has room for the largest file, in base64.
const ROOM_FOR_FILES: DefaultBodyLimit = DefaultBodyLimit::max(140 << 20);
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
        work: impl FnOnce(&Arc<Team>) -> Result<T> + Send + 'static,
    ) -> Result<T, HttpError> {
        let team = self.team();
        let joined = tokio::task::spawn_blocking(move || work(&team)).await;
        let outcome = joined.map_err(anyhow::Error::new)?;
        Ok(outcome?)
    }

    /// Puts each group of routes behind its guard.
    fn routes(self) -> Router {
        let for_people = views::routes()
            .route("/events", get(events::stream))
            .route("/sign-out", post(sign_in::sign_out))
            .route_layer(from_fn_with_state(self.clone(), sign_in::require));
        let for_programs = api::routes()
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
            .layer(from_fn_with_state(self.clone(), guard::check_request))
            .layer(from_fn_with_state(self.clone(), fault::render))
            .layer(from_fn(guard::add_security_headers))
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
