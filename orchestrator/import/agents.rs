//! Each agent's section of the settings: its tier, its tools and its heartbeat.

use std::time::Duration;

use serde_json::{Value, json};

use super::draft::{SettingsDraft, header};
use super::models::Tiers;
use super::policy::Restrictions;
use super::settings::Inputs;
use super::source::{ImportSource, SourceAgent};
use crate::config::Tier;

pub fn write(inputs: Inputs<'_>, draft: &mut SettingsDraft<'_>) {
    let Inputs {
        source,
        agents,
        cron,
        tiers,
        policies,
    } = inputs;
    // In OpenClaw, if any agent has a heartbeat of its own then only such agents beat. Otherwise
    // all do if the defaults have one, and the default agent always does.
    let has_own_heartbeat = |agent: &SourceAgent| agent.entry["heartbeat"].is_object();
    let any_has_own_heartbeat = agents.iter().any(has_own_heartbeat);
    for (index, agent) in agents.iter().enumerate() {
        write_rules(agent, tiers, policies.get(&agent.name), draft);
        let heartbeat = source.section_for(agent, "heartbeat");
        let is_enabled = match cron.heartbeats.get(agent.name.as_str()) {
            Some(job) => job.enabled,
            None if any_has_own_heartbeat => has_own_heartbeat(agent),
            None => index == 0 || heartbeat.is_object(),
        };
        let every = if is_enabled {
            interval(&heartbeat["every"])
        } else {
            None
        };
        let what = format!("{}'s heartbeat", agent.name);
        let keys = json!({"heartbeat": every.as_deref().unwrap_or("off")});
        let is_added = draft.add_keys(&what, &keys);
        if is_added && every.is_some() {
            write_heartbeat_details(source, agent, &heartbeat, draft);
        }
    }
}

fn write_rules(
    agent: &SourceAgent,
    tiers: &Tiers<'_>,
    restrictions: Option<&Restrictions>,
    draft: &mut SettingsDraft<'_>,
) {
    let SourceAgent { name, entry, .. } = agent;
    let tier = tiers.tier_for(&entry["model"], name.as_str(), draft.report);
    let keys = json!({
        "tier": tier.filter(|tier| *tier != Tier::Judgment),
        "tools": restrictions.map(Restrictions::levels),
    });
    if let Some(restrictions) = restrictions {
        restrictions.report(name, draft.report);
    }
    draft.add_section(&format!("{name}'s rules"), &header("agents", name), &keys);
}

/// Adds a heartbeat's active hours, and reports how it differs from OpenClaw's.
fn write_heartbeat_details(
    source: &ImportSource,
    agent: &SourceAgent,
    heartbeat: &Value,
    draft: &mut SettingsDraft<'_>,
) {
    let name = &agent.name;
    draft.report.note_change(
        format!("{name}'s heartbeat"),
        "A beat calls no model while HEARTBEAT.md is empty or nothing has changed, for up to a \
         day. Set `max_quiet = \"off\"` for one that must look outside each time",
    );
    let hours = &heartbeat["activeHours"];
    if let Some(start) = hours["start"].as_str()
        && let Some(end) = hours["end"].as_str()
    {
        let keys = json!({"active_hours": format!("{start}-{end}")});
        draft.add_keys(&format!("{name}'s active hours"), &keys);
    }
    if let Some(zone) = hours["timezone"].as_str()
        && zone.contains('/')
        && source.defaults()["userTimezone"] != zone
    {
        draft.report.note_change(
            format!("{name}'s active hours"),
            "They are in the team's time zone now. Check them, or set `timezone`",
        );
    }
    if heartbeat["target"] == "none" {
        draft.report.note_change(
            format!("{name}'s heartbeat"),
            "Any reply but HEARTBEAT_OK goes to your inbox. Say in the checklist when to stay \
             silent",
        );
    }
    if heartbeat["model"].is_string() {
        draft.report.note_change(
            format!("{name}'s heartbeat model"),
            "A beat runs on its agent's tier. For a cheaper one, make it a job with a `tier`",
        );
    }
}

/// A heartbeat's interval with its unit, or `None` if it is zero, which means off.
fn interval(every: &Value) -> Option<String> {
    let mut typed = match every {
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.trim().to_owned(),
        _ => "30m".to_owned(),
    };
    // A bare number is minutes.
    if typed.parse::<f64>().is_ok() {
        typed.push('m');
    }
    let is_off = humantime::parse_duration(&typed) == Ok(Duration::ZERO);
    (!is_off).then_some(typed)
}
