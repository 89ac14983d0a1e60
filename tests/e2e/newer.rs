//! Records that a later release wrote. Each is refused with "upgrade", and is left as it is.

use std::fs;
use std::path::PathBuf;

use crate::support::*;
use crate::upgrade::{broken_server, later, thaw_host};

const NOON: &str = "2026-12-25T12:00:00Z";
const NEWER: &str = "{\"v\":99,\"shape\":\"unknown\"}\n";

/// Makes every record of a store newer, and returns their files.
fn make_newer(home: &Home, store: &str) -> Vec<PathBuf> {
    let path = home.root.join("state").join(store);
    let files = match fs::read_dir(&path) {
        Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
        Err(_) => vec![path],
    };
    assert!(files[0].is_file(), "{store} has no records");
    for file in &files {
        fs::write(file, NEWER).unwrap();
    }
    files
}

#[test]
fn every_store_refuses_a_newer_record_and_keeps_it() {
    let stores = [
        "alerts",
        "approvals",
        "bridge/requests",
        "conversations/precog",
        "ledger",
        "links",
        "outages",
        "paused.json",
        "runs",
        "schedule",
        "threads",
        "tidied.json",
    ];
    for store in stores {
        let home = thaw_host("0.1.0-busy", broken_server());
        let files = make_newer(&home, store);
        let tick = later(&home, 6, &["tick", "--all"]).exits(1);
        let status = later(&home, 6, &["status"]).exits(1);
        let said = [tick.out, tick.err, status.out, status.err].concat();
        assert!(said.contains("upgrade orchestrator"), "{store}");
        assert!(!said.contains("damaged"), "{store}");
        for file in files {
            assert_eq!(fs::read_to_string(&file).unwrap(), NEWER, "{file:?}");
        }
    }
}

#[test]
fn a_newer_line_in_the_ledger_stops_the_calls() {
    let home = Home::new(|_| say("done"));
    home.set("timezone = 'UTC'");
    home.ask("cabal", "first");
    home.tick_at(NOON, 0);
    let ledger = "state/ledger/2026-12-25.jsonl";
    home.write(ledger, home.read(ledger) + NEWER);

    home.ask("cabal", "second");
    assert_has(home.tick_at(NOON, 1), &["ledger", "upgrade orchestrator"]);
    assert_has(
        home.run(&["--now", NOON, "cost"], 1).err,
        &["upgrade orchestrator"],
    );
    assert_eq!(home.model.count(), 1);
}

#[test]
fn a_newer_decision_is_neither_obeyed_nor_replaced() {
    let home = Home::new(|_| tool("write", json!({"path": "work/fix", "content": "x"})));
    home.set("defaults.tools.write = 'ask'");
    home.ask("cabal", "x");
    home.tick(0);
    let approval = home.approval();
    let decision = format!("state/decisions/{}.json", approval.text("id"));
    home.write(&decision, NEWER);

    let approved = home.run(&["approve", approval.text("id")], 1);
    assert_has(approved.err, &["upgrade orchestrator"]);
    assert_has(home.tick(1), &["upgrade orchestrator"]);
    assert_eq!(home.read(&decision), NEWER);
    assert!(!home.root.join("agents/cabal/work/fix").exists());
}

#[test]
fn a_damaged_record_of_a_known_version_is_not_called_newer() {
    let home = Home::new(|_| tool("ask_owner", json!({"question": "Which pool?"})));
    home.ask("cabal", "x");
    home.tick(0);
    let id = home.json(&["questions"])[0].text("id").to_owned();
    home.write(&format!("state/approvals/{id}.json"), r#"{"v": 2}"#);
    let problems = home.problems();
    assert_has(&problems, &[&id, "is damaged"]);
    assert_lacks(problems, &["upgrade"]);
}

#[test]
fn a_second_version_is_newer_in_a_format_that_has_only_had_one() {
    let home = Home::new(|_| say("done"));
    let record = r#"{"v": 2}"#;
    home.write("state/tidied.json", record);
    let tick = run(&mut home.command(&["tick", "--all"]));
    assert_has(
        tick.out + &tick.err,
        &["tidied.json", "upgrade orchestrator"],
    );
    assert_eq!(home.read("state/tidied.json"), record);
}
