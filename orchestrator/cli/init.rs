//! `init` and `agents add`: writing starter files, never over one that exists.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;

use super::Went;
use super::args::Models;
use super::out::Out;
use crate::config::Preset;
use crate::home::{Home, IGNORED, SETTINGS};
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::problem::Misuse;
use crate::team::NewAgent;
use crate::{store, text};

/// The repository's starter team, by path from the home. `build.rs` chooses the files.
const STARTER: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/starter.rs"));
/// In the starter settings, what follows this line is the choice of models.
const MODELS_FOLLOW: &str = "# Models\n";

#[derive(Serialize)]
pub struct Written {
    pub home: Utf8PathBuf,
    written: Vec<&'static str>,
    kept: Vec<&'static str>,
}

pub fn run(folder: &Utf8Path, models: &Models, out: Out) -> Result<Went> {
    let done = write(folder, models)?;
    out.report(&done, |done| {
        let kept = if done.kept.is_empty() {
            String::new()
        } else {
            format!(", and kept the {} already there", done.kept.len())
        };
        let mut words = format!(
            "Wrote {} in {}{kept}.",
            text::count(done.written.len(), "file"),
            done.home
        );
        if !done.kept.contains(&SETTINGS) {
            let key = models
                .provider
                .unwrap_or(Preset::DEFAULT)
                .key_env
                .map(|variable| format!("\n  export {variable}=…"));
            let enter = (folder != ".").then(|| format!("\n  cd {folder}"));
            words += &format!(
                "\n\nNext:{}{}",
                enter.unwrap_or_default(),
                key.unwrap_or_default()
            );
            words += "\n  orchestrator send cabal \"What can the team do for me?\" --wait\nThen \
                      tell the team about yourself in shared/global/USER.md.";
        }
        words
    })?;
    if let Some(sections) = models.sections()?.filter(|_| done.kept.contains(&SETTINGS)) {
        out.aside(&format!(
            "\n{SETTINGS} was there already, so the provider is not set. To use it, replace the \
             providers and tiers there with:\n\n{sections}"
        ));
    }
    Ok(Went::Fine)
}

pub fn write(folder: &Utf8Path, models: &Models) -> Result<Written> {
    let sections = models.sections()?;
    store::make_folder(folder)?;
    let home = Home::at(folder)?;
    let mut done = Written {
        home: home.root().to_owned(),
        written: Vec::new(),
        kept: Vec::new(),
    };
    for (path, content) in STARTER.iter().copied().chain([(".gitignore", IGNORED)]) {
        let content = match sections.as_ref().filter(|_| path == SETTINGS) {
            None => content.to_owned(),
            Some(sections) => format!(
                "{}{MODELS_FOLLOW}{sections}",
                content
                    .split_once(MODELS_FOLLOW)
                    .context("the starter settings name no models")?
                    .0
            ),
        };
        if store::create(&home.path(path), content)? {
            &mut done.written
        } else {
            &mut done.kept
        }
        .push(path);
    }
    let agents = store::list(&home.agents())?
        .into_iter()
        .filter(|folder| folder.is_dir());
    for name in agents
        .filter_map(|folder| folder.file_name()?.parse().ok())
        .chain([Name::owner()])
    {
        Inbox::of(&home, &name).make()?;
    }
    Ok(done)
}

pub fn agent(home: &Home, new: &NewAgent, out: Out) -> Result<Went> {
    for (path, content) in new.files(home).map_err(|cause| Misuse(cause.to_string()))? {
        store::create(&path, content)?;
    }
    Inbox::of(home, &new.name).make()?;
    let folder = new.folder(home);
    let path = home.relative(&folder);
    out.report(&json!({"name": new.name, "path": path}), |_| {
        let role = if new.role.is_none() {
            " Other agents choose it by the Role in its IDENTITY.md, so fill that in too."
        } else {
            ""
        };
        format!(
            "Made {path}/ and its inbox. Tell it what it is for with `orchestrator chat {}`, or \
             in its SOUL.md and AGENTS.md.{role}",
            new.name
        )
    })?;
    Ok(Went::Fine)
}

impl Models {
    /// The settings that these options ask for, if they ask for any.
    fn sections(&self) -> Result<Option<String>> {
        let is_asked = self.provider.is_some() || self.model.is_some() || self.base_url.is_some();
        let url = self
            .base_url
            .as_ref()
            .map(|url| url.as_str().trim_end_matches('/'));
        is_asked
            .then(|| {
                self.provider
                    .unwrap_or(Preset::DEFAULT)
                    .settings(self.model.as_deref(), url)
            })
            .transpose()
    }
}
