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
pub use process::{Attached, End, Ran};
pub use quotas::{Breach, Quotas};
pub use remedy::remedy;
pub use supervisor::{FLAG, supervise};

use crate::config::{ListedHost, SandboxChoice};
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::{home, text};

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

/// A command, as it is handed to the supervisor.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// The program and its arguments.
    pub words: Vec<String>,
    pub folder: Utf8PathBuf,
    /// The command's whole environment.
    pub env: Vec<(String, String)>,
    /// Whether it gets a private temporary folder, which is also its `HOME`.
    pub has_scratch: bool,
    /// Without a confinement, the command has all the owner's rights.
    pub cell: Option<Confinement>,
    /// Only the trial of a sandbox, which does nothing, goes without.
    pub quotas: Option<Quotas>,
    pub input: Input,
}

/// A command's standard input.
#[derive(Serialize, Deserialize)]
pub enum Input {
    None,
    /// This text. The command's output is then an answer to be parsed, so its standard error is
    /// kept only if it fails.
    Given(String),
    /// A pipe from the runtime, which stays open for as long as the command should live.
    Piped,
}

/// All that a command in a sandbox can reach.
#[derive(Serialize, Deserialize)]
pub struct Confinement {
    pub sandbox: Sandbox,
    pub places: Vec<Place>,
    /// The home. What is not among the places must not seem to be writable there.
    pub home: Option<Utf8PathBuf>,
    pub network: Sockets,
}

/// Where a command's sockets can lead.
#[derive(Clone, Serialize, Deserialize)]
pub enum Sockets {
    Nowhere,
    /// By TCP, to a proxy on this port of loopback, and to the addresses among these hosts.
    Listed {
        proxy: u16,
        hosts: Vec<ListedHost>,
    },
    Anywhere,
}

/// A file, or a folder with all that is in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// The path with every link followed.
    pub real: Utf8PathBuf,
    /// The path by which programs know it.
    pub known_as: Utf8PathBuf,
    pub is_writable: bool,
}

impl Place {
    /// The file or folder at a path, to read only, if there is one.
    pub fn existing(known_as: Utf8PathBuf) -> Option<Self> {
        Some(Self {
            real: known_as.canonicalize_utf8().ok()?,
            known_as,
            is_writable: false,
        })
    }

    pub fn writable(real: Utf8PathBuf) -> Self {
        Self {
            known_as: real.clone(),
            real,
            is_writable: true,
        }
    }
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
            "this Landlock is older than that of Linux 6.12, so seccomp and the supervisor close its \
             gaps. A few rare calls then fail, such as those that ask for SIGIO",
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
            cell: Some(confinement),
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

impl Launch {
    /// A program of the owner's, outside the sandbox. It has their environment, since ssh needs its
    /// agent, but no model's key.
    pub fn owners(
        team: &Team,
        mut words: Vec<String>,
        variables: &[String],
    ) -> Result<Self, String> {
        let root = team.home.root();
        let settings = &team.settings;
        let inherited = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut env: Vec<_> = inherited
            .filter(|(name, _)| settings.key_variables().all(|key| key != name))
            .collect();
        for name in variables {
            env.push((name.clone(), settings.keys.value(name)?.reveal().to_owned()));
        }
        if let Some(program) = words.first_mut().filter(|program| program.contains('/')) {
            *program = root.join(home::expand(program)).into_string();
        }
        // The program runs in the home, where no agent can leave a file for it to find.
        Ok(Self {
            words,
            folder: root.to_owned(),
            env,
            has_scratch: false,
            cell: None,
            quotas: Some(Quotas::of(team)),
            input: Input::None,
        })
    }
}

/// The words that run a command line with `sh`.
pub fn shell(command: &str) -> Vec<String> {
    // `--`, so that a command that starts with a dash is not taken for the shell's options.
    ["/bin/sh", "-c", "--", command].map(String::from).into()
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock(_) => "Landlock",
        })
    }
}
