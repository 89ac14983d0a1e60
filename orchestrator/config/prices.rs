//! What tokens cost, and the prices of known models.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::money::Usd;

/// The tokens of one call. The three kinds of input don't overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn prompt(self) -> u64 {
        self.input
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }

    pub fn uncached(self) -> Self {
        Self {
            input: self.prompt(),
            output: self.output,
            ..Self::default()
        }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
    long_prompt: Option<Surcharge>,
}

/// For a prompt of more than `above_tokens`, every rate is multiplied by `factor`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Surcharge {
    above_tokens: u64,
    factor: f64,
}

/// The prices that the makers listed in December 2026, for input, output and reading the cache.
/// OpenAI's surcharge on long prompts is taken to be double.
#[rustfmt::skip]
const KNOWN: &[(&str, Price)] = &[
    ("claude-fable-5-2", Price::of(8.0, 40.0, 0.20)),
    ("claude-opus-5-6", Price::of(4.0, 20.0, 0.20)),
    ("claude-opus-5-5", Price::of(4.0, 20.0, 0.20)),
    ("claude-opus-5", Price::of(5.0, 25.0, 0.50)),
    ("claude-opus-4-8", Price::of(5.0, 25.0, 0.50)),
    ("claude-sonnet-5-6", Price::of(2.0, 10.0, 0.10)),
    ("claude-sonnet-5-5", Price::of(2.0, 10.0, 0.10)),
    ("claude-sonnet-5", Price::of(2.0, 10.0, 0.20)),
    ("claude-sonnet-4-6", Price::of(3.0, 15.0, 0.30)),
    ("claude-haiku-5-5", Price::of(0.10, 0.50, 0.01).above(100_000, 5.0)),
    ("claude-haiku-4-5", Price::of(1.0, 5.0, 0.10)),
    ("gpt-6-2-astra", Price::of(8.0, 40.0, 0.40).above(272_000, 2.0)),
    ("gpt-6-2-sol", Price::of(2.0, 10.0, 0.10).above(272_000, 2.0)),
    ("gpt-6-1-terra", Price::of(1.0, 5.0, 0.05).above(272_000, 2.0)),
    ("gpt-6-luna", Price::of(0.10, 0.50, 0.01).above(272_000, 2.0)),
    ("deepseek-v4-pro", Price::of(1.32, 3.96, 1.32)),
    ("deepseek-flash", Price::of(0.30, 1.20, 0.30)),
    ("text-embedding-3-small", Price::of(0.02, 0.0, 0.02)),
    ("text-embedding-3-large", Price::of(0.13, 0.0, 0.13)),
    ("gemini-embedding-001", Price::of(0.15, 0.0, 0.15)),
    ("gemini-embedding-2", Price::of(0.20, 0.0, 0.20)),
    ("gemini-3-8-flash", Price::of(0.75, 3.75, 0.75)),
];

impl Price {
    pub const FREE: Self = Self::of(0.0, 0.0, 0.0);

    /// Every maker that charges for writing to its cache charges a quarter more than for input.
    pub(super) const fn of(input: f64, output: f64, cache_read: f64) -> Self {
        Self {
            input,
            output,
            cache_read,
            cache_write: input * 1.25,
            long_prompt: None,
        }
    }

    const fn above(self, tokens: u64, factor: f64) -> Self {
        Self {
            long_prompt: Some(Surcharge {
                above_tokens: tokens,
                factor,
            }),
            ..self
        }
    }

    pub(super) fn with_cache_write(self, rate: Option<f64>) -> Self {
        Self {
            cache_write: rate.unwrap_or(self.cache_write),
            ..self
        }
    }

    /// The listed price of a model. Routers put the maker in front of its id, and write its version
    /// with a dot.
    pub(super) fn known(model: &str) -> Option<Self> {
        let id = model.rsplit('/').next()?.to_lowercase().replace('.', "-");
        KNOWN
            .iter()
            .find(|(known, _)| *known == id)
            .map(|(_, price)| *price)
    }

    /// The highest of each rate among the known prices and the configured ones.
    pub(super) fn dearest(configured: impl Iterator<Item = Self>) -> Self {
        let mut dearest = Self::FREE;
        for price in KNOWN.iter().map(|(_, price)| *price).chain(configured) {
            dearest.input = dearest.input.max(price.input);
            dearest.output = dearest.output.max(price.output);
            dearest.cache_read = dearest.cache_read.max(price.cache_read);
            dearest.cache_write = dearest.cache_write.max(price.cache_write);
        }
        dearest
    }

    /// Whether this is what the model's maker lists.
    pub fn is_listed_for(&self, model: &str) -> bool {
        Self::known(model) == Some(*self)
    }

    /// What a program that counts at list prices may spend, if the real cost is to stay within
    /// `budget`. It is taken to count a model that it doesn't know as no cheaper than Sonnet.
    pub fn at_list_price(&self, model: &str, budget: Usd) -> Usd {
        let listed = Self::known(model).unwrap_or(Self::of(2.0, 10.0, 0.10));
        let ratio = f64::min(listed.input / self.input, listed.output / self.output);
        Usd::from(f64::from(budget) * ratio.min(1.0))
    }

    pub fn cost(&self, tokens: Tokens) -> Usd {
        let factor = match self.long_prompt {
            Some(surcharge) if tokens.prompt() > surcharge.above_tokens => surcharge.factor,
            _ => 1.0,
        };
        let millionths = tokens.input as f64 * self.input
            + tokens.cache_read as f64 * self.cache_read
            + tokens.cache_write as f64 * self.cache_write
            + tokens.output as f64 * self.output;
        Usd::from(millionths * factor / 1e6)
    }

    /// The most that a call can cost, however its prompt is billed.
    pub fn worst(&self, prompt: u64, output: u32) -> Usd {
        let reply = Tokens {
            output: output.into(),
            ..Tokens::default()
        };
        let as_input = self.cost(Tokens {
            input: prompt,
            ..reply
        });
        let as_cache_write = self.cost(Tokens {
            cache_write: prompt,
            ..reply
        });
        as_input.max(as_cache_write)
    }
}
