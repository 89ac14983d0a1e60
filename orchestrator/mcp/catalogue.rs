//! A server's tools, in a form that every provider accepts. It is cached, so that a prompt or
//! `status` needs no connection.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::McpServer;
use crate::home::Home;
use crate::id::Digest;
use crate::model::ToolSpec;
use crate::store::{self, V1};
use crate::text;

const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1_024;
const MARK: usize = 6;

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    v: V1,
    pub tools: Vec<Listing>,
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    /// The server's name for it.
    pub original: String,
    pub spec: ToolSpec,
}

impl Catalogue {
    pub fn read(home: &Home, server: &McpServer) -> Option<Self> {
        store::load(&home.catalogue(&server.name)).ok().flatten()
    }

    pub(super) fn save(&self, home: &Home, server: &McpServer) -> Result<()> {
        store::update(&home.catalogue(&server.name), &store::json(self)?)
    }

    pub(super) fn failing(self, McpServer { name, .. }: &McpServer, cause: &str) -> Self {
        let cause = cause.trim_end_matches('.');
        Self {
            problem: Some(format!(
                "the MCP server `{name}` doesn't answer: {cause}. Mend it, or [mcp.{name}]"
            )),
            ..self
        }
    }

    pub(super) fn of(server: &McpServer, listed: &[Value]) -> Self {
        let mut listed: Vec<_> = listed
            .iter()
            .filter_map(|tool| Some((tool["name"].as_str()?, tool)))
            .collect();
        // A name that is fine as it is has the first claim.
        listed.sort_by_key(|(original, _)| (plain(original) != *original, *original));
        listed.dedup_by_key(|(original, _)| *original);
        let mut tools = Vec::<Listing>::new();
        for (original, tool) in listed {
            let parameters = parameters(&tool["inputSchema"]);
            if has_reserved_key(&parameters) {
                tracing::warn!(
                    "the tool {original:?} of `{}` is left out: its schema can't be used",
                    server.name
                );
                continue;
            }
            let mut name = server.prefix() + &plain(original);
            if name.len() > LONGEST_NAME
                || tools
                    .iter()
                    .any(|earlier| earlier.spec.name.eq_ignore_ascii_case(&name))
            {
                let mark = format!("{:016x}", Digest::of(original).number());
                name = format!(
                    "{}_{}",
                    text::head(&name, LONGEST_NAME - MARK - 1),
                    &mark[..MARK]
                );
            }
            let description = text::gist(
                tool["description"].as_str().unwrap_or(original),
                LONGEST_DESCRIPTION,
            );
            let spec = ToolSpec {
                name,
                description,
                parameters,
            };
            tools.push(Listing {
                original: original.into(),
                spec,
            });
        }
        Self {
            v: V1,
            tools,
            problem: None,
        }
    }
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Providers want a plain object at the top. The server still checks what it is sent.
fn parameters(schema: &Value) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let mut properties = top
        .get("properties")
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    for key in ["anyOf", "oneOf", "allOf", "enum", "not", "$schema"] {
        let choices = top.shift_remove(key).unwrap_or_default();
        let inner = choices
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|choice| choice["properties"].as_object());
        properties.extend(
            inner
                .flatten()
                .map(|(name, schema)| (name.clone(), schema.clone())),
        );
    }
    top.extend([
        ("type".into(), json!("object")),
        ("properties".into(), properties.into()),
    ]);
    top.into()
}

/// `serde_json` keeps some keys for itself. A catalogue or a journal that held one could be
/// written, but not read again.
fn has_reserved_key(schema: &Value) -> bool {
    schema.to_string().contains("\"$serde_json::private::")
}
