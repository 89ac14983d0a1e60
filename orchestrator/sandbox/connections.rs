//! Connecting on behalf of a command that may reach only listed hosts.
//!
//! Neither sandbox can bound a connection by its address. So the kernel hands each `connect` to the
//! supervisor, which makes the connection itself and puts it in place of the command's socket. The
//! command's own call never goes ahead, so it can't swap the address after the check.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use libc::{SECCOMP_ADDFD_FLAG_SETFD, SECCOMP_IOCTL_NOTIF_ADDFD, seccomp_notif_addfd};
use rustix::io::Errno;

use super::Sockets;

/// The command's other connections wait meanwhile.
const TIME_TO_CONNECT: Duration = Duration::from_secs(10);

/// Connects to a `sockaddr_in`, if the command may.
pub fn open(sockets: &Sockets, sockaddr: &[u8]) -> Result<TcpStream, Errno> {
    let &[family_0, family_1, port_0, port_1, a, b, c, d, ..] = sockaddr else {
        return Err(Errno::INVAL);
    };
    let port = u16::from_be_bytes([port_0, port_1]);
    let address = SocketAddr::from(([a, b, c, d], port));
    let is_ipv4 = i32::from(u16::from_ne_bytes([family_0, family_1])) == libc::AF_INET;
    if !is_ipv4 || !is_allowed(sockets, address) {
        return Err(Errno::ACCESS);
    }
    TcpStream::connect_timeout(&address, TIME_TO_CONNECT)
        .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::TIMEDOUT))
}

fn is_allowed(sockets: &Sockets, address: SocketAddr) -> bool {
    let Sockets::Listed { proxy, hosts } = sockets else {
        return false;
    };
    let is_proxy = address.ip() == IpAddr::V4(Ipv4Addr::LOCALHOST) && address.port() == *proxy;
    is_proxy
        || hosts
            .iter()
            .any(|host| host.covers(&address.ip().to_string(), address.port()))
}

/// Puts a connection in place of the socket with this `descriptor`, in the process that made the call
/// `id`. `proc` is that process's folder in `/proc`.
pub fn hand_over(
    listener: &OwnedFd,
    id: u64,
    proc: &Path,
    descriptor: u32,
    stream: &TcpStream,
) -> Result<(), Errno> {
    let flags = flags_of(proc, descriptor).ok_or(Errno::BADF)?;
    stream
        .set_nonblocking(flags & libc::O_NONBLOCK != 0)
        .map_err(|_| Errno::IO)?;
    let request = seccomp_notif_addfd {
        id,
        flags: SECCOMP_ADDFD_FLAG_SETFD as u32,
        srcfd: stream.as_raw_fd() as u32,
        newfd: descriptor,
        newfd_flags: (flags & libc::O_CLOEXEC) as u32,
    };
    // SAFETY: the request reads exactly this struct.
    match unsafe { libc::ioctl(listener.as_raw_fd(), SECCOMP_IOCTL_NOTIF_ADDFD, &request) } {
        ..0 => Err(Errno::IO),
        _ => Ok(()),
    }
}

fn flags_of(proc: &Path, descriptor: u32) -> Option<i32> {
    let info = std::fs::read_to_string(proc.join(format!("fdinfo/{descriptor}"))).ok()?;
    let octal = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
    i32::from_str_radix(octal.trim(), 8).ok()
}
