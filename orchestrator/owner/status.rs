//! `status`, short enough for a phone.

use anyhow::Result;

use super::command::Syntax;
use super::outcome::Outcome;
use super::verb::Verb;
use crate::report::status::Status;
use crate::team::Team;

pub(super) const STATUS: Syntax = Syntax {
    names: &["status", "approvals"],
    help: "shows who is busy, what waits for you, and any problem",
    verb: |_, _| Ok(Verb::Status),
};

pub(super) fn status(team: &Team) -> Result<Outcome> {
    let status = Status::of(team)?;
    Ok(Outcome::new(status.to_json(team), status.in_words(team)))
}
