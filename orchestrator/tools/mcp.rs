//! `mcp_<server>_<tool>`: a tool of one of the owner's MCP servers.

use serde_json::Value;

use super::errand::McpCall;
use super::spec::{Tool, allow_if};
use super::step::{Nature, Realm};
use super::{Action, Context, Errand, Error, arguments};
use crate::config::{Level, McpServer};
use crate::mcp::catalogue::{Catalogue, Listing};
use crate::model::ToolSpec;
use crate::team::{Agent, Team};
use crate::text::Subject;

pub struct McpTool<'a> {
    server: &'a McpServer,
    listing: Listing,
}

/// The tools that each server offered when it was last asked.
pub fn all(team: &Team) -> Vec<McpTool<'_>> {
    let mut tools = Vec::new();
    for server in &team.settings.mcp {
        let catalogue = Catalogue::read(&team.home, server).unwrap_or_default();
        for listing in catalogue.tools {
            tools.push(McpTool { server, listing });
        }
    }
    tools
}

impl McpTool<'_> {
    fn fitted(&self, written: &Value) -> Value {
        arguments::fitted(written, &self.listing.spec.parameters)
    }
}

impl Tool for McpTool<'_> {
    fn name(&self) -> &str {
        &self.listing.spec.name
    }

    fn spec(&self, _: &Team, _: &Agent) -> ToolSpec {
        self.listing.spec.clone()
    }

    fn freest_level(&self, _: &Team, agent: &Agent) -> Level {
        allow_if(self.server.agents.contains(&agent.name))
    }

    fn asks(&self, _: &Context<'_>, _: &Value) -> Result<bool, Error> {
        Ok(false)
    }

    fn asks_when_marked(&self, _: &Context<'_>, _: &Value) -> Result<bool, Error> {
        Ok(!(self.listing.is_read_only && self.listing.is_closed))
    }

    fn subject(&self, _: &Context<'_>, written: &Value) -> Result<Option<Subject>, Error> {
        Ok(Some(Subject::Json(self.fitted(written).to_string())))
    }

    fn nature(&self, _: &Value) -> Nature {
        if self.listing.is_read_only {
            Nature::Reads(Realm::Mcp)
        } else {
            Nature::Acts(Realm::Mcp)
        }
    }

    fn show(&self, _: &Context<'_>, written: &Value) -> Result<String, Error> {
        let written = self.fitted(written);
        Ok(format!(
            "use `{}` of the MCP server `{}`\n{written:#}",
            self.listing.original, self.server.name
        ))
    }

    fn run<'a>(&self, _: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
        let call = McpCall {
            server: self.server.clone(),
            tool: self.listing.original.clone(),
            is_closed: self.listing.is_closed,
            arguments: arguments::object(&self.fitted(written))?.clone(),
        };
        Ok(Action::Perform(Errand::Mcp(call.into())))
    }
}
