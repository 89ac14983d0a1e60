//! Replies that mean "nothing needs the owner", by the rule that OpenClaw's users know.

const TOKENS: [&str; 2] = ["HEARTBEAT_OK", "NO_REPLY"];
/// The longest remark that a heartbeat may put beside a token and still be silent, in characters.
const LONGEST_ASIDE: usize = 300;
/// How many characters, such as `!` or an emoji, may follow a token at the end.
const LONGEST_SUFFIX: usize = 4;

/// What the owner should hear of a reply. A token counts only at either end, and is taken off.
pub fn spoken(reply: &str, is_heartbeat: bool) -> Option<&str> {
    let mut text = reply.trim();
    while let Some(rest) = TOKENS
        .iter()
        .find_map(|token| strip_leading_token(text, token).or(strip_trailing_token(text, token)))
    {
        text = rest;
    }
    let has_token = text.len() < reply.trim().len();
    let is_aside = !text.contains(char::is_alphanumeric)
        || (is_heartbeat && text.chars().count() <= LONGEST_ASIDE);
    if text.is_empty() || (has_token && is_aside) {
        None
    } else {
        Some(text)
    }
}

fn strip_leading_token<'a>(text: &'a str, token: &str) -> Option<&'a str> {
    let rest = trim_markup_start(text).strip_prefix(token)?;
    let is_longer_word = rest
        .trim_start_matches('_')
        .starts_with(|c: char| c.is_ascii_alphanumeric());
    if is_longer_word {
        return None;
    }
    // Only the token's own markup comes off, and not that of the text after it.
    let word_end = rest.find(char::is_whitespace).unwrap_or(rest.len());
    let markup_end = word_end - trim_markup_start(&rest[..word_end]).len();
    let rest = rest[markup_end..].trim_start_matches(['.', ',', ':', ';', '!']);
    Some(rest.trim_start())
}

fn strip_trailing_token<'a>(text: &'a str, token: &str) -> Option<&'a str> {
    let (rest, after) = text.rsplit_once(token)?;
    let suffix = trim_markup_end(trim_markup_start(after));
    let is_last =
        suffix.chars().count() <= LONGEST_SUFFIX && !suffix.contains(char::is_alphanumeric);
    let is_longer_word = rest
        .trim_end_matches('_')
        .ends_with(|c: char| c.is_ascii_alphanumeric());
    if !is_last || is_longer_word {
        return None;
    }
    let word_start = rest.trim_end_matches(|c: char| !c.is_whitespace()).len();
    let markup_start = word_start + trim_markup_end(&rest[word_start..]).len();
    Some(rest[..markup_start].trim_end())
}

fn is_markup(c: char) -> bool {
    c.is_whitespace() || "*_~`".contains(c)
}

/// Takes spaces, Markdown emphasis and HTML tags off the start.
fn trim_markup_start(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_markup);
        let Some((_, rest)) = text.strip_prefix('<').and_then(|tag| tag.split_once('>')) else {
            return text;
        };
        text = rest;
    }
}

fn trim_markup_end(mut text: &str) -> &str {
    loop {
        text = text.trim_end_matches(is_markup);
        let Some((rest, _)) = text.strip_suffix('>').and_then(|tag| tag.rsplit_once('<')) else {
            return text;
        };
        text = rest;
    }
}
