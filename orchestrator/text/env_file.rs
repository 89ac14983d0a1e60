//! Files of `NAME=value` lines. Quotes and comments work as in a shell, and nothing is expanded.

const QUOTES: [char; 2] = ['"', '\''];
/// The most lines that a value in quotes may go on for, which is enough for any private key.
const MOST_LINES: usize = 200;

/// A line that is neither blank nor a comment.
pub struct Line<'a> {
    /// Its number, from 1.
    pub number: usize,
    pub text: &'a str,
    /// A stray line has none.
    pub assignment: Option<Assignment<'a>>,
}

pub struct Assignment<'a> {
    pub name: &'a str,
    pub value: String,
}

pub fn parse(text: &str) -> Vec<Line<'_>> {
    let all: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let mut lines = Vec::new();
    let mut number = 0;
    while let Some(text) = all.get(number).map(|line| line.trim()) {
        number += 1;
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let mut line = Line {
            number,
            text,
            assignment: None,
        };
        if let Some((name, typed)) = text.split_once('=') {
            let (value, more_lines) =
                value_of_several_lines(typed, &all[number..]).unwrap_or_else(|| (value(typed), 0));
            number += more_lines;
            // The name is the last word, since `export` may come before it.
            let name = name.split_whitespace().last().unwrap_or_default();
            line.assignment = Some(Assignment { name, value });
        }
        lines.push(line);
    }
    lines
}

/// The value that the text after a `=` stands for.
///
/// A value in quotes is read as a shell would read it. Any other is taken literally, because keys
/// are pasted in as they are, with their spaces, backslashes and stray quotes.
fn value(typed: &str) -> String {
    if let Some(word) = quoted_word(typed) {
        return word;
    }
    let comment = [" #", "\t#"]
        .iter()
        .filter_map(|start| typed.find(start))
        .min();
    let value = &typed[..comment.unwrap_or(typed.len())];
    value.trim().trim_matches(QUOTES).to_owned()
}

/// A value whose quote is closed in one of the `later` lines, and how many of those it takes. A
/// quote that was only forgotten must not swallow the next key, so no such value holds an
/// assignment.
fn value_of_several_lines(typed: &str, later: &[&str]) -> Option<(String, usize)> {
    let is_open = typed.trim_start().starts_with(QUOTES) && shlex::split(typed).is_none();
    if !is_open {
        return None;
    }
    let mut joined = typed.to_owned();
    for (count, line) in (1..=MOST_LINES).zip(later) {
        if line.trim_start().starts_with('#') || is_assignment(line) {
            return None;
        }
        joined.push('\n');
        joined.push_str(line);
        if line.contains(QUOTES) {
            return Some((quoted_word(&joined)?, count));
        }
    }
    None
}

/// Whether a line gives a name a value. The padding at the end of Base64 is none.
fn is_assignment(line: &str) -> bool {
    let is_padding = |c: char| c == '=' || c.is_whitespace() || QUOTES.contains(&c);
    line.split_once('=')
        .is_some_and(|(_, typed)| !typed.chars().all(is_padding))
}

fn quoted_word(typed: &str) -> Option<String> {
    if !typed.trim_start().starts_with(QUOTES) {
        return None;
    }
    let [word] = shlex::split(typed)?.try_into().ok()?;
    Some(word)
}
