//! The one place that decides whether a call runs, asks the owner, or is refused.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::spec::{BuiltIn, Usable};
use super::{Action, Context, Error};
use super::{
    broadcast, edit, exec, handoff, ls, mcp, memory_search, mistake, notify, persona, propose,
    read, remember, report, roundtable, service, skill, web_fetch, write,
};
use crate::config::Level;
use crate::id::Digest;
use crate::memory::mistakes::Mistake;
use crate::model::{Call, ToolSpec};
use crate::name;
use crate::report::steps;
use crate::sandbox::Sandbox;
use crate::team::{Agent, Team};

static BUILT_IN: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    vec![
        handoff::tool(),
        persona::tool(),
        notify::tool(),
        broadcast::tool(),
        read::tool(),
        ls::tool(),
        write::tool(),
        edit::tool(),
        remember::tool(),
        memory_search::tool(),
        mistake::tool(),
        exec::tool(),
        web_fetch::tool(),
        service::tool(),
        skill::tool(),
        roundtable::tool(),
        propose::tool(),
        report::tool(),
    ]
});

const LEAVE_A_MARK: [&str; 5] = ["notify", "broadcast", "remember", "mistake", "propose"];

/// The tools that an agent is told about.
pub fn offered(team: &Team, agent: &Agent) -> Vec<ToolSpec> {
    all(team, &mcp::all(team))
        .filter(|tool| level(*tool, team, agent) != Level::Deny)
        .map(|tool| tool.spec(team, agent))
        .collect()
}

/// Every tool, with how freely the agent can use it on this machine.
pub fn levels(team: &Team, agent: &Agent) -> BTreeMap<String, Level> {
    let in_fact = |tool: &dyn Usable| {
        let has_no_sandbox =
            tool.name() == exec::NAME && Sandbox::choose(team.settings.sandbox).is_err();
        (
            tool.name().to_owned(),
            level(tool, team, agent).max(if has_no_sandbox {
                Level::Ask
            } else {
                Level::Allow
            }),
        )
    };
    all(team, &mcp::all(team)).map(in_fact).collect()
}

/// It judges by the current settings, whatever the run was offered when it began, and whatever was
/// approved since.
pub fn call<'a>(context: &Context<'a>, call: &Call) -> anyhow::Result<Action<'a>> {
    let mut action = judge(context, call).or_else(|error| error.into_answer().map(Action::Done))?;
    if let Action::Done(answer) = &mut action {
        answer.outcome.text = context
            .team
            .settings
            .secrets
            .mask(std::mem::take(&mut answer.outcome.text));
        // One for each run, so that a model that keeps trying fills no folder.
        if answer.is_refusal && !context.run.was_refused && !context.run.start.is_trial() {
            let filed = mistake::file(
                context,
                &Mistake::refused(&steps::headline(call), &answer.outcome.text),
            );
            answer
                .files
                .extend(filed.or_else(Error::into_answer)?.files);
        }
    }
    Ok(action)
}

fn judge<'a>(context: &Context<'a>, call: &Call) -> Result<Action<'a>, Error> {
    let remote = mcp::all(context.team);
    let Some(tool) =
        all(context.team, &remote).find(|tool| tool.name().eq_ignore_ascii_case(&call.tool))
    else {
        let known = context
            .run
            .start
            .brief
            .tools
            .iter()
            .map(|tool| tool.name.as_str());
        return Err(name::unknown("tool", &call.tool, known).into());
    };
    let written = &call.arguments;
    let level = level(tool, context.team, context.agent);
    if level == Level::Deny || !context.run.start.brief.permits(tool.name()) {
        return Err(Error::Refused(format!(
            "you may not use `{}`.",
            tool.name()
        )));
    }
    let asks = tool.asks(context, written)? || level == Level::Ask;
    if context.run.start.is_trial() && (asks || LEAVE_A_MARK.contains(&tool.name())) {
        return Ok(Action::said(
            "This is a test, so it was not really done. Go on as if it had been.",
        ));
    } else if asks {
        let approval = context.approval(tool.name(), tool.show(context, written)?)?;
        match context.approved {
            None => return Ok(Action::Ask(approval)),
            Some(deed) if deed == Digest::of(&approval.summary) => {}
            Some(_) => {
                return Err(
                    "Not done: this would no longer do exactly what the owner approved. Look \
                     again, and call anew."
                        .into(),
                );
            }
        }
    }
    tool.run(context, written)
}

fn all<'a>(team: &'a Team, remote: &'a [mcp::Remote<'a>]) -> impl Iterator<Item = &'a dyn Usable> {
    let commands = team
        .settings
        .commands
        .iter()
        .map(|command| command as &dyn Usable);
    BUILT_IN
        .iter()
        .map(|tool| tool as &dyn Usable)
        .chain(commands)
        .chain(remote.iter().map(|tool| tool as &dyn Usable))
}

fn level(tool: &dyn Usable, team: &Team, agent: &Agent) -> Level {
    team.settings
        .rules(&agent.name)
        .level(tool.name())
        .max(tool.least(team, agent))
}
