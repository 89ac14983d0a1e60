//! The copies that editors, file sync and storage boxes leave in a home.

use std::fs;

use crate::support::*;

const SYNCTHING: &str = ".sync-conflict-20261226-101010-ABCDEFG";
const ORDER: &str = r#"{"task": "Order the disks"}"#;

/// The names that copies of `stem.extension` get.
fn copies_of(stem: &str, extension: &str) -> Vec<String> {
    let within = [
        SYNCTHING,
        " (Ann's conflicted copy 2026-12-26)",
        " (conflicted copy 2026-12-26 101010)",
        " (Case Conflict)",
        "_conflict-20261226-101010",
        "_LAPTOP_Dec-26-101010-2026_Conflict",
    ];
    let behind = [
        ".bak",
        ".ORIG",
        ".save",
        ".save.1",
        "~",
        ".~2~",
        ".conflict",
    ];
    let within = within.map(|mark| format!("{stem}{mark}.{extension}"));
    let behind = behind.map(|mark| format!("{stem}.{extension}{mark}"));
    [within.as_slice(), &behind].concat()
}

#[test]
fn copies_of_a_letter_are_not_work_and_doctor_names_them() {
    let home = Home::new(|_| say("done"));
    let copies = copies_of("a", "json");
    for name in copies.iter().map(String::as_str).chain(["a.json"]) {
        home.drop_file("cabal", name, ORDER, 60);
    }
    home.write("shared/handoffs/cabal/@eaDir/a.json@SynoEAStream", "x");
    home.write("shared/handoffs/Thumbs.db", "x");
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.model.count(), 1);
    assert_eq!(home.ls("user").len(), 1);
    assert_eq!(home.problems(), "");
    let diagnosis = home.run(&["doctor"], 1).out;
    for name in copies {
        assert_has(&diagnosis, &[&format!("shared/handoffs/cabal/{name}")]);
    }
}

#[test]
fn a_copy_that_may_be_a_letter_of_its_own_is_a_problem_until_it_is_renamed() {
    let home = Home::new(|_| say("done"));
    home.drop_file("cabal", "a.json", ORDER, 60);
    let rival = format!("a{SYNCTHING}.json");
    let paths = [
        home.drop_file("cabal", &rival, r#"{"task": "Order the fans"}"#, 60),
        home.drop_file("cabal", "alone.save", ORDER, 60),
        home.write("shared/handoffs/cabal (conflicted copy)/b.json", ORDER),
        home.write("shared/handoffs/cabal.old/c.json", ORDER),
    ];
    home.tick(0);
    assert_eq!(home.model.count(), 1);
    assert_has(
        home.problems(),
        &[
            &rival,
            "alone.save is not taken",
            "cabal (conflicted copy)/",
            "cabal.old/",
        ],
    );
    for (number, path) in paths.iter().enumerate() {
        fs::rename(path, home.inbox("cabal").join(format!("{number}.json"))).unwrap();
    }
    home.tick(0);
    assert_eq!(home.results().len(), 5);
    assert_eq!(home.problems(), "");
}

#[test]
fn a_name_that_only_resembles_a_copy_is_a_letter() {
    let home = Home::new(|_| say("done"));
    let names = [
        "request (1).json",
        "plan copy.md",
        "the conflict (with Bob).md",
        "merge_conflict.md",
        "merge_conflict-2.md",
        "backup.json",
        "save",
    ];
    for name in names {
        home.drop_file("cabal", name, ORDER, 60);
    }
    home.tick(0);
    assert_eq!(home.results().len(), names.len());
}

#[test]
fn copies_are_no_prompt_note_agent_persona_or_skill() {
    let home = Home::new(|_| say("done"));
    let originals = [
        ("shared/global", "USER"),
        ("shared/context", "interests"),
        ("shared/mistakes", "2027-01-01-cabal"),
        ("agents/cabal/memory", "2027-01-01"),
        ("personas/writing", "editor"),
    ];
    for (folder, stem) in originals {
        for name in copies_of(stem, "md") {
            home.write(&format!("{folder}/{name}"), "- STALE zebra\n");
        }
    }
    let skill = "---\nname: stale\ndescription: STALE\n---\nDo it.\n";
    for folder in [
        "@eaDir",
        "__MACOSX",
        "#recycle",
        "old.bak",
        "old (conflicted copy)",
    ] {
        home.write(&format!("agents/{folder}/IDENTITY.md"), "Role: STALE");
        home.write(&format!("agents/cabal/memory/{folder}/a.md"), "STALE zebra");
        home.write(&format!("personas/{folder}/stale.md"), "STALE");
        home.write(&format!("shared/skills/{folder}/SKILL.md"), skill);
    }
    home.write("agents/cabal/work/draft.bak", "MINE");

    let answers = home.answers(
        "cabal",
        &[
            ("memory_search", json!({"query": "zebra"})),
            ("ls", json!({"path": "work"})),
        ],
    );
    assert_lacks(home.model.last().all(), &["STALE", "stale"]);
    assert_has(&answers[1], &["draft.bak"]);
    assert_eq!(home.json(&["agents", "list"]).as_array().unwrap().len(), 4);
    assert_eq!(
        home.json(&["personas", "list"]).as_array().unwrap().len(),
        2
    );
    assert_eq!(home.problems(), "");
    let diagnosis = home.run(&["doctor"], 1).out;
    assert_has(
        &diagnosis,
        &["agents/@eaDir", "agents/old (conflicted copy)"],
    );
    assert_lacks(&diagnosis, &["draft.bak"]);
}

#[test]
fn copies_of_a_waiting_runs_records_change_nothing() {
    let home = Home::new(|_| say("done"));
    home.set("defaults.tools.write = 'ask'");
    home.begin(
        "cabal",
        &[("write", json!({"path": "work/a", "content": "A"}))],
    );
    let folders = [
        "state/approvals",
        "state/runs",
        "state/ledger",
        "state/schedule",
        "shared/handoffs/cabal/.active",
        "shared/handoffs/user",
    ];
    for folder in folders {
        let entries: Vec<_> = fs::read_dir(home.root.join(folder)).unwrap().collect();
        for path in entries.into_iter().map(|entry| entry.unwrap().path()) {
            let name = path.file_name().unwrap().to_str().unwrap();
            let (stem, extension) = name.rsplit_once('.').unwrap();
            for copy in copies_of(stem, extension) {
                fs::copy(&path, path.with_file_name(copy)).unwrap();
            }
        }
    }
    assert_eq!(home.json(&["status"])["unread"], 1);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.model.count(), 2);
    assert_eq!(home.json(&["cost"])["cost_usd"], 0.0004);
    assert_eq!(home.problems(), "");
}
