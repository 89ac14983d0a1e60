//! A project's log, and where that says it stands. These types are a stored format.

use anyhow::{Result, anyhow};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::config::Cap;
use crate::content::Attachment;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::outside::Mark;
use crate::store::{Line, Lock, Log, LogEntry, Staged};

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    event: Event,
    /// The letters and asks that appear once this line is on the disk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    publishes: Vec<Staged>,
}

impl LogEntry for Entry {}

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Event {
    /// The plan's words or ticks are not as they were last seen.
    Seen(Ticks),
    Started {
        step: Step,
        budget: Cap,
    },
    /// The last step has failed, and goes on in this thread.
    Retried {
        thread: Id,
    },
    /// The last step's letter was taken back before a run had begun on it.
    Withdrawn,
    Ended {
        began: Time,
        outcome: Outcome,
    },
    Reviewed {
        review: Review,
    },
    /// The question went away with no answer.
    ReviewDropped,
    Paused,
    Resumed,
    /// `message` is the chat message that asked for it, which a service may deliver again.
    Extended {
        message: Option<Id>,
    },
    /// The owner has been told that every item is done.
    Finished,
    /// The plan's file has gone.
    Deleted,
    /// The name is now that of another project.
    Restarted,
}

/// A plan as it was last seen.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticks {
    pub plan: Digest,
    /// The items that were done.
    pub done: Vec<Digest>,
    /// Whether the runtime has just put lost ticks back.
    pub were_restored: bool,
}

/// The work on one item.
#[derive(Serialize, Deserialize)]
pub struct Step {
    pub thread: Id,
    pub agent: Name,
    pub title: String,
    /// The digests of the item and of the plan, when its letter was written.
    pub item: Digest,
    pub plan: Digest,
    /// How many items with its title were done then. If more are now, it has its tick.
    pub namesakes_done: usize,
    #[serde(skip)]
    pub is_retried: bool,
    #[serde(skip)]
    pub outcome: Option<Outcome>,
    #[serde(skip)]
    pub review: Option<Review>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done {
        text: String,
        files: Vec<Utf8PathBuf>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
        outside: Option<Mark>,
    },
    Failed,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    Asked { question: Id },
    Given { words: Option<String>, stops: bool },
}

/// Where a project stands, folded from its log.
#[derive(Default)]
pub struct Record {
    /// When its first step was sent.
    pub began: Option<Time>,
    /// Its budget when its last step was sent.
    pub budget: Option<Cap>,
    pub steps: Vec<Step>,
    /// The thread of every step that has been sent, also of those that failed.
    pub threads: Vec<Id>,
    /// When the last step that was done began. The pace counts from then.
    pub last_done_began: Option<Time>,
    pub seen: Option<Ticks>,
    pub is_paused: bool,
    pub is_finished: bool,
    /// Whether the plan has been missing since it was last seen.
    pub was_deleted: bool,
    /// One entry for each time that the budget was granted again, with the chat message that asked.
    pub extensions: Vec<Option<Id>>,
}

/// A record that is open for writing, which keeps every other writer out.
pub struct OpenRecord<'a> {
    home: &'a Home,
    log: Log<Entry>,
    pub record: Record,
    _lock: Lock,
}

impl Record {
    pub fn read(home: &Home, name: &Name) -> Result<Self> {
        Ok(Self::fold(Log::read(&home.project_log(name))?)?.0)
    }

    /// The steps that are done, in order, without those whose item has been done again since.
    pub fn done_steps(&self) -> Vec<&Step> {
        let mut done = Vec::<&Step>::new();
        for step in self.steps.iter().filter(|step| step.is_done()) {
            done.retain(|old| old.title != step.title || old.namesakes_done != step.namesakes_done);
            done.push(step);
        }
        done
    }

    /// The most that the project may spend with this budget, as often as that has been granted.
    pub fn cap(&self, budget: Cap) -> Cap {
        let grants = u32::try_from(self.extensions.len() + 1).unwrap_or(u32::MAX);
        match budget {
            Cap::At(grant) => Cap::At(grant.times(grants)),
            Cap::Unlimited => Cap::Unlimited,
        }
    }

    /// Returns the record, and what its last line publishes.
    fn fold(lines: Vec<Result<Line<Entry>>>) -> Result<(Self, Vec<Staged>)> {
        let mut record = Self::default();
        let mut publishes = Vec::new();
        for line in lines {
            let line = line.map_err(|damage| anyhow!("{damage:#}. Mend or delete that line"))?;
            record.apply(line.at, line.entry.event);
            publishes = line.entry.publishes;
        }
        Ok((record, publishes))
    }

    fn apply(&mut self, at: Time, event: Event) {
        let last = self.steps.last_mut();
        match (event, last) {
            (Event::Seen(ticks), _) => {
                self.seen = Some(ticks);
                self.was_deleted = false;
            }
            (Event::Deleted, _) => self.was_deleted = true,
            (Event::Started { step, budget }, _) => {
                self.began.get_or_insert(at);
                self.budget = Some(budget);
                self.threads.push(step.thread);
                self.steps.push(step);
                self.is_finished = false;
            }
            (Event::Retried { thread }, Some(last)) => {
                last.thread = thread;
                last.outcome = None;
                last.is_retried = true;
                self.threads.push(thread);
            }
            (Event::Withdrawn, _) => _ = self.steps.pop(),
            (Event::Ended { began, outcome }, Some(last)) => {
                if matches!(outcome, Outcome::Done { .. }) {
                    self.last_done_began = Some(began);
                }
                last.outcome = Some(outcome);
            }
            (Event::Reviewed { review }, Some(last)) => {
                self.is_paused |= matches!(review, Review::Given { stops: true, .. });
                last.review = Some(review);
            }
            (Event::ReviewDropped, Some(last)) => last.review = None,
            (Event::Paused, _) => self.is_paused = true,
            (Event::Resumed, last) => {
                if last.is_some_and(|last| last.has_stopped_short()) {
                    self.steps.pop();
                }
                self.is_paused = false;
            }
            (Event::Extended { message }, _) => self.extensions.push(message),
            (Event::Finished, _) => self.is_finished = true,
            (Event::Restarted, _) => *self = Self::default(),
            (
                Event::Retried { .. }
                | Event::Ended { .. }
                | Event::Reviewed { .. }
                | Event::ReviewDropped,
                None,
            ) => {}
        }
    }
}

impl Step {
    pub fn has_stopped_short(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Failed | Outcome::Cancelled))
    }

    pub fn is_done(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Done { .. }))
    }
}

impl<'a> OpenRecord<'a> {
    /// Opens a project's log, and publishes whatever a crash left staged.
    pub fn open(home: &'a Home, name: &Name) -> Result<Self> {
        let lock = Lock::wait_for_folder(&home.project_logs())?;
        let mut log = Log::open(&home.project_log(name))?;
        let (record, staged) = Record::fold(log.catch_up()?)?;
        let open = Self {
            home,
            log,
            record,
            _lock: lock,
        };
        if staged.iter().any(|file| file.is_unpublished(home.root())) {
            open.publish(&staged)?;
        }
        Ok(open)
    }

    /// Adds a line, durably, and then puts these files in place.
    pub fn append(&mut self, event: Event, publishes: Vec<Staged>) -> Result<()> {
        let line = self.log.append(Entry { event, publishes })?;
        self.record.apply(line.at, line.entry.event);
        self.publish(&line.entry.publishes)
    }

    fn publish(&self, files: &[Staged]) -> Result<()> {
        self.log.sync()?;
        files
            .iter()
            .try_for_each(|file| file.publish(self.home.root()))
    }
}
