//! What a tool of an MCP server gives back.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::content::MOST_ATTACHMENTS;

#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// Its pictures and other files, each with a name.
    pub files: Vec<(String, Vec<u8>)>,
    pub is_error: bool,
}

impl Reply {
    pub(super) fn error(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: true,
            ..Self::default()
        }
    }

    /// Reads a result's JSON. One that has none of the protocol's parts is passed on as it is.
    pub(super) fn of(written: &str) -> Self {
        let result: Value = serde_json::from_str(written).unwrap_or_default();
        let blocks = match &result["content"] {
            Value::Array(blocks) => blocks.as_slice(),
            Value::Null => &[],
            only => std::slice::from_ref(only),
        };
        let mut texts = Vec::new();
        let mut files = Vec::new();
        if result.get("content").is_none() && result.get("structuredContent").is_none() {
            texts.push(written.to_owned());
        }
        for block in blocks {
            match file_in(block) {
                Some(file) if files.len() < MOST_ATTACHMENTS => files.push(file),
                _ => texts.push(text_in(block)),
            }
        }
        if let Some(data) = result.get("structuredContent")
            && !data.is_null()
            && !texts.iter().any(|text| repeats(text, data))
        {
            texts.push(data.to_string());
        }
        Self {
            text: texts.join("\n"),
            files,
            is_error: result["isError"] == true,
        }
    }
}

/// Most servers give their data as text too. Some wrap a plain value in an object.
fn repeats(text: &str, data: &Value) -> bool {
    let only_field = data.as_object().filter(|fields| fields.len() == 1);
    let inner = only_field.and_then(|fields| fields.get("result"));
    let parsed = serde_json::from_str::<Value>(text).ok();
    [Some(data), inner]
        .into_iter()
        .flatten()
        .any(|value| value == text || Some(value) == parsed.as_ref())
}

fn file_in(block: &Value) -> Option<(String, Vec<u8>)> {
    let resource = &block["resource"];
    let encoded = block["data"].as_str().or(resource["blob"].as_str())?;
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let name = match resource["uri"].as_str() {
        Some(address) => address.into(),
        None => {
            let extension = infer::get(&bytes).map_or("bin", |kind| kind.extension());
            format!("{}.{extension}", block["type"].as_str()?)
        }
    };
    Some((name, bytes))
}

fn text_in(block: &Value) -> String {
    let embedded = block["resource"]["text"].as_str();
    if let Some(text) = block["text"].as_str().or(embedded).or(block.as_str()) {
        text.to_owned()
    } else if !block["text"].is_null() {
        block["text"].to_string()
    } else if let Some(link) = block["uri"].as_str() {
        format!("[A link to {link}]")
    } else {
        format!(
            "[Left out: one more {}]",
            block["type"].as_str().unwrap_or("part")
        )
    }
}
