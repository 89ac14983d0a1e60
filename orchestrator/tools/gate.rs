//! The one place that decides whether a call runs, asks the owner, or is refused.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::Value;

use super::chain::{self, Footprint};
use super::mcp::McpTool;
use super::spec::{BuiltIn, Tool};
use super::step::Nature;
use super::{Action, Context, Error};
use super::{
    ask_access, ask_owner, attach, background, broadcast, edit, exec, handoff, later, ls, mcp,
    memory_search, mistake, notify, persona, propose, read, remember, report, roundtable, service,
    skill, steer, step, web_fetch, web_search, write,
};
use crate::asks::{Ask, Permission};
use crate::config::Level;
use crate::id::Digest;
use crate::journal::Answer;
use crate::memory::mistakes::Mistake;
use crate::model::{Call, ToolSpec};
use crate::name;
use crate::report::steps;
use crate::sandbox::Sandbox;
use crate::team::{Agent, Team};

/// Those that are alike for every agent come first, so that the whole team shares them in the cache.
static BUILT_IN: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    vec![
        handoff::tool(),
        persona::tool(),
        notify::tool(),
        attach::tool(),
        ask_owner::tool(),
        ask_access::tool(),
        later::tool(),
        read::tool(),
        ls::tool(),
        write::tool(),
        edit::tool(),
        remember::tool(),
        mistake::tool(),
        roundtable::tool(),
        propose::tool(),
        exec::tool(),
        web_search::tool(),
        web_fetch::tool(),
        memory_search::tool(),
        service::tool(),
        skill::tool(),
        broadcast::tool(),
        report::tool(),
        steer::tool(),
    ]
});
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

/// The same, with those that it has only while it talks with the owner.
pub fn offered_in_conversation(team: &Team, agent: &Agent) -> Vec<ToolSpec> {
    all(team, &mcp::all(team))
        .filter(|tool| level(*tool, team, agent) != Level::Deny)
        .map(|tool| tool.spec(team, agent))
        .collect()
}

/// The tools of a persona that works in a folder: those for files and commands that its agent has.
pub fn offered_to_coder(team: &Team, agent: &Agent) -> Vec<ToolSpec> {
    let mut tools = offered(team, agent);
    let names = [
        "read",
        "ls",
        write::NAME,
        edit::NAME,
        exec::NAME,
        "ask_access",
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
        let mut level = level(tool, team, agent);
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
    BUILT_IN
        .iter()
        .any(|tool| tool.changes_files && tool.name.eq_ignore_ascii_case(tool_name))
}

/// Whether a call of this tool only puts something on record, and so tells the model nothing new.
pub fn only_records(tool_name: &str) -> bool {
    BUILT_IN.iter().any(|tool| {
        (tool.changes_files || tool.is_for_the_record) && tool.name.eq_ignore_ascii_case(tool_name)
    })
}

pub fn works_on_a_file(tool_name: &str) -> bool {
    [write::NAME, edit::NAME]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(tool_name))
}

/// Decides what becomes of a call. The current settings decide, whatever the run was offered when
/// it began, and whatever was approved since.
pub fn call<'a>(context: &Context<'a>, call: &Call) -> anyhow::Result<Action<'a>> {
    let mut answer = match judge(context, call) {
        Ok(Action::Done(answer)) => answer,
        Ok(action) => return Ok(action),
        Err(error) => error.into_answer()?,
    };
    answer.outcome.text = context.team.settings.secrets.mask(answer.outcome.text);
    // Only a run's first refusal is filed, so that a model that keeps trying fills no folder.
    if answer.is_refusal && !context.run.was_refused && !context.run.start.is_trial() {
        file_refusal(context, call, &mut answer)?;
    }
    Ok(Action::Done(answer))
}

fn file_refusal(context: &Context<'_>, call: &Call, answer: &mut Answer) -> anyhow::Result<()> {
    let refusal = Mistake::refused(&steps::headline(call), &answer.outcome.text);
    let filed = mistake::file(context, &refusal).or_else(Error::into_answer)?;
    answer.files.extend(filed.files);
    Ok(())
}

fn judge<'a>(context: &Context<'a>, call: &Call) -> Result<Action<'a>, Error> {
    let mcp_tools = mcp::all(context.team);
    let tool = usable(context, &mcp_tools, call)?;
    let written = &call.arguments;
    if matches!(tool.nature(written), Nature::Acts(_)) && step::has_gone_wrong(context) {
        return Err(step::NOT_RUN.into());
    }
    chain::check_inputs(context, call)?;
    let asks = asks(context, tool, written)?;
    if context.run.start.is_trial() && (asks || tool.is_faked_in_trials()) {
        return Ok(Action::reply(
            "This is a test, so it was not really done. Go on as if it had been.",
        ));
    }
    if asks {
        let mut approval = approval(context, tool, written)?;
        let shown = Digest::of(&approval.summary);
        if let Some(approved) = context.approved.get() {
            if approved != shown {
                return Err(
                    "Not done: this would no longer do exactly what the owner approved. Look \
                     again, and call anew."
                        .into(),
                );
            }
        } else if let Some(permission) = Permission::covering(&context.team.home, &approval)? {
            permission.count_use(&context.team.home)?;
            context.approved.set(Some(shown));
            context.permission.set(Some(permission.id));
        } else {
            approval.background = background::of(context, &approval)?;
            return Ok(Action::Ask(approval));
        }
    }
    tool.run(context, written)
}

/// The approval that a call would ask for now, if any. Nothing is done.
pub(super) fn would_ask(context: &Context<'_>, call: &Call) -> Option<Ask> {
    let mcp_tools = mcp::all(context.team);
    let tool = usable(context, &mcp_tools, call).ok()?;
    if !asks(context, tool, &call.arguments).ok()? {
        return None;
    }
    let approval = approval(context, tool, &call.arguments).ok()?;
    let permission = Permission::covering(&context.team.home, &approval);
    (!matches!(permission, Ok(Some(_)))).then_some(approval)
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

/// Whether the run may write a file of its choice without asking.
pub(super) fn writes_freely(context: &Context<'_>) -> bool {
    let rules = context.team.settings.rules(&context.agent.name);
    rules.level(write::NAME) == Level::Allow && context.run.start.brief.permits(write::NAME)
}

/// The tool that a call names, unless the run may not use it.
fn usable<'a>(
    context: &Context<'a>,
    mcp_tools: &'a [McpTool<'a>],
    call: &Call,
) -> Result<&'a dyn Tool, Error> {
    let brief = &context.run.start.brief;
    let Some(tool) = find(context.team, mcp_tools, call) else {
        let known = brief.tools.iter().map(|tool| tool.name.as_str());
        return Err(name::unknown("tool", &call.tool, known).into());
    };
    if level(tool, context.team, context.agent) == Level::Deny || !brief.permits(tool.name()) {
        let why = format!("you may not use `{}`.", tool.name());
        return Err(Error::Refused(why));
    }
    Ok(tool)
}

/// The tool itself may ask, or the settings, or the outside mark.
fn asks(context: &Context<'_>, tool: &dyn Tool, written: &Value) -> Result<bool, Error> {
    let Context {
        team, agent, run, ..
    } = context;
    let is_guarded = run.binding_mark(&team.settings).is_some()
        && !team
            .settings
            .rules(&agent.name)
            .expressly_allows(tool.name());
    Ok(tool.asks(context, written)?
        || level(tool, team, agent) == Level::Ask
        || (is_guarded && tool.asks_when_marked(context, written)?))
}

fn approval(context: &Context<'_>, tool: &dyn Tool, written: &Value) -> Result<Ask, Error> {
    Ok(Ask {
        subject: tool.subject(context, written)?,
        grant: tool.grant(context, written)?,
        ..context.approval(tool.name(), tool.show(context, written)?)?
    })
}

fn find<'a>(team: &'a Team, mcp_tools: &'a [McpTool<'a>], call: &Call) -> Option<&'a dyn Tool> {
    all(team, mcp_tools).find(|tool| tool.name().eq_ignore_ascii_case(&call.tool))
}

fn all<'a>(team: &'a Team, mcp_tools: &'a [McpTool<'a>]) -> impl Iterator<Item = &'a dyn Tool> {
    let built_in = BUILT_IN.iter().map(|tool| tool as &dyn Tool);
    let commands = team.settings.commands.iter().map(|tool| tool as &dyn Tool);
    let mcp_tools = mcp_tools.iter().map(|tool| tool as &dyn Tool);
    built_in.chain(commands).chain(mcp_tools)
}

/// The stricter of what the agent's rules say and what the tool itself allows.
fn level(tool: &dyn Tool, team: &Team, agent: &Agent) -> Level {
    let by_rules = team.settings.rules(&agent.name).level(tool.name());
    by_rules.max(tool.freest_level(team, agent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_can_name_every_tool() {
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
