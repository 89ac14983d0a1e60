//! Which files an agent may read and write. A path is judged by where it really leads, so no link
//! leads out.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::Error;
use crate::config::Level;
use crate::home::{
    self, BOOTSTRAP, HEARTBEAT, IDENTITY, MANUAL, MEMORY, NOTES, SOUL, SYNTHESIS, SYNTHESIS_PROMPT,
    WORK,
};
use crate::team::{Agent, Team};
use crate::text;

const LONGEST_PATH: usize = 4096;
const OWNERS_FILES: [&str; 5] = [IDENTITY, SOUL, MANUAL, HEARTBEAT, BOOTSTRAP];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

enum Area<'a> {
    /// The settings, the keys, the state and the inboxes, which no grant opens.
    Runtime,
    Agent(&'a Agent, Part),
    /// What every agent reads, and only the owner writes.
    Commons,
    Elsewhere,
}

enum Part {
    Work,
    /// MEMORY.md and the synthesis files.
    Curated,
    Notes,
    Identity,
    Other,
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
    if typed.len() > LONGEST_PATH || typed.contains(char::is_control) {
        return Err(format!("{:?} is not a path.", text::gist(typed, 80)).into());
    }
    let path = resolve(team, agent, access, typed)
        .ok_or_else(|| Error::Refused(format!("{typed} leads through a broken link.")))?;
    let (verb, bounds) = match (level(team, agent, access, &path), access) {
        (Level::Deny, Access::Read) => ("read", "your folder, the agents' work/, the shared files"),
        (Level::Deny, Access::Write) => ("write", "your work/, your MEMORY.md"),
        (level, _) => return Ok((path, level)),
    };
    Err(Error::Refused(format!(
        "you may not {verb} {typed}: it is outside {bounds} and your grants."
    )))
}

pub fn level(team: &Team, agent: &Agent, access: Access, path: &Utf8Path) -> Level {
    let rules = team.settings.rules(&agent.name);
    let area = area(team, path);
    // A grant of the home, or of a folder above it, doesn't open other agents' folders. One must
    // name them.
    let is_meant = |grant: &Utf8PathBuf| {
        matches!(area, Area::Elsewhere) || !is_within(team.home.root(), grant)
    };
    let within = |grants: &[Utf8PathBuf]| {
        grants
            .iter()
            .any(|grant| is_within(path, grant) && is_meant(grant) && team.is_sound(grant))
    };
    let allowed = match (&area, access) {
        (_, Access::Write) if agent.is_stand_in => is_within(path, &agent.folder),
        (Area::Commons, Access::Write)
            if real(&team.home.owners_page()).as_deref() == Some(path)
                && agent.bootstrap().is_some() =>
        {
            return Level::Ask;
        }
        (Area::Runtime, _) | (Area::Commons, Access::Write) => false,
        (Area::Commons | Area::Agent(_, Part::Work), Access::Read) => true,
        (Area::Agent(owner, _), Access::Read) if owner.name == agent.name => true,
        (Area::Agent(owner, Part::Work | Part::Curated), Access::Write)
            if owner.name == agent.name =>
        {
            true
        }
        (Area::Agent(owner, Part::Identity), Access::Write) if owner.name == agent.name => {
            return Level::Ask;
        }
        (Area::Agent(_, Part::Curated | Part::Notes), Access::Read) if team.is_central(agent) => {
            true
        }
        (Area::Agent(..) | Area::Elsewhere, Access::Read) => {
            within(&rules.read) || within(&rules.write)
        }
        (Area::Agent(_, Part::Work), Access::Write) => within(&rules.write),
        // A new folder in `agents/` would be a new agent.
        (Area::Elsewhere, Access::Write) => {
            within(&rules.write) && !is_within(path, &team.home.agents())
        }
        (Area::Agent(..), Access::Write) => false,
    };
    if allowed { Level::Allow } else { Level::Deny }
}

/// The real paths that no grant opens.
pub fn runtime_paths(team: &Team) -> Vec<Utf8PathBuf> {
    let home = &team.home;
    [
        home.settings(),
        home.keys(),
        home.state(),
        home.inboxes(),
        home.git(),
    ]
    .iter()
    .filter_map(|path| real(path))
    .collect()
}

/// Whether its old text is kept when it changes.
pub fn is_versioned(team: &Team, path: &Utf8Path) -> bool {
    matches!(
        area(team, path),
        Area::Agent(_, Part::Curated | Part::Identity)
    ) || real(&team.home.owners_page()).as_deref() == Some(path)
}

/// Whether it is none of the team's files.
pub fn is_elsewhere(team: &Team, path: &Utf8Path) -> bool {
    matches!(area(team, path), Area::Elsewhere)
}

fn area<'a>(team: &'a Team, path: &Utf8Path) -> Area<'a> {
    let home = &team.home;
    if runtime_paths(team)
        .iter()
        .any(|place| path.starts_with(place))
    {
        return Area::Runtime;
    }
    for agent in &team.agents {
        if let Some(inside) = real(&agent.folder).and_then(|folder| path.strip_prefix(folder).ok())
        {
            return Area::Agent(agent, part(&inside.iter().collect::<Vec<_>>()));
        }
    }
    if home.commons().iter().any(|place| is_within(path, place)) {
        Area::Commons
    } else {
        Area::Elsewhere
    }
}

fn part(inside: &[&str]) -> Part {
    let is =
        |name: &str, any_of: &[&str]| any_of.iter().any(|known| known.eq_ignore_ascii_case(name));
    match inside {
        [top, ..] if is(top, &[WORK]) => Part::Work,
        [file] if is(file, &[MEMORY]) => Part::Curated,
        [top, file] if is(top, &[NOTES]) && is(file, &[SYNTHESIS, SYNTHESIS_PROMPT]) => {
            Part::Curated
        }
        [top, ..] if is(top, &[NOTES]) => Part::Notes,
        [file] if is(file, &OWNERS_FILES) => Part::Identity,
        _ => Part::Other,
    }
}

/// Letter case is ignored where the file exists, except that an agent's own files may differ by
/// case alone.
fn resolve(team: &Team, agent: &Agent, access: Access, typed: &str) -> Option<Utf8PathBuf> {
    let typed = home::expand(typed);
    let first = typed
        .components()
        .find(|part| *part != Utf8Component::CurDir);
    let from_home = first.is_some_and(|first| home::is_top_folder(first.as_str()));
    let start = if from_home {
        team.home.root()
    } else {
        &agent.folder
    };
    let exact_below = (access == Access::Write)
        .then(|| real(&agent.file(WORK)))
        .flatten();
    follow(&start.join(typed), |folder| {
        exact_below
            .as_ref()
            .is_none_or(|work| !folder.starts_with(work))
    })
}

pub fn real(path: &Utf8Path) -> Option<Utf8PathBuf> {
    path.canonicalize_utf8()
        .ok()
        .or_else(|| follow(path, |_| false))
}

fn is_within(path: &Utf8Path, place: &Utf8Path) -> bool {
    real(place).is_some_and(|place| path.starts_with(place))
}

/// Like `canonicalize`, for a path whose end need not exist yet.
fn follow(path: &Utf8Path, ignores_case: impl Fn(&Utf8Path) -> bool) -> Option<Utf8PathBuf> {
    let mut reached = Utf8PathBuf::new();
    for part in path.components() {
        match part {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => drop(reached.pop()),
            Utf8Component::Normal(name) if ignores_case(&reached) => {
                reached = home::any_case(&reached, name)
            }
            _ => reached.push(part),
        }
        if reached.is_symlink() {
            reached = reached.canonicalize_utf8().ok()?;
        }
    }
    Some(reached)
}
