//! Inboxes, and the moves of a letter through them. `docs/architecture.md` has the table of states.

mod abroad;
pub mod alert;
mod letter;
pub mod link;
mod listing;
pub mod once;
pub mod parse;
mod thread;

use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use abroad::Abroad;
pub use letter::{Gathering, Kind, Letter, Method, Priority, Routine, Slot, Status, Trial};
pub use listing::{Item, Letters};
pub use parse::Unreadable;
pub use thread::{Announcement, Share, Tally, Thread};

use crate::home::Home;
use crate::id::Id;
use crate::name::{self, Name};
use crate::store::{self, Staged};
use crate::{clock, text};

const ACTIVE: &str = ".active";
const DONE: &str = ".done";
const FAILED: &str = ".failed";
const LEFTOVERS: [&str; 8] = [
    ".tmp",
    "~",
    ".swp",
    ".swo",
    ".part",
    ".partial",
    ".crdownload",
    "#",
];

#[derive(Clone)]
pub struct Inbox {
    pub name: Name,
    pub folder: Utf8PathBuf,
    home: Home,
}

/// A file that lies in an inbox. Its name need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pending {
    pub path: PathBuf,
    pub modified: SystemTime,
    size: u64,
}

/// A letter that has left the inbox. Its file is named `<id>.<the name it came with>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filed {
    pub id: Id,
    pub path: Utf8PathBuf,
}

/// A letter that is staged in its inbox, or was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Posted {
    pub id: Id,
    pub to: Name,
    pub file: Staged,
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
        let inbox = |folder: Utf8PathBuf| {
            Some(Self {
                name: folder.file_name()?.parse().ok()?,
                folder,
                home: home.clone(),
            })
        };
        Ok(store::list(&home.inboxes())?
            .into_iter()
            .filter(|path| path.is_dir())
            .filter_map(inbox)
            .collect())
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
        pending.sort_by(|a, b| (a.modified, &a.path).cmp(&(b.modified, &b.path)));
        Ok(pending)
    }

    /// The file of this name in the inbox, if it is there and counts as a letter.
    pub fn pending_named(&self, name: &OsStr) -> Option<Pending> {
        let path = self.folder.as_std_path().join(name);
        let metadata = path.symlink_metadata();
        Pending::new(path, metadata).ok().flatten()
    }

    /// Where the letter that the runtime delivered with this id lies, if it is pending or claimed.
    pub fn path_of(&self, id: Id) -> Result<Option<PathBuf>> {
        if let Some(file) = self
            .pending()?
            .into_iter()
            .find(|file| file.id() == Some(id))
        {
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
        let read = |id: Id, path: &Path| Some((id, is_wanted(id).then(|| self.read(path).ok())??));
        let mut letters: Vec<_> = self
            .pending()?
            .iter()
            .filter_map(|file| read(id_in(&file.name())?, &file.path))
            .collect();
        // In the order in which a letter moves, so that one that moves meanwhile is still found.
        for claim in self.active()? {
            let id = id_in(claim.name()).unwrap_or(claim.id);
            let confirmed = claim.path.with_file_name(claim.name());
            letters.extend(
                read(id, claim.path.as_std_path()).or_else(|| read(id, confirmed.as_std_path())),
            );
        }
        Ok(letters)
    }

    pub fn active(&self) -> Result<Vec<Filed>> {
        self.filed(ACTIVE)
    }

    pub fn failed(&self) -> Result<Vec<Filed>> {
        self.filed(FAILED)
    }

    pub fn archived(&self) -> Result<Vec<Filed>> {
        Ok(self
            .months()?
            .iter()
            .map(|month| self.filed(month.as_str()))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// The folders of the archive.
    pub fn months(&self) -> Result<Vec<Utf8PathBuf>> {
        Ok(store::list(&self.folder.join(DONE))?
            .into_iter()
            .filter(|path| path.is_dir() && !path.is_symlink())
            .collect())
    }

    /// The letter in this file, if the schedule sent it. Its name spares reading any other.
    pub fn summons(&self, path: &Path) -> Option<Letter> {
        let is_runtimes = path
            .to_str()?
            .ends_with(&format!("-from-{}.json", Name::runtime()));
        is_runtimes
            .then(|| self.read(path).ok())?
            .filter(|letter| letter.summons().is_some())
    }

    fn filed(&self, shelf: &str) -> Result<Vec<Filed>> {
        let filed = |path: Utf8PathBuf| {
            Some(Filed {
                id: id_in(path.file_name()?)?,
                path,
            })
        };
        Ok(store::list(&self.folder.join(shelf))?
            .into_iter()
            .filter_map(filed)
            .collect())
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

    pub fn is_being_written(&self, file: &Pending) -> bool {
        let age = clock::age_of(file.modified);
        (age < parse::NOTE_SETTLES && parse::Form::of(&file.path) != parse::Form::Json)
            || (age < parse::WRITER_HAS
                && matches!(self.read(&file.path), Err(Unreadable::Unfinished(_))))
    }

    /// Where a pending letter will lie once it is claimed under this id.
    pub fn claim_for(&self, letter: &Pending, id: Id) -> Filed {
        let name = short_name(&letter.path);
        self.claimed(id, name.trim_start_matches(&format!("{id}.")))
    }

    /// Takes a letter out of the inbox, unless it has gone. The claim is durable after
    /// [`Inbox::confirm`].
    pub fn claim(&self, letter: &Pending, id: Id) -> Result<Option<Filed>> {
        let claim = self.claim_for(letter, id);
        Ok(store::shift(&letter.path, &claim.path)?.then_some(claim))
    }

    /// Where the letter with this id and name lies while it is claimed.
    pub fn claimed(&self, id: Id, name: &str) -> Filed {
        Filed {
            id,
            path: self.folder.join(ACTIVE).join(format!("{id}.{name}")),
        }
    }

    /// Where a claimed letter will lie once it is filed under this id.
    pub fn renamed(&self, claim: &Filed, id: Id) -> Filed {
        self.claimed(id, claim.name().trim_start_matches(&format!("{id}.")))
    }

    /// Files a claimed letter, durably, under the id that it will keep.
    pub fn confirm(&self, claim: &Filed, id: Id) -> Result<Filed> {
        let filed = self.renamed(claim, id);
        let is_there =
            filed.path == claim.path || store::shift(claim.path.as_std_path(), &filed.path)?;
        ensure!(
            is_there,
            "{} was removed while it was being read",
            claim.path
        );
        store::sync_name(&filed.path)?;
        Ok(filed)
    }

    /// Needs no sync: if a power cut undoes it, the journal shows that there is nothing left to do
    /// but this.
    pub fn archive(&self, letter: &Path) -> Result<Utf8PathBuf> {
        self.shelve(
            letter,
            self.folder
                .join(DONE)
                .join(clock::now().format("%Y-%m").to_string()),
        )
    }

    pub fn set_aside(&self, letter: &Filed) -> Result<Utf8PathBuf> {
        self.shelve(letter.path.as_std_path(), self.folder.join(FAILED))
    }

    /// Sets aside a letter that was never claimed, unless it has gone.
    pub fn reject(&self, letter: &Pending) -> Result<Option<Filed>> {
        let id = Id::fresh();
        let kept = Filed {
            id,
            path: self.aside(&self.claimed(id, &short_name(&letter.path))),
        };
        Ok(store::shift(&letter.path, &kept.path)?.then_some(kept))
    }

    /// Tells the owner why a claimed letter is about to be set aside.
    pub fn refusal(&self, claim: &Filed, cause: &str) -> String {
        let id = claim.id;
        let kept = self.aside(claim);
        format!(
            "The file {} in the inbox of {} was refused: {cause}.\nIt is kept whole as {}. Mend \
             it there and run `orchestrator retry {id}`, or dismiss it with `orchestrator cancel \
             {id}`.",
            claim.name(),
            self.name,
            self.home.relative(&kept)
        )
    }

    /// Where [`Inbox::set_aside`] will put a letter.
    pub fn aside(&self, letter: &Filed) -> Utf8PathBuf {
        self.folder
            .join(FAILED)
            .join(letter.path.file_name().unwrap_or_default())
    }

    fn shelve(&self, letter: &Path, shelf: Utf8PathBuf) -> Result<Utf8PathBuf> {
        let mut path = shelf.join(
            letter
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .as_ref(),
        );
        if path.symlink_metadata().is_ok() {
            path = shelf.join(format!("{}.{}", Id::fresh(), short_name(letter)));
        }
        store::shift(letter, &path)?;
        Ok(path)
    }
}

impl Pending {
    /// Gives `None` for a file that has gone, is hidden, or is an editor's or a browser's leftover.
    fn new(path: PathBuf, metadata: io::Result<Metadata>) -> io::Result<Option<Self>> {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        if name.starts_with('.')
            || name.starts_with("~$")
            || LEFTOVERS.iter().any(|end| name.ends_with(end))
        {
            return Ok(None);
        }
        match metadata {
            Ok(file) => Ok(Some(Self {
                path,
                modified: file.modified()?,
                size: file.len(),
            })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The id in its name, if the runtime delivered it.
    pub fn id(&self) -> Option<Id> {
        id_in(&self.name())
    }

    /// Whether the file is still there, as it was when it was listed.
    pub fn is_unchanged(&self) -> bool {
        Self::new(self.path.clone(), self.path.symlink_metadata())
            .is_ok_and(|now| now.as_ref() == Some(self))
    }

    pub fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }
}

impl Filed {
    /// False for a reply that was archived straight from the inbox, whose id is then the one that
    /// it came with.
    pub fn was_claimed(&self) -> bool {
        ![Kind::Result, Kind::Notice]
            .iter()
            .any(|kind| self.name().starts_with(&format!("{kind}-from-")))
    }

    /// The name that the file came with.
    pub fn name(&self) -> &str {
        self.path
            .file_name()
            .and_then(|name| name.get(Id::LENGTH + 1..))
            .unwrap_or_default()
    }
}

impl Posted {
    /// Stages a letter that a run sends. It arrives when the run has journalled it.
    pub fn stage(home: &Home, id: Id, letter: &Letter) -> Result<Self> {
        let file = Staged::write(
            home.root(),
            &place(home, id, letter),
            id,
            store::json(letter)?,
        )?;
        Ok(Self {
            id,
            to: letter.to.clone(),
            file,
        })
    }
}

/// Delivers a letter from outside any run, durably, and returns where it lies.
pub fn deliver(home: &Home, id: Id, letter: &Letter) -> Result<Utf8PathBuf> {
    let path = place(home, id, letter);
    store::create(&path, store::json(letter)?)?;
    Ok(path)
}

/// Whether the runtime delivered this file as a result or a notice, going by its name.
pub fn is_delivered_reply(letter: &Pending) -> bool {
    let name = letter.name();
    id_in(&name).is_some()
        && [Kind::Result, Kind::Notice]
            .iter()
            .any(|kind| name.contains(&format!(".{kind}-from-")))
}

fn place(home: &Home, id: Id, letter: &Letter) -> Utf8PathBuf {
    let what = letter.summons().map_or(letter.kind.to_string(), |slot| {
        name::fold(&slot.routine.to_string())
    });
    home.inbox(&letter.to)
        .join(format!("{id}.{what}-from-{}.json", letter.from))
}

fn id_in(file_name: &str) -> Option<Id> {
    file_name.split_once('.')?.0.parse().ok()
}

/// A file's name, with its middle cut out if there would be no room for an id in front.
fn short_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.len() <= 190 {
        return name.into_owned();
    }
    format!(
        "{}…{}",
        text::head(&name, 140),
        &name[name.ceil_char_boundary(name.len() - 16)..]
    )
}
