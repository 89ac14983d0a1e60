//! `notify`: tell the owner something now.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Error, arguments, letters};
use crate::journal::{Answer, SkillRun};
use crate::mailbox::Kind;
use crate::model::Outcome;
use crate::name::Name;
use crate::schedule::heartbeat;
use crate::skills::cooldown;

const DESCRIPTION: &str = "Send the owner a notice, for what needs them and won't reach them in \
                           your result.";

pub fn tool() -> BuiltIn {
    BuiltIn::new::<Arguments>("notify", DESCRIPTION, run)
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    text: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { text } = arguments::parse(written)?;
    let said = context
        .run
        .start
        .purpose
        .heartbeat()
        .is_some()
        .then(|| text.clone());
    if heartbeat::is_repeat(context.run, &text) {
        return Ok(Action::Done(Answer {
            said,
            ..Outcome::ok("Not sent: the owner has been told this already.").into()
        }));
    }
    let letter = Some(letters::send(context, Kind::Notice, &Name::owner(), text)?);
    let Context {
        team, agent, run, ..
    } = context;
    let cooling = |skill: &SkillRun| {
        cooldown::start(
            &team.home,
            &agent.name,
            &skill.name,
            run.started_at,
            context.id_for("cooldown"),
        )
    };
    let files = run
        .start
        .brief
        .skill_run()
        .filter(|skill| skill.measures)
        .into_iter()
        .map(cooling)
        .collect::<Result<_, _>>()?;
    Ok(Action::Done(Answer {
        letter,
        files,
        said,
        ..Outcome::ok("The notice is in the owner's inbox.").into()
    }))
}
