//! The settings file as it is put together. Each part is checked as it is added, so one bad job
//! costs only itself.

use serde_json::Value;

use super::report::ImportReport;
use super::values::fields;
use crate::config::Settings;
use crate::home::Home;
use crate::name::Name;

pub struct SettingsDraft<'a> {
    pub report: &'a mut ImportReport,
    pub text: String,
    home: &'a Home,
    agents: Vec<&'a Name>,
}

impl<'a> SettingsDraft<'a> {
    pub fn new(report: &'a mut ImportReport, home: &'a Home, agents: Vec<&'a Name>) -> Self {
        let text = "# Imported from OpenClaw. Only you write this file, and `orchestrator doctor` \
                    checks it.\nversion = 1\n"
            .into();
        Self {
            report,
            text,
            home,
            agents,
        }
    }

    /// Adds a section with those of `keys` that are not null. Returns whether it was added: if it
    /// would make the settings invalid, `what` is reported as left out.
    pub fn add_section(&mut self, what: &str, header: &str, keys: &Value) -> bool {
        self.append(what, &format!("\n{header}\n{}", toml_lines(keys)))
    }

    pub fn has_section(&self, header: &str) -> bool {
        self.text.lines().any(|line| line == header)
    }

    /// Like [`Self::add_section`], but adds the keys to the last section.
    pub fn add_keys(&mut self, what: &str, keys: &Value) -> bool {
        let lines = toml_lines(keys);
        lines.is_empty() || self.append(what, &lines)
    }

    fn append(&mut self, what: &str, lines: &str) -> bool {
        let longer = format!("{}{lines}", self.text);
        let Err(error) = Settings::of(&longer, self.home, &self.agents) else {
            self.text = longer;
            return true;
        };
        // The line's number is dropped, since it is of a file that will never be written.
        let message = error.to_string();
        let (_, cause) = message.split_once(": ").unwrap_or(("", &message));
        self.report.note_left_out(
            what,
            format!("Add it to orchestrator.toml by hand: {cause}"),
        );
        false
    }
}

/// `[table.name]`, quoted if need be.
pub fn header(table: &str, name: impl ToString) -> String {
    format!(
        "[{table}.{}]",
        toml_edit::Key::new(name.to_string()).display_repr()
    )
}

fn toml_lines(keys: &Value) -> String {
    let mut lines = String::new();
    for (key, value) in fields(keys) {
        // TOML has no null, so those keys fail to convert.
        if let Ok(value) = toml::Value::try_from(value) {
            lines += &format!("{key} = {value}\n");
        }
    }
    lines
}
