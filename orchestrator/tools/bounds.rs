//! Which files an agent may read and write. A path is judged by where it really leads, so no link
//! leads out. The exception is the owner's own link in place of one of an agent's files: what it
//! leads to counts as that file. Throughout, `typed` is a path as the model wrote it.

mod links;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

pub use links::link_targets;

use super::Error;
use super::spec::allow_if;
use crate::config::Level;
use crate::home::{
    self, BOOTSTRAP, CARGO_HOME, HEARTBEAT, IDENTITY, MANUAL, MEMORY, NOTES, OVERFLOW, SOUL,
    SYNTHESIS, SYNTHESIS_PROMPT, WORK,
};
use crate::team::{Agent, Grant, Team};
use crate::text;

const LONGEST_PATH: usize = 4096;
const IDENTITY_FILES: [&str; 5] = [IDENTITY, SOUL, MANUAL, HEARTBEAT, BOOTSTRAP];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Where a path lies, as far as access goes.
#[derive(Clone, Copy)]
enum Area<'a> {
    /// The settings, the keys, the state and the inboxes, which no grant opens.
    Runtime,
    Agent(&'a Agent, Part),
    /// What every agent reads, and changes only if the owner approves, or not at all.
    Common,
    Elsewhere,
}

/// A part of an agent's folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Work,
    /// MEMORY.md and the synthesis files.
    Curated,
    Notes,
    /// The files that say who the agent is, which change only if the owner approves.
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
    let path = real_path(team, agent, access, typed)?;
    let level = level(team, agent, access, &path);
    if level != Level::Deny {
        return Ok((path, level));
    }
    if agent.is_overheard && is_private(team, &path) {
        return Err(Error::NoAccess(format!(
            "{typed} is private, and is withheld in a group chat."
        )));
    }
    let named = start_of(team, agent, typed).join(typed);
    if !team.is_sound(&named) {
        return Err(Error::Refused(format!(
            "{typed} leads out of your bounds, through a link that an agent could have made."
        )));
    }
    if access == Access::Write && should_use_remember(team, agent, &path) {
        return Err(Error::Refused(format!(
            "you may not write {typed}: notes are only added to. Use `remember`, which adds to \
             today's note."
        )));
    }
    let (verb, bounds) = match access {
        Access::Read => ("read", "your folder, the agents' work/, the shared files"),
        Access::Write if agent.workplace.is_some() => {
            return Err(Error::NoAccess(format!(
                "you may write only in your own folder, and {typed} is outside it."
            )));
        }
        Access::Write => ("write", "your work/, your MEMORY.md"),
    };
    let what = if named.is_symlink() {
        "is a link to a place"
    } else {
        "is"
    };
    let why = format!("you may not {verb} {typed}: it {what} outside {bounds} and your grants.");
    if could_be_granted(team, agent, access, &path) {
        return Err(Error::NoAccess(format!(
            "{why} If the task needs it, use `ask_access`."
        )));
    }
    Err(Error::Refused(why))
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

/// The real path that `typed` leads to, whether or not the agent may go there.
pub fn real_path(
    team: &Team,
    agent: &Agent,
    access: Access,
    typed: &str,
) -> Result<Utf8PathBuf, Error> {
    let typed = typed.trim();
    if typed.len() > LONGEST_PATH || typed.contains(char::is_control) {
        return Err(format!("{:?} is not a path.", text::gist(typed, 80)).into());
    }
    resolve(team, agent, access, typed)
        .ok_or_else(|| Error::Refused(format!("{typed} leads through a broken link.")))
}

/// Whether a grant of this very real path would open it.
pub fn could_be_granted(team: &Team, agent: &Agent, access: Access, path: &Utf8Path) -> bool {
    let mut with_grant = agent.clone();
    with_grant.granted.push(match access {
        Access::Read => Grant::Read(path.into()),
        Access::Write => Grant::Write(path.into()),
    });
    // These show other processes' keys.
    let is_kernels = ["/proc", "/dev", "/sys"]
        .iter()
        .any(|top| path.starts_with(top));
    !is_kernels && path != "/" && level(team, &with_grant, access, path) != Level::Deny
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
        return allow_if(
            open_to_persona(agent)
                .iter()
                .any(|place| path.starts_with(place)),
        );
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

/// Whether it is, or would be, a Markdown file of `shared/global/`, which is in every agent's prompt.
fn is_global_page(team: &Team, path: &Utf8Path) -> bool {
    let is_in_place =
        home::is_markdown(path) && path.parent() == real(&team.home.global()).as_deref();
    let mut linked = links::global_pages(team);
    is_in_place || linked.any(|page| real(&page).as_deref() == Some(path))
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

/// Whether a file's old text is kept when it changes.
pub fn is_versioned(team: &Team, path: &Utf8Path) -> bool {
    matches!(
        area(team, None, path),
        Area::Agent(_, Part::Curated | Part::Identity)
    ) || is_global_page(team, path)
}

/// Whether the file at a real path goes into prompts unasked.
pub fn is_in_prompts(team: &Team, path: &Utf8Path) -> bool {
    is_versioned(team, path) || real(&team.home.broadcast()).as_deref() == Some(path)
}

/// The shared places that tell of the owner, and not of the team.
pub fn private_commons(team: &Team) -> [Utf8PathBuf; 4] {
    [
        team.home.owners_page(),
        team.home.broadcasts(),
        team.home.mistakes(),
        team.home.projects(),
    ]
}

/// Whether a real path is kept from an agent that works for a group chat.
fn is_private(team: &Team, path: &Utf8Path) -> bool {
    matches!(
        area(team, None, path),
        Area::Agent(_, Part::Curated | Part::Notes)
    ) || private_commons(team)
        .iter()
        .any(|place| is_within(path, place))
}

/// Whether a real path lies where work is done: in an agent's `work/`, or outside the team's files.
pub fn is_workplace(team: &Team, path: &Utf8Path) -> bool {
    matches!(
        area(team, None, path),
        Area::Agent(_, Part::Work) | Area::Elsewhere
    )
}

/// Whether a path is none of the team's files.
pub fn is_elsewhere(team: &Team, path: &Utf8Path) -> bool {
    matches!(area(team, None, path), Area::Elsewhere)
}

/// Whether a real path is in an agent's folder or a shared one, and is none of the runtime's.
pub fn is_teams_own(team: &Team, path: &Utf8Path) -> bool {
    let is_own = |area| matches!(area, Area::Agent(..) | Area::Common);
    // A link of the owner's only ever adds to these, and the links take time to find.
    is_own(area_by_place(team, path)) || is_own(area(team, None, path))
}

/// The area of a real path. Where the owner has linked it into several agents' folders, it counts as
/// the `asker`'s.
fn area<'a>(team: &'a Team, asker: Option<&Agent>, path: &Utf8Path) -> Area<'a> {
    let by_place = area_by_place(team, path);
    links::area(team, asker, path, by_place).unwrap_or(by_place)
}

fn area_by_place<'a>(team: &'a Team, path: &Utf8Path) -> Area<'a> {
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
        Area::Common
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
        [file] if is(file, &IDENTITY_FILES) => Part::Identity,
        _ => Part::Other,
    }
}

/// The folder at which a relative path starts: the home if it begins with one of the home's top
/// folders, and otherwise the agent's folder. A persona's paths all start in its own.
fn start_of<'a>(team: &'a Team, agent: &'a Agent, typed: &str) -> &'a Utf8Path {
    if let Some(folder) = &agent.workplace {
        return folder;
    }
    let mut parts = Utf8Path::new(typed).components();
    match parts.find(|part| *part != Utf8Component::CurDir) {
        Some(first) if home::is_top_folder(first.as_str()) => team.home.root(),
        _ => &agent.folder,
    }
}

/// The real path that `typed` leads to.
///
/// Letter case is ignored where the file exists, except when writing under `work/`, where an
/// agent's files may differ by case alone.
fn resolve(team: &Team, agent: &Agent, access: Access, typed: &str) -> Option<Utf8PathBuf> {
    let start = start_of(team, agent, typed);
    let typed = home::expand(typed);
    let case_sensitive = match access {
        Access::Read => None,
        Access::Write => real(&agent.file(WORK)),
    };
    let ignores_case = |folder: &Utf8Path| {
        case_sensitive
            .as_ref()
            .is_none_or(|work| !folder.starts_with(work))
    };
    follow(&start.join(typed), ignores_case)
}

/// The path with every link followed, even if its end doesn't exist yet. A broken link gives
/// `None`.
pub fn real(path: &Utf8Path) -> Option<Utf8PathBuf> {
    path.canonicalize_utf8()
        .ok()
        .or_else(|| follow(path, |_| false))
}

/// Like [`real`], unless a link on the way is one that an agent could have made.
pub fn real_if_sound(team: &Team, path: &Utf8Path) -> Option<Utf8PathBuf> {
    real(path).filter(|_| team.is_sound(path))
}

fn is_within(path: &Utf8Path, place: &Utf8Path) -> bool {
    real(place).is_some_and(|place| path.starts_with(place))
}

/// Like `canonicalize`, for a path whose end need not exist yet. `ignores_case` is asked of each
/// folder on the way.
fn follow(path: &Utf8Path, ignores_case: impl Fn(&Utf8Path) -> bool) -> Option<Utf8PathBuf> {
    let mut reached = Utf8PathBuf::new();
    for part in path.components() {
        match part {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => {
                reached.pop();
            }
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
