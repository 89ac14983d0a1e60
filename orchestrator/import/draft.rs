//! The settings file as it is put together. Each part is checked as it is added, so one bad job
//! costs only itself.

use serde_json::Value;

use super::report::Report;
use crate::config::Settings;
use crate::home::Home;
use crate::name::Name;

pub struct Draft<'a> {
    pub report: &'a mut Report,
    pub text: String,
    home: &'a Home,
    agents: Vec<&'a Name>,
}

impl<'a> Draft<'a> {
    pub fn new(report: &'a mut Report, home: &'a Home, agents: Vec<&'a Name>) -> Self {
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

    /// Adds the keys that are not null, under a header or else to the last section. Returns whether
    /// that is valid.
    pub fn add(&mut self, what: &str, header: &str, keys: &Value) -> bool {
        let line = |(key, value): (&String, &Value)| {
            Some(format!("{key} = {}\n", toml::Value::try_from(value).ok()?))
        };
        let lines: String = keys
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(line)
            .collect();
        if header.is_empty() && lines.is_empty() {
            return true;
        }
        let header = if header.is_empty() {
            String::new()
        } else {
            format!("\n{header}\n")
        };
        let longer = format!("{}{header}{lines}", self.text);
        let Err(flaw) = Settings::of(&longer, self.home, &self.agents) else {
            self.text = longer;
            return true;
        };
        // Without the line's number, which is of a file that will never be written.
        let flaw = flaw.to_string();
        let cause = flaw
            .split_once(": ")
            .map_or(flaw.as_str(), |(_, cause)| cause);
        self.report.leave(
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
