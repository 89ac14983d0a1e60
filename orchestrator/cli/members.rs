//! `agents list`, `personas list` and `prompt`: who is on the team, and what they are told.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::Went;
use super::out::{Out, row, section, table};
use crate::config::Level;
use crate::mailbox::{Kind, Letter};
use crate::name::Name;
use crate::problem::Misuse;
use crate::run::prompt::{self, Prompt};
use crate::team::{Agent, Team};
use crate::{text, tools};

pub fn agents(team: &Team, out: Out) -> Result<Went> {
    let tier = |agent: &Agent| team.settings.rules(&agent.name).tier;
    let describe = |agent: &Agent| {
        json!({
            "name": agent.name, "emoji": agent.emoji, "role": agent.role, "path": team.home.relative(&agent.folder),
            "tier": tier(agent), "model": team.settings.first_choice(tier(agent)).id, "central": team.is_central(agent),
            "tools": tools::levels(team, agent).collect::<BTreeMap<_, _>>(),
        })
    };
    out.report(&team.agents.iter().map(describe).collect::<Vec<_>>(), |_| {
        let entries = team.agents.iter().map(|agent| {
            let usable: Vec<_> =
                tools::levels(team, agent).filter(|(_, level)| *level == Level::Allow).map(|(name, _)| name).collect();
            let central = if team.is_central(agent) { ", central" } else { "" };
            let role = if agent.role.is_empty() { "(no Role in its IDENTITY.md)" } else { &agent.role };
            format!(
                "{} {} ({}{central})\n   {role}\n   tools: {}",
                agent.emoji,
                agent.name,
                tier(agent),
                usable.join(", ")
            )
        });
        let list = entries.collect::<Vec<_>>().join("\n");
        (if list.is_empty() { "There are no agents. `orchestrator agents add NAME` makes one.".into() } else { list })
            + &section("Problems", &team.problems)
    })?;
    Ok(Went::Fine)
}

pub fn personas(team: &Team, out: Out) -> Result<Went> {
    let personas = team.personas();
    let list = personas.all.iter().map(|it| json!({"name": it.name, "description": it.description, "path": it.path, "tier": it.tier, "problem": it.problem}));
    out.report(&list.collect::<Vec<_>>(), |list| {
        if list.is_empty() {
            return "There are no personas. Any Markdown file under personas/ is one.".into();
        }
        table(personas.usable().map(|it| row![it.name, it.tier, text::gist(&it.description, 90)]))
            + &section("Problems", personas.problems())
    })?;
    Ok(Went::Fine)
}

pub fn prompt(team: &Team, typed: &str, request: String, out: Out) -> Result<Went> {
    let agent = team.find(typed).map_err(Misuse)?;
    let brief =
        prompt::for_agent(team, agent, &Letter::bare(Kind::Request, Name::owner(), agent.name.clone(), request), &[])?;
    let mut sizes: Vec<_> = Prompt::of(team, agent)?.parts.into_iter().map(|(name, text)| (name, text.len())).collect();
    sizes
        .extend([("tools".into(), serde_json::to_string(&brief.tools)?.len()), ("letter".into(), brief.opening.len())]);
    let (total, model) =
        (sizes.iter().map(|(_, bytes)| bytes).sum::<usize>(), &team.settings.first_choice(brief.tier).id);
    let parts: Vec<_> = sizes.iter().map(|(name, bytes)| json!({"name": name, "bytes": bytes})).collect();
    let report = json!({"model": model, "system": brief.system, "tools": brief.tools, "user": brief.opening, "parts": parts, "bytes": total});
    out.report(&report, |_| {
        let tools: Vec<_> = brief.tools.iter().map(|tool| json!(tool).to_string()).collect();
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
