//! Small changes to a request, for a server that says why it can't take the usual one.

use super::{Fault, FaultKind, Next, Request, Trouble};
use crate::config::{Api, Model, ModelId};

/// With less room than this a reply is of little use, and the prompt has to give way.
const FEWEST_TOKENS: u32 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adjustment {
    HalveMaxTokens,
    NoCacheLife,
    NoPictures,
    NoReasoning,
    NoStreamOptions,
}

/// What a caller has learnt of each model. A refused request is free, so this is never stored.
#[derive(Default)]
pub struct Adjustments(Vec<(ModelId, Adjustment)>);

impl Adjustments {
    /// The model as it is to be called.
    pub fn applied_to(&self, model: &Model) -> Model {
        let mut adjusted = model.clone();
        for (_, adjustment) in self.0.iter().filter(|(id, _)| *id == model.id) {
            adjustment.make(&mut adjusted);
        }
        adjusted
    }

    /// Returns `None` if a new adjustment makes another call worth it, and otherwise the fault.
    pub fn learn_from(
        &mut self,
        fault: Fault,
        model: &Model,
        request: Request<'_>,
    ) -> Option<Fault> {
        let adjustment = match fault.kind.next() {
            Next::Adjust(adjustment) => adjustment,
            // Compatible servers have no common words for refusing a cache's life, and some give
            // none.
            _ if fault.kind == FaultKind::Unexplained && !request.cache_life.is_usual() => {
                Adjustment::NoCacheLife
            }
            _ => return Some(fault),
        };
        if !adjustment.can_be_made(&self.applied_to(model)) {
            let kind = adjustment.otherwise();
            return Some(Fault { kind, ..fault });
        }
        self.0.push((model.id.clone(), adjustment));
        None
    }
}

impl Adjustment {
    fn can_be_made(self, model: &Model) -> bool {
        let is_chat = model.provider.api == Api::OpenAi;
        match self {
            Self::HalveMaxTokens => model.max_tokens / 2 >= FEWEST_TOKENS,
            Self::NoCacheLife => model.provider.takes_cache_life,
            Self::NoPictures => model.can_see,
            // An effort that the owner has chosen is not ours to drop.
            Self::NoReasoning => is_chat && model.effort.is_none(),
            Self::NoStreamOptions => is_chat && model.provider.takes_stream_options,
        }
    }

    fn make(self, model: &mut Model) {
        match self {
            Self::HalveMaxTokens => model.max_tokens = model.max_tokens.div_ceil(2),
            Self::NoCacheLife => model.provider.takes_cache_life = false,
            Self::NoPictures => model.can_see = false,
            Self::NoReasoning => model.effort = Some("none".into()),
            Self::NoStreamOptions => model.provider.takes_stream_options = false,
        }
    }

    /// What the fault amounts to if the adjustment can't be made.
    fn otherwise(self) -> FaultKind {
        match self {
            Self::HalveMaxTokens => FaultKind::TooLong,
            Self::NoReasoning => FaultKind::Provider(Trouble::NeedsResponses),
            Self::NoCacheLife | Self::NoPictures | Self::NoStreamOptions => FaultKind::Unexplained,
        }
    }
}
