//! A run's journal: an append-only file of steps, from which the run can be taken up at any point.

mod answer;
mod calls;
mod catalogue;
mod ending;
mod entry;
mod mishaps;
mod phase;
mod purpose;
mod start;
mod state;
mod wait;
mod writes;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use camino::Utf8Path;

pub use answer::Answer;
pub use calls::{MadeCall, Way};
pub use catalogue::Outline;
pub use ending::{Ending, FailureKind};
pub use entry::{Child, Entry, Memories, Reach, Unpacked};
pub use mishaps::{Mishap, MishapKind, THEY_SAID};
pub use phase::{Handoff, Phase, Progress};
pub use purpose::{HeartbeatContext, Purpose, Seen, Told, UpkeepJob};
pub use start::{Brief, Origin, RunKind, Seat, SkillRun, Start, Table};
pub use state::State;
pub use wait::{Asked, Wait, Wanted};
pub use writes::{Fingerprints, Writes};

use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Posted;
use crate::store::{self, Appended, Line, Lock, Log, Staged};

/// A journal open for writing, by the one thread that has its run.
pub struct Journal<'a> {
    home: &'a Home,
    log: Log<Entry>,
    state: State,
    /// Each step's effects are in place before the next step is written, so only those of the last
    /// one can be missing.
    last_effects: Effects,
}

/// What a step changes outside the journal.
#[derive(Default)]
struct Effects {
    lines: Vec<Appended>,
    files: Vec<Staged>,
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
        let path = home.journal(id);
        let mut log = Log::open(&path)?;
        // Copies of one letter in two inboxes both want its id.
        let _lock = Lock::wait(&path)?;
        if !Log::<Entry>::read(&path)?.is_empty() {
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
            last_effects: Effects::default(),
        })
    }

    /// Opens the journal of a run that has begun. Call [`Journal::complete`] before adding to it.
    pub fn resume(home: &'a Home, id: Id) -> Result<Option<Self>> {
        if !Log::<Entry>::exists(&home.journal(id))? {
            return Ok(None);
        }
        let mut log = Log::open(&home.journal(id))?;
        let Some(History { lines, state }) = History::fold(id, log.catch_up()?)? else {
            return Ok(None);
        };
        let last_step = lines.iter().rfind(|line| !line.entry.is_wait_for_repair());
        let last_effects = last_step
            .map(|line| Effects::of(&line.entry))
            .unwrap_or_default();
        Ok(Some(Self {
            home,
            log,
            state,
            last_effects,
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
        if !entry.is_wait_for_repair() {
            self.last_effects = Effects::of(&entry);
            self.take_effect(Appended::append)?;
        }
        Ok(entry)
    }

    /// Puts the last step's effects in place, if they aren't.
    pub fn complete(&mut self) -> Result<()> {
        self.take_effect(Appended::append_if_missing)
    }

    fn take_effect(&mut self, append: fn(&Appended, &Utf8Path) -> Result<()>) -> Result<()> {
        let Effects { lines, files } = &mut self.last_effects;
        if lines.is_empty() && files.is_empty() {
            return Ok(());
        }
        self.log.sync()?;
        for line in lines.iter() {
            append(line, self.home.root())?;
        }
        lines.clear();
        for file in files.iter() {
            file.publish(self.home.root())?;
        }
        files.clear();
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.log.sync()
    }
}

impl Effects {
    fn of(entry: &Entry) -> Self {
        Self {
            lines: entry.lines().to_vec(),
            files: entry.files().cloned().collect(),
        }
    }
}

impl History {
    /// Whether the run has a journal, also if git has taken that away.
    pub fn exists(home: &Home, id: Id) -> bool {
        store::fullest(&home.journal(id)).exists()
    }

    /// Only the journal can tell, since a letter stays claimed for a moment after its run has
    /// ended.
    pub fn has_ended(home: &Home, id: Id) -> bool {
        matches!(Self::read(home, id), Ok(Some(history)) if history.state.ending().is_some())
    }

    /// Returns `None` if the run has not begun.
    pub fn read(home: &Home, id: Id) -> Result<Option<Self>> {
        Self::fold(id, Log::read(&home.journal(id))?)
    }

    /// The id that `retry` gives this run's request. It is always the same, so a retry that is cut
    /// off and repeated makes a duplicate, and not a second request.
    pub fn retry_id(&self) -> Option<Id> {
        Some(self.state.id.child(self.lines.last()?.at, "retry"))
    }

    /// The run that `retry` has started in place of this one, if it has.
    pub fn retried_as(&self, home: &Home) -> Option<Id> {
        let has_failed = self.state.ending()?.is_failure();
        self.retry_id()
            .filter(|id| has_failed && Self::exists(home, *id))
    }

    /// The result or notice that the run ended with.
    pub fn last_word(&self) -> Option<&Posted> {
        self.state.last_word.as_ref()
    }

    fn fold(id: Id, lines: Vec<Result<Line<Entry>>>) -> Result<Option<Self>> {
        let damaged = |cause| {
            anyhow!("{cause:#}. Mend that journal, or delete it to start its letter afresh")
        };
        let lines: Vec<_> = lines.into_iter().collect::<Result<_>>().map_err(damaged)?;
        let Some(first) = lines.first() else {
            return Ok(None);
        };
        let Entry::Started(start) = &first.entry else {
            return Err(damaged(anyhow!(
                "the journal of the run {id} lacks its first line"
            )));
        };
        let mut state = State::new(id, first.at, Arc::clone(start));
        for line in &lines {
            state.apply(line.at, &line.entry);
        }
        Ok(Some(Self { lines, state }))
    }
}
