//! `reminders`: listing, moving and cancelling them.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::clock;
use crate::owner::Outcome;
use crate::owner::verb::{AnyVerb, Context, Rules, Syntax, Verb};
use crate::owner::words::first_word;
use crate::problem::Misuse;
use crate::report::reminders::{self, Listed};

pub(super) const REMINDERS: Syntax = Syntax {
    names: &["reminders"],
    help: "[cancel ID | move ID TIME] shows or changes your reminders",
    verb: |command, _| parse(command.argument()),
};

pub struct ListReminders;

impl Verb for ListReminders {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let all = Listed::all(&team.home)?;
        let mut lines: Vec<_> = all.iter().map(|reminder| reminder.line(team)).collect();
        if lines.is_empty() {
            lines.push("No reminder waits. To set one, ask any agent.".into());
        }
        Ok(Outcome::new(json!(all), lines.join("\n")))
    }
}

pub struct CancelReminder {
    pub id: String,
}

impl Verb for CancelReminder {
    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let reminder = reminders::find(&team.home, &self.id)?;
        let listed = Listed::of(&reminder)?;
        ensure!(reminder.cancel()?, reminders::gone(&self.id));
        Ok(Outcome::new(
            json!(listed),
            format!("Cancelled: {}", listed.line(team)),
        ))
    }
}

pub struct MoveReminder {
    pub id: String,
    pub when: String,
}

impl Verb for MoveReminder {
    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let mut reminder = reminders::find(&team.home, &self.id)?;
        let at = clock::time_in_place_of(reminder.at, &self.when, team.settings.timezone)
            .map_err(Misuse)?;
        let mut listed = Listed::of(&reminder)?;
        listed.at = at;
        ensure!(reminder.move_to(at)?, reminders::gone(&self.id));
        Ok(Outcome::new(
            json!(listed),
            format!("Moved: {}", listed.line(team)),
        ))
    }
}

/// Reads the words after `/reminders`.
fn parse<'a>(words: &str) -> Result<AnyVerb<'a>> {
    let (action, rest) = first_word(words);
    let (id, when) = first_word(rest);
    let id = id.to_owned();
    Ok(match (action.to_lowercase().as_str(), when) {
        ("" | "list", "") => Box::new(ListReminders),
        ("cancel", "") if !id.is_empty() => Box::new(CancelReminder { id }),
        ("move", when) if !when.is_empty() => {
            let when = when.trim_start_matches("to ").into();
            Box::new(MoveReminder { id, when })
        }
        _ => bail!(Misuse(
            "write `orchestrator reminders cancel ID`, or `orchestrator reminders move ID TIME`"
                .into()
        )),
    })
}
