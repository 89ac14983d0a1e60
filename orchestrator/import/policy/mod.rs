//! What an agent was forbidden stays forbidden. A rule that always held becomes `deny`. One that
//! held only at times, or that has no exact form here, becomes `ask`.

mod catalogue;
mod exec;
mod lists;
mod restrictions;
mod translation;
mod unknown;

use std::collections::BTreeMap;

use serde_json::Value;

use exec::Approvals;
pub use restrictions::Restrictions;
use translation::Translation;

use super::cron::CronStore;
use super::database::StateDatabase;
use super::models::Tiers;
use super::report::ImportReport;
use super::source::{ImportSource, SourceAgent};
use super::values::fields;
use crate::config::Level;
use crate::name::Name;

/// The restrictions of each agent that has any.
pub type Policies = BTreeMap<Name, Restrictions>;

pub fn translate(
    source: &ImportSource,
    agents: &[SourceAgent],
    database: &StateDatabase,
    cron: &CronStore,
    tiers: &Tiers<'_>,
) -> Policies {
    let approvals = Approvals::all(source, database);
    let mut policies = Policies::new();
    for (index, agent) in agents.iter().enumerate() {
        let is_central = index == 0;
        let models = tiers.in_use(agent, cron.jobs_of(&agent.name, is_central));
        let translation = Translation::new(source, agents, agent, models);
        let restrictions = translation.finish(&approvals);
        if !restrictions.is_empty() {
            policies.insert(agent.name.clone(), restrictions);
        }
    }
    policies
}

/// The tools that a job's own list kept from it, and that it would be free to use here.
pub fn gained_by_job(job: &Value, of_agent: Option<&Restrictions>) -> Vec<&'static str> {
    let list = &job["payload"]["toolsAllow"];
    if list.is_null() {
        return Vec::new();
    }
    let mut gained = lists::omitted_from(list);
    gained.retain(|tool| {
        catalogue::acts_alone(tool) && of_agent.is_none_or(|it| it.level(tool) == Level::Allow)
    });
    gained
}

/// Reports what was closed in OpenClaw without a rule for any agent.
pub fn report_the_rest(source: &ImportSource, agents: &[SourceAgent], report: &mut ImportReport) {
    let is_older_layout = source.config["agents"]["list"].is_array();
    let is_unset = source.config["tools"]["agentToAgent"]["enabled"].is_null();
    if agents.len() > 1 && is_older_layout && is_unset {
        report.note_change(
            "handoffs",
            "Agents can write to each other here, as in newer releases of OpenClaw. To keep one \
             from it, set `handoff = \"deny\"` in its `tools`",
        );
    }
    for (channel, settings) in fields(&source.config["channels"]) {
        if has_tool_rules(settings) {
            report.note_left_out(
                format!("the tool rules of chats on {channel}"),
                "Rules here go by agent. When you set the channel up, route each such chat to an \
                 agent whose `tools` are as narrow",
            );
        }
    }
}

fn has_tool_rules(settings: &Value) -> bool {
    fields(settings)
        .any(|(key, inner)| ["tools", "toolsBySender"].contains(&key) || has_tool_rules(inner))
}
