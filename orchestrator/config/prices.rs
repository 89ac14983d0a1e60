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
    /// How much of `cache_write` is kept for an hour, which costs more.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_1h: u64,
    pub output: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// For how long a provider keeps the start of a prompt after its last use. This type is a stored
/// format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CacheLife {
    /// The provider's own choice, which at Anthropic is five minutes.
    #[default]
    Usual,
    Hour,
}

impl CacheLife {
    pub fn is_usual(&self) -> bool {
        *self == Self::Usual
    }
}

impl Tokens {
    /// Takes counts as OpenAI gives them, where the prompt's includes those of the cache.
    pub fn within_prompt(prompt: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let cache_read = cache_read.min(prompt);
        let cache_write = cache_write.min(prompt - cache_read);
        Self {
            input: prompt - cache_read - cache_write,
            cache_read,
            cache_write,
            cache_write_1h: 0,
            output,
        }
    }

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
        self.cache_write_1h = self.cache_write_1h.saturating_add(other.cache_write_1h);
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
    /// What every rate is multiplied by if a workspace keeps its calls within the US.
    us_factor: f64,
}

/// For a prompt of more than `above_tokens`, the rates for input and output are multiplied.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Surcharge {
    above_tokens: u64,
    input: f64,
    output: f64,
}

/// The prices that the makers listed in December 2026, for input, output and reading the cache.
#[rustfmt::skip]
const KNOWN: &[(&str, Price)] = &[
    ("claude-fable-5-2", Price::claude(8.0, 40.0, 0.20)),
    ("claude-fable-5-1", Price::claude(10.0, 50.0, 0.25)),
    ("claude-fable-5", Price::claude(10.0, 50.0, 1.0)),
    ("claude-opus-5-6", Price::claude(4.0, 20.0, 0.20)),
    ("claude-opus-5-5", Price::claude(4.0, 20.0, 0.20)),
    ("claude-opus-5", Price::claude(5.0, 25.0, 0.50)),
    ("claude-opus-4-8", Price::claude(5.0, 25.0, 0.50)),
    ("claude-opus-4-7", Price::claude(5.0, 25.0, 0.50)),
    ("claude-opus-4-6", Price::claude(5.0, 25.0, 0.50)),
    ("claude-sonnet-5-6", Price::claude(2.0, 10.0, 0.10)),
    ("claude-sonnet-5-5", Price::claude(2.0, 10.0, 0.10)),
    ("claude-sonnet-5", Price::claude(2.0, 10.0, 0.20)),
    ("claude-sonnet-4-6", Price::claude(3.0, 15.0, 0.30)),
    ("claude-haiku-5-5", Price::claude(0.10, 0.50, 0.01).above(100_000, 5.0, 5.0)),
    ("claude-haiku-4-5", Price::of(1.0, 5.0, 0.10)),
    ("gpt-6-3-astra", Price::gpt(8.0, 40.0, 0.40)),
    ("gpt-6-2-astra", Price::gpt(8.0, 40.0, 0.40)),
    ("gpt-6-astra", Price::gpt(10.0, 50.0, 1.0)),
    ("gpt-6-2-sol", Price::gpt(2.0, 10.0, 0.10)),
    ("gpt-6-1-sol", Price::gpt(2.0, 10.0, 0.10)),
    ("gpt-6-sol", Price::gpt(2.0, 10.0, 0.20)),
    ("gpt-6-1-terra", Price::gpt(1.0, 5.0, 0.05)),
    ("gpt-6-luna", Price::gpt(0.10, 0.50, 0.01)),
    ("deepseek-v4-pro", Price::of(1.32, 3.96, 0.044)),
    ("deepseek-flash", Price::of(0.30, 1.20, 0.006)),
    ("gemini-4-carbon", Price::of(4.0, 20.0, 0.20)),
    ("gemini-4-neon", Price::of(3.0, 15.0, 0.15)),
    ("gemini-4-hydrogen", Price::of(1.5, 7.5, 0.075)),
    ("gemini-3-8-flash", Price::of(0.75, 3.75, 0.075)),
    ("text-embedding-3-small", Price::of(0.02, 0.0, 0.02)),
    ("text-embedding-3-large", Price::of(0.13, 0.0, 0.13)),
    ("gemini-embedding-001", Price::of(0.15, 0.0, 0.15)),
    ("gemini-embedding-2", Price::of(0.20, 0.0, 0.20)),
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
            us_factor: 1.0,
        }
    }

    const fn claude(input: f64, output: f64, cache_read: f64) -> Self {
        Self {
            us_factor: 1.1,
            ..Self::of(input, output, cache_read)
        }
    }

    const fn gpt(input: f64, output: f64, cache_read: f64) -> Self {
        Self::of(input, output, cache_read).above(272_000, 2.0, 1.5)
    }

    const fn above(self, tokens: u64, input: f64, output: f64) -> Self {
        Self {
            long_prompt: Some(Surcharge {
                above_tokens: tokens,
                input,
                output,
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
        // Bedrock writes `us.anthropic.claude-haiku-4-5-20251001-v1:0`.
        let id = id.split("anthropic-").last()?.trim_end_matches("-v1:0");
        KNOWN
            .iter()
            .find(|(known, _)| id.strip_prefix(known).is_some_and(is_date_or_nothing))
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
            dearest.us_factor = dearest.us_factor.max(price.us_factor);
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
        let for_an_hour = tokens.cache_write_1h.min(tokens.cache_write);
        let mut for_input = tokens.input as f64 * self.input
            + tokens.cache_read as f64 * self.cache_read
            + (tokens.cache_write - for_an_hour) as f64 * self.cache_write
            + for_an_hour as f64 * self.cache_write_1h();
        let mut for_output = tokens.output as f64 * self.output;
        if let Some(surcharge) = self.long_prompt
            && tokens.prompt() > surcharge.above_tokens
        {
            for_input *= surcharge.input;
            for_output *= surcharge.output;
        }
        Usd::from((for_input + for_output) / 1e6)
    }

    /// The rate for a write that is kept for an hour: twice that for input, and never less than
    /// that for a shorter write.
    fn cache_write_1h(&self) -> f64 {
        self.cache_write.max(self.input * 2.0)
    }

    /// The cost for a workspace that keeps its calls within the US.
    pub fn in_the_us(&self, tokens: Tokens) -> Usd {
        Usd::from(f64::from(self.cost(tokens)) * self.us_factor)
    }

    /// The most that a call can cost, wherever it runs and however its prompt is billed.
    pub fn worst(&self, prompt: u64, output: u32) -> Usd {
        self.worst_with(0, prompt, output)
    }

    /// Like [`Self::worst`], for a call that asks to keep so many of its prompt's tokens for an hour.
    pub fn worst_with(&self, for_an_hour: u64, prompt: u64, output: u32) -> Usd {
        let reply = Tokens {
            output: output.into(),
            ..Tokens::default()
        };
        let as_input = self.in_the_us(Tokens {
            input: prompt,
            ..reply
        });
        let as_cache_write = self.in_the_us(Tokens {
            cache_write: prompt,
            cache_write_1h: for_an_hour,
            ..reply
        });
        as_input.max(as_cache_write)
    }
}

/// Whether the end of an id only picks a snapshot, like `-0813`, `@20251001` or `-2026-04-23`.
fn is_date_or_nothing(end: &str) -> bool {
    let digits = end.replace(['-', '@'], "");
    let is_date = [4, 8].contains(&digits.len()) && digits.chars().all(|c| c.is_ascii_digit());
    end.is_empty() || end == "-latest" || (end.starts_with(['-', '@']) && is_date)
}
