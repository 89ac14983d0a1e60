//! `ask`: asking an agent about its approval, before deciding.

use anyhow::{Result, bail};
use serde_json::json;

use super::steer::owners_words;
use crate::asks::{self, Ask};
use crate::id::Id;
use crate::mailbox::Steer;
use crate::outside::Mark;
use crate::owner::request::{post_as, request};
use crate::owner::verb::{Context, Rules, Syntax, Verb};
use crate::owner::which_approval;
use crate::owner::{Caller, Outcome};
use crate::problem::Misuse;
use crate::report::find;
use crate::steering;
use crate::team::Team;

pub(super) const ASK: Syntax = Syntax {
    names: &["ask"],
    help: "[ID] TEXT asks the agent about it first",
    verb: |command, chat| {
        let (id, text) = which_approval::split(chat, command.named, command.rest)?;
        let text = text.into();
        Ok(Box::new(AskBack { id, text }))
    },
};

/// The approval stays open.
pub struct AskBack {
    pub id: String,
    pub text: String,
}

impl Verb for AskBack {
    fn rules(&self) -> Rules {
        Rules::STRICT.concerning_other_hosts()
    }

    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let id = find::approval(&team.home, &self.id)?;
        let Some(ask) = asks::approvals(&team.home)?.find(|ask| ask.id == id) else {
            bail!(Misuse(match asks::settled(&team.home, id)? {
                Some(settled) => format!("{id} {}", settled.fate),
                None => format!("{id} is no approval that waits"),
            }));
        };
        let question = Steer {
            about: Some(id),
            ..owners_words(team, caller, &self.text)?
        };
        let thread = if ask.proposal.is_some() {
            ask_about_proposal(team, &ask, question)?
        } else {
            steering::steer(team, ask.thread, question)?;
            ask.thread
        };
        let when = match caller {
            Caller::CommandLine => {
                " It answers to your inbox at the next tick, or at once under `serve`."
            }
            _ => "",
        };
        let text = format!(
            "{} is asked.{when} Nothing is decided until you use `orchestrator approve {id}` or \
             `orchestrator deny {id}`.",
            ask.agent
        );
        let json = json!({"id": id, "agent": ask.agent, "thread": thread});
        Ok(Outcome::new(json, text).continuing(thread))
    }
}

/// No run waits for a proposal, so the question is a new request. Returns its id.
fn ask_about_proposal(team: &Team, ask: &Ask, question: Steer) -> Result<Id> {
    let agent = team.find(ask.agent.as_str()).map_err(Misuse)?;
    let text = format!(
        "{}\n\nThat is about this proposal of yours, which I have not decided yet: {}",
        question.text, ask.summary
    );
    let mark = ask.background.outside.as_ref().map(Mark::new);
    let (id, _) = post_as(
        team,
        question.id,
        request(team, agent, &text).marked(mark.as_ref()),
    )?;
    Ok(id)
}
