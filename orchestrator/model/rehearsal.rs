//! The demo's stand-in for a model. Like a real one it sees only the request; it decides by
//! matching words.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Call, Finish, Reply, Request, Turn};
use crate::config::{Model, Tokens};
use crate::text;

const MARK: &str = "[rehearsal]";
const COMMON: &str = "a about an and any are as at be by can do for from how i in into is it its \
                      me my of on one or our please the their them this to up us we what when why \
                      with you your";
const DRAFT: &str = "work/drafts/draft.md";
const FINAL: &str = "work/drafts/final.md";

pub fn reply(model: &Model, request: Request<'_>) -> Reply {
    let (text, calls) = next_move(request);
    let text = format!("{MARK} {text}");
    let call = |(tool, arguments): (&str, Value)| Call {
        id: format!("call_{}", request.turns.len()),
        tool: tool.into(),
        arguments,
    };
    let tokens = Tokens {
        input: request.system.len() as u64 / 4,
        output: text.len() as u64 / 4,
        ..Tokens::default()
    };
    Reply {
        model: model.id.clone(),
        text,
        calls: calls.into_iter().map(call).collect(),
        finish: Finish::Whole,
        tokens,
        uncounted: false,
        raw: Value::Null,
    }
}

fn next_move(request: Request<'_>) -> (String, Option<(&'static str, Value)>) {
    let mut letter = "";
    let mut heard = Vec::new();
    for turn in request.turns {
        match turn {
            Turn::User(text) => letter = text,
            Turn::Model(_, outcomes) => {
                heard.extend(outcomes.iter().map(|outcome| outcome.text.as_str()))
            }
        }
    }
    if request.tools.is_empty() {
        let title = request
            .system
            .lines()
            .find_map(|line| line.strip_prefix("# "))
            .unwrap_or("A persona");
        let task = text::gist(letter.split("\n\n<file").next().unwrap_or_default(), 200);
        return (
            format!("{title} would write here, on a real model. Its task: {task}"),
            None,
        );
    }
    // A letter's first paragraph says who sent it.
    let task = letter.split_once("\n\n").map_or(letter, |(_, body)| body);
    if request.tools.iter().any(|tool| tool.name == "broadcast") {
        return match (
            heard.first(),
            ranked(task, &roster(request.system, "## Agents")).first(),
        ) {
            (Some(result), _) => (format!("The specialist has answered.\n\n{result}"), None),
            (None, Some((agent, why))) => (
                format!("This is for {agent}: {why}."),
                Some(("handoff", json!({"to": agent, "task": task}))),
            ),
            (None, None) => ("There is nobody to hand this to.".into(), None),
        };
    }
    // The personas that the agent's own manual names, in the manual's order.
    let everyone = roster(request.system, "## Personas");
    let named_at = |name: &str| request.system.find(&format!("`{name}`"));
    let mut own: Vec<_> = everyone
        .iter()
        .copied()
        .filter(|(name, _)| named_at(name).is_some())
        .collect();
    own.sort_by_key(|(name, _)| named_at(name));
    let mut cast = ranked(task, if own.is_empty() { &everyone } else { &own });
    cast.truncate(2);
    cast.sort_by_key(|(name, _)| named_at(name));
    match (heard.len(), cast.get(heard.len())) {
        (0, Some((name, why))) => (
            format!("{name} goes first: {why}."),
            Some((
                "persona",
                json!({"name": name, "task": task, "save_to": DRAFT}),
            )),
        ),
        (_, Some((name, why))) => {
            let arguments = json!({"name": name, "task": "Take the attached draft further.", "files": [DRAFT], "save_to": FINAL});
            (
                format!("{name} goes next: {why}."),
                Some(("persona", arguments)),
            )
        }
        (_, None) => {
            let names: Vec<_> = cast.iter().map(|(name, _)| *name).collect();
            (
                format!(
                    "Done, through {}. The files are in my work/drafts/.",
                    names.join(" and ")
                ),
                None,
            )
        }
    }
}

/// The `- name: description` lines under a heading.
fn roster<'a>(system: &'a str, heading: &str) -> Vec<(&'a str, &'a str)> {
    let section = system
        .split_once(&format!("\n{heading}\n"))
        .map_or("", |(_, section)| section);
    section
        .lines()
        .map_while(|line| line.strip_prefix("- "))
        .filter_map(|line| line.split_once(": "))
        .collect()
}

/// Candidates by how well they match, each with the reason. A word counts for less the more
/// candidates share it.
fn ranked<'a>(task: &str, candidates: &[(&'a str, &'a str)]) -> Vec<(&'a str, String)> {
    let vocabularies: Vec<BTreeSet<_>> = candidates
        .iter()
        .map(|(name, about)| words(name).chain(words(about)).map(stem).collect())
        .collect();
    let asked: BTreeSet<_> = words(task).map(str::to_lowercase).collect();
    let rarity = |word: &str| {
        1.0 / vocabularies
            .iter()
            .filter(|known| known.contains(&stem(word)))
            .count() as f64
    };
    let mut scored = Vec::new();
    for ((name, _), known) in candidates.iter().zip(&vocabularies) {
        let shared: Vec<_> = asked
            .iter()
            .map(String::as_str)
            .filter(|word| known.contains(&stem(word)))
            .collect();
        let why = if shared.is_empty() {
            "no word matches better".into()
        } else {
            format!("it matches {}", shared[..shared.len().min(3)].join(", "))
        };
        scored.push((
            shared
                .into_iter()
                .map(rarity)
                .fold(0.0, |sum, score| sum + score),
            *name,
            why,
        ));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored
        .into_iter()
        .map(|(_, name, why)| (name, why))
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_common = |word: &str| {
        COMMON
            .split(' ')
            .any(|common| common.eq_ignore_ascii_case(word))
    };
    text.split(|c: char| !c.is_alphanumeric())
        .filter(move |word| word.len() > 1 && !is_common(word))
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
