//! Inboxes, and the moves of a letter through them. `docs/architecture.md` has the table of states.

mod abroad;
pub mod alert;
mod census;
mod delivery;
mod files;
mod gather;
mod git;
mod inbox;
mod letter;
pub mod link;
mod listing;
mod method;
mod moves;
pub mod once;
pub mod parse;
mod reminder;
mod repo;
mod slot;
mod steer;
mod tally;
mod thread;

pub use abroad::Abroad;
pub use delivery::{Posted, deliver, is_delivered_reply, is_named_as_from};
pub use files::{Filed, Pending};
pub use git::{id_in_git, is_git_at_work, keep_open_letters_out_of_git};
pub use inbox::Inbox;
pub use letter::{Kind, Letter, Priority, Status, changes_in_words};
pub use listing::{Item, Letters, Page};
pub use method::{Gathering, Method, Trial};
pub use parse::Unreadable;
pub use reminder::Reminder;
pub use repo::Repo;
pub use slot::{Routine, Slot};
pub use steer::Steer;
pub use tally::{Announcement, Share, Tally};
pub use thread::Thread;
