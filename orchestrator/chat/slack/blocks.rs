//! A message as Slack's blocks, in which text is never read for markup or mentions.

use serde_json::{Value, json};

use crate::chat::rich::{Run, Style, split_at_blocks};
use crate::chat::service::Post;

pub fn of(post: &Post) -> Vec<Value> {
    let runs = post.text.runs();
    let parts = split_at_blocks(&runs);
    let mut blocks =
        vec![json!({"type": "rich_text", "elements": parts.map(part).collect::<Value>()})];
    if !post.buttons.is_empty() {
        let buttons = post.buttons.iter().map(|button| {
            let action = button.action.to_string();
            let label = json!({"type": "plain_text", "text": button.label, "emoji": false});
            json!({"type": "button", "text": label, "action_id": action, "value": action})
        });
        blocks.push(json!({"type": "actions", "elements": buttons.collect::<Value>()}));
    }
    blocks
}

/// A block of code, or all that stands between two of them.
fn part(runs: &[Run<'_>]) -> Value {
    let is_code = runs.iter().any(|run| run.is(Style::Block));
    let kind = if is_code {
        "rich_text_preformatted"
    } else {
        "rich_text_section"
    };
    json!({"type": kind, "elements": runs.iter().map(element).collect::<Value>()})
}

fn element(run: &Run<'_>) -> Value {
    let mut element = if run.is(Style::Address) {
        json!({"type": "link", "url": run.text})
    } else {
        json!({"type": "text", "text": run.text})
    };
    let names = [
        (Style::Bold, "bold"),
        (Style::Italic, "italic"),
        (Style::Struck, "strike"),
        (Style::Code, "code"),
    ];
    for (_, name) in names.into_iter().filter(|(style, _)| run.is(*style)) {
        element["style"][name] = true.into();
    }
    element
}
