//! Why the last tick left letters in an agent's inbox. They have no journal yet to say so.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{History, Wait};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::store::{self, V1};

#[derive(Serialize, Deserialize)]
struct Holds {
    v: V1,
    waits: Vec<Wait>,
}

/// The next tick writes them again, so a damaged file counts as none.
pub fn read(home: &Home, agent: &Name) -> Vec<Wait> {
    store::load::<Holds>(&home.holds(agent))
        .ok()
        .flatten()
        .map(|holds| holds.waits)
        .unwrap_or_default()
}

/// What holds a letter that another process works on, or a handoff that it waits for.
pub fn on(home: &Home, agent: &Name, letter: Id) -> Result<Option<Wait>> {
    let Some(History { state, .. }) = History::read(home, letter)? else {
        let on_letters = read(home, agent)
            .into_iter()
            .rfind(|hold| !matches!(hold, Wait::Approval(_)));
        return Ok(on_letters.filter(|_| !Inbox::of(home, agent).is_attended()));
    };
    for (_, handoff) in state.handoffs() {
        if let Some(hold) = on(home, &handoff.to, handoff.letter)? {
            return Ok(Some(hold));
        }
    }
    Ok(state.wait.filter(Wait::is_hold))
}

pub fn write(home: &Home, agent: &Name, waits: &[Wait]) -> Result<()> {
    match waits {
        [] => store::remove(&home.holds(agent)),
        _ if read(home, agent) == waits => Ok(()),
        _ => store::replace(
            &home.holds(agent),
            store::json(&Holds {
                v: V1,
                waits: waits.to_vec(),
            })?,
        ),
    }
}
