//! `agents list`, `personas list` and `prompt`: who is on the team, and what they are told.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;

use super::Went;
use super::out::{Out, row, section, table};
use crate::config::{Level, ModelId, Tier};
use crate::id::Id;
use crate::mailbox::{Kind, Letter};
use crate::name::Name;
use crate::problem::Misuse;
use crate::run::prompt::Prompt;
use crate::team::{Agent, Team};
use crate::{text, tools};

/// An agent, with what it can do on this machine.
#[derive(Serialize)]
struct Member<'a> {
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
    env: &'a [String],
    services: Vec<&'a Name>,
}

pub fn agents(team: &Team, out: Out) -> Result<Went> {
    out.report(
        &team
            .agents
            .iter()
            .map(|agent| Member::of(team, agent))
            .collect::<Vec<_>>(),
        |members| {
            let list = members
                .iter()
                .map(Member::words)
                .collect::<Vec<_>>()
                .join("\n");
            (if list.is_empty() {
                "There are no agents. `orchestrator agents add NAME` makes one.".into()
            } else {
                list
            }) + &section("Problems", &team.problems)
        },
    )?;
    Ok(Went::Fine)
}

impl<'a> Member<'a> {
    fn of(team: &'a Team, agent: &'a Agent) -> Self {
        let settings = &team.settings;
        let rules = team.settings.rules(&agent.name);
        let lent = settings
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
            network: rules.network,
            env: &rules.env,
            services: lent.map(|service| &service.name).collect(),
        }
    }

    fn words(&self) -> String {
        fn line(label: &str, items: impl IntoIterator<Item = impl ToString>) -> String {
            let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
            if items.is_empty() {
                String::new()
            } else {
                format!("\n   {label}: {}", items.join(", "))
            }
        }
        let at = |wanted| {
            self.tools
                .iter()
                .filter(move |(_, level)| **level == wanted)
                .map(|(name, _)| name)
        };
        let role = if self.role.is_empty() {
            "(no Role in its IDENTITY.md)"
        } else {
            self.role
        };
        let lines = [
            format!(
                "{} {} ({}{})\n   {role}",
                self.emoji,
                self.name,
                self.tier,
                if self.central { ", central" } else { "" }
            ),
            line("uses", at(Level::Allow)),
            line("asks before", at(Level::Ask)),
            line("also reads", self.read),
            line("also writes", self.write),
            line("private hosts", &self.hosts),
            line("services", &self.services),
            line(
                "its commands get",
                self.network
                    .then_some("the network")
                    .into_iter()
                    .chain(self.env.iter().map(String::as_str)),
            ),
        ];
        lines.concat()
    }
}

pub fn personas(team: &Team, out: Out) -> Result<Went> {
    let personas = team.personas();
    let list = personas.all.iter().map(|it| json!({"name": it.name, "description": it.description, "path": it.path, "tier": it.tier, "runner": it.runner, "problem": it.problem}));
    out.report(&list.collect::<Vec<_>>(), |list| {
        if list.is_empty() {
            return "There are no personas. Any Markdown file under personas/ is one.".into();
        }
        table(
            personas
                .usable()
                .map(|it| row![it.name, it.tier, text::gist(&it.description, 90)]),
        ) + &section("Problems", personas.problems())
    })?;
    Ok(Went::Fine)
}

pub fn prompt(team: &Team, typed: &str, request: String, out: Out) -> Result<Went> {
    let agent = team.find(typed).map_err(Misuse)?;
    let letter = Letter::bare(Kind::Request, Name::owner(), agent.name.clone(), request);
    let brief = crate::run::start(team, agent, Id::fresh(), "", &letter)?.brief;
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
    let report = json!({"model": model, "system": brief.system, "tools": brief.tools, "user": brief.opening, "parts": parts, "bytes": total});
    out.report(&report, |_| {
        let tools: Vec<_> = brief
            .tools
            .iter()
            .map(|tool| json!(tool).to_string())
            .collect();
        let rows = [row!["part", "bytes"]]
            .into_iter()
            .chain(sizes.iter().map(|(name, bytes)| row![name, bytes]))
            .chain([row!["total", total]]);
        format!(
            "═══ tools\n{}\n\n═══ system\n{}\n\n═══ user\n{}\n\n═══ sizes, for {model}\n{}",
            tools.join("\n"),
            brief.system,
            brief.opening,
            table(rows)
        )
    })?;
    Ok(Went::Fine)
}
