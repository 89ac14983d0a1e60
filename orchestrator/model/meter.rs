//! Reckoning what a call used whose reply broke off. The provider's final counts never come, and
//! booking each such call at its worst case would let one outage spend the day's caps.

use std::time::Instant;

use super::assembler::Arrived;
use crate::clock;
use crate::config::{Api, Model, Tokens};

/// A guess that errs towards more tokens, for a server that gives no counts.
pub(super) const BYTES_PER_TOKEN: usize = 3;
/// A model may think without showing it, so the time of a call counts as output at this pace.
const TOKENS_PER_SECOND: f64 = 100.0;
/// The provider writes on for a moment before it notices that nobody reads.
const TOKENS_UNDELIVERED: u64 = 100;

/// Follows one call from the moment that it is sent.
pub(super) struct Meter {
    request_size: usize,
    sent: Instant,
    last_heard: Instant,
    /// This is noted when the reading ends.
    pub arrived: Arrived,
}

impl Meter {
    pub fn start(request_size: usize) -> Self {
        let sent = clock::instant();
        Self {
            request_size,
            sent,
            last_heard: sent,
            arrived: Arrived::default(),
        }
    }

    pub fn note_sign_of_life(&mut self) {
        self.last_heard = clock::instant();
    }

    /// The whole prompt, and as much output as came or could have been written in the time.
    pub fn used(&self, model: &Model) -> Tokens {
        let mut tokens = self.arrived.tokens;
        if tokens.prompt() == 0 {
            tokens.input = guess_tokens(self.request_size);
        }
        let by_time = (self.seconds_at_work(model) * TOKENS_PER_SECOND) as u64;
        let written = guess_tokens(self.arrived.bytes).max(by_time) + TOKENS_UNDELIVERED;
        tokens.output = tokens.output.max(written.min(model.max_tokens.into()));
        tokens
    }

    /// Anthropic sends pings while its model thinks, so silence there is no work. In OpenAI's
    /// formats a model may think in silence, until it begins to write.
    fn seconds_at_work(&self, model: &Model) -> f64 {
        let may_think_in_silence = model.provider.api != Api::Anthropic && self.arrived.bytes == 0;
        let end = if may_think_in_silence {
            clock::instant()
        } else {
            self.last_heard
        };
        (end - self.sent).as_secs_f64()
    }
}

pub(super) fn guess_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}
