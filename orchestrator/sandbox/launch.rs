//! A command to run, and all that it may reach.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Quotas, Sandbox};
use crate::config::ListedHost;
use crate::home;
use crate::team::Team;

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
    pub confinement: Option<Confinement>,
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

impl Confinement {
    /// The real path of each place that the command can write to.
    pub(super) fn writable_paths(&self) -> Vec<Utf8PathBuf> {
        let writable = self.places.iter().filter(|place| place.is_writable);
        writable.map(|place| place.real.clone()).collect()
    }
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
            confinement: None,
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
