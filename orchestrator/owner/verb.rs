//! What a verb is, and who may use one.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Caller, Chat, Command, Outcome};
use crate::problem::Misuse;
use crate::team::Team;

/// Something that the owner does. Its ids and names are as they were typed. No verb calls a model.
pub trait Verb {
    fn rules(&self) -> Rules {
        Rules::STRICT
    }

    fn run(&self, context: Context<'_>) -> Result<Outcome>;
}

pub type AnyVerb<'a> = Box<dyn Verb + 'a>;

/// An edge can't make one, so it can run a verb only through [`apply`].
pub struct Context<'a> {
    pub(super) team: &'a Arc<Team>,
    pub(super) caller: Caller,
}

/// What the edges must know of a verb.
#[derive(Clone, Copy)]
pub struct Rules {
    /// A model never answers for the owner, and never lifts a limit that the owner has set.
    is_open_to_models: bool,
    /// Whether it needs none of the owner's rules and caps, so that wrong settings don't stop it.
    pub works_without_settings: bool,
    /// Whether it interrupts work that may be on another host, which should then hear of it at once.
    pub concerns_other_hosts: bool,
}

/// How a verb is typed in a chat.
pub(super) struct Syntax {
    /// Its name, and then any others that mean the same.
    pub names: &'static [&'static str],
    /// Its line in `/help`, after the name.
    pub help: &'static str,
    pub verb: for<'a> fn(&'a Command<'a>, &'a Chat<'a>) -> Result<AnyVerb<'a>>,
}

pub fn apply(team: &Arc<Team>, caller: Caller, verb: &dyn Verb) -> Result<Outcome> {
    if caller == Caller::McpClient && !verb.rules().is_open_to_models {
        bail!(Misuse(
            "only the owner can approve, deny, answer, extend or resume. Ask them to do it in \
             a chat, on the page or on the command line"
                .into()
        ));
    }
    verb.run(Context { team, caller })
}

impl Rules {
    /// It is the owner's alone, and needs valid settings.
    pub(super) const STRICT: Self = Self {
        is_open_to_models: false,
        works_without_settings: false,
        concerns_other_hosts: false,
    };

    /// It changes nothing.
    pub(super) const FOR_LOOKING: Self = Self::STRICT.open_to_models().without_settings();

    pub(super) const fn open_to_models(mut self) -> Self {
        self.is_open_to_models = true;
        self
    }

    pub(super) const fn without_settings(mut self) -> Self {
        self.works_without_settings = true;
        self
    }

    pub(super) const fn concerning_other_hosts(mut self) -> Self {
        self.concerns_other_hosts = true;
        self
    }
}
