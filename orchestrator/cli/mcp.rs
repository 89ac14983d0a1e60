//! `mcp`: the team as an MCP server. A client can ask, look and stop work, but approve nothing.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Result, bail};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::out::Out;
use super::{Exit, control, memory, send};
use crate::asks::{Extent, Verdict};
use crate::content::Upload;
use crate::home::Home;
use crate::mailbox::{Inbox, Letter, Letters, Page};
use crate::memory::DateRange;
use crate::name::Name;
use crate::owner::{self, Caller, Verb};
use crate::problem::{Misuse, explain};
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::text::count;
use crate::tools;

const DEFAULT_HITS: u8 = 6;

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
struct AgentNames {
    #[serde(default)]
    agents: Vec<String>,
}

pub fn serve(home: Home, out: Out) -> Result<Exit> {
    let stop = Stop::on_signals()?;
    let server = Server {
        home,
        stop: stop.clone(),
        out,
    };
    let served = stop.wait_for(async {
        let session = server.serve(rmcp::transport::stdio()).await?;
        session.waiting().await?;
        anyhow::Ok(())
    });
    // The client has gone. Work that it waited for stops, and goes on under the next worker.
    stop.ask();
    match served {
        Ok(Err(error)) => Err(error),
        Ok(Ok(())) | Err(Stopped) => Ok(Exit::Success),
    }
}

impl Server {
    fn answer(&self, request: CallToolRequestParams) -> Result<Vec<ContentBlock>> {
        let answer = match understand(request)? {
            Call::Send {
                agent,
                text,
                conversation,
                wait,
                attachments,
            } => {
                let team = self.team()?;
                let agent = team.find(&agent).map_err(Misuse)?;
                let letter = Letter {
                    conversation,
                    attachments: Upload::store_all(&team, attachments)?,
                    ..owner::request(&team, agent, &text)
                };
                if wait == Some(true) {
                    Ok(json!(send::ask(&team, &self.stop, letter, self.out)?))
                } else {
                    let (id, _) = owner::post(&team, letter)?;
                    Ok(json!({"id": id}))
                }
            }
            Call::Inbox { ack, page } => {
                return self.inbox(ack == Some(true), page.unwrap_or(NonZeroUsize::MIN));
            }
            Call::Search {
                query,
                agent,
                limit,
                since,
                until,
            } => {
                let zone = self.team()?.settings.timezone;
                let dates = DateRange::parse(since.as_deref(), until.as_deref(), zone)?;
                self.search(
                    &query,
                    agent.as_deref(),
                    dates,
                    limit.unwrap_or(DEFAULT_HITS),
                )
            }
            Call::Steer { id, text } => self.apply(Verb::Steer { id, text }),
            Call::Answer { id } => {
                let text = String::new();
                self.apply(Verb::Answer { id, text })
            }
            Call::Status {} => self.apply(Verb::Status),
            Call::Cost { days } => {
                let days = days.unwrap_or(owner::DEFAULT_COST_DAYS);
                self.apply(Verb::Cost { days })
            }
            Call::Cancel { id } => {
                let cancelled = self.apply(Verb::Cancel { id })?;
                control::tell_other_hosts(&self.team()?, self.out.reserved())?;
                Ok(cancelled)
            }
            Call::Retry { id } => self.apply(Verb::Retry { id }),
            Call::Pause(AgentNames { agents }) => self.apply(Verb::Pause { agents }),
            Call::Approve { id } => self.decide(id, Verdict::Approved),
            Call::Deny { id } => self.decide(id, Verdict::Denied),
            Call::Extend { id } => self.apply(Verb::Extend { id }),
            Call::Resume(AgentNames { agents }) => self.apply(Verb::Resume { agents }),
        }?;
        Ok(vec![ContentBlock::text(answer.to_string())])
    }

    /// A page of letters and, if there are more, a sentence that says so.
    fn inbox(&self, ack: bool, number: NonZeroUsize) -> Result<Vec<ContentBlock>> {
        let inbox = Inbox::of(&self.home, &Name::owner());
        let page = Page::of(&inbox, Page::USUAL_SIZE, number)?;
        let letters = Letters::among(inbox, page.files);
        if ack {
            letters.archive()?;
        }
        let mut blocks = vec![ContentBlock::text(json!(letters.items).to_string())];
        if page.older > 0 {
            let next = if ack {
                number
            } else {
                number.saturating_add(1)
            };
            let older = count(page.older, "older letter");
            blocks.push(ContentBlock::text(format!(
                "The inbox has {older}. Call this again with `page` {next}."
            )));
        }
        Ok(blocks)
    }

    /// The team is opened for each call, since the settings may have been edited since the last.
    fn team(&self) -> Result<Arc<Team>> {
        Team::open(self.home.clone()).map(Arc::new)
    }

    fn apply(&self, verb: Verb<'_>) -> Result<Value> {
        let team = match verb {
            Verb::Status | Verb::Cost { .. } | Verb::Pause { .. } => {
                Arc::new(Team::open_despite_settings(self.home.clone())?)
            }
            _ => self.team()?,
        };
        let outcome = owner::apply(&team, Caller::McpClient, verb)?;
        if !outcome.problems.is_empty() {
            bail!("{} {}", outcome.text, outcome.problems.join(". "));
        }
        Ok(outcome.json)
    }

    fn decide(&self, id: String, verdict: Verdict) -> Result<Value> {
        let note = String::new();
        let extent = Extent::Once;
        self.apply(Verb::Decide {
            id,
            verdict,
            extent,
            note,
        })
    }

    fn search(
        &self,
        query: &str,
        agent: Option<&str>,
        dates: DateRange,
        limit: u8,
    ) -> Result<Value> {
        let team = self.team()?;
        let agent = match agent {
            Some(typed) => Some(team.find(typed).map_err(Misuse)?),
            None => None,
        };
        let found = memory::searching(&team, agent, &self.stop, |search| {
            search.find(query, dates, limit.into())
        })?;
        Ok(memory::hits(&found).into())
    }

    fn tools(&self) -> Result<ListToolsResult> {
        // A client that gets no list can't call `pause` either.
        let team = Team::open_despite_settings(self.home.clone())?;
        let roster: String = team
            .agents
            .iter()
            .map(|agent| format!("\n- {}: {}", agent.name, agent.role))
            .collect();
        offered(&roster).map(ListToolsResult::with_all_items)
    }
}

/// The tools that a client is offered. The `roster` of agents goes in the description of `send`.
fn offered(roster: &str) -> Result<Vec<Tool>> {
    let text = json!({"type": "string"});
    let flag = json!({"type": "boolean"});
    let number = json!({"type": "integer"});
    let base64 = json!({"type": "string", "description": "The file's bytes, in base64"});
    let file = json!({"type": "object", "properties": {"name": text, "data": base64}, "required": ["name", "data"]});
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
            json!({"agent": text, "text": text, "wait": flag, "conversation": text, "attachments": files}),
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
fn understand(request: CallToolRequestParams) -> Result<Call> {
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
        let server = self.clone();
        let (send, answered) = tokio::sync::oneshot::channel();
        // The work blocks, and itself waits on this runtime.
        std::thread::spawn(move || send.send(server.answer(request)));
        let result = match answered
            .await
            .map_err(|_| ErrorData::internal_error("orchestrator crashed", None))?
        {
            Ok(blocks) => CallToolResult::success(blocks),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(explain(&error))]),
        };
        Ok(result.into())
    }
}
