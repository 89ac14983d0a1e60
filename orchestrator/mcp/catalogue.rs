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
/// How many hex digits tell apart two tools whose names would otherwise be the same.
const SUFFIX_LENGTH: usize = 6;

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    v: V1,
    pub tools: Vec<Listing>,
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    /// The server's own name for the tool.
    pub original: String,
    pub spec: ToolSpec,
    /// Whether the server says that the tool changes nothing.
    #[serde(default)]
    pub is_read_only: bool,
    /// Whether it says that the tool reaches nothing beyond the server's own data.
    #[serde(default)]
    pub is_closed: bool,
}

impl Catalogue {
    pub fn read(home: &Home, server: &McpServer) -> Option<Self> {
        store::load(&home.catalogue(&server.name)).ok().flatten()
    }

    pub(super) fn save(&self, home: &Home, server: &McpServer) -> Result<()> {
        store::update(&home.catalogue(&server.name), &store::json(self)?)
    }

    /// Keeps the tools that are known, and adds why the server can't be asked for them.
    pub(super) fn with_problem(self, server: &McpServer, cause: &str) -> Self {
        let name = &server.name;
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
        listed.sort_by_key(|(original, _)| (sanitized(original) != *original, *original));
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
            let name = offered_name(server, original, &tools);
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
                is_read_only: tool["annotations"]["readOnlyHint"] == true,
                is_closed: tool["annotations"]["openWorldHint"] == false,
            });
        }
        Self {
            v: V1,
            tools,
            problem: None,
        }
    }
}

/// The name under which a tool is offered: short and plain enough for every provider, and unlike
/// those already taken.
fn offered_name(server: &McpServer, original: &str, taken: &[Listing]) -> String {
    let name = server.prefix() + &sanitized(original);
    let is_taken = taken
        .iter()
        .any(|other| other.spec.name.eq_ignore_ascii_case(&name));
    if name.len() <= LONGEST_NAME && !is_taken {
        return name;
    }
    let digest = format!("{:016x}", Digest::of(original).number());
    let start = text::head(&name, LONGEST_NAME - SUFFIX_LENGTH - 1);
    format!("{start}_{}", &digest[..SUFFIX_LENGTH])
}

fn sanitized(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Providers want a plain object at the top of a schema, so the properties of any alternatives
/// there are merged into one. The server still checks what it is sent.
fn parameters(schema: &Value) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let mut properties = top
        .get("properties")
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    for key in ["anyOf", "oneOf", "allOf", "enum", "not", "$schema"] {
        let Some(Value::Array(alternatives)) = top.shift_remove(key) else {
            continue;
        };
        for alternative in alternatives {
            if let Some(more) = alternative["properties"].as_object() {
                properties.extend(more.clone());
            }
        }
    }
    top.insert("type".into(), json!("object"));
    top.insert("properties".into(), properties.into());
    let mut schema = top.into();
    give_arrays_items(&mut schema);
    schema
}

/// OpenAI refuses an array that doesn't say what it holds, even if that is anything.
fn give_arrays_items(schema: &mut Value) {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(schemas) => return schemas.iter_mut().for_each(give_arrays_items),
        _ => return,
    };
    let is_array = match fields.get("type") {
        Some(Value::Array(types)) => types.contains(&json!("array")),
        one => one == Some(&json!("array")),
    };
    if is_array {
        fields.entry("items").or_insert(json!({}));
    }
    for (keyword, inner) in fields {
        match (keyword.as_str(), inner) {
            // These hold values, and no schemas.
            ("const" | "default" | "enum" | "examples", _) => {}
            // Here a key is a name, whatever it spells.
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(give_arrays_items);
            }
            (_, inner) => give_arrays_items(inner),
        }
    }
}

/// `serde_json` keeps some keys for itself. A catalogue or a journal that held one could be
/// written, but not read again.
fn has_reserved_key(schema: &Value) -> bool {
    schema.to_string().contains("\"$serde_json::private::")
}
