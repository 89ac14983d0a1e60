//! Finding a persona or a skill by keywords, since a prompt lists only those that its manual names.

use std::cmp::Reverse;

use crate::text;

const MOST_SUGGESTED: usize = 12;
const MOST_NAMED: usize = 100;

/// What to add to the message that a name is unknown: of these names and descriptions, those that
/// share the most words with it, or else all the names.
pub fn suggestions(typed: &str, mut known: Vec<(&str, &str)>) -> String {
    let typed = text::head(typed, 200).to_lowercase();
    let words: Vec<_> = text::words(&typed).filter(|word| word.len() > 2).collect();
    let shared_words = |(name, description): &(&str, &str)| {
        let about = format!("{name} {description}").to_lowercase();
        words.iter().filter(|word| about.contains(**word)).count()
    };
    let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
    known.retain(|it| shared_words(it) > 0);
    if known.is_empty() && !names.is_empty() {
        return format!("\nThere are: {}.", text::listed(&names, MOST_NAMED));
    }
    known.sort_by_cached_key(|it| Reverse(shared_words(it)));
    let best = known.iter().take(MOST_SUGGESTED);
    best.map(|(name, description)| format!("\n- {name}: {}", text::gist(description, 200)))
        .collect()
}
