//! What the parts of one running channel share: its HTTP client, its stored state and its health.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use reqwest::{Client, Method, RequestBuilder, Url};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::error::{ChatError, ErrorKind};
use super::progress::Queue;
use super::state::StateFile;
use super::wire::ApiResponse;
use crate::config::Channel;
use crate::home::KEYS;
use crate::http;
use crate::mailbox::alert;
use crate::mailbox::link::{self, Link, Notify, Way};
use crate::problem::explain;
use crate::team::{Current, Team};
use crate::tls::Trust;

const LONGEST_BACKOFF: Duration = Duration::from_mins(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);

pub struct ChannelContext<'a> {
    pub channel: &'a Channel,
    pub client: Client,
    pub state: StateFile,
    /// The senders outside `allow_from` who have been logged, each with their chat.
    pub strangers: RefCell<BTreeSet<(String, String)>>,
    /// This lock is held from when a piece is sent until that is written down.
    pub sending: Mutex<()>,
    /// The threads whose progress is yet to be shown.
    pub awaited: Queue,
    /// This is notified when a message is added to those that are arriving.
    pub has_arrivals: tokio::sync::Notify,
    current: &'a Current,
    say: &'a dyn Fn(&str),
}

impl<'a> ChannelContext<'a> {
    pub fn open(channel: &'a Channel, current: &'a Current, say: &'a dyn Fn(&str)) -> Result<Self> {
        // Only HTTP/1.1 can be upgraded.
        let tls = Trust::System.config(&["http/1.1"]);
        let client = http::client_for(&channel.base_url)
            .tls_backend_preconfigured(tls)
            .http1_only();
        let home = current.borrow().home.clone();
        let link = Link {
            home: &home,
            name: &channel.name,
        };
        link.reset()?;
        let state = StateFile::at(home.chat_marks(&channel.name));
        Ok(Self {
            channel,
            client: client.build()?,
            state,
            strangers: RefCell::default(),
            sending: Mutex::default(),
            awaited: Queue::default(),
            has_arrivals: Default::default(),
            current,
            say,
        })
    }

    /// Waits twice as long after each attempt, unless the settings or the keys are edited. A wait
    /// that the service has asked for is never cut short.
    pub async fn back_off(&self, attempts: u32, last_error: ErrorKind) {
        let delay = link::backoff(attempts, LONGEST_BACKOFF);
        if let ErrorKind::Busy(Some(asked)) = last_error {
            sleep(asked.min(LONGEST_RETRY_AFTER).max(delay)).await;
            return;
        }
        let mut current = self.current.clone();
        current.mark_unchanged();
        let _ = timeout(delay, current.changed()).await;
    }

    pub fn team(&self) -> Arc<Team> {
        Arc::clone(&self.current.borrow())
    }

    /// Looks a token up at each use, so that a key that is mended needs no restart.
    pub fn token(&self, variable: &str) -> Result<String, ChatError> {
        match self.team().settings.keys.token(variable) {
            Ok(token) => Ok(token.reveal().to_owned()),
            Err(cause) => {
                Err(ErrorKind::Misconfigured.because(format!("{cause}; put it in {KEYS}")))
            }
        }
    }

    /// Returns the bot's token or the app's secret, whichever `token_env` names.
    pub fn secret(&self) -> Result<String, ChatError> {
        self.token(&self.channel.token_env)
    }

    /// Makes the error for a service that refuses the app's credentials, and says why in `field`.
    pub fn credentials_error(&self, response: &ApiResponse, field: &str) -> ChatError {
        let ChatError { cause, kind } = response.error(ErrorKind::Misconfigured, field);
        kind.because(format!(
            "{cause}; check `app_id` and {}",
            self.channel.token_env
        ))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.request(Method::POST, path)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("{}/{path}", self.channel.base_url))
            .timeout(self.channel.silence)
    }

    /// Whether an address that a message names is the service's own: one under its `domain` over
    /// HTTPS, or one on the server that `base_url` names.
    pub fn is_services_own(&self, url: &Url, domain: &str) -> bool {
        let suffix = format!(".{domain}");
        let is_in_domain = url.domain().is_some_and(|name| name.ends_with(&suffix));
        (is_in_domain && url.scheme() == "https")
            || Url::parse(&self.channel.base_url).is_ok_and(|api| api.origin() == url.origin())
    }

    /// Records that the channel works this way. Call it only once something has come through, since
    /// a connection that fails at once can be made all day.
    pub fn record_success(&self, way: Way) {
        let has_changed = self.with_link(|link| link.record_success(way));
        if has_changed {
            self.log(if way == Way::In {
                "is connected"
            } else {
                "is sending"
            });
        }
    }

    pub fn record_failure(&self, way: Way, error: &ChatError) {
        let cause = self.team().settings.secrets.mask(&error.cause);
        let notify = match error.kind {
            ErrorKind::Misconfigured | ErrorKind::Permanent => Notify::AtOnce,
            ErrorKind::Transient | ErrorKind::Busy(_) => Notify::IfItLasts,
        };
        let has_changed = self.with_link(|link| link.record_failure(way, &cause, notify));
        if has_changed {
            let verb = if way == Way::In { "listen" } else { "send" };
            self.log(&format!("can't {verb}: {cause}"));
        }
    }

    pub fn clear_alert(&self, way: Way) {
        self.with_link(|link| link.clear_alert(way));
    }

    /// Updates the link's health. An error is only logged, since a full disk must not end the
    /// channel.
    fn with_link<T: Default>(&self, update: impl FnOnce(&Link<'_>) -> Result<T>) -> T {
        let team = self.team();
        let link = Link {
            home: &team.home,
            name: &self.channel.name,
        };
        update(&link).unwrap_or_else(|error| {
            self.log(&explain(&error));
            T::default()
        })
    }

    /// Tells the owner, once, of something in the bot's set-up that only they can mend.
    pub fn warn_once(&self, subject: &str, advice: &str) {
        let name = &self.channel.name;
        let body = format!("On `{name}`, {advice}.");
        if let Err(error) = alert::once(
            &self.team().home,
            &format!("{subject} of {name}"),
            None,
            &body,
        ) {
            self.log(&explain(&error));
        }
    }

    pub fn log(&self, text: &str) {
        (self.say)(&format!("💬 {}  {text}", self.channel.name));
    }
}
