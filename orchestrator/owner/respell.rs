//! Commands that a text quotes, as a chat spells them.

use super::command::is_command;

/// Respells each command that a text quotes, so `` `orchestrator retry ID` `` becomes `/retry ID`.
/// A command that no chat has stays as it is.
pub fn in_chat_form(text: &str, prefix: char) -> String {
    let lines: Vec<_> = text
        .split('\n')
        .map(|line| line_in_chat_form(line, prefix))
        .collect();
    lines.join("\n")
}

fn line_in_chat_form(line: &str, prefix: char) -> String {
    let mut respelled = String::new();
    let mut rest = line;
    let mut last_argument = "";
    while let Some((before, quoted_on)) = rest.split_once('`')
        && let Some((quoted, after)) = quoted_on.split_once('`')
    {
        respelled += before;
        rest = after;
        let command = quoted.strip_prefix("orchestrator ").unwrap_or(quoted);
        let (name, argument) = match command.split_once(' ') {
            Some(both) => both,
            // `/status` lists what waits.
            None if command == "approvals" => ("status", ""),
            // As in "run `orchestrator extend ID`, or `cancel`". A bare `/cancel` means other work.
            None if command == "cancel" => (command, last_argument),
            None => (command, ""),
        };
        if is_command(name) {
            respelled += format!("{prefix}{name} {argument}").trim_end();
            last_argument = argument;
        } else {
            respelled += &format!("`{quoted}`");
        }
    }
    respelled + rest
}
