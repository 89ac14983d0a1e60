//! How far a yes goes. This type is a stored format.

use serde::{Deserialize, Serialize};

use super::Ask;
use crate::problem::Misuse;
use crate::text::{self, Subject};

/// After so many approvals of the same thing, a permission is offered.
const APPROVALS_BEFORE_OFFER: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    #[default]
    Once,
    /// The later calls of the step too, as they were shown.
    Step,
    /// A permission for that very call.
    Always,
    /// A permission for the calls that match this pattern.
    Like(String),
}

impl Extent {
    pub fn is_once(&self) -> bool {
        *self == Self::Once
    }

    /// Refuses an extent that means nothing for this ask.
    pub(super) fn check(&self, ask: &Ask) -> Result<(), Misuse> {
        let cause = match (self, &ask.subject) {
            (Self::Once | Self::Step, _) => return Ok(()),
            _ if ask.proposal.is_some() => {
                "a proposal is applied once, so approve it with no `--always` or `--like`".into()
            }
            (Self::Always, _) => return Ok(()),
            (Self::Like(_), None) => {
                format!(
                    "`{}` takes no pattern. `--always` allows this very call",
                    ask.tool
                )
            }
            (Self::Like(pattern), Some(subject)) if subject.is_like(pattern) => return Ok(()),
            (Self::Like(pattern), Some(subject)) => format!(
                "“{pattern}” doesn't match this call, which is “{}”. `*` stands for any text but a \
                 second command, a redirection or a substitution. In a shell, put the pattern in \
                 quotes",
                text::gist(subject.text(), 200)
            ),
        };
        Err(Misuse(cause))
    }
}

impl Ask {
    /// The wider ways to approve it that are worth a button, each with its label.
    pub fn wider_extents(&self) -> Vec<(String, Extent)> {
        let mut extents = Vec::new();
        if self.is_question() || self.proposal.is_some() {
            return extents;
        }
        if self.calls_in_step() > 1 {
            let label = format!("Approve all {}", self.calls_in_step());
            extents.push((label, Extent::Step));
        }
        extents.push(("Always allow this".into(), Extent::Always));
        if let Some(pattern) = self.likely_pattern() {
            extents.push((format!("Always: {pattern}"), Extent::Like(pattern)));
        }
        extents
    }

    pub fn likely_pattern(&self) -> Option<String> {
        self.subject.as_ref().and_then(Subject::likely_pattern)
    }

    /// The sentences that offer more than one yes, where that would help.
    pub fn offers(&self) -> Vec<String> {
        let id = self.id;
        let mut offers = Vec::new();
        if self.calls_in_step() > 1 {
            offers.push(format!(
                "`orchestrator approve {id} --step` approves all {} calls, up to the first that \
                 fails.",
                self.calls_in_step()
            ));
        }
        if let Some(permission) = self.background.suspended_permission {
            offers.push(format!(
                "Your permission {permission} doesn't hold after outside text. One that you give \
                 with `orchestrator approve {id} --always` does."
            ));
        }
        let times = self.background.times_approved;
        if self.has_earned_offer() {
            offers.push(format!(
                "You have approved this {times} times. With `orchestrator approve {id} --always` \
                 it asks no more."
            ));
        }
        offers
    }

    pub fn has_earned_offer(&self) -> bool {
        self.background.times_approved >= APPROVALS_BEFORE_OFFER
    }

    fn calls_in_step(&self) -> usize {
        1 + self.background.approved_with_step().count()
    }
}
