//! A line on every thread that has a journal.
//!
//! A journal that has ended never changes, so its line is kept in the cache and it is read only
//! once. The cache has a file for each day, so that a look at the latest threads reads no others.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use camino::Utf8Path;
use chrono::NaiveDate;
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

use super::{History, State};
use crate::clock::Time;
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Status;
use crate::name::Name;
use crate::store::{self, V1};
use crate::text;

/// So many characters of a request, and of its result, can be searched.
const SEARCHED: usize = 500;

/// A thread, as its first run tells it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    pub agent: Name,
    pub subject: String,
    /// The start of its request, of the owner's steers and of its result, and the files that it
    /// changed.
    pub words: String,
    pub started_at: Time,
    /// There is none while it is open.
    pub status: Option<Status>,
    pub is_cancelled: bool,
    /// Nobody asked for it, and it had nothing to tell or to show.
    pub is_silent: bool,
    /// Whether its subject may be outside text.
    pub is_marked: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    v: V1,
    /// Each run that has ended. One that is not the first of its thread has no outline.
    runs: BTreeMap<Id, Option<Outline>>,
}

impl Outline {
    /// A message that has joined a run is part of that run's thread.
    pub fn of(state: &State) -> Option<Self> {
        let start = &state.start;
        let is_first = state.id == start.thread && start.joined().is_none();
        let letter = start.letter().filter(|_| is_first)?;
        let ending = state.ending();
        let files = state.changed_files();
        let result = ending.map(ToString::to_string).unwrap_or_default();
        let has_news = state.last_word.is_some()
            || !state.said.is_empty()
            || ending.is_none_or(|ending| ending.status() == Status::Failed)
            || start.purpose.project().is_some()
            || (!files.is_empty() && !start.purpose.is_quiet());
        let added = state.owners_words.join(" ");
        let words = [&letter.body, &added, &result, &text::listed(&files, 20)];
        Some(Self {
            agent: start.agent.clone(),
            subject: letter.subject(),
            words: words.map(|it| text::gist(it, SEARCHED)).join(" "),
            started_at: state.started_at,
            status: ending.map(|ending| ending.status()),
            is_cancelled: ending.is_some_and(|ending| ending.is_cancelled()),
            is_silent: start.purpose.is_routine() && !has_news,
            is_marked: letter.outside.is_some() && letter.project().is_none(),
        })
    }

    /// Every thread whose first journal is here and can be read, the newest first.
    pub fn newest_first(home: &Home) -> Result<impl Iterator<Item = (Id, Self)>> {
        let mut days = BTreeMap::<NaiveDate, Vec<Id>>::new();
        store::for_each_id_in(&home.journals(), |id| {
            days.entry(id.time().date_naive()).or_default().push(id);
        })?;
        Ok(days
            .into_iter()
            .rev()
            .flat_map(|(day, runs)| Self::of_day(home, day, runs)))
    }

    fn of_day(home: &Home, day: NaiveDate, runs: Vec<Id>) -> Vec<(Id, Self)> {
        let path = home.catalogue_of_threads().join(format!("{day}.json"));
        let cached = fs::read(&path).unwrap_or_default();
        let mut old: Cache = serde_json::from_slice(&cached).unwrap_or_default();
        let mut new = Cache::default();
        let mut has_grown = false;
        let mut open = Vec::new();
        for id in runs {
            if let Some(known) = old.runs.remove(&id) {
                new.runs.insert(id, known);
            } else if let Ok(Some(History { state, .. })) = History::read(home, id) {
                let outline = Self::of(&state);
                if state.ending().is_some() {
                    new.runs.insert(id, outline);
                    has_grown = true;
                } else {
                    open.extend(outline.map(|outline| (id, outline)));
                }
            }
        }
        if (has_grown || !old.runs.is_empty())
            && let Err(error) = new.keep(home, &path)
        {
            tracing::debug!("the list of threads is not kept: {error:#}");
        }
        let ended = new.runs.into_iter();
        let ended = ended.filter_map(|(id, outline)| Some((id, outline?)));
        let mut all: Vec<_> = ended.chain(open).collect();
        all.sort_by_key(|(id, outline)| Reverse((outline.started_at, *id)));
        all
    }
}

impl Cache {
    /// A monitor that runs as root must not leave files that the owner can't replace.
    fn keep(&self, home: &Home, path: &Utf8Path) -> Result<()> {
        if home.state().metadata()?.uid() != geteuid().as_raw() {
            return Ok(());
        }
        store::replace_unsynced(path, &serde_json::to_string(self)?)
    }
}
