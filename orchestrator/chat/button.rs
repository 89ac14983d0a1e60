//! Buttons under an approval or a question. Each names its own, so a press can decide no other.

use std::fmt;

use crate::asks::{Ask, Extent};
use crate::id::Id;
use crate::text;

/// Longer labels are refused by Slack, and don't fit on a phone.
const LONGEST_LABEL: usize = 60;

#[derive(Clone)]
pub struct Button {
    pub label: String,
    pub action: Action,
}

/// As text it fits the 64 bytes that Telegram allows.
#[derive(Clone, Copy)]
pub enum Action {
    Approve(Id),
    ApproveStep(Id),
    Always(Id),
    /// The pattern is the one that the approval offers.
    Like(Id),
    Deny(Id),
    /// A question, and the place of one of its options.
    Choose(Id, usize),
}

impl Button {
    pub fn all_for(ask: &Ask) -> Vec<Self> {
        let button = |label: &str, action| Self {
            label: text::gist(label, LONGEST_LABEL),
            action,
        };
        let Some(question) = &ask.question else {
            let mut buttons = vec![
                button("Approve", Action::Approve(ask.id)),
                button("Deny", Action::Deny(ask.id)),
            ];
            for (label, extent) in ask.wider_extents() {
                // A pattern that is cut short would allow what the owner has not seen.
                if label.chars().count() <= LONGEST_LABEL {
                    buttons.push(button(&label, Action::approving(ask.id, &extent)));
                }
            }
            return buttons;
        };
        let options = question.options.iter().enumerate();
        options
            .map(|(place, option)| button(option, Action::Choose(ask.id, place)))
            .collect()
    }
}

impl Action {
    fn approving(id: Id, extent: &Extent) -> Self {
        match extent {
            Extent::Once => Self::Approve(id),
            Extent::Step => Self::ApproveStep(id),
            Extent::Always => Self::Always(id),
            Extent::Like(_) => Self::Like(id),
        }
    }

    pub fn parse(data: &str) -> Option<Self> {
        match data.split(' ').collect::<Vec<_>>()[..] {
            ["approve", id] => Some(Self::Approve(id.parse().ok()?)),
            ["step", id] => Some(Self::ApproveStep(id.parse().ok()?)),
            ["always", id] => Some(Self::Always(id.parse().ok()?)),
            ["like", id] => Some(Self::Like(id.parse().ok()?)),
            ["deny", id] => Some(Self::Deny(id.parse().ok()?)),
            ["choose", id, place] => Some(Self::Choose(id.parse().ok()?, place.parse().ok()?)),
            _ => None,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Approve(id) => write!(f, "approve {id}"),
            Self::ApproveStep(id) => write!(f, "step {id}"),
            Self::Always(id) => write!(f, "always {id}"),
            Self::Like(id) => write!(f, "like {id}"),
            Self::Deny(id) => write!(f, "deny {id}"),
            Self::Choose(id, place) => write!(f, "choose {id} {place}"),
        }
    }
}
