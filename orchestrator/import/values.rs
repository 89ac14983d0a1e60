//! Reading OpenClaw's JSON5 files, and the loosely typed values in them.

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde_json::Value;

use crate::problem::Misuse;
use crate::{name, text};

/// Includes that nest deeper than this are taken to go in a circle.
const DEEPEST_INCLUDE: usize = 10;
/// These end like a secret's name, and are only labels.
const LABELS: [&str; 4] = ["mainkey", "sessionkey", "skillkey", "publickey"];

/// Reads a file that may include no others.
pub fn read_json(path: &Utf8Path) -> Result<Value> {
    read_nested(path, 0)
}

/// Reads a file with each `$include` filled in.
pub fn read_json_with_includes(path: &Utf8Path) -> Result<Value> {
    read_nested(path, DEEPEST_INCLUDE)
}

fn read_nested(path: &Utf8Path, depth_left: usize) -> Result<Value> {
    let mut value = text::read(path)
        .and_then(|text| Ok(json5::from_str::<Value>(&text)?))
        .map_err(|cause| {
            Misuse(format!(
                "{path} can't be read: {cause:#}. Mend it, and import again"
            ))
        })?;
    fill_in_includes(&mut value, path, depth_left)?;
    Ok(value)
}

fn fill_in_includes(value: &mut Value, path: &Utf8Path, depth_left: usize) -> Result<()> {
    if let Value::Array(array) = value {
        for inner in array {
            fill_in_includes(inner, path, depth_left)?;
        }
    }
    let Value::Object(object) = value else {
        return Ok(());
    };
    let include = object.shift_remove("$include");
    for inner in object.values_mut() {
        fill_in_includes(inner, path, depth_left)?;
    }
    let Some(include) = include else {
        return Ok(());
    };
    let depth_left = depth_left
        .checked_sub(1)
        .with_context(|| Misuse(format!("{path} includes files in a circle; mend that")))?;
    // `$include` names one file or a list of them, and the keys beside it win over theirs.
    let mut merged = Value::Null;
    for file in texts(&include) {
        overlay(
            &mut merged,
            &read_nested(&path.with_file_name(file), depth_left)?,
        );
    }
    if merged.is_object() {
        overlay(&mut merged, value);
    }
    *value = merged;
    Ok(())
}

/// Merges `top` into `base`. Objects are merged key by key, and a null changes nothing.
pub fn overlay(base: &mut Value, top: &Value) {
    if base.is_object() && top.is_object() {
        for (key, value) in fields(top) {
            overlay(&mut base[key], value);
        }
    } else if !top.is_null() {
        *base = top.clone();
    }
}

/// The items of an array. Any other value has none.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The fields of an object. Any other value has none.
pub fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value))
}

/// The texts in a list. A lone text counts as a list of one.
pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    items(value).chain([value]).filter_map(Value::as_str)
}

pub fn field_in_any_case<'a>(object: &'a Value, wanted: &str) -> &'a Value {
    let found = fields(object).find(|(key, _)| name::fold(key) == name::fold(wanted));
    found.map_or(&Value::Null, |(_, value)| value)
}

/// An agent's own value for a key, or else the general one.
pub fn own_or_general<'a>(own: &'a Value, general: &'a Value, key: &str) -> &'a Value {
    if own[key].is_null() {
        &general[key]
    } else {
        &own[key]
    }
}

pub fn non_blank(value: &Value) -> Option<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// A number, also if it is written as text, as it is when a variable has filled it in.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| non_blank(value)?.parse().ok())
}

pub fn whole_number(value: &Value) -> Option<u64> {
    number(value).map(|number| number as u64)
}

/// Whether a setting or a variable holds a secret, going by its name.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let endings = ["key", "token", "secret", "password", "authorization"];
    endings.iter().any(|ending| name.ends_with(ending)) && !LABELS.contains(&name.as_str())
}

/// The variable that a secret refers to, unless the secret is spelled out.
pub fn referenced_variable(secret: &Value) -> Option<&str> {
    if secret["source"] == "env" {
        return secret["id"].as_str();
    }
    let text = secret.as_str()?;
    if let Some(rest) = text.trim().strip_prefix("${")
        && let Some(name) = rest.strip_suffix('}')
    {
        return Some(name);
    }
    let is_bare_name = text.ends_with("_KEY") && !text.contains(char::is_lowercase);
    is_bare_name.then_some(text)
}
