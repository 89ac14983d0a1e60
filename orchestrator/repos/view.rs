//! Reading a clone with none of its hooks or settings.

use std::fmt;
use std::os::unix::fs::symlink;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use tempfile::TempDir;

use super::git::Git;
use crate::mailbox::Repo;
use crate::team::{Agent, Team};
use crate::text::count;
use crate::{store, text};

/// All that git needs of a repository to read its history and to compare its files with that.
const BORROWED: [&str; 5] = ["objects", "refs", "packed-refs", "shallow", "index"];

/// A repository of our own, in a temporary folder, that borrows a clone's commits.
pub struct View<'a> {
    repo: &'a Repo,
    git: Git<'a>,
    pub(super) path: Utf8PathBuf,
    /// The commit that the work has got to.
    pub(super) tip: String,
    _folder: TempDir,
}

/// How far the work in a clone has got.
#[derive(Serialize)]
pub struct Progress {
    pub commits: usize,
    /// Like "2 files changed, 10 insertions(+)".
    pub size: String,
    /// How many files differ from the last commit.
    pub uncommitted: usize,
}

impl<'a> View<'a> {
    pub fn of(team: &'a Team, agent: &Agent, repo: &'a Repo) -> Result<Self> {
        let clone = super::path(agent, repo)?;
        let folder = TempDir::new()?;
        let path = Utf8PathBuf::try_from(folder.path().to_owned())?;
        borrow(&clone.join(".git"), &path, repo)?;
        let git = Git::at(team, &path)
            .with("GIT_DIR", path.as_str())
            .with("GIT_WORK_TREE", clone.as_str())
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_NO_REPLACE_OBJECTS", "1");

        let branch = git.commit(&format!("refs/heads/{}", repo.branch));
        // An agent may have gone on in a branch of its own making.
        let tip = match (branch, git.commit("HEAD")) {
            (Some(branch), Some(head)) if git.descends(&head, &branch) => Some(head),
            (branch, head) => branch.or(head),
        };
        let tip =
            tip.with_context(|| format!("the branch {} has gone from {clone}", repo.branch))?;
        Ok(Self {
            repo,
            tip,
            git,
            path,
            _folder: folder,
        })
    }

    pub(super) fn descends_from(&self, commit: &str) -> bool {
        self.git.descends(&self.tip, commit)
    }

    pub fn progress(&self) -> Result<Progress> {
        let range = format!("{}..{}", self.repo.base, self.tip);
        let commits = self
            .git
            .run(&["rev-list", "--count", "--end-of-options", &range])?;
        let size = self.git.run(&[
            "diff",
            "--shortstat",
            "--ignore-submodules=all",
            "--end-of-options",
            &range,
        ])?;
        let status = self.git.status()?;
        Ok(Progress {
            commits: commits.parse()?,
            size: size.trim().into(),
            uncommitted: status
                .lines()
                .filter(|line| !line.ends_with("__pycache__/"))
                .count(),
        })
    }
}

fn borrow(theirs: &Utf8Path, ours: &Utf8Path, repo: &Repo) -> Result<()> {
    for name in BORROWED.iter().filter(|name| theirs.join(name).exists()) {
        symlink(theirs.join(name), ours.join(name))?;
    }
    let head = store::open_exact(&theirs.join("HEAD")).context("the clone has no HEAD")?;
    store::replace_unsynced(&ours.join("HEAD"), &text::decode(&text::read_open(head)?)?)?;
    let hash = if repo.base.len() == 64 {
        "sha256"
    } else {
        "sha1"
    };
    let settings = format!(
        "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {hash}\n\
         [uploadpack]\nallowAnySHA1InWant = true\n"
    );
    store::replace_unsynced(&ours.join("config"), &settings)
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.commits, self.size.as_str()) {
            (0, _) => f.write_str("no commit")?,
            (commits, "") => write!(f, "{}, with no change in all", count(commits, "commit"))?,
            (commits, size) => write!(f, "{}, {size}", count(commits, "commit"))?,
        }
        if self.uncommitted > 0 {
            write!(
                f,
                ". Not committed, and so not on it: changes to {}",
                count(self.uncommitted, "file")
            )?;
        }
        Ok(())
    }
}
