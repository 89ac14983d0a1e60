//! Finding the rules that the importer doesn't understand. Any of them may forbid something.

use serde_json::Value;

use super::catalogue::{ACROSS_AGENTS, GROUPS, LIMITED_PROFILES, ours_where};
use crate::import::values::{fields, items};

const LISTS: [&str; 3] = ["allow", "alsoAllow", "deny"];

// Each key in these lists is either translated, or forbids nothing that an agent could do here.
#[rustfmt::skip]
const TOOLS_KEYS: &[&str] = &[
    "profile", "allow", "alsoAllow", "deny", "byProvider", "toolsBySender", "sandbox", "subagents",
    "exec", "web", "fs", "message", "sessions", "agentToAgent", "elevated", "github", "media",
    "links", "loopDetection", "toolSearch", "codeMode", "swarm", "sessions_spawn", "updatePlan",
];
const RULE_KEYS: &[&str] = &["profile", "allow", "alsoAllow", "deny"];
#[rustfmt::skip]
const SANDBOX_KEYS: &[&str] = &[
    "mode", "workspaceAccess", "sessionToolsVisibility", "backend", "scope", "perSession",
    "workspaceRoot", "docker", "ssh", "browser", "prune",
];
#[rustfmt::skip]
const EXEC_KEYS: &[&str] = &[
    "mode", "security", "ask", "askFallback", "host", "strictInlineEval", "node", "pathPrepend",
    "safeBins", "safeBinTrustedDirs", "safeBinProfiles", "commandHighlighting", "grantExpiryDays",
    "reviewer", "backgroundMs", "timeoutSec", "timeoutSeconds", "approvalRunningNoticeMs",
    "cleanupMs", "notifyOnExit", "notifyOnExitEmptySuccess", "applyPatch",
];
#[rustfmt::skip]
const FETCH_KEYS: &[&str] = &[
    "enabled", "ssrfPolicy", "provider", "maxChars", "maxCharsCap", "maxResponseBytes",
    "timeoutSeconds", "cacheTtlMinutes", "maxRedirects", "userAgent", "headers", "readability",
    "useTrustedEnvProxy", "firecrawl",
];
#[rustfmt::skip]
const ADDRESS_KEYS: &[&str] = &[
    "blockedHostnames", "allowedHostnames", "dangerouslyAllowPrivateNetwork",
    "allowRfc2544BenchmarkRange", "allowIpv6UniqueLocalRange",
];

/// The sections of `tools` that concern only some of our tools: the path, the known keys, and those
/// tools.
#[rustfmt::skip]
const SECTIONS: [(&str, &[&str], &[&str]); 8] = [
    ("exec", EXEC_KEYS, &["exec"]),
    ("web", &["search", "fetch", "x_search"], &["web_fetch", "web_search"]),
    ("web.fetch", FETCH_KEYS, &["web_fetch"]),
    ("web.fetch.ssrfPolicy", ADDRESS_KEYS, &["web_fetch"]),
    ("fs", &["workspaceOnly"], &["read", "ls", "attach", "write", "edit"]),
    ("message", &["actions", "broadcast", "crossContext", "allowCrossContextSend"], &["notify"]),
    ("sessions", &["visibility"], &ACROSS_AGENTS),
    ("agentToAgent", &["enabled", "allow"], &ACROSS_AGENTS),
];

pub struct UnknownRule {
    /// Where it stands, like `tools.exec.quota`.
    pub path: String,
    /// Our tools that it may concern.
    pub tools: Vec<&'static str>,
}

/// Looks through the general `tools`, or an agent's own.
pub fn in_tools(tools: &Value) -> Vec<UnknownRule> {
    let mut paths = unknown_in_rule("tools", tools, TOOLS_KEYS);
    for table in ["byProvider", "toolsBySender"] {
        if !is_table(&tools[table]) {
            paths.push(format!("tools.{table}"));
        }
        for (key, rule) in fields(&tools[table]) {
            let path = format!("tools.{table}.{key}");
            paths.extend(unknown_in_rule(&path, rule, RULE_KEYS));
        }
    }
    for section in ["sandbox", "subagents"] {
        let path = format!("tools.{section}");
        paths.extend(unknown_keys(&path, &tools[section], &["tools"]));
        let rule = &tools[section]["tools"];
        paths.extend(unknown_in_rule(&format!("{path}.tools"), rule, &LISTS));
    }
    let mut unknown = concerning_every_tool(paths);
    for (path, known, ours) in SECTIONS {
        let section = path.split('.').fold(tools, |outer, key| &outer[key]);
        let paths = unknown_keys(&format!("tools.{path}"), section, known);
        unknown.extend(concerning(paths, ours));
    }
    unknown
}

/// Looks through an agent's `sandbox`.
pub fn in_sandbox(sandbox: &Value) -> Vec<UnknownRule> {
    let paths = unknown_keys("sandbox", sandbox, SANDBOX_KEYS);
    concerning_every_tool(paths)
}

/// Looks for rules in the places that OpenClaw's earliest releases had for them.
pub fn in_old_places(config: &Value, agent: &str) -> Vec<UnknownRule> {
    let own = fields(&config["routing"]["agents"]).filter(|(id, _)| id.eq_ignore_ascii_case(agent));
    let mut sections = vec![("agent".to_owned(), &config["agent"])];
    sections.extend(own.map(|(id, section)| (format!("routing.agents.{id}"), section)));

    let mut paths = Vec::new();
    for (path, section) in sections {
        let keys = ["tools", "sandbox", "bash", "subagents"].into_iter();
        let present = keys.filter(|key| !section[key].is_null());
        paths.extend(present.map(|key| format!("{path}.{key}")));
    }
    concerning_every_tool(paths)
}

fn concerning_every_tool(paths: Vec<String>) -> Vec<UnknownRule> {
    concerning(paths, &ours_where(|_| true))
}

fn concerning(paths: Vec<String>, tools: &[&'static str]) -> Vec<UnknownRule> {
    let rules = paths.into_iter().map(|path| UnknownRule {
        path,
        tools: tools.to_vec(),
    });
    rules.collect()
}

/// The paths of a section's unknown keys, or its own if it is no table.
fn unknown_keys(path: &str, section: &Value, known: &[&str]) -> Vec<String> {
    if !is_table(section) {
        return vec![path.into()];
    }
    let unknown = fields(section).filter(|(key, _)| !known.contains(key));
    unknown.map(|(key, _)| format!("{path}.{key}")).collect()
}

/// Like [`unknown_keys`], for a section that may have a profile and lists.
fn unknown_in_rule(path: &str, rule: &Value, known: &[&str]) -> Vec<String> {
    let mut paths = unknown_keys(path, rule, known);
    let profile = &rule["profile"];
    let profile_name = profile.as_str().unwrap_or_default().trim().to_lowercase();
    let is_known = profile_name == "full" || LIMITED_PROFILES.contains(&profile_name.as_str());
    if !profile.is_null() && !is_known {
        paths.push(format!("{path}.profile"));
    }
    for list in LISTS {
        let is_list = rule[list].is_null() || rule[list].is_array();
        // An entry that isn't understood allows nothing, so only a denial can be lost.
        let loses_a_denial = list == "deny" && !items(&rule[list]).all(is_understood);
        if !is_list || loses_a_denial {
            paths.push(format!("{path}.{list}"));
        }
    }
    paths
}

fn is_understood(entry: &Value) -> bool {
    let Some(entry) = entry.as_str() else {
        return false;
    };
    match entry.trim().to_lowercase().strip_prefix("group:") {
        Some(group) => GROUPS.contains(&group),
        None => !entry.contains("${"),
    }
}

fn is_table(section: &Value) -> bool {
    section.is_null() || section.is_object()
}
