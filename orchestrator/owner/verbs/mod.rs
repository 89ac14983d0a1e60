//! The verbs. Each file says what its verbs do, who may use them and how they are typed in a chat.
//!
//! To add one, declare its module here and list its [`Syntax`] in [`COMMANDS`].

pub mod answer;
pub mod ask_back;
pub mod cancel;
pub mod cost;
pub mod decide;
pub mod edit;
pub mod extend;
pub mod history;
mod new;
pub mod pause;
pub mod permissions;
pub mod reminders;
pub mod reply;
pub mod retry;
pub mod status;
pub mod steer;
pub mod take;
pub mod undo;

use super::verb::Syntax;

/// What every chat offers, in the order of `/help`.
pub(super) static COMMANDS: &[Syntax] = &[
    status::STATUS,
    cancel::STOP,
    steer::STEER,
    decide::APPROVE,
    decide::DENY,
    ask_back::ASK,
    permissions::PERMISSIONS,
    answer::QUESTIONS,
    answer::ANSWER,
    reminders::REMINDERS,
    retry::RETRY,
    extend::EXTEND,
    pause::PAUSE,
    pause::RESUME,
    cost::COST,
    history::DIGEST,
    history::THREADS,
    history::PROJECTS,
    history::CHANGES,
    undo::UNDO,
    take::TAKE,
    new::NEW,
];
