//! `report`: how the team is doing, from the same views that the owner has.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::spec::allow_if;
use super::{Action, BuiltIn, Context, Error, arguments, capped};
use crate::model::Outcome;
use crate::name;
use crate::report::cost::Cost;
use crate::report::failures;
use crate::report::status::Status;

/// The starter team's agent for improving the team.
const AUDITOR: &str = "legion";
const DAYS: u32 = 14;
const THREADS_SHOWN: usize = 10;

const DESCRIPTION: &str = "Get the team's status, or its costs or failures in the last 14 days.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        freest_level: |team, agent| {
            let is_in_charge = team.is_central(agent) || agent.name.as_str() == AUDITOR;
            allow_if(is_in_charge && !agent.is_overheard)
        },
        ..BuiltIn::new::<Arguments>("report", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "status, costs or failures")]
    what: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { what } = arguments::parse(written)?;
    let team = context.team;
    let report = match name::fold(&what).as_str() {
        "status" => Status::of(team).map(|status| {
            context.take_in("", status.mark(team));
            json!(status)
        }),
        "costs" | "cost" => Cost::of(team, DAYS).map(|mut cost| {
            cost.by_thread.truncate(THREADS_SHOWN);
            json!(cost)
        }),
        "failures" => failures::recent(team, DAYS).map(|failures| {
            context.take_in("", failures.iter().find_map(|it| it.outside.clone()));
            json!(failures)
        }),
        _ => return Err(name::unknown("report", &what, ["status", "costs", "failures"]).into()),
    };
    let report = report.map_err(|cause| format!("That report can't be made: {cause:#}."))?;
    let outcome = Outcome::ok(report.to_string());
    Ok(Action::Done(capped(context, outcome)?))
}
