//! The metrics for Prometheus.

use std::fs;
use std::process::Command;

use super::{ask, outcome};
use crate::support::*;

/// The metrics of a home that has done one request, and has a job and an agent with an awkward
/// name.
fn sample_metrics() -> String {
    let home = Home::new(|_| say("done").costing_cents(3));
    home.write("agents/say\"é/SOUL.md", "x");
    let served = Served::start(
        &home,
        "budget.thread = 'unlimited'\njobs = [{name = 'digest', agent = 'cabal', every = '1d', \
         task = 'x'}]",
    );
    outcome(&served, &ask(&served, json!({"text": "x"})));
    until("the letter", || home.results().len() == 1);
    served.get("/metrics").is(200).body
}

#[test]
fn the_metrics_show_spend_letters_caps_and_routines() {
    let metrics = sample_metrics();
    assert_has(
        &metrics,
        &[
            "\norchestrator_spent_today_dollars{agent=\"cabal\"} 0.03\n",
            "\norchestrator_letters{agent=\"say\\\"é\",state=\"pending\"} 0\n",
            "\norchestrator_cap_dollars{scope=\"day\"} 20\n",
            "\norchestrator_unread_letters 1\n",
            "\norchestrator_routine_next_timestamp_seconds{kind=\"job\",name=\"digest\"} ",
        ],
    );
    assert_lacks(&metrics, &["scope=\"thread\""]);
}

#[test]
#[ignore = "needs promtool; .ci/install installs it"]
fn promtool_accepts_the_metrics() {
    require_program("promtool");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, sample_metrics()).unwrap();
    run(Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(file.reopen().unwrap()))
    .exits(0);
}

#[test]
fn a_channel_that_fails_shows_on_the_first_page_and_in_the_metrics() {
    let home = Home::new(|_| say("done"));
    let service = Site::api(|_, _| (500, json!({})));
    let channel = format!(
        "[channels.telegram]\nbase_url = '{}'\ntoken_env = 'MODEL_KEY'\nallow_from = [1]",
        service.url
    );
    let served = Served::start(&home, &channel);
    until("the badge", || {
        served.get("/").body.contains("telegram: failing")
    });
    assert_has(
        served.get("/metrics").body,
        &["\norchestrator_channel_connected{channel=\"telegram\"} 0\n"],
    );
}
