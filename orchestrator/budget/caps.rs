//! What each cap covers, and how the owner is told of one that holds work. These types are a stored
//! format.

use std::fmt;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::today::Today;
use crate::config::{Cap, Caps, Settings};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{Thread, alert};
use crate::money::Usd;
use crate::name::Name;
use crate::projects::Purse;

/// What a cap covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Day,
    AgentDay(Name),
    Thread(Id),
    /// The day's jobs, heartbeats and projects, with all that they cause.
    Routines,
    /// Every step of a project, over its whole life.
    Project(Name),
}

impl Scope {
    /// The cap that the settings give it. A thread's extensions are not counted here, and a
    /// project's cap is in its plan.
    pub fn cap(&self, caps: Caps) -> Cap {
        match self {
            Self::Day => caps.day,
            Self::AgentDay(_) => caps.agent_day,
            Self::Thread(_) => caps.thread,
            Self::Project(_) => Cap::Unlimited,
            Self::Routines => match caps.day {
                Cap::At(day) => Cap::At(day.half()),
                Cap::Unlimited => Cap::Unlimited,
            },
        }
    }
}

/// A call that doesn't fit under a cap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OverCap {
    pub scope: Scope,
    cap: Usd,
    day: NaiveDate,
    /// Its worst case, if that alone is over the cap, so that waiting won't help.
    never_fits: Option<Usd>,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Day => f.write_str("the team's cap for the day"),
            Self::AgentDay(agent) => write!(f, "{agent}'s cap for the day"),
            Self::Thread(_) => f.write_str("the thread's cap"),
            Self::Routines => f.write_str("the cap for jobs and heartbeats"),
            Self::Project(name) => write!(f, "the budget of the project `{name}`"),
        }
    }
}

impl OverCap {
    pub(super) fn new(scope: Scope, cap: Usd, day: NaiveDate, worst: Usd) -> Self {
        Self {
            scope,
            cap,
            day,
            never_fits: (worst > cap).then_some(worst),
        }
    }

    /// The cause, without the remedy. It is `None` if a single call is too dear, which needs
    /// explaining.
    pub fn cause_alone(&self) -> Option<String> {
        self.never_fits
            .is_none()
            .then(|| format!("its next call could go over its cap of {}", self.cap))
    }

    /// Whether this call can never fit under the cap, while one with the worst case `worst` could.
    pub fn would_only_fit_at(&self, worst: Usd) -> bool {
        self.never_fits.is_some() && worst <= self.cap
    }

    /// Whether a new day, new settings or an extension has lifted it since.
    pub fn is_lifted(&self, home: &Home, settings: &Settings) -> bool {
        if let Scope::Project(name) = &self.scope {
            return Purse::of(home, name)
                .is_ok_and(|purse| purse.is_none_or(|it| it.cap > Cap::At(self.cap)));
        }
        let Cap::At(cap) = self.scope.cap(settings.budget) else {
            return true;
        };
        if let Scope::Thread(id) = self.scope {
            let grants = Thread::read(home, id).map_or(1, |thread| thread.grants());
            return cap.times(grants) > self.cap;
        }
        let today = Today::read(home, settings.timezone);
        let is_new_day = today.is_ok_and(|today| today.date != self.day);
        cap > self.cap || (is_new_day && self.never_fits.is_none())
    }

    /// Whether another try could tell more than [`Self::is_lifted`]. A thread that has spent its
    /// budget stays so, and finding that out again means reading every ledger since it began.
    pub fn is_worth_trying_again(&self, home: &Home) -> bool {
        let is_spent =
            matches!(self.scope, Scope::Thread(_) | Scope::Project(_)) && self.never_fits.is_none();
        !is_spent || !alert::is_told(home, &self.subject())
    }

    /// The subject of its alert, which is the same for every call that this cap holds.
    pub fn subject(&self) -> String {
        let Self {
            scope,
            cap,
            day,
            never_fits,
        } = self;
        // A new day changes nothing for a call that can never fit, so it brings no new notice.
        let day = match never_fits {
            Some(worst) => format!("any day, for a call of {worst}"),
            None => day.to_string(),
        };
        match scope {
            Scope::Day => format!("cap of {cap} on {day}"),
            Scope::AgentDay(agent) => format!("cap of {cap} for {agent} on {day}"),
            Scope::Thread(thread) => format!("cap of {cap} for thread {thread}"),
            Scope::Routines => format!("cap of {cap} for routines on {day}"),
            Scope::Project(name) => format!("cap of {cap} for the project {name}"),
        }
    }
}

impl fmt::Display for OverCap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            scope,
            cap,
            day,
            never_fits,
        } = self;
        let (whose, key) = match scope {
            Scope::Project(name) => {
                return write!(
                    f,
                    "the next call could go over the {cap} that the project `{name}` may spend. \
                     Run `orchestrator extend {name}` to grant its budget once more, or raise \
                     `budget` in its file in shared/projects/"
                );
            }
            Scope::Day => (format!("the team's cap of {cap} for {day}"), "day"),
            Scope::AgentDay(agent) => (format!("{agent}'s cap of {cap} for {day}"), "agent_day"),
            Scope::Thread(thread) => (format!("the cap of {cap} for thread {thread}"), "thread"),
            Scope::Routines => (
                format!(
                    "the {cap} that jobs and heartbeats may spend on {day}, half the day's cap"
                ),
                "day",
            ),
        };
        let raise = format!("raise `{key}` under [budget] in orchestrator.toml");
        match (never_fits, scope) {
            (Some(worst), _) => {
                write!(
                    f,
                    "one call could cost {worst}, more than {whose}. Lower the tier's \
                     `max_tokens`, or {raise}"
                )
            }
            (None, Scope::Thread(thread)) => {
                write!(
                    f,
                    "the next call could go over {whose}. Run `orchestrator extend {thread}` to \
                     go on, or `cancel` to stop"
                )
            }
            (None, _) => write!(
                f,
                "the next call could go over {whose}. Work goes on the next day, or {raise}"
            ),
        }
    }
}
