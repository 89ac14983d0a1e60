//! Building seccomp filters, and putting them in force for the calling thread.

use std::collections::BTreeMap;
use std::os::fd::{FromRawFd, OwnedFd};

use anyhow::Result;
use libc::c_long;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

/// The calls that a filter catches. A call is caught if any of its rules holds, or if it has none.
pub type Calls = BTreeMap<c_long, Vec<SeccompRule>>;

/// What a signal does to a call that the listener has taken up and not yet answered.
#[derive(Clone, Copy)]
pub enum OnSignal {
    Interrupt,
    /// The call goes on, unless the signal is fatal. This needs Linux 5.19.
    Wait,
}

/// Makes these calls fail with this error.
pub fn refuse(calls: Calls, errno: i32) -> Result<()> {
    let program = compile(calls, SeccompAction::Errno(errno as u32))?;
    Ok(apply_filter(&program)?)
}

/// Has the kernel hand these calls to the listener that is returned.
pub fn listen_for(calls: Calls, on_signal: OnSignal) -> Result<OwnedFd> {
    let waiting = match on_signal {
        OnSignal::Interrupt => 0,
        OnSignal::Wait => libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
    };
    // seccompiler has no action for a listener, so another stands in for it.
    let mut program = compile(calls, SeccompAction::Trace(0))?;
    let stand_in = instruction(libc::BPF_RET, libc::SECCOMP_RET_TRACE);
    for step in &mut program {
        if *step == stand_in {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    let program = libc::sock_fprog {
        len: program.len().try_into()?,
        filter: program.as_mut_ptr().cast(),
    };
    // SAFETY: the two `sock_filter` types have the same layout, and the kernel copies the program
    // before it returns.
    match unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | waiting,
            &program,
        )
    } {
        ..0 => Err(std::io::Error::last_os_error().into()),
        // SAFETY: the descriptor is new, and nothing else owns it.
        listener => Ok(unsafe { OwnedFd::from_raw_fd(listener.try_into()?) }),
    }
}

/// Catches these calls whatever their arguments.
pub fn always(calls: &[c_long]) -> Calls {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// A rule that holds if all its conditions do. Each is an argument's position, a comparison and a
/// value.
pub fn when(conditions: &[(u8, SeccompCmpOp, u64)]) -> Result<SeccompRule> {
    let condition = |(position, test, value): &(u8, SeccompCmpOp, u64)| {
        SeccompCondition::new(*position, SeccompCmpArgLen::Dword, test.clone(), *value)
    };
    Ok(SeccompRule::new(
        conditions.iter().map(condition).collect::<Result<_, _>>()?,
    )?)
}

/// A call of another architecture, such as a 32-bit one, ends the process.
fn compile(calls: Calls, action: SeccompAction) -> Result<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, action, architecture)?;
    Ok(filter.try_into()?)
}

pub fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}
