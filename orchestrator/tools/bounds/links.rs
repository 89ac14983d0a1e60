//! The owner's links: an agent's file or folder that really lies elsewhere, such as in a vault of
//! notes. It has the same rules there as it would have in its place.

use camino::{Utf8Path, Utf8PathBuf};

use super::areas::{Area, IDENTITY_FILES, Part};
use super::paths::real_if_sound;
use crate::home::{self, MEMORY, NOTES, SYNTHESIS, SYNTHESIS_PROMPT, WORK};
use crate::store;
use crate::team::{Agent, Team};

/// One of the team's files or folders, which really lies at `target`.
struct Link<'a> {
    target: Utf8PathBuf,
    area: Area<'a>,
}

/// The area that a real path has by a link of the owner's, if one leads to it or to a folder above
/// it. `by_place` is the area in which it lies.
pub(super) fn area<'a>(
    team: &'a Team,
    asker: Option<&Agent>,
    path: &Utf8Path,
    by_place: Area<'a>,
) -> Option<Area<'a>> {
    // No link opens or closes these, so the common cases need no look at the disk.
    if matches!(
        by_place,
        Area::Runtime | Area::Common | Area::Agent(_, Part::Work)
    ) {
        return None;
    }
    let is_askers = |link: &Link<'_>| match (link.area, asker) {
        (Area::Agent(holder, _), Some(asker)) => holder.name == asker.name,
        _ => false,
    };
    let leading_here = all(team).into_iter().filter(|link| {
        let is_shared = is_askers(link) && is_same_part(link.area, by_place);
        path.starts_with(&link.target) && (is_shared || is_unclaimed(link.area, by_place))
    });
    // A link to a file goes before one to the folder that holds it.
    let nearest = leading_here.max_by_key(|link| (link.target.iter().count(), is_askers(link)))?;
    Some(nearest.area)
}

/// The real paths to which the owner's links lead.
pub fn link_targets(team: &Team) -> impl Iterator<Item = Utf8PathBuf> {
    all(team).into_iter().map(|link| link.target)
}

/// The Markdown files of `shared/global/` that are links.
pub(super) fn global_pages(team: &Team) -> impl Iterator<Item = Utf8PathBuf> {
    let all = store::list(&team.home.global()).unwrap_or_default();
    all.into_iter()
        .filter(|path| home::is_markdown(path) && path.is_symlink())
}

/// Whether a link leads to the same part of another agent's folder, as when two share one memory.
fn is_same_part(linked: Area<'_>, by_place: Area<'_>) -> bool {
    matches!((linked, by_place), (Area::Agent(_, one), Area::Agent(_, other)) if one == other)
}

/// Whether a link leads to a place that has no other use.
fn is_unclaimed(linked: Area<'_>, by_place: Area<'_>) -> bool {
    match (linked, by_place) {
        (_, Area::Elsewhere) => true,
        (Area::Agent(linker, _), Area::Agent(holder, Part::Other)) => linker.name == holder.name,
        _ => false,
    }
}

/// The links that only the owner can have made.
fn all(team: &Team) -> Vec<Link<'_>> {
    let mut linked: Vec<_> = global_pages(team)
        .map(|page| (page, Area::Common))
        .collect();
    for agent in &team.agents {
        for (path, part) in linked_parts(agent) {
            linked.push((path, Area::Agent(agent, part)));
        }
    }
    linked
        .into_iter()
        .filter_map(|(path, area)| {
            let target = real_if_sound(team, &path)?;
            // A folder that holds the home can't also be a part of it.
            let holds_home = team.home.root().starts_with(&target);
            (!holds_home).then_some(Link { target, area })
        })
        .collect()
}

/// The parts of an agent's folder that are links, or lie behind one.
fn linked_parts(agent: &Agent) -> Vec<(Utf8PathBuf, Part)> {
    let notes = agent.file(NOTES);
    let mut parts = vec![
        (agent.file(WORK), Part::Work),
        (agent.file(MEMORY), Part::Curated),
        (notes.clone(), Part::Notes),
    ];
    parts.extend(IDENTITY_FILES.map(|name| (agent.file(name), Part::Identity)));
    parts.retain(|(path, _)| path.is_symlink());
    for name in [SYNTHESIS, SYNTHESIS_PROMPT] {
        let path = agent.memory_file(name);
        if notes.is_symlink() || path.is_symlink() {
            parts.push((path, Part::Curated));
        }
    }
    parts
}
