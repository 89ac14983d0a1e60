//! `forecast`: the coming week's wake-ups, as a table.

use anyhow::Result;

use super::Exit;
use super::jobs::shown;
use super::out::{Out, row, section, table};
use crate::money::Usd;
use crate::report::forecast::{Forecast, RoutineForecast};
use crate::run::prompt::Prompt;
use crate::team::Team;
use crate::text::count;
use crate::tools;

pub fn run(team: &Team, out: Out) -> Result<Exit> {
    let forecast = Forecast::of(team, |agent| {
        let prompt = Prompt::of(team, agent)?.text();
        let tools = serde_json::to_string(&tools::offered(team, agent))?;
        Ok(prompt.len() + tools.len())
    })?;
    out.report(&forecast, |forecast| {
        in_words(forecast) + &section("Problems", &forecast.problems)
    })?;
    Ok(Exit::success_if(forecast.problems.is_empty()))
}

fn in_words(forecast: &Forecast) -> String {
    if forecast.wakeups == 0 {
        return "No job or heartbeat can call a model in the next 7 days.".into();
    }
    let waking = forecast.routines.iter().filter(|it| it.wakeups > 0);
    let (busy, idle): (Vec<_>, Vec<_>) = waking.partition(|it| it.likely_runs > 0);
    let mut rows = vec![row![
        "",
        "next",
        "wake-ups",
        "likely runs",
        "each",
        "going by",
        "likely"
    ]];
    rows.extend(busy.into_iter().map(busy_row));
    if !idle.is_empty() {
        rows.push(idle_row(&idle));
    }
    format!(
        "{}\n\nIn the next 7 days, likely {}. If none of the {} is skipped, {}. The most that the \
         caps allow is {}.\nYour own requests come on top, and so does the upkeep that they cause.",
        table(rows),
        forecast.likely_usd,
        count(forecast.wakeups, "wake-up"),
        forecast.busy_usd,
        forecast.worst_usd
    )
}

fn busy_row(routine: &RoutineForecast) -> Vec<String> {
    let basis = match routine.past_runs {
        0 => "prompt size".into(),
        runs => format!("mean of {runs}"),
    };
    row![
        format!("{}'s {}", routine.agent, routine.name),
        shown(routine.next),
        routine.wakeups,
        routine.likely_runs,
        routine.per_run_usd,
        basis,
        routine.likely_usd
    ]
}

/// The routines that are likely to skip every slot share one row, so that the wake-ups add up to the
/// total.
fn idle_row(routines: &[&RoutineForecast]) -> Vec<String> {
    let title = format!("{} with nothing new to do", routines.len());
    let next = routines.iter().filter_map(|routine| routine.next).min();
    let wakeups: usize = routines.iter().map(|routine| routine.wakeups).sum();
    row![title, shown(next), wakeups, 0, "-", "", Usd::ZERO]
}
