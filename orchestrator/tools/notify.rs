//! `notify`: tell the owner something now.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Error, arguments, letters};
use crate::journal::Answer;
use crate::mailbox::Kind;
use crate::model::Outcome;
use crate::name::Name;
use crate::schedule::{heartbeat, silence};
use crate::skills::cooldown;

const DESCRIPTION: &str = "Send the owner a notice, for what needs them and won't reach them in \
                           your result.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        is_faked_in_trials: true,
        ..BuiltIn::new::<Arguments>("notify", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    text: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { text } = arguments::parse(written)?;
    let Context {
        team, agent, run, ..
    } = context;
    let Some(text) = silence::spoken(&text) else {
        return Err("Not sent: a notice needs some text. To stay silent, send none.".into());
    };
    // The journal records what the owner was told, so that no later step or beat repeats it.
    let said = Some(text.clone());
    if heartbeat::has_been_told(&team.home, run, &text) {
        return Ok(Action::Done(Answer {
            said,
            ..Outcome::ok("Not sent: the owner has been told this already.").into()
        }));
    }
    let letter = Some(letters::send(context, Kind::Notice, &Name::owner(), text)?);
    let mut files = Vec::new();
    if let Some(skill) = run.start.brief.skill_run()
        && skill.measures
    {
        let id = context.id_for("cooldown");
        files.push(cooldown::start(
            &team.home,
            &agent.name,
            &skill.name,
            run.started_at,
            id,
        )?);
    }
    Ok(Action::Done(Answer {
        letter,
        files,
        said,
        ..Outcome::ok("The notice is in the owner's inbox.").into()
    }))
}
