//! Landlock with seccomp: built into the kernel, so that nothing needs installing.

use std::process::{Child, Stdio};

use anyhow::{Context, Result, anyhow};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::seccomp::{self, Sockets};
use super::{Cell, Launch, broker};

/// The first that keeps signals in. A kernel that would ignore any rule is refused.
const NEEDED: ABI = ABI::V6;
const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];
/// Holds the command back until its standard input closes.
const GATE: [&str; 4] = ["/bin/sh", "-c", r#"read -r _; exec "$@" </dev/null"#, "sh"];

/// The rules bind a thread and all that it starts. So a short-lived thread starts the command, and
/// the supervisor stays outside: able to serve the command, and out of its reach.
pub fn spawn(launch: &Launch, cell: Cell) -> Result<Child> {
    // Root keeps its user id, but none of its powers.
    let none = CapabilitySet::empty();
    set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?;
    let mut command = launch.command(&GATE.map(String::from))?;
    let confine = || {
        restrict(&cell).context("it needs Linux 6.12 or later, with Landlock switched on")?;
        seccomp::apply(if cell.network {
            Sockets::Internet
        } else {
            Sockets::None
        })?;
        Ok::<_, anyhow::Error>((
            seccomp::apply_without_namespaces()?,
            command.stdin(Stdio::piped()).spawn()?,
        ))
    };
    let (listener, mut child) = std::thread::scope(|threads| threads.spawn(confine).join())
        .map_err(|_| anyhow!("the sandbox crashed"))??;
    let writable: Vec<_> = cell
        .places
        .into_iter()
        .filter(|place| place.is_writable)
        .map(|place| place.real)
        .collect();
    std::thread::spawn(move || broker::serve(&listener, &writable));
    drop(child.stdin.take());
    Ok(child)
}

fn restrict(cell: &Cell) -> Result<()> {
    let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut rules = rules
        .handle_access(AccessFs::from_all(NEEDED))?
        .scope(Scope::from_all(NEEDED))?
        .create()?;
    let places = cell
        .places
        .iter()
        .map(|place| (place.real.as_str(), place.is_writable));
    for (path, is_writable) in places
        .chain(DEVICES.map(|device| (device, true)))
        .chain([("/proc", false)])
    {
        // One that has gone since is simply not granted.
        let Ok(place) = PathFd::new(path) else {
            continue;
        };
        let access = if is_writable {
            AccessFs::from_all(NEEDED)
        } else {
            AccessFs::from_read(NEEDED)
        };
        let is_folder = std::path::Path::new(path).is_dir();
        rules = rules.add_rule(PathBeneath::new(
            place,
            if is_folder {
                access
            } else {
                access & AccessFs::from_file(NEEDED)
            },
        ))?;
    }
    rules.restrict_self()?;
    Ok(())
}
