//! A skill's test cases, and what is kept beside them for whoever revises it.

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;
use serde::Deserialize;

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
    #[serde(default)]
    pub input: String,
    pub facts: Option<Facts>,
    #[serde(default)]
    contains: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    matches: Option<String>,
    #[serde(default)]
    uses: Vec<String>,
    notify: Option<bool>,
}

/// One of the three files, in a skill's folder.
pub fn file(folder: &Utf8Path, name: &str) -> Utf8PathBuf {
    any_case(&any_case(folder, "evals"), name)
}

pub fn parse(text: &str) -> Result<Vec<Case>> {
    let cases: Vec<Case> = serde_saphyr::from_str(text)?;
    ensure!((1..=MOST).contains(&cases.len()), "it needs from 1 to {MOST} cases");
    for Case { name, contains, lacks, matches, uses, notify, .. } in &cases {
        let has_check =
            [contains, lacks, uses].iter().any(|it| !it.is_empty()) || matches.is_some() || notify.is_some();
        ensure!(has_check, "`{name}` checks nothing; give it `contains`, `lacks`, `matches`, `uses` or `notify`");
        matches.as_deref().map(Regex::new).transpose().with_context(|| format!("in `matches` of `{name}`"))?;
    }
    Ok(cases)
}

impl Case {
    /// The checks that a finished run fails.
    pub fn faults(&self, run: &History) -> Vec<String> {
        let (reply, has_notified) = match run.state.ending() {
            Some(Ending::Done(reply)) => (reply, true),
            Some(Ending::Silent(why)) => (why, false),
            Some(Ending::Failed { cause, .. }) => return vec![format!("it failed: {cause}")],
            None => return vec!["it has not finished".into()],
        };
        let has = |part: &&String| reply.to_lowercase().contains(&part.to_lowercase());
        let has_used = |tool: &&String| {
            run.lines.iter().any(|line| {
                matches!(&line.entry, Entry::Replied { reply, .. } if reply.calls.iter().any(|call| call.tool == **tool))
            })
        };
        let is_unmatched = |pattern: &&String| !Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(reply));
        let mut faults = Vec::new();
        faults
            .extend(self.contains.iter().filter(|it| !has(it)).map(|it| format!("it lacks `{}`", text::gist(it, 60))));
        faults.extend(self.lacks.iter().filter(has).map(|it| format!("it contains `{}`", text::gist(it, 60))));
        faults.extend(self.matches.iter().filter(is_unmatched).map(|it| format!("it doesn't match /{it}/")));
        faults.extend(self.uses.iter().filter(|it| !has_used(it)).map(|it| format!("it never used `{it}`")));
        faults.extend(
            (self.notify == Some(!has_notified))
                .then(|| if has_notified { "it notified" } else { "it was silent" }.into()),
        );
        faults
    }
}
