//! The runs that an agent has begun and not ended.

use anyhow::Result;

use super::exchange::Exchange;
use crate::journal::History;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::team::Team;

/// The oldest is first. A run whose journal can't be read is left out, and `status` says why.
pub fn of(team: &Team, agent: &Name) -> Result<Vec<Exchange>> {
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
    open.sort_by_key(|exchange| exchange.at);
    Ok(open)
}
