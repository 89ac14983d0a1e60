//! All threads, or those that match some words.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use chrono::NaiveDate;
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
    pub cancelled: bool,
    /// Nobody asked for it, and it had nothing to tell or to show.
    pub silent: bool,
    #[serde(skip)]
    pub is_marked: bool,
    #[serde(skip)]
    words: String,
}

/// The threads whose agent, request, result or files have every word, the newest first.
pub fn matching(team: &Team, words: &str) -> Result<Vec<Listed>> {
    let home = &team.home;
    let outlines = Outline::all(home)?.into_iter();
    let mut all: HashMap<_, _> = outlines
        .map(|(id, it)| (id, Listed::of_outline(id, it)))
        .collect();
    let abroad = Abroad::all(home)?.filter_map(|id| Exchange::begun(team, id).ok()?);
    for exchange in Exchange::all_open(team).into_iter().chain(abroad) {
        let status = exchange.standing.stage();
        all.entry(exchange.id)
            .or_insert_with(|| Listed::of_exchange(exchange))
            .status = status;
    }

    let words = words.to_lowercase();
    let mut threads: Vec<_> = all
        .into_values()
        .filter(|thread| thread.has_all(&words))
        .collect();
    let costs = cost::by_thread(home, NaiveDate::MIN)?;
    for thread in &mut threads {
        thread.cost_usd = costs.get(&thread.id).copied().unwrap_or(thread.cost_usd);
    }
    threads.sort_by_key(|thread| Reverse((thread.started_at, thread.id)));
    Ok(threads)
}

/// A line for each of the first so many. Silent ones are only counted, unless they were asked for.
pub fn in_words(team: &Team, threads: &[Listed], most: usize, with_silent: bool) -> String {
    let worth_showing = threads
        .iter()
        .filter(|thread| with_silent || !thread.silent);
    let mut lines: Vec<_> = worth_showing
        .take(most)
        .map(|thread| thread.line(team))
        .collect();
    match threads.len() - lines.len() {
        0 if lines.is_empty() => lines.push("There is no such thread.".into()),
        0 => {}
        rest => lines.push(format!("{rest} more are older, or are jobs and heartbeats that stayed silent. Give words to find one.")),
    }
    lines.join("\n")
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
            cancelled: outline.is_cancelled,
            silent: outline.is_silent,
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
            cancelled: false,
            silent: false,
            is_marked: exchange.letter.outside.is_some(),
            agent: exchange.letter.to,
            words: exchange.letter.body + &exchange.answer.unwrap_or_default(),
        }
    }

    fn has_all(&self, words: &str) -> bool {
        let text = format!(
            "{} {} {} {}",
            self.agent,
            self.outcome(),
            self.subject,
            self.words
        )
        .to_lowercase();
        let id = self.id.to_string().to_lowercase();
        words
            .split_whitespace()
            .all(|word| text.contains(word) || (word.len() >= 4 && id.ends_with(word)))
    }

    fn outcome(&self) -> String {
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
            self.outcome(),
            self.cost_usd,
            self.subject
        )
    }
}
