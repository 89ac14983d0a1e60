//! `/new`: starting a conversation afresh.

use anyhow::Result;

use crate::memory::conversation::{self, Conversation};
use crate::owner::verb::{Context, Rules, Syntax, Verb};
use crate::owner::{Chat, Outcome};
use crate::team::Agent;

pub(super) const NEW: Syntax = Syntax {
    names: &["new"],
    help: "starts afresh",
    verb: |command, chat| {
        Ok(Box::new(New {
            chat,
            named: command.named,
            first_request: command.rest,
        }))
    },
};

/// Starts afresh with the agent that was named, or else with everyone who has talked in this chat.
/// The outcome has no text, since each agent answers for itself.
struct New<'a> {
    chat: &'a Chat<'a>,
    named: Option<&'a Agent>,
    first_request: &'a str,
}

impl Verb for New<'_> {
    fn rules(&self) -> Rules {
        Rules::STRICT.open_to_models()
    }

    fn run(&self, _: Context<'_>) -> Result<Outcome> {
        let Self {
            chat,
            named,
            first_request,
        } = *self;
        let addressee = named.unwrap_or(chat.agent);
        let mut agents = chat.agents(named);
        agents.retain(|agent| has_talked(chat, agent));
        if agents.is_empty() {
            agents.push(addressee);
        }
        let mut outcome = Outcome::default();
        for agent in agents {
            outcome.threads.push(chat.ask(agent, conversation::NEW)?);
        }
        if !first_request.is_empty() {
            outcome.threads.push(chat.ask(addressee, first_request)?);
        }
        Ok(outcome)
    }
}

fn has_talked(chat: &Chat<'_>, agent: &Agent) -> bool {
    Conversation::named(&chat.team.home, &agent.name, &chat.conversation)
        .messages()
        .is_ok_and(|messages| !messages.is_empty())
}
