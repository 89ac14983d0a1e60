//! This program again, as the parent of one command. It holds the command's tree to its quotas, and
//! outlives the runtime just long enough to end that tree.

use std::fs::{File, Permissions};
use std::io::{Read, Write, stdin};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use super::threads::{self, Standby};
use super::tree::Finder;
use super::{Breach, Confinement, Input, Launch, Place};

/// The one argument that makes this program a supervisor. Its [`Launch`] comes as a line of JSON on
/// standard input.
pub const FLAG: &str = "--supervise";

/// How many times, a millisecond apart, the command's leftovers are killed. Only a process that is
/// another user's, or stuck in the kernel, outlasts that.
const MOST_KILL_ROUNDS: usize = 3_000;
/// How long a program whose input has closed gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);
/// Runs a command on the saved input, and shows its standard error only if it fails.
const WITH_GIVEN_INPUT: &str = concat!(
    r#""$@" <"$TMPDIR/.input" 2>"$TMPDIR/.errors" || "#,
    r#"{ status=$?; cat "$TMPDIR/.errors"; exit $status; }"#
);
/// How many levels of the temporary folder are made deletable.
const DEEPEST_FOLDER: usize = 100;

/// Why the command is over.
enum Cause {
    Exited(ExitStatus),
    OverQuota(Breach),
    /// The runtime has closed the pipe, or died.
    PipeClosed,
}

pub fn supervise() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let mut line = String::new();
    stdin().read_line(&mut line)?;
    let mut launch: Launch = serde_json::from_str(&line)?;
    // In a new session the command has no terminal to type into, and the owner's Ctrl-C goes to
    // the runtime alone.
    rustix::process::setsid()?;
    // Whatever the command orphans comes to us, so that nothing gets away by forking twice.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let scratch = tempfile::Builder::new()
        .prefix("orchestrator-")
        .tempdir()
        .context("can't make a temporary folder")?;
    let scratch_path = Utf8PathBuf::try_from(scratch.path().canonicalize()?)?;
    launch.use_scratch(&scratch_path)?;

    // Whichever cause is sent first counts.
    let (end, ended) = mpsc::channel();
    let writer = relay_input(&launch.input, end.clone())?;
    let exited = end.clone();
    let waiter = Standby::start(move |command| {
        let _ = exited.send(wait_for(command).map_or(Cause::PipeClosed, Cause::Exited));
    })?;
    let report = move |breach| {
        let _ = end.send(Cause::OverQuota(breach));
    };
    let ballast = match &launch.quotas {
        Some(quotas) => quotas.enforce(&launch, report)?,
        None => None,
    };

    let mut child = spawn(&launch, &scratch_path)?;
    let command = Pid::from_child(&child);
    if let Some((writer, input)) = writer.zip(child.stdin.take()) {
        writer.give(input);
    }
    waiter.give(command);
    let cause = ended.recv().unwrap_or(Cause::PipeClosed);
    end_tree(command);
    drop(ballast);
    make_deletable(scratch.path(), DEEPEST_FOLDER);
    report_end(cause, &launch.input)
}

/// Tells the runtime why the command is over, by the exit code and on standard error.
fn report_end(cause: Cause, input: &Input) -> Result<ExitCode> {
    match cause {
        Cause::Exited(status) => return Ok(exit_code(status)),
        // A server shares this standard error, which is then read as words.
        Cause::OverQuota(breach) if matches!(input, Input::Piped) => eprintln!("{breach}"),
        Cause::OverQuota(breach) => eprintln!("{}", serde_json::to_string(&breach)?),
        Cause::PipeClosed => {}
    }
    Ok(ExitCode::from(u8::MAX))
}

/// Waits for the command. The orphans that end meanwhile are reaped, or they would count against
/// its quota.
fn wait_for(command: Pid) -> Option<ExitStatus> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == command => {
                return Some(ExitStatus::from_raw(status.as_raw()));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return None,
        }
    }
}

/// The code that a shell would give.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.map_or(u8::MAX, |code| code as u8))
}

fn spawn(launch: &Launch, scratch: &Utf8Path) -> Result<Child> {
    let Some(confinement) = &launch.confinement else {
        let child = launch.command(&[])?.process_group(0).spawn();
        return child.with_context(|| format!("can't run {}", launch.words[0]));
    };
    spawn_confined(launch, confinement, scratch)
}

#[cfg(target_os = "linux")]
fn spawn_confined(launch: &Launch, confinement: &Confinement, scratch: &Utf8Path) -> Result<Child> {
    close_descriptors_on_exec()?;
    match &confinement.sandbox {
        super::Sandbox::Bubblewrap(bwrap) => {
            super::bubblewrap::spawn(bwrap, launch, confinement, scratch)
        }
        super::Sandbox::Landlock(version) => super::landlock::spawn(launch, confinement, *version),
    }
}

#[cfg(not(target_os = "linux"))]
fn spawn_confined(_: &Launch, _: &Confinement, _: &Utf8Path) -> Result<Child> {
    anyhow::bail!("it needs Linux")
}

/// Whatever the runtime's own parent left open must not be handed on to the command.
#[cfg(target_os = "linux")]
fn close_descriptors_on_exec() -> Result<()> {
    // SAFETY: the call takes only numbers, and marks descriptors without closing any.
    let result = unsafe {
        libc::syscall(
            libc::SYS_close_range,
            3,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        )
    };
    if result != 0 {
        return Err(std::io::Error::last_os_error()).context("it needs Linux 5.11 or later");
    }
    Ok(())
}

impl Launch {
    /// Gives the command its temporary folder, and saves its input there.
    fn use_scratch(&mut self, scratch: &Utf8Path) -> Result<()> {
        if self.has_scratch {
            self.env.push(("HOME".into(), scratch.to_string()));
            self.env.push(("TMPDIR".into(), scratch.to_string()));
        }
        if let Input::Given(text) = &self.input {
            File::create(scratch.join(".input"))?.write_all(text.as_bytes())?;
            let wrapper = ["/bin/sh", "-c", WITH_GIVEN_INPUT, "sh"];
            self.words.splice(..0, wrapper.map(String::from));
        }
        if let Some(confinement) = &mut self.confinement {
            confinement.places.push(Place::writable(scratch.to_owned()));
        }
        Ok(())
    }

    /// The command, with a wrapper's words in front of its own. The caller must give it a process group
    /// of its own.
    pub(super) fn command(&self, wrapper: &[&str]) -> Result<Command> {
        let mut words = wrapper
            .iter()
            .copied()
            .chain(self.words.iter().map(String::as_str));
        let mut command = Command::new(words.next().context("the command is empty")?);
        command
            .args(words)
            .current_dir(&self.folder)
            .env_clear()
            .envs(self.env.iter().cloned());
        match self.input {
            Input::Piped => command.stdin(Stdio::piped()),
            Input::None | Input::Given(_) => command
                .stdin(Stdio::null())
                .stderr(std::io::stdout().as_fd().try_clone_to_owned()?),
        };
        Ok(command)
    }
}

/// Reads standard input until the runtime closes it, and then says so to `end`.
///
/// For a command with piped input, it returns the thread that passes on what is read. That is a
/// thread of its own, so that the close is seen even if the command has stopped reading.
fn relay_input(input: &Input, end: Sender<Cause>) -> Result<Option<Standby<ChildStdin>>> {
    let (sender, pieces) = mpsc::channel::<Vec<u8>>();
    let mut writer = None;
    let mut grace = Duration::ZERO;
    if let Input::Piped = input {
        grace = GRACE;
        writer = Some(Standby::start(move |mut command: ChildStdin| {
            for piece in pieces {
                if command.write_all(&piece).is_err() {
                    break;
                }
            }
        })?);
    }
    threads::start(move || {
        let mut buffer = [0; 8 << 10];
        while let Ok(length @ 1..) = stdin().read(&mut buffer) {
            // What the command no longer takes is dropped.
            let _ = sender.send(buffer[..length].to_vec());
        }
        drop(sender);
        std::thread::sleep(grace);
        let _ = end.send(Cause::PipeClosed);
    })?;
    Ok(writer)
}

/// Kills the command's process group, and then whatever left that group. Each process that dies
/// hands its children to the supervisor, so this goes on until there are none.
fn end_tree(group: Pid) {
    let _ = kill_process_group(group, Signal::KILL);
    let mut finder = Finder::default();
    for _ in 0..MOST_KILL_ROUNDS {
        if !reap_children() {
            return;
        }
        finder.kill_all();
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Reaps the children that have ended. Returns whether any is still alive.
fn reap_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// A read-only folder, such as Go's caches leave, would keep the temporary one from being deleted.
fn make_deletable(folder: &Path, depth: usize) {
    let _ = std::fs::set_permissions(folder, Permissions::from_mode(0o700));
    if depth == 0 {
        return;
    }
    let Ok(entries) = std::fs::read_dir(folder) else {
        return;
    };
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_deletable(&entry.path(), depth - 1);
        }
    }
}
