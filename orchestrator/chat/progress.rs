//! Signs of life while the owner waits: the service's typing sign at once, and for longer work one
//! message that is edited as it goes. None of it is stored, and a failure only loses the sign.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::address::Address;
use super::context::ChannelContext;
use super::error::ChatError;
use super::service::{Post, Service};
use crate::clock;
use crate::id::Id;
use crate::report::activity::Activity;

/// Work that ends sooner needs no message of its own.
const FIRST_REPORT_AFTER: Duration = Duration::from_secs(8);
/// This is within every service's rate, also for several threads at once.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
/// After this long the message says enough, and a sign that fades is not shown again.
const LONGEST_TYPING: Duration = Duration::from_mins(10);
const MOST_AT_ONCE: usize = 8;

/// A thread that a message has set going.
pub struct Awaited {
    pub thread: Id,
    pub address: Address,
    /// The service's id for that message.
    pub message: String,
}

/// The threads that [`keep_showing`] has yet to take up.
#[derive(Default)]
pub struct Queue {
    waiting: RefCell<Vec<Awaited>>,
    has_grown: Notify,
}

/// The one message that reports on a thread.
#[derive(Default)]
struct Report {
    id: Option<String>,
    text: String,
    /// How often it has been sent or edited.
    versions: usize,
    /// It is next changed once the work has lasted this long.
    next_after: Duration,
}

impl Queue {
    pub fn add(&self, awaited: Awaited) {
        self.waiting.borrow_mut().push(awaited);
        self.has_grown.notify_one();
    }
}

/// Follows each thread that is added to the channel's queue. It never returns.
pub async fn keep_showing(context: &ChannelContext<'_>, service: &impl Service) {
    let mut threads = BTreeSet::new();
    let mut following = FuturesUnordered::new();
    loop {
        tokio::select! {
            () = context.awaited.has_grown.notified() => {
                for awaited in context.awaited.waiting.take() {
                    if threads.len() < MOST_AT_ONCE && threads.insert(awaited.thread) {
                        following.push(follow(context, service, awaited));
                    }
                }
            }
            Some(thread) = following.next() => {
                threads.remove(&thread);
            }
        }
    }
}

/// Shows a thread's progress until it ends or is held, and then returns its id.
async fn follow<S: Service>(context: &ChannelContext<'_>, service: &S, awaited: Awaited) -> Id {
    let Awaited {
        thread,
        address,
        message,
    } = &awaited;
    let began = clock::instant();
    let sign = logged(service.show_sign(address, message).await);
    let mut sign_shown = began;
    let mut report = Report {
        next_after: FIRST_REPORT_AFTER,
        ..Report::default()
    };
    let last_words = loop {
        sleep(pause_between_looks(began)).await;
        match Activity::of(&context.team(), *thread) {
            Activity::Ended => break format!("⌛ That took {}.", clock::roughly(began.elapsed())),
            Activity::Held => break "⌛ That is waiting now.".into(),
            Activity::Queued => {}
            Activity::Doing(what) => {
                report
                    .update(service, address, &format!("⏳ {what}"), began)
                    .await
            }
        }
        let has_faded = S::SIGN_FADES_AFTER.is_some_and(|span| sign_shown.elapsed() > span);
        if has_faded && began.elapsed() < LONGEST_TYPING {
            sign_shown = clock::instant();
            logged(service.show_sign(address, message).await);
        }
    };
    if let Some(sign) = sign {
        logged(service.remove_sign(address, message, &sign).await);
    }
    if let Some(id) = &report.id {
        logged(service.edit(address, id, &last_words).await);
    }
    *thread
}

impl Report {
    /// The pauses grow with the work, so that even twenty edits last for hours. The last edit is
    /// kept for the end.
    async fn update<S: Service>(
        &mut self,
        service: &S,
        address: &Address,
        text: &str,
        began: Instant,
    ) {
        let elapsed = began.elapsed();
        if elapsed < self.next_after || text == self.text || self.versions >= S::MOST_EDITS {
            return;
        }
        match &self.id {
            Some(id) => {
                logged(service.edit(address, id, text).await);
            }
            // A message whose id never came may be there all the same.
            None if self.versions > 0 => {}
            None => {
                let post = Post {
                    is_quiet: true,
                    ..Post::plain(text)
                };
                self.id = logged(service.send(address, &post).await).flatten();
            }
        }
        self.text = text.into();
        self.versions += 1;
        self.next_after = elapsed + SHORTEST_PAUSE.max(elapsed * 2 / 5);
    }
}

fn pause_between_looks(began: Instant) -> Duration {
    (began.elapsed() / 20).clamp(Duration::from_millis(500), Duration::from_secs(4))
}

fn logged<T>(done: Result<T, ChatError>) -> Option<T> {
    done.inspect_err(|error| tracing::debug!("no sign of progress is shown: {}", error.cause))
        .ok()
}
