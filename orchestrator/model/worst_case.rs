//! The most that a request could cost, which is what is reserved before it is sent.

use super::parts::MOST_TOKENS_OF_A_PICTURE;
use super::{Request, Turn};
use crate::config::{CacheLife, Model};
use crate::content::{Content, Picture};
use crate::money::Usd;

/// Room, in tokens, for the markup that a provider puts round a message, and round the tools.
const MESSAGE_MARKUP: u64 = 32;
const TOOL_LIST_MARKUP: u64 = 512;

impl Request<'_> {
    /// The most that this model could charge for it.
    pub fn worst_cost(&self, model: &Model) -> Usd {
        // Only what precedes the mark for an hour can be billed at that rate.
        let for_an_hour = match self.cache_life_at(model) {
            CacheLife::Usual => 0,
            CacheLife::Hour => self.most_tokens_of_tools() + self.lasting as u64 + MESSAGE_MARKUP,
        };
        model
            .price
            .worst_with(for_an_hour, self.most_tokens(model), model.max_tokens)
    }

    /// An upper bound on the prompt's tokens. A token is at least a byte, and what this model has
    /// counted already is known exactly.
    pub fn most_tokens(&self, model: &Model) -> u64 {
        let mut tokens = most_tokens_in(self.system) + self.most_tokens_of_tools();
        for turn in self.turns {
            match turn {
                Turn::User(Content { text, pictures }) => {
                    tokens = tokens.saturating_add(most_tokens_in(text) + most_tokens_of(pictures));
                }
                Turn::Model(reply, outcomes) => {
                    if reply.model == model.id && !reply.uncounted {
                        tokens = reply.tokens.prompt();
                    }
                    let said = most_tokens_in(&reply.raw.to_string()).max(reply.tokens.output);
                    tokens = tokens.saturating_add(said);
                    for outcome in outcomes {
                        let told =
                            most_tokens_in(&outcome.text) + most_tokens_of(&outcome.pictures);
                        tokens = tokens.saturating_add(told);
                    }
                }
            }
        }
        tokens
    }

    fn most_tokens_of_tools(&self) -> u64 {
        let mut tokens = 0;
        if !self.tools.is_empty() {
            tokens += TOOL_LIST_MARKUP;
        }
        for tool in self.tools {
            tokens += most_tokens_in(&tool.description);
            tokens += tool.parameters.bytes() as u64 + MESSAGE_MARKUP;
        }
        tokens
    }
}

fn most_tokens_in(message: &str) -> u64 {
    message.len() as u64 + MESSAGE_MARKUP
}

fn most_tokens_of(pictures: &[Picture]) -> u64 {
    pictures.len() as u64 * MOST_TOKENS_OF_A_PICTURE
}
