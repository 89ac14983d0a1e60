//! OpenClaw's scheduled jobs, as `[[jobs]]`.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::SecondsFormat;
use serde_json::{Value, json};

use super::draft::SettingsDraft;
use super::models::job_model;
use super::policy::{self, Policies};
use super::settings::Inputs;
use super::source::ImportSource;
use super::values::{non_blank, whole_number};
use crate::clock::{self, Time};
use crate::name::{self, Name};
use crate::text;

pub fn write(inputs: Inputs<'_>, draft: &mut SettingsDraft<'_>) {
    for job in &inputs.cron.system_jobs {
        draft.report.note_left_out(
            job,
            "These are OpenClaw's own jobs. For upkeep here, add the `builtin` jobs that `init` \
             writes",
        );
    }
    let mut names = BTreeSet::new();
    for job in &inputs.cron.jobs {
        write_job(inputs, job, &unique_name(job, &mut names), draft);
    }
}

fn write_job(inputs: Inputs<'_>, job: &Value, name: &str, draft: &mut SettingsDraft<'_>) {
    let source = inputs.source;
    let what = format!("the job {name}");
    let Some(task) = timed_task(job) else {
        draft.report.note_left_out(
            what,
            "A job here gives an agent a task at set times. Run a command or a script from \
             cron, or make it a skill",
        );
        return;
    };
    let schedule = &job["schedule"];
    let skips_missed = source.config["cron"]["skipMissedJobs"] == true;
    let central = inputs.agents.first().map(|agent| agent.name.as_str());
    let agent = non_blank(&job["agentId"]).or(central);
    let reasons = reasons_to_switch_off(source, job, agent, inputs.policies);
    let is_disabled = job["enabled"] == false || !reasons.is_empty();
    let keys = json!({
        "name": name,
        "agent": agent,
        "cron": schedule["expr"],
        "every": interval(schedule),
        "starting": start_of_interval(job),
        "at": date(schedule),
        "timezone": time_zone(schedule),
        "tier": inputs.tiers.tier_for(job_model(source, job), &what, draft.report),
        "missed": skips_missed.then_some("skip"),
        "enabled": is_disabled.then_some(false),
        "deliver": is_undelivered(job).then_some(false),
        "task": task,
    });
    if draft.add_section(&what, "[[jobs]]", &keys) {
        draft.report.note_mentions(&what, task);
        for reason in reasons {
            draft.report.note_change(&what, reason);
        }
        for advice in differences(source, job) {
            draft.report.note_change(&what, advice);
        }
        draft.report.came.push(what);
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

/// Why a job must not run here as it is, each with what to do about it.
fn reasons_to_switch_off(
    source: &ImportSource,
    job: &Value,
    agent: Option<&str>,
    policies: &Policies,
) -> Vec<String> {
    let mut reasons = Vec::new();
    if source.config["cron"]["enabled"] == false {
        reasons.push(
            "It is switched off, as `cron.enabled` had all jobs. Enable it if you want it".into(),
        );
    }
    if job["trigger"].is_object() {
        reasons.push(
            "Its trigger can't run here, so it is switched off. Give it a skill with a probe, and \
             enable it"
                .into(),
        );
    }
    let agent = agent.and_then(|id| id.parse::<Name>().ok());
    let gained = policy::gained_by_job(job, agent.and_then(|name| policies.get(&name)));
    if !gained.is_empty() {
        reasons.push(format!(
            "It is switched off, since a job has all of its agent's tools here, and its \
             `toolsAllow` withheld {}. Remove `enabled = false` to accept that, or make it a skill \
             with a list of `tools`",
            gained.join(", ")
        ));
    }
    if job["enabled"] != false && has_passed(&job["schedule"]) {
        reasons.push(
            "Its time has passed, so it is switched off. Give it a new `at`, and enable it".into(),
        );
    }
    reasons
}

fn has_passed(schedule: &Value) -> bool {
    // OpenClaw takes a date with no offset to be in UTC.
    let parse = |date: String| {
        date.parse::<Time>()
            .or_else(|_| format!("{date}Z").parse())
            .ok()
    };
    date(schedule)
        .and_then(parse)
        .is_some_and(|time| time <= clock::now())
}

/// Whether the job's reply went to nobody. That of a job in the main session went to the owner with
/// the session's heartbeat, whatever its `delivery` says.
fn is_undelivered(job: &Value) -> bool {
    let is_off = job["delivery"]["mode"] == "none" || job["payload"]["deliver"] == false;
    is_off && job["sessionTarget"] != "main"
}

/// The time from which OpenClaw counted the job's interval.
fn start_of_interval(job: &Value) -> Option<String> {
    let schedule = &job["schedule"];
    interval(schedule)?;
    let millis = whole_number(&schedule["anchorMs"]).or(whole_number(&job["createdAtMs"]))?;
    let time = Time::from_timestamp_millis(millis.try_into().ok()?)?;
    Some(time.to_rfc3339_opts(SecondsFormat::Secs, true))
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
    if schedule["kind"] == "every" && start_of_interval(job).is_none() {
        advice.push("Its interval counts from the first tick. For a time of day, set `starting`");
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
    if job["sessionTarget"] != "isolated" {
        advice.push(
            "It is a run of its own, on time, and sees no chat. Put what it needs in its `task`",
        );
    }
    if job["delivery"].is_object() && !is_undelivered(job) {
        advice.push(
            "Its reply goes to your inbox, and to a channel's `owner`. For silence, set \
             `deliver = false`",
        );
    }
    advice
}
