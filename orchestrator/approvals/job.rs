//! A proposed job, written into the settings with their comments and layout kept.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Key, Table, Value};

use crate::name::{self, Name};

const TIMETABLES: [&str; 3] = ["cron", "every", "at"];

/// A new job, or the keys to change in the one of that name. The settings' own rules check them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobChange {
    pub name: Name,
    #[serde(flatten)]
    keys: BTreeMap<String, Option<Setting>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "each key of a job is text, or true or false")]
enum Setting {
    Flag(bool),
    Text(String),
}

impl JobChange {
    /// What that does, and the new settings.
    pub(super) fn apply(&self, settings: &str) -> Result<(String, String)> {
        let mut document: DocumentMut = settings.parse()?;
        let key = spelling(&document, "jobs");
        let all = document.entry(&key).or_insert(ArrayOfTables::new().into());
        // Jobs that were written inline become sections.
        if !all.is_array_of_tables() {
            *all = std::mem::take(all)
                .into_array_of_tables()
                .unwrap_or_default()
                .into();
        }
        let jobs = all
            .as_array_of_tables_mut()
            .context("`jobs` is not a list")?;
        let is_it = |job: &Table| {
            job.get(&spelling(job, "name"))
                .and_then(Item::as_str)
                .map(name::fold)
                == Some(self.name.to_string())
        };
        let place = jobs.iter().position(is_it);
        if place.is_none() {
            jobs.push(Table::from_iter([("name", self.name.as_str())]));
        }
        let job = jobs
            .get_mut(place.unwrap_or(jobs.len() - 1))
            .context("the job has gone")?;
        let keys: BTreeMap<_, _> = self
            .keys
            .iter()
            .filter_map(|(key, value)| Some((name::fold(key), value.as_ref()?)))
            .collect();
        // A new kind of timetable takes the old one's place, and its comments.
        if let Some(new) = TIMETABLES.into_iter().find(|key| keys.contains_key(*key))
            && let Some(old) = TIMETABLES
                .map(|key| spelling(job, key))
                .into_iter()
                .find(|key| job.contains_key(key))
            && !old.eq_ignore_ascii_case(new)
            && let Some((old, value)) = job.remove_entry(&old)
        {
            job.insert_formatted(
                &Key::new(new).with_leaf_decor(old.leaf_decor().clone()),
                value,
            );
        }
        for (key, setting) in keys {
            set(job, &key, setting);
        }
        Ok((
            format!(
                "{} the job `{}`",
                if place.is_some() { "change" } else { "add" },
                self.name
            ),
            document.to_string(),
        ))
    }
}

fn set(job: &mut Table, key: &str, setting: &Setting) {
    let mut value = match setting {
        Setting::Flag(flag) => Value::from(*flag),
        Setting::Text(text) => Value::from(text),
    };
    let slot = job.entry(&spelling(job, key)).or_insert(Item::None);
    // The comment beside the old value.
    if let Some(old) = slot.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *slot = value.into();
}

/// A key in the letter case in which the owner wrote it.
fn spelling(table: &Table, key: &str) -> String {
    table
        .iter()
        .map(|(found, _)| found)
        .find(|found| found.eq_ignore_ascii_case(key))
        .unwrap_or(key)
        .to_owned()
}
