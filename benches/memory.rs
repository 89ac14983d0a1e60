//! How much a search finds, and how fast. `docs/performance.md` has the method and the figures.
//!
//! `cargo bench --bench memory -- LOCOMO_FOLDER [EMBEDDER [VECTOR_WEIGHT…]]`
//!
//! With an embedder it measures the default settings, and then each weight that is given.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/e2e/support/mod.rs"]
mod support;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::hash::Hash;
use std::time::{Duration, Instant};

use chrono::{Days, NaiveDate};
use support::*;

/// Only this many characters of a search's results count as found.
const BUDGET: usize = 4_200;
/// A day counts as found if one of this many first hits is from it.
const FIRST_HITS: usize = 10;
const LINES_A_DAY: usize = 10;

/// One of LoCoMo's conversations, as an agent's daily notes.
struct Notes {
    home: Home,
    files: BTreeMap<String, Vec<String>>,
    questions: Vec<Question>,
    now: String,
}

struct Question {
    text: String,
    /// The lines that hold the answer.
    evidence: HashSet<Place>,
}

/// What a search has found.
struct Found {
    /// The lines of the hits that fit in [`BUDGET`].
    lines: HashSet<Place>,
    /// The paths of the [`FIRST_HITS`].
    days: HashSet<String>,
}

/// A file's path, and the number of a line in it.
type Place = (String, usize);

fn main() {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let Some((folder, rest)) = arguments.split_first() else {
        eprintln!("give the folder with LoCoMo's conversations, one to a JSON file");
        return;
    };
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let all: Vec<_> = paths
        .iter()
        .map(|path| Notes::of(&serde_json::from_slice(&fs::read(path).unwrap()).unwrap()))
        .collect();
    match rest {
        [] => {
            recall(&all, "keywords alone", "");
            for years in [1, 10] {
                speed(&all, years);
            }
        }
        [embedder, weights @ ..] => {
            recall(&all, "keywords alone", "");
            let settings = format!("memory.embedder = '{embedder}'");
            recall(&all, "with the embedder", &settings);
            for weight in weights {
                let settings = format!("{settings}\nmemory.vector_weight = {weight}");
                recall(&all, &format!("at a weight of {weight}"), &settings);
            }
        }
    }
}

/// Prints the mean share of a question's evidence that a search for it finds, in lines and in days.
fn recall(all: &[Notes], label: &str, settings: &str) {
    let mut line_shares = Vec::new();
    let mut day_shares = Vec::new();
    let mut by_conversation = Vec::new();
    for notes in all {
        notes.home.set(settings).run(&["memory", "index"], 0);
        let first = line_shares.len();
        for Question { text, evidence } in &notes.questions {
            let found = notes.found(text, !settings.is_empty());
            let days = evidence.iter().map(|(path, _)| path.clone()).collect();
            line_shares.push(share_found(evidence, &found.lines));
            day_shares.push(share_found(&days, &found.days));
        }
        by_conversation.push(mean_percent(&line_shares[first..]));
    }
    println!(
        "{label}: recall {} ({}), evidence days {}, over {} questions",
        mean_percent(&line_shares),
        by_conversation.join(" "),
        mean_percent(&day_shares),
        line_shares.len()
    );
}

fn share_found<T: Eq + Hash>(wanted: &HashSet<T>, found: &HashSet<T>) -> f64 {
    wanted.intersection(found).count() as f64 / wanted.len() as f64
}

fn mean_percent(shares: &[f64]) -> String {
    format!(
        "{:.1}%",
        100.0 * shares.iter().sum::<f64>() / shares.len() as f64
    )
}

/// Times searches for the questions. The notes are those of eight agents, made of the
/// conversations' lines in a random order.
fn speed(all: &[Notes], years: u64) {
    let home = Home::new(|_| say(""));
    let mut chance = fastrand::Rng::with_seed(1);
    let lines: Vec<_> = all
        .iter()
        .flat_map(|notes| notes.files.values().flatten())
        .collect();
    for agent in AGENTS.into_iter().chain(["e", "f", "g", "h"]) {
        for age in 0..365 * years {
            let day = NaiveDate::from_ymd_opt(2027, 1, 1).unwrap() - Days::new(age);
            let note: String = (0..LINES_A_DAY)
                .map(|_| format!("{}\n", lines[chance.usize(..lines.len())]))
                .collect();
            home.write(&format!("agents/{agent}/memory/{day}.md"), note);
        }
    }
    let timed = |args: &[&str]| {
        let began = Instant::now();
        home.run(args, 0);
        began.elapsed()
    };
    println!(
        "{years} years: the index is built in {:.1?}",
        timed(&["memory", "index"])
    );
    for (agent, reach) in [("cabal", "everyone's"), ("precog", "one agent's")] {
        let questions = all.iter().flat_map(|notes| &notes.questions).step_by(10);
        let mut times: Vec<Duration> = questions
            .map(|question| timed(&["memory", "search", &question.text, "--agent", agent]))
            .collect();
        times.sort();
        println!(
            "{years} years, {reach}: median {:.1?}, 95th percentile {:.1?}",
            times[times.len() / 2],
            times[times.len() * 95 / 100]
        );
    }
}

impl Notes {
    fn of(conversation: &Value) -> Self {
        let home = Home::new(|_| say(""));
        let mut files = BTreeMap::<_, Vec<_>>::new();
        let mut places = HashMap::new();
        let mut last = NaiveDate::MIN;
        for (key, turns) in conversation.as_object().unwrap() {
            if !key.starts_with("session_") || !turns.is_array() {
                continue;
            }
            let time = conversation.text(&format!("{key}_date_time"));
            let date = time.split(" on ").nth(1).unwrap();
            let day = NaiveDate::parse_from_str(date, "%d %B, %Y").unwrap();
            let path = format!("agents/precog/memory/{day}.md");
            last = last.max(day);
            for turn in turns.as_array().unwrap() {
                let lines = files.entry(path.clone()).or_default();
                let words: Vec<_> = turn.text("text").split_whitespace().collect();
                lines.push(format!("- {}: {}", turn.text("speaker"), words.join(" ")));
                places.insert(turn.text("dia_id"), (path.clone(), lines.len()));
            }
        }
        for (path, lines) in &files {
            home.write(path, lines.join("\n") + "\n");
        }
        let question = |item: &Value| {
            let ids = item["evidence"].to_string();
            let evidence = ids
                .split(|c: char| !c.is_alphanumeric() && c != ':')
                .filter_map(|id| places.get(id).cloned());
            Question {
                text: item.text("question").to_owned(),
                evidence: evidence.collect(),
            }
        };
        let questions = conversation["qa"]
            .as_array()
            .unwrap()
            .iter()
            .map(question)
            .filter(|question| !question.evidence.is_empty())
            .collect();
        Self {
            home,
            files,
            questions,
            now: format!("{}T00:00:00Z", last + Days::new(1)),
        }
    }

    /// Searches for a question, and returns what counts as found.
    fn found(&self, question: &str, with_vectors: bool) -> Found {
        let hits = self.home.json(&[
            "--now", &self.now, "memory", "search", question, "--agent", "precog", "--limit", "40",
        ]);
        let mut found = HashSet::new();
        let mut used = 0;
        for hit in hits.as_array().unwrap() {
            assert_eq!(hit["by"] != "keywords", with_vectors, "the embedder failed");
            let Some(lines) = self.files.get(hit.text("path")) else {
                continue;
            };
            let start = hit["start_line"].as_u64().unwrap() as usize;
            let end = hit["end_line"].as_u64().unwrap() as usize;
            for line in start..=end {
                let place = (hit.text("path").to_owned(), line);
                if !found.contains(&place) {
                    used += lines[line - 1].chars().count();
                }
                if used <= BUDGET {
                    found.insert(place);
                }
            }
        }
        let first_hits = hits.as_array().unwrap().iter().take(FIRST_HITS);
        Found {
            lines: found,
            days: first_hits.map(|hit| hit.text("path").to_owned()).collect(),
        }
    }
}
