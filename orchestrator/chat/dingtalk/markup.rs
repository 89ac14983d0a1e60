//! Styled text as DingTalk's Markdown.

use serde_json::{Value, json};

use crate::chat::rich::{Rich, Run, Style};
use crate::text;

/// The kind of message for a text, and its content.
pub fn message(rich: &Rich) -> (&'static str, Value) {
    let runs = rich.runs();
    // Its Markdown has no escapes. So text that could load a picture, hide a link or be taken for a
    // mark is sent without styles.
    let could_be_misread = |run: &Run<'_>| match run.styles.first() {
        Some(Style::Block) => run.text.contains("```"),
        Some(Style::Code) => run.text.contains('`'),
        _ => ["<", "*", "`", "__", "](", "!["]
            .iter()
            .any(|mark| run.text.contains(mark)),
    };
    if rich.is_plain() || runs.iter().any(could_be_misread) {
        return ("sampleText", json!({"content": rich.text}));
    }
    let marked: String = runs.iter().map(marked).collect();
    let title = text::gist(&rich.text, 40);
    ("sampleMarkdown", json!({"title": title, "text": marked}))
}

fn marked(run: &Run<'_>) -> String {
    if run.is(Style::Block) {
        return format!("\n```\n{}\n```\n", run.text);
    }
    // A line ends only after two spaces.
    let mut text = run.text.replace('\n', "  \n");
    if run.is(Style::Address) {
        text = format!("[{text}]({text})");
    }
    for (style, mark) in [
        (Style::Code, "`"),
        (Style::Struck, "~~"),
        (Style::Italic, "*"),
        (Style::Bold, "**"),
    ] {
        // A mark counts only if it touches the words.
        let words = text.trim();
        if run.is(style) && !words.is_empty() {
            text = text.replacen(words, &format!("{mark}{words}{mark}"), 1);
        }
    }
    text
}
