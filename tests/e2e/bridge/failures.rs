//! A server that is down, killed or wiped, and hosts that are killed.

use std::collections::BTreeSet;

use super::*;

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn every_request_has_one_result_though_the_server_and_both_hosts_are_killed_again_and_again() {
    let mut lab = Lab::new("");
    lab.set("budget = {day = 'unlimited', agent_day = 'unlimited'}");
    let mut hosts = lab.serve();
    for round in 0..25 {
        for n in round * 20..round * 20 + 20 {
            lab.main
                .drop("cabal", json!({"id": n, "task": format!("job {n};")}));
        }
        let calls = round * 20 + fastrand::usize(..15);
        until("work is under way", || lab.hub.model.count() > calls);
        match round % 3 {
            0 => lab.nats.restart(),
            place => {
                let host = &mut hosts[place - 1];
                let home = [&lab.main, &lab.hub][place - 1];
                host.0.kill().and_then(|()| host.0.wait()).unwrap();
                *host = home.start(&["serve"]);
            }
        }
    }
    let is_idle = |home: &Home| {
        AGENTS.iter().all(|agent| {
            home.ls(agent).is_empty() && home.ls(&format!("{agent}/.active")).is_empty()
        })
    };
    until("all is done", || {
        lab.main.ls("user").len() >= 500 && is_idle(&lab.main) && is_idle(&lab.hub)
    });
    let results = lab.main.results();
    for result in &results {
        assert_has(
            result.text("body"),
            &[&format!("did job {};", result.text("in_reply_to"))],
        );
    }
    let answered: BTreeSet<_> = results
        .iter()
        .map(|result| result.text("in_reply_to"))
        .collect();
    assert_eq!(answered.len(), 500);
    assert_eq!(results.len(), 500);
    assert_eq!(lab.main.notices(), [""; 0]);
    assert_eq!(
        std::fs::read_dir(lab.hub.root.join("state/runs"))
            .unwrap()
            .count(),
        500
    );
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn while_the_server_is_down_letters_stay_in_sight_and_local_work_goes_on() {
    let mut lab = Lab::new("");
    lab.hub.tick(0);
    lab.nats.process = None;
    lab.main.ask("tacitus", "FAR");
    lab.main.ask("precog", "NEAR");
    assert_has(lab.main.tick(1), &["can't reach nats://"]);
    assert_has(
        lab.main.body("ok") + &lab.main.problems(),
        &["did NEAR", "through `bridge`"],
    );
    assert_eq!(lab.main.ls("tacitus").len(), 1);
    lab.nats.restart();
    lab.main.tick(0);
    assert_has(
        lab.main
            .tick_at(&after(&chrono::Utc::now().to_rfc3339(), 90), 0)
            + &lab.main.problems(),
        &["`hub` has left what waits for tacitus"],
    );
    lab.go_round([0; 3]);
    assert_eq!(lab.main.results().len(), 2);
    assert_eq!(lab.main.problems(), "");
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn what_a_wiped_server_has_lost_is_sent_again_and_what_had_arrived_is_not_doubled() {
    let mut lab = Lab::new("");
    lab.main.ask("tacitus", "ARRIVED");
    lab.go_round([0; 3]);
    lab.main.run(&["broadcast", "THE-NEWS"], 0);
    lab.main.ask("tacitus", "LOST");
    lab.main.tick(0);
    assert_has(lab.main.run(&["status"], 0).out, &["has no result yet"]);
    lab.nats.wipe();
    lab.go_round([0; 3]);
    assert_eq!(lab.main.results().len(), 2);
    assert_eq!(lab.hub.model.count(), 2);
    assert_has(lab.hub.model.last().all(), &["LOST", "THE-NEWS"]);
}
