//! The versions of Landlock, by what each leaves to seccomp and the supervisor.
//!
//! | Version | Linux | It first bounds | Before that |
//! |---|---|---|---|
//! | 2 | 5.19 | Renames and links across folders | All of them fail, so Landlock is not used. |
//! | 3 | 6.2 | Truncation | The supervisor truncates, and only in a writable place. |
//! | 4 | 6.7 | TCP ports | Nothing is missing, since seccomp bounds sockets in every version. |
//! | 5 | 6.10 | `ioctl` on devices | seccomp lets only harmless requests pass. |
//! | 6 | 6.12 | Signals and abstract sockets | The supervisor signals. No version gets a Unix socket. |

use serde::{Deserialize, Serialize};

/// The supervisor could not rename in the first version's place. Before Linux 5.19 any signal makes a
/// call that waits for it fail, even once it has been carried out.
const OLDEST: i32 = 2;
/// Later versions bound nothing that a command could otherwise reach.
const NEWEST: i32 = 6;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LandlockVersion(i32);

impl LandlockVersion {
    /// The version to use on this kernel. An error says why there is none.
    pub fn find() -> Result<Self, String> {
        let offered = offered_by_kernel()?;
        // The tests stand in for older kernels with this. A release build doesn't contain it.
        #[cfg(debug_assertions)]
        let offered = std::env::var("ORCHESTRATOR_TEST_LANDLOCK")
            .ok()
            .and_then(|cap| cap.parse().ok())
            .map_or(offered, |cap| offered.min(cap));
        if offered < OLDEST {
            return Err("this kernel's Landlock is older than that of Linux 5.19".into());
        }
        Ok(Self(offered.min(NEWEST)))
    }

    pub fn bounds_signals(self) -> bool {
        self.0 >= 6
    }
}

#[cfg(target_os = "linux")]
impl LandlockVersion {
    pub fn bounds_truncation(self) -> bool {
        self.0 >= 3
    }

    pub fn bounds_device_requests(self) -> bool {
        self.0 >= 5
    }

    pub fn abi(self) -> landlock::ABI {
        self.0.into()
    }
}

#[cfg(target_os = "linux")]
fn offered_by_kernel() -> Result<i32, String> {
    const ASK_FOR_VERSION: libc::c_uint = 1;
    let no_rules = std::ptr::null::<libc::c_void>();
    // SAFETY: with this flag the call reads no memory and changes nothing.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            no_rules,
            0_usize,
            ASK_FOR_VERSION,
        )
    };
    if version >= 0 {
        return Ok(version as i32);
    }
    let error = std::io::Error::last_os_error();
    Err(match error.raw_os_error() {
        Some(libc::ENOSYS) => "this kernel offers no Landlock".into(),
        Some(libc::EOPNOTSUPP) => "Landlock was not switched on at boot".into(),
        _ => format!("Landlock can't be used ({error})"),
    })
}

#[cfg(not(target_os = "linux"))]
fn offered_by_kernel() -> Result<i32, String> {
    Err("Landlock needs Linux".into())
}
