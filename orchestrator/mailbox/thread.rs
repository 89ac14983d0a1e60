//! What all the runs of a thread share: the letters sent in it, and what the owner has decided about it.
//!
//! A thread of one request and its result has no file.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::id::Id;
use crate::store::{Line, Lock, Log};

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
enum Entry {
    Sent { letter: Id, run: Id },
    Extended,
    Cancelled,
}

#[derive(Debug, Default)]
pub struct Thread {
    /// Each letter that a tool sent, with the run that sent it.
    sent: Vec<(Id, Id)>,
    extensions: u32,
    pub cancelled: bool,
}

impl Thread {
    pub fn read(home: &Home, id: Id) -> Result<Self> {
        Self::of(Log::read(&home.thread(id))?)
    }

    /// How many times it has been granted its budget.
    pub fn grants(&self) -> u32 {
        self.extensions + 1
    }

    /// The letters that its tools sent, which are also the runs on them.
    pub fn letters(&self) -> impl Iterator<Item = Id> {
        self.sent.iter().map(|(letter, _)| *letter)
    }

    pub fn sender_of(&self, letter: Id) -> Option<Id> {
        self.sent.iter().find(|(sent, _)| *sent == letter).map(|(_, run)| *run)
    }

    /// Counts a letter that `run` is about to send, unless the thread, with its first letter, has `most` already.
    pub fn admit(home: &Home, id: Id, letter: Id, run: Id, most: u32) -> Result<bool> {
        let thread = Self::change(home, id, |thread| {
            let has_room = thread.sent.len() + 1 < most as usize;
            (has_room && thread.sender_of(letter).is_none()).then_some(Entry::Sent { letter, run })
        })?;
        Ok(thread.sender_of(letter).is_some())
    }

    pub fn extend(home: &Home, id: Id) -> Result<Self> {
        Self::change(home, id, |_| Some(Entry::Extended))
    }

    pub fn cancel(home: &Home, id: Id) -> Result<Self> {
        Self::change(home, id, |thread| (!thread.cancelled).then_some(Entry::Cancelled))
    }

    fn change(home: &Home, id: Id, decide: impl FnOnce(&Self) -> Option<Entry>) -> Result<Self> {
        let lock = Lock::wait(&home.lock("threads"))?;
        let mut log = Log::open(&home.thread(id))?;
        let mut thread = Self::of(log.catch_up()?)?;
        if let Some(entry) = decide(&thread) {
            thread.apply(log.append(entry)?.entry);
        }
        drop(lock);
        log.sync()?;
        Ok(thread)
    }

    fn of(lines: Vec<Result<Line<Entry>>>) -> Result<Self> {
        let mut thread = Self::default();
        for line in lines {
            thread.apply(line.map_err(|damage| anyhow::anyhow!("{damage:#}. Delete that line"))?.entry);
        }
        Ok(thread)
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Sent { letter, run } => self.sent.push((letter, run)),
            Entry::Extended => self.extensions += 1,
            Entry::Cancelled => self.cancelled = true,
        }
    }
}
