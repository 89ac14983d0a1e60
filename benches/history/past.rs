//! Gives a home a past, by copying the files of one real run under new ids and dates.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use ulid::Ulid;

const DAYS: i64 = 365;
/// That makes 50,005 in a year.
const RUNS_A_DAY: i64 = 137;
const UNREAD: i64 = 5_000;
/// The days that are busier in a home with more than a usual past.
const RECENT_DAYS: i64 = 90;
const BEATS_A_DAY: i64 = 48;

type Time = DateTime<Utc>;

/// What one finished request left in a home.
struct Model {
    id: String,
    day: String,
    journal: String,
    ledger: String,
    /// The ids of its model calls.
    calls: Vec<String>,
    request: String,
    result: String,
    /// The conversation's file, from the home, and its one line.
    conversation: PathBuf,
    turn: String,
}

/// The home must hold one finished request to `cabal`, and must have had a tick. The last 90 days
/// get `factor` times the usual runs, and the owner `factor` times the usual unread letters.
pub fn add_a_year(home: &Path, factor: i64) {
    let model = Model::of(home);
    let agents: Vec<_> = files(&home.join("agents"))
        .iter()
        .map(|path| name_of(path))
        .collect();
    let runs_on = |days_ago| RUNS_A_DAY * if days_ago < RECENT_DAYS { factor } else { 1 };
    let mut runs_left: i64 = (0..DAYS).map(runs_on).sum();
    let now = Utc::now();
    let midnight = now.date_naive().and_hms_opt(0, 0, 0).unwrap().and_utc();
    for days_ago in (0..DAYS).rev() {
        let start = midnight - TimeDelta::days(days_ago);
        let length = (now - start).min(TimeDelta::days(1));
        let day = start.date_naive();
        let runs = runs_on(days_ago);
        let mut ledger = String::new();
        for (number, agent) in (0..runs).zip(agents.iter().cycle()) {
            let at = start + length / runs as i32 * number as i32;
            runs_left -= 1;
            ledger += &model.copy(home, agent, at, runs_left < UNREAD * factor);
        }
        write(
            &home.join(format!("state/ledger/{day}.jsonl")),
            &ledger,
            start,
        );
        for agent in &agents {
            let line = |number| {
                format!("- 12:00 Looked into matter {number} of {day}, and found it in order.\n")
            };
            let note: String = (0..17).map(line).collect();
            write(
                &home.join(format!("agents/{agent}/memory/{day}.md")),
                &note,
                start,
            );
        }
    }
    add_skipped_beats(home, now);
    rustix::fs::sync();
}

impl Model {
    fn of(home: &Path) -> Self {
        let only = |folder: &Path| files(folder).remove(0);
        let read = |path: &Path| fs::read_to_string(path).unwrap();
        let journal = only(&home.join("state/runs"));
        let ledger = only(&home.join("state/ledger"));
        let mut calls = Vec::new();
        for line in read(&ledger).lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            if entry["entry"] == "reserved" {
                calls.push(entry["call"].as_str().unwrap().to_owned());
            }
        }
        let conversation = only(&home.join("state/conversations/cabal"));
        let month = only(&home.join("shared/handoffs/cabal/.done"));
        Self {
            id: name_of(&journal.with_extension("")),
            day: name_of(&ledger.with_extension("")),
            journal: without_prompt(&read(&journal)),
            ledger: read(&ledger),
            calls,
            turn: read(&conversation),
            conversation: conversation.strip_prefix(home).unwrap().into(),
            request: read(&only(&month)),
            result: read(&only(&home.join("shared/handoffs/user"))),
        }
    }

    /// Writes a copy of the run, and returns its lines for the ledger.
    fn copy(&self, home: &Path, agent: &str, at: Time, is_unread: bool) -> String {
        let new_id = || Ulid::from_datetime(at.into()).to_string();
        let id = new_id();
        let result_id = new_id();
        let old_result: Value = serde_json::from_str(&self.result).unwrap();
        let mut changes = vec![
            (self.id.as_str(), id.clone()),
            (old_result["id"].as_str().unwrap(), result_id.clone()),
            (self.day.as_str(), at.date_naive().to_string()),
            ("cabal", agent.to_owned()),
        ];
        changes.extend(self.calls.iter().map(|call| (call.as_str(), new_id())));
        let changed = |text: &str| {
            let change = |text: String, (old, new): &(&str, String)| text.replace(old, new);
            changes.iter().fold(text.to_owned(), change)
        };

        let inboxes = home.join("shared/handoffs");
        let archive = at.format(".done/%Y-%m").to_string();
        let result_folder = if is_unread { "" } else { &archive };
        let journal = home.join(format!("state/runs/{id}.jsonl"));
        let request = inboxes.join(format!("{agent}/{archive}/{id}.request-from-user.json"));
        let result = inboxes.join(format!(
            "user/{result_folder}/{result_id}.result-from-{agent}.json"
        ));
        write(&journal, &changed(&self.journal), at);
        write(&request, &changed(&self.request), at);
        write(&result, &changed(&self.result), at);
        if agent == "cabal" {
            // Each day's turns are an earlier history, as if the owner had started afresh every night.
            let night = at.date_naive().and_hms_opt(23, 59, 59).unwrap().and_utc();
            let version = Ulid::from_parts(night.timestamp_millis().unsigned_abs(), 0);
            let path = home
                .join("state/versions")
                .join(&self.conversation)
                .join(format!("{version}.jsonl"));
            write(
                &path,
                &(fs::read_to_string(&path).unwrap_or_default() + &changed(&self.turn)),
                at,
            );
        }
        changed(&self.ledger)
    }
}

/// The prompt is nine tenths of a journal, and would make the homes take gigabytes.
fn without_prompt(journal: &str) -> String {
    let (first, rest) = journal.split_once('\n').unwrap();
    let mut start: Value = serde_json::from_str(first).unwrap();
    start["brief"]["system"] = json!("");
    start["brief"]["tools"] = json!([]);
    format!("{start}\n{rest}")
}

/// Puts a year of beats that found nothing new in front of each heartbeat's log.
fn add_skipped_beats(home: &Path, now: Time) {
    for log in files(&home.join("state/schedule")) {
        if !name_of(&log).starts_with("heartbeat.") {
            continue;
        }
        let latest = fs::read_to_string(&log).unwrap();
        let mut line: Value = serde_json::from_str(latest.lines().next().unwrap()).unwrap();
        line["entry"] = json!("skipped");
        line["slots"] = json!(1);
        line["why"] = json!("unchanged");
        let mut text = String::new();
        for beats_ago in (1..=DAYS * BEATS_A_DAY).rev() {
            line["at"] = json!(now - TimeDelta::minutes(30 * beats_ago));
            line["slot"] = line["at"].clone();
            text += &format!("{line}\n");
        }
        write(&log, &(text + &latest), now);
        // A spare that differs would say that the log has been edited, and both would be read whole.
        let spares = home.join("state/cache/spares/schedule");
        fs::copy(&log, spares.join(name_of(&log))).unwrap();
    }
}

/// What a folder holds, in order and without its hidden files.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| !name_of(path).starts_with('.'));
    paths.sort();
    paths
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap().to_str().unwrap().to_owned()
}

fn write(path: &Path, text: &str, modified: Time) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    File::open(path)
        .unwrap()
        .set_modified(modified.into())
        .unwrap();
}
