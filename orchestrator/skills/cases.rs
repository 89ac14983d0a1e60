//! A skill's test cases, and what is kept beside them for whoever revises it.

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::home::any_case;
use crate::journal::{Ending, Entry, History};
use crate::team::Facts;
use crate::text;

pub const CASES: &str = "cases.yaml";
pub const FEEDBACK: &str = "feedback.md";
pub const RESULTS: &str = "results.md";
const MOST: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub input: Option<String>,
    pub facts: Option<Facts>,
    #[serde(default, deserialize_with = "one_or_more")]
    contains: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    lacks: Vec<String>,
    matches: Option<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    uses: Vec<String>,
    pub notify: Option<bool>,
}

fn one_or_more<'de, D: Deserializer<'de>>(written: D) -> Result<Vec<String>, D::Error> {
    let text = |item: Value| item.as_str().map_or_else(|| item.to_string(), String::from);
    Ok(match Value::deserialize(written)? {
        Value::Null => Vec::new(),
        Value::Array(items) => items.into_iter().map(text).collect(),
        one => vec![text(one)],
    })
}

/// One of the three files, in a skill's folder.
pub fn file(folder: &Utf8Path, name: &str) -> Utf8PathBuf {
    any_case(&any_case(folder, "evals"), name)
}

pub fn parse(text: &str) -> Result<Vec<Case>> {
    let cases: Vec<Case> = serde_saphyr::from_str(text)?;
    ensure!(
        (1..=MOST).contains(&cases.len()),
        "it needs from 1 to {MOST} cases"
    );
    for Case {
        name,
        contains,
        lacks,
        matches,
        uses,
        notify,
        ..
    } in &cases
    {
        let has_check = [contains, lacks, uses].iter().any(|it| !it.is_empty())
            || matches.is_some()
            || notify.is_some();
        ensure!(
            has_check,
            "`{name}` checks nothing; give it `contains`, `lacks`, `matches`, `uses` or `notify`"
        );
        matches
            .as_deref()
            .map(Regex::new)
            .transpose()
            .with_context(|| format!("in `matches` of `{name}`"))?;
    }
    Ok(cases)
}

impl Case {
    /// The checks that a finished run fails.
    pub fn faults(&self, run: &History, is_silent: impl Fn(&str) -> bool) -> Vec<String> {
        let (reply, has_notified) = match run.state.ending() {
            Some(Ending::Done(reply)) => (reply, !is_silent(reply)),
            Some(Ending::Silent(why)) => (why, false),
            Some(Ending::Failed { cause, .. }) => return vec![format!("it failed: {cause}")],
            None => return vec!["it has not finished".into()],
        };
        let has = |part: &&String| reply.to_lowercase().contains(&part.to_lowercase());
        let used = tools_used(run);
        let is_unmatched =
            |pattern: &&String| !Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(reply));
        let mut faults = Vec::new();
        faults.extend(
            self.contains
                .iter()
                .filter(|it| !has(it))
                .map(|it| format!("it lacks `{}`", text::gist(it, 60))),
        );
        faults.extend(
            self.lacks
                .iter()
                .filter(has)
                .map(|it| format!("it contains `{}`", text::gist(it, 60))),
        );
        faults.extend(
            self.matches
                .iter()
                .filter(is_unmatched)
                .map(|it| format!("it doesn't match /{it}/")),
        );
        faults.extend(
            self.uses
                .iter()
                .filter(|it| !used.contains(it))
                .map(|it| format!("it never used `{it}`")),
        );
        faults.extend((self.notify == Some(!has_notified)).then(|| {
            if has_notified {
                "it notified"
            } else {
                "it was silent"
            }
            .into()
        }));
        faults
    }
}

/// A call that failed or was refused is no use of its tool.
fn tools_used(run: &History) -> Vec<&String> {
    let mut calls = &[][..];
    let mut used = Vec::new();
    for line in &run.lines {
        match &line.entry {
            Entry::Replied { reply, .. } => calls = &reply.calls,
            Entry::Answered { call, answer } if !answer.outcome.is_error => {
                used.extend(calls.get(*call).map(|call| &call.tool));
            }
            _ => {}
        }
    }
    used
}
