//! `mcp`: the team as an MCP server. A client can ask, look and stop work, but approve nothing.

mod calls;
mod progress;

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Result, bail};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use calls::{AgentNames, Call, offered, understand};
use progress::Waiting;

use super::members::agent_if_named;
use super::out::Out;
use super::{Exit, control, memory, wait};
use crate::asks::{Extent, Verdict};
use crate::content::Upload;
use crate::home::Home;
use crate::mailbox::{Inbox, Letter, Letters, Page};
use crate::memory::DateRange;
use crate::name::Name;
use crate::owner::verbs::*;
use crate::owner::{self, Caller, Verb};
use crate::problem::{Misuse, explain};
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::text::count;

const DEFAULT_HITS: u8 = 6;

#[derive(Clone)]
struct Server {
    home: Home,
    stop: Stop,
    out: Out,
}

pub fn serve(home: Home, out: Out) -> Result<Exit> {
    let stop = Stop::on_signals()?;
    let server = Server {
        home,
        stop: stop.clone(),
        out,
    };
    let served = stop.wait_for(async {
        let session = match server.serve(rmcp::transport::stdio()).await {
            // A client may leave after it has only asked which revisions are spoken here.
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            session => session?,
        };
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
    fn answer(
        &self,
        request: CallToolRequestParams,
        waiting: &Waiting,
    ) -> Result<Vec<ContentBlock>> {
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
                let (id, _) = owner::post(&team, letter)?;
                if wait == Some(true) {
                    let name = &agent.name;
                    waiting.send_replace(Some(format!("Waiting for {name} to answer {id}")));
                    let out = self.out.reserved();
                    Ok(json!(wait::answer(&team, &self.stop, name, id, out)?))
                } else {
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
                let team = self.team()?;
                let zone = team.settings.timezone;
                let dates = DateRange::parse(since.as_deref(), until.as_deref(), zone)?;
                let agent = agent_if_named(&team, agent.as_deref())?;
                let found = memory::searching(&team, agent, &self.stop, |search| {
                    search.find(&query, dates, limit.unwrap_or(DEFAULT_HITS).into())
                })?;
                Ok(memory::hits(&found).into())
            }
            Call::Steer { id, text } => self.apply(&steer::SteerThread { id, text }),
            Call::Answer { id } => {
                let text = String::new();
                self.apply(&answer::Answer { id, text })
            }
            Call::Status {} => self.apply(&status::ShowStatus),
            Call::Cost { days } => {
                let days = days.unwrap_or(owner::DEFAULT_COST_DAYS);
                self.apply(&cost::ShowCost { days })
            }
            Call::Cancel { id } => self.apply(&cancel::Cancel { id }),
            Call::Retry { id } => self.apply(&retry::Retry { id }),
            Call::Pause(AgentNames { agents }) => self.apply(&pause::Pause { agents }),
            Call::Approve { id } => self.decide(id, Verdict::Approved),
            Call::Deny { id } => self.decide(id, Verdict::Denied),
            Call::Extend { id } => self.apply(&extend::Extend { id }),
            Call::Resume(AgentNames { agents }) => self.apply(&pause::Resume { agents }),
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

    fn apply(&self, verb: &dyn Verb) -> Result<Value> {
        let team = if verb.rules().works_without_settings {
            Arc::new(Team::open_despite_settings(self.home.clone())?)
        } else {
            self.team()?
        };
        let outcome = owner::apply(&team, Caller::McpClient, verb)?;
        if verb.rules().concerns_other_hosts {
            control::tell_other_hosts(&team, self.out.reserved())?;
        }
        if !outcome.problems.is_empty() {
            bail!("{} {}", outcome.text, outcome.problems.join(". "));
        }
        Ok(outcome.json)
    }

    fn decide(&self, id: String, verdict: Verdict) -> Result<Value> {
        let note = String::new();
        let extent = Extent::Once;
        self.apply(&decide::Decide {
            id,
            verdict,
            extent,
            note,
        })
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
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let server = self.clone();
        let (send, answered) = tokio::sync::oneshot::channel();
        let (waiting, words) = tokio::sync::watch::channel(None);
        let for_the_work = waiting.clone();
        // The work blocks, and itself waits on this runtime.
        std::thread::spawn(move || send.send(server.answer(request, &for_the_work)));
        let answer = tokio::select! {
            biased;
            answer = answered => answer,
            // The client has stopped waiting. Its request goes on, and the result comes to the inbox.
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            never = progress::report(&context, words) => match never {},
        };
        let result =
            match answer.map_err(|_| ErrorData::internal_error("orchestrator crashed", None))? {
                Ok(blocks) => CallToolResult::success(blocks),
                Err(error) => CallToolResult::error(vec![ContentBlock::text(explain(&error))]),
            };
        Ok(result.into())
    }
}
