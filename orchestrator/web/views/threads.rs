//! Threads: a list to search, and one as a timeline.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query, State};
use serde::Deserialize;

use super::approvals::AskCard;
use super::frame::Section;
use super::paging::Page;
use super::{ViewResult, words};
use crate::budget::Scope;
use crate::clock::Time;
use crate::id::Id;
use crate::journal::Wait;
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::report::changes::{ChangedFile, Changes};
use crate::report::exchange::Exchange;
use crate::report::find;
use crate::report::standing::Standing;
use crate::report::steps::StepKind;
use crate::report::threads::{self, Listed};
use crate::report::trace::{Trace, TracedRun};
use crate::team::Team;
use crate::text;
use crate::web::{AppState, HttpError, links, markdown};

const THREADS_SHOWN: usize = 40;
const CHANGES_SHOWN: usize = 50;
/// So many bytes from each end of a diff are shown.
const DIFF_SHOWN: usize = 8 << 10;

#[derive(Template)]
#[template(path = "threads.html")]
struct List<'a> {
    team: &'a Team,
    words: &'a str,
    /// These are on top of the first page, however old they are.
    unfinished: Vec<Exchange>,
    found: Vec<Listed>,
    page: Page,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    q: String,
    page: String,
}

#[derive(Template)]
#[template(path = "thread.html")]
struct View<'a> {
    team: &'a Team,
    first: Exchange,
    trace: Trace,
    questions: Vec<AskCard>,
    changes: Vec<ChangedFile>,
    beyond_undo: Vec<String>,
    /// The undo that has taken the changes back, if one has.
    undone_by: Option<Id>,
    /// Its letters that can be sent again or dismissed.
    failed: Vec<Id>,
    nonce: Id,
}

/// A run, with the runs that it caused inside it.
#[derive(Template)]
#[template(path = "run.html")]
struct RunView<'a> {
    team: &'a Team,
    run: &'a TracedRun,
}

pub async fn list(State(site): State<AppState>, Query(wanted): Query<Wanted>) -> ViewResult {
    site.work(move |team| {
        let words = wanted.q.trim();
        let mut unfinished = Vec::new();
        if words.is_empty() {
            unfinished.extend(Exchange::all_open(team));
            unfinished.extend(Exchange::all_failed(team)?);
            unfinished.sort_by_key(|it| (it.standing == Standing::Queued, Reverse(it.at)));
        }
        let on_top: HashSet<_> = unfinished.iter().map(|it| it.id).collect();
        let enough = Page::items_needed(&wanted.page, THREADS_SHOWN).saturating_add(on_top.len());
        let all = threads::matching(team, words, enough)?.into_iter();
        let rest = all.filter(|it| !(on_top.contains(&it.id) || it.silent && words.is_empty()));
        let (found, page) = Page::of(rest, &wanted.page, THREADS_SHOWN);
        if page.number > 1 {
            unfinished.clear();
        }
        // Only work that is under way changes by itself, and a long history takes time to list.
        let is_live = unfinished.iter().any(|it| it.answer.is_none());
        let view = List {
            team,
            words,
            unfinished,
            found,
            page,
        };
        match is_live {
            true => Section::Threads.around(team, &view),
            false => Section::Threads.still(team, &view),
        }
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
        let changes = Changes::of(team, thread)?;
        let failed = find::failed_in(&team.home, thread)?;
        let view = View {
            team,
            first,
            trace: Trace::of(team, thread)?,
            questions,
            changes: changes.with_diffs(team),
            undone_by: changes.log.standing_undo(&team.home)?,
            beyond_undo: changes.beyond_undo,
            failed: failed.iter().map(|(_, letter)| letter.id).collect(),
            nonce: Id::fresh(),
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

impl View<'_> {
    fn here(&self) -> String {
        format!("/threads/{}", self.trace.thread)
    }

    fn is_at_its_cap(&self) -> bool {
        matches!(self.first.standing.wait(), Some(Wait::Cap(over)) if matches!(over.scope, Scope::Thread(_)))
    }

    fn paused_agent(&self) -> Option<&Name> {
        match self.first.standing.wait()? {
            Wait::Paused(agent) => Some(agent),
            _ => None,
        }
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
