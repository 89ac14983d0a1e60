//! A request that we have sent, and its reply in a form that rmcp is sure to take.
//!
//! rmcp refuses a whole result for one odd part. So it is given only the parts that are used.

use anyhow::{Context, Result, ensure};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolResult, ClientJsonRpcMessage, ClientRequest, ContentBlock, ListToolsResult, RequestId,
    ServerJsonRpcMessage, ServerResult, Tool,
};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::message::{Fields, Outcome, RESERVED_KEY};
use crate::{json, text};

#[derive(Clone, Copy)]
pub struct SentRequest {
    pub id: i64,
    method: Method,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Initialize,
    Discover,
    ListTools,
    CallTool,
}

impl SentRequest {
    /// Returns `None` for a message that gets no reply.
    pub fn of(message: &ClientJsonRpcMessage) -> Option<Self> {
        let ClientJsonRpcMessage::Request(sent) = message else {
            return None;
        };
        let RequestId::Number(id) = sent.id else {
            return None;
        };
        let method = match sent.request {
            ClientRequest::InitializeRequest(_) => Method::Initialize,
            ClientRequest::DiscoverRequest(_) => Method::Discover,
            ClientRequest::ListToolsRequest(_) => Method::ListTools,
            ClientRequest::CallToolRequest(_) => Method::CallTool,
            _ => return None,
        };
        Some(Self { id, method })
    }

    pub fn reply(self, outcome: Outcome) -> ServerJsonRpcMessage {
        let result = match outcome {
            Outcome::Result(written) => self
                .result(written.get())
                .map_err(|cause| self.unreadable(&format!("{cause:#}"))),
            Outcome::Error(error) => Err(error),
            Outcome::Unreadable(cause) => Err(self.unreadable(&cause)),
        };
        let id = RequestId::Number(self.id);
        match result {
            Ok(result) => ServerJsonRpcMessage::response(result, id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
        }
    }

    /// An error for a request of which the server has not said what became of it.
    pub fn failure(self, cause: &str) -> ErrorData {
        let words = if self.method == Method::CallTool {
            format!("It failed, perhaps after taking effect: {cause}")
        } else {
            cause.to_owned()
        };
        ErrorData::internal_error(words, None)
    }

    fn unreadable(self, cause: &str) -> ErrorData {
        self.failure(&format!("the server's reply can't be read: {cause}"))
    }

    fn result(self, written: &str) -> Result<ServerResult> {
        ensure!(written != "null", "its result is null");
        let fields: Fields<'_> = serde_json::from_str(written).unwrap_or_default();
        let field = |name: &str| {
            let value = fields.get(name).map(|value| value.get());
            value.with_context(|| format!("it has no `{name}`"))
        };
        Ok(match self.method {
            Method::Initialize => {
                let revision: String = serde_json::from_str(field("protocolVersion")?)?;
                ServerResult::InitializeResult(serde_json::from_value(json!({
                    "protocolVersion": revision,
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "", "version": ""},
                }))?)
            }
            Method::Discover => {
                let revisions: Vec<String> = serde_json::from_str(field("supportedVersions")?)?;
                ServerResult::DiscoverResult(serde_json::from_value(json!({
                    "supportedVersions": revisions,
                    "capabilities": {"tools": {}},
                    "resultType": "complete",
                    "ttlMs": 0,
                    "cacheScope": "private",
                }))?)
            }
            Method::ListTools => {
                let listed: Vec<&RawValue> =
                    serde_json::from_str(field("tools")?).context("its `tools` is no list")?;
                let cursor = field("nextCursor").unwrap_or("null");
                let mut page = ListToolsResult::with_all_items(usable_tools(&listed));
                page.next_cursor = serde_json::from_str(cursor).unwrap_or_default();
                ServerResult::ListToolsResult(page)
            }
            // The server wants the call made again, which rmcp sees to.
            Method::CallTool if field("resultType").is_ok_and(|it| it == "\"input_required\"") => {
                ServerResult::InputRequiredResult(serde_json::from_str(written)?)
            }
            // The result crosses rmcp unread, as one text, and `Reply` reads it part by part.
            Method::CallTool => {
                let unread = ContentBlock::text(written);
                ServerResult::CallToolResult(CallToolResult::success(vec![unread]))
            }
        })
    }
}

fn usable_tools(listed: &[&RawValue]) -> Vec<Tool> {
    let mut tools = Vec::new();
    for written in listed {
        match tool(written.get()) {
            Ok(tool) => tools.push(tool),
            Err(cause) => {
                let start = text::gist(written.get(), 80);
                tracing::warn!("an MCP server's tool is left out, since {cause:#}: {start}");
            }
        }
    }
    tools
}

fn tool(written: &str) -> Result<Tool> {
    let tool = json::parse(written)?;
    let name = tool["name"].as_str().filter(|name| !name.is_empty());
    let name = name.context("it has no name")?;
    let schema = match &tool["inputSchema"] {
        // A tool that takes no arguments often comes without one.
        Value::Null => &json!({"type": "object"}),
        schema => schema,
    };
    // A catalogue or a journal that held such a key could be written, but not read again.
    let has_reserved_key = schema.to_string().contains(RESERVED_KEY);
    ensure!(
        schema.is_object() && !has_reserved_key,
        "its schema can't be used"
    );
    Ok(serde_json::from_value(json!({
        "name": name,
        "description": tool["description"].as_str(),
        "inputSchema": schema,
        "annotations": {
            "readOnlyHint": tool["annotations"]["readOnlyHint"].as_bool(),
            "openWorldHint": tool["annotations"]["openWorldHint"].as_bool(),
        },
    }))?)
}
