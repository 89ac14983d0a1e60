//! What a new worker does before it starts any run.

use crate::mailbox::Inbox;
use crate::run::{self, Engine};
use crate::team::Team;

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
