//! Passing events on to the clients whose business they concern.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::connection::Business;
use super::event::{Event, News};
use crate::id::Id;

/// Takes an event without waiting, and returns whether its client still listens.
pub type Sink = Box<dyn Fn(Event) -> bool + Send>;

#[derive(Default)]
pub struct Hub(Mutex<Audience>);

#[derive(Default)]
struct Audience {
    /// A client with no business only watches, and hears everything.
    clients: HashMap<u64, (Option<Business>, Sink)>,
    /// The text so far of each reply that is being written, for a client that comes late.
    unfinished: HashMap<Id, Event>,
}

impl Hub {
    pub fn subscribe(&self, client: u64, business: Option<Business>, sink: Sink) {
        let mut audience = self.audience();
        for so_far in audience.unfinished.values() {
            if concerns(business.as_ref(), so_far) {
                sink(so_far.clone());
            }
        }
        audience.clients.insert(client, (business, sink));
    }

    /// Stops sending to a client, and gives back the way to reach it.
    pub fn unsubscribe(&self, client: u64) -> Option<Sink> {
        let (_, sink) = self.audience().clients.remove(&client)?;
        Some(sink)
    }

    pub fn unsubscribe_all(&self) {
        self.audience().clients.clear();
    }

    pub fn publish(&self, event: impl Into<Event>) {
        let event = event.into();
        let mut audience = self.audience();
        audience.remember_text(&event);
        audience.clients.retain(|_, (business, sink)| {
            !concerns(business.as_ref(), &event) || sink(event.clone())
        });
    }

    fn audience(&self) -> MutexGuard<'_, Audience> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Audience {
    fn remember_text(&mut self, event: &Event) {
        match &event.news {
            News::Text { run, text } => match self.unfinished.get_mut(run) {
                Some(Event {
                    news: News::Text { text: so_far, .. },
                    ..
                }) => so_far.push_str(text),
                _ => {
                    self.unfinished.insert(*run, event.clone());
                }
            },
            News::Step { run, .. } => {
                self.unfinished.remove(run);
            }
            _ => {}
        }
    }
}

/// A model's text goes only to those who watch, or wait for its thread.
fn concerns(business: Option<&Business>, event: &Event) -> bool {
    let Some(business) = business else {
        return true;
    };
    match business.thread() {
        Some(thread) => event.thread == Some(thread),
        None if matches!(event.news, News::Text { .. }) => false,
        None => event
            .agent
            .as_ref()
            .is_none_or(|agent| business.involves(agent)),
    }
}
