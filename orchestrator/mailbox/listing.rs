//! An inbox as its reader sees it, and putting away what they have read.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::files::Pending;
use super::inbox::Inbox;
use super::letter::{Kind, Letter};
use super::parse::Unreadable;

#[derive(Serialize)]
pub struct Item {
    /// The file's path from the home.
    pub path: String,
    #[serde(flatten)]
    pub letter: Option<Letter>,
    /// Why the file can't be read as a letter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(skip)]
    file: PathBuf,
}

pub struct Letters {
    inbox: Inbox,
    pub items: Vec<Item>,
}

/// Some of an inbox's files. The first page has the newest.
pub struct Page {
    /// Oldest first.
    pub files: Vec<Pending>,
    /// How many files are on later pages.
    pub older: usize,
    pub total: usize,
}

impl Page {
    pub const USUAL_SIZE: NonZeroUsize = NonZeroUsize::new(50).unwrap();

    pub fn of(inbox: &Inbox, size: NonZeroUsize, number: NonZeroUsize) -> Result<Self> {
        let mut files = inbox.pending()?;
        let total = files.len();
        let newer = size.get().saturating_mul(number.get() - 1);
        files.truncate(total.saturating_sub(newer));
        let older = files.len().saturating_sub(size.get());
        files.drain(..older);
        Ok(Self {
            files,
            older,
            total,
        })
    }
}

impl Letters {
    pub fn among(inbox: Inbox, files: impl IntoIterator<Item = Pending>) -> Self {
        let items = files
            .into_iter()
            .filter_map(|file| Item::read(&inbox, file))
            .collect();
        Self { inbox, items }
    }

    /// Archives the letters that can be archived, and returns how many those are.
    pub fn archive(&self) -> Result<usize> {
        let mut count = 0;
        for item in self.items.iter().filter(|item| item.can_be_archived()) {
            self.inbox.archive(&item.file)?;
            count += 1;
        }
        Ok(count)
    }
}

impl Item {
    /// Returns `None` if the file has gone.
    pub fn read(inbox: &Inbox, file: Pending) -> Option<Self> {
        let letter = inbox.read(&file.path);
        if matches!(letter, Err(Unreadable::Gone)) {
            return None;
        }
        let path = file
            .path
            .strip_prefix(inbox.home.root())
            .unwrap_or(&file.path);
        Some(Self {
            path: path.to_string_lossy().into_owned(),
            problem: letter.as_ref().err().map(Unreadable::to_string),
            letter: letter.ok(),
            file: file.path,
        })
    }

    /// A request here is a stray that nobody has worked on, so it stays.
    pub fn can_be_archived(&self) -> bool {
        self.letter
            .as_ref()
            .is_some_and(|letter| letter.kind != Kind::Request)
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}
