//! Only Linux tells which files are opened, so elsewhere any marked file may have been.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::MarkedFiles;
use crate::outside::Mark;

pub struct Opens;

impl Opens {
    pub fn watch(_: &BTreeSet<Utf8PathBuf>) -> Self {
        Self
    }

    pub fn sees(&self, _: &Utf8Path) -> bool {
        false
    }

    pub fn first_mark(&self, marked: &MarkedFiles<'_>) -> Option<Mark> {
        marked.paths().find_map(|path| marked.mark_of(&path))
    }
}
