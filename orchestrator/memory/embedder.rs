//! Turning texts into vectors, within the budget.

use anyhow::{Result, anyhow};

use crate::budget::{Bill, Payer};
use crate::config::{self, Model, Tokens};
use crate::home::Home;
use crate::model::Client;
use crate::money::Usd;

pub struct Embedder<'a> {
    /// Its vectors are cached under this name.
    pub name: String,
    pub cost_usd: Usd,
    chosen: &'a config::Embedder,
    payer: &'a Payer<'a>,
    client: Client,
    #[cfg(feature = "local-embedder")]
    home: &'a Home,
    /// The local model is loaded when it is first needed.
    #[cfg(feature = "local-embedder")]
    encoder: Option<super::local::Encoder>,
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
            home: _home,
            #[cfg(feature = "local-embedder")]
            encoder: None,
        }
    }

    /// Returns a quantized vector for each text.
    pub fn embed(&mut self, texts: &[String]) -> Result<Vec<Vec<u8>>> {
        self.payer.stop.check()?;
        let vectors = match self.chosen {
            config::Embedder::Remote(model) => self.remote(model, texts)?,
            config::Embedder::Local(name) => self.local(name, texts)?,
        };
        Ok(vectors.iter().map(|vector| quantize(vector)).collect())
    }

    fn remote(&mut self, model: &Model, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        // A token is at least a byte.
        let most_tokens = texts.iter().map(|text| text.len() as u64 + 2).sum();
        let call = async {
            let embedded = self.client.embed(model, texts).await;
            let input = match &embedded {
                Ok(embedded) => embedded.tokens.unwrap_or(most_tokens),
                Err(fault) if fault.billable => most_tokens,
                Err(_) => 0,
            };
            let tokens = Tokens {
                input,
                ..Tokens::default()
            };
            (embedded, Bill::new(tokens, model, model))
        };
        let paid = self
            .payer
            .pay(&model.id, model.price.worst(most_tokens, 0), call)?;
        let (embedded, cost_usd) = paid.map_err(|over| anyhow!("{over}"))?;
        self.cost_usd += cost_usd;
        let embedded = embedded.map_err(|fault| anyhow!(fault.cause))?;
        Ok(embedded.vectors)
    }

    #[cfg(feature = "local-embedder")]
    fn local(&mut self, name: &str, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            unloaded => unloaded.insert(super::local::Encoder::load(
                self.home,
                name,
                self.payer.stop,
            )?),
        };
        let mut vectors = Vec::new();
        for text in texts {
            // A whole batch takes seconds on a CPU.
            self.payer.stop.check()?;
            vectors.push(encoder.encode(text)?);
        }
        Ok(vectors)
    }

    #[cfg(not(feature = "local-embedder"))]
    fn local(&mut self, _: &str, _: &[String]) -> Result<Vec<Vec<f32>>> {
        anyhow::bail!(
            "this build has no local embedder. Install it again with `--features local-embedder`"
        )
    }
}

/// Scales a vector to one signed byte for each number, which is a quarter of the size and ranks the
/// same.
fn quantize(vector: &[f32]) -> Vec<u8> {
    let largest = vector
        .iter()
        .map(|number| number.abs())
        .fold(f32::MIN_POSITIVE, f32::max);
    vector
        .iter()
        .map(|number| ((number / largest * 127.0).round() as i8).cast_unsigned())
        .collect()
}

/// Returns the cosine similarity of two quantized vectors.
pub fn cosine(a: &[u8], b: &[u8]) -> f64 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}

fn dot(a: &[u8], b: &[u8]) -> f64 {
    a.iter()
        .zip(b)
        .map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()))
        .fold(0, i32::wrapping_add)
        .into()
}
