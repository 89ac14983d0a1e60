//! The roundtable.

use crate::support::*;

pub fn debate(call: &Call) -> Reply {
    match call
        .user
        .strip_prefix("You are ")
        .and_then(|rest| rest.split_once(", at a roundtable, in round "))
    {
        Some((name, round)) => say(format!("{name} says {}.", &round[..1])),
        None if call.user.starts_with("Choose") => {
            say("Here they are:\n1. **Farmer**: grows it\n2. Cook: eats it\n3. Extra: no")
        }
        None => say("THE DISSENT"),
    }
}

#[test]
fn named_described_and_made_up_speakers_answer_one_another() {
    let home = Home::new(debate);
    let args = [
        "roundtable",
        "Leeks or kale?",
        "--persona",
        "editor,formatter",
        "--describe",
        "Miser: counts pennies",
        "--count",
        "5",
        "--rounds",
        "2",
    ];
    let answer = home.json(&args);
    let (summary, path) = answer
        .text("body")
        .split_once("\n\nThe transcript is ")
        .unwrap();
    assert!(
        summary == "THE DISSENT"
            && path.starts_with("agents/cabal/work/roundtables/")
            && path.contains("leeks-or-kale")
    );
    assert_has(
        home.read(path),
        &[
            "Leeks or kale?",
            "## Round 1: editor\n\neditor says 1.",
            "Miser says 2.",
            "Farmer says 2.",
            "Cook says 2.",
            "## Summary",
        ],
    );
    let calls = home.model.calls();
    assert_eq!(calls.len(), 12);
    assert_eq!(answer["cost_usd"], 0.0024);
    assert!(calls[1..6].iter().all(|call| !call.user.contains("says")));
    for call in &calls[6..] {
        assert_has(&call.user, &["editor says 1.", "Cook says 1."]);
    }
    assert!(calls.iter().all(|call| (call.model == "small")
        == (call.serial == 0 || call.who() == "formatter")
        && !call.system.contains("SOUL-OF")));
    assert_has(
        home.run(&["trace", answer.text("id")], 0).out,
        &["has heard Miser, round 2", "12 model calls"],
    );
}

#[test]
fn an_agent_can_hold_one_that_outlasts_a_speakers_failure_and_a_cap() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => tool(
            "roundtable",
            json!({"topic": "x", "personas": ["editor", "editor", "formatter"]}),
        ),
        ("cabal", _) => say(&call.results[0]),
        ("formatter", _) => status(400),
        _ => debate(call).costing_cents(10),
    });
    home.set("budget.day = 0.45").ask("cabal", "x");
    home.tick(1);
    home.set("").tick(0);
    assert_has(
        home.body("ok"),
        &["THE DISSENT", "formatter did not speak in round 1"],
    );
    assert_has(
        home.texts("agents/cabal/work/roundtables").concat(),
        &[
            "editor 2 says 3.",
            "## Round 3: formatter\n\n[Did not speak",
        ],
    );
    assert_eq!(home.model.count(), 12);
    assert_eq!(home.result()["cost_usd"], 0.7004);
    assert_has(
        home.run(&["roundtable", "x", "--persona", "editor,formatter"], 1)
            .out,
        &["too few spoke"],
    );
}

#[test]
fn a_table_that_cannot_be_set_costs_nothing() {
    let home = Home::new(debate);
    for (args, cause) in [
        (["--count", "9"], "2 to 8 speakers"),
        (["--rounds", "0"], "1 to 5 rounds"),
        (["--persona", "editr"], "nearest is `editor`"),
        (
            ["--persona=editor,editor,editor", "--count=2"],
            "3 speakers are named",
        ),
    ] {
        assert_has(
            home.run(&[&["roundtable", "x"], &args[..]].concat(), 2).err,
            &[cause],
        );
    }
    assert_eq!(home.model.count(), 0);
}

#[test]
fn a_transcript_is_not_saved_through_a_broken_link() {
    let home = Home::new(|_| say("a point"));
    std::os::unix::fs::symlink("nowhere/at/all", home.root.join("agents/cabal/work")).unwrap();
    assert_has(
        home.run(
            &[
                "roundtable",
                "Tabs",
                "--persona",
                "editor",
                "--persona",
                "formatter",
            ],
            1,
        )
        .err,
        &["broken link"],
    );
}
