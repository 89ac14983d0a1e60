//! `--step`, `--always` and `--like PATTERN`, as they are typed after `/approve`.

use anyhow::{Result, bail};

use crate::asks::Extent;
use crate::problem::Misuse;

/// A phone turns two hyphens into one long dash.
const DASHES: [&str; 3] = ["--", "—", "–"];
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('`', '`')];

/// Returns the extent, and the other words. A pattern is all that follows its flag.
pub(super) fn split(words: &str) -> Result<(Extent, String)> {
    let mut rest = words.trim();
    let mut before = Vec::new();
    while !rest.is_empty() {
        let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let flag = DASHES.iter().find_map(|dash| word.strip_prefix(dash));
        let extent = match flag.map(str::to_lowercase).as_deref() {
            Some("step") => Extent::Step,
            Some("always") => Extent::Always,
            Some("like") if after.trim().is_empty() => {
                bail!(Misuse("write the pattern after --like".into()))
            }
            Some("like") => {
                return Ok((
                    Extent::Like(unquoted(after.trim()).into()),
                    before.join(" "),
                ));
            }
            _ => {
                before.push(word);
                rest = after.trim_start();
                continue;
            }
        };
        before.push(after);
        return Ok((extent, before.join(" ").trim().into()));
    }
    Ok((Extent::Once, words.into()))
}

fn unquoted(pattern: &str) -> &str {
    let inside = |(open, close): &(char, char)| pattern.strip_prefix(*open)?.strip_suffix(*close);
    QUOTES.iter().find_map(inside).unwrap_or(pattern)
}
