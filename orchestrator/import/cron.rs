//! OpenClaw's scheduler: a JSON file in the older layout, and two tables in the newer.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::database::{StateDatabase, StoredJob};
use super::source::ImportSource;
use super::values::{items, non_blank, read_json};
use crate::name::{self, Name};

#[derive(Default)]
pub struct CronStore {
    /// The jobs that the owner added.
    pub jobs: Vec<Value>,
    /// The names of the jobs that OpenClaw added by itself.
    pub system_jobs: Vec<String>,
    /// The heartbeat of each agent, by its name.
    pub heartbeats: BTreeMap<String, HeartbeatJob>,
}

pub struct HeartbeatJob {
    pub enabled: bool,
    pub checklist: Option<String>,
}

impl CronStore {
    pub fn read(source: &ImportSource, database: &StateDatabase) -> Result<Self> {
        let mut cron = Self::default();
        for StoredJob { job, scratch } in stored_jobs(source, database)? {
            let text = |key: &str| job[key].as_str().unwrap_or_default();
            if job["payload"]["kind"] == "heartbeat" {
                let heartbeat = HeartbeatJob {
                    enabled: job["enabled"] != false,
                    checklist: scratch,
                };
                cron.heartbeats
                    .insert(name::fold(text("agentId")), heartbeat);
            } else if is_system_job(text("declarationKey"), text("name")) {
                cron.system_jobs.push(text("name").into());
            } else {
                cron.jobs.push(job);
            }
        }
        Ok(cron)
    }

    /// The owner's jobs for one agent. A job that names none is the central agent's.
    pub fn jobs_of<'a>(
        &'a self,
        agent: &'a Name,
        is_central: bool,
    ) -> impl Iterator<Item = &'a Value> {
        self.jobs.iter().filter(move |job| {
            non_blank(&job["agentId"]).map_or(is_central, |id| name::fold(id) == agent.as_str())
        })
    }
}

/// An owner can give a job a declaration key too, so having one is not enough.
fn is_system_job(key: &str, name: &str) -> bool {
    name::fold(name) == "memory-dreaming-promotion"
        || key.starts_with("memory-core:")
        || key.starts_with("skill-collection-review")
        || name.starts_with("skill-collection-review")
}

/// The jobs in the database or, if that has none, in the JSON file.
fn stored_jobs(source: &ImportSource, database: &StateDatabase) -> Result<Vec<StoredJob>> {
    let jobs = database.jobs()?;
    if !jobs.is_empty() {
        return Ok(jobs);
    }
    let configured = source.config["cron"]["store"].as_str();
    let file = source.locate(configured.unwrap_or("cron/jobs.json"));
    if !file.exists() {
        return Ok(Vec::new());
    }
    let document = read_json(&file)?;
    let jobs = items(&document["jobs"]).cloned();
    Ok(jobs.map(|job| StoredJob { job, scratch: None }).collect())
}
