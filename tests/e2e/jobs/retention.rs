//! Deleting old journals and letters.

use crate::support::*;

#[test]
fn retention_deletes_only_old_finished_work_and_only_when_asked() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => {
            persona("editor", "x").and("handoff", json!({"to": "tacitus", "task": "x"}))
        }
        ("daedalus", _) => say("").stopping("refusal"),
        _ => say("done"),
    });
    let days = |days: i64| after(&chrono::Utc::now().to_rfc3339(), days * 24 * 60);
    let count = |folder: &str| std::fs::read_dir(home.root.join(folder)).unwrap().count();
    let archived = || {
        home.ls("precog/.done")
            .iter()
            .map(|month| std::fs::read_dir(month).unwrap().count())
            .sum::<usize>()
    };
    home.run(&["pause", "tacitus"], 0);
    for agent in ["cabal", "daedalus", "precog"] {
        home.ask(agent, "x");
    }
    home.tick(1);
    home.tick_at(&days(400), 0);
    home.set("retention = { journals = '30d', archive = '60d' }")
        .tick_at(&days(1), 0);
    for day in [4_000, 29, 31] {
        home.tick_at(&days(day), 0);
    }
    assert_eq!(
        count("state/runs"),
        4,
        "nothing has been old on two days running"
    );
    assert_eq!(archived(), 1, "nothing has been old on two days running");
    home.tick_at(&days(32), 0);
    assert_eq!(
        count("state/runs"),
        3,
        "the waiting run, its persona and the failed run stay"
    );
    assert_eq!(
        archived(),
        1,
        "the waiting run, its persona and the failed run stay"
    );
    home.tick_at(&days(499), 0);
    home.tick_at(&days(500), 0);
    assert_eq!(archived(), 0);
    assert_eq!(count("state/ledger"), 1);
    assert_eq!(home.ls("user").len(), 2);
    assert_lacks(
        home.read("state/schedule/heartbeat.cabal.jsonl"),
        &["began"],
    );
    home.run(&["resume"], 0);
    home.tick_at(&days(500), 0);
    assert_eq!(home.results().len(), 3);
}
