//! Making good what a crash, or git, has left undone.

use anyhow::Result;

use crate::home::Home;
use crate::id::Id;
use crate::journal::{Entry, History};
use crate::mailbox::Inbox;
use crate::run::{self, Engine};
use crate::team::Team;
use crate::{asks, store};

/// Puts in place the files that the last worker's runs had journalled when it died. It can't be
/// left to each run, since a run in the other lane may be about to change the same file.
pub fn complete_last_steps(engine: &Engine, team: &Team) {
    for agent in team.residents() {
        let claims = Inbox::of(&team.home, &agent.name).active();
        for claim in claims.unwrap_or_default() {
            // The run's own task meets the same error, and reports it.
            if let Err(error) = run::complete_last_step(engine, claim.id) {
                tracing::debug!("the run {} is left as it is: {error:#}", claim.id);
            }
        }
    }
}

/// Gives an unfinished run its claimed letter again, if git has taken that away. The worker finds
/// it when it next lists the claims, which is safe even while the run is active.
pub fn claim_again(home: &Home, run: Id) -> Result<()> {
    if let Some(History { state, .. }) = History::read(home, run)?
        && state.ending().is_none()
        && let Some(letter) = state.start.letter()
        && let Some(name) = state.start.file()
    {
        let claim = Inbox::of(home, &state.start.agent).claimed(run, name);
        store::create(&claim.path, store::json(letter)?)?;
    }
    Ok(())
}

/// Takes away the questions of a run that has ended, which git may have brought back.
pub fn close_questions(home: &Home, history: &History) -> Result<()> {
    for line in &history.lines {
        if let Entry::Asked { question, .. } = &line.entry {
            asks::withdraw(home, question.id)?;
        }
    }
    Ok(())
}
