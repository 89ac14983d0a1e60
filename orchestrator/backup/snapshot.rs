//! Copying a home that is changing, so that the copy is of one instant.
//!
//! Each pass copies what is new or changed into a scratch archive, and forgets what has gone. When
//! passes find every record as the pass before left it, the records stood still between the two.
//! Nothing is locked, and nothing waits for a model call or a command, which change no record while
//! they last.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use flate2::Compression;

use super::LeftOut;
use super::archive::{self, Writer};
use super::hold::Hold;
use super::walk::{Found, Role, Sight, Walk, is_draft};
use crate::clock;
use crate::home::Home;
use crate::stop::Stop;

/// The first pass copies everything, and the second what changed during that. The team is asked to
/// rest only after those, when there is little left to copy.
const PASSES_BEFORE_HOLD: u32 = 2;
/// A backup gives up once the hold has lasted both so many passes and so long.
const MOST_PASSES: u32 = 30;
const LONGEST_HOLD: Duration = Duration::from_mins(1);
const BETWEEN_PASSES: Duration = Duration::from_millis(10);
/// A larger file that is no record is copied once, at the end, since a download may be growing it.
const LARGE_FILE: i64 = 8 << 20;

pub struct Snapshot {
    scratch: File,
    /// For each entry of the scratch archive, whether it is the latest of its path.
    is_current: Vec<bool>,
    large_files: BTreeSet<PathBuf>,
    pub left_out: LeftOut,
}

struct Copier<'a> {
    home: &'a Home,
    walk: &'a Walk<'a>,
    stop: &'a Stop,
    scratch: Writer<'a>,
    entries: u32,
    /// The copies by their [`Found::version`]. No path is kept, so that a million fit in memory.
    copies: BTreeMap<u64, Copied>,
    hold: Option<Hold<'a>>,
    pass: Pass,
}

struct Copied {
    /// Its number in the scratch archive.
    entry: u32,
    role: Role,
    /// Whether the pass under way has found its file unchanged.
    is_confirmed: bool,
}

/// What one pass has found.
#[derive(Default)]
struct Pass {
    changed: Changed,
    drafts: Vec<PathBuf>,
    large_files: BTreeSet<PathBuf>,
    left_out: LeftOut,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Changed {
    #[default]
    Nothing,
    OtherFiles,
    Records,
}

impl Snapshot {
    pub fn take(home: &Home, walk: &Walk<'_>, scratch: File, stop: &Stop) -> Result<Self> {
        let mut copier = Copier {
            home,
            walk,
            stop,
            scratch: Writer::new(scratch, Compression::fast(), stop),
            entries: 0,
            copies: BTreeMap::new(),
            hold: None,
            pass: Pass::default(),
        };
        copier.copy_until_still()?;
        copier.hold = None;

        let mut is_current = vec![false; copier.entries as usize];
        for copy in copier.copies.values() {
            is_current[copy.entry as usize] = true;
        }
        Ok(Self {
            scratch: copier.scratch.finish()?,
            is_current,
            large_files: copier.pass.large_files,
            left_out: copier.pass.left_out,
        })
    }

    pub fn write(mut self, walk: &Walk<'_>, backup: &mut Writer<'_>) -> Result<()> {
        self.scratch.rewind()?;
        let mut is_current = self.is_current.into_iter();
        archive::read(self.scratch, |entry, content| match is_current.next() {
            Some(true) => backup.add(&entry, content),
            Some(false) | None => Ok(()),
        })?;
        if self.large_files.is_empty() {
            return Ok(());
        }
        walk.outside_the_records(&mut |path, sight| match sight {
            Sight::Found(found) if self.large_files.remove(path) => {
                let (entry, content) = found.open().with_context(|| cant_read(path))?;
                backup.add(&entry, content)
            }
            _ => Ok(()),
        })
    }
}

impl Copier<'_> {
    fn copy_until_still(&mut self) -> Result<()> {
        let mut before = Changed::Records;
        let mut held_since = None;
        let mut passes = 0;
        loop {
            let changed = self.make_pass()?;
            // A step may put a file in place just after its journal was looked at. So unless
            // nothing at all has changed, it takes a second quiet pass to be sure of that file.
            if changed == Changed::Nothing || changed.max(before) < Changed::Records {
                return Ok(());
            }
            before = changed;
            passes += 1;
            if passes < PASSES_BEFORE_HOLD || changed < Changed::Records {
                continue;
            }
            let held_for = held_since.get_or_insert_with(clock::instant).elapsed();
            if passes > MOST_PASSES && held_for > LONGEST_HOLD {
                bail!(
                    "state/ or the inboxes never stood still. Stop whatever keeps writing there, \
                     and try again"
                );
            }
            self.hold
                .get_or_insert_with(|| Hold::new(self.home))
                .renew();
            self.stop.sleep(BETWEEN_PASSES)?;
        }
    }

    fn make_pass(&mut self) -> Result<Changed> {
        self.pass = Pass::default();
        let walk = self.walk;
        walk.everything(&mut |path, sight| self.see(path, sight))?;
        self.copies.retain(|_, copy| {
            if !copy.is_confirmed {
                self.pass.note_change(copy.role);
            }
            std::mem::take(&mut copy.is_confirmed)
        });
        // If a draft has been published since it was seen, its file may have been copied as well.
        let root = self.home.root().as_std_path();
        let has_gone = |draft: &PathBuf| root.join(draft).symlink_metadata().is_err();
        if self.pass.drafts.iter().any(has_gone) {
            self.pass.note_change(Role::Record);
        }
        Ok(self.pass.changed)
    }

    fn see(&mut self, path: &Path, sight: Sight<'_>) -> Result<()> {
        self.stop.check()?;
        if let Some(hold) = &mut self.hold {
            hold.renew();
        }
        let left_out = &mut self.pass.left_out;
        match sight {
            Sight::Found(found) => self.copy_if_new(path, &found)?,
            Sight::Secret => left_out.secrets.push(path.display().to_string()),
            Sight::Gone => self.pass.note_change(self.walk.role(path)),
            Sight::Unreadable(cause) if self.walk.role(path) != Role::Record => {
                left_out
                    .unreadable
                    .push(format!("{}: {cause}", path.display()));
            }
            // Without one of its records, a restored home could do finished work again.
            Sight::Unreadable(cause) => return Err(cause).with_context(|| cant_read(path)),
        }
        Ok(())
    }

    fn copy_if_new(&mut self, path: &Path, found: &Found<'_>) -> Result<()> {
        if is_draft(path) {
            self.pass.drafts.push(path.into());
        }
        if let Some(Ok(target)) = found.link_target()
            && leads_outside(self.home, path, &target)
        {
            self.pass
                .left_out
                .outside_links
                .push(path.display().to_string());
        }
        let version = found.version();
        if let Some(copy) = self.copies.get_mut(&version) {
            copy.is_confirmed = true;
            return Ok(());
        }
        let role = self.walk.role(path);
        let (entry, content) = match found.open() {
            Ok(opened) => opened,
            Err(error) => return self.see(path, Sight::failure(error)),
        };
        if role == Role::Other && found.is_larger_than(LARGE_FILE) {
            self.pass.large_files.insert(path.into());
            return Ok(());
        }
        self.scratch.add(&entry, content)?;
        let copy = Copied {
            entry: self.entries,
            role,
            is_confirmed: true,
        };
        self.copies.insert(version, copy);
        self.entries += 1;
        // If a run sent a new letter, its journal has changed too.
        let counts_as = if role == Role::Letter {
            Role::Other
        } else {
            role
        };
        self.pass.note_change(counts_as);
        Ok(())
    }
}

impl Pass {
    fn note_change(&mut self, role: Role) {
        let changed = match role {
            Role::Record | Role::Letter => Changed::Records,
            Role::Other => Changed::OtherFiles,
        };
        self.changed = self.changed.max(changed);
    }
}

/// An absolute link into the home counts too, since it would not lead into one restored elsewhere.
fn leads_outside(home: &Home, link: &Path, target: &Path) -> bool {
    let real = home.root().as_std_path().join(link).canonicalize();
    target.is_absolute() || real.is_ok_and(|real| !real.starts_with(home.root()))
}

fn cant_read(path: &Path) -> String {
    format!("can't read {}", path.display())
}
