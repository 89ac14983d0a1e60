//! `mcp`: the team as an MCP server. A client can ask and look, and can approve nothing.

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::out::Out;
use super::{Went, memory, send};
use crate::home::Home;
use crate::mailbox::{Inbox, Letter, Letters};
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::report::status::Status;
use crate::stop::Stop;
use crate::team::Team;
use crate::worker::owner;

#[derive(Clone)]
struct Server {
    home: Home,
    stop: Stop,
    out: Out,
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Call {
    Send {
        agent: String,
        text: String,
        conversation: Option<String>,
        wait: Option<bool>,
    },
    Inbox {
        ack: Option<bool>,
    },
    Status {},
    Search {
        query: String,
        agent: Option<String>,
        limit: Option<u8>,
    },
}

pub fn serve(home: Home, out: Out) -> Result<Went> {
    let stop = Stop::on_signals()?;
    let server = Server {
        home,
        stop: stop.clone(),
        out,
    };
    let served = stop.wait_for(async {
        anyhow::Ok(
            server
                .serve(rmcp::transport::stdio())
                .await?
                .waiting()
                .await?,
        )
    });
    served.ok().transpose().map(|_| Went::Fine)
}

impl Server {
    fn answer(&self, call: Value) -> Result<Value> {
        let team = Arc::new(Team::open(self.home.clone())?);
        let agent = |typed: &str| team.find(typed).map_err(Misuse);
        Ok(match serde_json::from_value(call)? {
            Call::Send {
                agent: typed,
                text,
                conversation,
                wait,
            } => {
                let letter = Letter {
                    conversation,
                    ..owner::request(&team, agent(&typed)?, &text)
                };
                match wait {
                    Some(true) => json!(send::ask(&team, &self.stop, letter, self.out)?),
                    _ => json!({"id": owner::post(&team, letter)?.0}),
                }
            }
            Call::Inbox { ack } => {
                let letters = Letters::of(Inbox::of(&team.home, &Name::owner()))?;
                ack.filter(|ack| *ack)
                    .map(|_| letters.archive())
                    .transpose()?;
                json!(letters.items)
            }
            Call::Status {} => json!(Status::of(&team)?),
            Call::Search {
                query,
                agent: typed,
                limit,
            } => {
                let whose = typed.as_deref().map(agent).transpose()?;
                let limit = limit.unwrap_or(6).into();
                memory::hits(&memory::searching(&team, whose, &self.stop, |search| {
                    search.find(&query, limit)
                })?)
                .into()
            }
        })
    }

    fn tools(&self) -> Result<ListToolsResult> {
        let team = Team::open(self.home.clone())?;
        let roster: String = team
            .agents
            .iter()
            .map(|agent| format!("\n- {}: {}", agent.name, agent.role))
            .collect();
        let text = json!({"type": "string"});
        let flag = json!({"type": "boolean"});
        let tool = |name, description: &str, properties, required: &[&str]| {
            let schema = json!({"type": "object", "properties": properties, "required": required});
            let hints = json!({"readOnlyHint": matches!(name, "status" | "search")});
            serde_json::from_value(
                json!({"name": name, "description": description, "inputSchema": schema, "annotations": hints}),
            )
        };
        let send = format!(
            "Send one of the owner's agents a request, which costs money. With `wait` you get the \
             result, perhaps after minutes. Without, you get an id, and the result comes to \
             `inbox` once the team has worked. The agents:{roster}"
        );
        Ok(ListToolsResult::with_all_items(vec![
            tool(
                "send",
                &send,
                json!({"agent": text, "text": text, "wait": flag, "conversation": text}),
                &["agent", "text"],
            )?,
            tool(
                "inbox",
                "Read the owner's results and notices. `ack` archives them.",
                json!({"ack": flag}),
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
                "Search the agents' notes and lessons: everyone's, or one agent's.",
                json!({"query": text, "agent": text, "limit": {"type": "integer"}}),
                &["query"],
            )?,
        ]))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(
            Implementation::new("orchestrator", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.tools()
            .map_err(|error| ErrorData::internal_error(explain(&error), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call =
            json!({"name": request.name, "arguments": request.arguments.unwrap_or_default()});
        let server = self.clone();
        let (send, answered) = tokio::sync::oneshot::channel();
        // The work blocks, and itself waits on this runtime.
        std::thread::spawn(move || send.send(server.answer(call)));
        let result = match answered
            .await
            .map_err(|_| ErrorData::internal_error("orchestrator crashed", None))?
        {
            Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer.to_string())]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(explain(&error))]),
        };
        Ok(result.into())
    }
}
