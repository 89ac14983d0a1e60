//! `extend`: granting a thread its budget once more.

use anyhow::{Result, bail};
use serde_json::json;

use crate::config::Cap;
use crate::live::nudge;
use crate::mailbox::Thread;
use crate::owner::project;
use crate::owner::verb::{Context, Syntax, Verb};
use crate::owner::{Caller, Outcome};
use crate::problem::Misuse;
use crate::report::find;

pub(super) const EXTEND: Syntax = Syntax {
    names: &["extend"],
    help: "[ID] grants your last request its budget once more, or that one or a project",
    verb: |command, _| Ok(Box::new(Extend { id: command.id()? })),
};

pub struct Extend {
    pub id: String,
}

impl Verb for Extend {
    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        if let Some(project) = project::named(team, &self.id)? {
            return project::extend(team, caller, project);
        }
        let home = &team.home;
        let id = find::thread(home, &self.id)?;
        let Cap::At(grant) = team.settings.budget.thread else {
            bail!(Misuse(
                "threads have no cap, so there is nothing to extend".into()
            ))
        };
        if Thread::read(home, id)?.cancelled {
            bail!(Misuse(format!(
                "thread {id} was cancelled; send the request again"
            )));
        }
        let thread = Thread::extend(home, id, caller.message())?;
        if team.settings.bridge.is_some() {
            Thread::announce(home, id)?;
        }
        nudge(home, Some(id));

        let cap = grant.times(thread.grants());
        let when = match caller {
            Caller::CommandLine => " at the next tick, or at once under `serve`",
            _ => "",
        };
        let text =
            format!("Thread {id} may now spend {cap}. If its next call fits, it goes on{when}.");
        Ok(Outcome::new(json!({"thread": id, "cap_usd": cap}), text).continuing(id))
    }
}
