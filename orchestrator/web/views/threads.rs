//! Threads: the latest, and one as a timeline.

use askama::Template;
use axum::extract::{Path, State};

use super::approvals::Question;
use super::frame::Section;
use super::{Shown, words};
use crate::clock::Time;
use crate::problem::{Misuse, explain};
use crate::report::exchange::{Exchange, RECENT_DAYS};
use crate::report::find;
use crate::report::steps::Nature;
use crate::report::trace::{Run, Trace};
use crate::team::Team;
use crate::text;
use crate::web::{Fault, Site, markdown};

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
    questions: Vec<Question>,
}

/// A run, with the runs that it caused inside it.
#[derive(Template)]
#[template(path = "run.html")]
struct Branch<'a> {
    team: &'a Team,
    run: &'a Run,
}

pub async fn list(State(site): State<Site>) -> Shown {
    site.work(|team| {
        Section::Threads.around(
            team,
            &List {
                team,
                threads: Exchange::recent(team, THREADS_SHOWN)?,
            },
        )
    })
    .await
}

pub async fn show(State(site): State<Site>, Path(typed): Path<String>) -> Shown {
    site.work(move |team| {
        let thread = match typed
            .parse()
            .ok()
            .map(|id| Exchange::of(team, id))
            .transpose()?
            .flatten()
        {
            Some(exchange) => exchange.thread(),
            None => find::thread(&team.home, &typed).map_err(|error| {
                if error.is::<Misuse>() {
                    Fault::not_found(explain(&error))
                } else {
                    error.into()
                }
            })?,
        };
        let first = Exchange::of(team, thread)?.ok_or_else(|| {
            Fault::not_found(format!(
                "no agent has worked on {thread}, or its journal has been deleted"
            ))
        })?;
        let questions = Question::among(team, |approval| approval.thread == thread)?;
        Section::Threads.around(
            team,
            &View {
                team,
                first,
                trace: Trace::of(team, thread)?,
                questions,
            },
        )
    })
    .await
}

impl<'a> Branch<'a> {
    fn of(team: &'a Team, run: &'a Run) -> Self {
        Self { team, run }
    }

    fn time(&self, at: &Time) -> String {
        at.with_timezone(&self.team.settings.timezone)
            .format("%H:%M:%S")
            .to_string()
    }
}

fn label(nature: &Nature) -> &'static str {
    match nature {
        Nature::Course => "run",
        Nature::Model => "model",
        Nature::Tool => "tool",
        Nature::Delegation => "asks",
        Nature::Wait => "wait",
        Nature::Trouble => "fault",
    }
}
