//! What the owner needs to know to judge an approval. These types are a stored format.

use serde::{Deserialize, Serialize};

use crate::id::{Digest, Id};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Background {
    /// The request that began the thread.
    pub request: String,
    /// What the agent was asked to do for it, if that is another letter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// What the model said beside the call.
    pub reason: String,
    /// The calls of the step before this one, each with what it gave.
    pub earlier: Vec<String>,
    pub later: Vec<LaterCall>,
    /// Where the run's outside mark came from.
    pub outside: Option<String>,
    /// How often the owner has lately approved the very same thing.
    pub times_approved: usize,
    /// A permission that would cover the call, but for the mark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspended_permission: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaterCall {
    /// Its place in the model's reply.
    pub call: usize,
    /// All that its own approval would show, or else one line.
    pub summary: String,
    /// Whether it is shown whole, and so is approved with the step.
    pub asks: bool,
}

impl Background {
    /// The later calls that approving the step approves, each with the digest of what was shown.
    pub fn approved_with_step(&self) -> impl Iterator<Item = (usize, Digest)> {
        let asking = self.later.iter().filter(|later| later.asks);
        asking.map(|later| (later.call, Digest::of(&later.summary)))
    }

    /// Each part is a title of the runtime's, and items that a model may have written. So a view
    /// must set the items off, each by itself.
    pub fn parts(&self) -> Vec<(&'static str, Vec<String>)> {
        let later = self
            .later
            .iter()
            .map(|later| later.summary.trim_end().into());
        let mut parts = vec![
            ("Its reason:", vec![self.reason.clone()]),
            ("For the request:", vec![self.request.clone()]),
            ("Its own part of that:", Vec::from_iter(self.task.clone())),
            (
                "⚠ Outside text may have led it to this. It had read:",
                Vec::from_iter(self.outside.clone()),
            ),
            ("Earlier in this step:", self.earlier.clone()),
            ("Later in this step, unless this fails:", later.collect()),
        ];
        parts.retain(|(_, items)| items.iter().any(|item| !item.is_empty()));
        parts
    }
}
