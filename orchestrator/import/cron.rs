//! OpenClaw's scheduler: a JSON file in the older layout, and two tables in the newer.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use rusqlite::Connection;
use serde_json::Value;

use super::source::ImportSource;
use super::values::{items, read_json};
use crate::name;
use crate::problem::Misuse;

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

struct StoredJob {
    job: Value,
    /// The job's notes, which for a heartbeat are its checklist. Only the database has them.
    scratch: Option<String>,
}

impl CronStore {
    pub fn read(source: &ImportSource) -> Result<Self> {
        let mut cron = Self::default();
        for StoredJob { job, scratch } in stored_jobs(source)? {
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
}

/// An owner can give a job a declaration key too, so having one is not enough.
fn is_system_job(key: &str, name: &str) -> bool {
    name::fold(name) == "memory-dreaming-promotion"
        || key.starts_with("memory-core:")
        || key.starts_with("skill-collection-review")
        || name.starts_with("skill-collection-review")
}

/// The jobs in the database or, if that has none, in the JSON file.
fn stored_jobs(source: &ImportSource) -> Result<Vec<StoredJob>> {
    let database = source.root.join("state/openclaw.sqlite");
    if database.exists() {
        let jobs = read_database(&database).map_err(|cause| {
            Misuse(format!(
                "{database} can't be read: {cause:#}. Stop OpenClaw, and import again"
            ))
        })?;
        if !jobs.is_empty() {
            return Ok(jobs);
        }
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

/// Reads a copy of the database, since even reading one can write files beside it.
fn read_database(database: &Utf8Path) -> Result<Vec<StoredJob>> {
    let folder = tempfile::tempdir()?;
    for suffix in ["", "-wal"] {
        let original = format!("{database}{suffix}");
        if Utf8Path::new(&original).exists() {
            std::fs::copy(original, folder.path().join(format!("copy{suffix}")))?;
        }
    }
    let copy = Connection::open(folder.path().join("copy"))?;
    if !copy.table_exists(None, "cron_jobs")? {
        return Ok(Vec::new());
    }
    let query = if copy.table_exists(None, "cron_job_scratch")? {
        "SELECT job_json, content FROM cron_jobs \
         LEFT JOIN cron_job_scratch USING (store_key, job_id)"
    } else {
        "SELECT job_json, NULL FROM cron_jobs"
    };
    let mut statement = copy.prepare(query)?;
    let jobs = statement.query_and_then([], |row| {
        let json: String = row.get(0)?;
        Ok(StoredJob {
            job: serde_json::from_str(&json)?,
            scratch: row.get(1)?,
        })
    })?;
    jobs.collect()
}
