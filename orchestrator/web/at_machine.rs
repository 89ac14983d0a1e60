//! Remedies that only someone at the team's machine can apply.
//!
//! A phone has no terminal. So the page shows such a problem's cause, and keeps the commands folded
//! away under a heading that says where they must be typed.

/// How each such command starts. The others that the runtime quotes have a button on the page.
const COMMANDS: [&str; 10] = [
    "orchestrator doctor",
    "orchestrator init",
    "orchestrator memory index",
    "orchestrator serve",
    "orchestrator service",
    "orchestrator tick",
    "chmod 600",
    "kill -CONT",
    "kill -KILL",
    "ollama pull",
];
const SENTENCE_ENDS: [&str; 2] = [". ", "; "];

/// Renders one of the runtime's texts, with each remedy of this kind folded away.
pub fn fold(text: &str, render: impl Fn(&str) -> String) -> String {
    let mut html = String::new();
    let mut shown = String::new();
    for line in text.split_inclusive('\n') {
        let Some(start) = start_of_remedy(line) else {
            shown += line;
            continue;
        };
        let (cause, remedy) = line.split_at(start);
        shown += cause.trim_end_matches([' ', ';', '.']);
        shown += ".";
        html += &render(&std::mem::take(&mut shown));
        html += &format!(
            "<details><summary>What to do at the team's machine</summary>\
             <div class=\"sentence\">{}</div></details>",
            render(remedy)
        );
    }
    html + &render(&shown)
}

/// Where the first sentence that quotes such a command starts. A line's first sentence doesn't
/// count, since it says what has happened, and that may be that an agent ran the command.
fn start_of_remedy(line: &str) -> Option<usize> {
    // An indented line is an agent's, such as a command to approve, and none of it may be hidden.
    if line.starts_with(char::is_whitespace) {
        return None;
    }
    let mut sentence = None;
    let mut is_quoted = false;
    let mut is_someones_words = false;
    for (place, character) in line.char_indices() {
        let rest = &line[place..];
        if character == '“' || is_someones_words {
            is_someones_words = character != '”';
        } else if let Some(quoted) = rest.strip_prefix('`') {
            is_quoted = !is_quoted;
            let is_command = COMMANDS.iter().any(|start| quoted.starts_with(start));
            if is_quoted && is_command && sentence.is_some() {
                return sentence;
            }
        } else if !is_quoted
            && let Some(end) = SENTENCE_ENDS.iter().find(|end| rest.starts_with(*end))
        {
            sentence = Some(place + end.len());
        }
    }
    None
}
