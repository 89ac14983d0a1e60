//! `roundtable`: have several personas discuss a topic.

use serde_json::Value;

use super::{Action, Assignment, Context, Error, Hand, Parameter, Shape, Tool, arguments};
use crate::config::Tier;
use crate::journal::{Seat, Table};
use crate::mailbox::Gathering;
use crate::team::Team;
use crate::text;

const SEATS: std::ops::RangeInclusive<usize> = 2..=8;
const ROUNDS: std::ops::RangeInclusive<usize> = 1..=5;
const LONGEST_TOPIC: usize = 64 << 10;

pub const TOOL: Tool = Tool {
    name: "roundtable",
    description: "Have personas debate a topic, for a summary that keeps their disagreements. It \
                  is dear.",
    parameters: &[
        Parameter("topic", Shape::RequiredText, ""),
        Parameter("personas", Shape::List, ""),
        Parameter(
            "descriptions",
            Shape::List,
            "Of speakers who are no persona",
        ),
        Parameter(
            "count",
            Shape::Number,
            "Of speakers in all; the rest are made up",
        ),
        Parameter("rounds", Shape::Number, ""),
    ],
    run,
    ..Tool::USUAL
};

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let task = written["topic"].as_str().unwrap_or_default().to_owned();
    let table = table(context.team, &task, &arguments(written)?)?;
    Ok(Action::Delegate(Assignment {
        hand: Hand::Roundtable(table),
        task,
        save_to: None,
    }))
}

/// The table that was asked for, or what is wrong with the asking.
pub fn table(
    team: &Team,
    topic: &str,
    Gathering {
        personas,
        descriptions,
        count,
        rounds,
    }: &Gathering,
) -> Result<Table, String> {
    let given = personas.len() + descriptions.len();
    let rounds = rounds.unwrap_or(3);
    let count = count.unwrap_or(if given < *SEATS.start() { 3 } else { given });
    if topic.trim().is_empty() || topic.len() > LONGEST_TOPIC {
        return Err("a roundtable needs a topic, of at most 64 KiB".into());
    } else if !SEATS.contains(&count) || !ROUNDS.contains(&rounds) {
        return Err("a roundtable has 2 to 8 speakers, and 1 to 5 rounds".into());
    }
    let vacancies = count.checked_sub(given).ok_or(format!(
        "{given} speakers are named, but the count is {count}"
    ))?;
    let mut seats = Vec::new();
    for typed in personas {
        let persona = team.personas().find(typed)?;
        seats.push(Seat {
            name: persona.name.clone(),
            tier: persona.tier,
            system: persona.instructions.clone(),
        });
    }
    seats.extend(
        descriptions
            .iter()
            .map(|description| Seat::described(description)),
    );
    seats.iter_mut().for_each(|seat| {
        seat.system = team.settings.secrets.mask(std::mem::take(&mut seat.system))
    });
    Ok(Table {
        seats,
        vacancies,
        rounds,
    })
}

impl Seat {
    pub fn described(description: &str) -> Self {
        let name = text::gist(
            description.split([':', '：']).next().unwrap_or_default(),
            40,
        );
        Self {
            name,
            tier: Tier::Writing,
            system: format!(
                "You speak as this person: {}",
                text::gist(description, 2_000)
            ),
        }
    }
}
