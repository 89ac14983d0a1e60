//! An OpenClaw state folder, read in either of its layouts. Nothing here writes to it.

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::values::{self, fields, items};
use crate::name::Name;
use crate::problem::Misuse;
use crate::{home, store};

pub const CONFIG: &str = "openclaw.json";

/// OpenClaw still reads the configuration under the names that it had before.
pub const CONFIG_NAMES: [&str; 3] = [CONFIG, "clawdbot.json", "moltbot.json"];

pub struct ImportSource {
    pub root: Utf8PathBuf,
    pub config: Value,
    /// With no such file, `config` only lists the workspaces that were found.
    pub config_file: Option<Utf8PathBuf>,
    /// Each agent's `auth-profiles.json`.
    pub sign_in_files: Vec<Value>,
    /// Each agent's `models.json`.
    pub model_files: Vec<Value>,
}

/// An agent as OpenClaw has it.
pub struct SourceAgent {
    pub name: Name,
    pub workspace: Utf8PathBuf,
    /// Its part of the configuration.
    pub entry: Value,
}

impl ImportSource {
    /// Takes the state folder, the configuration file in it, or a workspace that has neither.
    pub fn open(typed: &Utf8Path) -> Result<Self> {
        // The parent of a bare file name is empty, which is no path by itself.
        let given = Utf8Path::new(".").join(home::expand(typed.as_str()));
        let (folder, config_file) = match given.parent() {
            Some(parent) if given.is_file() => (parent, Some(given.clone())),
            _ => (given.as_path(), config_in(&given)),
        };
        let Ok(root) = folder.canonicalize_utf8() else {
            bail!(nothing_to_import(typed));
        };
        let config = match &config_file {
            Some(file) => values::read_json_with_includes(file)?,
            None => roster_of_workspaces(&root)?,
        };
        Ok(Self {
            sign_in_files: read_for_each_agent(&root, "auth-profiles.json"),
            model_files: read_for_each_agent(&root, "models.json"),
            root,
            config,
            config_file,
        })
    }

    /// The folder `~/.agents/skills`, if the state folder still lies beside it.
    pub fn personal_skills(&self) -> Option<Utf8PathBuf> {
        let is_in_place = self.root.file_name()?.starts_with(".openclaw");
        is_in_place.then(|| self.root.with_file_name(".agents/skills"))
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

        let with_instructions = candidates.iter().find(|folder| is_workspace(folder));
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

fn config_in(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let files = CONFIG_NAMES.map(|name| home::any_case(folder, name));
    // A broken link counts, so that its rules are missed with an error and not in silence.
    files
        .into_iter()
        .find(|file| file.symlink_metadata().is_ok())
}

/// Stands in for a missing configuration, with an agent for each workspace.
fn roster_of_workspaces(root: &Utf8Path) -> Result<Value> {
    let mut agents = Vec::new();
    let mut has_inner_workspace = false;
    for folder in store::list(root)?.iter().filter(|path| path.is_dir()) {
        let name = folder.file_name().unwrap_or_default();
        let id = match name.strip_prefix("workspace-") {
            Some(id) => id,
            None if name == "workspace" => "main",
            None => continue,
        };
        if agents.iter().all(|agent: &Value| agent["id"] != id) {
            agents.push(json!({"id": id, "default": id == "main", "workspace": folder}));
            has_inner_workspace |= is_workspace(folder);
        }
    }
    if has_inner_workspace || !is_workspace(root) {
        ensure!(!agents.is_empty(), nothing_to_import(root));
        return Ok(json!({"agents": {"list": agents}}));
    }
    if let Some(state) = root.ancestors().take(3).find(|it| config_in(it).is_some()) {
        bail!(Misuse(format!(
            "{root} is only a workspace, and its agent would lose the rules in {CONFIG}. Import \
             {state}"
        )));
    }
    Ok(json!({"agents": {"list": [{"id": "main", "workspace": root}]}}))
}

fn nothing_to_import(folder: &Utf8Path) -> Misuse {
    Misuse(format!(
        "there is no {CONFIG} and no workspace in {folder}. Name OpenClaw's state folder, which is \
         usually ~/.openclaw"
    ))
}

/// The content of a file that OpenClaw keeps for each agent, wherever it can be read.
fn read_for_each_agent(root: &Utf8Path, file: &str) -> Vec<Value> {
    let agents = store::list(&root.join("agents")).unwrap_or_default();
    let files = agents.iter().map(|agent| agent.join("agent").join(file));
    files
        .filter_map(|file| values::read_json(&file).ok())
        .collect()
}

fn is_workspace(folder: &Utf8Path) -> bool {
    let files = [home::SOUL, home::MANUAL, home::IDENTITY];
    files
        .iter()
        .any(|file| home::any_case(folder, file).is_file())
}

fn looks_like_state_folder(folder: &Utf8Path) -> bool {
    config_in(folder).is_some()
        || folder
            .file_name()
            .is_some_and(|name| name.starts_with(".openclaw"))
}
