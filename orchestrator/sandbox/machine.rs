//! How much the machine has for this program and its commands together. In a container or a
//! service with limits, that is less than the hardware has.

use camino::Utf8Path;
use rustix::process::{Resource, getrlimit};

use super::proc;

const CGROUPS: &str = "/sys/fs/cgroup";

/// In bytes.
pub fn memory() -> Option<u64> {
    let installed = proc::sum_of_fields("meminfo", &["MemTotal"]);
    let allowed = cgroup_limit("memory", &["memory.max", "memory.limit_in_bytes"]);
    installed.into_iter().chain(allowed).min()
}

/// The most processes and threads that there may be, if anything limits them.
pub fn most_processes() -> Option<u64> {
    let of_user = getrlimit(Resource::Nproc).current;
    let of_cgroup = cgroup_limit("pids", &["pids.max"]);
    of_user.into_iter().chain(of_cgroup).min()
}

/// The number of threads that there are now, whoever owns them.
pub fn running_threads() -> Option<u64> {
    // The line reads like "0.20 0.18 0.12 1/80 11206", of which 80 is that number.
    let load = proc::read("loadavg")?;
    let (_, after_slash) = load.split_once('/')?;
    after_slash.split_whitespace().next()?.parse().ok()
}

pub fn cores() -> u64 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64)
}

/// The lowest number in these files, in this process's cgroup and in those above it.
fn cgroup_limit(controller: &str, files: &[&str]) -> Option<u64> {
    let memberships = proc::read("self/cgroup")?;
    let mut limits = Vec::new();
    for line in memberships.lines() {
        // A line reads "0::/path" in version 2 of cgroups, and like "4:memory:/path" in version 1.
        let (_, after_number) = line.split_once(':')?;
        let (hierarchy, path) = after_number.split_once(":/")?;
        if !hierarchy.is_empty() && hierarchy != controller {
            continue;
        }
        for group in Utf8Path::new(path).ancestors() {
            let folder = Utf8Path::new(CGROUPS).join(hierarchy).join(group);
            limits.extend(
                files
                    .iter()
                    .filter_map(|file| number_in(&folder.join(file))),
            );
        }
    }
    limits.into_iter().min()
}

fn number_in(file: &Utf8Path) -> Option<u64> {
    std::fs::read_to_string(file).ok()?.trim().parse().ok()
}
