//! OpenClaw's scheduled jobs, as `[[jobs]]`.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::cron::CronStore;
use super::draft::SettingsDraft;
use super::models::Tiers;
use super::source::{ImportSource, SourceAgent};
use super::values::{non_blank, whole_number};
use crate::clock::Time;
use crate::{name, text};

pub fn write(
    source: &ImportSource,
    agents: &[SourceAgent],
    cron: &CronStore,
    tiers: &Tiers<'_>,
    draft: &mut SettingsDraft<'_>,
) {
    for job in &cron.system_jobs {
        draft.report.note_left_out(
            job,
            "These are OpenClaw's own jobs. For upkeep here, add the `builtin` jobs that `init` \
             writes",
        );
    }
    let central = agents.first().map(|agent| agent.name.as_str());
    let mut names = BTreeSet::new();
    for job in &cron.jobs {
        let name = unique_name(job, &mut names);
        let what = format!("the job {name}");
        let Some(task) = timed_task(job) else {
            draft.report.note_left_out(
                what,
                "A job here gives an agent a task at set times. Run a command or a script from \
                 cron, or make it a skill",
            );
            continue;
        };
        let schedule = &job["schedule"];
        let skips_missed = source.config["cron"]["skipMissedJobs"] == true;
        let is_disabled = job["enabled"] == false || has_trigger(job);
        let keys = json!({
            "name": name,
            "agent": non_blank(&job["agentId"]).or(central),
            "cron": schedule["expr"],
            "every": interval(schedule),
            "at": date(schedule),
            "timezone": time_zone(schedule),
            "tier": tiers.tier_for(model(source, job), &what, draft.report),
            "missed": skips_missed.then_some("skip"),
            "enabled": is_disabled.then_some(false),
            "task": task,
        });
        if draft.add_section(&what, "[[jobs]]", &keys) {
            draft.report.note_mentions(&what, task);
            for advice in differences(source, job) {
                draft.report.note_change(&what, advice);
            }
            draft.report.came.push(what);
        }
    }
}

/// A name made from the job's title, with a number after it if that is taken.
fn unique_name(job: &Value, taken: &mut BTreeSet<String>) -> String {
    let title = job["name"].as_str().unwrap_or_default();
    let title = name::fold(&title.replace(|c: char| !c.is_alphanumeric(), " "));
    let base = if title.is_empty() {
        "job"
    } else {
        text::head(&title, 60)
    };
    let mut name = base.to_owned();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{base}-{number}");
    }
    name
}

/// The job's task, unless it runs a command or waits for something other than a time.
fn timed_task(job: &Value) -> Option<&str> {
    if !matches!(
        job["schedule"]["kind"].as_str(),
        Some("cron" | "every" | "at")
    ) {
        return None;
    }
    let payload = &job["payload"];
    payload["message"].as_str().or(payload["text"].as_str())
}

fn has_trigger(job: &Value) -> bool {
    job["trigger"].is_object()
}

fn is_isolated(job: &Value) -> bool {
    job["sessionTarget"] == "isolated"
}

/// An isolated job that names no model runs on the subagents' model.
fn model<'a>(source: &'a ImportSource, job: &'a Value) -> &'a Value {
    let own = &job["payload"]["model"];
    if own.is_null() && is_isolated(job) {
        &source.defaults()["subagents"]["model"]
    } else {
        own
    }
}

fn interval(schedule: &Value) -> Option<String> {
    let interval = Duration::from_millis(whole_number(&schedule["everyMs"])?);
    Some(humantime::format_duration(interval).to_string())
}

fn date(schedule: &Value) -> Option<String> {
    if let Some(date) = non_blank(&schedule["at"]) {
        return Some(date.to_owned());
    }
    let time = Time::from_timestamp_millis(schedule["atMs"].as_i64()?)?;
    Some(time.to_rfc3339())
}

fn time_zone(schedule: &Value) -> Option<&str> {
    match non_blank(&schedule["tz"]) {
        // OpenClaw takes a date with no offset to be in UTC.
        None if schedule["kind"] == "at" => Some("UTC"),
        zone => zone,
    }
}

/// Advice on each way in which the job works differently here.
fn differences(source: &ImportSource, job: &Value) -> Vec<&'static str> {
    let schedule = &job["schedule"];
    let mut advice = Vec::new();
    if has_trigger(job) {
        advice.push(
            "Its trigger can't run here, so it is switched off. Give it a skill with a probe, and \
             enable it",
        );
    }
    if schedule["kind"] == "every" {
        advice.push("Its interval counts from the first tick. For a time of day, use `cron`");
    }
    if schedule["kind"] == "cron"
        && time_zone(schedule).is_none()
        && source.defaults()["userTimezone"].is_string()
    {
        advice.push(
            "It went by the host's time zone, and now goes by the team's. If they differ, set its \
             `timezone`",
        );
    }
    if !is_isolated(job) {
        advice.push(
            "It is a run of its own, on time, and sees no chat. Put what it needs in its `task`",
        );
    }
    if job["payload"]["toolsAllow"].is_array() {
        advice.push("It has all of its agent's tools. To narrow them, make it a skill");
    }
    if job["delivery"].is_object() {
        advice.push(
            "Its reply goes to your inbox, and to a channel's `owner`. For silence, have it \
             answer NO_REPLY",
        );
    }
    advice
}
