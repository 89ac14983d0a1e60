//! Embeddings over HTTP: OpenAI's endpoint, which Ollama and others share, and Gemini's own.

use std::time::Duration;

use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::http::{key_of, whole_reply};
use super::{Client, Fault, count_at};
use crate::config::{Dialect, Model, Provider};

/// A search waits for the call, and can do without it.
const LONGEST_CALL: Duration = Duration::from_mins(2);

/// A vector for each text, and the tokens if the provider counted them.
pub struct Embedded {
    pub vectors: Vec<Vec<f32>>,
    pub tokens: Option<u64>,
}

#[derive(Clone, Copy)]
enum Format {
    OpenAi,
    Gemini,
}

impl Format {
    fn of(model: &Model) -> Self {
        if model.provider.dialect == Dialect::Gemini
            || model.provider.base_url.ends_with("/v1beta/openai")
        {
            Self::Gemini
        } else {
            Self::OpenAi
        }
    }

    /// Returns the vectors in a reply, in the order of their texts. A malformed one is left out.
    fn vectors(self, reply: &Value) -> Vec<Vec<f32>> {
        let (list, field) = match self {
            Self::OpenAi => ("data", "embedding"),
            Self::Gemini => ("embeddings", "values"),
        };
        let mut items: Vec<_> = reply[list].as_array().into_iter().flatten().collect();
        items.sort_by_key(|item| count_at(item, "/index"));
        items
            .into_iter()
            .filter_map(|item| Vec::deserialize(&item[field]).ok())
            .collect()
    }
}

impl Client {
    /// Embeds the texts in one call. Gemini takes at most 100.
    pub async fn embed(&self, model: &Model, texts: &[String]) -> Result<Embedded, Fault> {
        let key = key_of(model)?;
        let format = Format::of(model);
        let request = match format {
            Format::OpenAi => self.openai_embed_request(model, key, texts),
            Format::Gemini => self.gemini_embed_request(model, key, texts),
        };
        let request = request?.timeout(model.provider.timeout.min(LONGEST_CALL));
        let reply = whole_reply(&model.provider, request).await?;
        let vectors = format.vectors(&reply);
        if vectors.len() != texts.len() || vectors.iter().any(Vec::is_empty) {
            return Err(Fault::broken("its reply lacks a vector for each text"));
        }
        Ok(Embedded {
            vectors,
            tokens: reply["usage"]["prompt_tokens"].as_u64(),
        })
    }

    fn openai_embed_request(
        &self,
        model: &Model,
        key: Option<&str>,
        texts: &[String],
    ) -> Result<RequestBuilder, Fault> {
        let body = json!({"model": model.id.name, "input": texts});
        self.post_json(&model.provider, "/embeddings", key, body.to_string())
    }

    fn gemini_embed_request(
        &self,
        model: &Model,
        key: Option<&str>,
        texts: &[String],
    ) -> Result<RequestBuilder, Fault> {
        let native = Provider {
            base_url: model.provider.base_url.trim_end_matches("/openai").into(),
            ..model.provider.clone()
        };
        let name = format!("models/{}", model.id.name);
        let items: Vec<_> = texts
            .iter()
            .map(|text| json!({"model": name, "content": {"parts": [{"text": text}]}}))
            .collect();
        let path = format!("/{name}:batchEmbedContents");
        let request =
            self.post_json(&native, &path, None, json!({"requests": items}).to_string())?;
        Ok(match key {
            Some(key) => request.header("x-goog-api-key", key),
            None => request,
        })
    }
}
