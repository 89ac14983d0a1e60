//! Turning texts into vectors, within the budget.

use anyhow::{Result, anyhow};

use crate::budget::{Bill, Budget, Quote};
use crate::clock::Time;
use crate::config::{self, Model, Tokens};
use crate::home::Home;
use crate::id::Id;
use crate::model::Client;
use crate::money::Usd;
use crate::name::Name;
use crate::stop::Stop;

/// Who is charged for embeddings.
pub struct Payer<'a> {
    pub budget: &'a Budget,
    pub stop: &'a Stop,
    pub agent: &'a Name,
    pub run: Id,
    pub thread: Id,
    pub thread_began: Time,
    pub routine: bool,
}

pub struct Embedder<'a> {
    /// What its vectors are cached under.
    pub name: String,
    pub cost_usd: Usd,
    chosen: &'a config::Embedder,
    payer: &'a Payer<'a>,
    client: Client,
    #[cfg(feature = "local-embedder")]
    local: (&'a Home, Option<super::local::Encoder>),
}

impl<'a> Embedder<'a> {
    pub fn new(_home: &'a Home, chosen: &'a config::Embedder, payer: &'a Payer<'a>) -> Self {
        let name = match chosen {
            config::Embedder::Remote(model) => model.id.to_string(),
            config::Embedder::Local(name) => format!("candle/{name}"),
        };
        Self {
            name,
            cost_usd: Usd::ZERO,
            chosen,
            payer,
            client: Client::default(),
            #[cfg(feature = "local-embedder")]
            local: (_home, None),
        }
    }

    /// Vectors are kept as one signed byte to a number, which is a quarter of the size and ranks
    /// the same.
    pub fn embed(&mut self, texts: &[&str]) -> Result<Vec<Vec<u8>>> {
        self.payer.stop.check()?;
        let vectors = match self.chosen {
            config::Embedder::Remote(model) => self.remote(model, texts)?,
            config::Embedder::Local(name) => self.local(name, texts)?,
        };
        let bytes = |vector: Vec<f32>| {
            let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, number| {
                largest.max(number.abs())
            });
            vector
                .iter()
                .map(|number| ((number / largest * 127.0).round() as i8).cast_unsigned())
                .collect()
        };
        Ok(vectors.into_iter().map(bytes).collect())
    }

    fn remote(&mut self, model: &Model, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let Payer {
            budget,
            stop,
            agent,
            run,
            thread,
            thread_began,
            routine,
        } = *self.payer;
        // A token is at least a byte.
        let most = texts.iter().map(|text| text.len() as u64 + 2).sum();
        let quote = Quote {
            agent,
            run,
            thread,
            thread_began,
            tier: None,
            model: &model.id,
            worst: model.price.worst(most, 0),
            routine,
        };
        let reservation = budget
            .reserve(&quote, stop)?
            .map_err(|over| anyhow!("{over}"))?;
        let embedded = stop.wait_for(self.client.embed(model, texts))?;
        let input = embedded
            .as_ref()
            .map_or(0, |embedded| embedded.tokens.unwrap_or(most));
        let bill = Bill::new(
            Tokens {
                input,
                ..Tokens::default()
            },
            model,
            model,
        );
        budget.book(&reservation.ticket, bill)?;
        self.cost_usd += bill.cost_usd;
        Ok(embedded?.vectors)
    }

    #[cfg(feature = "local-embedder")]
    fn local(&mut self, name: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        match &mut self.local {
            (_, Some(encoder)) => encoder.encode(texts),
            (home, unloaded) => unloaded
                .insert(super::local::Encoder::load(home, name, self.payer.stop)?)
                .encode(texts),
        }
    }

    #[cfg(not(feature = "local-embedder"))]
    fn local(&mut self, _: &str, _: &[&str]) -> Result<Vec<Vec<f32>>> {
        anyhow::bail!(
            "this build has no local embedder. Install it again with `--features local-embedder`"
        )
    }
}

pub fn cosine(a: &[u8], b: &[u8]) -> f64 {
    let dot = |a: &[u8], b: &[u8]| -> f64 {
        a.iter()
            .zip(b)
            .map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()))
            .fold(0, i32::wrapping_add)
            .into()
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}
