//! Threads: the latest, and one as a timeline.

use anyhow::Result;
use askama::Template;
use axum::extract::{Path, State};

use super::approvals::AskCard;
use super::frame::Section;
use super::{ViewResult, words};
use crate::clock::Time;
use crate::id::Id;
use crate::problem::{Misuse, explain};
use crate::report::exchange::{Exchange, RECENT_DAYS};
use crate::report::find;
use crate::report::steps::StepKind;
use crate::report::trace::{Trace, TracedRun};
use crate::team::Team;
use crate::text;
use crate::web::{AppState, HttpError, markdown};

const THREADS_SHOWN: usize = 40;

#[derive(Template)]
#[template(path = "threads.html")]
struct List<'a> {
    team: &'a Team,
    threads: Vec<Exchange>,
}

#[derive(Template)]
#[template(path = "thread.html")]
struct View<'a> {
    team: &'a Team,
    first: Exchange,
    trace: Trace,
    questions: Vec<AskCard>,
}

/// A run, with the runs that it caused inside it.
#[derive(Template)]
#[template(path = "run.html")]
struct RunView<'a> {
    team: &'a Team,
    run: &'a TracedRun,
}

pub async fn list(State(site): State<AppState>) -> ViewResult {
    site.work(|team| {
        let view = List {
            team,
            threads: Exchange::recent(team, THREADS_SHOWN)?,
        };
        Section::Threads.around(team, &view)
    })
    .await
}

pub async fn show(State(site): State<AppState>, Path(typed): Path<String>) -> ViewResult {
    site.work(move |team| {
        let thread = find_thread(team, &typed)?;
        let first = Exchange::of(team, thread)?.ok_or_else(|| {
            HttpError::not_found(format!(
                "no agent has worked on {thread}, or its journal has been deleted"
            ))
        })?;
        let questions = AskCard::among(team, |approval| approval.thread == thread)?;
        let view = View {
            team,
            first,
            trace: Trace::of(team, thread)?,
            questions,
        };
        Section::Threads.around(team, &view)
    })
    .await
}

/// Finds the thread that an address names, by a letter's id or as the command line would.
fn find_thread(team: &Team, typed: &str) -> Result<Id> {
    if let Ok(id) = typed.parse()
        && let Some(exchange) = Exchange::of(team, id)?
    {
        return Ok(exchange.thread());
    }
    match find::thread(&team.home, typed) {
        Err(error) if error.is::<Misuse>() => Err(HttpError::not_found(explain(&error)).into()),
        found => found,
    }
}

impl<'a> RunView<'a> {
    fn of(team: &'a Team, run: &'a TracedRun) -> Self {
        Self { team, run }
    }

    fn time(&self, at: &Time) -> String {
        at.with_timezone(&self.team.settings.timezone)
            .format("%H:%M:%S")
            .to_string()
    }
}

fn label(kind: &StepKind) -> &'static str {
    match kind {
        StepKind::Run => "run",
        StepKind::Model => "model",
        StepKind::Tool => "tool",
        StepKind::Delegation => "asks",
        StepKind::Wait => "wait",
        StepKind::Trouble => "fault",
    }
}
