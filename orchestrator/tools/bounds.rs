//! Which files an agent may read and write. A path is judged by where it really leads, so no link
//! leads out. The exception is the owner's own link in place of one of an agent's files: what it
//! leads to counts as that file. Throughout, `typed` is a path as the model wrote it.

mod areas;
mod links;
mod paths;

use camino::{Utf8Path, Utf8PathBuf};

use areas::{Area, Part, area, is_global_page, is_private};
pub use areas::{
    is_elsewhere, is_in_prompts, is_kernels, is_teams_own, is_versioned, is_workplace,
    private_commons, runtime_paths,
};
pub use links::link_targets;
use paths::{is_within, start_of};
pub use paths::{real, real_if_sound, real_path};

use super::Error;
use super::spec::allow_if;
use crate::config::Level;
use crate::home::{CARGO_HOME, OVERFLOW, WORK};
use crate::team::{Agent, Grant, Team};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// The real path that `typed` leads to, if the agent may go there freely.
pub fn allow(
    team: &Team,
    agent: &Agent,
    access: Access,
    typed: &str,
) -> Result<Utf8PathBuf, Error> {
    match judge(team, agent, access, typed)? {
        (path, Level::Allow) => Ok(path),
        _ => Err(Error::Refused(format!(
            "the owner must see a change to {typed} first. Use `write` or `edit`."
        ))),
    }
}

/// The real path that `typed` leads to, and whether going there asks. A path that is denied is an
/// error.
pub fn judge(
    team: &Team,
    agent: &Agent,
    access: Access,
    typed: &str,
) -> Result<(Utf8PathBuf, Level), Error> {
    let typed = typed.trim();
    let path = real_path(team, agent, access, typed)?;
    match level(team, agent, access, &path) {
        Level::Deny => Err(refusal(team, agent, access, typed, &path)),
        level => Ok((path, level)),
    }
}

/// Tells the model why it is denied a path, and what it can do instead.
fn refusal(team: &Team, agent: &Agent, access: Access, typed: &str, path: &Utf8Path) -> Error {
    if agent.is_overheard && is_private(team, path) {
        return Error::NoAccess(format!(
            "{typed} is private, and is withheld in a group chat."
        ));
    }
    let named = start_of(team, agent, typed).join(typed);
    if !team.is_sound(&named) {
        return Error::Refused(format!(
            "{typed} leads out of your bounds, through a link that an agent could have made."
        ));
    }
    if access == Access::Write && should_use_remember(team, agent, path) {
        return Error::Refused(format!(
            "you may not write {typed}: notes are only added to. Use `remember`, which adds to \
             today's note."
        ));
    }
    let (verb, bounds) = match access {
        Access::Read => ("read", "your folder, the agents' work/, the shared files"),
        Access::Write if agent.workplace.is_some() => {
            return Error::NoAccess(format!(
                "you may write only in your own folder, and {typed} is outside it."
            ));
        }
        Access::Write => ("write", "your work/, your MEMORY.md"),
    };
    let what = if named.is_symlink() {
        "is a link to a place"
    } else {
        "is"
    };
    let why = format!("you may not {verb} {typed}: it {what} outside {bounds} and your grants.");
    if could_be_granted(team, agent, access, path) {
        return Error::NoAccess(format!("{why} If the task needs it, use `ask_access`."));
    }
    Error::Refused(why)
}

/// Whether a real path is among the agent's own notes, and the agent has the tool that writes those.
fn should_use_remember(team: &Team, agent: &Agent, path: &Utf8Path) -> bool {
    let is_own_note = matches!(
        area(team, Some(agent), path),
        Area::Agent(holder, Part::Notes) if holder.name == agent.name
    );
    let has_the_tool = agent.workplace.is_none()
        && team.settings.rules(&agent.name).level("remember") != Level::Deny;
    is_own_note && has_the_tool
}

/// Whether a grant of this very real path would open it.
pub fn could_be_granted(team: &Team, agent: &Agent, access: Access, path: &Utf8Path) -> bool {
    let mut with_grant = agent.clone();
    with_grant.granted.push(match access {
        Access::Read => Grant::Read(path.into()),
        Access::Write => Grant::Write(path.into()),
    });
    // The kernel's files show other processes' keys.
    !is_kernels(path) && path != "/" && level(team, &with_grant, access, path) != Level::Deny
}

/// How freely the agent may read or write a real path.
pub fn level(team: &Team, agent: &Agent, access: Access, path: &Utf8Path) -> Level {
    if agent.is_overheard && is_private(team, path) {
        return Level::Deny;
    }
    match access {
        Access::Read => allow_if(may_read(team, agent, path)),
        Access::Write => write_level(team, agent, path),
    }
}

fn may_read(team: &Team, agent: &Agent, path: &Utf8Path) -> bool {
    let area = area(team, Some(agent), path);
    match area {
        Area::Runtime => false,
        Area::Common | Area::Agent(_, Part::Work) => true,
        Area::Agent(holder, _) if holder.name == agent.name => true,
        Area::Agent(_, Part::Curated | Part::Notes) if team.is_central(agent) => true,
        Area::Agent(_, Part::Identity) if agent.is_auditor() => true,
        Area::Agent(..) | Area::Elsewhere => {
            let grants = team.grants(agent);
            is_granted(team, &grants.read, path, &area)
                || is_granted(team, &grants.write, path, &area)
        }
    }
}

fn write_level(team: &Team, agent: &Agent, path: &Utf8Path) -> Level {
    if agent.is_stand_in {
        return allow_if(is_within(path, &agent.folder));
    }
    if agent.workplace.is_some() {
        let places = open_to_persona(agent);
        return allow_if(places.iter().any(|place| path.starts_with(place)));
    }
    let area = area(team, Some(agent), path);
    let has_grant = || is_granted(team, &team.grants(agent).write, path, &area);
    match &area {
        Area::Common if is_global_page(team, path) => Level::Ask,
        Area::Runtime | Area::Common => Level::Deny,
        Area::Agent(holder, part) if holder.name == agent.name => match part {
            Part::Work | Part::Curated => Level::Allow,
            Part::Identity => Level::Ask,
            Part::Notes | Part::Other => Level::Deny,
        },
        Area::Agent(_, Part::Work) => allow_if(has_grant()),
        Area::Agent(..) => Level::Deny,
        // A new folder in `agents/` would be a new agent.
        Area::Elsewhere => allow_if(has_grant() && !is_within(path, &team.home.agents())),
    }
}

/// The real paths that a persona can write: its folder, and those that the runtime uses for its calls.
pub fn open_to_persona(agent: &Agent) -> Vec<Utf8PathBuf> {
    let work = real(&agent.file(WORK));
    let for_calls = work
        .iter()
        .flat_map(|work| [OVERFLOW, CARGO_HOME].map(|name| work.join(name)));
    let all = for_calls.chain(agent.workplace.clone());
    // A link that has come since could lead anywhere.
    all.filter(|place| real(place).as_ref() == Some(place))
        .collect()
}

/// Whether one of the grants covers the path. A grant of the home, or of a folder above it, doesn't
/// open agents' folders: a grant must name those.
fn is_granted(team: &Team, grants: &[Utf8PathBuf], path: &Utf8Path, area: &Area<'_>) -> bool {
    let is_too_wide =
        |grant: &Utf8Path| !matches!(area, Area::Elsewhere) && is_within(team.home.root(), grant);
    grants
        .iter()
        .any(|grant| is_within(path, grant) && !is_too_wide(grant) && team.is_sound(grant))
}
