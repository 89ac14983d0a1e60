//! `status`, short enough for a phone.

use anyhow::Result;

use crate::owner::Outcome;
use crate::owner::verb::{Context, Rules, Syntax, Verb};
use crate::report::status::Status;

pub(super) const STATUS: Syntax = Syntax {
    names: &["status", "approvals"],
    help: "shows who is busy, what waits for you, and any problem",
    verb: |_, _| Ok(Box::new(ShowStatus)),
};

pub struct ShowStatus;

impl Verb for ShowStatus {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let status = Status::of(team)?;
        Ok(Outcome::new(status.to_json(team), status.in_words(team)))
    }
}
