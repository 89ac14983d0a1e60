//! Skills: a folder with a SKILL.md, at any depth under `shared/skills/` or an agent's own
//! `skills/`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::front_matter::Document;
use super::permissions::{self, Permissions};
use super::{Agent, LARGEST_PROMPT_FILE};
use crate::home::{Home, SKILL, SKILLS};
use crate::name::{self, Name};
use crate::{json, store, text};

#[derive(Clone, Debug, Default)]
pub struct Skill {
    pub name: String,
    /// Of its SKILL.md, from the home.
    pub path: Utf8PathBuf,
    pub folder: Utf8PathBuf,
    /// None if it is shared.
    pub owner: Option<Name>,
    pub description: String,
    /// With `{baseDir}` filled in.
    pub body: String,
    pub requires: Requirements,
    pub permissions: Permissions,
    /// Its `allowed-tools`, as written.
    pub preapproved: Option<String>,
    /// Only a job or the owner may start it.
    pub is_hidden: bool,
    /// Why nobody can use it.
    pub problem: Option<String>,
}

/// What OpenClaw's format lets a skill demand of the machine.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    pub systems: Vec<String>,
    pub programs: Vec<String>,
    pub any_program: Vec<String>,
    pub variables: Vec<String>,
    pub settings: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Skills {
    pub all: Vec<Skill>,
    unreadable_folders: Vec<String>,
}

impl Skills {
    pub(super) fn read(home: &Home, agents: &[Agent]) -> Self {
        let mut skills = Self::default();
        let own = agents
            .iter()
            .map(|agent| (agent.file(SKILLS), Some(&agent.name)));
        for (root, owner) in [(home.skills(), None)].into_iter().chain(own) {
            let (files, problems) = Self::files(&root);
            let mut taken = BTreeSet::new();
            for path in files {
                let mut skill = Skill {
                    owner: owner.cloned(),
                    ..Skill::read(home, &path)
                };
                // Public skills often share a name, and their folders can't.
                if !taken.insert(skill.name.clone()) {
                    skill.name = name::fold(
                        skill
                            .folder
                            .strip_prefix(&root)
                            .unwrap_or(&skill.folder)
                            .as_str(),
                    );
                }
                skills.all.push(skill);
            }
            skills.unreadable_folders.extend(problems);
        }
        skills
    }

    /// Each SKILL.md below a folder, and why any folder can't be listed.
    pub fn files(root: &Utf8Path) -> (Vec<Utf8PathBuf>, Vec<String>) {
        let (mut files, problems) = store::walk(root);
        files.retain(|path| {
            path.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(SKILL))
        });
        (files, problems)
    }

    /// An agent's own, and the shared ones of other names.
    pub fn of(&self, agent: &Agent) -> Vec<&Skill> {
        let own: Vec<_> = self
            .all
            .iter()
            .filter(|skill| skill.owner.as_ref() == Some(&agent.name))
            .collect();
        let shared = self
            .all
            .iter()
            .filter(|skill| skill.owner.is_none() && own.iter().all(|it| it.name != skill.name));
        shared.chain(own.iter().copied()).collect()
    }

    /// By its name, or else its folder's. It may be one that can't be used.
    pub fn find(&self, agent: &Agent, typed: &str) -> Result<&Skill, String> {
        let all = self.of(agent);
        let wanted = name::fold(typed);
        let by_folder = || {
            all.iter()
                .rfind(|skill| skill.folder.file_name().map(name::fold).as_ref() == Some(&wanted))
        };
        let found = all
            .iter()
            .find(|skill| skill.name == wanted)
            .or_else(by_folder);
        found.copied().ok_or_else(|| {
            name::unknown("skill", typed, all.iter().map(|skill| skill.name.as_str()))
        })
    }

    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.all
            .iter()
            .filter_map(|skill| skill.problem.as_ref())
            .chain(&self.unreadable_folders)
    }
}

impl Skill {
    pub fn read(home: &Home, path: &Utf8Path) -> Self {
        Self::of(home, path, text::read(path))
    }

    /// As it would be with that text at that path.
    pub fn of(home: &Home, path: &Utf8Path, text: Result<String>) -> Self {
        let folder = path.parent().unwrap_or(path).to_owned();
        let name = name::fold(folder.file_name().unwrap_or_default());
        let mut skill = Self {
            name,
            path: home.relative(path).to_owned(),
            folder,
            ..Self::default()
        };
        let filled = text.and_then(|text| skill.fill(&text));
        skill.problem = filled
            .err()
            .map(|cause| format!("{} can't be used: {cause:#}", skill.path));
        skill
    }

    fn fill(&mut self, text: &str) -> Result<()> {
        let document = Document::parse(text);
        if let Some(name) = document
            .field("name")
            .and_then(|typed| typed.parse::<Name>().ok())
        {
            self.name = name.to_string();
        }
        self.description = text::gist(&document.description(), 1_024);
        self.body = if document.body.is_empty() {
            &self.description
        } else {
            document.body
        }
        .replace("{baseDir}", self.folder.as_str());
        self.is_hidden = document
            .field("disable-model-invocation")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"));
        self.preapproved = document.field("allowed-tools");
        let written = document.value("metadata").unwrap_or(&Value::Null);
        let metadata = &written
            .as_str()
            .and_then(|quoted| json::parse(quoted).ok())
            .unwrap_or_else(|| written.clone());
        let gates = ["openclaw", "clawdbot", "nanobot"]
            .iter()
            .find_map(|key| permissions::field(metadata, key));
        self.requires = gates.map(Requirements::of).unwrap_or_default();
        self.permissions = Permissions::of(&document, metadata, text, &self.folder)?;
        let has_lost_gates = metadata
            .as_str()
            .is_some_and(|unread| unread.contains("requires"));
        ensure!(
            !has_lost_gates,
            "what its `metadata` requires can't be read; mend the YAML at its top"
        );
        ensure!(
            !self.body.is_empty(),
            "it is empty; write the skill's instructions in it"
        );
        ensure!(
            self.body.len() <= 4 * LARGEST_PROMPT_FILE,
            "it is over 256 KiB; move the details to other files"
        );
        Ok(())
    }
}

impl Requirements {
    fn of(gates: &Value) -> Self {
        let list = |within: Option<&Value>, key| {
            within
                .and_then(|within| permissions::field(within, key))
                .and_then(permissions::words)
                .unwrap_or_default()
        };
        let is_always = permissions::field(gates, "always") == Some(&Value::Bool(true));
        let requires = permissions::field(gates, "requires").filter(|_| !is_always);
        Self {
            systems: list(Some(gates), "os"),
            programs: list(requires, "bins"),
            any_program: list(requires, "anyBins"),
            variables: list(requires, "env"),
            settings: list(requires, "config"),
        }
    }
}
