//! Homes that releases wrote, in `tests/homes`. Every later release must open them and finish their
//! work, so they are never edited or made again.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

const HOMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/homes");
const WRITTEN_AT: &str = "2026-12-25T12:00:00Z";
const NOWHERE: &str = "http://127.0.0.1:1";

fn script(call: &Call) -> Reply {
    match (call.who(), call.step) {
        ("cabal", 0) => handoff("tacitus", "Mend the NAS"),
        ("tacitus", 0) => persona("editor", "Tidy this plan"),
        ("tacitus", 1) => tool("write", json!({"path": "work/fix", "content": "MENDED"})),
        ("cabal" | "tacitus", _) => say(call.results.last().unwrap()),
        ("daedalus", 0) => tool(
            "propose",
            json!({"summary": "x", "lesson": {"persona": "editor", "text": "BE BRIEF"}}),
        ),
        _ => say("noted"),
    }
    .costing_cents(1)
}

#[test]
fn every_released_home_opens_whole_and_its_work_is_finished() {
    for release in fs::read_dir(HOMES).unwrap() {
        let home = Home::new(script);
        fs::remove_dir_all(&home.root).unwrap();
        run(Command::new("cp")
            .arg("-R")
            .arg(release.unwrap().path())
            .arg(&home.root))
        .exits(0);
        home.write(
            "orchestrator.toml",
            home.read("orchestrator.toml")
                .replace(NOWHERE, &home.model.url),
        );
        let later = |minutes, words: &[&str]| {
            run(&mut home
                .command(&[&["--now", &after(WRITTEN_AT, minutes), "--json"], words].concat()))
            .exits(0)
            .json()
        };

        let status = later(5, &["status"]);
        assert_eq!(
            (&status["spent_today_usd"], &status["agents"][0]["waiting"]),
            (&json!(0.07), &json!(1))
        );
        let approvals = later(5, &["approvals"]);
        assert_eq!(approvals.as_array().unwrap().len(), 2);
        approvals
            .as_array()
            .unwrap()
            .iter()
            .for_each(|it| drop(later(6, &["approve", it.text("id")])));
        later(7, &["tick", "--all"]);
        let results = home.results();
        let result = |id: &str| {
            results
                .iter()
                .find(|result| result["in_reply_to"] == id)
                .unwrap()
                .text("body")
        };
        assert_has(result("nas"), &["Wrote work/fix"]);
        assert_eq!(
            (result("unread"), results.len(), home.model.count()),
            ("noted", 4, 3)
        );
        assert_has(
            home.read("agents/tacitus/work/fix") + &home.read("personas/writing/editor.md"),
            &["MENDED", "BE BRIEF"],
        );
        assert_has(
            home.model
                .calls()
                .iter()
                .find(|call| call.who() == "precog")
                .unwrap()
                .all(),
            &["The owner: EARLIER"],
        );

        home.drop("cabal", json!({"id": "nas", "task": "The NAS is slow"}));
        assert_eq!(later(8, &["tick", "--all"])["duplicates"], 1);
        assert_eq!(later(24 * 60 + 5, &["tick", "--all"])["model_calls"], 1);
    }
}

#[test]
#[ignore = "it adds to the repository; run it for a release that changes a stored format"]
fn keep_a_home_of_this_release() {
    let home = Home::new(script);
    let kept = Path::new(HOMES).join(env!("CARGO_PKG_VERSION"));
    assert!(!kept.exists(), "this release has its home already");
    home.set(
        "timezone = 'UTC'\ndefaults.tools.write = 'ask'\njobs = [{name = 'daily', agent = \
         'precog', every = '1d', task = 'x'}]",
    );
    home.drop("cabal", json!({"id": "nas", "task": "The NAS is slow"}));
    home.drop("precog", json!({"task": "EARLIER", "conversation": "talk"}));
    home.ask("daedalus", "Improve the editor");
    home.tick_at(WRITTEN_AT, 0);
    home.drop(
        "precog",
        json!({"id": "unread", "task": "LATER", "conversation": "talk"}),
    );
    home.write(
        "orchestrator.toml",
        home.read("orchestrator.toml")
            .replace(&home.model.url, NOWHERE),
    );
    fs::remove_dir_all(home.root.join("state/locks"))
        .and_then(|()| fs::create_dir_all(HOMES))
        .unwrap();
    run(Command::new("cp").arg("-R").arg(&home.root).arg(kept)).exits(0);
}
