//! Skills: a folder with a SKILL.md, at any depth under `shared/skills/` or an agent's own
//! `skills/`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::front_matter::Document;
use super::loose_yaml::{field, words};
use super::permissions::Permissions;
use super::{Agent, LARGEST_PROMPT_FILE};
use crate::home::{Home, SKILL, SKILLS};
use crate::name::{self, Name};
use crate::{json, store, text};

#[derive(Clone, Debug, Default)]
pub struct Skill {
    pub name: String,
    /// The path of its SKILL.md, from the home.
    pub path: Utf8PathBuf,
    pub folder: Utf8PathBuf,
    /// The agent whose own skill it is. A shared skill has none.
    pub owner: Option<Name>,
    pub description: String,
    /// Its instructions, with `{baseDir}` filled in.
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
        skills.add_folder(home, &home.skills(), None);
        for agent in agents {
            skills.add_folder(home, &agent.file(SKILLS), Some(&agent.name));
        }
        skills
    }

    fn add_folder(&mut self, home: &Home, root: &Utf8Path, owner: Option<&Name>) {
        let (files, problems) = Self::files(root);
        let mut taken = BTreeSet::new();
        for path in files {
            let mut skill = Skill::read(home, &path);
            skill.owner = owner.cloned();
            // Public skills often share a name. The later one goes by its folder, which is unique.
            if !taken.insert(skill.name.clone()) {
                let folder = skill.folder.strip_prefix(root).unwrap_or(&skill.folder);
                skill.name = name::fold(folder.as_str());
            }
            self.all.push(skill);
        }
        self.unreadable_folders.extend(problems);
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

    /// The skills that an agent has: its own, and the shared ones that those don't replace.
    pub fn of(&self, agent: &Agent) -> Vec<&Skill> {
        let own: Vec<_> = self
            .all
            .iter()
            .filter(|skill| skill.owner.as_ref() == Some(&agent.name))
            .collect();
        let is_replaced = |shared: &Skill| own.iter().any(|skill| skill.name == shared.name);
        let shared = self
            .all
            .iter()
            .filter(|skill| skill.owner.is_none() && !is_replaced(skill));
        shared.chain(own.iter().copied()).collect()
    }

    /// Finds a skill by its name, or else by its folder's. It may be one that can't be used.
    pub fn find(&self, agent: &Agent, typed: &str) -> Result<&Skill, String> {
        let skills = self.of(agent);
        let wanted = name::fold(typed);
        if let Some(skill) = skills.iter().find(|skill| skill.name == wanted) {
            return Ok(skill);
        }
        // The agent's own skills come last, and win over shared ones.
        for skill in skills.iter().rev() {
            if skill.folder.file_name().map(name::fold).as_ref() == Some(&wanted) {
                return Ok(skill);
            }
        }
        let known = skills.iter().map(|skill| skill.name.as_str());
        Err(name::unknown("skill", typed, known))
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

    /// The skill that this text would be if it were saved at this path.
    pub fn of(home: &Home, path: &Utf8Path, text: Result<String>) -> Self {
        let folder = path.parent().unwrap_or(path).to_owned();
        let name = name::fold(folder.file_name().unwrap_or_default());
        let mut skill = Self {
            name,
            path: home.relative(path).to_owned(),
            folder,
            ..Self::default()
        };
        if let Err(cause) = text.and_then(|text| skill.fill(&text)) {
            skill.problem = Some(format!("{} can't be used: {cause:#}", skill.path));
        }
        skill
    }

    fn fill(&mut self, text: &str) -> Result<()> {
        let document = Document::parse(text);
        if let Some(typed) = document.field("name")
            && let Ok(name) = typed.parse::<Name>()
        {
            self.name = name.to_string();
        }
        self.description = text::gist(&document.description(), 1_024);
        let body = if document.body.is_empty() {
            &self.description
        } else {
            document.body
        };
        self.body = body.replace("{baseDir}", self.folder.as_str());
        self.is_hidden = document
            .field("disable-model-invocation")
            .is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        self.preapproved = document.field("allowed-tools");
        let metadata = &metadata_of(&document);
        self.requires = Requirements::of(metadata);
        self.permissions = Permissions::of(&document, metadata, text, &self.folder)?;
        let has_unread_requirements = metadata
            .as_str()
            .is_some_and(|unread| unread.contains("requires"));
        ensure!(
            !has_unread_requirements,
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

/// Some skills write their `metadata` as JSON within quotes.
fn metadata_of(document: &Document<'_>) -> Value {
    let written = document.value("metadata").unwrap_or(&Value::Null);
    if let Some(quoted) = written.as_str()
        && let Ok(parsed) = json::parse(quoted)
    {
        return parsed;
    }
    written.clone()
}

impl Requirements {
    fn of(metadata: &Value) -> Self {
        let section = ["openclaw", "clawdbot", "nanobot"]
            .iter()
            .find_map(|key| field(metadata, key));
        let Some(section) = section else {
            return Self::default();
        };
        // `always: true` waives everything but the operating system.
        let requires = match field(section, "always") {
            Some(Value::Bool(true)) => &Value::Null,
            _ => field(section, "requires").unwrap_or(&Value::Null),
        };
        let list = |object, key| field(object, key).and_then(words).unwrap_or_default();
        Self {
            systems: list(section, "os"),
            programs: list(requires, "bins"),
            any_program: list(requires, "anyBins"),
            variables: list(requires, "env"),
            settings: list(requires, "config"),
        }
    }
}
