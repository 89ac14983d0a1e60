//! An OpenClaw state folder, read in either of its layouts. Nothing here writes to it.

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::values::{self, fields, items};
use crate::home;
use crate::name::Name;
use crate::problem::Misuse;

pub const CONFIG: &str = "openclaw.json";

pub struct ImportSource {
    pub root: Utf8PathBuf,
    pub config: Value,
}

/// An agent as OpenClaw has it.
pub struct SourceAgent {
    pub name: Name,
    pub workspace: Utf8PathBuf,
    /// Its part of the configuration.
    pub entry: Value,
}

impl ImportSource {
    /// Takes the folder, or the configuration file in it.
    pub fn open(typed: &Utf8Path) -> Result<Self> {
        let given = home::expand(typed.as_str());
        let file = if given.is_file() {
            given
        } else {
            home::any_case(&given, CONFIG)
        };
        let Some(root) = file.parent().filter(|_| file.exists()) else {
            bail!(Misuse(format!(
                "there is no {CONFIG} in {typed}. Name OpenClaw's state folder, which is usually \
                 ~/.openclaw"
            )));
        };
        Ok(Self {
            // The parent of a bare file name is empty, which is no path by itself.
            root: Utf8Path::new(".").join(root).canonicalize_utf8()?,
            config: values::read_json_with_includes(&file)?,
        })
    }

    pub fn defaults(&self) -> &Value {
        &self.config["agents"]["defaults"]
    }

    /// A section of an agent's settings, with the defaults for whatever it leaves out.
    pub fn section_for(&self, agent: &SourceAgent, key: &str) -> Value {
        let mut section = self.defaults()[key].clone();
        values::overlay(&mut section, &agent.entry[key]);
        section
    }

    /// The agents, with the default one first. An `Err` is an id that can't be a name here.
    pub fn agents(&self) -> Vec<Result<SourceAgent, String>> {
        let roster = &self.config["agents"];
        let mut entries = Vec::new();
        for entry in items(&roster["list"]) {
            entries.push((entry["id"].as_str().unwrap_or_default(), entry.clone()));
        }
        for (id, entry) in fields(&roster["entries"]) {
            entries.push((id, entry.clone()));
        }
        if entries.is_empty() {
            entries.push(("main", json!({})));
        }
        entries.sort_by_key(|(id, entry)| {
            let is_default =
                entry["default"] == true || self.defaults()["systemAgent"]["agentId"] == *id;
            !is_default
        });

        let mut agents = Vec::new();
        for (id, entry) in entries {
            let is_default = agents.is_empty();
            agents.push(match id.parse::<Name>() {
                Ok(name) if !name.is_reserved() => Ok(SourceAgent {
                    name,
                    workspace: self.workspace(id, &entry, is_default),
                    entry,
                }),
                _ => Err(id.to_owned()),
            });
        }
        agents
    }

    fn workspace(&self, id: &str, entry: &Value, is_default: bool) -> Utf8PathBuf {
        let folder = match entry["workspace"].as_str() {
            Some(typed) => self.locate(typed),
            None => self.guess_workspace(id, is_default),
        };
        folder.canonicalize_utf8().unwrap_or(folder)
    }

    /// Of the places where either layout would put a workspace, the one that is most likely in use.
    fn guess_workspace(&self, id: &str, is_default: bool) -> Utf8PathBuf {
        let base = self.defaults()["workspace"]
            .as_str()
            .map(|typed| self.locate(typed));
        let mut candidates = Vec::new();
        if is_default {
            candidates.push(base.clone().unwrap_or_else(|| self.root.join("workspace")));
        }
        if let Some(base) = base {
            candidates.push(base.join(id));
        }
        candidates.push(self.root.join(format!("workspace-{id}")));

        let with_instructions = candidates
            .iter()
            .find(|folder| folder.join(home::SOUL).exists() || folder.join(home::MANUAL).exists());
        let existing = candidates.iter().find(|folder| folder.is_dir());
        with_instructions
            .or(existing)
            .unwrap_or(&candidates[0])
            .clone()
    }

    /// Where a path that was written down leads now. The state folder may have been moved, or be a
    /// copy of one that is still there, so a part of the path may stand for today's root.
    pub fn locate(&self, typed: &str) -> Utf8PathBuf {
        let path = self.root.join(home::expand(&self.expand(typed)));
        let mut located = path.clone();
        // The outermost folder that fits wins, since it keeps the most of the path.
        for old_root in path.ancestors().skip(1) {
            if (!path.exists() || looks_like_state_folder(old_root))
                && let Ok(inner) = path.strip_prefix(old_root)
                && self.root.join(inner).exists()
            {
                located = self.root.join(inner);
            }
        }
        located
    }

    /// Fills in each `${VARIABLE}` that is known and is no secret.
    pub fn expand(&self, typed: &str) -> String {
        let mut text = typed.trim().to_owned();
        for rest in typed.split("${").skip(1) {
            if let Some((name, _)) = rest.split_once('}')
                && !values::is_secret_name(name)
                && let Some(value) = self.variable(name)
            {
                text = text.replace(&format!("${{{name}}}"), &value);
            }
        }
        text
    }

    fn variable(&self, name: &str) -> Option<String> {
        let env = &self.config["env"];
        match env[name].as_str().or(env["vars"][name].as_str()) {
            Some(value) => Some(value.to_owned()),
            None => std::env::var(name).ok(),
        }
    }
}

fn looks_like_state_folder(folder: &Utf8Path) -> bool {
    folder.join(CONFIG).exists()
        || folder
            .file_name()
            .is_some_and(|name| name.starts_with(".openclaw"))
}
