//! Telling a mistyped command, which must not be paid for, from text that starts with a slash.

use crate::report::find;
use crate::team::Team;
use crate::text;

/// A name shorter than this is one letter away from ordinary words, as `cost` is from `host`.
const DISTINCTIVE: usize = 5;
/// No command's name is anywhere near as long, and comparing a huge word would be slow.
const LONGEST_COMPARED: usize = 20;

/// Whether `word`, with `rest` after it, was meant to be the command called `name`.
pub(super) fn is_slip_for(name: &str, word: &str, rest: &str, team: &Team) -> bool {
    let word = text::head(word, LONGEST_COMPARED);
    if strsim::damerau_levenshtein(name, word) > 1 {
        return false;
    }
    let has_swapped_letters = strsim::levenshtein(name, word) > 1;
    // `deny` takes a note, so any words may follow it.
    name.len() >= DISTINCTIVE || name == "deny" || has_swapped_letters || is_argument(rest, team)
}

/// Whether this is what a command takes: an agent, a number or an id.
fn is_argument(rest: &str, team: &Team) -> bool {
    let is_id = find::could_be_ending(rest) && !rest.chars().all(|c| c.is_ascii_lowercase());
    is_id || find::is_last(rest) || rest.parse::<u32>().is_ok() || team.find(rest).is_ok()
}
