//! What all the runs of a thread share: the letters sent in it, and what the owner has decided
//! about it.
//!
//! A thread of one request and its result has no file.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::steer::{self, Steer};
use super::tally::{Announcement, Share, Tally};
use crate::changes::Change;
use crate::home::Home;
use crate::id::Id;
use crate::name::Name;
use crate::outside::Mark;
use crate::store::{self, Line, Lock, Log, LogEntry, V1};
use crate::team::Grant;

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
enum Entry {
    Sent {
        letter: Id,
        run: Id,
    },
    Extended {
        /// The chat message that asked for it, which a service may deliver again.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<Id>,
    },
    Cancelled,
    Tallied(Tally),
    Arrived {
        letter: Id,
    },
    Steered {
        steer: Steer,
    },
    /// Its one letter is about to become a steer of this other thread.
    Joining {
        thread: Id,
    },
    Granted {
        agent: Name,
        grant: Grant,
    },
    /// This is no thread of runs, but the owner's undoing of that one, by these changes.
    Undoes {
        thread: Id,
        changes: Vec<Change>,
    },
    Undone {
        by: Id,
    },
}

impl LogEntry for Entry {
    const LATEST: u64 = 2;

    fn version(&self) -> u64 {
        match self {
            Self::Steered { .. }
            | Self::Joining { .. }
            | Self::Granted { .. }
            | Self::Undoes { .. }
            | Self::Undone { .. } => 2,
            Self::Tallied(tally) if !tally.is_in_version_1() => 2,
            _ => 1,
        }
    }
}

#[derive(Debug, Default)]
pub struct Thread {
    sent: Vec<SentLetter>,
    pub extensions: u32,
    /// The chat messages that have extended it.
    extended_by: Vec<Id>,
    pub cancelled: bool,
    /// A thread has a tally only once it has crossed the bridge.
    pub tally: Option<Tally>,
    /// The letters that other hosts sent to agents here.
    pub arrivals: Vec<Id>,
    pub steers: Vec<Steer>,
    joining: Option<Id>,
    granted: Vec<(Name, Grant)>,
    /// The thread that it undoes, if it is an undo.
    pub undoes: Option<Id>,
    /// What it has changed in doing so.
    pub changes: Vec<Change>,
    pub undone_by: Vec<Id>,
}

/// A letter that a tool sent.
#[derive(Debug)]
struct SentLetter {
    letter: Id,
    run: Id,
}

impl Thread {
    pub fn read(home: &Home, id: Id) -> Result<Self> {
        Self::fold(Log::read(&home.thread(id))?)
    }

    /// How many times it has been granted its budget.
    pub fn grants(&self) -> u32 {
        self.extensions.saturating_add(1)
    }

    /// The letters that its tools sent, which are also the runs on them.
    pub fn letters(&self) -> impl Iterator<Item = Id> {
        self.sent.iter().map(|sent| sent.letter)
    }

    /// What other hosts have used of its limits, as far as this one has heard.
    pub fn elsewhere(&self) -> Share {
        let shares = || self.tally.iter().flat_map(|tally| tally.shares.values());
        Share {
            spent_usd: shares().map(|share| share.spent_usd).sum(),
            letters: shares().map(|share| share.letters).sum(),
        }
    }

    /// Merges in a tally from another host. `host` is this one, whose own share is not kept here.
    pub fn merge_tally(home: &Home, id: Id, mut heard: Tally, host: &Name) -> Result<Self> {
        heard.shares.remove(host);
        Self::change(home, id, |thread| {
            let merged = match &thread.tally {
                Some(known) => known.clone().merged(heard),
                None => heard,
            };
            (thread.tally.as_ref() != Some(&merged)).then_some(Entry::Tallied(merged))
        })
    }

    /// Notes that another host has sent this letter to an agent here.
    pub fn record_arrival(home: &Home, id: Id, letter: Id) -> Result<Self> {
        Self::change(home, id, |thread| {
            (!thread.arrivals.contains(&letter)).then_some(Entry::Arrived { letter })
        })
    }

    /// The run that sent a letter.
    pub fn sender_of(&self, letter: Id) -> Option<Id> {
        self.sent
            .iter()
            .find(|sent| sent.letter == letter)
            .map(|sent| sent.run)
    }

    /// Counts a letter that `run` is about to send, unless the thread, with its first letter, has
    /// `most` already. Returns whether the letter may be sent.
    pub fn admit(home: &Home, id: Id, letter: Id, run: Id, most: u32) -> Result<bool> {
        let thread = Self::change(home, id, |thread| {
            let has_room = thread.sent.len() + thread.elsewhere().letters + 1 < most as usize;
            (has_room && thread.sender_of(letter).is_none()).then_some(Entry::Sent { letter, run })
        })?;
        Ok(thread.sender_of(letter).is_some())
    }

    /// Grants the budget once more, unless the same chat message has done so already.
    pub fn extend(home: &Home, id: Id, message: Option<Id>) -> Result<Self> {
        Self::change(home, id, |thread| {
            let is_repeat = message.is_some_and(|message| thread.extended_by.contains(&message));
            (!is_repeat).then_some(Entry::Extended { message })
        })
    }

    pub fn cancel(home: &Home, id: Id) -> Result<Self> {
        Self::change(home, id, |thread| {
            (!thread.cancelled).then_some(Entry::Cancelled)
        })
    }

    /// Gives an agent access for the rest of the thread.
    pub fn grant(home: &Home, id: Id, agent: Name, grant: Grant) -> Result<Self> {
        Self::change(home, id, |_| Some(Entry::Granted { agent, grant }))
    }

    pub fn granted_to(&self, agent: &Name) -> impl Iterator<Item = Grant> {
        let own = self
            .granted
            .iter()
            .filter(move |(holder, _)| holder == agent);
        own.map(|(_, grant)| grant.clone())
    }

    /// Records what an undo is about to change.
    pub fn begin_undo(home: &Home, undo: Id, thread: Id, changes: Vec<Change>) -> Result<Self> {
        Self::change(home, undo, |_| Some(Entry::Undoes { thread, changes }))
    }

    pub fn end_undo(home: &Home, undo: Id, thread: Id) -> Result<Self> {
        Self::change(home, thread, |_| Some(Entry::Undone { by: undo }))
    }

    /// Its last undo, unless that has been undone in turn.
    pub fn standing_undo(&self, home: &Home) -> Result<Option<Id>> {
        let Some(&undo) = self.undone_by.last() else {
            return Ok(None);
        };
        let stands = Self::read(home, undo)?.standing_undo(home)?.is_none();
        Ok(stands.then_some(undo))
    }

    /// The marks of what the owner has added.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.steers.iter().filter_map(|steer| steer.outside.clone())
    }

    /// Adds a steer, and returns whether it is new.
    pub fn steer(home: &Home, id: Id, steer: Steer) -> Result<bool> {
        let mut is_new = false;
        Self::change(home, id, |thread| {
            is_new = !steer::contains(&thread.steers, steer.id);
            is_new.then_some(Entry::Steered { steer })
        })?;
        Ok(is_new)
    }

    /// Prepares a letter to join a thread. It has joined once that has a steer with its id.
    pub fn prepare_to_join(home: &Home, letter: Id, thread: Id) -> Result<Self> {
        Self::change(home, letter, |own| {
            (own.joining != Some(thread)).then_some(Entry::Joining { thread })
        })
    }

    /// The thread that this letter has joined, if any.
    pub fn joined_by(home: &Home, letter: Id) -> Result<Option<Id>> {
        let Some(thread) = Self::read(home, letter)?.joining else {
            return Ok(None);
        };
        let steers = Self::read(home, thread)?.steers;
        Ok(steer::contains(&steers, letter).then_some(thread))
    }

    /// The steers that change what is asked for.
    pub fn corrections(&self) -> impl Iterator<Item = &Steer> {
        self.steers.iter().filter(|steer| steer.about.is_none())
    }

    /// The text of its first letter, with all that the owner has added since.
    pub fn whole_request(&self, first_text: &str) -> String {
        let added = self.corrections().map(|steer| match &steer.relayed_by {
            Some(agent) => format!("\n\n[Added later, in {agent}'s words:] {}", steer.text),
            None => format!("\n\n[Added later:] {}", steer.text),
        });
        first_text.to_owned() + &added.collect::<String>()
    }

    /// Has the bridge tell the other hosts, at its next exchange, how the thread stands.
    pub fn announce(home: &Home, id: Id) -> Result<()> {
        let path = home.announcements().join(format!("{}.json", Id::fresh()));
        store::create(&path, store::json(&Announcement { v: V1, thread: id })?)?;
        Ok(())
    }

    /// Appends the entry that `decide` gives, if any, and returns the thread as it then stands.
    fn change(home: &Home, id: Id, decide: impl FnOnce(&Self) -> Option<Entry>) -> Result<Self> {
        let lock = Lock::wait_for_folder(&home.threads())?;
        let mut log = Log::open(&home.thread(id))?;
        let mut thread = Self::fold(log.catch_up()?)?;
        if let Some(entry) = decide(&thread) {
            thread.apply(log.append(entry)?.entry);
        }
        drop(lock);
        log.sync()?;
        Ok(thread)
    }

    fn fold(lines: Vec<Result<Line<Entry>>>) -> Result<Self> {
        let mut thread = Self::default();
        for line in lines {
            let line = line.map_err(|damage| anyhow!("{damage:#}. Delete that line"))?;
            thread.apply(line.entry);
        }
        Ok(thread)
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Sent { letter, run } => self.sent.push(SentLetter { letter, run }),
            Entry::Arrived { letter } => self.arrivals.push(letter),
            Entry::Extended { message } => {
                self.extensions += 1;
                self.extended_by.extend(message);
            }
            Entry::Cancelled => self.cancelled = true,
            Entry::Undoes { thread, changes } => {
                self.undoes = Some(thread);
                self.changes.extend(changes);
            }
            Entry::Undone { by } => self.undone_by.push(by),
            Entry::Steered { steer } => self.steers.push(steer),
            Entry::Joining { thread } => self.joining = Some(thread),
            Entry::Granted { agent, grant } => self.granted.push((agent, grant)),
            Entry::Tallied(tally) => {
                self.extensions = self.extensions.max(tally.extensions);
                self.cancelled |= tally.cancelled;
                steer::add_new(&mut self.steers, tally.steers.clone());
                self.tally = Some(tally);
            }
        }
    }
}
