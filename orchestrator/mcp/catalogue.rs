//! A server's tools, in a form that every provider accepts. It is cached, so that a prompt or
//! `status` needs no connection.

use anyhow::Result;
use rmcp::model::Tool;
use serde::{Deserialize, Serialize};

use super::schema;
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

    pub(super) fn of(server: &McpServer, listed: &[Tool]) -> Self {
        let mut listed: Vec<_> = listed.iter().map(|tool| (&*tool.name, tool)).collect();
        // A name that is fine as it is has the first claim.
        listed.sort_by_key(|(original, _)| (sanitized(original) != *original, *original));
        listed.dedup_by_key(|(original, _)| *original);
        let mut tools = Vec::<Listing>::new();
        for (original, tool) in listed {
            let description = tool.description.as_deref().unwrap_or(original);
            let spec = ToolSpec {
                name: offered_name(server, original, &tools),
                description: text::gist(description, LONGEST_DESCRIPTION),
                parameters: schema::parameters(&tool.schema_as_json_value()).into(),
            };
            let hints = tool.annotations.clone().unwrap_or_default();
            tools.push(Listing {
                original: original.into(),
                spec,
                is_read_only: hints.read_only_hint == Some(true),
                is_closed: hints.open_world_hint == Some(false),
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
