//! This program again, as the parent of one command. It outlives the runtime just long enough to
//! end the command's tree.

use std::fs::{File, Permissions};
use std::io::{Read, Write, stdin};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};

use super::{Cell, Input, Launch, Place};
use crate::store;

/// The one argument that makes this program a supervisor. Its orders come as a line on standard
/// input.
pub const FLAG: &str = "--supervise";

/// Only a process that is another user's, or stuck in the kernel, outlasts so many rounds of a
/// millisecond.
const MOST_ROUNDS: usize = 3_000;
/// For a program whose input has closed to end by itself.
const GRACE: Duration = Duration::from_secs(2);
const ASK: &str = r#""$@" <"$TMPDIR/.input" 2>"$TMPDIR/.errors" || { status=$?; cat "$TMPDIR/.errors"; exit $status; }"#;
const DEEPEST: usize = 100;

pub fn supervise() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let mut orders = String::new();
    stdin().read_line(&mut orders)?;
    let mut launch: Launch = serde_json::from_str(&orders)?;
    // No terminal to type into, and the owner's Ctrl-C goes to the runtime alone.
    rustix::process::setsid()?;
    // Whatever the command orphans comes to us, so that nothing gets away by forking twice.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let scratch = tempfile::Builder::new()
        .prefix("orchestrator-")
        .tempdir()
        .context("can't make a temporary folder")?;
    let private = Utf8PathBuf::try_from(scratch.path().canonicalize()?)?;
    if launch.has_scratch {
        launch
            .env
            .extend(["HOME", "TMPDIR"].map(|name| (name.into(), private.to_string())));
    }
    if let Input::Given(text) = &launch.input {
        File::create(private.join(".input"))?.write_all(text.as_bytes())?;
        launch
            .words
            .splice(..0, ["/bin/sh", "-c", ASK, "sh"].map(String::from));
    }
    let mut child = match launch.cell.take() {
        None => launch
            .command(&[])?
            .spawn()
            .with_context(|| format!("can't run {}", launch.words[0]))?,
        Some(mut cell) => {
            cell.places.push(Place {
                real: private.clone(),
                known_as: private.clone(),
                is_writable: true,
            });
            confined(&launch, cell, &private)?
        }
    };

    let group = Pid::from_child(&child);
    let (exited, ended) = mpsc::channel();
    let let_go = exited.clone();
    let input = child.stdin.take();
    std::thread::spawn(move || exited.send(child.wait().ok()));
    std::thread::spawn(move || {
        if let Some(input) = input {
            relay(input);
            std::thread::sleep(GRACE);
        }
        let_go.send(
            std::io::copy(&mut stdin(), &mut std::io::sink())
                .ok()
                .and(None),
        )
    });
    let status = ended.recv()?;
    end_tree(group);
    unlock(scratch.path(), DEEPEST);
    let code =
        status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    Ok(ExitCode::from(code.unwrap_or(255) as u8))
}

#[cfg(target_os = "linux")]
fn confined(launch: &Launch, cell: Cell, scratch: &camino::Utf8Path) -> Result<Child> {
    // Whatever the runtime's own parent left open must not be handed on.
    // SAFETY: the call takes only numbers, and marks descriptors without closing any.
    if unsafe {
        libc::syscall(
            libc::SYS_close_range,
            3,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        )
    } != 0
    {
        return Err(std::io::Error::last_os_error()).context("it needs Linux 5.11 or later");
    }
    match cell.sandbox.clone() {
        super::Sandbox::Bubblewrap(bwrap) => {
            super::bubblewrap::spawn(&bwrap, launch, cell, scratch)
        }
        super::Sandbox::Landlock => super::landlock::spawn(launch, cell),
    }
}

#[cfg(not(target_os = "linux"))]
fn confined(_: &Launch, _: Cell, _: &camino::Utf8Path) -> Result<Child> {
    anyhow::bail!("it needs Linux")
}

impl Launch {
    /// The command, with a wrapper's words in front of its own.
    pub(super) fn command(&self, wrapper: &[String]) -> Result<Command> {
        let mut words = wrapper.iter().chain(&self.words);
        let mut command = Command::new(words.next().context("the command is empty")?);
        command
            .args(words)
            .current_dir(&self.folder)
            .env_clear()
            .envs(self.env.iter().cloned())
            .process_group(0);
        match self.input {
            Input::Piped => command.stdin(Stdio::piped()),
            _ => command
                .stdin(Stdio::null())
                .stderr(std::io::stdout().as_fd().try_clone_to_owned()?),
        };
        Ok(command)
    }
}

/// Until the runtime lets go, which it must be seen to do even if the program has stopped reading.
fn relay(mut input: ChildStdin) {
    let (send, pieces) = mpsc::channel::<Vec<u8>>();
    std::thread::spawn(move || pieces.iter().try_for_each(|piece| input.write_all(&piece)));
    let mut buffer = [0; 8 << 10];
    while let Ok(length @ 1..) = stdin().read(&mut buffer)
        && send.send(buffer[..length].to_vec()).is_ok()
    {}
}

/// Each death hands us that process's children, until there are none.
fn end_tree(group: Pid) {
    let _ = kill_process_group(group, Signal::KILL);
    for _ in 0..MOST_ROUNDS {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) => return,
            }
        }
        for child in children() {
            let _ = kill_process(child, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A read-only folder, such as Go's caches leave, would keep the temporary one from being deleted.
fn unlock(folder: &Path, depth: usize) {
    let _ = std::fs::set_permissions(folder, Permissions::from_mode(0o700));
    let inside = std::fs::read_dir(folder).into_iter().flatten().flatten();
    inside
        .filter(|entry| depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| unlock(&entry.path(), depth - 1));
}

fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |folder: &Utf8PathBuf| {
        let pid = Pid::from_raw(folder.file_name()?.parse().ok()?)?;
        // A process chooses the name in brackets, which may hold any bytes.
        let stat = String::from_utf8_lossy(&std::fs::read(folder.join("stat")).ok()?).into_owned();
        (stat.rsplit_once(')')?.1.split_whitespace().nth(1)? == own).then_some(pid)
    };
    store::list("/proc".into())
        .unwrap_or_default()
        .iter()
        .filter_map(child)
        .collect()
}
