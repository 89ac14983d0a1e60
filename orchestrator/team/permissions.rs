//! A skill's permission list, under `metadata.orchestrator`. One that can't be read disables the
//! skill.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;

use super::front_matter::{Document, is_rule};
use super::persona::tier_of;
use super::policy::Policy;
use crate::config::{self, Tier};
use crate::name::{self, Name};
use crate::{home, text};

const KEYS: [&str; 8] = [
    "probe", "policy", "cooldown", "tools", "tier", "needs", "setup", "fetch",
];
/// The keys without which a skill could do more than its author meant.
const LIMITS: [&str; 4] = ["probe", "policy", "cooldown", "tools"];

#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub probe: Option<String>,
    pub policy: Option<Policy>,
    pub cooldown: Option<Duration>,
    /// With none, whatever the agent has.
    pub tools: Option<Vec<GlobMatcher>>,
    pub tier: Option<Tier>,
    pub needs_service: Option<Name>,
    pub needs_read: Option<Utf8PathBuf>,
    /// The settings that give it what it needs.
    pub setup: Option<String>,
    /// Paths of the service, whose replies the probe is given under these names.
    pub fetch: BTreeMap<String, String>,
}

impl Permissions {
    /// `source` is the whole file.
    pub(super) fn of(
        document: &Document<'_>,
        metadata: &Value,
        source: &str,
        folder: &Utf8Path,
    ) -> Result<Self> {
        let mut read = Self::default();
        let Some(Value::Object(fields)) = field(metadata, "orchestrator") else {
            ensure!(
                !has_list(source),
                "its `metadata.orchestrator` can't be read; mend the YAML at its top"
            );
            return Ok(read);
        };
        if let Some(stray) = LIMITS
            .iter()
            .find(|key| field(metadata, key).or(document.value(key)).is_some())
        {
            bail!(
                "its `{stray}` limits nothing where it is; indent it under `metadata.orchestrator`"
            );
        }
        for (key, value) in fields {
            read.set(&name::fold(key), value, folder)
                .with_context(|| format!("in `metadata.orchestrator.{key}`"))?;
        }
        ensure!(
            read.fetch.is_empty() || read.needs_service.is_some(),
            "`fetch` needs `needs: {{service: NAME}}`"
        );
        Ok(read)
    }

    /// Whether the skill gets a run of its own. If not, it is just read and followed.
    pub fn are_enforced(&self) -> bool {
        self.must_measure() || self.tools.is_some() || self.tier.is_some()
    }

    /// Whether anything comes before the model.
    pub fn must_measure(&self) -> bool {
        self.probe.is_some() || self.policy.is_some() || self.cooldown.is_some()
    }

    pub fn allow(&self, tool: &str) -> bool {
        self.tools
            .as_ref()
            .is_none_or(|globs| globs.iter().any(|glob| glob.is_match(tool)))
    }

    fn set(&mut self, key: &str, value: &Value, folder: &Utf8Path) -> Result<()> {
        match key {
            "probe" => self.probe = Some(line(value)?.into()),
            "policy" => {
                let path = line(value)?
                    .split('/')
                    .fold(folder.to_owned(), |folder, name| {
                        home::any_case(&folder, name)
                    });
                let policy = text::read(&path).and_then(|text| Policy::parse(&text));
                self.policy =
                    Some(policy.with_context(|| {
                        format!("can't use {}", line(value).unwrap_or_default())
                    })?);
            }
            "cooldown" => self.cooldown = config::span_or_off(value)?,
            "tools" => {
                let glob = |word: &String| {
                    Ok(GlobBuilder::new(word)
                        .case_insensitive(true)
                        .build()?
                        .compile_matcher())
                };
                let words = words(value).context("write a list of tools, like [read, ls]")?;
                self.tools = Some(words.iter().map(glob).collect::<Result<_>>()?);
            }
            "tier" => self.tier = Some(tier_of(line(value)?)?),
            "setup" => self.setup = Some(line(value)?.into()),
            "needs" => {
                for (need, value) in value
                    .as_object()
                    .context("write `{service: NAME}` or `{read: FOLDER}`")?
                {
                    match name::fold(need).as_str() {
                        "service" => self.needs_service = Some(line(value)?.parse()?),
                        "read" => self.needs_read = Some(home::expand(line(value)?)),
                        _ => bail!(name::unknown("need", need, ["service", "read"])),
                    }
                }
            }
            "fetch" => {
                for (name, path) in value.as_object().context("write a name for each path")? {
                    self.fetch.insert(name.clone(), line(path)?.into());
                }
            }
            _ => bail!(name::unknown("key", key, KEYS)),
        }
        Ok(())
    }
}

/// Whether the top of the file seems to hold a permission list, however broken.
fn has_list(source: &str) -> bool {
    let mut lines = source.trim_start().lines().peekable();
    let has_block = lines.next_if(|line| is_rule(line)).is_some();
    let top = lines
        .take_while(|line| !is_rule(line) && !line.starts_with("```") && !line.starts_with("## "));
    let top = top.skip_while(|line| !has_block && !line.to_lowercase().starts_with("metadata:"));
    let mut keys = top
        .flat_map(|line| line.split(['{', ',']))
        .filter_map(|part| Some(part.split_once(':')?.0));
    keys.any(|key| {
        strsim::osa_distance(
            &key.trim().trim_matches(['"', '\'']).to_lowercase(),
            "orchestrator",
        ) <= 1
    })
}

fn line(value: &Value) -> Result<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .ok_or_else(|| anyhow!("write some text"))
}

/// In any letter case.
pub(super) fn field<'a>(within: &'a Value, key: &str) -> Option<&'a Value> {
    within
        .as_object()?
        .iter()
        .find(|(found, _)| found.trim().eq_ignore_ascii_case(key))
        .map(|(_, value)| value)
}

/// A list, also as people write one without brackets.
pub(super) fn words(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::String(text) => Some(
            text.replace(',', " ")
                .split_whitespace()
                .map(String::from)
                .collect(),
        ),
        Value::Array(items) => items
            .iter()
            .map(|item| Some(item.as_str()?.trim().to_owned()))
            .collect(),
        _ => None,
    }
}
