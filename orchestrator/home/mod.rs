//! Where things are. No other module spells out a path in the home.

mod bridge;
mod cache;
mod names;
mod state;
mod team;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

pub use names::*;

use crate::problem::Misuse;
use crate::{name, store};

/// The folder that holds one team.
#[derive(Clone, Debug)]
pub struct Home {
    root: Utf8PathBuf,
}

impl Home {
    /// Opens the given folder, or else the nearest one upward that holds the settings.
    pub fn find(given: Option<&Utf8Path>) -> Result<Self> {
        let Some(folder) = given else {
            return Self::find_upward();
        };
        match Self::at(folder) {
            Ok(home) if home.settings().exists() || home.agents().is_dir() => Ok(home),
            _ => bail!(Misuse(format!(
                "{folder} is not a home. Make it one with `orchestrator init {folder}`"
            ))),
        }
    }

    fn find_upward() -> Result<Self> {
        let here = std::env::current_dir().context("can't find the current folder")?;
        let here = Utf8PathBuf::try_from(here)?;
        let candidates: Vec<_> = here
            .ancestors()
            .filter(|folder| any_case(folder, SETTINGS).is_file())
            .collect();
        for folder in &candidates {
            // An agent can write settings of its own in its work/, and the owner may be standing
            // there.
            let belongs_to_an_agent = candidates
                .iter()
                .any(|outer| folder.starts_with(any_case(outer, "agents")));
            if !belongs_to_an_agent {
                return Self::at(folder);
            }
        }
        bail!(Misuse(format!(
            "there is no {SETTINGS} in {here} or above it. Change to your team's folder, or name \
             it with --home. To make one, run `orchestrator setup`, or `orchestrator init` for the \
             files alone"
        )))
    }

    pub fn at(root: &Utf8Path) -> Result<Self> {
        Ok(Self {
            root: root
                .canonicalize_utf8()
                .with_context(|| format!("can't open {root}"))?,
        })
    }

    /// Like [`Home::at`], for a folder that need not exist yet.
    pub fn planned(root: &Utf8Path) -> Result<Self> {
        let root = camino::absolute_utf8(root)?;
        let existing = root
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(&root);
        let rest = root.strip_prefix(existing)?.iter();
        if rest.clone().any(|name| name == "..") {
            bail!(Misuse(format!(
                "{root} goes up from a folder that isn't there; write it without `..`"
            )));
        }
        let mut home = Self::at(existing)?;
        home.root.extend(rest);
        Ok(home)
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// The form in which a path is shown and stored, so that a home can be moved. `root().join`
    /// undoes it.
    pub fn relative<'a>(&self, path: &'a Utf8Path) -> &'a Utf8Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// A path from the root, matched in any letter case.
    pub fn path(&self, relative: &str) -> Utf8PathBuf {
        let exact = self.root.join(relative);
        if exact.exists() {
            exact
        } else {
            relative
                .split('/')
                .fold(self.root.clone(), |dir, part| any_case(&dir, part))
        }
    }
}

/// The entry of `folder` that has this name in any letter case, or where it would be made.
pub fn any_case(folder: &Utf8Path, name: &str) -> Utf8PathBuf {
    let exact = folder.join(name);
    if exact.symlink_metadata().is_ok() {
        return exact;
    }
    let wanted = name::fold(name);
    let entries = store::list(folder).unwrap_or_default();
    entries
        .into_iter()
        .find(|path| {
            path.file_name()
                .is_some_and(|found| name::fold(found) == wanted)
        })
        .unwrap_or(exact)
}

/// Expands a leading `~` to the user's own folder.
pub fn expand(typed: &str) -> Utf8PathBuf {
    if let Ok(rest) = Utf8Path::new(typed).strip_prefix("~")
        && let Some(own) = std::env::home_dir()
        && let Ok(own) = Utf8PathBuf::try_from(own)
    {
        return own.join(rest);
    }
    typed.into()
}

/// Whether a path that starts with this name starts at the home.
pub fn is_top_folder(name: &str) -> bool {
    ["shared", "agents", PERSONAS]
        .iter()
        .any(|top| top.eq_ignore_ascii_case(name))
}

pub fn is_markdown(path: &Utf8Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
