//! How many processes, and how much memory and disk, a command's whole tree may take.
//!
//! The kernel's own limits don't fit. They bind each process alone, count address space that is
//! only reserved, or leave root out, and few users are given a cgroup. So the supervisor measures
//! the tree, and ends it when it is over a quota.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use rustix::process::{Resource, Rlimit, getrlimit, setpriority_process, setrlimit};
use serde::{Deserialize, Serialize};

use super::disk::{Disk, Reserve};
use super::disk_watch::{self, Ballast, DiskWatch};
use super::tree::Finder;
use super::{Input, Launch, machine, threads};
use crate::clock;
use crate::config::Size;
use crate::team::Team;

const COMMAND_PACE: Pace = Pace {
    tree: Duration::from_millis(50),
    disks: Duration::from_millis(1),
};
/// A server mostly idles, for days.
const SERVER_PACE: Pace = Pace {
    tree: Duration::from_millis(250),
    disks: Duration::from_millis(50),
};
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const HIGHEST_PRIORITY: i32 = -20;
/// What a compiler needs, which a small machine gives it if it can.
const MEMORY_FOR_A_BUILD: u64 = 2 << 30;
/// A build runs a compiler on each core, and each of those has many threads.
const PROCESSES_PER_CORE: u64 = 64;
const PROCESSES_FOR_A_BUILD: u64 = 1024;
/// Of the user's own limit on processes, a quarter is left for the runtime, and at most this.
const MOST_PROCESSES_KEPT: u64 = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Quotas {
    /// Each thread counts as a process, as it does for the kernel.
    processes: u64,
    /// In bytes.
    memory: u64,
    reserve: Reserve,
}

/// The shortest times between two looks.
#[derive(Clone, Copy)]
struct Pace {
    tree: Duration,
    disks: Duration,
}

/// The quota that a command went over.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Breach {
    Processes(u64),
    Memory(u64),
    Disk { place: String, kept: u64 },
}

impl Quotas {
    pub fn of(team: &Team) -> Self {
        let limits = &team.settings.limits;
        let processes = limits.command_processes.map(u64::from);
        let memory = limits.command_memory.map(|size| size.0);
        Self {
            processes: processes.unwrap_or_else(default_processes),
            memory: memory.or_else(default_memory).unwrap_or(u64::MAX),
            reserve: Reserve::of(team),
        }
    }

    /// Holds the command that this process is about to start to the quotas. A tree that goes over
    /// one is reported and then killed. The ballast must be kept until the tree has ended.
    pub(super) fn enforce(
        &self,
        launch: &Launch,
        report: impl Fn(Breach) + Clone + Send + 'static,
    ) -> Result<Option<Ballast>> {
        let home_disk = self.reserve.home_disk();
        let ballast = home_disk.as_ref().and_then(Ballast::take);
        let ballast_size = ballast.as_ref().map_or(0, |ballast| ballast.size);
        // Each command that is ended has taken a little more first, so in the end the kernel must
        // refuse the writes. That limit binds on every disk, so it is not for the owner's programs.
        if launch.confinement.is_some()
            && let Some(largest) = home_disk.as_ref().and_then(Disk::largest_file)
        {
            lower_limit(Resource::Fsize, largest)?;
        }
        let home_watch = home_disk.map(|disk| DiskWatch::new(disk, "the home", ballast_size));
        let disks = self.disks_to_watch(home_watch, launch);
        let pace = match launch.input {
            Input::None | Input::Given(_) => COMMAND_PACE,
            Input::Piped => SERVER_PACE,
        };
        // Measuring a large tree is slow, and the disks can't wait for it.
        start_watch(report.clone(), move |finder| {
            disk_watch::watch(disks, pace.disks, finder)
        })?;
        let quotas = self.clone();
        start_watch(report, move |finder| quotas.watch_tree(pace.tree, finder))?;
        lower_limit(Resource::Nproc, self.users_process_limit())?;
        Ok(ballast)
    }

    /// The home's disk, and then each other one that the command writes to.
    fn disks_to_watch(&self, home: Option<DiskWatch>, launch: &Launch) -> Vec<DiskWatch> {
        let mut disks = Vec::from_iter(home);
        for path in launch.written_paths() {
            if let Some(disk) = self.reserve.disk_of(&path)
                && !disks.iter().any(|watched| watched.is_on(&disk))
            {
                disks.push(DiskWatch::new(disk, path.as_str(), 0));
            }
        }
        disks
    }

    /// Looks at the tree until it has too many processes or too much memory.
    fn watch_tree(&self, shortest_pause: Duration, finder: &mut Finder) -> Breach {
        let mut pause = shortest_pause;
        let mut was_too_large = false;
        loop {
            std::thread::sleep(pause);
            let tree = finder.find();
            if tree.threads() > self.processes {
                return Breach::Processes(self.processes);
            }
            // A crowd of busy processes would leave this thread no time to count them.
            if tree.processes() > self.processes / 8 {
                tree.lower_priority();
            }
            tree.raise_oom_score();
            let began = clock::instant();
            let is_too_large = tree.holds_more_than(self.memory);
            // One look is not enough, since a child that is about to start a program seems for a
            // moment to hold all its parent's memory.
            if is_too_large && was_too_large {
                return Breach::Memory(self.memory);
            }
            was_too_large = is_too_large;
            pause = if is_too_large {
                Duration::ZERO
            } else {
                (began.elapsed() * 4).clamp(shortest_pause, LONGEST_PAUSE)
            };
        }
    }

    /// The kernel's limit, for what is forked between two looks. It counts all the user's
    /// processes, so it lies well above the quota, but below the runtime's own limit.
    fn users_process_limit(&self) -> u64 {
        let inherited = getrlimit(Resource::Nproc).current.unwrap_or(u64::MAX);
        let below_runtime = inherited - MOST_PROCESSES_KEPT.min(inherited / 4);
        match machine::running_threads() {
            Some(running) => below_runtime.min(running + 4 * self.processes),
            None => below_runtime,
        }
    }
}

impl Launch {
    /// A path on each disk that the command is known to write to. One with no sandbox could write
    /// to any other too.
    fn written_paths(&self) -> Vec<Utf8PathBuf> {
        let Some(confinement) = &self.confinement else {
            let temporary = Utf8PathBuf::try_from(std::env::temp_dir()).ok();
            return temporary.into_iter().chain([self.folder.clone()]).collect();
        };
        confinement.writable_paths()
    }
}

/// Enough for a build, but at most half of what there may be, so that the quota is reached first.
fn default_processes() -> u64 {
    let wanted = PROCESSES_FOR_A_BUILD.max(PROCESSES_PER_CORE * machine::cores());
    machine::most_processes().map_or(wanted, |most| wanted.min(most / 2))
}

/// Half of the machine's memory, or up to three quarters of a small one's.
fn default_memory() -> Option<u64> {
    let all = machine::memory()?;
    Some(MEMORY_FOR_A_BUILD.clamp(all / 2, all - all / 4))
}

/// Starts a thread that kills the tree once `watch` returns.
fn start_watch(
    report: impl FnOnce(Breach) + Send + 'static,
    watch: impl FnOnce(&mut Finder) -> Breach + Send + 'static,
) -> Result<()> {
    threads::start(move || {
        // On Linux this is for one thread, and so not for the command. Only root may do it, and
        // root needs it most, since the kernel doesn't limit its processes.
        let _ = setpriority_process(None, HIGHEST_PRIORITY);
        let mut finder = Finder::default();
        report(watch(&mut finder));
        finder.kill_all();
    })
}

/// Lowers a limit of this process, which the command inherits.
fn lower_limit(resource: Resource, most: u64) -> Result<()> {
    let inherited = getrlimit(resource).current.unwrap_or(u64::MAX);
    let lowered = Some(inherited.min(most));
    let limit = Rlimit {
        current: lowered,
        maximum: lowered,
    };
    Ok(setrlimit(resource, limit)?)
}

impl fmt::Display for Quotas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let memory = Size(self.memory);
        write!(f, "{} processes and {memory} of memory", self.processes)?;
        match self.reserve.home_disk() {
            Some(disk) => write!(f, ", and must leave {} of the disk free", Size(disk.kept)),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ended, with all that it started, at its ")?;
        match self {
            Self::Processes(most) => write!(
                f,
                "quota of {most} processes and threads (`limits.command_processes`)"
            ),
            Self::Memory(most) => write!(
                f,
                "memory quota of {} (`limits.command_memory`)",
                Size(*most)
            ),
            Self::Disk { place, kept } => write!(
                f,
                "disk quota: {} must stay free on the disk that holds {place}. Delete what you no \
                 longer need",
                Size(*kept)
            ),
        }
    }
}
