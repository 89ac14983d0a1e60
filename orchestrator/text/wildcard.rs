//! Patterns in which `*` stands for any text that leaves a call what it seems to be.

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

/// In a shell these would start a second command, a redirection, a substitution or a comment.
const NOT_IN_A_COMMAND: &str = r";&|<>`$()#\\\n\r";
/// Only a command with one of these after its program is offered a pattern. After `sudo` or `ssh`,
/// or with most other verbs, one tap would allow far more than the call that was shown.
const READING_VERBS: [&str; 12] = [
    "describe", "diff", "get", "info", "inspect", "list", "log", "logs", "ls", "ps", "show",
    "status",
];
const QUOTES: [char; 2] = ['\'', '"'];

/// The part of a call that a pattern is matched against. This type is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Command(String),
    Address(String),
    Json(String),
    Text(String),
}

impl Subject {
    pub fn text(&self) -> &str {
        let (Self::Command(text) | Self::Address(text) | Self::Json(text) | Self::Text(text)) =
            self;
        text
    }

    pub fn is_like(&self, pattern: &str) -> bool {
        match self {
            Self::Command(command) => {
                // Another quote could turn what the pattern has in quotes into a command.
                let quotes = if pattern.contains(QUOTES) { "'\"" } else { "" };
                let excluded = format!("{NOT_IN_A_COMMAND}{quotes}");
                matches(pattern, command.trim(), &excluded)
            }
            Self::Address(url) => {
                let (host_pattern, path_pattern) = split_at_path(pattern);
                let (host, path) = split_at_path(url);
                matches(host_pattern, host, "@") && matches(path_pattern, path, r"\n")
            }
            Self::Json(json) => matches_json(pattern, json),
            Self::Text(text) => matches(pattern, text, r"\n"),
        }
    }

    /// A pattern for the calls that differ from this one only in their last part, if that is safe
    /// to offer in one tap.
    pub fn likely_pattern(&self) -> Option<String> {
        let pattern = match self {
            Self::Command(command) => match command.split(' ').collect::<Vec<_>>()[..] {
                [program, verb, _, ..]
                    if !program.contains('*') && READING_VERBS.contains(&verb) =>
                {
                    format!("{program} {verb} *")
                }
                _ => return None,
            },
            Self::Address(url) => format!("{}/*", split_at_path(url).0),
            Self::Json(_) | Self::Text(_) => return None,
        };
        self.is_like(&pattern).then_some(pattern)
    }
}

/// The scheme and the host of a URL, and what follows them.
fn split_at_path(url: &str) -> (&str, &str) {
    let host_starts = url.find("://").map_or(0, |at| at + "://".len());
    match url[host_starts..].find('/') {
        Some(length) => url.split_at(host_starts + length),
        None => (url, "/"),
    }
}

/// No `*` matches one of the `excluded` characters, or a step up out of a folder.
fn matches(pattern: &str, text: &str, excluded: &str) -> bool {
    let pieces: Vec<_> = pattern.split('*').map(regex_lite::escape).collect();
    let whole = format!(r"\A{}\z", pieces.join(&format!("[^{excluded}]*")));
    is_match(&whole, text) && steps_up(text) <= steps_up(pattern)
}

/// A `*` inside a string stays inside that string, so it adds no argument.
fn matches_json(pattern: &str, json: &str) -> bool {
    let mut whole = String::new();
    let mut is_in_string = false;
    for (place, piece) in pattern.split('*').enumerate() {
        if place > 0 {
            whole += if is_in_string {
                r#"(?:[^"\\]|\\.)*"#
            } else {
                ".*"
            };
        }
        whole += &regex_lite::escape(piece);
        let quotes = piece
            .replace(r"\\", "")
            .replace("\\\"", "")
            .matches('"')
            .count();
        is_in_string ^= quotes % 2 == 1;
    }
    is_match(&format!(r"\A{whole}\z"), json)
}

fn is_match(regex: &str, text: &str) -> bool {
    Regex::new(regex).is_ok_and(|regex| regex.is_match(text))
}

/// How many names in a text are `..`, or could become that in a shell.
fn steps_up(text: &str) -> usize {
    let bare = text.replace(QUOTES, "");
    let names = bare.split(|c: char| c.is_whitespace() || "/={,}".contains(c));
    names
        .filter(|name| *name == ".." || (name.starts_with('.') && name.contains(['*', '?', '['])))
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_adds_no_command_redirection_or_substitution() {
        let is_like = |command: &str, pattern| Subject::Command(command.into()).is_like(pattern);
        assert!(is_like("zfs list -t snapshot tank/a", "zfs list *"));
        assert!(is_like("git commit -m \"a fix\"", "git commit *"));
        for rest in [
            "a; rm b",
            "a && rm b",
            "a | sh",
            "a > b",
            "< a",
            "$(rm b)",
            "`rm b`",
            "a\nrm b",
            "a & rm b",
            "$SECRET",
            "../a",
            ".''./a",
            ".?/a",
            "a\t../b",
            "--in=../a",
        ] {
            assert!(
                !is_like(&format!("zfs list {rest}"), "zfs list *"),
                "{rest}"
            );
        }
        assert!(!is_like("rm a # --dry-run", "rm * --dry-run"));
        assert!(!is_like("grep ' 'a;b' '", "grep * 'a;b' *"));
    }

    #[test]
    fn a_star_in_a_string_adds_no_argument() {
        let is_like = |json: &str| Subject::Json(json.into()).is_like(r#"{"text":"*","to":"bob"}"#);
        assert!(is_like(r#"{"text":"a \"b\"","to":"bob"}"#));
        assert!(!is_like(r#"{"text":"a","copy":"eve","to":"bob"}"#));
    }

    #[test]
    fn only_a_reading_is_offered_a_pattern() {
        let offer = |command: &str| Subject::Command(command.into()).likely_pattern();
        assert_eq!(offer("zfs list tank").as_deref(), Some("zfs list *"));
        assert_eq!(
            ["sudo zfs list", "ssh nas uptime", "zfs destroy a"].map(offer),
            [None, None, None]
        );
    }

    #[test]
    fn a_star_in_a_host_stays_in_the_host() {
        let is_like = |url: &str| Subject::Address(url.into()).is_like("https://*.example.org/*");
        assert!(is_like("https://a.example.org/b?c=1&d=2"));
        assert!(!is_like("https://other.test/a.example.org/"));
        assert!(!is_like("https://a.example.org.other.test/"));
    }
}
