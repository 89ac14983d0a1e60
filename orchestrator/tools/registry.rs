//! Which tools there are, and which of them an agent is offered.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::chain::Footprint;
use super::mcp::McpTool;
use super::spec::{BuiltIn, Tool};
use super::step::Nature;
use super::{Context, ask_access, edit, exec, gate, ls, mcp, propose, read, steer, write};
use crate::config::{Level, with_tool_names};
use crate::model::{Call, ToolSpec};
use crate::sandbox::Sandbox;
use crate::team::{Agent, Team};

macro_rules! tools_of_modules {
    ($($module:ident,)*) => { vec![$(super::$module::tool()),*] };
}

static BUILT_IN: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| with_tool_names!(tools_of_modules));

/// The last of the tools that are alike for every agent.
const LAST_ALIKE: &str = propose::NAME;

/// How many of these tools, from the first on, other agents are likely to have too.
pub fn count_alike(tools: &[ToolSpec]) -> usize {
    let last = tools.iter().position(|tool| tool.name == LAST_ALIKE);
    last.map_or(0, |place| place + 1)
}

/// The tools that an agent is told about.
pub fn offered(team: &Team, agent: &Agent) -> Vec<ToolSpec> {
    let mut tools = offered_in_conversation(team, agent);
    tools.retain(|tool| tool.name != steer::NAME);
    tools
}

/// The tools that an agent is told about while it talks with the owner.
pub fn offered_in_conversation(team: &Team, agent: &Agent) -> Vec<ToolSpec> {
    all(team, &mcp::all(team))
        .filter(|tool| gate::level(*tool, team, agent) != Level::Deny)
        .map(|tool| tool.spec(team, agent))
        .collect()
}

/// The tools of a persona that works in a folder: those for files and commands that its agent has.
pub fn offered_to_coder(team: &Team, agent: &Agent) -> Vec<ToolSpec> {
    let mut tools = offered(team, agent);
    let names = [
        read::NAME,
        ls::NAME,
        write::NAME,
        edit::NAME,
        exec::NAME,
        ask_access::NAME,
    ];
    tools.retain(|tool| names.contains(&tool.name.as_str()));
    for tool in &mut tools {
        tool.description = tool
            .description
            .replace(exec::WRITABLE, "that folder and $TMPDIR");
    }
    tools
}

/// Every tool, with how freely the agent can use it on this machine.
pub fn levels(team: &Team, agent: &Agent) -> BTreeMap<String, Level> {
    let mut levels = BTreeMap::new();
    for tool in all(team, &mcp::all(team)) {
        let mut level = gate::level(tool, team, agent);
        if tool.name() == exec::NAME && Sandbox::choose(team.settings.sandbox).is_err() {
            level = level.max(Level::Ask);
        }
        levels.insert(tool.name().to_owned(), level);
    }
    levels
}

/// Whether a call of this tool reads a file and stages a changed copy. Two such calls must not
/// overlap, from the call until its files are published, or one would undo the other. The name is
/// matched as in a call, whatever its letter case.
pub fn changes_files(tool_name: &str) -> bool {
    built_in(tool_name).is_some_and(|tool| tool.changes_files)
}

/// Whether a call of this tool only puts something on record, and so tells the model nothing new.
pub fn only_records(tool_name: &str) -> bool {
    built_in(tool_name).is_some_and(|tool| tool.changes_files || tool.is_for_the_record)
}

/// Whether the tool changes a file that the model names.
pub fn works_on_a_file(tool_name: &str) -> bool {
    [write::NAME, edit::NAME]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(tool_name))
}

pub(super) fn nature(team: &Team, call: &Call) -> Nature {
    let mcp_tools = mcp::all(team);
    find(team, &mcp_tools, call).map_or(Nature::Other, |tool| tool.nature(&call.arguments))
}

/// Whether someone else answers the call.
pub fn consults(team: &Team, call: &Call) -> bool {
    nature(team, call) == Nature::Consults
}

pub(super) fn footprint(context: &Context<'_>, call: &Call) -> Option<Footprint> {
    let mcp_tools = mcp::all(context.team);
    let tool = find(context.team, &mcp_tools, call)?;
    match tool.nature(&call.arguments) {
        Nature::Acts(_) => Some(Footprint::of_an_act(context)),
        _ => tool.footprint(context, &call.arguments),
    }
}

/// The tool that a call names, in any letter case.
pub(super) fn find<'a>(
    team: &'a Team,
    mcp_tools: &'a [McpTool<'a>],
    call: &Call,
) -> Option<&'a dyn Tool> {
    all(team, mcp_tools).find(|tool| tool.name().eq_ignore_ascii_case(&call.tool))
}

fn built_in(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN
        .iter()
        .find(|tool| tool.name.eq_ignore_ascii_case(name))
}

fn all<'a>(team: &'a Team, mcp_tools: &'a [McpTool<'a>]) -> impl Iterator<Item = &'a dyn Tool> {
    let built_in = BUILT_IN.iter().map(|tool| tool as &dyn Tool);
    let commands = team.settings.commands.iter().map(|tool| tool as &dyn Tool);
    let mcp_tools = mcp_tools.iter().map(|tool| tool as &dyn Tool);
    built_in.chain(commands).chain(mcp_tools)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_has_the_name_of_its_module() {
        let names: Vec<_> = BUILT_IN.iter().map(|tool| tool.name).collect();
        assert_eq!(names, crate::config::TOOLS);
    }

    #[test]
    fn only_the_tools_that_replace_a_file_change_files() {
        let names = BUILT_IN.iter().map(|tool| tool.name);
        let changing: Vec<_> = names.filter(|name| changes_files(name)).collect();
        assert_eq!(changing, ["write", "edit", "remember", "broadcast"]);
        assert!(changes_files("Write"));
        assert!(!changes_files("mcp_files_write"));
    }
}
