//! Landlock with seccomp: built into the kernel, so that nothing needs installing.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread;

use anyhow::{Context, Result, anyhow};
use landlock::{
    Access, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::threads::{CANT_START, Standby};
use super::{Confinement, LandlockVersion, Launch, broker, seccomp};

const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];
/// Holds the command back until its standard input closes. By then the thread that started it,
/// which it could otherwise reach, has ended.
const WAIT_FOR_START: [&str; 4] = ["/bin/sh", "-c", r#"read -r _; exec "$@" </dev/null"#, "sh"];

/// The rules bind a thread and all that it starts. So a short-lived thread starts the command, and
/// the supervisor stays outside: able to serve the command, and out of its reach.
pub fn spawn(
    launch: &Launch,
    confinement: &Confinement,
    version: LandlockVersion,
) -> Result<Child> {
    drop_capabilities()?;
    let writable = confinement.writable_paths();
    // The broker acts for the command, so it must start after the capabilities have gone.
    let sockets = confinement.network.clone();
    let broker = Standby::start(move |listener| broker::serve(&listener, &writable, &sockets))?;
    let mut command = launch.command(&WAIT_FOR_START)?;
    // A process can join any group of its session, and in the supervisor's it could signal that.
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let confine = || {
        restrict(confinement, version).context("the kernel refuses Landlock's rules")?;
        seccomp::apply(&confinement.network)?;
        let listener = seccomp::apply_without_namespaces(&confinement.network, version)?;
        let child = command.stdin(Stdio::piped()).spawn()?;
        anyhow::Ok((listener, child))
    };
    let (listener, mut child) = thread::scope(|scope| {
        let confined = thread::Builder::new()
            .spawn_scoped(scope, confine)
            .context(CANT_START)?;
        confined
            .join()
            .map_err(|_| anyhow!("the sandbox crashed"))?
    })?;
    broker.give(listener);
    drop(child.stdin.take());
    Ok(child)
}

/// Root keeps its user id, but none of its powers. This binds the calling thread, and the threads
/// that it starts afterwards.
fn drop_capabilities() -> Result<()> {
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    Ok(set_capabilities(None, none)?)
}

/// A kernel that would ignore any rule is refused.
fn restrict(confinement: &Confinement, version: LandlockVersion) -> Result<()> {
    let abi = version.abi();
    let read = AccessFs::from_read(abi);
    let all = AccessFs::from_all(abi);
    let mut grants = vec![("/proc", read)];
    grants.extend(DEVICES.map(|device| (device, all)));
    for place in &confinement.places {
        let access = if place.is_writable { all } else { read };
        grants.push((place.real.as_str(), access));
    }
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?;
    if version.bounds_signals() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let mut rules = ruleset.create()?;
    for (path, mut access) in grants {
        // A place that has gone since it was listed is simply not granted.
        let Ok(place) = PathFd::new(path) else {
            continue;
        };
        if !Path::new(path).is_dir() {
            access &= AccessFs::from_file(abi);
        }
        rules = rules.add_rule(PathBeneath::new(place, access))?;
    }
    rules.restrict_self()?;
    Ok(())
}
