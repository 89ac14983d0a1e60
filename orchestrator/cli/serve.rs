//! `serve`: a line for each event, until a signal.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde_json::json;

use super::out::Out;
use super::{Went, tick};
use crate::clock;
use crate::home::Home;
use crate::journal::Entry;
use crate::run::Event;
use crate::runtime::Daemon;
use crate::stop::Stop;
use crate::team::Agent;
use crate::web::Page;

pub fn run(home: Home, wants_page: bool, out: Out) -> Result<Went> {
    // systemd's journal adds the time itself.
    let zone = std::env::var_os("JOURNAL_STREAM")
        .is_none()
        .then(clock::host_zone);
    let say = |text: &str| {
        let time = zone.map(|zone| {
            clock::now()
                .with_timezone(&zone)
                .format("%Y-%m-%d %H:%M:%S  ")
                .to_string()
        });
        out.progress(&format!(
            "{}{}",
            time.unwrap_or_default(),
            text.replace('\n', " ")
        ));
    };
    // A hold is found again at every sweep, and is news only the first time.
    let last_holds = Mutex::new(HashMap::new());
    let show = |agent: &Agent, event: Event<'_>| {
        let mut last_holds = last_holds.lock().unwrap_or_else(PoisonError::into_inner);
        let text = match event {
            Event::Held(wait) if last_holds.get(&agent.name) != Some(wait) => {
                Some(format!("is held: {wait}"))
            }
            _ => tick::narrate(event),
        };
        match event {
            Event::Held(wait) | Event::Step(_, Entry::Waiting { on: wait }) => {
                drop(last_holds.insert(agent.name.clone(), wait.clone()))
            }
            Event::Step(_, Entry::Finished { .. }) => drop(last_holds.remove(&agent.name)),
            _ => {}
        }
        if let Some(text) = text {
            say(&format!("{} {}  {text}", agent.emoji, agent.name));
        }
    };
    let daemon = Daemon::take(home)?;
    let stop = &Stop::on_signals()?;
    let page = Page::open(daemon.current(), wants_page, stop.clone(), &say)?;
    std::thread::scope(|threads| {
        threads.spawn(|| crate::chat::serve(&daemon.current(), stop, &say));
        threads.spawn(|| crate::bridge::serve(daemon.current(), stop, &say));
        threads.spawn(|| page.serve());
        daemon.serve(stop, &show, &say);
    });
    out.report(&json!({"stopped": true}), |_| {
        "Stopped. Nothing is lost: the next start goes on from here.".into()
    })?;
    Ok(Went::Fine)
}
