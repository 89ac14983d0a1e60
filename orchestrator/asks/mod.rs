//! What waits for the owner's word: a tool call or a question that a run is parked on, or a
//! proposal.
//!
//! Only `decide` can approve, and only `owner` calls it. No letter and no tool leads there.

mod ask;
mod background;
mod decision;
mod extent;
mod job;
mod permission;
mod proposal;
mod question;

pub use ask::{Ask, approvals, pending, questions, readable};
pub use background::{Background, LaterCall};
pub use decision::{
    Verdict, Word, all_ids, archive_letter, decide, expire_copy, follows_a_decision, has_gone,
    settled, sweep, times_approved, unknown, withdraw, withdraw_thread, word_on,
};
pub use extent::Extent;
pub use permission::{Covers, Permission};
pub use proposal::Proposal;
pub use question::Question;

/// The most bytes that an approval shows. Nobody could review more.
pub const LARGEST_SUMMARY: usize = 256 << 10;
