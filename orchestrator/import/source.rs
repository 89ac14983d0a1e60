//! An OpenClaw state folder, read in either of its layouts. Nothing here writes to it.

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::secrets;
use crate::name::Name;
use crate::problem::Misuse;
use crate::{home, text};

pub const CONFIG: &str = "openclaw.json";
const MOST_INCLUDES: usize = 10;

pub struct Source {
    pub root: Utf8PathBuf,
    pub config: Value,
}

/// One of its agents.
pub struct Member {
    pub name: Name,
    pub workspace: Utf8PathBuf,
    /// Its part of the configuration.
    pub entry: Value,
}

impl Source {
    /// Takes the folder, or the configuration file in it.
    pub fn open(typed: &Utf8Path) -> Result<Self> {
        let given = home::expand(typed.as_str());
        let file = if given.is_file() {
            given
        } else {
            home::any_case(&given, CONFIG)
        };
        let Some(root) = file.canonicalize_utf8().ok().and(file.parent()) else {
            bail!(Misuse(format!(
                "there is no {CONFIG} in {typed}. Name OpenClaw's state folder, which is usually \
                 ~/.openclaw"
            )));
        };
        Ok(Self {
            root: Utf8Path::new(".").join(root).canonicalize_utf8()?,
            config: read_json(&file, MOST_INCLUDES)?,
        })
    }

    pub fn defaults(&self) -> &Value {
        &self.config["agents"]["defaults"]
    }

    /// The default agent comes first. An id that can't be an agent's here is an error of its own.
    pub fn members(&self) -> Vec<Result<Member, String>> {
        let roster = &self.config["agents"];
        let listed = items(&roster["list"])
            .map(|entry| (entry["id"].as_str().unwrap_or_default(), entry.clone()));
        let mut entries: Vec<_> = listed
            .chain(fields(&roster["entries"]).map(|(id, it)| (id, it.clone())))
            .collect();
        if entries.is_empty() {
            entries.push(("main", json!({})));
        }
        entries.sort_by_key(|(id, entry)| {
            entry["default"] != true && self.defaults()["systemAgent"]["agentId"] != *id
        });
        let member = |(place, (id, entry)): (usize, (&str, Value))| {
            let name = id
                .parse()
                .ok()
                .filter(|name: &Name| !name.is_reserved())
                .ok_or(id)?;
            Ok(Member {
                name,
                workspace: self.workspace(id, &entry, place == 0),
                entry,
            })
        };
        entries.into_iter().enumerate().map(member).collect()
    }

    fn workspace(&self, id: &str, entry: &Value, is_default: bool) -> Utf8PathBuf {
        let base = self.defaults()["workspace"]
            .as_str()
            .map(|typed| self.locate(typed));
        let own = base
            .as_ref()
            .map(|base| base.join(id))
            .into_iter()
            .chain([self.root.join(format!("workspace-{id}"))]);
        let first = is_default.then(|| base.clone().unwrap_or_else(|| self.root.join("workspace")));
        let usual: Vec<_> = first.into_iter().chain(own).collect();
        let is_lived_in = |folder: &&Utf8PathBuf| {
            [home::SOUL, home::MANUAL]
                .iter()
                .any(|file| folder.join(file).exists())
        };
        let usual = usual
            .iter()
            .find(is_lived_in)
            .or(usual.iter().find(|path| path.is_dir()))
            .unwrap_or(&usual[0]);
        let folder = entry["workspace"]
            .as_str()
            .map_or_else(|| usual.clone(), |typed| self.locate(typed));
        folder.canonicalize_utf8().unwrap_or(folder)
    }

    /// Where a path that was written down leads now. The folder may have been moved, or be a copy
    /// of one that is still there.
    pub fn locate(&self, typed: &str) -> Utf8PathBuf {
        let path = self.root.join(home::expand(&self.expand(typed)));
        let was_root = |old: &Utf8Path| {
            !path.exists()
                || old.join(CONFIG).exists()
                || old
                    .file_name()
                    .is_some_and(|name| name.starts_with(".openclaw"))
        };
        let moved = path
            .ancestors()
            .skip(1)
            .filter(|old| was_root(old))
            .filter_map(|old| Some(self.root.join(path.strip_prefix(old).ok()?)));
        moved
            .filter(|here| here.exists())
            .last()
            .unwrap_or_else(|| path.clone())
    }

    /// With each `${VARIABLE}` filled in that is known and is no secret.
    pub fn expand(&self, typed: &str) -> String {
        let value = |name: &str| {
            let env = &self.config["env"];
            env[name]
                .as_str()
                .or(env["vars"][name].as_str())
                .map(String::from)
                .or_else(|| std::env::var(name).ok())
        };
        let names = typed
            .split("${")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0));
        let known = names
            .filter(|name| !secrets::is_name_of_one(name))
            .filter_map(|name| Some((name, value(name)?)));
        known.fold(typed.trim().into(), |text, (name, value)| {
            text.replace(&format!("${{{name}}}"), &value)
        })
    }
}

/// The variable that a secret refers to, unless it is spelled out.
pub fn variable(secret: &Value) -> Option<&str> {
    let braced = || {
        secret
            .as_str()?
            .trim()
            .strip_prefix("${")?
            .strip_suffix('}')
    };
    let bare = || {
        secret
            .as_str()
            .filter(|it| it.ends_with("_KEY") && !it.contains(char::is_lowercase))
    };
    secret["id"]
        .as_str()
        .filter(|_| secret["source"] == "env")
        .or_else(braced)
        .or_else(bare)
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value))
}

/// JSON5, with each `$include` filled in.
pub fn read_json(path: &Utf8Path, includes: usize) -> Result<Value> {
    let read = text::read(path).and_then(|text| Ok(json5::from_str::<Value>(&text)?));
    let mut value = read.map_err(|cause| {
        Misuse(format!(
            "{path} can't be read: {cause:#}. Mend it, and import again"
        ))
    })?;
    include(&mut value, path, includes)?;
    Ok(value)
}

fn include(value: &mut Value, path: &Utf8Path, depth: usize) -> Result<()> {
    let named = value
        .as_object_mut()
        .and_then(|object| object.shift_remove("$include"));
    match value {
        Value::Object(object) => object
            .values_mut()
            .try_for_each(|inner| include(inner, path, depth))?,
        Value::Array(array) => array
            .iter_mut()
            .try_for_each(|inner| include(inner, path, depth))?,
        _ => {}
    }
    let Some(named) = named else { return Ok(()) };
    let depth = depth
        .checked_sub(1)
        .with_context(|| Misuse(format!("{path} includes files in a circle; mend that")))?;
    let mut whole = Value::Null;
    for file in items(&named).chain([&named]).filter_map(Value::as_str) {
        overlay(&mut whole, &read_json(&path.with_file_name(file), depth)?);
    }
    if whole.is_object() {
        overlay(&mut whole, value);
    }
    *value = whole;
    Ok(())
}

pub fn overlay(base: &mut Value, top: &Value) {
    match top {
        Value::Object(_) if base.is_object() => {
            fields(top).for_each(|(key, value)| overlay(&mut base[key], value))
        }
        Value::Null => {}
        _ => *base = top.clone(),
    }
}

/// None if it is missing or blank.
pub fn given(value: &Value) -> Option<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// Also if it is written as text, as it is when a variable has filled it in.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| given(value)?.parse().ok())
}

pub fn whole(value: &Value) -> Option<u64> {
    number(value).map(|number| number as u64)
}
