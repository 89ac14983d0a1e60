//! An agent's HEARTBEAT.md.

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;

use crate::home::HEARTBEAT;
use crate::team::{Agent, LARGEST_PROMPT_FILE, Team};
use crate::text;

/// Reads the checklist without its comments. Returns `None` if it asks for nothing.
pub fn read(team: &Team, agent: &Agent) -> Result<Option<String>> {
    let path = agent.file(HEARTBEAT);
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let text = read_without_comments(team, &path)
        .with_context(|| format!("{} can't be used as a checklist", team.home.relative(&path)))?;
    Ok(asks_for_anything(&text).then(|| text.trim().to_owned()))
}

fn read_without_comments(team: &Team, path: &Utf8Path) -> Result<String> {
    ensure!(
        team.is_sound(path),
        "it leads through a link that an agent could have made; link it to the real file"
    );
    let text = text::without_comments(&text::read(path)?);
    ensure!(
        text.len() <= LARGEST_PROMPT_FILE,
        "it is over 64 KiB; shorten it"
    );
    Ok(text)
}

fn asks_for_anything(text: &str) -> bool {
    let is_underline = |line: &&str| !line.is_empty() && line.chars().all(|c| c == '=');
    let mut lines = text.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        let is_underlined_heading = lines.peek().is_some_and(is_underline);
        if !is_scaffolding(line) && !is_underlined_heading {
            return true;
        }
    }
    false
}

/// Whether a line is a heading, a fence, a rule, or an item with nothing in it.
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
