//! What waits for the owner's word: a tool call or a question that a run is parked on, or a
//! proposal.
//!
//! Only `decide` can approve, and only `owner` calls it. No letter and no tool leads
//! there.

mod ask;
mod decision;
mod job;
mod proposal;
mod question;

pub use ask::{Ask, approvals, pending, questions, readable};
pub use decision::{
    Verdict, all_ids, archive_letter, decide, expire_copy, follows_a_decision, has_gone, settled,
    sweep, unknown, verdict, withdraw, withdraw_thread,
};
pub use proposal::Proposal;
pub use question::Question;

/// The most bytes that an approval shows. Nobody could review more.
pub const LARGEST_SUMMARY: usize = 256 << 10;
