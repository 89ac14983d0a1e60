//! The moves of a letter out of its inbox: claiming it, archiving it and setting it aside.

use std::path::Path;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::files::{Filed, Pending, name_of, short_name};
use super::inbox::{ACTIVE, DONE, FAILED, Inbox, month_name};
use crate::id::Id;
use crate::{clock, store};

impl Inbox {
    /// Where a pending letter will lie once it is claimed under this id.
    pub fn claim_for(&self, letter: &Pending, id: Id) -> Filed {
        let name = short_name(&letter.path);
        self.claimed(id, name.trim_start_matches(&format!("{id}.")))
    }

    /// Takes a letter out of the inbox, unless it has gone. The claim is durable after
    /// [`Inbox::confirm`].
    pub fn claim(&self, letter: &Pending, id: Id) -> Result<Option<Filed>> {
        let claim = self.claim_for(letter, id);
        Ok(store::move_unsynced(&letter.path, &claim.path)?.then_some(claim))
    }

    /// The folder of the claimed letters, which changes whenever one is taken or finished.
    pub fn claims_folder(&self) -> Utf8PathBuf {
        self.folder.join(ACTIVE)
    }

    /// Where the letter with this id and name lies while it is claimed.
    pub fn claimed(&self, id: Id, name: &str) -> Filed {
        Filed {
            id,
            path: self.claims_folder().join(format!("{id}.{name}")),
        }
    }

    /// Where a claimed letter will lie once it is filed under this id.
    pub fn renamed(&self, claim: &Filed, id: Id) -> Filed {
        self.claimed(id, claim.name().trim_start_matches(&format!("{id}.")))
    }

    /// Files a claimed letter, durably, under the id that it will keep.
    pub fn confirm(&self, claim: &Filed, id: Id) -> Result<Filed> {
        let filed = self.renamed(claim, id);
        let is_there = filed.path == claim.path
            || store::move_unsynced(claim.path.as_std_path(), &filed.path)?;
        ensure!(
            is_there,
            "{} was removed while it was being read",
            claim.path
        );
        store::sync_name(&filed.path)?;
        Ok(filed)
    }

    /// Moves a letter to this month's archive. That needs no sync: if a power cut undoes it, the
    /// journal shows that there is nothing left to do but this.
    pub fn archive(&self, letter: &Path) -> Result<Utf8PathBuf> {
        let month = month_name(clock::now());
        move_into(&self.folder.join(DONE).join(month), letter)
    }

    /// Moves the archived letter with this file name back into the inbox, if there is one.
    pub fn bring_back(&self, name: &str) -> Result<()> {
        // The name comes from a form, and must lead into no other folder.
        if Utf8Path::new(name).file_name() != Some(name) {
            return Ok(());
        }
        let mut places = self
            .months()?
            .into_iter()
            .rev()
            .map(|month| month.join(name));
        if let Some(path) = places.find(|path| path.is_file()) {
            move_into(&self.folder, path.as_std_path())?;
        }
        Ok(())
    }

    pub fn set_aside(&self, letter: &Filed) -> Result<Utf8PathBuf> {
        move_into(&self.folder.join(FAILED), letter.path.as_std_path())
    }

    /// Sets aside a letter that was never claimed, unless it has gone.
    pub fn reject(&self, letter: &Pending) -> Result<Option<Filed>> {
        let id = Id::fresh();
        let kept = Filed {
            id,
            path: self.set_aside_path(&self.claimed(id, &short_name(&letter.path))),
        };
        Ok(store::move_unsynced(&letter.path, &kept.path)?.then_some(kept))
    }

    /// The words that tell the owner why a claimed letter is about to be set aside.
    pub fn refusal(&self, claim: &Filed, cause: &str) -> String {
        let id = claim.id;
        let kept = self.set_aside_path(claim);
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
    pub fn set_aside_path(&self, letter: &Filed) -> Utf8PathBuf {
        self.folder
            .join(FAILED)
            .join(letter.path.file_name().unwrap_or_default())
    }
}

/// Moves a letter into a folder, under a new name if its own is taken. Returns where it then lies.
fn move_into(folder: &Utf8Path, letter: &Path) -> Result<Utf8PathBuf> {
    let mut path = folder.join(name_of(letter).as_ref());
    if path.symlink_metadata().is_ok() {
        path = folder.join(format!("{}.{}", Id::fresh(), short_name(letter)));
    }
    store::move_unsynced(letter, &path)?;
    Ok(path)
}
