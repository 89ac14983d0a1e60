//! `steer`: in a conversation, pass the owner's correction on to work that is still open, or cancel it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Error, arguments};
use crate::mailbox::Steer;
use crate::report::{find, open_work};
use crate::steering::LARGEST_STEER;
use crate::{clock, steering};

pub const NAME: &str = "steer";
const DESCRIPTION: &str = "Pass the owner's correction on to work that is still open, or \
                           cancel that work for them. It reaches whoever has the work now, and \
                           withdraws what they have asked the owner. The work's own result still \
                           comes, so don't start it again.";

pub fn tool() -> BuiltIn {
    BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "From the list of open work")]
    id: String,
    #[schemars(description = "What the owner wants now, in full")]
    text: Option<String>,
    #[serde(default)]
    cancel: bool,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { id, text, cancel } = arguments::parse(written)?;
    let Context {
        team, agent, run, ..
    } = context;
    let Some(letter) = run.start.letter().filter(|it| it.is_talk(&team.settings)) else {
        let why = "`steer` speaks for the owner, so you have it only while they talk to you.";
        return Err(Error::Refused(why.into()));
    };
    let threads = open_work::around(team, letter)?
        .into_iter()
        .map(|work| work.thread());
    let thread = threads
        .filter(|thread| *thread != run.start.thread)
        .find(|thread| find::is_ending(id.trim(), *thread))
        .ok_or("No open work has that id. It may have ended meanwhile.")?;
    if cancel {
        steering::cancel(team, thread)?;
        return Ok(Action::reply("It is cancelled."));
    }
    let text = text.unwrap_or_default().trim().to_owned();
    if text.is_empty() || text.len() > LARGEST_STEER {
        return Err("Give `text`, of at most 64 KiB, or set `cancel`.".into());
    }
    let steer = Steer {
        id: context.id_for("steer"),
        at: clock::now(),
        outside: context.mark().map(|mark| mark.for_text(&text)),
        text,
        relayed_by: Some(agent.name.clone()),
        about: None,
        pictures: Vec::new(),
    };
    steering::steer(team, thread, steer)?;
    Ok(Action::reply(
        "It is passed on. That work's result will go to whoever asked for it.",
    ))
}
