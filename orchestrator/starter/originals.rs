//! The texts that `init` has written, in this release or another, known by their digests.
//!
//! `init` records them in the home, so a later release needs no list of what this one wrote. Only
//! 0.1.0 kept no such record.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::id::{Digest, Id};
use crate::store::{self, V1};
use crate::text;

/// A digest and a path on each line.
const FIRST_RELEASE: &str = include_str!("0.1.0.txt");

/// This type is a stored format.
#[derive(Default, Serialize, Deserialize)]
pub struct Originals {
    v: V1,
    files: BTreeMap<String, BTreeSet<Id>>,
}

impl Originals {
    /// What earlier runs of `init` may have written in this home. A damaged record counts as none,
    /// which makes files look edited, and so keeps them.
    pub fn of(home: &Home) -> Result<Self> {
        let mut originals = Self::recorded(home)?;
        for line in FIRST_RELEASE.lines() {
            if let Some((digest, path)) = line.split_once(' ') {
                originals.add(path, digest.parse()?);
            }
        }
        Ok(originals)
    }

    /// Adds this release's starter to the home's record. A file that the home lacks stays out of it,
    /// or it would later pass for one that the owner has deleted.
    pub(super) fn record(home: &Home) -> Result<()> {
        let mut record = Self::recorded(home)?;
        for (path, text) in super::files() {
            if home.path(path).symlink_metadata().is_ok() {
                record.add(path, digest(path, text));
            }
        }
        store::update(&home.starter_record(), &store::json(&record)?)
    }

    /// Whether this text is one that `init` writes or wrote at this path from the home. The text must
    /// be decoded, so that line ends and a byte order mark make no difference.
    pub fn include(&self, path: &Utf8Path, text: &str) -> bool {
        let is_here = |known: &str| known.eq_ignore_ascii_case(path.as_str());
        let is_current = super::files().any(|(known, starter)| {
            is_here(known) && digest(known, starter) == digest(known, text)
        });
        is_current
            || self
                .files
                .iter()
                .any(|(known, digests)| is_here(known) && digests.contains(&digest(known, text)))
    }

    /// Whether an earlier starter had this file or folder.
    pub(super) fn had(&self, path: &Utf8Path) -> bool {
        self.files
            .keys()
            .any(|known| Utf8Path::new(known).starts_with(path))
    }

    fn recorded(home: &Home) -> Result<Self> {
        Ok(store::load_if_sound(&home.starter_record())?.unwrap_or_default())
    }

    fn add(&mut self, path: &str, digest: Id) {
        self.files.entry(path.into()).or_default().insert(digest);
    }
}

fn digest(path: &str, text: &str) -> Id {
    Digest::of(super::fixed_part(path, &text::with_line_feeds(text))).id()
}
