//! Running commands: always under a supervisor that ends their whole tree, and in a sandbox where
//! there is one.
//!
//! `docs/security.md` says what each sandbox enforces.

#[cfg(target_os = "linux")]
mod broker;
#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
mod process;
#[cfg(target_os = "linux")]
mod seccomp;
mod supervisor;
pub mod system;

use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use process::{Attached, End, Ran};
pub use supervisor::{FLAG, supervise};

use crate::config::SandboxChoice;
use crate::team::Team;
use crate::{home, text};

const PROBE_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sandbox {
    /// With the path of `bwrap`.
    Bubblewrap(Utf8PathBuf),
    Landlock,
}

/// A command, as it is handed to the supervisor.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub words: Vec<String>,
    pub folder: Utf8PathBuf,
    /// All of its environment.
    pub env: Vec<(String, String)>,
    /// Whether it gets a private temporary folder, which is also its `HOME`.
    pub has_scratch: bool,
    pub cell: Option<Cell>,
    pub input: Input,
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    None,
    /// Its output is then an answer, so what it writes to standard error counts only if it fails.
    Given(String),
    /// From the runtime, for as long as it lives.
    Piped,
}

/// All that a command in a sandbox can reach.
#[derive(Serialize, Deserialize)]
pub struct Cell {
    pub sandbox: Sandbox,
    pub places: Vec<Place>,
    /// The home. What is not among the places must not seem to be writable there.
    pub home: Option<Utf8PathBuf>,
    pub network: bool,
}

/// A file, or a folder with all that is in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// With no link in it.
    pub real: Utf8PathBuf,
    /// The path by which programs know it.
    pub known_as: Utf8PathBuf,
    pub is_writable: bool,
}

impl Sandbox {
    /// The best of those allowed that works here, or why none does.
    pub fn choose(choice: SandboxChoice) -> Result<Self, String> {
        static WORKING: [OnceLock<Sandbox>; 2] = [OnceLock::new(), OnceLock::new()];
        // A failure is not remembered, since it may pass.
        let working = |slot: &OnceLock<Self>, find: fn() -> Result<Self, String>| match slot.get() {
            Some(sandbox) => Ok(sandbox.clone()),
            None => find()
                .and_then(Self::probe)
                .inspect(|sandbox| drop(slot.set(sandbox.clone()))),
        };
        let installed = || {
            system::program("bwrap")
                .map(Self::Bubblewrap)
                .ok_or("bubblewrap is not installed".into())
        };
        let bubblewrap = || working(&WORKING[0], installed);
        let landlock = || working(&WORKING[1], || Ok(Self::Landlock));
        match choice {
            SandboxChoice::Auto => bubblewrap()
                .or_else(|first| landlock().map_err(|second| format!("{first}, and {second}"))),
            SandboxChoice::Bubblewrap => bubblewrap(),
            SandboxChoice::Landlock => landlock(),
            SandboxChoice::None => Err("the settings turn it off".into()),
        }
    }

    /// What it can't stop.
    pub fn gaps(&self) -> Vec<&'static str> {
        let mut gaps = vec![
            "filling the disk or the memory, or using all the CPU, until its time is up",
            "reaching any address, private ones too, for an agent with `network = true`",
        ];
        if let Self::Landlock = self {
            gaps.extend([
                "learning the size, mode and times of a file whose path it guesses",
                "seeing other processes and their command lines, and lowering their priority",
            ]);
        }
        gaps
    }

    fn probe(self) -> Result<Self, String> {
        let cell = Cell {
            sandbox: self.clone(),
            places: system::places(),
            home: None,
            network: false,
        };
        let launch = Launch {
            words: shell("exit 0"),
            folder: "/".into(),
            env: Vec::new(),
            has_scratch: true,
            cell: Some(cell),
            input: Input::None,
        };
        let cause = match launch.run(PROBE_TIME, &|| false) {
            Ok(Ran {
                end: End::Exited(0),
                ..
            }) => return Ok(self),
            Ok(Ran { output, end }) => format!("{end}. {output}"),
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
        let own = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut env: Vec<_> = own
            .filter(|(name, _)| settings.key_variables().all(|key| key != name))
            .collect();
        for name in variables {
            env.push((name.clone(), settings.keys.value(name)?.reveal().to_owned()));
        }
        if let Some(program) = words.first_mut().filter(|program| program.contains('/')) {
            *program = root.join(home::expand(program)).into_string();
        }
        // In the home, where an agent can leave no file for the program to find.
        Ok(Self {
            words,
            folder: root.to_owned(),
            env,
            has_scratch: false,
            cell: None,
            input: Input::None,
        })
    }
}

pub fn shell(command: &str) -> Vec<String> {
    // `--`, so that a command that starts with a dash is not taken for the shell's options.
    ["/bin/sh", "-c", "--", command].map(String::from).into()
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock => "Landlock",
        })
    }
}
