//! Running git for the owner, under a time limit and with no hook.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::sandbox::{End, Input, Launch, Quotas, system};
use crate::team::Team;
use crate::{home, text};

/// A large repository takes minutes to clone on a small machine.
const TIME_LIMIT: Duration = Duration::from_mins(20);

const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.allow=never",
    "protocol.file.allow=always",
];

pub struct Git<'a> {
    team: &'a Team,
    folder: Utf8PathBuf,
    variables: Vec<(String, String)>,
}

impl<'a> Git<'a> {
    /// It has the owner's own settings, which may say that a repository of another user's is safe.
    pub fn at(team: &'a Team, folder: &Utf8Path) -> Self {
        let git = Self {
            team,
            folder: folder.into(),
            variables: system::environment(),
        };
        git.with("GIT_OPTIONAL_LOCKS", "0")
            .with("GIT_DEFAULT_REF_FORMAT", "files")
            .with("GIT_LFS_SKIP_SMUDGE", "1")
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.push((variable.into(), value.into()));
        self
    }

    /// What a command prints, without the last line end. If it fails, that is the error.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let program = system::program("git").context("git is not on the PATH; install it")?;
        // A command's `HOME` is its temporary folder, and git is to find the owner's.
        let owners_folder = format!("HOME={}", home::expand("~"));
        let mut words = vec!["/usr/bin/env".into(), owners_folder, program.into_string()];
        words.extend(
            SETTINGS
                .iter()
                .flat_map(|setting| ["-c", setting])
                .map(String::from),
        );
        words.extend(arguments.iter().copied().map(String::from));
        let launch = Launch {
            words,
            folder: self.folder.clone(),
            env: self.variables.clone(),
            has_scratch: true,
            confinement: None,
            quotas: Some(Quotas::of(self.team)),
            input: Input::Given(String::new()),
        };
        let ran = launch.run(TIME_LIMIT, &|| false)?;
        match ran.end {
            End::Exited(0) => Ok(ran.output.trim_end().into()),
            End::Exited(_) => bail!("git says: {}", text::gist(&ran.output, 500)),
            end => bail!("git did not finish: {end}"),
        }
    }

    /// A line for each file that differs from the last commit. Repositories within this one are
    /// left out, since git would look into each with its own settings.
    pub fn status(&self) -> Result<String> {
        self.run(&["status", "--porcelain", "--ignore-submodules=all"])
    }

    /// The commit that a name stands for, if there is one.
    pub fn commit(&self, name: &str) -> Option<String> {
        let commit = format!("{name}^{{commit}}");
        self.run(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])
        .ok()
    }

    /// Whether `later` is `earlier`, or has it in its history.
    pub fn descends(&self, later: &str, earlier: &str) -> bool {
        self.run(&[
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            earlier,
            later,
        ])
        .is_ok()
    }
}
