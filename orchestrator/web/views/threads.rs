//! Threads: a list to search and to filter.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::frame::Section;
use super::paging::{Page, Paged};
use super::{ViewResult, words};
use crate::report::exchange::Exchange;
use crate::report::standing::Standing;
use crate::report::threads::{self, Filter, Listed, Outcome};
use crate::team::Team;
use crate::web::{AppState, links};

const THREADS_SHOWN: usize = 40;

const OUTCOMES: [(&str, Outcome); 4] = [
    ("open", Outcome::Open),
    ("done", Outcome::Done),
    ("failed", Outcome::Failed),
    ("cancelled", Outcome::Cancelled),
];

#[derive(Template)]
#[template(path = "threads.html")]
struct View<'a> {
    team: &'a Team,
    wanted: &'a Wanted,
    is_filtered: bool,
    /// These are on top of the first page, however old they are.
    unfinished: Vec<Exchange>,
    found: Vec<Listed>,
    page: Page,
}

/// The search form's fields. One that is empty, or has an unknown value, is ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    q: String,
    agent: String,
    outcome: String,
}

pub async fn list(
    State(site): State<AppState>,
    Query(wanted): Query<Wanted>,
    Query(paged): Query<Paged>,
) -> ViewResult {
    site.work(move |team| {
        let outcome = OUTCOMES.iter().find(|(word, _)| *word == wanted.outcome);
        let filter = Filter {
            words: wanted.q.trim(),
            agent: team.find(&wanted.agent).ok().map(|agent| &agent.name),
            outcome: outcome.map(|(_, outcome)| *outcome),
        };
        let is_filtered =
            !filter.words.is_empty() || filter.agent.is_some() || filter.outcome.is_some();
        let mut unfinished = if is_filtered {
            Vec::new()
        } else {
            unfinished(team)?
        };
        let on_top: HashSet<_> = unfinished.iter().map(|it| it.id).collect();
        let enough = paged
            .items_needed(THREADS_SHOWN)
            .saturating_add(on_top.len());
        let all = threads::matching(team, filter, enough)?.into_iter();
        // Only a search for words finds the routines that stayed silent.
        let is_hidden = |thread: &Listed| thread.silent && filter.words.is_empty();
        let rest = all.filter(|thread| !on_top.contains(&thread.id) && !is_hidden(thread));
        let (found, page) = paged.take(rest, THREADS_SHOWN);
        if page.number > 1 {
            unfinished.clear();
        }
        let view = View {
            team,
            wanted: &wanted,
            is_filtered,
            unfinished,
            found,
            page,
        };
        // A search may go through the whole history, so it is not repeated on news.
        if is_filtered {
            Section::THREADS.still(team, &view)
        } else {
            Section::THREADS.live(team, &view)
        }
    })
    .await
}

/// What is only queued comes last, so that it pushes nothing that is held or failed out of sight.
fn unfinished(team: &Team) -> Result<Vec<Exchange>> {
    let mut all = Exchange::all_open(team);
    all.extend(Exchange::all_failed(team)?);
    all.sort_by_key(|it| (it.standing == Standing::Queued, Reverse(it.at)));
    Ok(all)
}

impl View<'_> {
    /// This view's address, up to its page's number.
    fn address(&self) -> String {
        let Wanted { q, agent, outcome } = self.wanted;
        links::with_query(
            "/threads",
            [("q", q), ("agent", agent), ("outcome", outcome)],
        )
    }
}
