//! Each agent's rules and heartbeat, and the jobs.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::cron::Cron;
use super::draft::{Draft, header};
use super::models::Tiers;
use super::policy;
use super::source::{self, Member, Source, given};
use crate::clock::Time;
use crate::config::Tier;
use crate::name;

pub fn write_agents(
    source: &Source,
    members: &[Member],
    cron: &Cron,
    tiers: &Tiers<'_>,
    draft: &mut Draft<'_>,
) {
    let any_has_block = members
        .iter()
        .any(|member| member.entry["heartbeat"].is_object());
    for (place, member @ Member { name, entry, .. }) in members.iter().enumerate() {
        let mut beat = source.defaults()["heartbeat"].clone();
        source::overlay(&mut beat, &entry["heartbeat"]);
        let by_config = if any_has_block {
            entry["heartbeat"].is_object()
        } else {
            place == 0 || beat.is_object()
        };
        let beats = cron
            .beats
            .get(name.as_str())
            .map_or(by_config, |job| job.enabled);
        let tier = tiers
            .of(&entry["model"], name.as_str(), draft)
            .filter(|tier| *tier != Tier::Judgment);
        let keys = json!({"tier": tier, "tools": Some(policy::rules(source, member)).filter(|rules| !rules.is_empty())});
        if entry["skills"].is_array() || source.defaults()["skills"].is_array() {
            draft.report.change(
                format!("{name}'s list of skills"),
                "An agent has its own skills and all the shared ones. Move a skill into the \
                 folders of those who should have it",
            );
        }
        draft.add(&format!("{name}'s rules"), &header("agents", name), &keys);

        let every = interval(&beat["every"]).filter(|_| beats);
        if !draft.add(
            &format!("{name}'s heartbeat"),
            "",
            &json!({"heartbeat": every.as_deref().unwrap_or("off")}),
        ) || every.is_none()
        {
            continue;
        }
        draft.report.change(
            format!("{name}'s heartbeat"),
            "A beat calls no model while HEARTBEAT.md is empty or nothing has changed, for up to \
             a day. Set `max_quiet = \"off\"` for one that must look outside each time",
        );
        let hours = &beat["activeHours"];
        let span = hours["start"]
            .as_str()
            .zip(hours["end"].as_str())
            .map(|(start, end)| format!("{start}-{end}"));
        draft.add(
            &format!("{name}'s active hours"),
            "",
            &json!({"active_hours": span}),
        );
        if hours["timezone"]
            .as_str()
            .is_some_and(|zone| zone.contains('/') && source.defaults()["userTimezone"] != zone)
        {
            draft.report.change(
                format!("{name}'s active hours"),
                "They are in the team's time zone now. Check them, or set `timezone`",
            );
        }
        if beat["target"] == "none" {
            draft.report.change(
                format!("{name}'s heartbeat"),
                "Any reply but HEARTBEAT_OK goes to your inbox. Say in the checklist when to stay \
                 silent",
            );
        }
        if beat["model"].is_string() {
            draft.report.change(
                format!("{name}'s heartbeat model"),
                "A beat runs on its agent's tier. For a cheaper one, make it a job with a `tier`",
            );
        }
    }
}

/// None for off. A bare number is minutes.
fn interval(every: &Value) -> Option<String> {
    let typed = if every.is_number() {
        every.to_string()
    } else {
        every.as_str().unwrap_or("30m").trim().to_owned()
    };
    let typed = if typed.parse::<f64>().is_ok() {
        typed + "m"
    } else {
        typed
    };
    (humantime::parse_duration(&typed) != Ok(Duration::ZERO)).then_some(typed)
}

pub fn write_jobs(
    source: &Source,
    members: &[Member],
    cron: &Cron,
    tiers: &Tiers<'_>,
    draft: &mut Draft<'_>,
) {
    cron.system.iter().for_each(|job| {
        draft.report.leave(
            job,
            "These are OpenClaw's own jobs. For upkeep here, add the `builtin` jobs that `init` \
             writes",
        )
    });
    let mut names = BTreeSet::new();
    for job in &cron.jobs {
        let schedule = &job["schedule"];
        let payload = &job["payload"];
        let title = name::fold(
            &job["name"]
                .as_str()
                .unwrap_or_default()
                .replace(|c: char| !c.is_alphanumeric(), " "),
        );
        let title = if title.is_empty() {
            "job"
        } else {
            crate::text::head(&title, 60)
        };
        let mut numbered = (1..).map(|n| {
            if n == 1 {
                title.into()
            } else {
                format!("{title}-{n}")
            }
        });
        let name: String = numbered
            .find(|name| names.insert(name.clone()))
            .unwrap_or_default();
        let what = format!("the job {name}");
        let task = payload["message"].as_str().or(payload["text"].as_str());
        let Some(task) = task.filter(|_| {
            ["cron", "every", "at"]
                .iter()
                .any(|kind| schedule["kind"] == *kind)
        }) else {
            draft.report.leave(
                what,
                "A job here gives an agent a task at set times. Run a command or a script from \
                 cron, or make it a skill",
            );
            continue;
        };
        let is_isolated = job["sessionTarget"] == "isolated";
        let model = if is_isolated && payload["model"].is_null() {
            &source.defaults()["subagents"]["model"]
        } else {
            &payload["model"]
        };
        let is_gated = job["trigger"].is_object();
        // With no offset, OpenClaw means UTC.
        let zone = given(&schedule["tz"]).or((schedule["kind"] == "at").then_some("UTC"));
        let keys = json!({
            "name": name,
            "agent": given(&job["agentId"]).or(members.first().map(|central| central.name.as_str())),
            "cron": schedule["expr"],
            "every": source::whole(&schedule["everyMs"]).map(|it| humantime::format_duration(Duration::from_millis(it)).to_string()),
            "at": given(&schedule["at"]).map(String::from).or(schedule["atMs"].as_i64().and_then(Time::from_timestamp_millis).map(|at| at.to_rfc3339())),
            "timezone": zone,
            "tier": tiers.of(model, &what, draft),
            "missed": (source.config["cron"]["skipMissedJobs"] == true).then_some("skip"),
            "enabled": (job["enabled"] == false || is_gated).then_some(false),
            "task": task,
        });
        if !draft.add(&what, "[[jobs]]", &keys) {
            continue;
        }
        draft.report.scan(&what, task);
        for (applies, advice) in [
            (
                is_gated,
                "Its trigger can't run here, so it is switched off. Give it a skill with a probe, \
                 and enable it",
            ),
            (
                schedule["kind"] == "every",
                "Its interval counts from the first tick. For a time of day, use `cron`",
            ),
            (
                zone.is_none()
                    && schedule["kind"] == "cron"
                    && source.defaults()["userTimezone"].is_string(),
                "It went by the host's time zone, and now goes by the team's. If they differ, set \
                 its `timezone`",
            ),
            (
                !is_isolated,
                "It is a run of its own, on time, and sees no chat. Put what it needs in its \
                 `task`",
            ),
            (
                payload["toolsAllow"].is_array(),
                "It has all of its agent's tools. To narrow them, make it a skill",
            ),
            (
                job["delivery"].is_object(),
                "Its reply goes to your inbox, and to a channel's `owner`. For silence, have it \
                 answer NO_REPLY",
            ),
        ] {
            applies.then(|| draft.report.change(&what, advice));
        }
        draft.report.came.push(what);
    }
}
