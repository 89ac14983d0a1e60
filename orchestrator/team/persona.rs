//! Personas: one Markdown file each, at any depth under `personas/`.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::front_matter::Document;
use crate::config::Tier;
use crate::home::{self, Home};
use crate::{name, store, text};

#[derive(Debug)]
pub struct Persona {
    /// The file's name, with its folders in front if another persona shares it.
    pub name: String,
    /// `category/name`
    full_name: String,
    /// The file's path from the home.
    pub path: Utf8PathBuf,
    pub description: String,
    pub tier: Tier,
    pub runner: Runner,
    pub instructions: String,
    /// Why it can't be used.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runner {
    Model,
    /// Its model has tools, with which it works in one folder.
    Tools,
    ClaudeCode,
}

#[derive(Debug, Default)]
pub struct Personas {
    pub all: Vec<Persona>,
    unreadable_folders: Vec<String>,
}

impl Personas {
    pub(super) fn read(home: &Home) -> Self {
        let root = home.personas();
        let (files, unreadable_folders) = store::walk(&root);
        let mut all: Vec<_> = files
            .iter()
            .filter(|path| home::is_markdown(path))
            .map(|path| Persona::read(home, &root, path))
            .collect();
        all.sort_by(|a, b| a.full_name.cmp(&b.full_name));
        let mut uses_of_name = BTreeMap::<String, usize>::new();
        for persona in &all {
            *uses_of_name.entry(persona.name.clone()).or_default() += 1;
        }
        for persona in &mut all {
            if uses_of_name[&persona.name] > 1 {
                persona.name.clone_from(&persona.full_name);
            }
        }
        Self {
            all,
            unreadable_folders,
        }
    }

    /// The usable persona that someone typed, or a message that says what to type or mend.
    pub fn find(&self, typed: &str) -> Result<&Persona, String> {
        let folded = name::fold(typed);
        let wanted = folded
            .trim_start_matches("personas/")
            .trim_end_matches(".md");
        let ending = format!("/{wanted}");
        let matches: Vec<_> = match self.all.iter().find(|persona| persona.full_name == wanted) {
            Some(exact) => vec![exact],
            None => self
                .all
                .iter()
                .filter(|persona| persona.full_name.ends_with(&ending))
                .collect(),
        };
        match matches.as_slice() {
            [] => Err(name::unknown(
                "persona",
                typed,
                self.all.iter().map(|persona| persona.name.as_str()),
            )),
            [persona] => match &persona.problem {
                Some(problem) => Err(problem.clone()),
                None => Ok(persona),
            },
            several => {
                let names: Vec<_> = several
                    .iter()
                    .map(|persona| format!("`{}`", persona.full_name))
                    .collect();
                Err(format!(
                    "several personas are called `{wanted}`; choose {}",
                    names.join(" or ")
                ))
            }
        }
    }

    pub fn usable(&self) -> impl Iterator<Item = &Persona> {
        self.all.iter().filter(|persona| persona.problem.is_none())
    }

    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.all
            .iter()
            .filter_map(|persona| persona.problem.as_ref())
            .chain(&self.unreadable_folders)
    }
}

impl Persona {
    fn read(home: &Home, root: &Utf8Path, path: &Utf8Path) -> Self {
        let inner_path = path.strip_prefix(root).unwrap_or(path);
        let mut persona = Self {
            name: name::fold(path.file_stem().unwrap_or_default()),
            full_name: name::fold(inner_path.with_extension("").as_str()),
            path: home.relative(path).to_owned(),
            description: String::new(),
            tier: Tier::Writing,
            runner: Runner::Model,
            instructions: String::new(),
            problem: None,
        };
        if let Err(cause) = persona.fill(path) {
            persona.problem = Some(format!("{} can't be used: {cause:#}", persona.path));
        }
        persona
    }

    fn fill(&mut self, path: &Utf8Path) -> Result<()> {
        let text = text::read(path)?;
        let document = Document::parse(&text);
        self.description = text::gist(&document.description(), 300);
        self.instructions = if document.body.is_empty() {
            self.description.clone()
        } else {
            document.body.to_owned()
        };
        ensure!(
            !self.instructions.is_empty(),
            "it is empty; write the persona's instructions in it"
        );
        self.tier = read_tier(&document)?;
        self.runner = read_runner(&document)?;
        Ok(())
    }
}

/// A mistyped key is refused, because the default tier may cost more than the one that was meant.
fn read_tier(document: &Document<'_>) -> Result<Tier> {
    if let Some(tier) = document.field("tier") {
        return tier.parse().map_err(anyhow::Error::msg);
    }
    if let Some(model) = document.field("model") {
        return tier_of(&model);
    }
    refuse_misspelling(document, "tier")?;
    Ok(Tier::Writing)
}

fn read_runner(document: &Document<'_>) -> Result<Runner> {
    let Some(typed) = document.field("runner") else {
        refuse_misspelling(document, "runner")?;
        return Ok(Runner::Model);
    };
    match name::fold(&typed).replace('_', "-").as_str() {
        "claude-code" => Ok(Runner::ClaudeCode),
        "tools" => Ok(Runner::Tools),
        _ => bail!(name::unknown("runner", &typed, ["tools", "claude-code"])),
    }
}

fn refuse_misspelling(document: &Document<'_>, key: &str) -> Result<()> {
    if let Some(typed) = document.misspelling_of(key) {
        bail!(name::unknown("key", typed, [key]));
    }
    Ok(())
}

/// The tier for a `model`. Personas written for Claude name a model family where ours name a tier.
pub(super) fn tier_of(model: &str) -> Result<Tier> {
    let model = &model.to_lowercase();
    let family = model
        .split(|c: char| !c.is_alphabetic())
        .find(|word| ["opus", "fable", "sonnet", "haiku"].contains(word));
    match family.unwrap_or(model) {
        "opus" | "fable" => Ok(Tier::Judgment),
        "sonnet" | "inherit" => Ok(Tier::Writing),
        "haiku" => Ok(Tier::Light),
        other => other.parse().map_err(|_| {
            let unknown = name::unknown("model", model, ["opus", "sonnet", "haiku"]);
            anyhow::anyhow!("{unknown}. Or write `tier: judgment`, `writing` or `light`")
        }),
    }
}
