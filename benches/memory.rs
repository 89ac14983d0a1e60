//! How much a search finds, and how fast. `docs/memory.md` has the method and the figures.
//!
//! `cargo bench --bench memory -- LOCOMO_FOLDER [EMBEDDER [VECTOR_WEIGHT…]]`

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/e2e/support/mod.rs"]
mod support;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::time::{Duration, Instant};

use chrono::{Days, NaiveDate};
use support::*;

/// Characters of results that count.
const BUDGET: usize = 4_200;
const LINES_A_DAY: usize = 10;

/// One of LoCoMo's conversations, as an agent's daily notes.
struct Notes {
    home: Home,
    files: BTreeMap<String, Vec<String>>,
    /// Each with the lines that hold its evidence.
    questions: Vec<(String, HashSet<(String, usize)>)>,
    now: String,
}

fn main() {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let Some((folder, rest)) = arguments.split_first() else {
        return eprintln!("give the folder with LoCoMo's conversations, one to a JSON file");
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
            [1, 10].into_iter().for_each(|years| speed(&all, years));
        }
        [embedder, weights @ ..] => {
            for weight in weights
                .iter()
                .map(String::as_str)
                .chain(weights.is_empty().then_some("0.7"))
            {
                recall(
                    &all,
                    &format!("{embedder} at {weight}"),
                    &format!("memory = {{ embedder = '{embedder}', vector_weight = {weight} }}"),
                );
            }
        }
    }
}

fn recall(all: &[Notes], label: &str, settings: &str) {
    let mut scores = Vec::new();
    for notes in all {
        notes
            .home
            .set(settings)
            .run(&["memory", "search", "warm", "--agent", "precog"], 0);
        scores.extend(notes.questions.iter().map(|(question, evidence)| {
            notes
                .found(question, !settings.is_empty())
                .intersection(evidence)
                .count() as f64
                / evidence.len() as f64
        }));
    }
    println!(
        "recall, {label}: {:.1}% over {} questions",
        100.0 * scores.iter().sum::<f64>() / scores.len() as f64,
        scores.len()
    );
}

/// Eight agents, whose notes are the conversations' lines in a random order, searched with the
/// questions.
fn speed(all: &[Notes], years: u64) {
    let home = Home::new(|_| say(""));
    let mut chance = fastrand::Rng::with_seed(1);
    let lines: Vec<_> = all
        .iter()
        .flat_map(|notes| notes.files.values().flatten())
        .collect();
    for agent in AGENTS.into_iter().chain(["e", "f", "g", "h"]) {
        for day in (0..365 * years)
            .map(|age| NaiveDate::from_ymd_opt(2027, 1, 1).unwrap() - Days::new(age))
        {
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
            .map(|(question, _)| timed(&["memory", "search", question, "--agent", agent]))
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
        for (key, turns) in conversation
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, turns)| key.starts_with("session_") && turns.is_array())
        {
            let day = NaiveDate::parse_from_str(
                conversation
                    .text(&format!("{key}_date_time"))
                    .split(" on ")
                    .nth(1)
                    .unwrap(),
                "%d %B, %Y",
            )
            .unwrap();
            let path = format!("agents/precog/memory/{day}.md");
            last = last.max(day);
            for turn in turns.as_array().unwrap() {
                let lines = files.entry(path.clone()).or_default();
                lines.push(format!(
                    "- {}: {}",
                    turn.text("speaker"),
                    turn.text("text")
                        .split_whitespace()
                        .collect::<Vec<_>>()
                        .join(" ")
                ));
                places.insert(turn.text("dia_id"), (path.clone(), lines.len()));
            }
        }
        files
            .iter()
            .for_each(|(path, lines)| drop(home.write(path, lines.join("\n") + "\n")));
        let question = |item: &Value| {
            let ids = item["evidence"].to_string();
            let evidence = ids
                .split(|c: char| !c.is_alphanumeric() && c != ':')
                .filter_map(|id| places.get(id).cloned());
            (
                item.text("question").to_owned(),
                evidence.collect::<HashSet<_>>(),
            )
        };
        let questions = conversation["qa"]
            .as_array()
            .unwrap()
            .iter()
            .map(question)
            .filter(|(_, evidence)| !evidence.is_empty())
            .collect();
        Self {
            home,
            files,
            questions,
            now: format!("{}T00:00:00Z", last + Days::new(1)),
        }
    }

    /// The lines within the budget.
    fn found(&self, question: &str, with_vectors: bool) -> HashSet<(String, usize)> {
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
            for line in hit["start_line"].as_u64().unwrap() as usize
                ..=hit["end_line"].as_u64().unwrap() as usize
            {
                let place = (hit.text("path").to_owned(), line);
                used += if found.contains(&place) {
                    0
                } else {
                    lines[line - 1].chars().count()
                };
                found.extend((used <= BUDGET).then_some(place));
            }
        }
        found
    }
}
