//! Everything that the owner can do, whichever edge they do it through: post a request, or
//! [`apply`] a [`Verb`]. An edge only parses what was typed and shows the [`Outcome`].
//!
//! Each verb has a file, which also says how it is typed in a chat. A new one is named in `verb.rs`,
//! by its variant and its arm, and in `COMMANDS` in `command.rs`.

mod answer;
mod ask_back;
mod broadcast;
mod caller;
mod cancel;
mod chat;
mod command;
mod cost;
mod decide;
mod edit;
mod extend;
mod extent;
mod history;
mod new;
mod outcome;
mod pause;
mod permissions;
mod project;
mod reminders;
mod reply;
mod request;
mod respell;
mod retry;
mod say;
mod slip;
mod status;
mod steer;
mod take;
mod undo;
mod verb;
mod which_approval;
mod words;

pub use answer::{asked_in, question_answered_by};
pub use broadcast::broadcast;
pub use caller::Caller;
pub use cancel::dismiss;
pub use chat::{Chat, Partners, Shown};
pub use command::Command;
pub use cost::{DEFAULT_COST_DAYS, MOST_DAYS};
pub use decide::decide;
pub use edit::{Clash, OwnFile};
pub use history::DEFAULT_DIGEST_DAYS;
pub use outcome::Outcome;
pub use reply::follow_up;
pub use request::{post, post_as, request};
pub use respell::in_chat_form;
pub use say::{Author, Quote};
pub use verb::{Verb, apply};
