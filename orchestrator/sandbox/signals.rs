//! Sending signals on behalf of a command, where Landlock is too old to keep them in.
//!
//! The command's own call goes ahead only if it can reach nothing outside the command. Otherwise the id
//! that it names could pass to a stranger between the check and the call. So the supervisor takes hold
//! of the process, checks that it is the command's, and signals that very process.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use libc::{SYS_kill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_tgkill, SYS_tkill, c_long};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, getpid, pidfd_open};

use super::broker::Answer;
use super::{proc, tree};
use crate::clock;

pub const CALLS: &[c_long] = &[
    SYS_kill,
    SYS_tkill,
    SYS_tgkill,
    SYS_rt_sigqueueinfo,
    SYS_rt_tgsigqueueinfo,
];

/// The signal that only asks whether a process is there.
const NO_SIGNAL: i32 = 0;
const LONGEST_WAIT_FOR_EFFECT: Duration = Duration::from_millis(50);

/// The thread that made a call.
struct Sender {
    thread: i32,
    process: i32,
    /// Whether it is in a process namespace that the command made, where ids name no stranger.
    has_own_namespace: bool,
}

/// Answers one of [`CALLS`], whose arguments are as the kernel got them from this thread.
pub fn send(thread: i32, call: c_long, arguments: [u64; 6]) -> Result<Answer, Errno> {
    let sender = Sender::read(thread).ok_or(Errno::PERM)?;
    let target = arguments[0] as i32;
    let signal = arguments[1] as i32;
    let is_for_itself = if call == SYS_tkill {
        target == sender.thread
    } else {
        target == sender.process
    };
    // A target of 0 is the sender's own group, which lies in a session of the command's.
    if is_for_itself || target == 0 || sender.has_own_namespace {
        return Ok(Answer::GoAhead);
    }
    if call == SYS_kill {
        send_to_all(&processes_meant(&sender, target)?, signal)?;
    } else if call == SYS_tkill {
        send_to_thread(sender.process, target, signal)?;
    } else {
        // These pick a thread of another process or carry a value, which ordinary work doesn't need.
        return Err(Errno::PERM);
    }
    Ok(Answer::Done)
}

impl Sender {
    fn read(thread: i32) -> Option<Self> {
        let depth = |id: i32| {
            let ids = proc::field(&format!("{id}/status"), "NSpid");
            ids.map(|ids| ids.split_whitespace().count())
        };
        let supervisors_depth = depth(getpid().as_raw_pid());
        Some(Self {
            thread,
            process: proc::field(&format!("{thread}/status"), "Tgid")?
                .parse()
                .ok()?,
            has_own_namespace: depth(thread)
                .zip(supervisors_depth)
                .is_some_and(|(senders, supervisors)| senders > supervisors),
        })
    }
}

/// The processes that `kill` means by a number other than 0.
fn processes_meant(sender: &Sender, target: i32) -> Result<Vec<Pid>, Errno> {
    let id = target.checked_abs().and_then(Pid::from_raw);
    let id = id.ok_or(Errno::SRCH)?;
    Ok(match target {
        1.. => vec![id],
        -1 => {
            let everyone = tree::Finder::default().find();
            let others = everyone
                .ids()
                .filter(|id| id.as_raw_pid() != sender.process);
            others.collect()
        }
        _ => tree::members_of_group(id),
    })
}

/// As with `kill`, it is enough that one of them gets the signal.
fn send_to_all(processes: &[Pid], signal: i32) -> Result<(), Errno> {
    let mut failure = Errno::SRCH;
    let mut reached = Vec::new();
    for id in processes {
        match hold(*id).and_then(|process| send_to_process(&process, signal)) {
            Ok(()) => reached.push(*id),
            Err(errno) => failure = errno,
        }
    }
    if reached.is_empty() {
        return Err(failure);
    }
    if signal != NO_SIGNAL {
        wait_for_effect(&reached);
    }
    Ok(())
}

/// A descriptor of the process, if it is the command's. Should the id pass to another process after the
/// descriptor is made, a signal reaches neither.
fn hold(id: Pid) -> Result<OwnedFd, Errno> {
    let process = pidfd_open(id, PidfdFlags::empty()).map_err(|_| Errno::SRCH)?;
    match tree::includes(id) {
        Some(true) => Ok(process),
        Some(false) => Err(Errno::PERM),
        None => Err(Errno::SRCH),
    }
}

/// A child that ends signals its parent, and that would make the parent's next `kill` fail if it came
/// before the supervisor had taken that call up. So the parent is held until the child has reacted.
fn wait_for_effect(processes: &[Pid]) {
    let began = clock::instant();
    while processes.iter().any(|id| tree::is_busy(*id)) && began.elapsed() < LONGEST_WAIT_FOR_EFFECT
    {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn send_to_process(process: &OwnedFd, signal: i32) -> Result<(), Errno> {
    let no_details = std::ptr::null::<libc::siginfo_t>();
    let descriptor = process.as_raw_fd();
    // SAFETY: the call reads no memory. rustix's wrapper can't take every signal.
    outcome(unsafe {
        libc::syscall(
            libc::SYS_pidfd_send_signal,
            descriptor,
            signal,
            no_details,
            0,
        )
    })
}

/// The kernel refuses a thread that is not of this process.
fn send_to_thread(process: i32, thread: i32, signal: i32) -> Result<(), Errno> {
    // SAFETY: the call takes only numbers.
    outcome(unsafe { libc::syscall(SYS_tgkill, process, thread, signal) })
}

fn outcome(returned: c_long) -> Result<(), Errno> {
    match returned {
        0 => Ok(()),
        _ => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::PERM)),
    }
}
