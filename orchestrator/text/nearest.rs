//! Finding the line that a passage was meant to quote.

use std::cmp::Reverse;
use std::collections::HashSet;

/// Lines are compared by the runs of so many characters that they share.
const RUN: usize = 3;

/// The line of `text` that is most like the first line in which `passage` differs from it, with its
/// number from 1. There is none if no line has even a third of it.
pub fn nearest_line<'a>(text: &'a str, passage: &str) -> Option<(usize, &'a str)> {
    let quoted = passage
        .lines()
        .filter(|line| line.contains(char::is_alphanumeric));
    let first = quoted.clone().next()?;
    // Each look is a pass over the file, so the end of a very long passage is not looked at.
    let wanted = quoted.take(200).find(|line| !text.contains(line));
    let wanted = letters(wanted.unwrap_or(first));
    let length = RUN.min(wanted.len());
    let wanted_runs: HashSet<_> = wanted.windows(length).collect();
    let shared_runs = |line: &str| {
        let line = letters(line);
        let shared = line.windows(length).filter(|run| wanted_runs.contains(run));
        shared.collect::<HashSet<_>>().len()
    };
    let (shared, number, line) = (1..)
        .zip(text.lines())
        .map(|(number, line)| (shared_runs(line), number, line))
        .min_by_key(|(shared, _, line)| (Reverse(*shared), line.len()))?;
    (shared * 3 >= wanted_runs.len()).then_some((number, line))
}

/// Only the letters and digits, in lower case. Models most often get the rest wrong: quotes, dashes
/// and spaces.
fn letters(line: &str) -> Vec<char> {
    line.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
