//! What a local server tells of itself, at no cost.

use std::time::Duration;

use serde_json::Value;

use super::{Client, text_at};
use crate::config::Model;
use crate::http;

/// A server on the owner's own network answers sooner, or is not there.
const PATIENCE: Duration = Duration::from_secs(2);

impl Client {
    /// The context that a free model has been loaded with, in tokens, if Ollama or llama.cpp says.
    pub async fn context_of(&self, model: &Model) -> Option<u64> {
        let provider = &model.provider;
        if !provider.is_free {
            return None;
        }
        let client = self.pool_for(provider).ok()?;
        let server = provider.base_url.trim_end_matches("/v1");
        // A server that truncates is Ollama, which tells the context at an endpoint of its own.
        if !provider.truncates {
            let listed = get(&client, &format!("{server}/v1/models")).await?;
            return entry(&listed["data"], "/id", model)?["meta"]["n_ctx"].as_u64();
        }
        let running = get(&client, &format!("{server}/api/ps")).await?;
        entry(&running["models"], "/name", model)?["context_length"].as_u64()
    }
}

/// The names of the models at a `base_url`, or `None` if no model server answers there.
pub async fn models_at(base_url: &str) -> Option<Vec<String>> {
    let client = http::client_for(base_url).build().ok()?;
    let listed = get(&client, &format!("{base_url}/models")).await?;
    if listed["object"] != "list" && !listed["data"].is_array() {
        return None;
    }
    let entries = listed["data"].as_array().into_iter().flatten();
    Some(
        entries
            .filter_map(|entry| Some(entry["id"].as_str()?.to_owned()))
            .collect(),
    )
}

/// Ollama adds `:latest` to a name that has no tag.
fn entry<'a>(list: &'a Value, name_at: &str, model: &Model) -> Option<&'a Value> {
    let wanted = model.id.name.trim_end_matches(":latest");
    let mut entries = list.as_array()?.iter();
    entries.find(|entry| text_at(entry, name_at).trim_end_matches(":latest") == wanted)
}

async fn get(client: &reqwest::Client, url: &str) -> Option<Value> {
    let response = client.get(url).timeout(PATIENCE).send().await.ok()?;
    serde_json::from_slice(&response.bytes().await.ok()?).ok()
}
