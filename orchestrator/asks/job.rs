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
    /// Returns a headline that says what the change does, and the new text of the settings.
    pub(super) fn apply(&self, settings: &str) -> Result<(String, String)> {
        let mut document: DocumentMut = settings.parse()?;
        let jobs = job_tables(&mut document)?;
        let existing = jobs.iter().position(|job| self.is_for(job));
        let (verb, place) = match existing {
            Some(place) => ("change", place),
            None => {
                jobs.push(Table::from_iter([("name", self.name.as_str())]));
                ("add", jobs.len() - 1)
            }
        };
        let job = jobs.get_mut(place).context("the job has gone")?;
        let keys: BTreeMap<_, _> = self
            .keys
            .iter()
            .filter_map(|(key, value)| Some((name::fold(key), value.as_ref()?)))
            .collect();
        if let Some(timetable) = TIMETABLES.into_iter().find(|key| keys.contains_key(*key)) {
            rename_timetable(job, timetable);
        }
        for (key, setting) in keys {
            set(job, &key, setting);
        }
        let headline = format!("{verb} the job `{}`", self.name);
        Ok((headline, document.to_string()))
    }

    fn is_for(&self, job: &Table) -> bool {
        let name = job.get(&spelling(job, "name")).and_then(Item::as_str);
        name.is_some_and(|name| name::fold(name) == self.name.as_str())
    }
}

/// The `[[jobs]]` sections. Jobs that were written inline become sections.
fn job_tables(document: &mut DocumentMut) -> Result<&mut ArrayOfTables> {
    let key = spelling(document, "jobs");
    let jobs = document.entry(&key).or_insert(ArrayOfTables::new().into());
    if !jobs.is_array_of_tables() {
        let inline = std::mem::take(jobs);
        *jobs = inline.into_array_of_tables().unwrap_or_default().into();
    }
    jobs.as_array_of_tables_mut()
        .context("`jobs` is not a list")
}

/// A job has one timetable, so a new kind replaces the old one, and takes over its comments.
fn rename_timetable(job: &mut Table, new: &str) {
    let spellings = TIMETABLES.map(|key| spelling(job, key));
    if let Some(old) = spellings.iter().find(|key| job.contains_key(key))
        && !old.eq_ignore_ascii_case(new)
        && let Some((old, value)) = job.remove_entry(old)
    {
        let key = Key::new(new).with_leaf_decor(old.leaf_decor().clone());
        job.insert_formatted(&key, value);
        // Only an interval has a start.
        job.remove(&spelling(job, "starting"));
    }
}

fn set(job: &mut Table, key: &str, setting: &Setting) {
    let mut value = match setting {
        Setting::Flag(flag) => Value::from(*flag),
        Setting::Text(text) => Value::from(text),
    };
    let slot = job.entry(&spelling(job, key)).or_insert(Item::None);
    // The comment beside the old value is kept.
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
