//! `propose`: put a change to the owner, without waiting for the answer.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Action, BuiltIn, Context, Error, arguments};
use crate::approvals::{self, Approval, Proposal};
use crate::journal::Answer;
use crate::mailbox::Routine;
use crate::model::Outcome;
use crate::{clock, name, text};

/// Of one agent, at one time.
const MOST_PENDING: usize = 10;

const NAME: &str = "propose";
const DESCRIPTION: &str = "Propose one change to the team. It is made only if the owner approves, \
                           and you don't wait for that.";

pub fn tool() -> BuiltIn {
    BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "Why")]
    summary: String,
    #[serde(flatten)]
    #[schemars(with = "offered::Changes")]
    changes: serde_json::Map<String, Value>,
}

/// The changes as the model is told of them. What it writes is completed, and then read as a
/// [`Proposal`], which takes more keys than are worth offering and names a wrong one.
#[expect(dead_code, reason = "these types exist for their schemas")]
mod offered {
    use schemars::JsonSchema;

    #[derive(JsonSchema)]
    pub struct Changes {
        #[schemars(description = "A new job, or the keys to change in the one of that name")]
        job: Option<Job>,
        agent: Option<Agent>,
        lesson: Option<Lesson>,
        #[schemars(description = "The texts of SKILL.md and cases.yaml")]
        skill: Option<Skill>,
    }

    #[derive(JsonSchema)]
    struct Job {
        name: Option<String>,
        agent: Option<String>,
        task: Option<String>,
        skill: Option<String>,
        cron: Option<String>,
        every: Option<String>,
        at: Option<String>,
        enabled: Option<bool>,
    }

    #[derive(JsonSchema)]
    struct Agent {
        name: Option<String>,
        role: Option<String>,
        soul: Option<String>,
        manual: Option<String>,
    }

    #[derive(JsonSchema)]
    struct Lesson {
        persona: Option<String>,
        text: Option<String>,
    }

    #[derive(JsonSchema)]
    struct Skill {
        name: Option<String>,
        content: Option<String>,
        cases: Option<String>,
    }
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        summary,
        mut changes,
    } = arguments::parse(written)?;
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
    let proposal: Proposal = arguments::parse(&changes.into())?;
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
        ..context.approval(NAME, summary)?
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
