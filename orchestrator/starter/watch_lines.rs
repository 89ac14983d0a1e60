//! The starter's `watch` lines, for an owner who has to add them to edited settings by hand.

use serde::Serialize;
use toml::{Table, Value};

#[derive(Serialize)]
pub struct WatchLine {
    /// Where in the settings it goes, in words.
    pub under: String,
    pub line: String,
}

/// The lines of the starter's settings for which the owner's have no `watch` of their own.
pub fn lacking(starter: &str, owners: &str) -> Vec<WatchLine> {
    // Keys and names match in any letter case.
    let parsed = (starter.parse::<Table>(), owners.to_lowercase().parse());
    let (Ok(starter), Ok(owners)) = parsed else {
        return Vec::new();
    };
    let starter = Value::Table(starter);
    let owners = Value::Table(owners);
    let mut lines = Vec::new();

    let by_agent = at(&starter, &["defaults", "watch"]).and_then(Value::as_table);
    let has_one_for_all = at(&owners, &["defaults", "watch"]).is_some_and(Value::is_array);
    for (agent, paths) in by_agent.into_iter().flatten() {
        let has_own = at(&owners, &["defaults", "watch", agent]).is_some()
            || at(&owners, &["agents", agent, "watch"]).is_some();
        if !has_own && !has_one_for_all {
            lines.push(WatchLine {
                under: "[defaults]".into(),
                line: format!("watch.{agent} = {paths}"),
            });
        }
    }
    for job in jobs(&starter) {
        if let (Some(name), Some(paths)) = (job.get("name"), job.get("watch"))
            && jobs(&owners).any(|own| own.get("name") == Some(name) && own.get("watch").is_none())
        {
            lines.push(WatchLine {
                under: format!("the job {name}"),
                line: format!("watch = {paths}"),
            });
        }
    }
    lines
}

fn at<'a>(settings: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(settings, |table, key| table.get(key))
}

fn jobs(settings: &Value) -> impl Iterator<Item = &Value> {
    let jobs = settings.get("jobs").and_then(Value::as_array);
    jobs.into_iter().flatten()
}
