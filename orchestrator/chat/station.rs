//! One channel at work: its connection is kept up, and its inbox is drained.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use reqwest::{Client, Method, RequestBuilder};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::marks::Book;
use super::outbox::Outbox;
use super::service::{Fault, FaultKind, Reply, Service};
use crate::config::Channel;
use crate::mailbox::link::{self, Link, Way};
use crate::problem::explain;
use crate::team::Current;
use crate::team::Team;

/// How long a connection that is being replaced is still read.
const LINGER: Duration = Duration::from_secs(10);
/// How long a send that is under way may delay the end. One that is cut off may be posted twice.
const GRACE: Duration = Duration::from_secs(3);
/// A connection that has outlasted its silence by so long is sound.
const STEADY: Duration = Duration::from_mins(1);
const LONGEST_REST: Duration = Duration::from_mins(2);

pub struct Station<'a> {
    pub channel: &'a Channel,
    pub client: Client,
    pub book: Book,
    /// Those who have been logged, each with their chat.
    pub strangers: RefCell<BTreeSet<(String, String)>>,
    /// Held from when a piece is sent until that is written down.
    pub sending: Mutex<()>,
    current: &'a Current,
    say: &'a dyn Fn(&str),
}

impl<'a> Station<'a> {
    pub fn open(channel: &'a Channel, current: &'a Current, say: &'a dyn Fn(&str)) -> Result<Self> {
        // Only HTTP/1.1 can be upgraded.
        let client = crate::http::client_for(&channel.base_url).http1_only();
        let home = current.borrow().home.clone();
        Link {
            home: &home,
            name: &channel.name,
        }
        .reset()?;
        let book = Book::at(home.chat_marks(&channel.name));
        Ok(Self {
            channel,
            client: client.build()?,
            book,
            strangers: RefCell::default(),
            sending: Mutex::default(),
            current,
            say,
        })
    }

    pub async fn run<S: Service>(&self, service: &S, end: impl Future<Output = ()>) {
        tokio::select! {
            () = self.keep_listening(service) => {}
            () = Outbox::new(self, service).keep_draining() => {}
            _idle = end.then(|()| timeout(GRACE, self.sending.lock())) => {}
        }
    }

    async fn keep_listening<S: Service>(&self, service: &S) {
        let hear = |message| self.hear(message, S::PREFIX);
        let mut old = None;
        let mut attempts = 0;
        let mut kind = FaultKind::Passing;
        loop {
            let lingering = async {
                if let Some(mut line) = old.take() {
                    let _ended = timeout(LINGER, service.listen(&mut line, &hear)).await;
                }
                std::future::pending().await
            };
            let session = async {
                self.rest(attempts, kind).await;
                attempts += 1;
                let mut line = service.connect().await?;
                let steadying = async {
                    sleep(self.channel.silence + STEADY).await;
                    attempts = 0;
                    self.with_link(|link| link.note_steady(Way::In));
                    std::future::pending().await
                };
                tokio::select! { ended = service.listen(&mut line, &hear) => ended, never = steadying => never }
                    .map(|()| line)
            };
            (old, kind) = match tokio::select! { ended = session => ended, never = lingering => never }
            {
                Ok(line) => (Some(line), FaultKind::Passing),
                Err(fault) => (None, self.fails(Way::In, &fault)),
            };
        }
    }

    /// Twice as long after each attempt, or as long as the service asks. An edit to the settings or
    /// the keys cuts it short.
    pub async fn rest(&self, attempts: u32, kind: FaultKind) {
        let own = link::rest(attempts, LONGEST_REST);
        if let FaultKind::Busy(Some(asked)) = kind {
            return sleep(asked.min(Duration::from_hours(1)).max(own)).await;
        }
        let mut current = self.current.clone();
        current.mark_unchanged();
        let _either = timeout(own, current.changed()).await;
    }

    pub fn team(&self) -> Arc<Team> {
        Arc::clone(&self.current.borrow())
    }

    /// Looked up at each use, so that a key that is mended needs no restart.
    pub fn token(&self, variable: &str) -> Result<String, Fault> {
        let token = self.team().settings.keys.token(variable);
        let missing =
            |cause| FaultKind::SetUp.because(format!("{cause}; put it in {}", crate::home::KEYS));
        token
            .map(|token| token.reveal().to_owned())
            .map_err(missing)
    }

    /// The service won't take the app's credentials, and says why in this field.
    pub fn refusal(&self, reply: &Reply, field: &str) -> Fault {
        let Fault { cause, kind } = reply.fault(FaultKind::SetUp, field);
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

    /// A connection counts once something has come through it, since one that fails at once can be
    /// made all day.
    pub fn works(&self, way: Way) {
        if self.with_link(|link| link.works(way)) {
            self.log(if way == Way::In {
                "is connected"
            } else {
                "is sending"
            });
        }
    }

    pub fn fails(&self, way: Way, Fault { cause, kind }: &Fault) -> FaultKind {
        let cause = self.team().settings.secrets.mask(cause);
        let needs_owner = matches!(kind, FaultKind::SetUp | FaultKind::Hopeless);
        if self.with_link(|link| link.fails(way, &cause, needs_owner)) {
            self.log(&format!(
                "can't {}: {cause}",
                if way == Way::In { "listen" } else { "send" }
            ));
        }
        *kind
    }

    /// A full disk must not end the channel.
    pub fn with_link<T: Default>(&self, act: impl FnOnce(&Link<'_>) -> Result<T>) -> T {
        let done = act(&Link {
            home: &self.team().home,
            name: &self.channel.name,
        });
        done.inspect_err(|error| self.log(&explain(error)))
            .unwrap_or_default()
    }

    pub fn log(&self, text: &str) {
        (self.say)(&format!("💬 {}  {text}", self.channel.name));
    }
}
