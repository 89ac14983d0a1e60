//! An agent's HEARTBEAT.md.

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;

use crate::home::HEARTBEAT;
use crate::team::{Agent, LARGEST_PROMPT_FILE, Team};
use crate::text;

/// How each line begins and ends in which one of OpenClaw's templates explains the file. Both ends
/// must match, so that a task which the owner has added to such a line counts.
const EXPLANATIONS: [(&str, &str); 4] = [
    ("Keep this file empty", "small."),
    ("`HEARTBEAT.md` lives", "model calls."),
    ("The default runtime", "template is:"),
    ("Add short tasks below", "wakes."),
];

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

/// Whether a checklist, without its comments, holds a task. Templates that were copied from a page
/// of documentation come with that page's front matter and its list of related pages.
pub fn asks_for_anything(text: &str) -> bool {
    let is_underline = |line: &&str| !line.is_empty() && line.chars().all(|c| c == '=');
    let mut lines = without_title_block(text).lines().map(str::trim).peekable();
    let mut is_under_related = false;
    while let Some(line) = lines.next() {
        if line.starts_with('#') {
            let heading = line.trim_start_matches(['#', ' ']).to_lowercase();
            is_under_related = ["related", "see also"].contains(&heading.as_str());
        }
        let is_underlined_heading = lines.peek().is_some_and(is_underline);
        let is_reference = is_under_related && is_only_a_link(line);
        if !is_scaffolding(line)
            && !is_underlined_heading
            && !is_reference
            && !explains_the_file(line)
        {
            return true;
        }
    }
    false
}

/// The text after front matter that only describes the page. Any other block may hold tasks.
fn without_title_block(text: &str) -> &str {
    let Some((block, body)) = text
        .strip_prefix("---")
        .and_then(|rest| rest.split_once("\n---"))
    else {
        return text;
    };
    let describes_the_page = |line: &str| {
        let keys = ["title:", "summary:", "read_when:"];
        keys.iter().any(|key| line.starts_with(key))
    };
    let mut keys = block
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with(' '))
        .peekable();
    if keys.peek().is_some() && keys.all(describes_the_page) {
        body
    } else {
        text
    }
}

fn explains_the_file(line: &str) -> bool {
    EXPLANATIONS
        .iter()
        .any(|(start, end)| line.starts_with(start) && line.ends_with(end))
}

fn is_only_a_link(line: &str) -> bool {
    let item = line.trim_start_matches(['-', '*', '+', ' ']);
    let parts = item
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("]("));
    parts.is_some_and(|(label, target)| {
        !label.contains(']') && target.ends_with(')') && !target.contains(' ')
    })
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
