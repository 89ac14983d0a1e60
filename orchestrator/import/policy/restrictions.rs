//! What one agent may not do freely, with the rule behind each restriction.

use std::collections::BTreeMap;

use super::catalogue::acts_alone;
use crate::config::Level;
use crate::import::report::ImportReport;
use crate::name::Name;

#[derive(Default)]
pub struct Restrictions(Vec<Restriction>);

struct Restriction {
    tools: Vec<&'static str>,
    level: Level,
    /// The rule of OpenClaw's that it comes from, as the report names it.
    rule: String,
}

impl Restrictions {
    pub(super) fn add(&mut self, level: Level, tools: &[&'static str], rule: impl ToString) {
        let mut tools = tools.to_vec();
        tools.retain(|tool| level == Level::Deny || acts_alone(tool));
        if level != Level::Allow && !tools.is_empty() {
            let rule = rule.to_string();
            self.0.push(Restriction { tools, level, rule });
        }
    }

    /// Of several rules for one tool, the strictest holds.
    pub fn level(&self, tool: &str) -> Level {
        let concerned = self.0.iter().filter(|it| it.tools.contains(&tool));
        concerned.map(|it| it.level).max().unwrap_or(Level::Allow)
    }

    /// The tools that ask or are denied.
    pub fn levels(&self) -> BTreeMap<&'static str, Level> {
        let tools = self.0.iter().flat_map(|it| &it.tools);
        tools.map(|tool| (*tool, self.level(tool))).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn report(&self, agent: &Name, report: &mut ImportReport) {
        for Restriction { tools, level, rule } in &self.0 {
            let mut decided = tools.clone();
            decided.retain(|tool| self.level(tool) == *level);
            if decided.is_empty() {
                continue;
            }
            let tools = decided.join(", ");
            if *level == Level::Deny {
                let line = format!("{agent} may not use {tools}, by {rule}");
                report.came.push(line);
            } else {
                report.note_change(
                    format!("{agent} ({tools})"),
                    format!(
                        "These ask you before each call, because of {rule}. To change that, edit \
                         `tools` under [agents.NAME]"
                    ),
                );
            }
        }
    }
}
