//! `handoff`: give work to another agent.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::bounds::{self, Access};
use super::chain::Footprint;
use super::step::Nature;
use super::{Action, BuiltIn, Context, Error, arguments, attach, forward, letters};
use crate::config::Level;
use crate::content::MOST_ATTACHMENTS;
use crate::journal::Answer;
use crate::mailbox::{Kind, Letter, Posted};
use crate::model::Outcome;
use crate::name::Name;
use crate::team::Agent;

const DESCRIPTION: &str = "Give a task to another agent, who sees nothing of yours but the task. \
    Its result is this tool's result. If you would only repeat that, use `forward`.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        nature: |written| match written["wait"].as_bool() {
            Some(false) => Nature::Other,
            Some(true) | None => Nature::Consults,
        },
        footprint,
        ..BuiltIn::new::<Arguments>("handoff", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "An agent's name")]
    to: String,
    #[serde(default)]
    #[schemars(!default)]
    task: String,
    #[serde(default)]
    #[schemars(description = "Paths to point it at")]
    files: Vec<String>,
    #[schemars(description = "false sends a notice, which gets no answer")]
    wait: Option<bool>,
    #[serde(default)]
    #[schemars(
        description = "true ends your run with its result as yours. It also gets your request, \
    with its files and conversation, so `task` need only add what you know"
    )]
    forward: bool,
}

fn footprint(context: &Context<'_>, written: &Value) -> Option<Footprint> {
    let Arguments {
        to, files, wait, ..
    } = arguments::parse(written).ok()?;
    let footprint = Footprint::reading(context, &files);
    Some(match context.team.find(&to) {
        Ok(recipient) if wait != Some(false) => footprint.with_work_of(context.team, recipient),
        Ok(_) | Err(_) => footprint,
    })
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        to,
        mut task,
        files,
        wait,
        forward,
    } = arguments::parse(written)?;
    let team = context.team;
    if to.parse::<Name>().is_ok_and(|name| name.is_owner()) {
        return Err(
            "The owner takes no handoffs. Put it in your result, or use `notify` or `ask_owner`."
                .into(),
        );
    }
    let recipient = team.find(&to)?;
    if forward && wait == Some(false) {
        return Err("A notice has no result to forward. Leave out `wait` or `forward`.".into());
    }

    let mut attachments = Vec::new();
    let mut retries = None;
    if forward {
        task = forward::body(context, &recipient.name, &task)?;
        attachments = forward::attachments(context);
        retries = forward::earlier_try(context, &recipient.name)?;
    }
    // No path leads to another host, so there the files themselves go.
    if team.settings.remote_host_of(&recipient.name).is_some() {
        attachments.extend(attach::copies(context, &files)?);
        if attachments.len() > MOST_ATTACHMENTS {
            return Err(attach::too_many());
        }
    } else if !files.is_empty() {
        task += &list_files(context, recipient, &files)?;
    }
    let send = |kind| {
        let (id, letter) = letters::admit(context, kind, &recipient.name, task)?;
        let letter = Letter {
            attachments,
            retries,
            ..letter
        };
        Ok::<_, Error>(Posted::stage(&team.home, id, &letter)?)
    };
    if wait.unwrap_or(true) {
        let letter = send(Kind::Request)?;
        return Ok(Action::Await { letter, forward });
    }
    let notice = send(Kind::Notice)?;
    let outcome = Outcome::ok(format!(
        "{} has the notice, and will not answer it.",
        recipient.name
    ));
    Ok(Action::Done(Answer {
        letter: Some(notice),
        ..outcome.into()
    }))
}

/// Lists the files by paths that work for the recipient. Both agents must be able to read each.
fn list_files(context: &Context<'_>, recipient: &Agent, files: &[String]) -> Result<String, Error> {
    let team = context.team;
    let mut list = String::from("\n\nFiles:");
    for typed in files {
        let path = bounds::allow(team, context.agent, Access::Read, typed)?;
        if bounds::level(team, recipient, Access::Read, &path) != Level::Allow {
            return Err(format!(
                "{} can't read {typed}. Put what it needs in the task, or in your work/.",
                recipient.name
            )
            .into());
        }
        list += &format!("\n- {}", team.home.relative(&path));
    }
    Ok(list)
}
