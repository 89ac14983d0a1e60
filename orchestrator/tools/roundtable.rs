//! `roundtable`: have several personas discuss a topic.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::chain::Footprint;
use super::step::Nature;
use super::{Action, Assignment, BuiltIn, Context, Delegate, Error, arguments};
use crate::config::Tier;
use crate::journal::{Seat, Table};
use crate::mailbox::Gathering;
use crate::team::Team;
use crate::text;

const SEATS: std::ops::RangeInclusive<usize> = 2..=8;
const ROUNDS: std::ops::RangeInclusive<usize> = 1..=5;
const USUAL_SEATS: usize = 3;
const USUAL_ROUNDS: usize = 3;
const LONGEST_TOPIC: usize = 64 << 10;

const DESCRIPTION: &str = "Have personas debate a topic, for a summary that keeps their \
                           disagreements. It is dear.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        nature: |_| Nature::Consults,
        footprint: |_, _| Some(Footprint::default()),
        ..BuiltIn::new::<Arguments>("roundtable", DESCRIPTION, run)
    }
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
        delegate: Delegate::Roundtable(table),
        task: topic.into(),
        save_to: None,
    }))
}

/// Seats the speakers that were asked for. An error says what is wrong with the request.
pub fn table(team: &Team, topic: &str, wanted: &Gathering) -> Result<Table, String> {
    let given = wanted.personas.len() + wanted.descriptions.len();
    let rounds = wanted.rounds.unwrap_or(USUAL_ROUNDS);
    let count = match wanted.count {
        Some(count) => count,
        None if given < *SEATS.start() => USUAL_SEATS,
        None => given,
    };
    if topic.trim().is_empty() || topic.len() > LONGEST_TOPIC {
        return Err("a roundtable needs a topic, of at most 64 KiB".into());
    }
    if !SEATS.contains(&count) || !ROUNDS.contains(&rounds) {
        return Err("a roundtable has 2 to 8 speakers, and 1 to 5 rounds".into());
    }
    let vacancies = count.checked_sub(given).ok_or(format!(
        "{given} speakers are named, but the count is {count}"
    ))?;
    let mut seats = Vec::new();
    for typed in &wanted.personas {
        let persona = team.personas().find(typed)?;
        seats.push(Seat {
            name: persona.name.clone(),
            tier: persona.tier,
            system: persona.instructions.clone(),
        });
    }
    for description in &wanted.descriptions {
        seats.push(Seat::described(description));
    }
    for seat in &mut seats {
        seat.system = team.settings.secrets.mask(&seat.system);
    }
    Ok(Table {
        seats,
        vacancies,
        rounds,
    })
}

impl Seat {
    /// A speaker who is no persona. What comes before any colon is their name.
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
