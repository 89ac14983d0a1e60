//! A run's journal: an append-only file of steps, from which the run can be taken up at any point.

mod entry;

mod purpose;
mod start;
mod state;
mod wait;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

pub use entry::{Answer, Child, Ending, Entry, Memories, Why};
pub use purpose::{HeartbeatContext, Purpose, Seen, Told, UpkeepJob};
pub use start::{Brief, Conduct, Origin, Seat, SkillRun, Start, Table};
pub use state::{Handoff, Phase, Progress, State};
pub use wait::{Question, Wait};

use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Posted;
use crate::store::{Appended, Line, Lock, Log, Staged};

/// A journal open for writing, by the one thread that has its run.
pub struct Journal<'a> {
    home: &'a Home,
    log: Log<Entry>,
    state: State,
    /// The last step's effects. Each step's are in place before the next is written, so only these
    /// can be missing.
    effects: Vec<Staged>,
    lines: Vec<Appended>,
}

/// A journal as an onlooker reads it.
pub struct History {
    pub lines: Vec<Line<Entry>>,
    pub state: State,
}

#[derive(Debug, thiserror::Error)]
#[error("the run {0} has begun already")]
pub struct Taken(Id);

impl<'a> Journal<'a> {
    pub fn begin(home: &'a Home, id: Id, start: Start) -> Result<Self> {
        let mut log = Log::open(&home.journal(id))?;
        // Copies of one letter in two inboxes both want its id.
        let _alone = Lock::wait(&home.journal(id))?;
        if !Log::<Entry>::read(&home.journal(id))?.is_empty() {
            bail!(Taken(id));
        }
        log.catch_up()?;
        let start = Arc::new(start);
        let first = log.append(Entry::Started(Arc::clone(&start)))?;
        let mut state = State::new(id, first.at, start);
        state.apply(first.at, &first.entry);
        Ok(Self {
            home,
            log,
            state,
            effects: Vec::new(),
            lines: Vec::new(),
        })
    }

    /// Opens the journal of a run that has begun. Call [`Journal::complete`] before adding to it.
    pub fn resume(home: &'a Home, id: Id) -> Result<Option<Self>> {
        if !home.journal(id).try_exists()? {
            return Ok(None);
        }
        let mut log = Log::open(&home.journal(id))?;
        let Some(History { lines, state }) = History::of(id, log.catch_up()?)? else {
            return Ok(None);
        };
        // A wait for a repair may follow a step whose effects could not be put in place.
        let last_step = lines.iter().rev().find(|line| {
            !matches!(
                line.entry,
                Entry::Waiting {
                    on: Wait::Repair(_)
                }
            )
        });
        let effects = last_step
            .into_iter()
            .flat_map(|line| line.entry.effects())
            .cloned()
            .collect();
        let lines = last_step
            .map(|line| line.entry.lines().to_vec())
            .unwrap_or_default();
        Ok(Some(Self {
            home,
            log,
            state,
            effects,
            lines,
        }))
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// Adds a step. One with effects is synced first and then takes effect, so that it does so
    /// exactly once.
    pub fn record(&mut self, entry: Entry) -> Result<Entry> {
        let Line { at, entry, .. } = self.log.append(entry)?;
        self.state.apply(at, &entry);
        if !matches!(
            entry,
            Entry::Waiting {
                on: Wait::Repair(_)
            }
        ) {
            self.effects = entry.effects().cloned().collect();
            self.lines = entry.lines().to_vec();
            self.take_effect(false)?;
        }
        Ok(entry)
    }

    /// Puts the last step's effects in place, if they aren't.
    pub fn complete(&mut self) -> Result<()> {
        self.take_effect(true)
    }

    fn take_effect(&mut self, is_again: bool) -> Result<()> {
        if !(self.effects.is_empty() && self.lines.is_empty()) {
            self.sync()?;
            self.lines
                .iter()
                .try_for_each(|line| line.apply(self.home.root(), is_again))?;
            self.lines.clear();
            self.effects
                .iter()
                .try_for_each(|file| file.publish(self.home.root()))?;
            self.effects.clear();
        }
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.log.sync()
    }
}

impl History {
    /// None if the run has not begun.
    pub fn read(home: &Home, id: Id) -> Result<Option<Self>> {
        Self::of(id, Log::read(&home.journal(id))?)
    }

    /// The result or notice that the run ended with.
    pub fn last_word(&self) -> Option<&Posted> {
        self.state.last_word.as_ref()
    }

    fn of(id: Id, lines: Vec<Result<Line<Entry>>>) -> Result<Option<Self>> {
        let damaged = |cause| {
            anyhow!("{cause:#}. Mend that journal, or delete it to start its letter afresh")
        };
        let lines: Vec<_> = lines.into_iter().collect::<Result<_>>().map_err(damaged)?;
        let mut state = match lines.first() {
            None => return Ok(None),
            Some(Line {
                at,
                entry: Entry::Started(start),
                ..
            }) => State::new(id, *at, Arc::clone(start)),
            Some(_) => {
                return Err(damaged(anyhow!(
                    "the journal of the run {id} lacks its first line"
                )));
            }
        };
        lines
            .iter()
            .for_each(|line| state.apply(line.at, &line.entry));
        Ok(Some(Self { lines, state }))
    }
}
