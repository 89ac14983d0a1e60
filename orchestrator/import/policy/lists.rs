//! How OpenClaw reads a profile and the lists `allow`, `alsoAllow` and `deny`.

use regex_lite::Regex;
use serde_json::Value;

use super::catalogue::{Counterpart, IN_A_SANDBOX, LIMITED_PROFILES, ours_where};
use crate::import::values::{items, non_blank, own_or_general, texts};

/// Our tools that a general rule and an agent's own withhold between them. The agent's profile
/// replaces the general one, but a tool must pass the lists of both.
pub fn withheld(general: &Value, own: &Value) -> Vec<&'static str> {
    let profile = non_blank(own_or_general(own, general, "profile")).map(str::to_lowercase);
    let limited_profile = profile.filter(|name| LIMITED_PROFILES.contains(&name.as_str()));
    let additions = own_or_general(own, general, "alsoAllow");
    ours_where(|tool| {
        let is_in_profile = limited_profile
            .as_deref()
            .is_none_or(|name| tool.profiles.contains(&name) || covers(additions, tool));
        !(is_in_profile && passes(general, tool) && passes(own, tool))
    })
}

/// Our tools that a sandbox withholds. Each list of the agent's replaces the general one.
pub fn withheld_in_a_sandbox(general: &Value, own: &Value) -> Vec<&'static str> {
    let allow = own_or_general(own, general, "allow");
    let additions = own_or_general(own, general, "alsoAllow");
    let deny = own_or_general(own, general, "deny");
    ours_where(|tool| {
        let is_allowed = if allow.is_null() {
            tool.names.iter().any(|name| IN_A_SANDBOX.contains(name))
        } else {
            is_empty(allow) || covers(allow, tool)
        };
        covers(deny, tool) || !(is_allowed || covers(additions, tool))
    })
}

/// Our tools that a list doesn't cover. An empty list covers none.
pub fn omitted_from(list: &Value) -> Vec<&'static str> {
    ours_where(|tool| !covers(list, tool))
}

/// Whether a name fits a pattern in which `*` stands for any text, whatever the letter case.
pub fn fits(pattern: &str, name: &str) -> bool {
    let pieces: Vec<_> = pattern.trim().split('*').map(regex_lite::escape).collect();
    Regex::new(&format!("(?i)^{}$", pieces.join(".*"))).is_ok_and(|regex| regex.is_match(name))
}

/// A denial always wins, and an `allow` that is not empty withholds all that it doesn't name.
fn passes(rule: &Value, tool: &Counterpart) -> bool {
    let allow = &rule["allow"];
    let is_allowed = is_empty(allow) || covers(allow, tool) || covers(&rule["alsoAllow"], tool);
    is_allowed && !covers(&rule["deny"], tool)
}

fn is_empty(list: &Value) -> bool {
    items(list).next().is_none() && !list.is_string()
}

fn covers(list: &Value, tool: &Counterpart) -> bool {
    texts(list).any(|entry| {
        let entry = entry.trim().to_lowercase();
        if let Some(group) = entry.strip_prefix("group:") {
            return tool.groups.contains(&group);
        }
        let pattern = if entry == "bash" { "exec" } else { &entry };
        tool.names.iter().any(|name| fits(pattern, name))
    })
}
