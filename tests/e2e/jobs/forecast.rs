//! The forecast of what jobs and heartbeats will cost.

use super::{START, begun, job};
use crate::support::*;

#[test]
fn the_forecast_goes_by_prompt_sizes_and_then_by_past_runs() {
    let settings = job("cron = '0 8,20 * * *'").replace(
        "defaults.heartbeat = 'off'",
        "defaults.active_hours = '08:00-20:00'",
    );
    let home = begun(&settings);
    home.write("agents/cabal/HEARTBEAT.md", "- x");
    let forecast = |time: &str| home.json(&["--now", time, "forecast"]);
    let figures = |row: &Value| {
        json!([
            row["wakeups"],
            row["likely_runs"],
            row["per_run_usd"],
            row["past_runs"]
        ])
    };
    let first = forecast(START);
    // Three calls of 500 tokens each, and $10 on each of seven days.
    let rows: Vec<_> = first["routines"]
        .as_array()
        .unwrap()
        .iter()
        .take(3)
        .map(figures)
        .collect();
    assert_eq!(
        json!(rows),
        json!([[14, 14, 0.015, 0], [168, 7, 0.015, 0], [0, 0, 0.015, 0]])
    );
    assert_eq!(first["likely_usd"], 0.315);
    assert_eq!(first["busy_usd"], 2.73);
    assert_eq!(first["worst_usd"], json!(70.0));
    assert_eq!(home.model.count(), 0);
    home.model.script(|_| say("NO_REPLY").costing_cents(5));
    home.tick_at(&after(START, 61), 0);
    assert_eq!(
        figures(&forecast(&after(START, 62))["routines"][0]),
        json!([14, 14, 0.05, 1])
    );
    home.set(&format!(
        "{settings}[budget]\nday = 'unlimited'\nagent_day = 'unlimited'\nthread = 'unlimited'"
    ));
    assert_has(
        home.run(&["--now", START, "forecast"], 0).out,
        &["daedalus's j", "the caps allow is unlimited"],
    );
    home.set(&format!("{settings}[budget]\nday = 0.05"));
    assert_has(
        home.run(&["--now", START, "forecast"], 1).out,
        &["the caps will hold some of it", "[budget]"],
    );
}

#[test]
fn the_routines_that_are_likely_to_stay_idle_share_a_row() {
    let home = Home::starter(|_| say("done"));
    assert_has(home.run(&["forecast"], 0).out, &["with nothing new to do"]);
}
