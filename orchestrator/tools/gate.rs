//! The one place that decides whether a call runs, asks the owner, or is refused.

use serde_json::Value;

use super::mcp::McpTool;
use super::spec::Tool;
use super::step::Nature;
use super::{Action, Context, Error, background, chain, mcp, mistake, registry, step, write};
use crate::asks::{Ask, Permission};
use crate::config::Level;
use crate::id::Digest;
use crate::journal::Answer;
use crate::memory::mistakes::Mistake;
use crate::model::Call;
use crate::name;
use crate::report::steps;
use crate::team::{Agent, Team};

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
    if asks && let Some(ask) = seek_approval(context, tool, written)? {
        return Ok(Action::Ask(ask));
    }
    tool.run(context, written)
}

/// Returns what the owner must be asked, or nothing if they or a permission have approved the call.
fn seek_approval(
    context: &Context<'_>,
    tool: &dyn Tool,
    written: &Value,
) -> Result<Option<Ask>, Error> {
    let mut ask = approval(context, tool, written)?;
    let shown = Digest::of(&ask.summary);
    if let Some(approved) = context.approved.get() {
        if approved != shown {
            return Err(
                "Not done: this would no longer do exactly what the owner approved. Look again, \
                 and call anew."
                    .into(),
            );
        }
        return Ok(None);
    }
    if let Some(permission) = Permission::covering(&context.team.home, &ask)? {
        permission.count_use(&context.team.home)?;
        context.approved.set(Some(shown));
        context.permission.set(Some(permission.id));
        return Ok(None);
    }
    ask.background = background::of(context, &ask)?;
    Ok(Some(ask))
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
    let Some(tool) = registry::find(context.team, mcp_tools, call) else {
        let known = brief.tools.iter().map(|tool| tool.name.as_str());
        return Err(name::unknown("tool", &call.tool, known).into());
    };
    if level(tool, context.team, context.agent) == Level::Deny || !brief.permits(tool.name()) {
        let why = format!("you may not use `{}`.", tool.name());
        return Err(Error::Refused(why));
    }
    Ok(tool)
}

/// Whether the call needs an approval, because of the tool, the settings or the outside mark.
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

/// The stricter of what the agent's rules say and what the tool itself allows.
pub(super) fn level(tool: &dyn Tool, team: &Team, agent: &Agent) -> Level {
    let by_rules = team.settings.rules(&agent.name).level(tool.name());
    by_rules.max(tool.freest_level(team, agent))
}
