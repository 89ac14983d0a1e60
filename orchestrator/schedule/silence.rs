//! Replies that mean "nothing needs the owner", by the rule that OpenClaw's users know.

const TOKENS: [&str; 2] = ["HEARTBEAT_OK", "NO_REPLY"];
/// The longest remark that a heartbeat may put beside a token and still be silent, in characters.
const LONGEST_ASIDE: usize = 300;
/// How many characters, such as `!` or an emoji, may follow a token at the end.
const LONGEST_FLOURISH: usize = 4;

/// What the owner should hear of a reply. A token counts only at either end, and is taken off.
pub fn spoken(reply: &str, is_heartbeat: bool) -> Option<&str> {
    let mut text = reply.trim();
    while let Some(rest) = TOKENS
        .iter()
        .find_map(|token| after_opening(text, token).or(before_closing(text, token)))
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

fn after_opening<'a>(text: &'a str, token: &str) -> Option<&'a str> {
    let rest = undressed_start(text).strip_prefix(token)?;
    let is_longer_word = rest
        .trim_start_matches('_')
        .starts_with(|c: char| c.is_ascii_alphanumeric());
    // Only the token's own markup comes off, and not that of the text after it.
    let own = rest.find(char::is_whitespace).unwrap_or(rest.len());
    let rest = &rest[own - undressed_start(&rest[..own]).len()..];
    (!is_longer_word).then(|| {
        rest.trim_start_matches(['.', ',', ':', ';', '!'])
            .trim_start()
    })
}

fn before_closing<'a>(text: &'a str, token: &str) -> Option<&'a str> {
    let (rest, after) = text.rsplit_once(token)?;
    let flourish = undressed_end(undressed_start(after));
    let is_last =
        flourish.chars().count() <= LONGEST_FLOURISH && !flourish.contains(char::is_alphanumeric);
    let is_longer_word = rest
        .trim_end_matches('_')
        .ends_with(|c: char| c.is_ascii_alphanumeric());
    let own = rest.trim_end_matches(|c: char| !c.is_whitespace()).len();
    (is_last && !is_longer_word).then(|| rest[..own + undressed_end(&rest[own..]).len()].trim_end())
}

fn is_markup(c: char) -> bool {
    c.is_whitespace() || "*_~`".contains(c)
}

fn undressed_start(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_markup);
        let Some((_, rest)) = text.strip_prefix('<').and_then(|tag| tag.split_once('>')) else {
            return text;
        };
        text = rest;
    }
}

fn undressed_end(mut text: &str) -> &str {
    loop {
        text = text.trim_end_matches(is_markup);
        let Some((rest, _)) = text.strip_suffix('>').and_then(|tag| tag.rsplit_once('<')) else {
            return text;
        };
        text = rest;
    }
}
