//! Naming the copies that lie in a home, since nothing else looks at them.

use std::path::Path;

use walkdir::WalkDir;

use super::Findings;
use crate::home::WORK;
use crate::store::Leftover;
use crate::team::Team;

/// A storage box puts a folder of its own in every folder, so a list can get very long.
const MOST_NAMED: usize = 30;
/// This is deep enough for a skill's files, and ends the search behind a link to somewhere vast.
const DEEPEST: usize = 6;

/// A conflict copy is a problem, since it may hold an edit that the team never gets to see.
pub fn find(team: &Team) -> Findings {
    let mut conflicts = Vec::new();
    let mut others = Vec::new();
    for (path, leftover) in leftovers(team) {
        match leftover {
            Leftover::Conflict { .. } => conflicts.push(path),
            Leftover::Backup { .. } | Leftover::Temporary | Leftover::System => others.push(path),
        }
    }
    let mut found = Findings::default();
    if !conflicts.is_empty() {
        found.problem(format!(
            "these conflict copies are ignored: {}. Put what you want to keep in the original, \
             and delete the copy",
            listed(&conflicts)
        ));
    }
    if !others.is_empty() {
        found.note(format!(
            "these backups and leftovers are ignored: {}",
            listed(&others)
        ));
    }
    found
}

/// Each leftover among the files that the runtime reads, with its path from the home.
fn leftovers(team: &Team) -> Vec<(String, Leftover)> {
    let home = &team.home;
    let searched = [home.agents(), home.personas(), home.shared(), home.state()];
    // An agent's own files are its own business, and so are their names.
    let work_folders: Vec<_> = team.agents.iter().map(|agent| agent.file(WORK)).collect();
    let is_searched = |folder: &Path| {
        searched.iter().any(|top| folder.starts_with(top))
            && !work_folders.iter().any(|work| work == folder)
            && !folder.ends_with(".git")
            && !folder.ends_with("node_modules")
    };

    let mut leftovers = Vec::new();
    let mut walk = WalkDir::new(home.root())
        .follow_links(true)
        .min_depth(1)
        .max_depth(DEEPEST)
        .into_iter();
    while let Some(entry) = walk.next() {
        // The other checks report a folder that can't be listed.
        let Ok(entry) = entry else { continue };
        let name = entry.file_name().to_string_lossy();
        let leftover = Leftover::named(&name).filter(|_| !name.starts_with('.'));
        if entry.file_type().is_dir() && (leftover.is_some() || !is_searched(entry.path())) {
            walk.skip_current_dir();
        }
        if let Some(leftover) = leftover
            && let Ok(path) = entry.path().strip_prefix(home.root())
        {
            leftovers.push((path.display().to_string(), leftover));
        }
    }
    leftovers.sort_by(|(a, _), (b, _)| a.cmp(b));
    leftovers
}

fn listed(paths: &[String]) -> String {
    match paths.split_at_checked(MOST_NAMED) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{}, and {} more", named.join(", "), rest.len())
        }
        _ => paths.join(", "),
    }
}
