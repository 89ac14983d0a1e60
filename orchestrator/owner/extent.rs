//! `--step`, `--always` and `--like PATTERN`, as they are typed after `/approve`.

use anyhow::{Result, bail};

use crate::asks::Extent;
use crate::problem::Misuse;
use crate::text;

const LONGEST_COMPARED: usize = 20;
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
            _ if let Some(meant) = flag_meant_by(word, after) => {
                bail!(Misuse(format!(
                    "nothing was approved. If you mean --{meant}, write just that"
                )))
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

/// The flag that a word nearly is. As a note it would approve once, while the owner believes otherwise.
fn flag_meant_by(word: &str, after: &str) -> Option<&'static str> {
    let bare = text::head(word, LONGEST_COMPARED)
        .trim_start_matches(['-', '—', '–'])
        .to_lowercase();
    let has_dash = !word.starts_with(char::is_alphanumeric);
    let is_near = |flag: &&str| has_dash && strsim::damerau_levenshtein(flag, &bare) <= 1;
    let ends_in_always = bare == "always" && after.trim().is_empty();
    ["step", "always", "like"]
        .into_iter()
        .find(is_near)
        .or(ends_in_always.then_some("always"))
}

fn unquoted(pattern: &str) -> &str {
    let inside = |(open, close): &(char, char)| pattern.strip_prefix(*open)?.strip_suffix(*close);
    QUOTES.iter().find_map(inside).unwrap_or(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_flag_is_no_note() {
        for words in ["7Q2M --allways", "7Q2M -step", "always", "7Q2M —liek ls *"] {
            assert!(split(words).is_err(), "{words}");
        }
        for words in [
            "7Q2M but with --dry-run",
            "always check first",
            "one more step",
        ] {
            assert_eq!(split(words).unwrap(), (Extent::Once, words.into()));
        }
    }
}
