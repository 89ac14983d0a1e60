//! The tools that a client is offered, and reading its calls of them.

use std::num::NonZeroUsize;

use anyhow::Result;
use rmcp::model::{CallToolRequestParams, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::content::Upload;
use crate::tools;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Call {
    Send {
        agent: String,
        text: String,
        conversation: Option<String>,
        wait: Option<bool>,
        #[serde(default)]
        attachments: Vec<Upload>,
    },
    Inbox {
        ack: Option<bool>,
        page: Option<NonZeroUsize>,
    },
    Status {},
    Search {
        query: String,
        agent: Option<String>,
        limit: Option<u8>,
        since: Option<String>,
        until: Option<String>,
    },
    Cancel {
        id: String,
    },
    Steer {
        id: String,
        text: String,
    },
    Retry {
        id: String,
    },
    /// A misspelt argument must not pause everyone, so unknown ones are refused.
    Pause(AgentNames),
    Cost {
        days: Option<u32>,
    },
    // These are not offered. They are understood only so that a client that tries one hears why.
    Approve {
        id: String,
    },
    Deny {
        id: String,
    },
    Answer {
        id: String,
    },
    Extend {
        id: String,
    },
    Resume(AgentNames),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentNames {
    #[serde(default)]
    pub agents: Vec<String>,
}

/// The tools that a client is offered. The `roster` of agents goes in the description of `send`.
pub fn offered(roster: &str) -> Result<Vec<Tool>> {
    let text = json!({"type": "string"});
    let flag = json!({"type": "boolean"});
    let number = json!({"type": "integer"});
    let base64 = json!({"type": "string", "description": "The file's bytes, in base64"});
    let file = json!({
        "type": "object",
        "properties": {"name": text, "data": base64},
        "required": ["name", "data"],
    });
    let files = json!({"type": "array", "items": file});
    let send = format!(
        "Send one of the owner's agents a request, which costs money. With `wait` you get the \
         result, perhaps after minutes. Without, you get an id, and the result comes to \
         `inbox` once the team has worked. The agents:{roster}"
    );
    Ok(vec![
        tool(
            "send",
            &send,
            json!({
                "agent": text,
                "text": text,
                "wait": flag,
                "conversation": text,
                "attachments": files,
            }),
            &["agent", "text"],
        )?,
        tool(
            "inbox",
            "Read a page of the owner's results and notices; the first has the newest. `ack` \
             archives those that you get.",
            json!({"ack": flag, "page": number}),
            &[],
        )?,
        tool(
            "status",
            "What each agent has in hand, today's spend, and what is stuck.",
            json!({}),
            &[],
        )?,
        tool(
            "search",
            "Search the agents' notes, work and conversations: everyone's, or one agent's. `since` \
             and `until` are days, as YYYY-MM-DD.",
            json!({"query": text, "agent": text, "limit": number, "since": text, "until": text}),
            &["query"],
        )?,
        tool(
            "cancel",
            "Stop a request and all that it caused, for good. `id` is the one that `send` gave.",
            json!({"id": text}),
            &["id"],
        )?,
        tool(
            "steer",
            "Correct a request that is still being worked on. Whoever has the work hears `text` \
             before their next step.",
            json!({"id": text, "text": text}),
            &["id", "text"],
        )?,
        tool(
            "retry",
            "Send a failed request again, which costs money. You get the new request's id.",
            json!({"id": text}),
            &["id"],
        )?,
        tool(
            "pause",
            "Stop these agents from working, or all of them. Only the owner can resume them.",
            json!({"agents": {"type": "array", "items": text}}),
            &[],
        )?,
        tool(
            "cost",
            "What was spent in the last `days` (30), by day, agent, tier, model and thread.",
            json!({"days": number}),
            &[],
        )?,
    ])
}

/// Reads a call. The client is a model too, so its arguments get the types that the tool asks for.
pub fn understand(request: CallToolRequestParams) -> Result<Call> {
    let mut arguments = Value::from(request.arguments.unwrap_or_default());
    if let Some(tool) = offered("")?.iter().find(|tool| tool.name == request.name) {
        arguments = tools::fitted(&arguments, &json!(*tool.input_schema));
    }
    let call = json!({"name": request.name, "arguments": arguments});
    Ok(serde_json::from_value(call)?)
}

fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Result<Tool> {
    Ok(serde_json::from_value(json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": matches!(name, "status" | "search" | "cost")},
    }))?)
}
