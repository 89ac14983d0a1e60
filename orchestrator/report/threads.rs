//! All threads, or those that match some words.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::cost;
use super::exchange::Exchange;
use super::standing::{Stage, Standing};
use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::Outline;
use crate::mailbox::Abroad;
use crate::money::Usd;
use crate::name::Name;
use crate::team::Team;

#[derive(Serialize)]
pub struct Listed {
    pub id: Id,
    pub agent: Name,
    pub subject: String,
    pub status: Stage,
    pub started_at: Time,
    pub cost_usd: Usd,
    /// The part of the cost that is calls which were cut off, if it has failed or was cancelled.
    #[serde(skip)]
    pub reserved_usd: Usd,
    pub cancelled: bool,
    /// Nobody asked for it, and it had nothing to tell or to show.
    pub silent: bool,
    /// It has failed, and the owner has sent it again.
    pub retried: bool,
    #[serde(skip)]
    pub is_marked: bool,
    #[serde(skip)]
    words: String,
}

/// Which threads are wanted. What is left out narrows nothing.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    /// Each must be in its agent's name, its request, its result or its files.
    pub words: &'a str,
    pub agent: Option<&'a Name>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Open,
    Done,
    Failed,
    Cancelled,
}

/// So many silent threads are given at most, unless more than that are wanted in all.
const MOST_SILENT: usize = 1_000;

/// The threads that the filter lets through, the newest first. They go back until there are `most`,
/// among which silent ones count only if there are words.
pub fn matching(team: &Team, filter: Filter<'_>, most: usize) -> Result<Vec<Listed>> {
    let home = &team.home;
    let words = filter.words.trim().to_lowercase();
    let is_wanted = |thread: &Listed| {
        filter.agent.is_none_or(|agent| *agent == thread.agent)
            && filter
                .outcome
                .is_none_or(|outcome| outcome == thread.outcome())
            && thread.has_all(&words)
    };
    let abroad = Abroad::all(home)?.filter_map(|id| Exchange::begun(team, id).ok()?);
    let open = Exchange::all_open(team).into_iter().chain(abroad);
    let mut open: HashMap<_, _> = open.map(|it| (it.id, Listed::of_exchange(it))).collect();

    let mut threads = Vec::new();
    let mut silent = 0;
    for (id, outline) in Outline::newest_first(home)? {
        let mut thread = Listed::of_outline(id, outline);
        thread.status = open.remove(&id).map_or(thread.status, |it| it.status);
        let is_uncounted = thread.silent && words.is_empty();
        if !is_wanted(&thread) || (is_uncounted && silent >= most.max(MOST_SILENT)) {
            continue;
        }
        silent += usize::from(is_uncounted);
        // The words were only for the search, and take much memory.
        thread.words = String::new();
        if thread.status == Stage::Failed
            && let Ok(Some(exchange)) = Exchange::begun(team, id)
        {
            thread.retried = !thread.cancelled && exchange.retried_as.is_some();
            thread.reserved_usd = exchange.reserved_usd;
        }
        threads.push(thread);
        if threads.len() - silent >= most {
            break;
        }
    }
    threads.extend(open.into_values().filter(is_wanted));
    threads.sort_by_key(|thread| Reverse((thread.started_at, thread.id)));

    if let Some(oldest) = threads.last() {
        let costs = cost::by_thread(home, oldest.started_at)?;
        for thread in &mut threads {
            thread.cost_usd = costs.get(&thread.id).copied().unwrap_or(thread.cost_usd);
        }
    }
    Ok(threads)
}

/// A line for each of the first so many. Silent ones are left out, unless they were asked for.
pub fn in_words(team: &Team, threads: &[Listed], most: usize, with_silent: bool) -> String {
    let worth_showing = threads
        .iter()
        .filter(|thread| with_silent || !thread.silent);
    let mut lines: Vec<_> = worth_showing
        .take(most)
        .map(|thread| thread.line(team))
        .collect();
    let last_line = if lines.len() < threads.len() {
        Some(
            "Others are older, or are jobs and heartbeats that stayed silent. Give words to find \
             one.",
        )
    } else if !lines.is_empty() {
        None
    } else if with_silent {
        Some("There is no such thread.")
    } else {
        Some("No work has begun yet. A letter that you drop is listed once it is taken.")
    };
    lines.extend(last_line.map(String::from));
    lines.join("\n")
}

impl<'a> From<&'a str> for Filter<'a> {
    fn from(words: &'a str) -> Self {
        Self {
            words,
            ..Self::default()
        }
    }
}

impl Listed {
    fn of_outline(id: Id, outline: Outline) -> Self {
        Self {
            id,
            agent: outline.agent,
            subject: outline.subject,
            status: outline
                .status
                .map_or(Stage::Waiting, |status| Standing::Ended(status).stage()),
            started_at: outline.started_at,
            cost_usd: Usd::ZERO,
            reserved_usd: Usd::ZERO,
            cancelled: outline.is_cancelled,
            silent: outline.is_silent,
            retried: false,
            is_marked: outline.is_marked,
            words: outline.words,
        }
    }

    fn of_exchange(exchange: Exchange) -> Self {
        Self {
            id: exchange.id,
            subject: exchange.letter.subject(),
            status: exchange.standing.stage(),
            started_at: exchange.at,
            cost_usd: exchange.cost_usd,
            reserved_usd: Usd::ZERO,
            cancelled: false,
            silent: false,
            retried: false,
            is_marked: exchange.letter.outside.is_some(),
            agent: exchange.letter.to,
            words: exchange.letter.body + &exchange.answer.unwrap_or_default(),
        }
    }

    fn has_all(&self, words: &str) -> bool {
        if words.is_empty() {
            return true;
        }
        let text = format!(
            "{} {} {} {}",
            self.agent,
            self.state(),
            self.subject,
            self.words
        )
        .to_lowercase();
        let id = self.id.to_string().to_lowercase();
        words
            .split_whitespace()
            .all(|word| text.contains(word) || (word.len() >= 4 && id.ends_with(word)))
    }

    fn outcome(&self) -> Outcome {
        match self.status {
            Stage::Pending | Stage::Running | Stage::Waiting => Outcome::Open,
            Stage::Ok => Outcome::Done,
            Stage::Failed if self.cancelled => Outcome::Cancelled,
            Stage::Failed => Outcome::Failed,
        }
    }

    fn state(&self) -> String {
        if self.cancelled {
            "cancelled".into()
        } else {
            self.status.to_string()
        }
    }

    fn line(&self, team: &Team) -> String {
        format!(
            "{}  {}  {}, {}, {}: {}",
            self.id.ending(),
            clock::shown(self.started_at, team.settings.timezone),
            self.agent,
            self.state(),
            self.cost_usd.with_reserved(&self.reserved_usd),
            self.subject
        )
    }
}
