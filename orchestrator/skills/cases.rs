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
const MOST_CASES: usize = 100;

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

/// Returns the path of [`CASES`], [`FEEDBACK`] or [`RESULTS`] in a skill's folder.
pub fn file(folder: &Utf8Path, name: &str) -> Utf8PathBuf {
    any_case(&any_case(folder, "evals"), name)
}

pub fn parse(text: &str) -> Result<Vec<Case>> {
    let cases: Vec<Case> = serde_saphyr::from_str(text)?;
    ensure!(
        (1..=MOST_CASES).contains(&cases.len()),
        "it needs from 1 to {MOST_CASES} cases"
    );
    for case in &cases {
        case.validate()?;
    }
    Ok(cases)
}

impl Case {
    fn validate(&self) -> Result<()> {
        let name = &self.name;
        let has_check = !self.contains.is_empty()
            || !self.lacks.is_empty()
            || !self.uses.is_empty()
            || self.matches.is_some()
            || self.notify.is_some();
        ensure!(
            has_check,
            "`{name}` checks nothing; give it `contains`, `lacks`, `matches`, `uses` or `notify`"
        );
        if let Some(pattern) = &self.matches {
            Regex::new(pattern).with_context(|| format!("in `matches` of `{name}`"))?;
        }
        Ok(())
    }

    /// Describes each check that a finished run fails.
    pub fn faults(&self, run: &History, is_silent: impl Fn(&str) -> bool) -> Vec<String> {
        let (reply, has_notified) = match run.state.ending() {
            Some(Ending::Done(reply)) => (reply, !is_silent(reply)),
            Some(Ending::Silent(why)) => (why, false),
            Some(Ending::Failed { cause, .. }) => return vec![format!("it failed: {cause}")],
            None => return vec!["it has not finished".into()],
        };
        let reply_has = |part: &str| reply.to_lowercase().contains(&part.to_lowercase());
        let mut faults = Vec::new();
        for wanted in &self.contains {
            if !reply_has(wanted) {
                faults.push(format!("it lacks `{}`", text::gist(wanted, 60)));
            }
        }
        for unwanted in &self.lacks {
            if reply_has(unwanted) {
                faults.push(format!("it contains `{}`", text::gist(unwanted, 60)));
            }
        }
        if let Some(pattern) = &self.matches
            && !Regex::new(pattern).is_ok_and(|regex| regex.is_match(reply))
        {
            faults.push(format!("it doesn't match /{pattern}/"));
        }
        let used = tools_used(run);
        for tool in &self.uses {
            if !used.contains(&tool) {
                faults.push(format!("it never used `{tool}`"));
            }
        }
        match self.notify {
            Some(true) if !has_notified => faults.push("it was silent".into()),
            Some(false) if has_notified => faults.push("it notified".into()),
            _ => {}
        }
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
