//! The part of an agent's prompt that lists whom and what it can turn to.

use camino::{Utf8Path, Utf8PathBuf};

use crate::team::{Agent, Runner, Team};
use crate::{skills, starter, text};

/// The most that the list of personas takes, and that of skills, in bytes.
const LARGEST_LIST: usize = 6_000;

/// A persona or a skill.
struct Item<'a> {
    name: &'a str,
    /// What follows its name.
    remark: &'a str,
    description: &'a str,
    /// Its file, from the home.
    path: &'a Utf8Path,
    is_wanted: bool,
    /// It reads an account that the owner has lent to this agent.
    is_lent: bool,
}

/// `manual` is all the agent's standing instructions. If they name any persona or skill, only those
/// are described, along with the agent's own skills and those that read its accounts.
pub(super) fn of(team: &Team, agent: &Agent, manual: &str) -> String {
    let manual = manual.to_lowercase();
    let mut personas = personas(team, &manual);
    let mut skills = skills(team, agent, &manual);
    let is_choosy = personas.iter().chain(&skills).any(|it| it.is_wanted);
    let own_folder = team.home.relative(&agent.folder);
    for item in personas.iter_mut().chain(&mut skills) {
        item.is_wanted |= !is_choosy || item.is_lent || item.path.starts_with(own_folder);
    }

    let mut roster = format!(
        "You are {}.{}\n\n## Agents",
        agent.name,
        grants(team, agent)
    );
    for other in team.agents.iter().filter(|other| other.name != agent.name) {
        let place = match team.settings.remote_host_of(&other.name) {
            Some(_) => " (on another machine, and shares no files)",
            None => "",
        };
        roster += &format!("\n- {}{place}: {}", other.name, other.role);
    }
    roster += &section("Personas", "persona", &personas, 100);
    roster + &section("Skills", "skill", &skills, 300)
}

fn personas<'a>(team: &'a Team, manual: &str) -> Vec<Item<'a>> {
    let usable = team.personas().usable();
    usable
        .map(|persona| Item {
            name: &persona.name,
            remark: match persona.runner {
                Runner::Model => "",
                Runner::Tools => " (has tools)",
                Runner::ClaudeCode => " (Claude Code)",
            },
            description: &persona.description,
            path: &persona.path,
            is_wanted: is_named(manual, &persona.name),
            is_lent: false,
        })
        .collect()
}

fn skills<'a>(team: &'a Team, agent: &Agent, manual: &str) -> Vec<Item<'a>> {
    skills::offered(team, agent)
        .map(|skill| Item {
            name: &skill.name,
            remark: "",
            description: &skill.description,
            path: &skill.path,
            is_wanted: is_named(manual, &skill.name),
            is_lent: !skill.permissions.gather.is_empty(),
        })
        .collect()
}

/// Whether the name, without any category before it, stands in the manual as a whole word.
fn is_named(manual: &str, name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    // Chinese and Japanese put no space around a name.
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    manual.match_indices(&name).any(|(start, _)| {
        !manual[..start].ends_with(joins) && !manual[start + name.len()..].starts_with(joins)
    })
}

/// The paths that an agent has beyond those of every agent. Its tools' descriptions have the hosts.
fn grants(team: &Team, agent: &Agent) -> String {
    let grants = team.grants(agent);
    let sentence = |verb: &str, paths: &[Utf8PathBuf]| {
        let paths: Vec<_> = paths.iter().map(|path| path.as_str()).collect();
        (!paths.is_empty()).then(|| format!(" You may also {verb} {}.", paths.join(", ")))
    };
    let sentences = [
        sentence("read", &grants.read),
        sentence("read and write", &grants.write),
    ];
    sentences.into_iter().flatten().collect()
}

/// Lists items in as much detail as fits: with a description of this width, with a shorter one, by
/// name alone, or only by saying how to search.
fn section(title: &str, tool: &str, items: &[Item<'_>], width: usize) -> String {
    if items.is_empty() {
        return String::new();
    }
    let search = format!("call `{tool}` with a few keywords as the name");
    let (wanted, others): (Vec<_>, Vec<_>) = items.iter().partition(|it| it.is_wanted);
    let mut rest = String::new();
    // The owner added these to be used, and no model searches for what it has never heard of.
    let added: Vec<_> = others
        .iter()
        .filter(|it| !starter::has(it.path))
        .map(|it| it.name)
        .collect();
    if !added.is_empty() {
        rest += &format!("\nAlso: {}.", text::listed(&added, 60));
    }
    if !others.is_empty() {
        rest += &format!("\nTo find others, {search}.");
    }

    for width in [width, width / 2, 0] {
        let mut list = String::new();
        for item in &wanted {
            let Item { name, remark, .. } = item;
            list += &match width {
                0 => format!("\n{name}{remark}"),
                _ => format!(
                    "\n- {name}{remark}: {}",
                    text::clipped(item.description, width)
                ),
            };
        }
        if list.len() <= LARGEST_LIST {
            return format!("\n\n## {title}{list}{rest}");
        }
    }
    format!("\n\n## {title}\nThere are too many to list: {search} to find one.")
}
