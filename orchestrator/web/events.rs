//! The stream that tells an open page when to look again, and what a model is writing.
//!
//! Like the worker's events from which it is made, it only repeats what the views will show.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::json;
use tokio::sync::{Semaphore, mpsc};

use super::{AppState, HttpError, sign_in};
use crate::live::{self, Connection, Heard, Hint, News};
use crate::report::glance::Glance;
use crate::{clock, text};

/// Streams must leave connections for the views. A page that gets none asks again every few seconds.
static STREAM_PERMITS: Semaphore = Semaphore::const_new(16);

/// A phone that has lost its network never hangs up. One that is still there connects again, and so
/// also catches up with whatever has changed by time alone.
const LONGEST_STREAM: Duration = Duration::from_mins(5);
const CONNECT_AGAIN: Duration = Duration::from_secs(1);
const GLANCE_EVERY: Duration = Duration::from_millis(150);
/// A browser that falls this many events behind is hung up on.
const MOST_UNSENT: usize = 1_000;

struct Relay {
    site: AppState,
    /// The request's credentials, which may stop counting while it lasts.
    headers: HeaderMap,
    browser: mpsc::Sender<Event>,
    last_glance: Option<(Instant, Glance)>,
}

/// The browser has gone, or is no longer signed in.
struct Over;

pub async fn stream(
    State(site): State<AppState>,
    headers: HeaderMap,
) -> Result<Response, HttpError> {
    let permit = STREAM_PERMITS
        .try_acquire()
        .map_err(|_| HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "too many pages are open"))?;
    let (browser, unsent) = mpsc::channel(MOST_UNSENT);
    let mut relay = Relay {
        site,
        headers,
        browser,
        last_glance: None,
    };
    tokio::task::spawn_blocking(move || {
        // However it ends, the stream closes and the browser connects again.
        let _ = relay.run();
        drop(permit);
    });

    let events = stream::unfold(unsent, |mut unsent| async move {
        Some((Ok::<_, Infallible>(unsent.recv().await?), unsent))
    });
    // Without this header, nginx would hold the events back.
    let unbuffered = [("x-accel-buffering", "no")];
    Ok((
        unbuffered,
        Sse::new(events).keep_alive(KeepAlive::default()),
    )
        .into_response())
}

impl Relay {
    /// It ends when the worker goes, since the browser then connects again and finds the next one.
    fn run(&mut self) -> Result<(), Over> {
        let deadline = clock::instant() + LONGEST_STREAM;
        let worker = Connection::open(&self.site.team().home, Hint::Watching);
        self.send(Event::default().retry(CONNECT_AGAIN))?;
        self.glance()?;
        let mut worker = worker.map_err(|_| Over)?;
        while clock::instant() < deadline && !self.browser.is_closed() {
            match worker.listen() {
                Heard::Event(event) => self.send(for_browser(*event))?,
                Heard::Nothing => {}
                Heard::End => break,
            }
            self.glance()?;
        }
        Ok(())
    }

    /// The first glance counts as a change, since something may have happened since the view was made.
    fn glance(&mut self) -> Result<(), Over> {
        if self
            .last_glance
            .as_ref()
            .is_some_and(|(at, _)| at.elapsed() < GLANCE_EVERY)
        {
            return Ok(());
        }
        if !sign_in::is_owner(&self.site, &self.headers) {
            self.send(changed())?;
            return Err(Over);
        }
        let glance = Glance::at(&self.site.team());
        if self
            .last_glance
            .as_ref()
            .is_none_or(|(_, last)| *last != glance)
        {
            self.send(changed())?;
        }
        self.last_glance = Some((clock::instant(), glance));
        Ok(())
    }

    fn send(&self, event: Event) -> Result<(), Over> {
        self.browser.try_send(event).map_err(|_| Over)
    }
}

fn for_browser(event: live::Event) -> Event {
    let (name, data) = match event.news {
        News::Text { run, text } => ("text", json!({"run": run, "text": text::inert(&text)})),
        News::Step { run, .. } => ("step", json!({"run": run, "thread": event.thread})),
        _ => return changed(),
    };
    Event::default().event(name).data(data.to_string())
}

fn changed() -> Event {
    Event::default().event("changed").data("{}")
}
