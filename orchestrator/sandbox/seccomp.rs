//! The system calls that a command may not make, since neither a mount nor Landlock can bound them.

use std::collections::BTreeMap;
use std::os::fd::{FromRawFd, OwnedFd};

use anyhow::Result;
use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

use super::broker;

/// The calls were weighed up to this number. Later ones, and x32's aliases, seem not to exist, and
/// programs fall back.
const LAST_WEIGHED: u32 = 451;
const FS_IOC_FSSETXATTR: u64 = 0x401c_5820;
const FS_IOC_ENABLE_VERITY: u64 = 0x4080_6685;

#[cfg(target_arch = "x86_64")]
const OLD_METADATA_CALLS: &[c_long] = &[
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_METADATA_CALLS: &[c_long] = &[];

pub enum Sockets {
    None,
    Internet,
}

type Calls = BTreeMap<c_long, Vec<SeccompRule>>;

/// What both sandboxes need: no way to a Unix socket, the kernel's keyrings, or io_uring, which no
/// filter sees into.
pub fn apply(sockets: Sockets) -> Result<()> {
    let mut calls = always(&[
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ]);
    let others =
        [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| (0, Ne, family as u64));
    calls.insert(
        libc::SYS_socket,
        if let Sockets::Internet = sockets {
            vec![when(&others)?]
        } else {
            Vec::new()
        },
    );
    // One of a pair of datagram sockets can still send to any address.
    let datagrams =
        [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| when(&[(1, MaskedEq(0xf), kind as u64)]));
    calls.insert(
        libc::SYS_socketpair,
        datagrams.into_iter().collect::<Result<_>>()?,
    );
    apply_filter(&compile(calls, SeccompAction::Errno(libc::EPERM as u32))?)?;

    let number = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0);
    let is_later = sock_filter {
        jf: 1,
        ..instruction(libc::BPF_JMP | libc::BPF_JGT, LAST_WEIGHED)
    };
    let answer = |action| instruction(libc::BPF_RET, action);
    Ok(apply_filter(&[
        number,
        is_later,
        answer(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        answer(libc::SECCOMP_RET_ALLOW),
    ])?)
}

/// What Landlock needs besides: no changes to the owners and attributes of files, or to other
/// processes' limits and shared memory. Changes of mode and time go to the listener that is
/// returned.
pub fn apply_without_namespaces() -> Result<OwnedFd> {
    let memory = [
        libc::SYS_shmget,
        libc::SYS_shmat,
        libc::SYS_shmctl,
        libc::SYS_semget,
        libc::SYS_semop,
        libc::SYS_semtimedop,
        libc::SYS_semctl,
    ];
    let queues = [
        libc::SYS_msgget,
        libc::SYS_msgsnd,
        libc::SYS_msgrcv,
        libc::SYS_msgctl,
        libc::SYS_mq_open,
        libc::SYS_mq_unlink,
    ];
    let mut calls = always(
        &[
            &[libc::SYS_fchown, libc::SYS_fchownat],
            OLD_METADATA_CALLS,
            &memory,
            &queues,
        ]
        .concat(),
    );
    calls.insert(libc::SYS_prlimit64, vec![when(&[(0, Ne, 0)])?]);
    let flags = [
        libc::FS_IOC_SETFLAGS as u32 as u64,
        FS_IOC_FSSETXATTR,
        FS_IOC_ENABLE_VERITY,
    ];
    calls.insert(
        libc::SYS_ioctl,
        flags
            .iter()
            .map(|request| when(&[(1, Eq, *request)]))
            .collect::<Result<_>>()?,
    );
    apply_filter(&compile(calls, SeccompAction::Errno(libc::EPERM as u32))?)?;
    // An access list changes a file's mode. Told that there are none, programs use chmod.
    let set = [libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr];
    let remove = [
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
    ];
    apply_filter(&compile(
        always(&[set, remove].concat()),
        SeccompAction::Errno(libc::EOPNOTSUPP as u32),
    )?)?;

    // seccompiler has no action for a listener, so another stands in for it.
    let mut program = compile(always(broker::CALLS), SeccompAction::Trace(0))?;
    let stand_in = instruction(libc::BPF_RET, libc::SECCOMP_RET_TRACE);
    program
        .iter_mut()
        .filter(|step| **step == stand_in)
        .for_each(|step| step.k = libc::SECCOMP_RET_USER_NOTIF);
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
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &program,
        )
    } {
        ..0 => Err(std::io::Error::last_os_error().into()),
        // SAFETY: the descriptor is new, and nothing else owns it.
        listener => Ok(unsafe { OwnedFd::from_raw_fd(listener.try_into()?) }),
    }
}

fn always(calls: &[c_long]) -> Calls {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// All of these must hold, each of the argument in that place.
fn when(conditions: &[(u8, SeccompCmpOp, u64)]) -> Result<SeccompRule> {
    let condition = |(place, test, value): &(u8, SeccompCmpOp, u64)| {
        SeccompCondition::new(*place, SeccompCmpArgLen::Dword, test.clone(), *value)
    };
    Ok(SeccompRule::new(
        conditions.iter().map(condition).collect::<Result<_, _>>()?,
    )?)
}

/// A call of another architecture, such as a 32-bit one, ends the process.
fn compile(calls: Calls, action: SeccompAction) -> Result<BpfProgram> {
    Ok(SeccompFilter::new(
        calls,
        SeccompAction::Allow,
        action,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()?)
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}
