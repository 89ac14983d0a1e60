//! What an agent was forbidden stays forbidden.

use std::collections::BTreeMap;

use globset::Glob;
use serde_json::Value;

use super::source::{self, Member, Source, items};
use crate::config::Level;
use crate::name;

/// OpenClaw's tools and groups of tools, and ours that do the same.
const TOOLS: [(&[&str], &[&str]); 9] = [
    (&["exec", "bash", "group:runtime"], &["exec"]),
    (&["read", "group:fs"], &["read", "ls"]),
    (&["write", "group:fs"], &["write"]),
    (&["edit", "group:fs"], &["edit"]),
    (&["web_fetch", "group:web"], &["web_fetch"]),
    (&["memory_search", "group:memory"], &["memory_search"]),
    (&["sessions_send", "group:sessions"], &["handoff"]),
    (
        &["sessions_spawn", "group:sessions"],
        &["persona", "roundtable"],
    ),
    (&["message", "group:messaging"], &["notify"]),
];

/// The tools that are not simply allowed.
pub fn rules(
    source: &Source,
    Member { name, entry, .. }: &Member,
) -> BTreeMap<&'static str, Level> {
    let mut rules = BTreeMap::new();
    let mut limit = |tools: &[&'static str], level| {
        rules.extend(
            tools
                .iter()
                .filter(|tool| rules.get(*tool) != Some(&Level::Deny))
                .map(|tool| (*tool, level))
                .collect::<Vec<_>>(),
        );
    };
    let general = &source.config["tools"];
    let own = &entry["tools"];
    let approvals =
        source::read_json(&source.root.join("exec-approvals.json"), 0).unwrap_or_default();
    for exec in [
        &general["exec"],
        &own["exec"],
        &approvals["defaults"],
        &approvals["agents"][name.as_str()],
    ] {
        match exec["mode"].as_str().or(exec["security"].as_str()) {
            Some("deny") => limit(&["exec"], Level::Deny),
            None | Some("full") if exec["ask"].as_str().is_none_or(|ask| ask == "off") => {}
            _ => limit(&["exec"], Level::Ask),
        }
    }
    let profile = own["profile"].as_str().or(general["profile"].as_str());
    for (theirs, ours) in TOOLS {
        let is_added = [general, own]
            .iter()
            .any(|policy| lists(&policy["alsoAllow"], theirs));
        let is_left_out = |policy: &&Value| {
            items(&policy["allow"]).next().is_some() && !lists(&policy["allow"], theirs)
        };
        let in_profile = match profile {
            Some("minimal") => false,
            Some("messaging") => ["message", "sessions_send"].contains(&theirs[0]),
            _ => true,
        };
        if [general, own]
            .iter()
            .any(|policy| lists(&policy["deny"], theirs))
            || (!is_added && (!in_profile || [general, own].iter().any(is_left_out)))
        {
            limit(ours, Level::Deny);
        }
    }
    let mut sandbox = source.defaults()["sandbox"].clone();
    source::overlay(&mut sandbox, &entry["sandbox"]);
    if sandbox["mode"] == "all" && sandbox["workspaceAccess"] != "rw" {
        limit(&["write", "edit", "exec"], Level::Ask);
    }
    for (switch, tool) in [
        (&general["web"]["fetch"], "web_fetch"),
        (&general["agentToAgent"], "handoff"),
    ] {
        if switch["enabled"] == false {
            limit(&[tool], Level::Deny);
        }
    }
    rules
}

fn lists(patterns: &Value, names: &[&str]) -> bool {
    let globs =
        items(patterns).filter_map(|pattern| Glob::new(&name::fold(pattern.as_str()?)).ok());
    globs
        .map(|glob| glob.compile_matcher())
        .any(|glob| names.iter().any(|name| glob.is_match(name)))
}
