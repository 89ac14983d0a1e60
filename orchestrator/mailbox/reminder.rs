//! Letters that are delivered later. Each waits in its inbox's `.later/`, under a name that starts
//! with its time. So delivering, moving and cancelling it are one step each, and only one of them
//! can win.

use std::fs::File;

use anyhow::{Context, Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};
use chrono::NaiveDateTime;

use super::delivery::{Posted, delivery_path};
use super::files::id_in;
use super::inbox::Inbox;
use super::letter::Letter;
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::store::{self, Staged};

pub(super) const LATER: &str = ".later";
const CANCELLED: &str = ".cancelled";
const TIME_IN_A_NAME: &str = "%Y-%m-%dT%H%M%SZ";

pub struct Reminder {
    pub id: Id,
    pub at: Time,
    pub inbox: Inbox,
    /// The name that it will have in the inbox.
    name: String,
}

impl Reminder {
    /// What the text of one for the owner starts with.
    pub const LABEL: &str = "Reminder: ";

    /// Stages a reminder that a run sets. It waits for its time once the run has journalled it.
    pub fn stage(home: &Home, id: Id, at: Time, letter: &Letter) -> Result<Posted> {
        let delivered = delivery_path(home, id, letter);
        let reminder = Self {
            id,
            at,
            inbox: Inbox::of(home, &letter.to),
            name: delivered.file_name().unwrap_or_default().into(),
        };
        let file = Staged::write(home.root(), &reminder.path(), id, store::json(letter)?)?;
        let to = letter.to.clone();
        Ok(Posted { id, to, file })
    }

    /// All that wait, the next one first. This reads only names.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for inbox in Inbox::all(home)? {
            let paths = store::list(&inbox.folder.join(LATER))?;
            all.extend(paths.iter().filter_map(|path| Self::at_path(&inbox, path)));
        }
        all.sort_by_key(|reminder| (reminder.at, reminder.id));
        Ok(all)
    }

    /// Puts those whose time has come in their inboxes. One that fails holds up no other.
    pub fn deliver_due(home: &Home) -> Result<()> {
        let mut due = Self::all(home)?;
        due.retain(|reminder| reminder.at <= clock::now());
        let deliveries: Vec<_> = due.iter().map(Self::deliver).collect();
        deliveries.into_iter().collect()
    }

    /// Cancels those of a thread, and returns how many there were.
    pub fn cancel_all_of(home: &Home, thread: Id) -> Result<usize> {
        let mut cancelled = 0;
        for reminder in Self::all(home)? {
            if reminder.thread() == Some(thread) && reminder.cancel()? {
                cancelled += 1;
            }
        }
        Ok(cancelled)
    }

    pub fn letter(&self) -> Result<Letter> {
        let path = self.path();
        let letter = self.inbox.read(path.as_std_path());
        letter.map_err(|cause| anyhow!("the reminder {path} can't be read: {cause}"))
    }

    pub fn thread(&self) -> Option<Id> {
        self.letter().ok()?.thread
    }

    /// Returns false if it has gone meanwhile.
    pub fn move_to(&mut self, at: Time) -> Result<bool> {
        let old = self.path();
        self.at = at;
        Ok(old == self.path() || move_durably(&old, &self.path())?)
    }

    /// Returns false if it has gone meanwhile.
    pub fn cancel(&self) -> Result<bool> {
        // A removal would not tell whether it came before the delivery.
        let hidden = self
            .inbox
            .folder
            .join(LATER)
            .join(format!(".{}{CANCELLED}", self.id));
        let was_there = move_durably(&self.path(), &hidden)?;
        store::remove(&hidden)?;
        Ok(was_there)
    }

    fn deliver(&self) -> Result<()> {
        let path = self.path();
        // An inbox is in the order of its files' times. At worst this one keeps its old place.
        let _ = File::open(&path).and_then(|file| file.set_modified(clock::now().into()));
        move_durably(&path, &self.inbox.folder.join(&self.name))
            .with_context(|| format!("can't deliver the reminder {path}"))?;
        Ok(())
    }

    fn at_path(inbox: &Inbox, path: &Utf8Path) -> Option<Self> {
        let (time, name) = path.file_name()?.split_once('.')?;
        let at = NaiveDateTime::parse_from_str(time, TIME_IN_A_NAME).ok()?;
        Some(Self {
            id: id_in(name)?,
            at: at.and_utc(),
            inbox: inbox.clone(),
            name: name.into(),
        })
    }

    fn path(&self) -> Utf8PathBuf {
        let name = format!("{}.{}", self.at.format(TIME_IN_A_NAME), self.name);
        self.inbox.folder.join(LATER).join(name)
    }
}

fn move_durably(from: &Utf8Path, to: &Utf8Path) -> Result<bool> {
    let was_there = store::move_unsynced(from.as_std_path(), to)?;
    if was_there {
        store::sync_name(to)?;
    }
    Ok(was_there)
}
