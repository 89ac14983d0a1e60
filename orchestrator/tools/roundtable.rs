//! `roundtable`: have several personas discuss a topic.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, Assignment, BuiltIn, Context, Error, Hand, arguments};
use crate::config::Tier;
use crate::journal::{Seat, Table};
use crate::mailbox::Gathering;
use crate::team::Team;
use crate::text;

const SEATS: std::ops::RangeInclusive<usize> = 2..=8;
const ROUNDS: std::ops::RangeInclusive<usize> = 1..=5;
const LONGEST_TOPIC: usize = 64 << 10;

const DESCRIPTION: &str = "Have personas debate a topic, for a summary that keeps their \
                           disagreements. It is dear.";

pub fn tool() -> BuiltIn {
    BuiltIn::new::<Arguments>("roundtable", DESCRIPTION, run)
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default)]
    #[schemars(!default)]
    topic: String,
    #[serde(default)]
    personas: Vec<String>,
    #[serde(default)]
    #[schemars(description = "Of speakers who are no persona")]
    descriptions: Vec<String>,
    #[schemars(description = "Of speakers in all; the rest are made up")]
    count: Option<usize>,
    rounds: Option<usize>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        topic,
        personas,
        descriptions,
        count,
        rounds,
    } = arguments::parse(written)?;
    let wanted = Gathering {
        personas,
        descriptions,
        count,
        rounds,
    };
    let table = table(context.team, &topic, &wanted)?;
    Ok(Action::Delegate(Assignment {
        hand: Hand::Roundtable(table),
        task: topic,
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
