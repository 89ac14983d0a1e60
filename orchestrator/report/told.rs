//! What an agent has lately told the owner, outside any conversation.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use crate::clock::Time;
use crate::mailbox::{Inbox, Kind, Letter};
use crate::name::Name;
use crate::team::{Agent, Team};

const LATELY: Duration = Duration::from_hours(3 * 24);

/// The newest comes first. An agent that works for a group chat is shown none.
pub fn lately(team: &Team, agent: &Agent) -> Result<impl Iterator<Item = (Time, Letter)> + use<>> {
    let inbox = Inbox::of(&team.home, &Name::owner());
    let mut files = inbox.delivered_lately(&agent.name, LATELY)?;
    files.retain(|_| !agent.is_overheard);
    files.sort_by_key(|(at, _)| Reverse(*at));
    Ok(files
        .into_iter()
        .filter_map(move |(at, path)| Some((at, inbox.read(path.as_std_path()).ok()?)))
        .filter(|(_, letter)| letter.conversation.is_none() || letter.kind != Kind::Result))
}
