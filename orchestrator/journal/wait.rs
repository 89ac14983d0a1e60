//! What a run or a letter waits for. These types are a stored format.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::History;
use crate::budget::{OverCap, Scope};
use crate::config::ModelId;
use crate::id::{Digest, Id};
use crate::model::Outage;
use crate::name::Name;
use crate::team::{Pauses, Team};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// It waits for the results of handoffs to these agents.
    Results(Vec<Name>),
    /// It waits for the owner's word. Version 1 had only approvals.
    #[serde(rename = "approval")]
    Owner(Asked),
    /// Its letter has joined the run on this one, and will get the same result.
    Joined(Id),
    Cap(OverCap),
    /// Calls in flight have reserved the room that it needs under this cap.
    Crowded(Scope),
    Provider(Outage),
    /// Another call is finding out whether this model is back.
    Trial(ModelId),
    /// The owner must mend something on this machine.
    Repair(String),
    Paused(Name),
    /// Its worker stopped, or handed over to another. Version 1 has a second name for that.
    #[serde(alias = "reload")]
    NextTick,
}

/// What a call has asked the owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asked {
    #[serde(rename = "approval")]
    pub id: Id,
    pub headline: String,
    /// The digest of all that the owner is shown.
    #[serde(rename = "deed")]
    pub digest: Digest,
    #[serde(default)]
    pub wanted: Wanted,
    /// Whether a marked model had a hand in the headline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_marked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    #[default]
    Approval,
    Answer {
        default: Option<String>,
    },
}

impl Asked {
    pub fn is_question(&self) -> bool {
        self.wanted != Wanted::Approval
    }
}

impl Wait {
    /// Whether the files show that the wait is over. The worker and every view go by this. For an
    /// outage or a repair only another try can tell, and results end their wait by arriving.
    pub fn is_over(&self, team: &Team) -> bool {
        match self {
            Self::Owner(Asked { id, .. }) => {
                team.home.decision(*id).exists() || !team.home.approval(*id).exists()
            }
            Self::Joined(run) => History::has_ended(&team.home, *run),
            Self::Cap(over) => over.is_lifted(&team.home, &team.settings),
            Self::Provider(outage) => {
                let mut models = team.settings.all_models();
                let is_still_used = models.any(|model| model.id == outage.model);
                !is_still_used
            }
            Self::Paused(agent) => {
                Pauses::read(&team.home).is_ok_and(|pauses| !pauses.is_paused(agent))
            }
            Self::NextTick => true,
            Self::Results(_) | Self::Crowded(_) | Self::Trial(_) | Self::Repair(_) => false,
        }
    }

    /// Whether it waits for another call of the same worker. The run keeps its lane meanwhile, and
    /// the wait ends with that worker.
    pub fn is_for_another_call(&self) -> bool {
        matches!(self, Self::Crowded(_) | Self::Trial(_))
    }

    /// Whether the owner may have to act. The other waits end in the ordinary course of work.
    pub fn is_hold(&self) -> bool {
        self.is_problem() || matches!(self, Self::Paused(_) | Self::Owner(_))
    }

    /// Whether it is a hold that the owner's own rules didn't ask for.
    pub fn is_problem(&self) -> bool {
        matches!(self, Self::Cap(_) | Self::Provider(_) | Self::Repair(_))
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Results(agents) => {
                let names: Vec<_> = agents.iter().map(Name::as_str).collect();
                write!(f, "waits for {}", names.join(", "))
            }
            Self::Owner(asked @ Asked { id, headline, .. }) if asked.is_question() => write!(
                f,
                "needs your answer to “{headline}”. See `orchestrator questions`, then `answer \
                 {id} TEXT`"
            ),
            Self::Owner(Asked { id, headline, .. }) => write!(
                f,
                "needs approval to {headline}. See `orchestrator approvals`, then `approve {id}` \
                 or `deny`"
            ),
            Self::Joined(run) => write!(f, "has joined {run}, and waits for its result"),
            Self::Cap(over) => over.fmt(f),
            Self::Crowded(scope) => write!(
                f,
                "waits for calls in flight, which have reserved the rest of {scope}"
            ),
            Self::Provider(outage) => outage.fmt(f),
            Self::Trial(model) => write!(
                f,
                "waits while another call finds out whether {model} is back"
            ),
            Self::Repair(cause) => f.write_str(cause),
            Self::Paused(agent) => {
                write!(f, "{agent} is paused, until `orchestrator resume {agent}`")
            }
            Self::NextTick => f.write_str("was stopped, and goes on at the next tick"),
        }
    }
}
