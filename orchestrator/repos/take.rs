//! Fetching an agent's commits into the owner's repository, as a branch.

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::git::Git;
use super::view::{Progress, View};
use crate::mailbox::Repo;
use crate::problem::Misuse;
use crate::team::{Agent, Team};

const MOST_NAMES_TRIED: usize = 50;

#[derive(Serialize)]
pub struct Taken {
    pub branch: String,
    #[serde(flatten)]
    pub progress: Progress,
}

/// Taking the same work again moves its branch forward. If that would lose a commit of the owner's,
/// or they have the branch checked out, the work gets another branch.
pub fn take(team: &Team, agent: &Agent, repo: &Repo) -> Result<Taken> {
    let view = View::of(team, agent, repo)?;
    let progress = view.progress()?;
    if progress.commits == 0 {
        bail!(Misuse(format!(
            "there is nothing to take: the branch {} has {progress}. To have {} go on, use \
             `orchestrator reply ID TEXT`",
            repo.branch, agent.name
        )));
    }
    if !repo.origin.is_dir() {
        bail!(Misuse(format!(
            "the repository is no longer at {}; put it back there",
            repo.origin
        )));
    }

    let owners = Git::at(team, &repo.origin);
    let worktrees = owners.run(&["worktree", "list", "--porcelain"])?;
    for branch in names_to_try(&owners, repo) {
        let full_name = format!("refs/heads/{branch}");
        let there = owners.commit(&full_name);
        if there
            .as_ref()
            .is_some_and(|there| owners.descends(there, &view.tip))
        {
            return Ok(Taken { branch, progress });
        }
        let is_checked_out = worktrees
            .lines()
            .any(|line| line.strip_prefix("branch ") == Some(&full_name));
        if there.is_none_or(|there| !is_checked_out && view.descends_from(&there)) {
            fetch(&owners, &view, &full_name)
                .with_context(|| format!("can't fetch into {}", repo.origin))?;
            return Ok(Taken { branch, progress });
        }
    }
    bail!(Misuse(format!(
        "{} has too many branches named like {}; delete some",
        repo.origin, repo.branch
    )))
}

fn names_to_try(owners: &Git<'_>, repo: &Repo) -> Vec<String> {
    // Git can't have both a branch `a` and a branch `a/b`.
    let first_name = match repo.branch.split_once('/') {
        Some((folder, rest)) if owners.commit(&format!("refs/heads/{folder}")).is_some() => {
            format!("{folder}-{rest}")
        }
        _ => repo.branch.clone(),
    };
    let later_names = (2..MOST_NAMES_TRIED).map(|number| format!("{first_name}-{number}"));
    [first_name.clone()]
        .into_iter()
        .chain(later_names)
        .collect()
}

/// Git checks every object, since the agent may have written them by hand.
fn fetch(owners: &Git<'_>, view: &View<'_>, branch: &str) -> Result<String> {
    owners.run(&[
        "-c",
        "fetch.fsckObjects=true",
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-prune",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--",
        view.path.as_str(),
        &format!("{}:{branch}", view.tip),
    ])
}
