//! Giving an agent its own clone of the owner's committed work, on a new branch.

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::git::Git;
use super::{LABEL, clones, label_of, name_of, name_with_ending};
use crate::home::{WORK, any_case};
use crate::id::Id;
use crate::mailbox::{Inbox, Repo};
use crate::problem::Misuse;
use crate::team::{Agent, Team};
use crate::{store, text};

const RULE_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const LARGEST_RULES: usize = 32 << 10;
const WORDS_IN_A_BRANCH: usize = 5;

/// Returns the repository for the request, and whether the owner has work there that is not
/// committed, and so not in the clone. `request` gives the branch its name.
pub fn clone_for(
    team: &Team,
    agent: &Agent,
    typed: &Utf8Path,
    request: &str,
) -> Result<(Repo, bool)> {
    let origin = top_of(team, typed)?;
    if origin == team.home.root() {
        bail!(Misuse(format!(
            "{typed} belongs to the home's own repository, which holds the settings and every \
             agent's memory. Name another"
        )));
    }
    let owners = Git::at(team, &origin);
    if owners.commit("HEAD").is_none() {
        bail!(Misuse(format!(
            "{origin} has no commit yet, and only committed work is cloned. Commit first"
        )));
    }

    // The clone is made beside `work/`, where no agent can touch it while git has the owner's
    // rights.
    store::make_folder(&agent.file(WORK))?;
    let work = agent.file(WORK).canonicalize_utf8()?;
    let scratch = tempfile::Builder::new()
        .prefix(".clone-")
        .suffix(".staged")
        .tempdir_in(work.parent().unwrap_or(&work))?;
    let draft = Utf8PathBuf::try_from(scratch.path().join("clone"))?;

    copy_current_branch(&owners, &origin, &draft)?;
    let id = Id::fresh();
    let branch = branch_name(agent, request, id);
    let git = Git::at(team, &draft);
    git.run(&["checkout", "--quiet", "-b", &branch])?;
    git.run(&["remote", "remove", "origin"])?;
    store::create(&draft.join(LABEL), format!("{id}\n"))?;
    let repo = Repo {
        base: git.commit("HEAD").context("the clone has no commit")?,
        rules: team.settings.secrets.mask(rules(&draft)),
        origin,
        clone: id,
        branch,
    };
    store::publish_folder(&draft, &make_room(team, agent, &repo)?)?;

    let has_uncommitted_work = owners.status().is_ok_and(|lines| !lines.is_empty());
    Ok((repo, has_uncommitted_work))
}

/// With hard links, the agent could damage the owner's objects. And of those it gets only this
/// branch's, so no stash and nothing that was meant to be forgotten.
fn copy_current_branch(owners: &Git<'_>, origin: &Utf8Path, draft: &Utf8Path) -> Result<()> {
    let arguments = [
        "clone",
        "--quiet",
        "--no-local",
        "--single-branch",
        "--template=",
        "--origin=origin",
        "--config=core.autocrlf=false",
        "--",
        origin.as_str(),
        draft.as_str(),
    ];
    owners
        .run(&arguments)
        .with_context(|| format!("can't clone {origin}"))?;
    Ok(())
}

/// The repository that a path lies in.
fn top_of(team: &Team, typed: &Utf8Path) -> Result<Utf8PathBuf> {
    let misuse = |cause: String| {
        Misuse(format!(
            "--repo needs the folder of a git repository, and {typed} {cause}"
        ))
    };
    let folder = typed.canonicalize_utf8().ok().filter(|it| it.is_dir());
    let folder =
        folder.ok_or_else(|| misuse("is no folder on this machine. Clone it here first".into()))?;
    let mut works = team
        .agents
        .iter()
        .filter_map(|it| it.file(WORK).canonicalize_utf8().ok());
    if works.any(|work| folder.starts_with(work)) {
        bail!(misuse(
            "is an agent's own. To go on there, use `orchestrator reply ID TEXT`".into()
        ));
    }
    let git = Git::at(team, &folder);
    let top = git.run(&["rev-parse", "--show-toplevel"]);
    let top = top.or_else(|_| git.run(&["rev-parse", "--absolute-git-dir"]));
    let top = top.map_err(|cause| misuse(format!("is none ({cause:#})")))?;
    Ok(top.into())
}

/// Like `mastercontrol/mend-the-parser-4kq7xz`.
fn branch_name(agent: &Agent, request: &str, clone: Id) -> String {
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        let words = words.filter(|word| (1..=20).contains(&word.len()));
        words
            .take(WORDS_IN_A_BRANCH)
            .map(str::to_lowercase)
            .collect()
    };
    let mut topic = words(request);
    topic.push(clone.ending().to_lowercase());
    let author = Some(words(agent.name.as_str()).join("-")).filter(|name| !name.is_empty());
    format!("{}/{}", author.unwrap_or("agent".into()), topic.join("-"))
}

/// One of the files is often a link to the other. A link that leads out of the clone is not
/// followed.
fn rules(clone: &Utf8Path) -> String {
    let mut texts: Vec<(&str, String)> = Vec::new();
    for name in RULE_FILES {
        if let Ok(real) = any_case(clone, name).canonicalize_utf8()
            && real.starts_with(clone)
            && let Ok(text) = text::read(real)
            && texts.iter().all(|(_, other)| *other != text)
        {
            texts.push((name, text));
        }
    }
    let shown = texts
        .iter()
        .map(|(name, text)| text::enclosed(name, &text::both_ends(text, LARGEST_RULES / 2)));
    shown.collect::<Vec<_>>().join("\n\n")
}

/// Returns where a new clone goes. An earlier one gives up the plain name, unless it is being
/// worked in.
fn make_room(team: &Team, agent: &Agent, repo: &Repo) -> Result<Utf8PathBuf> {
    let name = name_of(&repo.origin);
    let plain = clones(agent).join(&name);
    if plain.symlink_metadata().is_err() {
        return Ok(plain);
    }
    let in_hand = Inbox::of(&team.home, &agent.name).in_hand(|_| true)?;
    let is_in_use = |clone: Id| {
        let mut repos = in_hand
            .iter()
            .filter_map(|(_, letter)| letter.repo.as_ref());
        repos.any(|repo| repo.clone == clone)
    };
    match label_of(&plain) {
        Some(earlier) if !is_in_use(earlier) => {
            store::rename_exact(
                &plain,
                &plain.with_file_name(name_with_ending(&name, earlier)),
            )?;
            Ok(plain)
        }
        _ => Ok(plain.with_file_name(name_with_ending(&name, repo.clone))),
    }
}
