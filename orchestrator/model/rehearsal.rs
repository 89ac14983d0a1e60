//! The demo's stand-in for a model. Like a real one it sees only the request; it decides by
//! matching words.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Call, Finish, Reply, Request, Turn};
use crate::config::{Model, Tokens};
use crate::text;

const PREFIX: &str = "[rehearsal]";
const COMMON: &str = "a about an and any are as at be by can do for from how i in into is it its \
                      me my of on one or our please the their them this to up us we what when why \
                      with you your";
const DRAFT: &str = "work/drafts/draft.md";
const FINAL: &str = "work/drafts/final.md";

/// What the stand-in says, and the tool that it calls with which arguments.
struct Step {
    text: String,
    call: Option<(&'static str, Value)>,
}

impl Step {
    fn answer(text: String) -> Self {
        Self { text, call: None }
    }

    fn call(text: String, tool: &'static str, arguments: Value) -> Self {
        Self {
            text,
            call: Some((tool, arguments)),
        }
    }
}

/// An agent or a persona that the system prompt lists.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    name: &'a str,
    description: &'a str,
}

/// How well a candidate suits a task.
struct Match<'a> {
    name: &'a str,
    score: f64,
    reason: String,
}

pub fn reply(model: &Model, request: Request<'_>) -> Reply {
    let step = next_step(request);
    let text = format!("{PREFIX} {}", step.text);
    let call = step.call.map(|(tool, arguments)| Call {
        id: format!("call_{}", request.turns.len()),
        tool: tool.into(),
        arguments,
    });
    let tokens = Tokens {
        input: request.system.len() as u64 / 4,
        output: text.len() as u64 / 4,
        ..Tokens::default()
    };
    Reply {
        text,
        calls: call.into_iter().collect(),
        tokens,
        ..Reply::empty(&model.id, Finish::Whole)
    }
}

fn next_step(request: Request<'_>) -> Step {
    let mut letter = "";
    let mut results = Vec::new();
    for turn in request.turns {
        match turn {
            Turn::User(content) => letter = &content.text,
            Turn::Model(_, outcomes) => {
                results.extend(outcomes.iter().map(|outcome| outcome.text.as_str()))
            }
        }
    }
    // A letter's first paragraph says who sent it.
    let task = letter.split_once("\n\n").map_or(letter, |(_, body)| body);
    // The tools tell the role: a persona has none, and only the central agent may broadcast.
    if request.tools.is_empty() {
        as_persona(request.system, letter)
    } else if request.tools.iter().any(|tool| tool.name == "broadcast") {
        as_central_agent(request.system, task, &results)
    } else {
        as_specialist(request.system, task, results.len())
    }
}

fn as_persona(system: &str, letter: &str) -> Step {
    let title = system
        .lines()
        .find_map(|line| line.strip_prefix("# "))
        .unwrap_or("A persona");
    let task = text::gist(letter.split("\n\n<file").next().unwrap_or_default(), 200);
    Step::answer(format!(
        "{title} would write here, on a real model. Its task: {task}"
    ))
}

/// Hands the task to the agent that suits it best, and then passes the result on.
fn as_central_agent(system: &str, task: &str, results: &[&str]) -> Step {
    if let Some(result) = results.first() {
        return Step::answer(format!("The specialist has answered.\n\n{result}"));
    }
    match ranked(task, &roster(system, "## Agents")).first() {
        Some(Match { name, reason, .. }) => {
            let arguments = json!({"to": name, "task": task});
            Step::call(
                format!("This is for {name}: {reason}."),
                "handoff",
                arguments,
            )
        }
        None => Step::answer("There is nobody to hand this to.".into()),
    }
}

/// Has one persona write a draft, and a second take it further.
fn as_specialist(system: &str, task: &str, steps_done: usize) -> Step {
    let personas = choose_personas(system, task);
    let Some(Match { name, reason, .. }) = personas.get(steps_done) else {
        let names: Vec<_> = personas.iter().map(|persona| persona.name).collect();
        return Step::answer(format!(
            "Done, through {}. The files are in my work/drafts/.",
            names.join(" and ")
        ));
    };
    if steps_done == 0 {
        let arguments = json!({"name": name, "task": task, "save_to": DRAFT});
        Step::call(
            format!("{name} goes first: {reason}."),
            "persona",
            arguments,
        )
    } else {
        let arguments = json!({
            "name": name,
            "task": "Take the attached draft further.",
            "files": [DRAFT],
            "save_to": FINAL,
        });
        Step::call(format!("{name} goes next: {reason}."), "persona", arguments)
    }
}

/// Returns the two personas that suit the task best. If the agent's own manual names any, they are
/// picked from those, and put in the manual's order.
fn choose_personas<'a>(system: &'a str, task: &str) -> Vec<Match<'a>> {
    let named_at = |name: &str| system.find(&format!("`{name}`"));
    let mut candidates = roster(system, "## Personas");
    if candidates
        .iter()
        .any(|persona| named_at(persona.name).is_some())
    {
        candidates.retain(|persona| named_at(persona.name).is_some());
        candidates.sort_by_key(|persona| named_at(persona.name));
    }
    let mut chosen = ranked(task, &candidates);
    chosen.truncate(2);
    chosen.sort_by_key(|persona| named_at(persona.name));
    chosen
}

/// Reads the `- name: description` lines under a heading.
fn roster<'a>(system: &'a str, heading: &str) -> Vec<Candidate<'a>> {
    let section = system
        .split_once(&format!("\n{heading}\n"))
        .map_or("", |(_, section)| section);
    section
        .lines()
        .map_while(|line| line.strip_prefix("- "))
        .filter_map(|line| line.split_once(": "))
        .map(|(name, description)| Candidate { name, description })
        .collect()
}

/// Sorts candidates by the words that they share with the task, best first. A word counts for less
/// the more candidates have it.
fn ranked<'a>(task: &str, candidates: &[Candidate<'a>]) -> Vec<Match<'a>> {
    let vocabularies: Vec<BTreeSet<_>> = candidates
        .iter()
        .map(|candidate| {
            words(candidate.name)
                .chain(words(candidate.description))
                .map(stem)
                .collect()
        })
        .collect();
    let task_words: BTreeSet<_> = words(task).map(str::to_lowercase).collect();
    let mut matches = Vec::new();
    for (candidate, vocabulary) in candidates.iter().zip(&vocabularies) {
        let mut shared = Vec::new();
        let mut score = 0.0;
        for word in &task_words {
            let stem = stem(word);
            if vocabulary.contains(&stem) {
                let holders = vocabularies.iter().filter(|other| other.contains(&stem));
                score += 1.0 / holders.count() as f64;
                shared.push(word.as_str());
            }
        }
        shared.truncate(3);
        let reason = if shared.is_empty() {
            "no word matches better".into()
        } else {
            format!("it matches {}", shared.join(", "))
        };
        matches.push(Match {
            name: candidate.name,
            score,
            reason,
        });
    }
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    matches
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_common = |word: &str| {
        COMMON
            .split(' ')
            .any(|common| common.eq_ignore_ascii_case(word))
    };
    text::words(text).filter(move |word| word.len() > 1 && !is_common(word))
}

fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let shortened = ["ies", "ing", "ers", "er", "ed", "es", "s", "e", "y"]
        .iter()
        .find_map(|end| word.strip_suffix(end));
    shortened
        .filter(|stem| stem.len() >= 3)
        .unwrap_or(&word)
        .to_owned()
}
