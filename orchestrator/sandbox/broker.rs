//! Making the calls that the kernel hands to the supervisor: connections, changes to files' modes
//! and times and, under an older Landlock, truncation and signals.
//!
//! Landlock can't bound those changes, and git and cargo need them. So the
//! supervisor opens the file, looks where it is, and changes that open file. The command
//! can't swap it in between.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use camino::Utf8PathBuf;
use libc::{
    SECCOMP_IOCTL_NOTIF_RECV, SECCOMP_IOCTL_NOTIF_SEND, SYS_fchmod, SYS_fchmodat, SYS_utimensat,
    c_long, seccomp_notif, seccomp_notif_resp,
};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::{Sockets, connections, signals};

#[cfg(target_arch = "x86_64")]
pub const CALLS: &[c_long] = &[SYS_fchmod, SYS_fchmodat, SYS_utimensat, libc::SYS_chmod];
#[cfg(not(target_arch = "x86_64"))]
pub const CALLS: &[c_long] = &[SYS_fchmod, SYS_fchmodat, SYS_utimensat];

/// A null pointer in the caller's memory.
const NULL: u64 = 0;

/// What becomes of a call that is not refused.
pub enum Answer {
    /// The supervisor has made it.
    Done,
    /// The kernel is to make it. That is safe only if no argument can change its meaning meanwhile.
    GoAhead,
}

/// The process that made a call.
struct Caller<'a> {
    /// Its folder in `/proc`.
    proc: PathBuf,
    writable: &'a [Utf8PathBuf],
}

/// What a call means by a path that ends in a link.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Target,
    Itself,
}

/// Answers the command's calls until the listener fails.
pub fn serve(listener: &OwnedFd, writable: &[Utf8PathBuf], sockets: &Sockets) {
    loop {
        let call = match receive(listener) {
            Ok(call) => call,
            // A signal came, or the caller has died.
            Err(error) if matches!(error.raw_os_error(), Some(libc::EINTR | libc::ENOENT)) => {
                continue;
            }
            Err(_) => return,
        };
        let caller = Caller {
            proc: format!("/proc/{}", call.pid).into(),
            writable,
        };
        let number = call.data.nr.into();
        let result = if signals::CALLS.contains(&number) {
            signals::send(call.pid as i32, number, call.data.args)
        } else if number == libc::SYS_connect {
            let connected = caller.connect(listener, &call, sockets);
            connected.map(|()| Answer::Done)
        } else {
            let changed = caller.change_file(number, call.data.args);
            changed.map(|()| Answer::Done)
        };
        respond(listener, call.id, result);
    }
}

fn receive(listener: &OwnedFd) -> io::Result<seccomp_notif> {
    // SAFETY: the struct is plain numbers, and the kernel wants it zeroed.
    let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: the request fills exactly this struct.
    match unsafe { libc::ioctl(listener.as_raw_fd(), SECCOMP_IOCTL_NOTIF_RECV, &mut call) } {
        0 => Ok(call),
        _ => Err(io::Error::last_os_error()),
    }
}

fn respond(listener: &OwnedFd, id: u64, result: Result<Answer, Errno>) {
    let mut response = seccomp_notif_resp {
        id,
        val: 0,
        error: 0,
        flags: 0,
    };
    match result {
        Ok(Answer::Done) => {}
        Ok(Answer::GoAhead) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        Err(errno) => response.error = -errno.raw_os_error(),
    }
    // SAFETY: the request reads exactly this struct. It fails only if the caller has died.
    unsafe { libc::ioctl(listener.as_raw_fd(), SECCOMP_IOCTL_NOTIF_SEND, &response) };
}

impl Caller<'_> {
    fn connect(
        &self,
        listener: &OwnedFd,
        call: &seccomp_notif,
        sockets: &Sockets,
    ) -> Result<(), Errno> {
        let [descriptor, address, ..] = call.data.args;
        let stream = connections::open(
            sockets,
            &self.read(address, size_of::<libc::sockaddr_in>())?,
        )?;
        connections::hand_over(listener, call.id, &self.proc, descriptor as u32, &stream)
    }

    /// Makes `truncate` or one of [`CALLS`], whose arguments are as the kernel got them.
    fn change_file(&self, call: c_long, arguments: [u64; 6]) -> Result<(), Errno> {
        if call == SYS_utimensat {
            let [folder, path, times, flags, ..] = arguments;
            self.set_times(folder as i32, path, times, flags as i32)
        } else if call == libc::SYS_truncate {
            let [path, length, ..] = arguments;
            self.set_length(path, length)
        } else if call == SYS_fchmod {
            let [file, mode, ..] = arguments;
            self.set_mode(file as i32, NULL, mode)
        } else if call == SYS_fchmodat {
            let [folder, path, mode, ..] = arguments;
            self.set_mode(folder as i32, path, mode)
        } else {
            let [path, mode, ..] = arguments;
            self.set_mode(libc::AT_FDCWD, path, mode)
        }
    }

    fn set_mode(&self, from: i32, path: u64, mode: u64) -> Result<(), Errno> {
        let file = self.open(from, path, Link::Target)?;
        // The set-user-id and set-group-id bits are left out.
        let mode = Mode::from_raw_mode(mode as u32 & 0o1777);
        rustix::fs::chmod(proc_path(&file), mode)
    }

    fn set_length(&self, path: u64, length: u64) -> Result<(), Errno> {
        let file = self.open(libc::AT_FDCWD, path, Link::Target)?;
        match FileType::from_raw_mode(rustix::fs::fstat(&file)?.st_mode) {
            FileType::RegularFile => {}
            FileType::Directory => return Err(Errno::ISDIR),
            _ => return Err(Errno::INVAL),
        }
        // The kernel kills whoever goes over this limit, which would be the supervisor.
        let largest = getrlimit(Resource::Fsize).current;
        if largest.is_some_and(|largest| length > largest) {
            return Err(Errno::FBIG);
        }
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let writable = rustix::fs::open(proc_path(&file), flags, Mode::empty())?;
        rustix::fs::ftruncate(writable, length)
    }

    fn set_times(&self, from: i32, path: u64, times: u64, flags: i32) -> Result<(), Errno> {
        let link = if flags & libc::AT_SYMLINK_NOFOLLOW == 0 {
            Link::Target
        } else {
            Link::Itself
        };
        let file = self.open(from, path, link)?;
        let times = self.read_times(times)?;
        rustix::fs::utimensat(CWD, proc_path(&file), &times, AtFlags::empty())
    }

    /// Opens the file that the caller means by a descriptor and the address of a path, if it may
    /// write there. With no path, the descriptor is the file.
    fn open(&self, from: i32, address: u64, link: Link) -> Result<OwnedFd, Errno> {
        let mut path = match from {
            libc::AT_FDCWD => self.proc.join("cwd"),
            descriptor => self.proc.join(format!("fd/{descriptor}")),
        };
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        if address != NULL {
            let named = self.read_path(address)?;
            // The caller's `/proc/self` is not the supervisor's.
            path = match named.strip_prefix("/proc/self") {
                Ok(rest) => self.proc.join(rest),
                Err(_) => path.join(named),
            };
            flags.set(OFlags::NOFOLLOW, link == Link::Itself);
        }
        let file = rustix::fs::open(&path, flags, Mode::empty())?;
        let real = std::fs::read_link(proc_path(&file)).map_err(|_| Errno::PERM)?;
        if self.writable.iter().any(|place| real.starts_with(place)) {
            Ok(file)
        } else {
            Err(Errno::PERM)
        }
    }

    fn read_path(&self, address: u64) -> Result<PathBuf, Errno> {
        let bytes = self.read(address, libc::PATH_MAX as usize)?;
        let path = CStr::from_bytes_until_nul(&bytes).map_err(|_| Errno::NAMETOOLONG)?;
        Ok(OsStr::from_bytes(path.to_bytes()).into())
    }

    /// Reads the two `timespec`s at an address. No address means now.
    fn read_times(&self, address: u64) -> Result<Timestamps, Errno> {
        let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
        if address == NULL {
            return Ok(Timestamps {
                last_access: time(0, UTIME_NOW),
                last_modification: time(0, UTIME_NOW),
            });
        }
        let bytes = self.read(address, 4 * size_of::<i64>())?;
        let (&[accessed, accessed_ns, modified, modified_ns], _) = bytes.as_chunks() else {
            return Err(Errno::FAULT);
        };
        let number = i64::from_ne_bytes;
        Ok(Timestamps {
            last_access: time(number(accessed), number(accessed_ns)),
            last_modification: time(number(modified), number(modified_ns)),
        })
    }

    /// Reads up to so many bytes of the caller's memory.
    fn read(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; length];
        let read = File::open(self.proc.join("mem"))
            .and_then(|memory| memory.read_at(&mut bytes, address));
        bytes.truncate(read.map_err(|_| Errno::FAULT)?);
        Ok(bytes)
    }
}

/// A path that leads to this very file, whatever has become of its name.
fn proc_path(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
