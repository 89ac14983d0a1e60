//! An inbox, and what lies in it and in its folders. Nothing here moves a letter.

use std::ffi::OsStr;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::delivery::{REMINDER_IN_A_NAME, is_named_as_from};
use super::files::{Filed, Pending, id_in, sort_oldest_first};
use super::letter::Letter;
use super::parse::{self, Form, NOTE_SETTLES, Unreadable, WRITER_HAS};
use super::reminder::LATER;
use crate::clock::Time;
use crate::home::Home;
use crate::id::Id;
use crate::name::Name;
use crate::{clock, store};

pub(super) const ACTIVE: &str = ".active";
pub(super) const DONE: &str = ".done";
pub(super) const FAILED: &str = ".failed";

#[derive(Clone)]
pub struct Inbox {
    pub name: Name,
    pub folder: Utf8PathBuf,
    pub(super) home: Home,
}

impl Inbox {
    pub fn of(home: &Home, name: &Name) -> Self {
        Self {
            name: name.clone(),
            folder: home.inbox(name),
            home: home.clone(),
        }
    }

    /// Every folder that is there, whoever it belongs to.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        let mut inboxes = Vec::new();
        for folder in store::list(&home.inboxes())? {
            if folder.is_dir()
                && let Ok(name) = folder.file_name().unwrap_or_default().parse()
            {
                inboxes.push(Self {
                    name,
                    folder,
                    home: home.clone(),
                });
            }
        }
        Ok(inboxes)
    }

    pub fn make(&self) -> Result<()> {
        store::make_folder(&self.folder)
    }

    /// What lies in the inbox, oldest first.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        let mut pending = Vec::new();
        for entry in store::entries(&self.folder)? {
            let file = Pending::new(entry.path(), entry.metadata());
            pending.extend(file.with_context(|| format!("can't list {}", self.folder))?);
        }
        sort_oldest_first(&mut pending);
        Ok(pending)
    }

    /// The file of this name in the inbox, if it is there and counts as a letter.
    pub fn pending_named(&self, name: &OsStr) -> Option<Pending> {
        Pending::at(self.folder.as_std_path().join(name))
    }

    /// Where the letter that the runtime delivered with this id lies, if it is pending or claimed.
    pub fn path_of(&self, id: Id) -> Result<Option<PathBuf>> {
        let pending = self.pending()?;
        if let Some(file) = pending.into_iter().find(|file| file.id() == Some(id)) {
            return Ok(Some(file.path));
        }
        let claim = self
            .active()?
            .into_iter()
            .find(|claim| claim.id == id || id_in(claim.name()) == Some(id));
        Ok(claim.map(|claim| claim.path.into()))
    }

    /// The claimed letters, and the pending ones that the runtime delivered, with their ids. Only
    /// those wanted are read.
    pub fn in_hand(&self, is_wanted: impl Fn(Id) -> bool) -> Result<Vec<(Id, Letter)>> {
        // The places are searched in the order in which a letter moves, so that one that moves
        // meanwhile is still found.
        let mut letters = Vec::new();
        for file in self.pending()? {
            if let Some(id) = file.id()
                && is_wanted(id)
                && let Ok(letter) = self.read(&file.path)
            {
                letters.push((id, letter));
            }
        }
        for claim in self.active()? {
            let id = id_in(claim.name()).unwrap_or(claim.id);
            if !is_wanted(id) {
                continue;
            }
            // Confirming the claim meanwhile takes the first of two ids off the file's name.
            let confirmed = claim.path.with_file_name(claim.name());
            let letter = self
                .read(claim.path.as_std_path())
                .or_else(|_| self.read(confirmed.as_std_path()));
            if let Ok(letter) = letter {
                letters.push((id, letter));
            }
        }
        Ok(letters)
    }

    /// The claimed letters.
    pub fn active(&self) -> Result<Vec<Filed>> {
        filed_in(&self.folder.join(ACTIVE))
    }

    pub fn failed(&self) -> Result<Vec<Filed>> {
        filed_in(&self.folder.join(FAILED))
    }

    pub fn archived(&self) -> Result<Vec<Filed>> {
        let mut letters = Vec::new();
        for month in self.months()? {
            letters.extend(filed_in(&month)?);
        }
        Ok(letters)
    }

    /// Whether a letter that has left the inbox passes the test. The archive is listed from the
    /// month of `since`, and no further than the first such letter.
    pub fn has_filed(&self, since: Time, is_wanted: impl Fn(&Filed) -> bool) -> Result<bool> {
        let months = self.months_since(since)?;
        let others = [self.folder.join(ACTIVE), self.folder.join(FAILED)];
        for folder in others.iter().chain(&months) {
            if filed_in(folder)?.iter().any(&is_wanted) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The files, read or unread, that the runtime has delivered from this sender in so long, each
    /// with its time. Only the names of the others are looked at.
    pub fn delivered_lately(
        &self,
        from: &Name,
        span: Duration,
    ) -> Result<Vec<(Time, Utf8PathBuf)>> {
        let mut folders = self.months_since(clock::now() - span)?;
        folders.push(self.folder.clone());
        let mut found = Vec::new();
        for folder in folders {
            for entry in store::entries(&folder)? {
                let name = entry.file_name().to_string_lossy().into_owned();
                let Some(id) = id_in(&name).filter(|_| is_named_as_from(&name, from)) else {
                    continue;
                };
                let at = delivery_time(id, &name, &entry);
                if clock::since(at) <= span {
                    found.push((at, folder.join(name)));
                }
            }
        }
        Ok(found)
    }

    /// The archive's files, the latest first. A month is listed only once it is reached.
    pub fn latest_archived(&self) -> Result<impl Iterator<Item = Pending> + use<>> {
        let months = self.months()?.into_iter().rev();
        let paths =
            months.flat_map(|month| store::list(&month).unwrap_or_default().into_iter().rev());
        Ok(paths.filter_map(|path| Pending::at(path.into())))
    }

    /// The folders of the letters that are not archived.
    pub fn folders_in_use(&self) -> [Utf8PathBuf; 4] {
        ["", ACTIVE, FAILED, LATER].map(|name| self.folder.join(name))
    }

    /// The folders of the archive.
    pub fn months(&self) -> Result<Vec<Utf8PathBuf>> {
        let mut paths = store::list(&self.folder.join(DONE))?;
        paths.retain(|path| path.is_dir() && !path.is_symlink());
        Ok(paths)
    }

    fn months_since(&self, time: Time) -> Result<Vec<Utf8PathBuf>> {
        let first = month_name(time);
        let mut months = self.months()?;
        months.retain(|month| month.file_name() >= Some(first.as_str()));
        Ok(months)
    }

    /// The letter in this file, if the schedule sent it. Its name spares reading any other.
    pub fn summons(&self, path: &Path) -> Option<Letter> {
        let from_runtime = format!("-from-{}.json", Name::runtime());
        if !path.to_str()?.ends_with(&from_runtime) {
            return None;
        }
        let letter = self.read(path).ok()?;
        letter.summons().is_some().then_some(letter)
    }

    /// Files that someone put among the claimed ones by hand.
    pub fn misfiled(&self) -> Result<Vec<Utf8PathBuf>> {
        let mut paths = store::list(&self.folder.join(ACTIVE))?;
        paths.retain(|path| path.file_name().and_then(id_in).is_none());
        Ok(paths)
    }

    pub fn read(&self, path: &Path) -> Result<Letter, Unreadable> {
        parse::file(path, &self.name)
    }

    /// Whether a file is too fresh to take: a note that has only just changed, or a letter that
    /// stops short while its writer still has time.
    pub fn is_being_written(&self, file: &Pending) -> bool {
        let age = clock::age_of(file.modified);
        if age < NOTE_SETTLES && Form::of(&file.path) != Form::Json {
            return true;
        }
        age < WRITER_HAS && matches!(self.read(&file.path), Err(Unreadable::Unfinished(_)))
    }
}

/// The name of the archive's folder for this time.
pub(super) fn month_name(time: Time) -> String {
    time.format("%Y-%m").to_string()
}

/// A reminder has its id from when it was set, and its file's time from when it came.
fn delivery_time(id: Id, name: &str, entry: &DirEntry) -> Time {
    let modified = || Some(Time::from(entry.metadata().ok()?.modified().ok()?));
    let came = name.contains(REMINDER_IN_A_NAME).then(modified).flatten();
    came.unwrap_or(id.time())
}

/// The letters in one of an inbox's folders.
fn filed_in(folder: &Utf8Path) -> Result<Vec<Filed>> {
    let mut letters = Vec::new();
    for path in store::list(folder)? {
        if let Some(id) = path.file_name().and_then(id_in) {
            letters.push(Filed { id, path });
        }
    }
    Ok(letters)
}
