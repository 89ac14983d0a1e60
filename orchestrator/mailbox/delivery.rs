//! Putting a letter in an inbox, under a name that says what it is.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::files::Pending;
use super::letter::{Kind, Letter};
use crate::home::Home;
use crate::id::Id;
use crate::name::{self, Name};
use crate::store::{self, Staged};

/// A reminder's file is named like `<id>.reminder.notice-from-cabal.json`.
pub(super) const REMINDER_IN_A_NAME: &str = ".reminder.";

/// A letter that is staged in its inbox, or was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Posted {
    pub id: Id,
    pub to: Name,
    pub file: Staged,
}

impl Posted {
    /// Stages a letter that a run sends. It arrives when the run has journalled it.
    pub fn stage(home: &Home, id: Id, letter: &Letter) -> Result<Self> {
        let path = delivery_path(home, id, letter);
        let file = Staged::write(home.root(), &path, id, store::json(letter)?)?;
        Ok(Self {
            id,
            to: letter.to.clone(),
            file,
        })
    }
}

/// Delivers a letter from outside any run, durably, and returns where it lies.
pub fn deliver(home: &Home, id: Id, letter: &Letter) -> Result<Utf8PathBuf> {
    let path = delivery_path(home, id, letter);
    store::create(&path, store::json(letter)?)?;
    Ok(path)
}

/// Whether the runtime delivered this file as a result or a notice, going by its name.
pub fn is_delivered_reply(letter: &Pending) -> bool {
    letter.id().is_some() && (letter.is_named_as(Kind::Result) || letter.is_named_as(Kind::Notice))
}

/// Whether the name of a delivered file says that this agent or person sent it.
pub fn is_named_as_from(file_name: &str, sender: &Name) -> bool {
    // The first `-from-` counts, since a sender's own name may hold another.
    let named = file_name.split_once("-from-").map(|(_, rest)| rest);
    named.and_then(|rest| rest.strip_suffix(".json")) == Some(sender.as_str())
}

pub(super) fn delivery_path(home: &Home, id: Id, letter: &Letter) -> Utf8PathBuf {
    let what = match letter.summons() {
        Some(slot) => name::fold(&slot.routine.to_string()),
        None => letter.kind.to_string(),
    };
    let mark = if letter.is_reminder() {
        REMINDER_IN_A_NAME
    } else {
        "."
    };
    home.inbox(&letter.to)
        .join(format!("{id}{mark}{what}-from-{}.json", letter.from))
}
