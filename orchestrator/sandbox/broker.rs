//! Changing files' modes and times on a command's behalf.
//!
//! Landlock can't bound these calls, and git and cargo need them. So the kernel hands each to the
//! supervisor, which opens the file, looks where it is, and changes that open file. The command
//! can't swap it in between.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use libc::{SYS_fchmod, SYS_fchmodat, SYS_utimensat, c_long, seccomp_notif, seccomp_notif_resp};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;

#[cfg(target_arch = "x86_64")]
pub const CALLS: &[c_long] = &[SYS_fchmod, SYS_fchmodat, SYS_utimensat, libc::SYS_chmod];
#[cfg(not(target_arch = "x86_64"))]
pub const CALLS: &[c_long] = &[SYS_fchmod, SYS_fchmodat, SYS_utimensat];

/// The process that made a call.
struct Caller<'a> {
    proc: PathBuf,
    writable: &'a [Utf8PathBuf],
}

pub fn serve(listener: &OwnedFd, writable: &[Utf8PathBuf]) {
    loop {
        // SAFETY: the struct is plain numbers, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request fills exactly this struct.
        if unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &mut call,
            )
        } != 0
        {
            match std::io::Error::last_os_error().raw_os_error() {
                // The caller has died.
                Some(libc::EINTR | libc::ENOENT) => continue,
                _ => return,
            }
        }
        let caller = Caller {
            proc: format!("/proc/{}", call.pid).into(),
            writable,
        };
        let error = caller
            .perform(call.data.nr.into(), call.data.args)
            .map_or_else(|errno| -errno.raw_os_error(), |()| 0);
        let answer = seccomp_notif_resp {
            id: call.id,
            val: 0,
            error,
            flags: 0,
        };
        // SAFETY: the request reads exactly this struct. It fails only if the caller has died.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &answer,
            )
        };
    }
}

impl Caller<'_> {
    fn perform(
        &self,
        call: c_long,
        [first, second, third, fourth, ..]: [u64; 6],
    ) -> Result<(), Errno> {
        let (file, mode) = if call == SYS_utimensat {
            let file = self.open(
                first as i32,
                second,
                fourth as i32 & libc::AT_SYMLINK_NOFOLLOW == 0,
            )?;
            return rustix::fs::utimensat(
                CWD,
                handle(&file),
                &self.times(third)?,
                AtFlags::empty(),
            );
        } else if call == SYS_fchmod {
            (self.open(first as i32, 0, true)?, second)
        } else if call == SYS_fchmodat {
            (self.open(first as i32, second, true)?, third)
        } else {
            (self.open(libc::AT_FDCWD, first, true)?, second)
        };
        // Never set-user-id.
        rustix::fs::chmod(handle(&file), Mode::from_raw_mode(mode as u32 & 0o1777))
    }

    /// The file that the caller means by a descriptor and the address of a path, if it may write
    /// there.
    fn open(&self, from: i32, address: u64, follows: bool) -> Result<OwnedFd, Errno> {
        let mut path = self.proc.join(if from == libc::AT_FDCWD {
            "cwd".into()
        } else {
            format!("fd/{from}")
        });
        if address != 0 {
            let bytes = self.read(address, libc::PATH_MAX as usize)?;
            let named = Path::new(OsStr::from_bytes(
                CStr::from_bytes_until_nul(&bytes)
                    .map_err(|_| Errno::NAMETOOLONG)?
                    .to_bytes(),
            ));
            path = named
                .strip_prefix("/proc/self")
                .map_or_else(|_| path.join(named), |own| self.proc.join(own));
        }
        let nofollow = if follows || address == 0 {
            OFlags::empty()
        } else {
            OFlags::NOFOLLOW
        };
        let file = rustix::fs::open(
            &path,
            OFlags::PATH | OFlags::CLOEXEC | nofollow,
            Mode::empty(),
        )?;
        let real = std::fs::read_link(handle(&file)).map_err(|_| Errno::PERM)?;
        if self.writable.iter().any(|place| real.starts_with(place)) {
            Ok(file)
        } else {
            Err(Errno::PERM)
        }
    }

    fn times(&self, address: u64) -> Result<Timestamps, Errno> {
        let bytes = if address == 0 {
            [0, UTIME_NOW, 0, UTIME_NOW].map(i64::to_ne_bytes).concat()
        } else {
            self.read(address, 32)?
        };
        let numbers: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|number| i64::from_ne_bytes(*number))
            .collect();
        let [a, b, c, d] = numbers[..] else {
            return Err(Errno::FAULT);
        };
        Ok(Timestamps {
            last_access: Timespec {
                tv_sec: a,
                tv_nsec: b,
            },
            last_modification: Timespec {
                tv_sec: c,
                tv_nsec: d,
            },
        })
    }

    /// Up to so many bytes of its memory.
    fn read(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; length];
        let read = File::open(self.proc.join("mem"))
            .and_then(|memory| memory.read_at(&mut bytes, address));
        bytes.truncate(read.map_err(|_| Errno::FAULT)?);
        Ok(bytes)
    }
}

/// A path that leads to this very file, whatever has become of its name.
fn handle(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
