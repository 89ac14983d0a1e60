//! The processes below the supervisor, and what they use, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Write;

use rustix::process::{
    Pid, Signal, getpgrp, getpid, kill_process, kill_process_group, setpriority_pgrp,
};

use super::proc::{read, sum_of_fields};

const LOWEST_PRIORITY: i32 = 19;
const HIGHEST_OOM_SCORE: &[u8] = b"1000";
/// Only a tree with a process that is another user's can go on growing for so many rounds.
const MOST_FREEZE_ROUNDS: usize = 20;
#[cfg(target_os = "linux")]
const MOST_SEARCHES: usize = 3;

/// Finds the supervisor's descendants. It adopts all orphans, so they are the command's whole tree.
#[derive(Default)]
pub struct Finder {
    /// The processes that are known to be outside the tree, which need not be read again.
    strangers: HashSet<Pid>,
}

/// The command's processes at one moment, each after its parent.
pub struct Tree(Vec<Process>);

struct Process {
    id: Pid,
    parent: Option<Pid>,
    group: Option<Pid>,
    threads: u64,
    /// Whether it is running or working in the kernel, as opposed to asleep, stopped or ended.
    #[cfg(target_os = "linux")]
    is_busy: bool,
    /// In clock ticks since the machine started.
    started_at: u64,
}

impl Finder {
    pub fn find(&mut self) -> Tree {
        let Some(supervisor) = Process::read(getpid()) else {
            return Tree(Vec::new());
        };
        let known_strangers = std::mem::take(&mut self.strangers);
        let mut children = HashMap::<_, Vec<_>>::new();
        for id in all_ids().filter(|id| *id != supervisor.id) {
            if known_strangers.contains(&id) {
                self.strangers.insert(id);
            } else if let Some(process) = Process::read(id) {
                let has_strange_parent = process
                    .parent
                    .is_some_and(|parent| self.strangers.contains(&parent));
                if process.started_at < supervisor.started_at || has_strange_parent {
                    self.strangers.insert(id);
                }
                children.entry(process.parent).or_default().push(process);
            }
        }
        let mut members = Vec::new();
        let mut parents = vec![supervisor.id];
        while let Some(parent) = parents.pop() {
            for child in children.remove(&Some(parent)).unwrap_or_default() {
                parents.push(child.id);
                members.push(child);
            }
        }
        Tree(members)
    }

    /// Kills the whole tree. All of it is frozen first, since processes that fork without end would
    /// fill the place of each one that dies.
    pub fn kill_all(&mut self) {
        let mut frozen = HashSet::new();
        let mut tree = self.find();
        for _ in 0..MOST_FREEZE_ROUNDS {
            if tree.ids().all(|id| frozen.contains(&id)) {
                break;
            }
            tree.signal(Signal::STOP);
            frozen.extend(tree.ids());
            tree = self.find();
        }
        tree.signal(Signal::KILL);
    }
}

impl Tree {
    pub fn processes(&self) -> u64 {
        self.0.len() as u64
    }

    /// Each process has at least one thread.
    pub fn threads(&self) -> u64 {
        self.0.iter().map(|process| process.threads).sum()
    }

    /// Whether it holds over so many bytes, in memory and in swap. Address space that is only
    /// reserved doesn't count, nor do the files that the kernel can drop and read again.
    pub fn holds_more_than(&self, bytes: u64) -> bool {
        // The first sum is quick, but counts a shared page once for each process that has it.
        self.0.iter().map(Process::memory).sum::<u64>() > bytes
            && self.0.iter().map(Process::share_of_memory).sum::<u64>() > bytes
    }

    /// The bytes that it has written so far, to files or anywhere else. Those of a process that has
    /// ended pass to its parent, which may be the supervisor.
    pub fn written(&self) -> u64 {
        let ids = self.ids().chain([getpid()]);
        ids.filter_map(|id| sum_of_fields(&format!("{id}/io"), &["wchar", "write_bytes"]))
            .sum()
    }

    pub fn lower_priority(&self) {
        for group in self.groups() {
            let _ = setpriority_pgrp(Some(group), LOWEST_PRIORITY);
        }
    }

    /// If the machine runs out of memory, the kernel then kills one of these, and not the runtime.
    pub fn raise_oom_score(&self) {
        for id in self.ids() {
            let _ = File::options()
                .write(true)
                .open(format!("/proc/{id}/oom_score_adj"))
                .and_then(|mut score| score.write_all(HIGHEST_OOM_SCORE));
        }
    }

    /// The groups go first, since a group's signal also reaches what was forked a moment ago.
    fn signal(&self, signal: Signal) {
        for group in self.groups() {
            let _ = kill_process_group(group, signal);
        }
        for id in self.ids() {
            let _ = kill_process(id, signal);
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = Pid> {
        self.0.iter().map(|process| process.id)
    }

    /// A process that has only just been forked is still in the supervisor's group.
    fn groups(&self) -> HashSet<Pid> {
        let mut groups: HashSet<_> = self.0.iter().filter_map(|process| process.group).collect();
        groups.remove(&getpgrp());
        groups
    }
}

impl Process {
    fn read(id: Pid) -> Option<Self> {
        // The line reads "pid (name) state parent group ...". A process chooses its name, which may
        // hold any bytes.
        let stat = read(&format!("{id}/stat"))?;
        let (_, after_name) = stat.rsplit_once(')')?;
        let fields: Vec<_> = after_name.split_whitespace().collect();
        Some(Self {
            id,
            parent: parse_id(fields.get(1)?),
            group: parse_id(fields.get(2)?),
            threads: fields.get(17)?.parse().ok()?,
            #[cfg(target_os = "linux")]
            is_busy: matches!(*fields.first()?, "R" | "D"),
            started_at: fields.get(19)?.parse().ok()?,
        })
    }

    /// Returns `None` if a forebear ends on the way.
    #[cfg(target_os = "linux")]
    fn descends_from(mut self, forebear: Pid) -> Option<bool> {
        while let Some(parent) = self.parent {
            if parent == forebear {
                return Some(true);
            }
            // One that is younger than its child has only been given the id of a parent that ended.
            self = Self::read(parent).filter(|parent| parent.started_at <= self.started_at)?;
        }
        Some(false)
    }

    fn memory(&self) -> u64 {
        let file = format!("{}/status", self.id);
        sum_of_fields(&file, &["RssAnon", "RssShmem", "VmSwap"]).unwrap_or(0)
    }

    /// Its memory, with each shared page divided among those who share it. The kernel hides that
    /// for some processes, which then count in full.
    fn share_of_memory(&self) -> u64 {
        let file = format!("{}/smaps_rollup", self.id);
        sum_of_fields(&file, &["Pss_Anon", "Pss_Shmem", "SwapPss"]).unwrap_or_else(|| self.memory())
    }
}

/// Whether a process is in the tree, or `None` if there is no such process.
#[cfg(target_os = "linux")]
pub fn includes(id: Pid) -> Option<bool> {
    // A process whose forebear ends during the search is adopted, and the next search finds it.
    for _ in 0..MOST_SEARCHES {
        if let Some(is_included) = Process::read(id)?.descends_from(getpid()) {
            return Some(is_included);
        }
    }
    Some(false)
}

/// The processes of a group, whether or not they are in the tree.
#[cfg(target_os = "linux")]
pub fn members_of_group(group: Pid) -> Vec<Pid> {
    let is_member = |id: &Pid| Process::read(*id).is_some_and(|it| it.group == Some(group));
    all_ids().filter(is_member).collect()
}

#[cfg(target_os = "linux")]
pub fn is_busy(id: Pid) -> bool {
    Process::read(id).is_some_and(|process| process.is_busy)
}

fn all_ids() -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| parse_id(entry.file_name().to_str()?))
}

/// A process that is being reaped shows 0 or -1 in place of an id.
fn parse_id(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|id| *id > 0)?)
}
