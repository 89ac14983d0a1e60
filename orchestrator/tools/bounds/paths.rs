//! Where a path really leads, once every link on the way has been followed.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::{Access, Error};
use crate::home::{self, WORK};
use crate::team::{Agent, Team};
use crate::text;

const LONGEST_PATH: usize = 4096;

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

/// The folder at which a relative path starts: the home if it begins with one of the home's top
/// folders, and otherwise the agent's folder. A persona's paths all start in its own.
pub(super) fn start_of<'a>(team: &'a Team, agent: &'a Agent, typed: &str) -> &'a Utf8Path {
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

/// Whether a real path lies at or below where `place` leads.
pub(super) fn is_within(path: &Utf8Path, place: &Utf8Path) -> bool {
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
