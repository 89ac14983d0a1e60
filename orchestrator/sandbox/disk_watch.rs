//! Noticing that a command eats the space that is kept back.
//!
//! A disk says how much is free, but not who took the rest. So once it is low, a command is ended
//! if the disk goes on filling while that command writes. Others go on, and so does one that frees
//! space. Not every way of taking space shows as writing, so all are ended if little is left.

use std::fs::File;
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate};
use rustix::process::{Resource, getrlimit};

use super::disk::{Disk, SMALL_WRITE};
use super::quotas::Breach;
use super::tree::Finder;

/// A disk is looked at often enough to catch a command that writes this many bytes a second.
const FASTEST_WRITER: f64 = 16e9;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// A command that wrote less than this while the disk filled is not the one that filled it.
const LEAST_TO_BLAME: u64 = SMALL_WRITE / 8;
const LARGEST_BALLAST: u64 = 16 << 20;

/// Space that the supervisor holds in a file with no name, and gives back when the command is over.
/// So some is left even after a command that fills the disk between two looks, as `fallocate` can.
pub struct Ballast {
    _file: File,
    pub size: u64,
}

impl Ballast {
    /// Returns `None` where the file system can't set space aside.
    pub fn take(disk: &Disk) -> Option<Self> {
        let largest_file = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let share = disk.kept.min(disk.free()?.bytes()) / 16;
        let size = share.min(LARGEST_BALLAST).min(largest_file);
        let file = tempfile::tempfile_in(&disk.path).ok()?;
        fallocate(&file, FallocateFlags::empty(), 0, size).ok()?;
        Some(Self { _file: file, size })
    }
}

/// One disk that a command can write to.
pub struct DiskWatch {
    disk: Disk,
    /// What the model is told that the disk holds.
    place: String,
    /// The size of the ballast that lies on it.
    ballast: u64,
    /// The most of the kept space that has been free while the command ran.
    kept_at_best: u64,
    /// How things stood at an earlier look, while the disk is low.
    last_reading: Option<Reading>,
}

#[derive(Clone, Copy)]
struct Reading {
    /// The bytes that were free on the disk.
    free: u64,
    /// The bytes that the command had written so far.
    written: u64,
}

impl DiskWatch {
    pub fn new(disk: Disk, place: &str, ballast: u64) -> Self {
        let free = disk.free().map_or(0, |free| free.bytes()) + ballast;
        Self {
            kept_at_best: free.min(disk.kept),
            disk,
            place: place.to_owned(),
            ballast,
            last_reading: None,
        }
    }

    /// Returns how long the next look can wait, or the breach if the command must be ended.
    fn look(&mut self, finder: &mut Finder) -> Result<Duration, Breach> {
        let Some(usable) = self.disk.free().map(|free| free.bytes()) else {
            return Ok(LONGEST_PAUSE);
        };
        let free = usable.saturating_add(self.ballast);
        self.kept_at_best = self.kept_at_best.max(free.min(self.disk.kept));
        let last_resort = self.kept_at_best / 4;
        if usable < last_resort || self.is_filled_by_command(free, finder) {
            return Err(Breach::Disk {
                place: self.place.clone(),
                kept: self.disk.kept,
            });
        }
        // Little of the kept space may go before the next look.
        let margin = if free >= self.disk.kept {
            free - self.disk.kept + self.disk.kept / 8
        } else {
            (usable - last_resort) / 8
        };
        Ok(Duration::from_secs_f64(margin as f64 / FASTEST_WRITER))
    }

    fn is_filled_by_command(&mut self, free: u64, finder: &mut Finder) -> bool {
        if free >= self.disk.kept {
            self.last_reading = None;
            return false;
        }
        if self
            .last_reading
            .is_some_and(|last| last.free.abs_diff(free) <= SMALL_WRITE)
        {
            return false;
        }
        let written = finder.find().written();
        let earlier = self.last_reading.replace(Reading { free, written });
        earlier.is_some_and(|last| free < last.free && written > last.written + LEAST_TO_BLAME)
    }

    pub fn is_on(&self, disk: &Disk) -> bool {
        self.disk.device == disk.device
    }
}

/// Looks at the disks until the command must be ended.
pub fn watch(mut disks: Vec<DiskWatch>, shortest_pause: Duration, finder: &mut Finder) -> Breach {
    loop {
        let mut pause = LONGEST_PAUSE;
        for disk in &mut disks {
            match disk.look(finder) {
                Ok(time_left) => pause = pause.min(time_left),
                Err(breach) => return breach,
            }
        }
        std::thread::sleep(pause.max(shortest_pause));
    }
}
