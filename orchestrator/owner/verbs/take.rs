//! `take`: fetching a thread's commits into the owner's repository.

use anyhow::{Result, bail};
use serde_json::json;

use crate::owner::verb::{Context, Syntax, Verb};
use crate::owner::{Caller, Outcome};
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::report::find;
use crate::{repos, text};

/// How much of a commit's id is shown.
const SHORT_COMMIT: usize = 10;

pub(super) const TAKE: Syntax = Syntax {
    names: &["take"],
    help: "[ID] fetches its commits into your repository, as a branch",
    verb: |command, _| Ok(Box::new(Take { id: command.id()? })),
};

pub struct Take {
    pub id: String,
}

impl Verb for Take {
    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let thread = find::thread(&team.home, &self.id)?;
        let request = Exchange::of(team, thread)?;
        let Some((request, repo)) = request
            .as_ref()
            .and_then(|it| Some((it, it.letter.repo.as_ref()?)))
        else {
            bail!(Misuse(format!(
                "thread {thread} was not sent with --repo, so it has no branch. `orchestrator \
                 threads` lists the others"
            )));
        };
        let agent = team.find(request.letter.to.as_str()).map_err(Misuse)?;
        let taken = repos::take(team, agent, repo)?;
        let branch = &taken.branch;
        let mut text = format!(
            "{} has the branch {branch}: {}.\nNothing else there has changed.",
            repo.origin, taken.progress,
        );
        // The page and the chats are read on a phone, which has no git.
        if caller == Caller::CommandLine {
            let base = text::head(&repo.base, SHORT_COMMIT);
            text += &format!(" To read it: git diff {base}...{branch}");
        }
        if request.answer.is_none() {
            text += &format!(
                "\n{} is still at work on it, so take it again later.",
                agent.name
            );
        }
        Ok(Outcome::new(json!(taken), text))
    }
}
