//! `later`: a reminder for the owner or an agent, and listing, moving and cancelling those.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{self, filled};
use super::{Action, BuiltIn, Context, Error, letters};
use crate::clock::{self, Time};
use crate::journal::Answer;
use crate::live::Role;
use crate::mailbox::{Kind, Letter, Method, Reminder};
use crate::model::Outcome;
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::report::reminders::{self, Listed};

const DESCRIPTION: &str = "Set a reminder that comes once, with no approval. The owner gets the \
                           text as it is. An agent is woken with it and this one request, so make \
                           it stand alone. With no arguments, list your reminders. For anything \
                           that repeats, `propose` a job.";

/// With more wake-ups than these waiting, an agent would have built itself a schedule.
const MOST_WAKE_UPS_OF_A_THREAD: usize = 3;
const MOST_WAKE_UPS_OF_AN_AGENT: usize = 20;
const MOST_OF_AN_AGENT: usize = 200;

pub fn tool() -> BuiltIn {
    BuiltIn {
        is_faked_in_trials: true,
        ..BuiltIn::new::<Arguments>("later", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "The owner's local time, like 2027-01-05T09:00")]
    at: Option<String>,
    #[schemars(description = "Or a wait from now, like 90m or 2d")]
    after: Option<String>,
    #[schemars(description = "owner (the default), self, or an agent's name")]
    to: Option<String>,
    text: Option<String>,
    #[serde(rename = "move")]
    #[schemars(description = "The id of a reminder to give the new time")]
    to_move: Option<String>,
    #[schemars(description = "The id of a reminder to cancel")]
    cancel: Option<String>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let given: Arguments = arguments::parse(written)?;
    let time = match (filled(given.at), filled(given.after)) {
        (Some(_), Some(_)) => return Err("Give `at` or `after`, and not both.".into()),
        (at, after) => at.or(after),
    };
    let time = time
        .map(|typed| time_to_come(context, &typed))
        .transpose()?;
    let to_cancel = filled(given.cancel);
    let to_move = filled(given.to_move);
    let text = filled(given.text);
    match (to_cancel, to_move, time, text) {
        (Some(id), None, None, _) => cancel(context, &id),
        (None, Some(id), Some(at), text) => postpone(context, &id, at, text.is_some()),
        (None, None, Some(at), Some(text)) => set(context, at, filled(given.to), &text),
        (None, None, None, None) => list(context),
        _ => Err(format!(
            "Give a time and `text` to set one, a time and `move` to move one, or `cancel` alone. \
             A time is `at`, like 2027-01-05T09:00, or `after`, like 90m. It is {} now.",
            clock::in_words(context.team.settings.timezone)
        )
        .into()),
    }
}

fn time_to_come(context: &Context<'_>, typed: &str) -> Result<Time, Error> {
    clock::time_to_come(typed, context.team.settings.timezone).map_err(not_done)
}

fn set<'a>(
    context: &Context<'a>,
    at: Time,
    to: Option<String>,
    text: &str,
) -> Result<Action<'a>, Error> {
    let team = context.team;
    let to = match to.as_deref().map(name::fold).as_deref() {
        None | Some("owner" | "user") => Name::owner(),
        Some("self") => context.agent.name.clone(),
        Some(other) => match team.find(other) {
            Ok(agent) => agent.name.clone(),
            Err(_) => return Err("`to` is `owner`, `self` or the name of an agent.".into()),
        },
    };
    check_room(context, &to)?;
    let label = if to.is_owner() { Reminder::LABEL } else { "" };
    let body = format!("{label}{}", text.trim().trim_start_matches(Reminder::LABEL));
    let (id, letter) = letters::admit(context, Kind::Notice, &to, body)?;
    let letter = Letter {
        method: Some(Method::Reminder),
        ..letter
    };
    let when = clock::dated(at, team.settings.timezone);
    let caveat = if Role::Server.is_filled(&team.home) {
        ""
    } else {
        " Nothing is serving, so it comes at the first tick after that."
    };
    Ok(Action::Done(Answer {
        letter: Some(Reminder::stage(&team.home, id, at, &letter)?),
        ..Outcome::ok(format!("It is set for {when}, with the id {id}.{caveat}")).into()
    }))
}

fn check_room(context: &Context<'_>, to: &Name) -> Result<(), Error> {
    let all = Listed::all(&context.team.home)?;
    let own = all.iter().filter(|other| other.from == context.agent.name);
    if own.clone().count() >= MOST_OF_AN_AGENT {
        return Err(format!("Not set: {MOST_OF_AN_AGENT} of yours wait already.").into());
    }
    let wakes_an_agent = |other: &&Listed| !other.to.is_owner();
    let thread = Some(context.run.start.thread);
    let in_thread = all.iter().filter(|other| other.thread == thread);
    let is_full = in_thread.filter(wakes_an_agent).count() >= MOST_WAKE_UPS_OF_A_THREAD
        || own.filter(wakes_an_agent).count() >= MOST_WAKE_UPS_OF_AN_AGENT;
    if is_full && !to.is_owner() {
        return Err(Error::Refused(format!(
            "at most {MOST_WAKE_UPS_OF_A_THREAD} reminders to agents can wait for one request, and \
             {MOST_WAKE_UPS_OF_AN_AGENT} of yours in all. For work that repeats, `propose` a job."
        )));
    }
    Ok(())
}

fn cancel<'a>(context: &Context<'a>, typed: &str) -> Result<Action<'a>, Error> {
    if own_reminder(context, typed)?.cancel()? {
        Ok(Action::reply("It is cancelled."))
    } else {
        Err(not_done(reminders::gone(typed)))
    }
}

fn postpone<'a>(
    context: &Context<'a>,
    typed: &str,
    at: Time,
    has_text: bool,
) -> Result<Action<'a>, Error> {
    if own_reminder(context, typed)?.move_to(at)? {
        let when = clock::dated(at, context.team.settings.timezone);
        let kept = if has_text {
            " Its text stays as it was. For another, cancel it and set a new one."
        } else {
            ""
        };
        Ok(Action::reply(format!("It is moved to {when}.{kept}")))
    } else {
        Err(not_done(reminders::gone(typed)))
    }
}

fn list<'a>(context: &Context<'a>) -> Result<Action<'a>, Error> {
    let mut own = Listed::all(&context.team.home)?;
    own.retain(|reminder| reminder.is_shown_to(context.agent));
    for reminder in &own {
        context.take_in(&reminder.text, reminder.outside.clone());
    }
    let lines: Vec<_> = own.iter().map(|it| it.line(context.team)).collect();
    if lines.is_empty() {
        return Ok(Action::reply("You have no reminders."));
    }
    Ok(Action::reply(lines.join("\n")))
}

/// A reminder that the agent has set, or will get.
fn own_reminder(context: &Context<'_>, typed: &str) -> Result<Reminder, Error> {
    let found = reminders::find(&context.team.home, typed);
    let reminder = found.map_err(|error| {
        error
            .downcast::<Misuse>()
            .map_or_else(Error::Machine, not_done)
    })?;
    if !Listed::of(&reminder).is_ok_and(|it| it.concerns(&context.agent.name)) {
        return Err(Error::Refused("that reminder is another agent's.".into()));
    }
    Ok(reminder)
}

fn not_done(cause: impl Display) -> Error {
    format!("Not done: {cause}.").into()
}
