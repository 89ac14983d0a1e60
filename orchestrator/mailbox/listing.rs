//! An inbox as its reader sees it, and putting away what they have read.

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

impl Letters {
    /// All that lies in an inbox, oldest first.
    pub fn of(inbox: Inbox) -> Result<Self> {
        let files = inbox.pending()?;
        Ok(Self::among(inbox, files))
    }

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
    fn read(inbox: &Inbox, file: Pending) -> Option<Self> {
        let letter = inbox.read(&file.path);
        if matches!(letter, Err(Unreadable::Gone)) {
            return None;
        }
        let path = inbox.home.relative(&inbox.folder).join(file.name());
        Some(Self {
            path: path.into_string(),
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
