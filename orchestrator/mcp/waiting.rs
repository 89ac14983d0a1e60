//! Waiting for a server.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow};
use regex_lite::Regex;

use crate::stop::Stop;

/// Waits for some work with the server, until its time is up or a stop is asked for.
pub fn within<T>(limit: Duration, stop: &Stop, work: impl Future<Output = Result<T>>) -> Result<T> {
    match stop.wait_for(async { tokio::time::timeout(limit, work).await })? {
        Ok(result) => result.map_err(without_noise),
        Err(_) => Err(anyhow!(
            "it gave no answer within its `timeout` of {}",
            humantime::format_duration(limit)
        )),
    }
}

/// Strips an error of the address, whose query may hold a key, and of rmcp's names for its types.
fn without_noise(error: anyhow::Error) -> anyhow::Error {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" for url \(\S*\)|(Send message error )?Transport \[.*?\] error: ")
            .expect("the pattern is valid")
    });
    anyhow!("{}", NOISE.replace_all(&format!("{error:#}"), ""))
}
