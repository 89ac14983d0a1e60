//! What the bot sends, as Feishu's kinds of message. Each is its `msg_type` with its content.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::chat::button::Button;
use crate::chat::rich::{Run, Style, split_at_blocks};
use crate::chat::service::Post;

pub type Content = (&'static str, Value);

static EMAIL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w)@([\w-]+\.)").expect("the pattern is valid"));

pub fn of(post: &Post) -> Content {
    let rich = &post.text;
    // Only a block of code needs no escapes, which would change a command.
    if post.is_exact && escape(&rich.text) != rich.text {
        let block = json!({"tag": "code_block", "text": rich.text});
        return ("post", json!({"zh_cn": {"content": [[block]]}}));
    }
    if rich.is_plain() {
        return plain(&rich.text);
    }
    let runs = rich.runs();
    let parts = split_at_blocks(&runs);
    let paragraphs: Vec<Value> = parts
        .map(|runs| runs.iter().map(element).collect())
        .collect();
    ("post", json!({"zh_cn": {"content": paragraphs}}))
}

pub fn plain(text: &str) -> Content {
    ("text", json!({"text": escape(text)}))
}

/// An organisation's audit may refuse any message that holds an email address.
pub fn without_email_addresses(text: &str) -> Content {
    plain(&EMAIL.replace_all(text, "$1 [at] $2"))
}

/// Buttons have a card of their own, which can be replaced without knowing the text above it.
pub fn buttons(buttons: &[Button]) -> Content {
    let actions = buttons.iter().map(|button| {
        json!({
            "tag": "button",
            "type": "default",
            "text": {"tag": "plain_text", "content": button.label},
            "value": {"action": button.action.to_string()},
        })
    });
    card(&json!({"tag": "action", "actions": actions.collect::<Value>()}))
}

pub fn pressed_buttons() -> Content {
    card(&json!({"tag": "div", "text": {"tag": "plain_text", "content": "✓"}}))
}

fn card(element: &Value) -> Content {
    (
        "interactive",
        json!({"config": {"update_multi": true}, "elements": [element]}),
    )
}

fn element(run: &Run<'_>) -> Value {
    if run.is(Style::Block) {
        return json!({"tag": "code_block", "text": run.text});
    }
    let names = [
        (Style::Bold, "bold"),
        (Style::Italic, "italic"),
        (Style::Struck, "lineThrough"),
    ];
    let style: Vec<_> = names
        .iter()
        .filter(|(style, _)| run.is(*style))
        .map(|(_, name)| name)
        .collect();
    if run.is(Style::Address) {
        return json!({"tag": "a", "text": run.text, "href": run.text, "style": style});
    }
    // There is no style for code within a line. It keeps all but the start of a mention.
    let text = if run.is(Style::Code) {
        format!("`{}`", without_tags(run.text, &["at"]))
    } else {
        escape(run.text)
    };
    json!({"tag": "text", "text": text, "style": style})
}

/// Even plain text has links and these tags, and no way to escape them.
pub fn escape(text: &str) -> String {
    without_tags(text, &["at", "b", "i", "u", "s"]).replace("](", "] (")
}

/// A look-alike stands in for the bracket that would open one of these tags.
fn without_tags(text: &str, tags: &[&str]) -> String {
    let opens_tag = |rest: &str| {
        let name = rest
            .trim_start_matches('/')
            .split(|c: char| !c.is_ascii_alphabetic())
            .next();
        tags.iter()
            .any(|tag| tag.eq_ignore_ascii_case(name.unwrap_or_default()))
    };
    let each = |(index, c): (usize, char)| {
        if c == '<' && opens_tag(&text[index + 1..]) {
            '＜'
        } else {
            c
        }
    };
    text.char_indices().map(each).collect()
}
