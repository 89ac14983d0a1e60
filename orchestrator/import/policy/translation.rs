//! Going through each kind of rule that OpenClaw has, for one agent.

use serde_json::Value;

use super::catalogue::ACROSS_AGENTS;
use super::exec::{self, Approvals};
use super::{Restrictions, lists, unknown};
use crate::config::Level;
use crate::import::models::ModelsInUse;
use crate::import::source::{ImportSource, SourceAgent};
use crate::import::values::{fields, items, overlay, texts};
use crate::import::{providers, search};

/// The tools that can bring in a file from another agent's `work/`.
const READERS: [&str; 3] = ["read", "ls", "attach"];
/// The tools that a persona can have.
const PERSONAS_TOOLS: [&str; 5] = ["read", "ls", "write", "edit", "exec"];

/// One agent's rules, as they are turned into restrictions.
pub struct Translation<'a> {
    source: &'a ImportSource,
    agent: &'a SourceAgent,
    is_central: bool,
    others: Vec<&'a SourceAgent>,
    models: ModelsInUse,
    /// The configuration's `tools`.
    general: &'a Value,
    /// The agent's own `tools`.
    own: Value,
    /// The agent's own, laid over the general ones.
    merged: Value,
    found: Restrictions,
}

impl<'a> Translation<'a> {
    /// The first of `agents` is the central one.
    pub fn new(
        source: &'a ImportSource,
        agents: &'a [SourceAgent],
        agent: &'a SourceAgent,
        models: ModelsInUse,
    ) -> Self {
        let general = &source.config["tools"];
        let own = source.section_for(agent, "tools");
        let mut merged = general.clone();
        overlay(&mut merged, &own);
        Self {
            source,
            agent,
            is_central: agents.first().is_some_and(|it| it.name == agent.name),
            others: agents.iter().filter(|it| it.name != agent.name).collect(),
            models,
            general,
            own,
            merged,
            found: Restrictions::default(),
        }
    }

    pub fn finish(mut self, approvals: &[Approvals]) -> Restrictions {
        let withheld = lists::withheld(self.general, &self.own);
        let rule = "the profile and the lists in `tools`";
        self.found.add(Level::Deny, &withheld, rule);
        self.add_switches();
        self.add_commands(approvals);
        self.add_providers();
        self.add_senders();
        self.add_sandbox();
        self.add_other_agents();
        self.add_unknown();
        // These two build on what the agent has been left with.
        self.add_subagents();
        self.add_ways_round();
        self.found
    }

    /// The settings that concern a single tool.
    fn add_switches(&mut self) {
        let web = &self.merged["web"];
        let actions = &self.merged["message"]["actions"]["allow"];
        let may_send = actions.is_null() || texts(actions).any(|action| action == "send");
        let has_no_search = search::is_off(self.source, self.agent);
        for (is_denied, tool, rule) in [
            (is_off(&web["fetch"]), "web_fetch", "`tools.web.fetch`"),
            (is_off(&web["search"]), "web_search", "`tools.web.search`"),
            (!may_send, "notify", "`tools.message.actions`"),
            (has_no_search, "memory_search", "the settings for memory"),
        ] {
            if is_denied {
                self.found.add(Level::Deny, &[tool], rule);
            }
        }
        let blocked = &web["fetch"]["ssrfPolicy"]["blockedHostnames"];
        if texts(blocked).next().is_some() {
            let rule = "`blockedHostnames`, since single sites can't be blocked here";
            self.found.add(Level::Ask, &["web_fetch"], rule);
        }
        if self.merged["fs"]["workspaceOnly"] == true {
            self.keep_from_others_files(&[], "`tools.fs.workspaceOnly`");
        }
    }

    fn add_commands(&mut self, approvals: &[Approvals]) {
        let level = exec::level(&self.merged["exec"]);
        self.found.add(level, &["exec"], "`tools.exec`");
        for store in approvals {
            let (level, rule) = store.verdict(&self.agent.name);
            self.found.add(level, &["exec"], rule);
        }
    }

    fn add_providers(&mut self) {
        let usual = [(Level::Deny, &self.models.usual)];
        let occasional = self.models.occasional.iter().map(|id| (Level::Ask, id));
        for (level, model) in usual.into_iter().chain(occasional) {
            let withheld = self.withheld_from_model(model);
            let rule = format!("`tools.byProvider` for {model}");
            self.found.add(level, &withheld, rule);
        }
    }

    fn withheld_from_model(&self, model: &str) -> Vec<&'static str> {
        lists::withheld(
            rule_for_model(self.general, model),
            rule_for_model(&self.own, model),
        )
    }

    fn add_senders(&mut self) {
        for tools in [self.general, &self.own] {
            for (_, rule) in fields(&tools["toolsBySender"]) {
                self.found.add(
                    Level::Ask,
                    &lists::withheld(rule, &Value::Null),
                    "`tools.toolsBySender`, since rules here don't go by who is asking",
                );
            }
        }
    }

    fn add_sandbox(&mut self) {
        let sandbox = self.source.section_for(self.agent, "sandbox");
        let mode = &sandbox["mode"];
        let (level, rule) = if mode.is_null() || mode == "off" {
            return;
        } else if mode == "all" {
            (Level::Deny, "the sandbox")
        } else {
            (Level::Ask, "the sandbox of some sessions")
        };
        let withheld = lists::withheld_in_a_sandbox(
            &self.general["sandbox"]["tools"],
            &self.own["sandbox"]["tools"],
        );
        let lists_rule = format!("{rule} and `tools.sandbox.tools`");
        self.found.add(level, &withheld, lists_rule);

        let access = &sandbox["workspaceAccess"];
        let access_rule = format!("{rule} and its `workspaceAccess`");
        if access == "ro" {
            self.found.add(level, &["write", "edit"], &access_rule);
        }
        if access != "rw" {
            let writers = ["write", "edit", "exec"];
            self.found.add(Level::Ask, &writers, &access_rule);
        }
        if sandbox["sessionToolsVisibility"] != "all" {
            let rule = format!("{rule} and its `sessionToolsVisibility`");
            self.found.add(level, &ACROSS_AGENTS, rule);
        }
        self.keep_from_others_files(&["exec"], rule);
    }

    /// The agent was confined to its workspace. Here it is too, except that it can read the other
    /// agents' `work/`, and their memory if it is central.
    fn keep_from_others_files(&mut self, more_tools: &[&'static str], rule: &str) {
        let workspace = &self.agent.workspace;
        if self.others.iter().all(|it| it.workspace == *workspace) {
            return;
        }
        let mut tools = [&READERS, more_tools].concat();
        tools.extend(self.is_central.then_some("memory_search"));
        let rule = format!("{rule}, since agents here can read each other's files");
        self.found.add(Level::Ask, &tools, rule);
    }

    fn add_other_agents(&mut self) {
        let visibility = &self.merged["sessions"]["visibility"];
        if !visibility.is_null() && visibility != "all" {
            let rule = "`tools.sessions.visibility`";
            self.found.add(Level::Deny, &ACROSS_AGENTS, rule);
        }
        let between_agents = &self.merged["agentToAgent"];
        let members = &between_agents["allow"];
        let is_open_to_all = members.is_null() || members.as_array().is_some_and(Vec::is_empty);
        let level = if is_off(between_agents) {
            Level::Deny
        } else if is_open_to_all {
            Level::Allow
        } else if names_agent(members, self.agent) {
            self.level_for_reaching(members)
        } else {
            Level::Deny
        };
        let rule = "`tools.agentToAgent`";
        self.found.add(level, &ACROSS_AGENTS, rule);

        // Starting another agent as a subagent is a handoff too. A list for that limits nothing
        // once the owner has let the agents write to each other.
        let startable = &self.source.section_for(self.agent, "subagents")["allowAgents"];
        if startable.is_array() && between_agents["enabled"] != true {
            let level = self.level_for_reaching(startable).min(Level::Ask);
            let rule = "`subagents.allowAgents`";
            self.found.add(level, &["handoff"], rule);
        }
    }

    /// A rule here can't open some agents and close others, so a list that does so asks.
    fn level_for_reaching(&self, list: &Value) -> Level {
        let is_listed = |other: &&SourceAgent| names_agent(list, other);
        if self.others.iter().all(is_listed) {
            Level::Allow
        } else if self.others.iter().any(is_listed) {
            Level::Ask
        } else {
            Level::Deny
        }
    }

    fn add_unknown(&mut self) {
        let mut rules = unknown::in_tools(self.general);
        rules.extend(unknown::in_tools(&self.own));
        let sandbox = self.source.section_for(self.agent, "sandbox");
        rules.extend(unknown::in_sandbox(&sandbox));
        rules.extend(unknown::in_old_places(
            &self.source.config,
            self.agent.name.as_str(),
        ));
        for unknown::UnknownRule { path, tools } in rules {
            let rule = format!("`{path}`, which the importer doesn't understand");
            self.found.add(Level::Ask, &tools, rule);
        }
    }

    /// A persona with tools gets those of its agent, where a subagent may have had fewer.
    fn add_subagents(&mut self) {
        let by_lists = lists::withheld(
            &self.general["subagents"]["tools"],
            &self.own["subagents"]["tools"],
        );
        let models = self.models.of_subagents.iter();
        let by_model = models.flat_map(|id| self.withheld_from_model(id)).collect();
        for (withheld, key) in [(by_lists, "subagents"), (by_model, "byProvider")] {
            let would_gain = |tool: &&str| {
                PERSONAS_TOOLS.contains(tool) && self.found.level(tool) == Level::Allow
            };
            if withheld.iter().any(would_gain) {
                let rule = format!("`tools.{key}`, since a persona may get its agent's tools");
                self.found.add(Level::Ask, &["persona"], rule);
            }
        }
    }

    /// Some of our tools can do what another tool does, and must not be a way round its rule.
    fn add_ways_round(&mut self) {
        let found = &mut self.found;
        let writing = found.level("write").min(found.level("edit"));
        let keepers = ["remember", "mistake", "broadcast"];
        found.add(writing, &keepers, "the rules for writing files");

        let files = writing.max(found.level("read")).min(Level::Ask);
        let rule = "the rules for files, since a persona is handed files and saves them";
        found.add(files, &["persona"], rule);

        if !self.others.is_empty() {
            let reaching = found.level("handoff").min(Level::Ask);
            let rule = "the rules for `handoff`, since a reminder can wake another agent";
            found.add(reaching, &["later"], rule);
        }
    }
}

/// Whether a section has an `enabled` that is anything but `true`.
fn is_off(section: &Value) -> bool {
    !section["enabled"].is_null() && section["enabled"] != true
}

fn names_agent(list: &Value, agent: &SourceAgent) -> bool {
    let mut patterns = items(list).filter_map(Value::as_str);
    patterns.any(|pattern| lists::fits(pattern, agent.name.as_str()))
}

/// The entry of `byProvider` for a `provider/model`. One for the model replaces its provider's.
fn rule_for_model<'a>(tools: &'a Value, model: &str) -> &'a Value {
    let entry_for = |wanted: &str| {
        let is_wanted = |key: &str| providers::with_usual_name(key).eq_ignore_ascii_case(wanted);
        fields(&tools["byProvider"]).find(|(key, _)| is_wanted(key))
    };
    let provider = model.split('/').next().unwrap_or_default();
    let entry = entry_for(model).or_else(|| entry_for(provider));
    entry.map_or(&Value::Null, |(_, rule)| rule)
}
