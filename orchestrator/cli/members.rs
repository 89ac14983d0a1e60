//! `agents list`, `personas list` and `prompt`: who is on the team, and what they are told.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;

use super::Exit;
use super::out::{Out, row, section, table};
use crate::config::{Level, ModelId, Tier};
use crate::id::Id;
use crate::mailbox::{Kind, Letter};
use crate::name::Name;
use crate::problem::Misuse;
use crate::run;
use crate::run::prompt::Prompt;
use crate::team::{Agent, Team};
use crate::{text, tools};

/// An agent, with what it can do on this machine.
#[derive(Serialize)]
struct AgentSummary<'a> {
    name: &'a Name,
    emoji: &'a str,
    role: &'a str,
    path: &'a Utf8Path,
    tier: Tier,
    model: &'a ModelId,
    central: bool,
    tools: BTreeMap<String, Level>,
    read: &'a [Utf8PathBuf],
    write: &'a [Utf8PathBuf],
    hosts: Vec<String>,
    network: bool,
    network_hosts: Vec<String>,
    env: &'a [String],
    services: Vec<&'a Name>,
}

/// The agent that an optional argument names.
pub fn agent_if_named<'a>(team: &'a Team, typed: Option<&str>) -> Result<Option<&'a Agent>> {
    let agent = typed.map(|typed| team.find(typed)).transpose();
    Ok(agent.map_err(Misuse)?)
}

pub fn agents(team: &Team, out: Out) -> Result<Exit> {
    let agents: Vec<_> = team
        .agents
        .iter()
        .map(|agent| AgentSummary::of(team, agent))
        .collect();
    out.report(&agents, |agents| {
        let list = if agents.is_empty() {
            "There are no agents. `orchestrator agents add NAME` makes one.".into()
        } else {
            let entries: Vec<_> = agents.iter().map(AgentSummary::render).collect();
            entries.join("\n")
        };
        list + &section("Problems", &team.problems)
    })?;
    Ok(Exit::Success)
}

impl<'a> AgentSummary<'a> {
    fn of(team: &'a Team, agent: &'a Agent) -> Self {
        let settings = &team.settings;
        let rules = settings.rules(&agent.name);
        let services = settings
            .services
            .iter()
            .filter(|service| service.agents.contains(&agent.name));
        Self {
            name: &agent.name,
            emoji: &agent.emoji,
            role: &agent.role,
            path: team.home.relative(&agent.folder),
            tier: rules.tier,
            model: &settings.first_choice(rules.tier).id,
            central: team.is_central(agent),
            tools: tools::levels(team, agent),
            read: &rules.read,
            write: &rules.write,
            hosts: rules.hosts.iter().map(ToString::to_string).collect(),
            network: rules.network.is_whole(),
            network_hosts: rules
                .network
                .hosts()
                .iter()
                .map(ToString::to_string)
                .collect(),
            env: &rules.env,
            services: services.map(|service| &service.name).collect(),
        }
    }

    fn render(&self) -> String {
        let Self {
            emoji, name, tier, ..
        } = self;
        let central = if self.central { ", central" } else { "" };
        let role = match self.role {
            "" => "(no Role in its IDENTITY.md)",
            role => role,
        };
        let mut given_to_commands = Vec::new();
        if self.network {
            given_to_commands.push("the network");
        }
        given_to_commands.extend(self.network_hosts.iter().map(String::as_str));
        given_to_commands.extend(self.env.iter().map(String::as_str));
        [
            format!("{emoji} {name} ({tier}{central})\n   {role}"),
            list_line("uses", self.tools_at(Level::Allow)),
            list_line("asks before", self.tools_at(Level::Ask)),
            list_line("also reads", self.read),
            list_line("also writes", self.write),
            list_line("private hosts", &self.hosts),
            list_line("services", &self.services),
            list_line("its commands get", given_to_commands),
        ]
        .concat()
    }

    fn tools_at(&self, wanted: Level) -> impl Iterator<Item = &String> {
        self.tools
            .iter()
            .filter(move |(_, level)| **level == wanted)
            .map(|(name, _)| name)
    }
}

/// An indented line that lists the items, or nothing if there are none.
fn list_line(label: &str, items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        return String::new();
    }
    format!("\n   {label}: {}", items.join(", "))
}

pub fn personas(team: &Team, out: Out) -> Result<Exit> {
    let personas = team.personas();
    let mut list = Vec::new();
    for persona in &personas.all {
        list.push(json!({
            "name": persona.name,
            "description": persona.description,
            "path": persona.path,
            "tier": persona.tier,
            "runner": persona.runner,
            "problem": persona.problem,
        }));
    }
    out.report(&list, |list| {
        if list.is_empty() {
            return "There are no personas. Any Markdown file under personas/ is one.".into();
        }
        let rows = personas.usable().map(|persona| {
            let description = text::gist(&persona.description, 90);
            row![persona.name, persona.tier, description]
        });
        table(rows) + &section("Problems", personas.problems())
    })?;
    Ok(Exit::Success)
}

pub fn prompt(team: &Team, typed: &str, request: String, out: Out) -> Result<Exit> {
    let agent = team.find(typed).map_err(Misuse)?;
    let letter = Letter::bare(Kind::Request, Name::owner(), agent.name.clone(), request);
    let brief = run::start(team, agent, Id::fresh(), "", &letter)?.brief;
    let mut sizes: Vec<_> = Prompt::of(team, agent)?
        .parts
        .into_iter()
        .map(|(name, text)| (name, text.len()))
        .collect();
    sizes.extend([
        ("tools".into(), serde_json::to_string(&brief.tools)?.len()),
        ("letter".into(), brief.opening.len()),
    ]);
    let total = sizes.iter().map(|(_, bytes)| bytes).sum::<usize>();
    let model = &team.settings.first_choice(brief.tier).id;
    let parts: Vec<_> = sizes
        .iter()
        .map(|(name, bytes)| json!({"name": name, "bytes": bytes}))
        .collect();
    let report = json!({
        "model": model,
        "system": brief.system,
        "tools": brief.tools,
        "user": brief.opening,
        "parts": parts,
        "bytes": total,
    });
    out.report(&report, |_| {
        let tools: Vec<_> = brief
            .tools
            .iter()
            .map(|tool| json!(tool).to_string())
            .collect();
        let mut rows = vec![row!["part", "bytes"]];
        rows.extend(sizes.iter().map(|(name, bytes)| row![name, bytes]));
        rows.push(row!["total", total]);
        format!(
            "═══ tools\n{}\n\n═══ system\n{}\n\n═══ user\n{}\n\n═══ sizes, for {model}\n{}",
            tools.join("\n"),
            brief.system,
            brief.opening,
            table(rows)
        )
    })?;
    Ok(Exit::Success)
}
