//! The filters that stand in for what an older version of Landlock can't bound.

use anyhow::Result;
use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};

use super::filter::{Calls, always, refuse, when};
use crate::sandbox::{LandlockVersion, signals};

/// The calls that open a file, each with the position of its flags.
const OPENING_CALLS: &[(c_long, u8)] = &[
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
    (libc::SYS_openat, 2),
    (libc::SYS_open_by_handle_at, 2),
];
/// The bits of those flags that say whether to read or write. With both set, a file is opened for
/// neither, and Landlock checks nothing.
const ACCESS_MODE: u64 = 0b11;

const F_SETOWN_EX: u64 = 15;
const FIOSETOWN: u64 = 0x8901;
const SIOCSPGRP: u64 = 0x8902;

/// The `ioctl` requests that ordinary programs make. Each only asks, or changes a descriptor or a file
/// that is open for writing.
const HARMLESS_REQUESTS: [u64; 22] = [
    libc::FIOCLEX as _,
    libc::FIONCLEX as _,
    libc::FIONBIO as _,
    libc::FIONREAD as _,
    libc::TCGETS as _,
    libc::TCGETS2 as _,
    libc::TIOCGPGRP as _,
    libc::TIOCGWINSZ as _,
    libc::TIOCOUTQ as _,
    libc::FICLONE as _,
    libc::FICLONERANGE as _,
    libc::FS_IOC_GETFLAGS as _,
    FS_IOC_FIEMAP,
    libc::SIOCGIFADDR as _,
    libc::SIOCGIFBRDADDR as _,
    libc::SIOCGIFCONF as _,
    libc::SIOCGIFFLAGS as _,
    libc::SIOCGIFHWADDR as _,
    libc::SIOCGIFINDEX as _,
    libc::SIOCGIFMTU as _,
    libc::SIOCGIFNAME as _,
    libc::SIOCGIFNETMASK as _,
];
const FS_IOC_FIEMAP: u64 = 0xc020_660b;

/// Refuses what can't be let through, and returns the calls that the supervisor must make instead.
pub fn close_gaps(version: LandlockVersion) -> Result<Calls> {
    let mut brokered = Calls::new();
    if !version.bounds_truncation() {
        refuse_truncation_on_opening()?;
        // `ftruncate` needs nothing, since it takes a file that Landlock let be opened for writing.
        brokered.extend(always(&[libc::SYS_truncate]));
    }
    if !version.bounds_device_requests() {
        // A filter can't tell a device from a file, so this binds both.
        let other_request = when(&HARMLESS_REQUESTS.map(|request| (1, Ne, request as u32 as u64)))?;
        let calls = Calls::from([(libc::SYS_ioctl, vec![other_request])]);
        refuse(calls, libc::ENOTTY)?;
    }
    if !version.bounds_signals() {
        refuse_signals_through_descriptors()?;
        brokered.extend(always(signals::CALLS));
    }
    Ok(brokered)
}

/// The kernel empties a file that is opened with `O_TRUNC`, even if that is not for writing.
fn refuse_truncation_on_opening() -> Result<()> {
    let truncate = libc::O_TRUNC as u64;
    let mut calls = Calls::new();
    for (call, flags) in OPENING_CALLS {
        let in_mode = |mode| when(&[(*flags, MaskedEq(truncate | ACCESS_MODE), truncate | mode)]);
        let not_for_writing = vec![in_mode(libc::O_RDONLY as u64)?, in_mode(ACCESS_MODE)?];
        calls.insert(*call, not_for_writing);
    }
    refuse(calls, libc::EACCES)?;
    // This one keeps its flags where no filter sees them. Told that it is absent, programs use `openat`.
    refuse(always(&[libc::SYS_openat2]), libc::ENOSYS)
}

/// The kernel can be told to signal any process when a descriptor is ready. For a terminal it picks the
/// foreground processes by itself.
fn refuse_signals_through_descriptors() -> Result<()> {
    let command = |number| when(&[(1, Eq, number)]);
    let asynchronous = libc::O_ASYNC as u64;
    let by_fcntl = vec![
        command(libc::F_SETOWN as u64)?,
        command(F_SETOWN_EX)?,
        when(&[
            (1, Eq, libc::F_SETFL as u64),
            (2, MaskedEq(asynchronous), asynchronous),
        ])?,
    ];
    let by_ioctl = vec![
        command(FIOSETOWN)?,
        command(SIOCSPGRP)?,
        command(libc::FIOASYNC as u32 as u64)?,
    ];
    let calls = Calls::from([(libc::SYS_fcntl, by_fcntl), (libc::SYS_ioctl, by_ioctl)]);
    refuse(calls, libc::EPERM)?;
    // The descriptor could be swapped after a check. Told that the call is absent, programs use `kill`.
    refuse(always(&[libc::SYS_pidfd_send_signal]), libc::ENOSYS)
}
