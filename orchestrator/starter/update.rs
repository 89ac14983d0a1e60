//! Bringing a home's starter files up to this release's, as far as nobody has edited them.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::Originals;
use super::watch_lines::{self, WatchLine};
use super::write::make_inboxes;
use crate::config::Settings;
use crate::home::{Home, MEMORY, SETTINGS};
use crate::id::Id;
use crate::memory::versions;
use crate::store::{self, Lock};
use crate::team::Team;
use crate::text;

/// What an update did, or would do. A file that is up to date is in no list.
#[derive(Serialize)]
pub struct Update {
    pub home: Utf8PathBuf,
    pub dry_run: bool,
    pub replaced: Vec<Difference>,
    pub written: Vec<&'static str>,
    pub kept: Vec<Kept>,
    /// The starter files that the owner has deleted.
    pub deleted: Vec<&'static str>,
    /// The starter's `watch` lines that settings which were kept lack.
    pub missing_watch: Vec<WatchLine>,
}

#[derive(Serialize)]
pub struct Difference {
    pub path: &'static str,
    /// From the home's text to the starter's. It is empty where there is nothing to merge.
    pub diff: String,
}

#[derive(Serialize)]
pub struct Kept {
    #[serde(flatten)]
    pub difference: Difference,
    pub why: Reason,
}

/// Why a file stays as it is.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Edited,
    /// It is a memory or the broadcast, and the team has written to it.
    InUse,
    /// It is a link, or lies behind one.
    Linked,
    Unreadable,
    /// The new settings would be wrong here, as when they name an agent that has been deleted.
    Unsuited,
}

impl Update {
    /// Changes nothing.
    pub fn preview(home: &Home) -> Result<Self> {
        Self::go_through(home, true)
    }

    /// Each file is replaced whole, and is known by its text alone. So an update that is cut off is
    /// finished by the next.
    pub fn apply(home: &Home) -> Result<Self> {
        let _lock = Lock::wait(&home.lock("starter"))?;
        let update = Self::go_through(home, false)?;
        Originals::record(home)?;
        make_inboxes(home)?;
        Ok(update)
    }

    fn go_through(home: &Home, dry_run: bool) -> Result<Self> {
        let originals = Originals::of(home)?;
        let mut update = Self {
            home: home.root().to_owned(),
            dry_run,
            replaced: Vec::new(),
            written: Vec::new(),
            kept: Vec::new(),
            deleted: Vec::new(),
            missing_watch: Vec::new(),
        };
        // The settings come last, since they may name an agent that is new.
        let mut files: Vec<_> = super::files().collect();
        files.sort_by_key(|(path, _)| *path == SETTINGS);
        for (path, starter) in files {
            let done = if home.path(path).symlink_metadata().is_ok() {
                update.renew(home, &originals, path, starter)
            } else {
                update.add(home, &originals, path, starter)
            };
            done.with_context(|| format!("can't update {path}"))?;
        }
        Ok(update)
    }

    /// Deals with a starter file that the home lacks.
    fn add(
        &mut self,
        home: &Home,
        originals: &Originals,
        path: &'static str,
        starter: &str,
    ) -> Result<()> {
        // A new file of a skill or an agent that the owner has deleted must not bring its folder back.
        let was_deleted = Utf8Path::new(path).ancestors().any(|place| {
            originals.had(place) && home.path(place.as_str()).symlink_metadata().is_err()
        });
        let file = home.path(path);
        if was_deleted {
            self.deleted.push(path);
        } else if is_linked(home, &file) {
            self.keep(path, text::diff(path, "", starter), Reason::Linked);
        } else if self.dry_run || store::create(&file, starter)? {
            self.written.push(path);
        }
        Ok(())
    }

    /// Deals with a starter file that the home has.
    fn renew(
        &mut self,
        home: &Home,
        originals: &Originals,
        path: &'static str,
        starter: &str,
    ) -> Result<()> {
        let file = home.path(path);
        let read = text::read_bytes(&file).ok();
        let Some((old, bytes)) = read.and_then(|it| Some((text::decode(&it).ok()?, it))) else {
            self.keep(path, String::new(), Reason::Unreadable);
            return Ok(());
        };
        let new = match old.split_once(super::MODELS_FOLLOW) {
            Some((_, owners_end)) if path == SETTINGS => super::with_models(starter, owners_end)?,
            _ => starter.to_owned(),
        };
        if old == new {
            return Ok(());
        }
        let diff = text::diff(path, &old, &new);
        let is_edited = !originals.include(path.into(), &old);
        if is_edited && (path.ends_with(MEMORY) || file == home.broadcast()) {
            self.keep(path, String::new(), Reason::InUse);
            return Ok(());
        }
        let why = if is_edited {
            Reason::Edited
        } else if is_linked(home, &file) {
            Reason::Linked
        } else if path == SETTINGS && !would_load(home, &new) {
            Reason::Unsuited
        } else if self.dry_run || replace(home, &file, &bytes, &new)? {
            self.replaced.push(Difference { path, diff });
            return Ok(());
        } else {
            // Someone has changed it since it was read.
            Reason::Edited
        };
        if path == SETTINGS {
            self.missing_watch = watch_lines::lacking(starter, &old);
        }
        self.keep(path, diff, why);
        Ok(())
    }

    fn keep(&mut self, path: &'static str, diff: String, why: Reason) {
        let difference = Difference { path, diff };
        self.kept.push(Kept { difference, why });
    }
}

/// Keeps the old text as a version, and writes the new in the file's own encoding and line ends.
/// Returns false if someone has changed the file meanwhile.
fn replace(home: &Home, file: &Utf8Path, old: &[u8], new: &str) -> Result<bool> {
    if let Some(version) = versions::keep(home, file, Id::fresh())? {
        version.publish(home.root())?;
    }
    store::replace_if_unchanged(file, old, &text::revised(old, new)?)
}

fn is_linked(home: &Home, file: &Utf8Path) -> bool {
    file.ancestors()
        .take_while(|place| *place != home.root())
        .any(Utf8Path::is_symlink)
}

fn would_load(home: &Home, settings: &str) -> bool {
    Team::open_with(home.clone(), |home, agents| {
        Settings::of(settings, home, agents)
    })
    .is_ok()
}
