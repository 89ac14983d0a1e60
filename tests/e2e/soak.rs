//! Random kills under load. `docs/reliability.md` has the command and the figures.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::support::*;

const KILLS: usize = 1_000;
const CALLS_PER_REQUEST: usize = 6;

fn job(call: &Call) -> &str {
    call.user
        .split_whitespace()
        .find(|word| word.starts_with("JOB-"))
        .unwrap()
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_random_kills() {
    let home = Home::new(|call| {
        // A model's latency, so that kills fall inside calls as well as between them.
        std::thread::sleep(Duration::from_millis(fastrand::u64(0..4)));
        match (call.who(), call.step) {
            ("cabal", 0) => tool("notify", json!({"text": format!("started {}", job(call))}))
                .and("handoff", json!({"to": "daedalus", "task": job(call)})),
            ("daedalus", 0) => persona("editor", job(call))
                .and("handoff", json!({"to": "precog", "task": job(call)})),
            _ => say(format!("finished {}", job(call))),
        }
    });
    home.set(UNLIMITED);
    let began = Instant::now();
    let mut chance = fastrand::Rng::with_seed(1);
    let mut kills = 0;
    let mut requests = 0;
    while kills < KILLS {
        for _ in 0..2 {
            // Half have an id, by which duplicates are known, and half have none.
            let letter = json!({"id": (requests % 2 == 0).then_some(requests), "task": format!("JOB-{requests}")});
            home.drop_file("cabal", &format!("{requests}.json"), letter.to_string(), 0);
            requests += 1;
        }
        let before = home.model.count();
        let mut ticks: Vec<_> = (0..chance.usize(1..=2))
            .map(|_| home.start_tick())
            .collect();
        // One kill in eight falls in start-up and recovery, and the rest somewhere in the work.
        let calls = chance.usize(0..8) * 3;
        until("some work", || {
            home.model.count() >= before + calls
                || ticks
                    .iter_mut()
                    .all(|tick| tick.0.try_wait().unwrap().is_some())
        });
        std::thread::sleep(Duration::from_micros(chance.u64(0..8_000)));
        kills += usize::from(
            ticks
                .iter_mut()
                .any(|tick| tick.0.try_wait().unwrap().is_none()),
        );
    }
    home.tick(0);

    let once_each = |word: &str| {
        (0..requests)
            .map(|n| (format!("{word} JOB-{n}"), 1))
            .collect::<BTreeMap<_, _>>()
    };
    let tally = |bodies: Vec<String>| {
        let mut counts = BTreeMap::new();
        bodies
            .into_iter()
            .for_each(|body| *counts.entry(body).or_insert(0) += 1);
        counts
    };
    assert!(
        tally(
            home.results()
                .iter()
                .map(|result| result.text("body").to_owned())
                .collect()
        ) == once_each("finished"),
        "a result was lost or doubled"
    );
    assert!(
        tally(home.notices()) == once_each("started"),
        "a notice was lost or doubled"
    );
    let journals = std::fs::read_dir(home.root.join("state/runs"))
        .unwrap()
        .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
    let replies: usize = journals
        .map(|journal| journal.matches("\"entry\":\"replied\"").count())
        .sum();
    assert_eq!(
        replies,
        requests * CALLS_PER_REQUEST,
        "a finished step was done again"
    );
    let (calls, booked) = (
        home.model.count(),
        home.json(&["cost"])["calls"].as_u64().unwrap() as usize,
    );
    assert!(booked >= calls, "a call is missing from the ledger");
    println!(
        "{kills} kills, {requests} requests, {calls} calls ({} cut off and repeated), {booked} in \
         the ledger, {:.0?}",
        calls - replies,
        began.elapsed()
    );
}
