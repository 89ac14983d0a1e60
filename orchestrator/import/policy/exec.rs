//! OpenClaw's rules for commands, in its configuration and in its store of approvals.

use anyhow::Result;
use serde_json::Value;

use crate::config::Level;
use crate::import::database::StateDatabase;
use crate::import::source::ImportSource;
use crate::import::values::{field_in_any_case, items, overlay, read_json};
use crate::name::Name;

const APPROVALS_FILE: &str = "exec-approvals.json";

/// One store of approvals: a file in the older layout, and a row in the newer.
pub struct Approvals {
    place: &'static str,
    document: Result<Value>,
}

impl Approvals {
    pub fn all(source: &ImportSource, database: &StateDatabase) -> Vec<Self> {
        let mut stores = Vec::new();
        let file = source.root.join(APPROVALS_FILE);
        if file.symlink_metadata().is_ok() {
            stores.push(Self {
                place: APPROVALS_FILE,
                document: read_json(&file),
            });
        }
        for document in database.exec_approvals() {
            let place = "the approvals in openclaw.sqlite";
            stores.push(Self { place, document });
        }
        stores
    }

    /// How freely these let an agent run commands, and the rule's name for the report.
    pub fn verdict(&self, agent: &Name) -> (Level, String) {
        let Ok(document) = &self.document else {
            return (Level::Ask, format!("{}, which can't be read", self.place));
        };
        let mut rule = document["defaults"].clone();
        // Early releases filed the main agent's rules under `default`.
        let old_name = (agent.as_str() == "main").then_some("default");
        for key in ["*"].into_iter().chain(old_name).chain([agent.as_str()]) {
            overlay(&mut rule, field_in_any_case(&document["agents"], key));
        }
        (level(&rule), self.place.into())
    }
}

/// How freely a rule lets commands run. Anything short of all of them, unasked and on this machine,
/// asks.
pub fn level(rule: &Value) -> Level {
    let modes = [&rule["mode"], &rule["security"]];
    if modes.iter().any(|mode| is_one_of(mode, &["deny"])) {
        return Level::Deny;
    }
    let is_unset_or = |value: &Value, words: &[&str]| value.is_null() || is_one_of(value, words);
    let has_only_a_list =
        modes.iter().all(|mode| mode.is_null()) && items(&rule["allowlist"]).next().is_some();
    let is_free = modes.iter().all(|mode| is_unset_or(mode, &["full"]))
        && is_unset_or(&rule["ask"], &["off"])
        && is_unset_or(&rule["host"], &["auto", "gateway"])
        && rule["strictInlineEval"] != true
        && !has_only_a_list;
    if is_free { Level::Allow } else { Level::Ask }
}

fn is_one_of(value: &Value, words: &[&str]) -> bool {
    let typed = value.as_str().unwrap_or_default().trim().to_lowercase();
    words.contains(&typed.as_str())
}
