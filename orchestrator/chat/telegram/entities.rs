//! Styles as Telegram takes them: beside the text, which so needs no escaping.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::chat::rich::{Rich, Run, Style};

/// Telegram ignores any more.
const MOST_ENTITIES: usize = 100;

/// Even in plain text an `@name` notifies, unless it is marked as code. `user@host` does not.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\B@\w+").expect("the pattern is valid"));

pub fn of(text: &Rich) -> Vec<Value> {
    let mut entities = Vec::new();
    let mut offset = 0;
    for run in text.runs().iter().flat_map(with_mentions_as_code) {
        let length = run.text.encode_utf16().count();
        for kind in run.styles.iter().filter_map(|style| kind_of(*style)) {
            entities.push(json!({"type": kind, "offset": offset, "length": length}));
        }
        offset += length;
    }
    // If some must go, it is not those that keep a mention from notifying.
    entities.sort_by_key(|entity| entity["type"] != "code" && entity["type"] != "pre");
    entities.truncate(MOST_ENTITIES);
    entities
}

fn with_mentions_as_code<'a>(run: &Run<'a>) -> Vec<Run<'a>> {
    let with_styles = |text| Run {
        text,
        styles: run.styles.clone(),
    };
    if run.is(Style::Code) || run.is(Style::Block) || run.is(Style::Address) {
        return vec![with_styles(run.text)];
    }
    let mut runs = Vec::new();
    let mut done = 0;
    for mention in MENTION.find_iter(run.text) {
        runs.push(with_styles(&run.text[done..mention.start()]));
        runs.push(Run {
            text: mention.as_str(),
            styles: vec![Style::Code],
        });
        done = mention.end();
    }
    runs.push(with_styles(&run.text[done..]));
    runs.retain(|run| !run.text.is_empty());
    runs
}

/// Telegram finds addresses by itself.
fn kind_of(style: Style) -> Option<&'static str> {
    match style {
        Style::Bold => Some("bold"),
        Style::Italic => Some("italic"),
        Style::Struck => Some("strikethrough"),
        Style::Code => Some("code"),
        Style::Block => Some("pre"),
        Style::Address => None,
    }
}
