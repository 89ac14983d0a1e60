//! `propose`: put a change to the owner, without waiting for the answer.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Action, BuiltIn, Context, Error, arguments};
use crate::asks::{self, Ask, Proposal};
use crate::journal::Answer;
use crate::mailbox::Routine;
use crate::model::Outcome;
use crate::store::V1Or2;
use crate::{clock, name, text};

/// How many proposals of one agent may wait for the owner at one time.
const MOST_PENDING: usize = 10;

pub const NAME: &str = "propose";
const DESCRIPTION: &str = "Propose one change to the team, or a project. It is made only if the \
                           owner approves, and you don't wait for that.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        is_faked_in_trials: true,
        is_for_the_record: true,
        ..BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "Why")]
    summary: String,
    #[serde(flatten)]
    #[schemars(with = "offered::Changes")]
    changes: Map<String, Value>,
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
        #[schemars(description = "Work that takes days, done a step at a time")]
        project: Option<Project>,
    }

    #[derive(JsonSchema)]
    struct Project {
        name: Option<String>,
        #[schemars(
            description = "Markdown: front matter with `agent`, `budget` (dollars in all) and \
                           optionally `pace` (like 1d); the goal; then `- [ ]` steps, each small \
                           enough for one run. After one that ends in (review), the owner is asked"
        )]
        content: Option<String>,
    }

    #[derive(JsonSchema)]
    struct Job {
        name: Option<String>,
        agent: Option<String>,
        task: Option<String>,
        skill: Option<String>,
        cron: Option<String>,
        every: Option<String>,
        #[schemars(description = "Once, in local time, like 2027-01-05T09:00")]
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
    let Arguments { summary, changes } = arguments::parse(written)?;
    let Context { team, agent, .. } = context;
    let proposal = complete(context, changes)?;
    // A job whose task is "remind me" would otherwise propose another such job each time it runs.
    let is_in_job = matches!(context.run.start.purpose.routine(), Some(Routine::Job(_)));
    if is_in_job && matches!(proposal, Proposal::Job(_)) {
        return Err(Error::Refused(
            "a scheduled job can't propose jobs. This one is scheduled already, so just do it."
                .into(),
        ));
    }
    let (headline, diff) = proposal
        .show(team)
        .map_err(|cause| format!("That can't be proposed: {cause:#}."))?;
    let pending: Vec<_> = asks::readable(&team.home)?
        .filter(|approval| approval.proposal.is_some())
        .collect();
    if pending.iter().any(|other| other.summary.ends_with(&diff)) {
        return Ok(Action::reply("The owner has that very proposal already."));
    }
    let own = pending.iter().filter(|other| other.agent == agent.name);
    if own.count() >= MOST_PENDING {
        return Err(format!(
            "The owner has {MOST_PENDING} proposals of yours already. Wait for their answers."
        )
        .into());
    }
    let summary = format!(
        "{headline}\nIts reason: {}\n{diff}",
        text::gist(&summary, 2_000)
    );
    let approval = Ask {
        v: V1Or2::two_if(matches!(proposal, Proposal::Project { .. })),
        proposal: Some(proposal),
        ..context.approval(NAME, summary)?
    };
    let (file, letter) = approval.stage(team)?;
    let outcome = Outcome::ok(format!(
        "The owner has your proposal to {headline}. Nothing changes unless they approve it."
    ));
    Ok(Action::Done(Answer {
        files: vec![file],
        letter: Some(letter),
        ..outcome.into()
    }))
}

/// Fills in what the model isn't asked for, and reads the result as a proposal.
fn complete(context: &Context<'_>, mut changes: Map<String, Value>) -> Result<Proposal, Error> {
    let settings = &context.team.settings;
    if changes.len() != 1 {
        return Err("Give exactly one of `job`, `agent`, `lesson`, `skill` and `project`.".into());
    }
    if let Some(Value::Object(lesson)) = changes.get_mut("lesson") {
        lesson.insert("date".into(), json!(clock::today(settings.timezone)));
    }
    if let Some(Value::Object(job)) = changes.get_mut("job") {
        let name = job.get("name").and_then(Value::as_str).map(name::fold);
        let exists = settings
            .jobs
            .iter()
            .any(|known| name.as_deref() == Some(known.name.as_str()));
        // With no agent, a new job would be everyone's.
        if !exists && job.get("agent").is_none_or(Value::is_null) {
            job.insert("agent".into(), json!(context.agent.name));
        }
    }
    arguments::parse(&changes.into())
}
