//! `reminders`: listing, moving and cancelling them.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::command::Syntax;
use super::outcome::Outcome;
use super::verb::Verb;
use super::words::first_word;
use crate::clock;
use crate::problem::Misuse;
use crate::report::reminders::{self, Listed};
use crate::team::Team;

pub(super) const REMINDERS: Syntax = Syntax {
    names: &["reminders"],
    help: "[cancel ID | move ID TIME] shows or changes your reminders",
    verb: |command, _| parse(command.argument()),
};

pub(super) fn list(team: &Team) -> Result<Outcome> {
    let all = Listed::all(&team.home)?;
    let mut lines: Vec<_> = all.iter().map(|reminder| reminder.line(team)).collect();
    if lines.is_empty() {
        lines.push("No reminder waits. To set one, ask any agent.".into());
    }
    Ok(Outcome::new(json!(all), lines.join("\n")))
}

pub(super) fn cancel(team: &Team, typed: &str) -> Result<Outcome> {
    let reminder = reminders::find(&team.home, typed)?;
    let listed = Listed::of(&reminder)?;
    ensure!(reminder.cancel()?, reminders::gone(typed));
    Ok(Outcome::new(
        json!(listed),
        format!("Cancelled: {}", listed.line(team)),
    ))
}

pub(super) fn postpone(team: &Team, typed: &str, when: &str) -> Result<Outcome> {
    let mut reminder = reminders::find(&team.home, typed)?;
    let at = clock::time_in_place_of(reminder.at, when, team.settings.timezone).map_err(Misuse)?;
    let mut listed = Listed::of(&reminder)?;
    listed.at = at;
    ensure!(reminder.move_to(at)?, reminders::gone(typed));
    Ok(Outcome::new(
        json!(listed),
        format!("Moved: {}", listed.line(team)),
    ))
}

/// Reads the words after `/reminders`.
fn parse<'a>(words: &str) -> Result<Verb<'a>> {
    let (action, rest) = first_word(words);
    let (id, when) = first_word(rest);
    let id = id.to_owned();
    Ok(match (action.to_lowercase().as_str(), when) {
        ("" | "list", "") => Verb::Reminders,
        ("cancel", "") if !id.is_empty() => Verb::CancelReminder { id },
        ("move", when) if !when.is_empty() => {
            let when = when.trim_start_matches("to ").into();
            Verb::MoveReminder { id, when }
        }
        _ => bail!(Misuse(
            "write `orchestrator reminders cancel ID`, or `orchestrator reminders move ID TIME`"
                .into()
        )),
    })
}
