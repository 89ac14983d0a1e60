//! Which approval an `/approve` or a `/deny` means, and which of its words are the note.
//!
//! With no id, it means the one that it quotes, or that the chat was shown. So a word that may be
//! an id must never be taken for a note, or the owner would decide one thing while naming another.

use anyhow::{Result, bail};

use super::chat::{Chat, TIME_TO_READ};
use super::verbs::decide::too_soon;
use super::words::{first_word, is_copied_id, say_which};
use crate::asks::{self, Ask};
use crate::id::Id;
use crate::problem::Misuse;
use crate::report::find;
use crate::team::Agent;

/// Returns the id, which may be a short one, and the note.
pub(super) fn split<'a, 'w>(
    chat: &Chat<'a>,
    mut named: Option<&'a Agent>,
    mut words: &'w str,
) -> Result<(String, &'w str)> {
    let (first, rest) = first_word(words);
    if let Ok(agent) = chat.team.find(first) {
        named = Some(agent);
        words = rest;
    }

    let home = &chat.team.home;
    let pending: Vec<_> = asks::approvals(home)?.collect();
    let mut known = asks::all_ids(home)?;
    known.extend(pending.iter().map(|approval| approval.thread));
    let ends_known_id = |word: &str| known.iter().any(|id| find::is_ending(word, *id));

    let (first, rest) = first_word(words);
    if find::is_last(first)
        || has_digit(first)
        || is_no_word(first)
        || ends_known_id(first)
        || !matches!(find::short_id(home, first), Ok(None))
    {
        return Ok((first.into(), rest));
    }

    let each_word = || words.split(|c: char| !c.is_ascii_alphanumeric());
    if let Some(id) = each_word().find_map(|word| word.parse::<Id>().ok()) {
        return Ok((id.to_string(), words));
    }
    let may_be_id = |word: &&str| ends_known_id(word) || (has_digit(word) && is_copied_id(word));
    if let Some(word) = each_word().find(may_be_id) {
        bail!(Misuse(format!(
            "`{word}` may be an id. Put the id first, and then the note"
        )));
    }
    if let Some(quoted) = chat.quote.as_ref().and_then(|quote| quote.ask) {
        return Ok((quoted.to_string(), words));
    }
    Ok((only_one_shown(chat, named, &pending)?.to_string(), words))
}

/// The one approval that the owner can have been looking at.
fn only_one_shown(chat: &Chat<'_>, named: Option<&Agent>, pending: &[Ask]) -> Result<Id> {
    if pending.is_empty() {
        bail!(Misuse("nothing waits for your word".into()));
    }
    let shown: Vec<_> = pending
        .iter()
        .filter(|approval| chat.shown.iter().any(|shown| shown.ask == approval.id))
        .filter(|approval| named.is_none_or(|agent| agent.name == approval.agent))
        .collect();
    if let [only] = shown.as_slice() {
        let mut showings = chat.shown.iter().filter(|shown| shown.ask == only.id);
        if showings.all(|shown| shown.age < TIME_TO_READ) {
            bail!(too_soon(only));
        }
        return Ok(only.id);
    }
    bail!(say_which(pending))
}

fn has_digit(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_alphanumeric()) && word.chars().any(|c| c.is_ascii_digit())
}

/// Whether letters alone look more like a mistyped id than like the start of a note.
fn is_no_word(word: &str) -> bool {
    let has_vowel = word.to_lowercase().contains(['a', 'e', 'y']);
    is_copied_id(word) || (find::could_be_ending(word) && !has_vowel)
}
