//! The space that is kept back on a disk, so that the team can go on and tell its owner.

use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::statvfs;
use serde::{Deserialize, Serialize};

use crate::config::Size;
use crate::team::Team;

/// What an agent may still write at one go on a disk that is low: a note, a lock file or a script.
pub(super) const SMALL_WRITE: u64 = 256 << 10;
/// Unless the settings say otherwise, an eighth of a disk is kept back, and at most this.
const MOST_KEPT: u64 = 256 << 20;

/// The rule for how much is kept back, on whichever disk.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reserve {
    /// The home's `state/`, which is where the team needs the space.
    state: Utf8PathBuf,
    /// What the settings keep free on that folder's disk, in bytes.
    keep_free: Option<u64>,
}

/// One file system.
#[derive(Clone)]
pub struct Disk {
    /// A file or folder that is on it.
    pub(super) path: Utf8PathBuf,
    /// The bytes that are kept back.
    pub kept: u64,
    pub(super) device: u64,
}

/// What a disk has left, by whichever of its bytes and its inodes is nearer to running out.
#[derive(Clone, Copy)]
pub enum Free {
    Bytes(u64),
    /// The same share of the disk's bytes as is free of its inodes.
    Inodes(u64),
}

impl Reserve {
    pub fn of(team: &Team) -> Self {
        Self {
            state: team.home.state(),
            keep_free: team.settings.limits.keep_free.map(|size| size.0),
        }
    }

    pub fn home_disk(&self) -> Option<Disk> {
        self.disk_of(&self.state)
    }

    /// The disk that a path is on, or would be on. There is none if it doesn't tell its size.
    pub fn disk_of(&self, path: &Utf8Path) -> Option<Disk> {
        let (path, device) = locate(path)?;
        let counts = statvfs(path.as_std_path()).ok()?;
        let size = counts.f_blocks.saturating_mul(counts.f_frsize);
        let holds_home = locate(&self.state).is_some_and(|(_, home)| home == device);
        let kept = match self.keep_free {
            Some(bytes) if holds_home => bytes,
            _ => MOST_KEPT.min(size / 8),
        };
        (size > 0).then(|| Disk {
            path: path.to_owned(),
            kept,
            device,
        })
    }

    /// Says that the home's disk is down to the space that is kept back, if it is.
    pub fn shortage(&self) -> Option<String> {
        let disk = self.home_disk()?;
        let left = match disk.free().filter(|free| free.bytes() < disk.kept)? {
            Free::Bytes(_) => format!("under {} free", Size(disk.kept)),
            Free::Inodes(_) => "room for few more files".into(),
        };
        Some(format!(
            "The home's disk has {left}, and that is kept back for the team's letters and records"
        ))
    }

    /// The same, with what the owner can do about it.
    pub fn problem(&self) -> Option<String> {
        Some(format!(
            "{}. Until you free some space, the agents can write very little. Look in \
             agents/*/work/ first",
            self.shortage()?
        ))
    }
}

/// The path, or the nearest folder above it that exists, and the device that it is on.
fn locate(path: &Utf8Path) -> Option<(&Utf8Path, u64)> {
    path.ancestors()
        .find_map(|path| Some((path, path.metadata().ok()?.dev())))
}

impl Disk {
    /// Whether an agent may add a file of this size. A small one may use most of the space that is
    /// kept back, so that agents can still keep notes.
    pub fn has_room_for(&self, size: u64) -> bool {
        let must_stay_free = if size <= SMALL_WRITE {
            self.last_part()
        } else {
            self.kept
        };
        self.free()
            .is_none_or(|free| free.bytes().saturating_sub(size) >= must_stay_free)
    }

    /// The size that a command's files are held to, once half of the kept space has gone.
    pub(super) fn largest_file(&self) -> Option<u64> {
        let free = self.free()?.bytes();
        (free < self.kept / 2).then(|| SMALL_WRITE.min(free.saturating_sub(self.last_part())))
    }

    /// The part of the kept space that no agent may use, however little it writes.
    fn last_part(&self) -> u64 {
        self.kept / 32
    }

    pub fn free(&self) -> Option<Free> {
        let counts = statvfs(self.path.as_std_path()).ok()?;
        let bytes = counts.f_bavail.saturating_mul(counts.f_frsize);
        // A file system that makes inodes as it needs them says that it has none.
        if counts.f_files == 0 {
            return Some(Free::Bytes(bytes));
        }
        let size = counts.f_blocks.saturating_mul(counts.f_frsize);
        let worth = (size as f64 * counts.f_favail as f64 / counts.f_files as f64) as u64;
        Some(if worth < bytes {
            Free::Inodes(worth)
        } else {
            Free::Bytes(bytes)
        })
    }
}

impl Free {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Bytes(bytes) | Self::Inodes(bytes) => bytes,
        }
    }
}
