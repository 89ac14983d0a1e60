//! OpenClaw's scheduler: a JSON file in the older layout, and two tables in the newer.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use rusqlite::Connection;
use serde_json::Value;

use super::source::{self, Source};
use crate::name;
use crate::problem::Misuse;

#[derive(Default)]
pub struct Cron {
    /// The owner's own.
    pub jobs: Vec<Value>,
    /// The names of those that OpenClaw added by itself.
    pub system: Vec<String>,
    /// By agent.
    pub beats: BTreeMap<String, Beat>,
}

pub struct Beat {
    pub enabled: bool,
    pub checklist: Option<String>,
}

impl Cron {
    pub fn read(source: &Source) -> Result<Self> {
        let database = source.root.join("state/openclaw.sqlite");
        let unreadable = |cause| {
            Misuse(format!(
                "{database} can't be read: {cause:#}. Stop OpenClaw, and import again"
            ))
        };
        let mut rows = if database.exists() {
            rows(&database).map_err(unreadable)?
        } else {
            Vec::new()
        };
        let file = source.locate(
            source.config["cron"]["store"]
                .as_str()
                .unwrap_or("cron/jobs.json"),
        );
        if rows.is_empty() && file.exists() {
            rows.extend(
                source::items(&source::read_json(&file, 0)?["jobs"]).map(|job| (job.clone(), None)),
            );
        }
        let mut cron = Self::default();
        for (job, checklist) in rows {
            let text = |key: &str| job[key].as_str().unwrap_or_default();
            if job["payload"]["kind"] == "heartbeat" {
                cron.beats.insert(
                    name::fold(text("agentId")),
                    Beat {
                        enabled: job["enabled"] != false,
                        checklist,
                    },
                );
            } else if is_systems(text("declarationKey"), text("name")) {
                cron.system.push(text("name").into());
            } else {
                cron.jobs.push(job);
            }
        }
        Ok(cron)
    }
}

/// An owner can give a job a declaration key too, so having one is not enough.
fn is_systems(key: &str, name: &str) -> bool {
    let is_dreaming = name::fold(name) == "memory-dreaming-promotion";
    is_dreaming
        || key.starts_with("memory-core:")
        || [key, name]
            .iter()
            .any(|it| it.starts_with("skill-collection-review"))
}

/// Each job with its scratch text. From a copy, since even reading a database can write files
/// beside it.
fn rows(database: &Utf8Path) -> Result<Vec<(Value, Option<String>)>> {
    let scratch = tempfile::tempdir()?;
    for end in ["", "-wal"] {
        if Utf8Path::new(&format!("{database}{end}")).exists() {
            std::fs::copy(
                format!("{database}{end}"),
                scratch.path().join(format!("copy{end}")),
            )?;
        }
    }
    let copy = Connection::open(scratch.path().join("copy"))?;
    let query = match [
        copy.table_exists(None, "cron_jobs")?,
        copy.table_exists(None, "cron_job_scratch")?,
    ] {
        [false, _] => return Ok(Vec::new()),
        [true, false] => "SELECT job_json, NULL FROM cron_jobs",
        [true, true] => {
            "SELECT job_json, content FROM cron_jobs LEFT JOIN cron_job_scratch USING (store_key, \
             job_id)"
        }
    };
    let mut statement = copy.prepare(query)?;
    let rows = statement.query_and_then([], |row| {
        Ok((
            serde_json::from_str(&row.get::<_, String>(0)?)?,
            row.get(1)?,
        ))
    })?;
    rows.collect()
}
