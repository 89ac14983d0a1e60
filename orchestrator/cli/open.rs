//! Opening the team, with as much of its settings as a command needs.

use anyhow::Result;

use super::out::Out;
use crate::home::Home;
use crate::live::Role;
use crate::mcp::Servers;
use crate::stop::Stop;
use crate::team::Team;

pub fn team(home: &Home, out: Out) -> Result<Team> {
    Team::open(home.clone()).inspect_err(|_| say_if_serving(home, out))
}

/// Opens the team for a command that only reads, which wrong settings must not stop.
pub fn team_to_read(home: Home, out: Out) -> Result<Team> {
    let team = Team::open_despite_settings(home)?;
    if let Some(flaw) = &team.settings_flaw {
        out.aside(&format!("warning: {flaw}"));
        say_if_serving(&team.home, out);
    }
    Ok(team)
}

/// Wrong settings stop a command but not `serve`, and the owner may fear that they have.
pub fn say_if_serving(home: &Home, out: Out) {
    if Role::Server.is_filled(home) {
        out.aside("`serve` is still running, with the last valid settings.");
    }
}

/// Asks the MCP servers for their tools, so that a view shows what they offer now.
pub fn with_mcp_tools(team: Team) -> Result<Team> {
    let stop = Stop::on_signals()?;
    let servers = Servers::default();
    for server in &team.settings.mcp {
        servers.refresh(&team, server, &stop)?;
    }
    Ok(team)
}
