//! Everything that the owner can do, whichever edge they do it through: post a request, or
//! [`apply`] a [`Verb`]. An edge only parses what was typed and shows the [`Outcome`].

mod broadcast;
mod caller;
mod chat;
mod command;
mod extent;
mod outcome;
mod project;
mod request;
mod respell;
mod say;
mod slip;
mod verb;
pub mod verbs;
mod which_approval;
mod words;

pub use broadcast::broadcast;
pub use caller::Caller;
pub use chat::{Chat, Partners, Shown};
pub use command::Command;
pub use outcome::Outcome;
pub use request::{post, post_as, request};
pub use respell::in_chat_form;
pub use say::{Author, Quote};
pub use verb::{Verb, apply};
pub use verbs::answer::{asked_in, question_answered_by};
pub use verbs::cancel::follow_cancel;
pub use verbs::cost::{DEFAULT_COST_DAYS, MOST_DAYS};
pub use verbs::decide::decide;
pub use verbs::edit::{Clash, OwnFile};
pub use verbs::history::DEFAULT_DIGEST_DAYS;
pub use verbs::reply::follow_up;
