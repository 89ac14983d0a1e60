//! A home as one `.tar.gz`.
//!
//! A backup holds the records as they were at one instant, which is what a crash at that instant
//! would have left. So a restored home goes on as after any crash, with no recovery of its own.

mod archive;
pub mod hold;
mod restore;
mod snapshot;
mod walk;

use std::fs::File;
use std::io::ErrorKind;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use flate2::Compression;
use serde::{Deserialize, Serialize};

pub use restore::restore;

use archive::Writer;
use snapshot::Snapshot;
use walk::Walk;

use crate::clock::{self, Time};
use crate::problem::Misuse;
use crate::stop::Stop;
use crate::store::{self, DraftFile, V1};
use crate::team::Team;

/// The first file in a backup. It is not restored.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    v: V1,
    pub made_at: Time,
    /// Where the home was.
    pub made_of: Utf8PathBuf,
    #[serde(flatten)]
    pub left_out: LeftOut,
}

/// What the home had, besides its caches, and the backup has not. Paths are from the home.
#[derive(Default, Serialize, Deserialize)]
pub struct LeftOut {
    pub secrets: Vec<String>,
    /// The links are there, and what they lead to is not.
    pub outside_links: Vec<String>,
    /// Each with the cause.
    pub unreadable: Vec<String>,
}

/// Writes a backup, which appears whole or not at all.
pub fn make(team: &Team, file: &Utf8Path, stop: &Stop) -> Result<Manifest> {
    refuse_what_names_no_file(file)?;
    refuse_to_replace_another_file(file)?;
    // The spares are left out, so what only they hold must be in the logs again.
    store::restore_logs(&team.home.state())?;
    let draft = DraftFile::begin(file)?;
    let walk = Walk::new(team, &[file, draft.path()]);
    let mut snapshot = Snapshot::take(&team.home, &walk, draft.scratch_file()?, stop)?;
    let manifest = Manifest {
        v: V1,
        made_at: clock::now(),
        made_of: team.home.root().into(),
        left_out: std::mem::take(&mut snapshot.left_out),
    };
    let mut writer = Writer::new(draft.file().try_clone()?, Compression::default(), stop);
    writer.add_manifest(&manifest)?;
    snapshot.write(&walk, &mut writer)?;
    writer.finish()?;
    draft.publish()?;
    Ok(manifest)
}

fn refuse_what_names_no_file(path: &Utf8Path) -> Result<()> {
    if path == "-" || path.as_str().ends_with('/') {
        bail!(Misuse(format!(
            "`{path}` names no file. Give a name such as team.tar.gz"
        )));
    }
    if let Some(folder) = camino::absolute_utf8(path)?.parent()
        && !folder.exists()
    {
        bail!(Misuse(format!(
            "there is no folder {folder}. Make it, or mount its disk"
        )));
    }
    Ok(())
}

/// A line in cron may write the same backup each night, but a slip must not cost any other file.
fn refuse_to_replace_another_file(path: &Utf8Path) -> Result<()> {
    let found = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        found => found.with_context(|| format!("can't reach {path}"))?,
    };
    let is_a_backup = || File::open(path).is_ok_and(archive::starts_with_manifest);
    if found.is_file() && (found.len() == 0 || is_a_backup()) {
        return Ok(());
    }
    bail!(Misuse(format!(
        "{path} is there already, and is no backup. Give the name of a new file, such as \
         team.tar.gz"
    )))
}
