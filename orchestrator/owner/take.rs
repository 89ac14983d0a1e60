//! `take`: fetching a thread's commits into the owner's repository.

use anyhow::{Result, bail};
use serde_json::json;

use super::command::Syntax;
use super::outcome::Outcome;
use super::verb::Verb;
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::report::find;
use crate::repos;
use crate::team::Team;

pub(super) const TAKE: Syntax = Syntax {
    names: &["take"],
    help: "[ID] fetches its commits into your repository, as a branch",
    verb: |command, _| Ok(Verb::Take { id: command.id()? }),
};

pub(super) fn take(team: &Team, typed: &str) -> Result<Outcome> {
    let thread = find::thread(&team.home, typed)?;
    let request = Exchange::of(team, thread)?;
    let Some((request, repo)) = request
        .as_ref()
        .and_then(|it| Some((it, it.letter.repo.as_ref()?)))
    else {
        bail!(Misuse(format!(
            "thread {thread} was not sent with --repo, so it has no branch. `orchestrator threads` lists the others"
        )));
    };
    let agent = team.find(request.letter.to.as_str()).map_err(Misuse)?;
    let taken = repos::take(team, agent, repo)?;
    let branch = &taken.branch;
    let mut text = format!(
        "{} has the branch {branch}: {}.\nNothing else there has changed. To read it: git diff {}...{branch}",
        repo.origin,
        taken.progress,
        crate::text::head(&repo.base, 10)
    );
    if request.answer.is_none() {
        text += &format!(
            "\n{} is still at work on it, so take it again later.",
            agent.name
        );
    }
    Ok(Outcome::new(json!(taken), text))
}
