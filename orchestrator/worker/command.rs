//! What the owner can type in any chat, besides a request.

use crate::approvals::Verdict;
use crate::text;

const PUNCTUATION: [char; 8] = ['.', ',', '!', ':', ';', '。', '，', '！'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    New,
    Status,
    Decide(Verdict),
    Help,
}

impl Command {
    const WORDS: [(&str, Self); 4] = [
        ("new", Self::New),
        ("status", Self::Status),
        ("approve", Self::Decide(Verdict::Approved)),
        ("deny", Self::Decide(Verdict::Denied)),
    ];

    /// With the words after it. Slack keeps `/` for itself, and Telegram may add the bot's name.
    pub fn parse(text: &str) -> Option<(Self, &str)> {
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let word = word
            .strip_prefix(['/', '!'])?
            .split('@')
            .next()?
            .trim_end_matches(PUNCTUATION)
            .to_lowercase();
        if let Some((_, command)) = Self::WORDS.into_iter().find(|(known, _)| *known == word) {
            return Some((command, rest.trim()));
        }
        // `/help`, `/start`, or a slip that should not be paid for.
        let is_slip = Self::WORDS.iter().any(|(known, _)| {
            strsim::damerau_levenshtein(known, text::head(&word, 20)) <= known.len() / 4
        });
        (is_slip || (rest.is_empty() && word.chars().all(char::is_alphabetic)))
            .then_some((Self::Help, ""))
    }
}
