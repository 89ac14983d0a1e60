//! A file that must appear exactly once: stage it, record that durably, then publish it.
//!
//! Finding nothing at the target proves nothing, since its reader may have moved it on. A staged
//! file that is recorded but gone is the proof that it was published.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::disk::{self, folder_of, sync_name};
use super::exact;
use super::files::draft_beside;
use super::listing::stamp_of;
use crate::id::{Digest, Id};
use crate::text;

/// Paths are relative to the home, where they lie inside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    draft: Utf8PathBuf,
    pub target: Utf8PathBuf,
    /// What the target held when the draft was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaces: Option<Digest>,
    /// No link may be followed on the way to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    exact: bool,
}

impl Staged {
    /// A step that is redone must pass the same `id`, so that it writes over its own leftover.
    pub fn write(
        root: &Utf8Path,
        target: &Utf8Path,
        id: Id,
        content: impl AsRef<[u8]>,
    ) -> Result<Self> {
        let replaces = digest_at(target)?;
        let draft = draft_beside(target, id, content.as_ref())?;
        sync_name(target)?;
        let relative = |path: &Utf8Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        Ok(Self {
            draft: relative(&draft),
            target: relative(target),
            replaces,
            exact: false,
        })
    }

    /// Like [`Self::write`], for a path with no link in it, in a place that an agent's commands may
    /// be changing.
    pub fn write_exact(
        root: &Utf8Path,
        target: &Utf8Path,
        id: Id,
        content: impl AsRef<[u8]>,
    ) -> Result<Self> {
        exact::make_folder(folder_of(target))?;
        Ok(Self {
            exact: true,
            ..Self::write(root, target, id, content)?
        })
    }

    /// Stages a copy of a file, with its mode, if it is there.
    pub fn copy(
        root: &Utf8Path,
        file: &Utf8Path,
        target: &Utf8Path,
        id: Id,
    ) -> Result<Option<Self>> {
        let Ok(mode) = file.metadata().map(|file| file.permissions()) else {
            return Ok(None);
        };
        let content =
            text::read_bytes(file).with_context(|| format!("can't keep a copy of {file}"))?;
        let staged = Self::write(root, target, id, content)?;
        fs::set_permissions(root.join(&staged.draft), mode)?;
        Ok(Some(staged))
    }

    pub fn is_unpublished(&self, root: &Utf8Path) -> bool {
        root.join(&self.draft).exists()
    }

    /// Puts the file in place, durably. Doing so again changes nothing.
    pub fn publish(&self, root: &Utf8Path) -> Result<()> {
        let draft = root.join(&self.draft);
        let target = root.join(&self.target);
        let has_draft = draft
            .try_exists()
            .with_context(|| format!("can't reach {target}"))?;
        if has_draft {
            self.move_into_place(&draft, &target)?;
        }
        // The sync is needed even if the draft was gone: the process that renamed it may have died
        // before its own.
        if folder_of(&target).is_dir() {
            sync_name(&target)?;
        }
        Ok(())
    }

    fn move_into_place(&self, draft: &Utf8Path, target: &Utf8Path) -> Result<()> {
        let held = digest_at(target)?;
        if held.is_none() {
            return self.rename_to_free_name(draft, target);
        }
        if held == self.replaces {
            return self.rename_over(draft, target);
        }
        let name = target.file_name().unwrap_or_default();
        let kept = folder_of(target).join(format!("{name}.{}.conflict", Id::fresh()));
        tracing::warn!(
            "{target} was edited while a write to it was interrupted; that edit is kept as {kept}"
        );
        self.rename_to_free_name(target, &kept)?;
        self.rename_to_free_name(draft, target)
    }

    fn rename_to_free_name(&self, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
        if self.exact {
            exact::rename(from, to)
        } else {
            disk::rename_new(from.as_std_path(), to)
        }
    }

    fn rename_over(&self, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
        if self.exact {
            exact::rename(from, to)
        } else {
            disk::rename_over(from, to)
        }
    }
}

/// The digest of what is at a path, if anything is. What is too large to read, or is no plain file,
/// goes by its stamp.
fn digest_at(path: &Utf8Path) -> Result<Option<Digest>> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata.with_context(|| format!("can't reach {path}"))?,
    };
    let digest = match text::read_bytes(path) {
        Ok(bytes) => Digest::of(bytes),
        Err(_) => Digest::of(format!("{:?}", stamp_of(&metadata))),
    };
    Ok(Some(digest))
}
