//! An agent's HEARTBEAT.md.

use anyhow::{Context, Result, ensure};

use crate::home::HEARTBEAT;
use crate::team::{Agent, LARGEST_PROMPT_FILE, Team};
use crate::text;

/// The checklist without its comments, unless it asks for nothing.
pub fn read(team: &Team, agent: &Agent) -> Result<Option<String>> {
    let path = agent.file(HEARTBEAT);
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let text = text::read(&path).and_then(|text| {
        let text = without_comments(&text);
        ensure!(
            text.len() <= LARGEST_PROMPT_FILE,
            "it is over 64 KiB; shorten it"
        );
        Ok(text)
    });
    let text = text
        .with_context(|| format!("{} can't be used as a checklist", team.home.relative(&path)))?;
    let lines: Vec<_> = text.lines().map(str::trim).chain([""]).collect();
    let is_underlined = |next: &str| !next.is_empty() && next.chars().all(|c| c == '=');
    let asks = lines
        .windows(2)
        .any(|pair| !is_scaffolding(pair[0]) && !is_underlined(pair[1]));
    Ok(asks.then(|| text.trim().to_owned()))
}

/// A comment that is never closed stays, so that a slip can't switch the rest of the list off.
fn without_comments(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, opened)) = rest.split_once("<!--")
        && let Some((_, after)) = opened.split_once("-->")
    {
        text.push_str(before);
        rest = after;
    }
    text + rest
}

/// A heading, a fence, a rule, or an item with nothing in it.
fn is_scaffolding(line: &str) -> bool {
    let is_heading = line.starts_with('#')
        && line
            .trim_start_matches('#')
            .chars()
            .next()
            .is_none_or(char::is_whitespace);
    let is_fence = ["```", "~~~"].iter().any(|fence| {
        line.strip_prefix(fence)
            .is_some_and(|rest| !rest.contains([' ', '`']))
    });
    let item = line.trim_start_matches(|c: char| {
        c.is_ascii_digit() || c.is_whitespace() || "-*+.)>=_•".contains(c)
    });
    is_heading || is_fence || ["", "[]", "[ ]", "[x]", "[X]"].contains(&item)
}
