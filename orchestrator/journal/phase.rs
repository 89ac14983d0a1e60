//! What a run has to do next, and how far each of its calls has got.

use super::ending::Ending;
use super::entry::Child;
use super::start::SkillRun;
use super::wait::Asked;
use crate::clock::Time;
use crate::id::{Digest, Id};
use crate::model::{Outcome, Reply};
use crate::name::Name;

#[derive(Debug)]
pub enum Phase {
    /// A skill's probe is next.
    NeedsProbe(SkillRun),
    /// The skill's policy objects to what the probe found, for this reason.
    BlockedByPolicy(String),
    /// The model is next.
    Ready,
    /// The reply's calls are being answered. There is one `Progress` for each.
    AnsweringCalls(Reply, Vec<Progress>),
    /// The reply has no calls to run: it is the answer, or something is wrong with it.
    FinalReply(Reply),
    /// The run has outgrown its context. `failures` counts the summaries that have failed since.
    NeedsSummary {
        failures: u32,
    },
    Finished(Ending),
}

/// How far one call has got.
#[derive(Clone, Debug)]
pub enum Progress {
    New,
    Asked(Asked),
    /// The owner has allowed what they were shown, which has this digest.
    Approved(Digest),
    /// The call has reached outside, and has no outcome on record.
    Begun,
    Sent(Handoff),
    Delegated(Child),
    Done(Outcome),
}

/// A request to another agent, whose result a call waits for.
#[derive(Clone, Debug)]
pub struct Handoff {
    pub letter: Id,
    pub to: Name,
    /// Whether its result is to be the run's own.
    pub forward: bool,
    /// When its deadline began to run.
    pub since: Time,
}

impl Progress {
    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::Done(outcome) => Some(outcome),
            _ => None,
        }
    }
}
