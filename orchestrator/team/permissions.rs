//! A skill's permission list, under `metadata.orchestrator`. One that can't be read disables the
//! skill.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;

use super::front_matter::{Document, is_rule};
use super::loose_yaml::{field, words};
use super::persona::tier_of;
use super::policy::Policy;
use crate::config::{self, AccountKind, Tier};
use crate::name::{self, Name};
use crate::{home, text};

const KEYS: [&str; 9] = [
    "gather", "probe", "policy", "cooldown", "tools", "tier", "needs", "setup", "fetch",
];
/// The keys without which a skill could do more than its author meant.
const LIMITS: [&str; 4] = ["probe", "policy", "cooldown", "tools"];

#[derive(Clone, Debug, Default)]
pub struct Permissions {
    /// The kinds of account that the runtime reads for it, before the model is called.
    pub gather: Vec<AccountKind>,
    pub probe: Option<String>,
    pub policy: Option<Policy>,
    pub cooldown: Option<Duration>,
    /// The tools that it may use. Without a list, it has all of its agent's.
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
        let mut permissions = Self::default();
        let Some(Value::Object(fields)) = field(metadata, "orchestrator") else {
            ensure!(
                !seems_to_have_permissions(source),
                "its `metadata.orchestrator` can't be read; mend the YAML at its top"
            );
            return Ok(permissions);
        };
        for key in LIMITS {
            ensure!(
                field(metadata, key).is_none() && document.value(key).is_none(),
                "its `{key}` limits nothing where it is; indent it under `metadata.orchestrator`"
            );
        }
        for (key, value) in fields {
            permissions
                .set(&name::fold(key), value, folder)
                .with_context(|| format!("in `metadata.orchestrator.{key}`"))?;
        }
        ensure!(
            permissions.fetch.is_empty() || permissions.needs_service.is_some(),
            "`fetch` needs `needs: {{service: NAME}}`"
        );
        Ok(permissions)
    }

    /// Whether the skill gets a run of its own. If not, it is just read and followed.
    pub fn are_enforced(&self) -> bool {
        self.has_precheck() || self.tools.is_some() || self.tier.is_some()
    }

    /// Whether facts, a policy or a cooldown have to be checked before the model is called.
    pub fn has_precheck(&self) -> bool {
        self.has_facts() || self.policy.is_some() || self.cooldown.is_some()
    }

    pub fn has_facts(&self) -> bool {
        self.probe.is_some() || !self.gather.is_empty()
    }

    pub fn allow(&self, tool: &str) -> bool {
        self.tools
            .as_ref()
            .is_none_or(|globs| globs.iter().any(|glob| glob.is_match(tool)))
    }

    fn set(&mut self, key: &str, value: &Value, folder: &Utf8Path) -> Result<()> {
        match key {
            "gather" => {
                let kinds = serde_json::from_value(words(value).unwrap_or_default().into());
                self.gather = kinds
                    .ok()
                    .filter(|kinds: &Vec<_>| !kinds.is_empty())
                    .context("write [mail], [calendars] or both")?;
            }
            "probe" => self.probe = Some(text_of(value)?.into()),
            "policy" => self.policy = Some(read_policy(folder, text_of(value)?)?),
            "cooldown" => self.cooldown = config::duration_or_off(value)?,
            "tools" => self.tools = Some(tool_matchers(value)?),
            "tier" => self.tier = Some(tier_of(text_of(value)?)?),
            "setup" => self.setup = Some(text_of(value)?.into()),
            "needs" => self.set_needs(value)?,
            "fetch" => {
                for (name, path) in value.as_object().context("write a name for each path")? {
                    self.fetch.insert(name.clone(), text_of(path)?.into());
                }
            }
            _ => bail!(name::unknown("key", key, KEYS)),
        }
        Ok(())
    }

    fn set_needs(&mut self, needs: &Value) -> Result<()> {
        let needs = needs
            .as_object()
            .context("write `{service: NAME}` or `{read: FOLDER}`")?;
        for (need, value) in needs {
            match name::fold(need).as_str() {
                "service" => self.needs_service = Some(text_of(value)?.parse()?),
                "read" => self.needs_read = Some(home::expand(text_of(value)?)),
                _ => bail!(name::unknown("need", need, ["service", "read"])),
            }
        }
        Ok(())
    }
}

/// `typed` is a path from the skill's folder, in any letter case.
fn read_policy(folder: &Utf8Path, typed: &str) -> Result<Policy> {
    let mut path = folder.to_owned();
    for name in typed.split('/') {
        path = home::any_case(&path, name);
    }
    text::read(&path)
        .and_then(|text| Policy::parse(&text))
        .with_context(|| format!("can't use {typed}"))
}

fn tool_matchers(list: &Value) -> Result<Vec<GlobMatcher>> {
    let mut matchers = Vec::new();
    for pattern in words(list).context("write a list of tools, like [read, ls]")? {
        let glob = GlobBuilder::new(&pattern).case_insensitive(true).build()?;
        matchers.push(glob.compile_matcher());
    }
    Ok(matchers)
}

/// Whether the top of the file seems to hold a permission list, however broken.
fn seems_to_have_permissions(source: &str) -> bool {
    let mut lines = source.trim_start().lines().peekable();
    let has_opening_rule = lines.next_if(|line| is_rule(line)).is_some();
    lines
        .take_while(|line| !is_rule(line) && !line.starts_with("```") && !line.starts_with("## "))
        .skip_while(|line| !has_opening_rule && !line.to_lowercase().starts_with("metadata:"))
        .flat_map(|line| line.split(['{', ',']))
        .filter_map(|part| part.split_once(':'))
        .any(|(key, _)| {
            let key = key.trim().trim_matches(['"', '\'']).to_lowercase();
            strsim::osa_distance(&key, "orchestrator") <= 1
        })
}

fn text_of(value: &Value) -> Result<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .context("write some text")
}
