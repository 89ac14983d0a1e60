//! Embeddings over HTTP: OpenAI's endpoint, which Ollama and others share, and Gemini's own.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::{Client, Fault, count_at};
use crate::config::{Model, Provider, Secret};

/// A search waits for this, and can do without.
const LONGEST_CALL: Duration = Duration::from_mins(2);

/// A vector for each text, and the tokens if the provider counted them.
pub struct Embedded {
    pub vectors: Vec<Vec<f32>>,
    pub tokens: Option<u64>,
}

impl Client {
    /// Gemini takes at most 100 texts.
    pub async fn embed(&self, model: &Model, texts: &[&str]) -> Result<Embedded> {
        let provider = &model.provider;
        let name = &model.id.name;
        let key = model
            .key
            .as_ref()
            .map_err(|cause| anyhow!("{cause}"))?
            .as_ref()
            .map(Secret::reveal);
        let is_gemini =
            model.id.provider.as_str() == "gemini" || provider.base_url.ends_with("/v1beta/openai");
        let post = if is_gemini {
            let native = Provider {
                base_url: provider.base_url.trim_end_matches("/openai").into(),
                ..provider.clone()
            };
            let request = |text| json!({"model": format!("models/{name}"), "content": {"parts": [{"text": text}]}});
            let body = json!({"requests": texts.iter().map(request).collect::<Vec<_>>()});
            let post = self.post(&native, &format!("/models/{name}:batchEmbedContents"), None);
            post.map(|post| {
                key.into_iter()
                    .fold(post, |post, key| post.header("x-goog-api-key", key))
                    .body(body.to_string())
            })
        } else {
            self.post(provider, "/embeddings", key)
                .map(|post| post.body(json!({"model": name, "input": texts}).to_string()))
        };
        let response = post
            .map_err(|fault| anyhow!(fault.cause))?
            .timeout(provider.timeout.min(LONGEST_CALL))
            .send()
            .await?;
        let status = response.status();
        let body = response.text().await?;
        ensure!(
            status.is_success(),
            Fault::of_response(status.as_u16(), &body).cause
        );

        let reply: Value = serde_json::from_str(&body).context("its reply is not JSON")?;
        let (list, field) = if is_gemini {
            ("embeddings", "values")
        } else {
            ("data", "embedding")
        };
        let mut items: Vec<_> = reply[list].as_array().into_iter().flatten().collect();
        items.sort_by_key(|item| count_at(item, "/index"));
        let vector = |item: &&Value| {
            item[field]
                .as_array()?
                .iter()
                .map(|number| Some(number.as_f64()? as f32))
                .collect()
        };
        let vectors: Vec<Vec<_>> = items.iter().filter_map(vector).collect();
        ensure!(
            vectors.len() == texts.len() && !vectors.iter().any(Vec::is_empty),
            "its reply lacks a vector for each text"
        );
        Ok(Embedded {
            vectors,
            tokens: reply["usage"]["prompt_tokens"].as_u64(),
        })
    }
}
