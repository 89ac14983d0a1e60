//! `report`: how the team is doing, from the same views that the owner has.

use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::spec::allow_if;
use super::{Action, BuiltIn, Context, Error, arguments, capped};
use crate::model::Outcome;
use crate::name;
use crate::outside::Mark;
use crate::report::changes::Changes;
use crate::report::cost::{Cost, THREADS_NAMED};
use crate::report::digest::Digest;
use crate::report::projects::{self, Project};
use crate::report::status::Status;
use crate::report::trace::Trace;
use crate::report::{failures, find, threads};
use crate::team::Team;

const REPORTS: [&str; 7] = [
    "status", "digest", "projects", "threads", "trace", "costs", "failures",
];
const DIGEST_DAYS: u32 = 7;
const DAYS: u32 = 14;
const MOST_DAYS: u32 = 366;
const THREADS_SHOWN: usize = 30;

const DESCRIPTION: &str = "See how the team is doing, or what it has done.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        freest_level: |team, agent| {
            allow_if((team.is_central(agent) || agent.is_auditor()) && !agent.is_overheard)
        },
        ..BuiltIn::new::<Arguments>("report", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(
        description = "status, digest (what happened), projects, threads, trace, costs or failures"
    )]
    what: String,
    #[schemars(description = "Words for threads to match, or the thread's id for a trace")]
    about: Option<String>,
    #[schemars(description = "How far back")]
    days: Option<u32>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let arguments: Arguments = arguments::parse(written)?;
    let (text, mark) = report(context.team, &arguments)
        .map_err(|cause| format!("That report can't be made: {cause:#}."))?;
    context.take_in("", mark);
    Ok(Action::Done(capped(context, Outcome::ok(text))?))
}

/// The report, and the mark of what it quotes.
fn report(team: &Team, arguments: &Arguments) -> Result<(String, Option<Mark>)> {
    let Arguments { what, about, days } = arguments;
    let about = about.as_deref().unwrap_or_default();
    let days = |usual: u32| {
        days.filter(|days| *days > 0)
            .unwrap_or(usual)
            .min(MOST_DAYS)
    };
    Ok(match name::fold(what).as_str() {
        "status" => {
            let status = Status::of(team)?;
            (status.in_words(team), status.mark(team))
        }
        "digest" => {
            let digest = Digest::of_days(team, days(DIGEST_DAYS))?;
            (digest.in_words(team), digest.outside)
        }
        // Why a project waits may quote what a run has asked.
        "projects" => (
            projects::in_words(&Project::all(team)?),
            Status::of(team)?.mark(team),
        ),
        "threads" => {
            let found = threads::matching(team, about.into(), THREADS_SHOWN + 1)?;
            let with_silent = !about.trim().is_empty();
            let mut shown = found
                .iter()
                .filter(|it| with_silent || !it.silent)
                .take(THREADS_SHOWN);
            let mark = shown
                .any(|it| it.is_marked)
                .then(|| Mark::new("a request that held outside text"));
            (
                threads::in_words(team, &found, THREADS_SHOWN, with_silent),
                mark,
            )
        }
        "trace" => {
            let thread = find::thread(&team.home, about)?;
            (
                Trace::of(team, thread)?.tree(team),
                Changes::of(team, thread)?.mark(),
            )
        }
        "costs" | "cost" => {
            let cost = Cost::of(team, days(DAYS))?;
            let tiers = cost
                .by_tier
                .iter()
                .map(|tier| format!("\n{}: {}", tier.name, tier.sum.cost_usd));
            let text = format!(
                "{}\n\nBy tier:{}",
                cost.in_words(THREADS_NAMED),
                tiers.collect::<String>()
            );
            (text, cost.outside.map(|mark| Mark::new(mark.source)))
        }
        "failures" => failures::recent(team, Duration::from_hours(24) * days(DAYS))?,
        _ => anyhow::bail!(name::unknown("report", what, REPORTS)),
    })
}
