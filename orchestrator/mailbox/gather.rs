//! Copying the files of a dropped letter into the store, when the letter is taken.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, bail};
use camino::Utf8Path;

use super::files::{id_in, name_of};
use super::inbox::Inbox;
use super::letter::Letter;
use super::parse::{Unreadable, WRITER_HAS};
use crate::content::{self, Attachment};
use crate::id::Id;
use crate::problem::{Misuse, explain};
use crate::team::Team;
use crate::{clock, home};

/// A file that a dropped letter wants attached, and that is not in the store yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Ungathered {
    /// The path is from the home, unless it starts with `/` or `~`.
    Path(String),
    /// The dropped file is no letter, but a picture, a document or a recording.
    Itself,
}

impl Ungathered {
    pub(super) fn path(&self) -> Option<&str> {
        match self {
            Self::Path(typed) => Some(typed),
            Self::Itself => None,
        }
    }

    fn copy(self, team: &Team, letters_file: &Path) -> Result<Attachment> {
        let Self::Path(typed) = self else {
            return copy_dropped_file(team, letters_file);
        };
        let path = team.home.root().join(home::expand(&typed));
        let name = Utf8Path::new(&typed).file_name().unwrap_or_default();
        let mut attachment = Attachment::copy_of(team, &path, name)?;
        attachment.source = Some(typed);
        Ok(attachment)
    }
}

impl Inbox {
    /// Reads a letter to act on it: with its files in the store, and no secret in it. The owner's
    /// own file stays as it is.
    pub fn gather(&self, team: &Team, path: &Path) -> Result<Letter, Unreadable> {
        let mut letter = self.read(path)?;
        for wanted in std::mem::take(&mut letter.ungathered) {
            letter
                .attachments
                .push(wanted.copy(team, path).map_err(as_unreadable)?);
        }
        Ok(letter.masked(&team.settings.secrets))
    }
}

fn copy_dropped_file(team: &Team, path: &Path) -> Result<Attachment> {
    let file = File::open(path)?;
    let age = clock::age_of(file.metadata()?.modified()?);
    let bytes = content::read_file(file).map_err(|cause| Misuse(cause.to_string()))?;
    if age < WRITER_HAS && content::stops_short(&bytes) {
        bail!(Unreadable::Unfinished("it stops short".into()));
    }
    Attachment::store(team, &dropped_name(path), bytes)
}

fn as_unreadable(error: anyhow::Error) -> Unreadable {
    match error.downcast() {
        Ok(unreadable) => unreadable,
        Err(error) if error.is::<Misuse>() => Unreadable::Refused(explain(&error)),
        Err(error) => Unreadable::Io(std::io::Error::other(explain(&error))),
    }
}

/// The name that a file came with, before any id was put in front of it.
pub(super) fn dropped_name(path: &Path) -> String {
    let whole = name_of(path);
    let mut name = whole.as_ref();
    while id_in(name).is_some() {
        name = &name[Id::LENGTH + 1..];
    }
    content::safe_name(name)
}
