//! Random kills under load. `docs/reliability.md` has the command and the figures.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::support::*;

const KILLS: usize = 10_000;
/// The kills are shared among so many homes, which work side by side.
const HOMES: usize = 4;
const CALLS_PER_REQUEST: usize = 6;

#[derive(Default)]
struct Tally {
    kills: usize,
    /// Kills after which another process was left to take over.
    takeovers: usize,
    requests: usize,
    calls: usize,
}

fn job(call: &Call) -> &str {
    call.user
        .split_whitespace()
        .rfind(|word| word.starts_with("JOB-"))
        .unwrap()
}

fn script(call: &Call) -> Reply {
    // A model's latency, so that kills fall inside calls as well as between them.
    std::thread::sleep(Duration::from_millis(fastrand::u64(0..4)));
    match (call.who(), call.step) {
        ("cabal", 0) => tool("notify", json!({"text": format!("started {}", job(call))}))
            .and("handoff", json!({"to": "daedalus", "task": job(call)})),
        ("daedalus", 0) => {
            persona("editor", job(call)).and("handoff", json!({"to": "precog", "task": job(call)}))
        }
        _ => say(format!("finished {}", job(call))),
    }
}

/// Half of the requests have an id, by which duplicates are known. A third take the talk lane.
fn drop_request(home: &Home, number: usize) {
    let letter = json!({
        "id": number.is_multiple_of(2).then_some(number),
        "conversation": number.is_multiple_of(3).then(|| format!("talk-{number}")),
        "task": format!("JOB-{number}"),
    });
    home.drop_file("cabal", &format!("{number}.json"), letter.to_string(), 0);
}

fn is_running(process: &mut Running) -> bool {
    process.0.try_wait().unwrap().is_none()
}

/// Starts a worker and up to two processes that wait to take over, and kills them one by one.
fn one_round(home: &Home, chance: &mut fastrand::Rng, tally: &mut Tally) {
    let mut processes = vec![home.start_tick()];
    if chance.bool() {
        processes.push(home.start_tick());
    }
    if chance.bool() {
        processes.push(home.start(&["serve"]));
    }
    while !processes.is_empty() {
        drop_request(home, tally.requests);
        tally.requests += 1;
        // One kill in six falls in start-up or a takeover, and the rest somewhere in the work.
        let enough = home.model.count() + chance.usize(0..6) * 3;
        let is_all_done = || {
            home.model.count() >= tally.requests * CALLS_PER_REQUEST
                && home.ls("cabal").is_empty()
                && home.ls("cabal/.active").is_empty()
        };
        until("some work", || {
            home.model.count() >= enough || is_all_done() || !processes.iter_mut().any(is_running)
        });
        std::thread::sleep(Duration::from_micros(chance.u64(0..8_000)));
        if is_running(&mut processes.remove(0)) {
            tally.kills += 1;
            tally.takeovers += usize::from(processes.iter_mut().any(is_running));
        }
    }
}

fn assert_once_each(word: &str, requests: usize, bodies: impl IntoIterator<Item = String>) {
    let mut counts = BTreeMap::new();
    for body in bodies {
        *counts.entry(body).or_insert(0) += 1;
    }
    for number in 0..requests {
        assert_eq!(
            counts.remove(&format!("{word} JOB-{number}")),
            Some(1),
            "{word} JOB-{number}; besides: {:?}",
            counts.first_key_value()
        );
    }
    assert_eq!(counts, BTreeMap::new());
}

fn soak(seed: u64) -> Tally {
    let home = Home::new(script);
    home.set(&format!("defaults.heartbeat = 'off'\n{UNLIMITED}"));
    let mut chance = fastrand::Rng::with_seed(seed);
    let mut tally = Tally::default();
    while tally.kills < KILLS / HOMES {
        one_round(&home, &mut chance, &mut tally);
    }
    home.tick(0);

    let results = home
        .results()
        .into_iter()
        .map(|result| result.text("body").to_owned());
    assert_once_each("finished", tally.requests, results);
    assert_once_each("started", tally.requests, home.notices());
    let mut replies = 0;
    for journal in std::fs::read_dir(home.root.join("state/runs")).unwrap() {
        let text = std::fs::read_to_string(journal.unwrap().path()).unwrap();
        replies += text.matches("\"entry\":\"replied\"").count();
    }
    assert_eq!(
        replies,
        tally.requests * CALLS_PER_REQUEST,
        "a finished step was done again"
    );
    tally.calls = home.model.count();
    let booked = home.json(&["cost"])["calls"].as_u64().unwrap();
    assert!(
        booked as usize >= tally.calls,
        "a call is missing from the ledger"
    );
    tally
}

#[test]
#[ignore = "takes many minutes"]
fn ten_thousand_random_kills() {
    let began = Instant::now();
    let soaks: Vec<_> = (0..HOMES as u64)
        .map(|seed| std::thread::spawn(move || soak(seed)))
        .collect();
    let tallies: Vec<_> = soaks.into_iter().map(|soak| soak.join().unwrap()).collect();
    let sum = |figure: fn(&Tally) -> usize| tallies.iter().map(figure).sum::<usize>();
    let requests = sum(|tally| tally.requests);
    let calls = sum(|tally| tally.calls);
    println!(
        "{} kills ({} with a process left to take over), {requests} requests, {calls} calls ({} cut off and repeated), {:.0?}",
        sum(|tally| tally.kills),
        sum(|tally| tally.takeovers),
        calls - requests * CALLS_PER_REQUEST,
        began.elapsed()
    );
}
