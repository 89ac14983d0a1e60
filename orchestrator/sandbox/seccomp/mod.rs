//! The system calls that a command may not make, since neither a mount nor Landlock can bound them.

mod filter;
mod older_landlock;

use std::os::fd::OwnedFd;

use anyhow::Result;
use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{apply_filter, sock_filter};

use self::filter::{Calls, OnSignal, always, instruction, listen_for, refuse, when};
use super::{LandlockVersion, Sockets, broker};

/// These filters take account of every call up to this number. Later ones, and x32's aliases, are
/// made to seem absent, so that programs fall back on older ones.
const LAST_KNOWN_CALL: u32 = 451;
/// The bits of a socket's type that are not flags.
const SOCK_TYPE_MASK: u64 = 0xf;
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

const SHARED_MEMORY_CALLS: &[c_long] = &[
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
];
const MESSAGE_QUEUE_CALLS: &[c_long] = &[
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];
const ATTRIBUTE_CALLS: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

/// What both sandboxes need: no way to a Unix socket, the kernel's keyrings, or io_uring, which no
/// filter sees into.
pub fn apply(sockets: &Sockets) -> Result<()> {
    let mut calls = always(&[
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ]);
    match sockets {
        Sockets::Listed { .. } => calls.extend(all_but_outgoing_tcp()?),
        Sockets::Nowhere => calls.extend(always(&[libc::SYS_socket])),
        Sockets::Anywhere => {
            let allowed = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
            let other_family = when(&allowed.map(|family| (0, Ne, family as u64)))?;
            calls.insert(libc::SYS_socket, vec![other_family]);
        }
    }
    // One of a pair of datagram sockets can still send to any address.
    let of_type = |kind| when(&[(1, MaskedEq(SOCK_TYPE_MASK), kind as u64)]);
    let datagrams = vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?];
    calls.insert(libc::SYS_socketpair, datagrams);
    refuse(calls, libc::EPERM)?;
    hide_unknown_calls()
}

/// Leaves `connect`, on a TCP socket, as the only way to reach anything or be reached.
fn all_but_outgoing_tcp() -> Result<Calls> {
    let mut other_sockets = vec![
        when(&[(0, Ne, libc::AF_INET as u64)])?,
        when(&[(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP as u64)])?,
    ];
    for kind in (0..=SOCK_TYPE_MASK).filter(|kind| *kind != libc::SOCK_STREAM as u64) {
        other_sockets.push(when(&[(1, MaskedEq(SOCK_TYPE_MASK), kind)])?);
    }
    // With this flag, sending makes a connection.
    let fast_open = libc::MSG_FASTOPEN as u64;
    let opens = |position| anyhow::Ok(vec![when(&[(position, MaskedEq(fast_open), fast_open)])?]);
    Ok(Calls::from([
        (libc::SYS_socket, other_sockets),
        (libc::SYS_listen, Vec::new()),
        (libc::SYS_sendto, opens(3)?),
        (libc::SYS_sendmsg, opens(2)?),
        (libc::SYS_sendmmsg, opens(3)?),
    ]))
}

/// Has the kernel hand each `connect` to the listener that is returned.
pub fn listen_for_connections() -> Result<OwnedFd> {
    listen_for(always(&[libc::SYS_connect]), OnSignal::Interrupt)
}

/// seccompiler can't compare a call's number with a bound, so this filter is written by hand.
fn hide_unknown_calls() -> Result<()> {
    let load_number = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0);
    let skip_one_if_known = sock_filter {
        jf: 1,
        ..instruction(libc::BPF_JMP | libc::BPF_JGT, LAST_KNOWN_CALL)
    };
    let absent = instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32);
    let allow = instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW);
    Ok(apply_filter(&[
        load_number,
        skip_one_if_known,
        absent,
        allow,
    ])?)
}

/// What Landlock needs besides: no changes to the owners and attributes of files, or to other
/// processes' limits and shared memory. Changes of mode and time go to the listener that is
/// returned, and so do connections to listed hosts and what this version can't bound, since a process
/// can have only one.
pub fn apply_without_namespaces(sockets: &Sockets, version: LandlockVersion) -> Result<OwnedFd> {
    let mut calls = always(&[libc::SYS_fchown, libc::SYS_fchownat]);
    calls.extend(always(OLD_METADATA_CALLS));
    calls.extend(always(SHARED_MEMORY_CALLS));
    calls.extend(always(MESSAGE_QUEUE_CALLS));
    // A process id of 0 means the caller itself.
    let of_another_process = when(&[(0, Ne, 0)])?;
    calls.insert(libc::SYS_prlimit64, vec![of_another_process]);
    let request = |number| when(&[(1, Eq, number)]);
    let flag_changes = vec![
        request(libc::FS_IOC_SETFLAGS as u32 as u64)?,
        request(FS_IOC_FSSETXATTR)?,
        request(FS_IOC_ENABLE_VERITY)?,
    ];
    calls.insert(libc::SYS_ioctl, flag_changes);
    refuse(calls, libc::EPERM)?;
    // An access list changes a file's mode. Told that there are none, programs use chmod.
    refuse(always(ATTRIBUTE_CALLS), libc::EOPNOTSUPP)?;
    let mut brokered = always(broker::CALLS);
    if let Sockets::Listed { .. } = sockets {
        brokered.extend(always(&[libc::SYS_connect]));
    }
    brokered.extend(older_landlock::close_gaps(version)?);
    // A signal that the supervisor sends must not interrupt the very call that asked for it.
    let on_signal = if version.bounds_signals() {
        OnSignal::Interrupt
    } else {
        OnSignal::Wait
    };
    listen_for(brokered, on_signal)
}
