//! Work on the owner's repositories: a clone in the agent's `work/repos/`, and the way back.
//!
//! An agent can write anything in its clone, hooks and settings too. So once the agent has it, git
//! is never run there with the owner's rights: it reads the clone through a [`View`].

mod clone;
mod git;
mod take;
mod view;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

pub use clone::clone_for;
pub use take::take;
pub use view::View;

use crate::content::safe_name;
use crate::home::{REPOS, WORK};
use crate::id::Id;
use crate::mailbox::Repo;
use crate::problem::Misuse;
use crate::team::Agent;
use crate::{store, text};

/// The file in a clone that holds its id.
const LABEL: &str = ".git/orchestrator-clone";

/// The folder of a request's clone, as its agent would type that.
///
/// The latest clone of a repository has that repository's name. The others have an ending too.
pub fn folder(agent: &Agent, repo: &Repo) -> Result<String> {
    let name = name_of(&repo.origin);
    for name in [name_with_ending(&name, repo.clone), name] {
        if label_of(&clones(agent).join(&name)) == Some(repo.clone) {
            return Ok(format!("{WORK}/{REPOS}/{name}"));
        }
    }
    bail!(Misuse(format!(
        "the clone of {} has gone from {}'s {WORK}/{REPOS}/. Send a new request with --repo",
        repo.origin, agent.name
    )))
}

/// Whether a real path lies in a clone that was made for another request.
pub fn is_in_another_clone(agent: &Agent, repo: &Repo, path: &Utf8Path) -> bool {
    let plain = clones(agent).join(name_of(&repo.origin));
    path.starts_with(&plain) && label_of(&plain).is_some_and(|clone| clone != repo.clone)
}

/// The real path of a request's clone.
fn path(agent: &Agent, repo: &Repo) -> Result<Utf8PathBuf> {
    let folder = Utf8PathBuf::from(folder(agent, repo)?);
    Ok(clones(agent).join(folder.file_name().unwrap_or_default()))
}

/// The owner may have made `work/` a link. Any link inside it is an agent's, and is not followed.
fn clones(agent: &Agent) -> Utf8PathBuf {
    let work = agent.file(WORK);
    work.canonicalize_utf8().unwrap_or(work).join(REPOS)
}

fn name_of(origin: &Utf8Path) -> String {
    let name = origin.file_name().unwrap_or_default();
    safe_name(name.strip_suffix(".git").unwrap_or(name))
}

fn name_with_ending(name: &str, clone: Id) -> String {
    format!("{name}-{}", clone.ending().to_lowercase())
}

fn label_of(clone: &Utf8Path) -> Option<Id> {
    let bytes = text::read_open(store::open_exact(&clone.join(LABEL)).ok()?).ok()?;
    str::from_utf8(&bytes).ok()?.trim().parse().ok()
}
