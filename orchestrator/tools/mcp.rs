//! `mcp_<server>_<tool>`: a tool of one of the owner's MCP servers.

use serde_json::Value;

use super::spec::Usable;
use super::{Action, Context, Errand, Error, arguments};
use crate::config::{Level, McpServer};
use crate::mcp::catalogue::{Catalogue, Listing};
use crate::model::ToolSpec;
use crate::team::{Agent, Team};

pub struct Remote<'a> {
    server: &'a McpServer,
    listing: Listing,
}

pub fn all(team: &Team) -> Vec<Remote<'_>> {
    let tools = |server| {
        Catalogue::read(&team.home, server)
            .unwrap_or_default()
            .tools
            .into_iter()
            .map(move |listing| Remote { server, listing })
    };
    team.settings.mcp.iter().flat_map(tools).collect()
}

impl Usable for Remote<'_> {
    fn name(&self) -> &str {
        &self.listing.spec.name
    }

    fn spec(&self, _: &Team, _: &Agent) -> ToolSpec {
        self.listing.spec.clone()
    }

    fn least(&self, _: &Team, agent: &Agent) -> Level {
        if self.server.agents.contains(&agent.name) {
            Level::Allow
        } else {
            Level::Deny
        }
    }

    fn asks(&self, _: &Context<'_>, _: &Value) -> Result<bool, Error> {
        Ok(false)
    }

    fn show(&self, _: &Context<'_>, written: &Value) -> Result<String, Error> {
        Ok(format!(
            "use `{}` of the MCP server `{}`\n{written:#}",
            self.listing.original, self.server.name
        ))
    }

    fn run<'a>(&self, _: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
        let server = self.server.clone().into();
        let tool = self.listing.original.clone();
        Ok(Action::Perform(Errand::Mcp {
            server,
            tool,
            arguments: arguments::parse(written)?,
        }))
    }
}
