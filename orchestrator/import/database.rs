//! The database of OpenClaw's newer layout. It also holds device keys, so only the tables for jobs
//! and for approvals are read.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::Connection;
use serde_json::Value;
use tempfile::TempDir;

use super::source::ImportSource;
use crate::problem::Misuse;

pub struct StateDatabase {
    path: Utf8PathBuf,
    /// A copy and its folder, since even reading a database can write files beside it. The older
    /// layout has none.
    copy: Option<(Connection, TempDir)>,
}

pub struct StoredJob {
    pub job: Value,
    /// The job's notes, which for a heartbeat are its checklist. Only the database has them.
    pub scratch: Option<String>,
}

impl StateDatabase {
    pub fn open(source: &ImportSource) -> Result<Self> {
        let path = source.root.join("state/openclaw.sqlite");
        let copy = path.exists().then(|| open_copy(&path)).transpose();
        let copy = copy.map_err(|cause| unreadable(&path, &cause))?;
        Ok(Self { path, copy })
    }

    pub fn jobs(&self) -> Result<Vec<StoredJob>> {
        let Some((copy, _)) = &self.copy else {
            return Ok(Vec::new());
        };
        Ok(read_jobs(copy).map_err(|cause| unreadable(&self.path, &cause))?)
    }

    /// Each document of rules for commands, or why it can't be read.
    pub fn exec_approvals(&self) -> Vec<Result<Value>> {
        let Some((copy, _)) = &self.copy else {
            return Vec::new();
        };
        read_approvals(copy).unwrap_or_else(|cause| vec![Err(cause)])
    }
}

fn unreadable(path: &Utf8Path, cause: &anyhow::Error) -> Misuse {
    Misuse(format!(
        "{path} can't be read: {cause:#}. Stop OpenClaw, and import again"
    ))
}

fn open_copy(database: &Utf8Path) -> Result<(Connection, TempDir)> {
    let folder = tempfile::tempdir()?;
    for suffix in ["", "-wal"] {
        let original = format!("{database}{suffix}");
        if Utf8Path::new(&original).exists() {
            std::fs::copy(original, folder.path().join(format!("copy{suffix}")))?;
        }
    }
    Ok((Connection::open(folder.path().join("copy"))?, folder))
}

fn read_jobs(copy: &Connection) -> Result<Vec<StoredJob>> {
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

fn read_approvals(copy: &Connection) -> Result<Vec<Result<Value>>> {
    if !copy.table_exists(None, "exec_approvals_config")? {
        return Ok(Vec::new());
    }
    let mut statement = copy.prepare("SELECT raw_json FROM exec_approvals_config")?;
    let documents = statement.query_and_then([], |row| {
        let json: String = row.get(0)?;
        Ok(serde_json::from_str(&json)?)
    })?;
    Ok(documents.collect())
}
