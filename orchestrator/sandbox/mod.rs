//! Running commands: always under a supervisor that holds their whole tree to its quotas and ends
//! it, and in a sandbox where there is one.
//!
//! `docs/security.md` says what each sandbox enforces.

#[cfg(target_os = "linux")]
mod broker;
#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod connections;
mod disk;
mod disk_watch;
pub mod git;
mod helper;
mod installed;
#[cfg(target_os = "linux")]
mod landlock;
mod landlock_version;
mod launch;
mod machine;
mod proc;
mod process;
mod quotas;
mod remedy;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
mod signals;
mod supervisor;
pub mod system;
mod threads;
mod tree;

use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use disk::Reserve;
pub use helper::ask_helper;
pub use landlock_version::LandlockVersion;
pub use launch::{Confinement, Input, Launch, Place, Sockets, shell};
pub use process::{Attached, End, Ran};
pub use quotas::{Breach, Quotas};
pub use remedy::remedy;
pub use supervisor::{FLAG, supervise};

use crate::config::SandboxChoice;
use crate::stop::{Stop, Stopped};
use crate::text;

const TRY_OUT_TIME: Duration = Duration::from_secs(20);

// A sandbox that has worked is not tried again. A failure is not remembered, since it may pass.
static WORKING_BUBBLEWRAP: OnceLock<Sandbox> = OnceLock::new();
static WORKING_LANDLOCK: OnceLock<Sandbox> = OnceLock::new();

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sandbox {
    /// Holds the path of `bwrap`.
    Bubblewrap(Utf8PathBuf),
    Landlock(LandlockVersion),
}

impl Sandbox {
    /// The best sandbox that the settings allow and that works here. An error says why none does.
    pub fn choose(choice: SandboxChoice) -> Result<Self, String> {
        Self::find(choice, &|| false)
    }

    /// Like [`Self::choose`], for a run. Trying a sandbox out can take a while, and being
    /// interrupted in that must not be taken for having none.
    pub fn choose_unless_stopped(
        choice: SandboxChoice,
        stop: &Stop,
    ) -> Result<Result<Self, String>, Stopped> {
        let found = Self::find(choice, &|| stop.is_asked());
        if found.is_err() {
            stop.check()?;
        }
        Ok(found.map_err(|cause| format!("{cause}; `orchestrator doctor` gives the remedy")))
    }

    fn find(choice: SandboxChoice, is_stopped: &dyn Fn() -> bool) -> Result<Self, String> {
        match choice {
            SandboxChoice::Auto => Self::bubblewrap(is_stopped).or_else(|first| {
                Self::landlock(is_stopped).map_err(|second| format!("{first}, and {second}"))
            }),
            SandboxChoice::Bubblewrap => Self::bubblewrap(is_stopped),
            SandboxChoice::Landlock => Self::landlock(is_stopped),
            SandboxChoice::None => Err("the settings turn it off".into()),
        }
    }

    fn bubblewrap(is_stopped: &dyn Fn() -> bool) -> Result<Self, String> {
        if let Some(sandbox) = WORKING_BUBBLEWRAP.get() {
            return Ok(sandbox.clone());
        }
        let program = system::program("bwrap").ok_or("bubblewrap is not installed")?;
        let sandbox = Self::Bubblewrap(program);
        sandbox.try_out(is_stopped)?;
        Ok(WORKING_BUBBLEWRAP.get_or_init(|| sandbox).clone())
    }

    fn landlock(is_stopped: &dyn Fn() -> bool) -> Result<Self, String> {
        if let Some(sandbox) = WORKING_LANDLOCK.get() {
            return Ok(sandbox.clone());
        }
        let sandbox = Self::Landlock(LandlockVersion::find()?);
        sandbox.try_out(is_stopped)?;
        Ok(WORKING_LANDLOCK.get_or_init(|| sandbox).clone())
    }

    /// What this sandbox can't stop a command from doing.
    pub fn gaps(&self) -> Vec<&'static str> {
        let mut gaps = vec![
            "using all the CPU until its time is up",
            "reaching any address, private ones too, for an agent with `network = true`",
        ];
        if let Self::Landlock(_) = self {
            gaps.extend([
                "learning the size, mode and times of a file whose path it guesses",
                "seeing other processes and their command lines, and lowering their priority",
            ]);
        }
        gaps
    }

    /// What this sandbox costs a command only because the kernel is old.
    pub fn cost_of_old_kernel(&self) -> Option<&'static str> {
        matches!(self, Self::Landlock(version) if !version.bounds_signals()).then_some(
            "this Landlock is older than that of Linux 6.12, so seccomp and the supervisor close \
             its gaps. A few rare calls then fail, such as those that ask for SIGIO",
        )
    }

    /// Runs a command that does nothing, to see whether this sandbox works here.
    fn try_out(&self, is_stopped: &dyn Fn() -> bool) -> Result<(), String> {
        let confinement = Confinement {
            sandbox: self.clone(),
            places: system::places(),
            home: None,
            network: Sockets::Nowhere,
        };
        let launch = Launch {
            words: shell("exit 0"),
            folder: "/".into(),
            env: Vec::new(),
            has_scratch: true,
            confinement: Some(confinement),
            quotas: None,
            input: Input::None,
        };
        let cause = match launch.run(TRY_OUT_TIME, is_stopped) {
            Ok(ran) if ran.end == End::Exited(0) => return Ok(()),
            Ok(ran) => format!("{}. {}", ran.end, ran.output),
            Err(error) => format!("{error:#}"),
        };
        Err(format!(
            "{self} doesn't work here ({})",
            text::gist(&cause, 200)
        ))
    }
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock(_) => "Landlock",
        })
    }
}
