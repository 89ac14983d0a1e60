//! `propose`: put a change to the owner, without waiting for the answer.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Action, Context, Error, Parameter, Shape, Tool, arguments};
use crate::approvals::{self, Approval, Proposal};
use crate::journal::Answer;
use crate::mailbox::Routine;
use crate::model::Outcome;
use crate::{clock, name, text};

/// Of one agent, at one time.
const MOST_PENDING: usize = 10;

pub const TOOL: Tool = Tool {
    name: "propose",
    description: "Propose one change to the team. It is made only if the owner approves, and you \
                  don't wait for that.",
    parameters: &[
        Parameter("summary", Shape::RequiredText, "Why"),
        Parameter(
            "job",
            Shape::Object(&[
                "name", "agent", "task", "skill", "cron", "every", "at", "enabled",
            ]),
            "A new job, or the keys to change in the one of that name",
        ),
        Parameter(
            "agent",
            Shape::Object(&["name", "role", "soul", "manual"]),
            "",
        ),
        Parameter("lesson", Shape::Object(&["persona", "text"]), ""),
        Parameter(
            "skill",
            Shape::Object(&["name", "content", "cases"]),
            "The texts of SKILL.md and cases.yaml",
        ),
    ],
    run,
    ..Tool::USUAL
};

#[derive(Deserialize)]
struct Arguments {
    summary: String,
    #[serde(flatten)]
    changes: serde_json::Map<String, Value>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        summary,
        mut changes,
    } = arguments(written)?;
    let Context { team, agent, .. } = context;
    if changes.len() != 1 {
        return Err("Give exactly one of `job`, `agent`, `lesson` and `skill`.".into());
    }
    if let Some(Value::Object(lesson)) = changes.get_mut("lesson") {
        lesson.insert("date".into(), json!(clock::today(team.settings.timezone)));
    }
    // With no agent, a new job would be everyone's.
    if let Some(Value::Object(job)) = changes.get_mut("job")
        && !team.settings.jobs.iter().any(|known| {
            job.get("name")
                .and_then(Value::as_str)
                .map(name::fold)
                .as_deref()
                == Some(known.name.as_str())
        })
        && job.get("agent").is_none_or(Value::is_null)
    {
        job.insert("agent".into(), json!(agent.name));
    }
    let proposal: Proposal = arguments(&changes.into())?;
    // A reminder to "remind me" must not breed.
    if matches!(
        (&proposal, &context.run.start.purpose.routine()),
        (Proposal::Job(_), Some(Routine::Job(_)))
    ) {
        return Err(Error::Refused(
            "a scheduled job can't propose jobs. This one is scheduled already, so just do it."
                .into(),
        ));
    }
    let (headline, diff) = proposal
        .show(team)
        .map_err(|cause| format!("That can't be proposed: {cause:#}."))?;
    let pending: Vec<_> = approvals::readable(&team.home)?
        .filter(|it| it.proposal.is_some())
        .collect();
    if pending.iter().any(|it| it.summary.ends_with(&diff)) {
        return Ok(Action::said("The owner has that very proposal already."));
    } else if pending.iter().filter(|it| it.agent == agent.name).count() >= MOST_PENDING {
        return Err(format!(
            "The owner has {MOST_PENDING} proposals of yours already. Wait for their answers."
        )
        .into());
    }
    let summary = format!(
        "{headline}\nIts reason: {}\n{diff}",
        text::gist(&summary, 2_000)
    );
    let (file, letter) = Approval {
        proposal: Some(proposal),
        ..context.approval(TOOL.name, summary)?
    }
    .stage(team)?;
    let outcome = Outcome::ok(format!(
        "The owner has your proposal to {headline}. Nothing changes unless they approve it."
    ));
    Ok(Action::Done(Answer {
        files: vec![file],
        letter: Some(letter),
        ..outcome.into()
    }))
}
