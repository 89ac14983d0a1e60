//! `serve`: a line for each event, until a signal.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use super::out::Out;
use super::{Exit, narration};
use crate::home::Home;
use crate::journal::Wait;
use crate::live::{Event, News};
use crate::name::Name;
use crate::stop::Stop;
use crate::team::Current;
use crate::text::count;
use crate::web::WebServer;
use crate::worker::{Server, Update};
use crate::{bridge, chat, clock};

/// Each sweep finds a problem again. It is news again only after it has been gone for this long.
const PROBLEM_IS_OVER: Duration = Duration::from_mins(5);

pub fn run(home: Home, wants_page: bool, out: Out) -> Result<Exit> {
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
    let stop = Stop::on_signals()?;
    let server = Server::take(home)?;
    let page = WebServer::open(server.current(), wants_page, stop.clone(), &say)?;
    let mut log = Log {
        say: &say,
        current: server.current(),
        is_worker: false,
        has_waited: false,
        holds: HashMap::new(),
        problems: HashMap::new(),
    };
    thread::scope(|threads| {
        let edges = [
            spawn_edge(threads, "chat", &stop, || {
                chat::serve(&server.current(), &stop, &say)
            }),
            spawn_edge(threads, "the bridge", &stop, || {
                bridge::serve(server.current(), &stop, &say)
            }),
            spawn_edge(threads, "the page", &stop, || page.serve()),
        ];
        let served = server.serve(&stop, &mut |update| log.hear(update));
        stop.ask();
        for edge in edges {
            edge?
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        served
    })?;
    out.report(&json!({"stopped": true}), |_| {
        "Stopped. Nothing is lost: the next start goes on from here.".into()
    })?;
    Ok(Exit::Success)
}

/// Without one of its edges `serve` would look well and not hear the owner. So an edge that crashes
/// or can't start stops all of it, and the service manager starts it again.
fn spawn_edge<'scope>(
    threads: &'scope Scope<'scope, '_>,
    name: &'static str,
    stop: &'scope Stop,
    work: impl FnOnce() + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result<()>>> {
    let guarded = move || {
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
            stop.ask();
            anyhow!("{name} crashed, so `serve` has stopped; this is a bug, and worth reporting")
        })
    };
    let thread = thread::Builder::new().spawn_scoped(threads, guarded);
    thread
        .inspect_err(|_| stop.ask())
        .with_context(|| format!("can't start a thread for {name}"))
}

/// Says each thing that happens. A hold or a problem that lasts is said only once.
struct Log<'a> {
    say: &'a dyn Fn(&str),
    current: Current,
    is_worker: bool,
    has_waited: bool,
    /// What last held each agent.
    holds: HashMap<Name, Wait>,
    /// When each problem was last found.
    problems: HashMap<String, Instant>,
}

impl Log<'_> {
    fn hear(&mut self, update: &Update) {
        if let Update::Elected = update {
            self.is_worker = true;
            let team = self.current.borrow().clone();
            (self.say)(&format!(
                "serving {}, with {}",
                team.home.root(),
                count(team.agents.len(), "agent")
            ));
        }
        if !self.is_worker && !self.has_waited {
            self.has_waited = true;
            (self.say)("another process is the worker, and this one takes over when that is done");
        }
        if let Update::Event(event) = update
            && let Some(text) = self.words(event)
        {
            let team = self.current.borrow().clone();
            match event.agent.as_ref().and_then(|name| team.agent(name)) {
                Some(agent) => (self.say)(&format!("{} {}  {text}", agent.emoji, agent.name)),
                None => (self.say)(&text),
            }
        }
    }

    fn words(&mut self, event: &Event) -> Option<String> {
        match &event.news {
            News::Held(wait) => {
                let before = self.holds.insert(event.agent.clone()?, wait.clone());
                (before.as_ref() != Some(wait)).then(|| format!("is held: {wait}"))
            }
            News::Finished { letter, .. } => {
                self.holds.remove(&letter.agent);
                None
            }
            News::Problem { text, .. } | News::Warning(text) => {
                self.problems
                    .retain(|_, found| found.elapsed() < PROBLEM_IS_OVER);
                let before = self.problems.insert(text.clone(), clock::instant());
                before.is_none().then(|| text.clone())
            }
            News::Skipped(line) => Some(line.clone()),
            News::Reloaded => Some("the home has changed, and is read again".into()),
            news => narration::words(news),
        }
    }
}
