//! `init` and `agents add`: writing starter files, never over one that exists.

use anyhow::Result;
use camino::Utf8Path;
use serde_json::json;

use super::Exit;
use super::args::Models;
use super::out::{Out, section};
use crate::config::Preset;
use crate::home::{Home, SETTINGS};
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::problem::Misuse;
use crate::starter::{self, Written};
use crate::team::NewAgent;
use crate::{store, text};

pub fn run(folder: &Utf8Path, models: &Models, out: Out) -> Result<Exit> {
    let done = write(folder, models)?;
    let had_settings = done.kept.contains(&SETTINGS);
    out.report(&done, |done| {
        let mut text = summary(done);
        if !had_settings {
            text += &first_steps(folder, models);
        }
        text
    })?;
    if had_settings {
        say_that_models_are_kept(models, out)?;
    }
    Ok(Exit::Success)
}

/// Says how to use the models that were asked for, if any were, in settings that exist.
pub fn say_that_models_are_kept(models: &Models, out: Out) -> Result<()> {
    if models.provider.is_none() && (models.model.is_some() || models.base_url.is_some()) {
        out.aside(&format!(
            "\n{SETTINGS} was there already, and its models stay. To change one, edit its tier's \
             `model` or its provider's `base_url` there."
        ));
    } else if let Some(sections) = models.sections()? {
        out.aside(&format!(
            "\n{SETTINGS} was there already, and its models stay. To use these, replace the \
             providers and tiers there with:\n\n{sections}"
        ));
    }
    Ok(())
}

pub fn first_request(agent: &Name) -> String {
    format!("orchestrator send {agent} \"What can the team do for me?\" --wait")
}

fn first_steps(folder: &Utf8Path, models: &Models) -> String {
    let mut steps = Vec::new();
    if folder != "." {
        steps.push(format!("cd {folder}"));
    }
    if let Some(variable) = models.preset().key_env {
        steps.push(format!("export {variable}=…"));
    }
    steps.push(first_request(&Name::central()));
    section("Next:", steps) + "\nThen tell the team about yourself in shared/global/USER.md."
}

pub fn write(folder: &Utf8Path, models: &Models) -> Result<Written> {
    starter::write(folder, models.sections()?.as_deref())
}

pub fn summary(done: &Written) -> String {
    let files = text::count(done.written.len(), "file");
    let home = &done.home;
    match done.kept.len() {
        0 => format!("Wrote {files} in {home}."),
        kept => format!("Wrote {files} in {home}, and kept the {kept} already there."),
    }
}

pub fn agent(home: &Home, new: &NewAgent, out: Out) -> Result<Exit> {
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
    Ok(Exit::Success)
}

impl Models {
    fn preset(&self) -> &'static Preset {
        self.provider.unwrap_or(Preset::DEFAULT)
    }

    /// The settings that these options ask for, if they ask for any.
    pub fn sections(&self) -> Result<Option<String>> {
        if self.provider.is_none() && self.model.is_none() && self.base_url.is_none() {
            return Ok(None);
        }
        let url = self
            .base_url
            .as_ref()
            .map(|url| url.as_str().trim_end_matches('/'));
        Ok(Some(self.preset().settings(self.model.as_deref(), url)?))
    }
}
