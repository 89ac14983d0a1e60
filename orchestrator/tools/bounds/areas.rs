//! Which part of the home a real path lies in, whoever may go there.

use camino::{Utf8Path, Utf8PathBuf};

use super::links;
use super::paths::{is_within, real};
use crate::home::{
    self, BOOTSTRAP, HEARTBEAT, IDENTITY, MANUAL, MEMORY, NOTES, SOUL, SYNTHESIS, SYNTHESIS_PROMPT,
    WORK,
};
use crate::team::{Agent, Team};

pub(super) const IDENTITY_FILES: [&str; 5] = [IDENTITY, SOUL, MANUAL, HEARTBEAT, BOOTSTRAP];

/// Where a path lies, as far as access goes.
#[derive(Clone, Copy)]
pub(super) enum Area<'a> {
    /// The settings, the keys, the state and the inboxes, which no grant opens.
    Runtime,
    Agent(&'a Agent, Part),
    /// What every agent reads, and changes only if the owner approves, or not at all.
    Common,
    Elsewhere,
}

/// A part of an agent's folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Work,
    /// MEMORY.md and the synthesis files.
    Curated,
    Notes,
    /// The files that say who the agent is, which change only if the owner approves.
    Identity,
    Other,
}

/// Whether a real path is, or would be, a Markdown file of `shared/global/`. Those are in every
/// agent's prompt.
pub(super) fn is_global_page(team: &Team, path: &Utf8Path) -> bool {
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
pub(super) fn is_private(team: &Team, path: &Utf8Path) -> bool {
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

/// Whether a real path is in one of the kernel's own file systems.
pub fn is_kernels(path: &Utf8Path) -> bool {
    ["/proc", "/dev", "/sys"]
        .iter()
        .any(|top| path.starts_with(top))
}

/// Whether a real path is in an agent's folder or a shared one, and is none of the runtime's.
pub fn is_teams_own(team: &Team, path: &Utf8Path) -> bool {
    let is_own = |area| matches!(area, Area::Agent(..) | Area::Common);
    // A link of the owner's only ever adds to these, and the links take time to find.
    is_own(area_by_place(team, path)) || is_own(area(team, None, path))
}

/// The area of a real path. Where the owner has linked it into several agents' folders, it counts
/// as the `asker`'s.
pub(super) fn area<'a>(team: &'a Team, asker: Option<&Agent>, path: &Utf8Path) -> Area<'a> {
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

/// `inside` holds the names on the way from an agent's folder.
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
