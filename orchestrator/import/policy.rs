//! What an agent was forbidden stays forbidden.

use std::collections::BTreeMap;

use globset::Glob;
use serde_json::Value;

use super::source::{ImportSource, SourceAgent};
use super::values::{items, read_json};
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

/// The tools that an agent must ask for, or may not use.
pub fn restrictions(source: &ImportSource, agent: &SourceAgent) -> BTreeMap<&'static str, Level> {
    let mut levels = BTreeMap::new();
    // Of two rules for one tool, the stricter holds.
    let mut restrict = |tools: &[&'static str], level: Level| {
        for tool in tools {
            let held = levels.entry(*tool).or_insert(level);
            *held = level.max(*held);
        }
    };
    let general = &source.config["tools"];
    let own = &agent.entry["tools"];
    let approvals = read_json(&source.root.join("exec-approvals.json")).unwrap_or_default();
    for exec in [
        &general["exec"],
        &own["exec"],
        &approvals["defaults"],
        &approvals["agents"][agent.name.as_str()],
    ] {
        if let Some(level) = exec_restriction(exec) {
            restrict(&["exec"], level);
        }
    }
    for (theirs, ours) in TOOLS {
        if is_denied(theirs, general, own) {
            restrict(ours, Level::Deny);
        }
    }
    let sandbox = source.section_for(agent, "sandbox");
    if sandbox["mode"] == "all" && sandbox["workspaceAccess"] != "rw" {
        restrict(&["write", "edit", "exec"], Level::Ask);
    }
    if general["web"]["fetch"]["enabled"] == false {
        restrict(&["web_fetch"], Level::Deny);
    }
    if general["agentToAgent"]["enabled"] == false {
        restrict(&["handoff"], Level::Deny);
    }
    levels
}

fn exec_restriction(exec: &Value) -> Option<Level> {
    let never_asks = exec["ask"].as_str().is_none_or(|ask| ask == "off");
    match exec["mode"].as_str().or(exec["security"].as_str()) {
        Some("deny") => Some(Level::Deny),
        None | Some("full") if never_asks => None,
        _ => Some(Level::Ask),
    }
}

/// Whether the general policy or the agent's own withholds the tool that goes by these names.
fn is_denied(names: &[&str], general: &Value, own: &Value) -> bool {
    let is_listed_in =
        |list: &str| matches_any(&general[list], names) || matches_any(&own[list], names);
    if is_listed_in("deny") {
        return true;
    }
    if is_listed_in("alsoAllow") {
        return false;
    }
    let is_in_profile = match own["profile"].as_str().or(general["profile"].as_str()) {
        Some("minimal") => false,
        Some("messaging") => names.contains(&"message") || names.contains(&"sessions_send"),
        _ => true,
    };
    // An `allow` list that is not empty withholds all that it doesn't name.
    let omits_it = |allow: &Value| items(allow).next().is_some() && !matches_any(allow, names);
    !is_in_profile || omits_it(&general["allow"]) || omits_it(&own["allow"])
}

fn matches_any(patterns: &Value, names: &[&str]) -> bool {
    items(patterns)
        .filter_map(Value::as_str)
        .filter_map(|pattern| Glob::new(&name::fold(pattern)).ok())
        .map(|glob| glob.compile_matcher())
        .any(|matcher| names.iter().any(|name| matcher.is_match(name)))
}
