//! An inbox as its reader sees it, and putting away what they have read.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{Inbox, Kind, Letter, Pending, Unreadable};

#[derive(Serialize)]
pub struct Item {
    /// From the home.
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
    /// Oldest first.
    pub fn of(inbox: Inbox) -> Result<Self> {
        let files = inbox.pending()?;
        Ok(Self::among(inbox, files))
    }

    pub fn among(inbox: Inbox, files: impl IntoIterator<Item = Pending>) -> Self {
        let item = |file: Pending| {
            let (letter, problem) = match inbox.read(&file.path) {
                Err(Unreadable::Gone) => return None,
                Err(cause) => (None, Some(cause.to_string())),
                Ok(letter) => (Some(letter), None),
            };
            let path = inbox
                .home
                .relative(&inbox.folder)
                .join(file.name())
                .into_string();
            Some(Item {
                path,
                letter,
                problem,
                file: file.path,
            })
        };
        Self {
            items: files.into_iter().filter_map(item).collect(),
            inbox,
        }
    }

    /// Returns how many.
    pub fn archive(&self) -> Result<usize> {
        let mut read = self.items.iter().filter(|item| item.can_be_archived());
        read.try_fold(0, |count, item| {
            self.inbox.archive(&item.file).map(|_| count + 1)
        })
    }
}

impl Item {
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
