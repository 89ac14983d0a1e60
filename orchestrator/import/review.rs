//! Finding what the configuration and the instructions rely on that won't work here.

use camino::Utf8Path;

use super::files::{FilePlan, PlannedContent};
use super::report::ImportReport;
use super::source::{CONFIG, ImportSource};
use super::values::fields;
use crate::{home, team, text};

/// Parts of OpenClaw's configuration that are not translated, and what takes their place.
const UNTRANSLATED: [(&str, &str); 6] = [
    (
        "channels",
        "Slack, Telegram, DingTalk and Feishu can be set up under [channels]",
    ),
    (
        "bindings",
        "Route a chat to an agent with `chats` under [channels.NAME]",
    ),
    (
        "mcp",
        "Add each server under [mcp.NAME], with the agents that may use it",
    ),
    (
        "plugins",
        "There are no plugins. Lend a service, a command or an MCP server",
    ),
    (
        "hooks",
        "There are no hooks. Use a job, or post to the page's API",
    ),
    (
        "env",
        "Put its variables in keys.env, and grant each with an agent's `env`",
    ),
];

/// Reports the parts of the configuration that have no translation.
pub fn configuration(source: &ImportSource, report: &mut ImportReport) {
    if source.config_file.is_none() {
        report.note_left_out(
            "models and tool rules",
            format!(
                "There is no {CONFIG}, so the agents have the usual tools and Anthropic's models. \
                 If you have one, put it in the folder and import into a new home"
            ),
        );
    }
    for (key, advice) in UNTRANSLATED {
        if !source.config[key].is_null() {
            report.note_left_out(format!("`{key}` in {CONFIG}"), advice);
        }
    }
    for (skill, entry) in fields(&source.config["skills"]["entries"]) {
        let mut variables: Vec<_> = fields(&entry["env"]).map(|(name, _)| name).collect();
        if entry.get("apiKey").is_some() {
            variables.push("its `primaryEnv`");
        }
        for variable in variables {
            report.note_left_out(
                format!("{variable} for the skill {skill}"),
                "Put each in keys.env, and grant it with the agent's `env`",
            );
        }
    }
}

/// Reads the instructions for what won't work here.
pub fn instructions(files: &FilePlan, report: &mut ImportReport) {
    let is_history = |path: &Utf8Path| {
        path.iter()
            .any(|part| [home::NOTES, home::WORK, "handoffs", "mistakes"].contains(&part))
    };
    for (path, content) in files.iter().filter(|(path, _)| !is_history(path)) {
        let text = content.bytes().and_then(|bytes| Ok(text::decode(&bytes)?));
        let Ok(text) = text else {
            if home::is_markdown(path) {
                report.note_change(path, "These can't be read as text here. Save them as UTF-8");
            }
            continue;
        };
        report.note_mentions(path.as_str(), &text);
        if path.ends_with(home::HEARTBEAT) && text.lines().any(|line| line.trim() == "tasks:") {
            report.note_change(
                path,
                "Its `tasks:` are read at every beat, whatever their intervals. Make each a job",
            );
        } else if path.ends_with(home::IDENTITY) && team::labelled(&text, "role").is_none() {
            report.note_change(
                path,
                "Agents choose each other by role. Add a line like `- **Role:** research`",
            );
        } else if path.starts_with("shared/global") && matches!(content, PlannedContent::File(_)) {
            report.note_change(
                "global/",
                "Every agent has these in its prompt. Drop any step that tells it to read them",
            );
        }
    }
}
