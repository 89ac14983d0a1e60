//! One thread: its result, its changes, its timeline, and the verbs that apply to it.

use anyhow::Result;
use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};

use super::approvals::AskCard;
use super::frame::Section;
use super::timeline::Timeline;
use super::{ViewResult, words};
use crate::id::Id;
use crate::journal::Wait;
use crate::mailbox::Thread;
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::report::changes::{ChangedFile, Changes};
use crate::report::exchange::Exchange;
use crate::report::status::Remedy;
use crate::report::trace::Trace;
use crate::report::{find, steps};
use crate::team::Team;
use crate::text;
use crate::web::{AppState, HttpError, links, markdown};

const CHANGES_SHOWN: usize = 50;
/// So many bytes from each end of a diff are shown.
const DIFF_SHOWN: usize = 8 << 10;

#[derive(Template)]
#[template(path = "thread.html")]
struct View<'a> {
    team: &'a Team,
    first: Exchange,
    trace: Trace,
    asks: Vec<AskCard>,
    changes: Vec<ChangedFile>,
    beyond_undo: Vec<String>,
    /// The undo that has taken the changes back, if one has.
    undone_by: Option<Id>,
    /// Its letters that can be sent again or dismissed.
    failed: Vec<Id>,
}

#[derive(Template)]
#[template(path = "step.html")]
struct StepView<'a> {
    team: &'a Team,
    run: Id,
    text: String,
}

pub async fn show(
    State(site): State<AppState>,
    Path(typed): Path<String>,
) -> Result<Response, HttpError> {
    site.work(move |team| {
        let thread = find_thread(team, &typed)?;
        let trace = Trace::of(team, thread)?;
        let failed = find::failed_in(&team.home, thread)?;
        let Some(first) = first_exchange(team, thread, &trace)? else {
            // A letter that was refused has no run, and has its buttons among the problems.
            if !failed.is_empty() {
                return Ok(Redirect::to("/#problems").into_response());
            }
            let cause = format!("no agent has worked on {thread}, or its journal has been deleted");
            return Err(HttpError::not_found(cause).into());
        };
        let changes = Changes::of(team, thread)?;
        let view = View {
            team,
            first,
            trace,
            asks: AskCard::among(team, |ask| ask.thread == thread)?,
            changes: changes.with_diffs(team),
            undone_by: changes.log.standing_undo(&team.home)?,
            beyond_undo: changes.beyond_undo,
            failed: failed.iter().map(|(_, letter)| letter.id).collect(),
        };
        Ok(Section::THREADS.live(team, &view)?.into_response())
    })
    .await
}

/// Shows the whole of a step that is too long for the timeline.
pub async fn step(
    State(site): State<AppState>,
    Path((run, line)): Path<(Id, usize)>,
) -> ViewResult {
    site.work(move |team| {
        let text = steps::read_in_full(&team.home, run, line)?;
        let text = text.ok_or_else(|| HttpError::not_found("there is no such step".into()))?;
        Section::THREADS.still(team, &StepView { team, run, text })
    })
    .await
}

/// Finds the thread that an address names, by a letter's id or as the command line would. An undo
/// stands for the thread that it was about.
fn find_thread(team: &Team, typed: &str) -> Result<Id> {
    if let Ok(id) = typed.parse()
        && let Some(exchange) = Exchange::of(team, id)?
    {
        return Ok(exchange.thread());
    }
    let mut thread = match find::thread(&team.home, typed) {
        Err(error) if error.is::<Misuse>() => {
            return Err(HttpError::not_found(explain(&error)).into());
        }
        found => found?,
    };
    while let Some(undone) = Thread::read(&team.home, thread)?.undoes {
        thread = undone;
    }
    Ok(thread)
}

/// The thread's first letter or, if it began on another host, the first one that came here.
fn first_exchange(team: &Team, thread: Id, trace: &Trace) -> Result<Option<Exchange>> {
    match (Exchange::of(team, thread)?, trace.branches.first()) {
        (Some(first), _) => Ok(Some(first)),
        (None, Some(branch)) => Exchange::begun(team, branch.id),
        (None, None) => Ok(None),
    }
}

impl View<'_> {
    fn paused_agent(&self) -> Option<&Name> {
        match self.first.standing.wait()? {
            Wait::Paused(agent) => Some(agent),
            _ => None,
        }
    }

    /// What another host has spent is known only from its result.
    fn cost(&self) -> String {
        self.trace
            .cost_usd
            .max(self.first.cost_usd)
            .with_reserved(&self.trace.reserved_usd)
    }
}
