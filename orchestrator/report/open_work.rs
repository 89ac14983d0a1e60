//! The runs that an agent has begun and not ended.

use anyhow::Result;

use super::exchange::Exchange;
use crate::journal::History;
use crate::mailbox::{Inbox, Letter};
use crate::name::Name;
use crate::team::Team;

/// What an agent can steer in answer to a message: its own work, and what the owner has asked of
/// any other agent in the same chat.
pub fn around(team: &Team, message: &Letter) -> Result<Vec<Exchange>> {
    let mut open = Vec::new();
    for agent in team.residents() {
        let mut work = of(team, &agent.name)?;
        let is_same_chat = |other: &Letter| {
            other.from == message.from && other.conversation == message.conversation
        };
        work.retain(|it| {
            agent.name == message.to
                || (team.settings.is_channel(&message.from) && is_same_chat(&it.letter))
        });
        open.extend(work);
    }
    open.retain(|other| other.letter != *message);
    open.sort_by_key(|exchange| exchange.at);
    Ok(open)
}

/// A run whose journal can't be read is left out, and `status` says why.
fn of(team: &Team, agent: &Name) -> Result<Vec<Exchange>> {
    let mut open = Vec::new();
    for claim in Inbox::of(&team.home, agent).active()? {
        if let Ok(Some(History { state, .. })) = History::read(&team.home, claim.id)
            && let Some(letter) = state.start.letter()
            && state.ending().is_none()
            && state.start.joined().is_none()
        {
            open.extend(Exchange::of_run(team, letter, &state).ok());
        }
    }
    Ok(open)
}
