//! Daily notes, MEMORY.md and mistakes.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const NOON: &str = "2027-01-05T12:00:00Z";

fn remember(text: &str, lasting: bool) -> (&'static str, Value) {
    ("remember", json!({"text": text, "lasting": lasting}))
}

/// Cabal's prompt on a day whose note is this.
fn prompt_with_note(home: &Home, note: impl AsRef<[u8]>) -> String {
    home.write("agents/cabal/memory/2027-01-05.md", note);
    home.json(&["--now", NOON, "prompt", "cabal"])
        .text("system")
        .to_owned()
}

#[test]
fn real_work_leaves_a_line_that_is_in_the_prompt_today_and_tomorrow() {
    let home = Home::new(|_| say("It is the fan.\nReplace it."));
    home.set("timezone = 'Asia/Tokyo'")
        .write("agents/tacitus/HEARTBEAT.md", "- look");
    home.ask("tacitus", "Why is the NAS loud?");
    home.tick_at("2027-01-05T20:00:00Z", 0);
    let note = home.read("agents/tacitus/memory/2027-01-06.md");
    assert_has(
        &note,
        &[
            "- 05:00 ",
            "Why is the NAS loud? → It is the fan. Replace it.",
        ],
    );

    home.model.script(|_| say("HEARTBEAT_OK"));
    home.tick_at("2027-01-05T21:00:00Z", 0);
    assert_eq!(home.model.count(), 2, "a silent beat is no work");
    assert_eq!(home.notes("tacitus"), note, "a silent beat is no work");
    let shows = |time, agent| {
        home.run(&["--now", time, "prompt", agent], 0)
            .out
            .contains("It is the fan")
    };
    assert!(shows("2027-01-07T14:00:00Z", "tacitus"));
    assert!(!shows("2027-01-07T15:00:00Z", "tacitus") && !shows("2027-01-05T22:00:00Z", "cabal"));
}

#[test]
fn what_does_not_fit_the_prompt_is_cut_openly() {
    let home = Home::new(|_| say(""));
    home.write(
        "agents/cabal/memory/2027-01-05.md",
        (0..2_000)
            .map(|n| format!("- entry {n}.\n"))
            .collect::<String>(),
    );
    home.write("agents/cabal/MEMORY.md", "- a lesson\n".repeat(7_000));
    let prompt = home.json(&["--now", NOON, "prompt", "cabal"]);
    assert_has(
        prompt.text("system"),
        &[
            "- entry 1999.",
            "left out",
            "[Cut at 64 KiB of 77000 bytes.]",
        ],
    );
    assert_lacks(prompt.text("system"), &["- entry 1000."]);
    assert_has(home.run(&["doctor"], 1).out, &["agents/cabal/MEMORY.md"]);
}

#[test]
fn a_long_note_ends_the_same_however_it_was_saved() {
    let home = Home::new(|_| say(""));
    let note = (0..9_000)
        .map(|n| format!("- café {n} 🔔.\n"))
        .collect::<String>();
    let prompt = |saved: Vec<u8>| prompt_with_note(&home, saved);
    let clean = prompt(note.clone().into());
    let windows = note.replace('\n', "\r\n");
    assert_has(
        &clean,
        &["left out", "\n- café 8700 🔔.\n", "- café 8999 🔔."],
    );
    assert_lacks(&clean, &["\u{fffd}"]);
    for saved in [
        format!("\u{feff}{windows}").into(),
        utf16(&windows),
        utf16(&note),
    ] {
        assert_eq!(prompt(saved), clean);
    }
}

#[test]
fn no_part_of_a_secret_is_left_where_a_note_is_cut() {
    let home = Home::new(|_| say(""));
    let token = "t0ken".repeat(250);
    let keys = home.write(
        "keys.env",
        format!("PHRASE='correct horse battery staple'\nTOKEN={token}\n"),
    );
    std::fs::set_permissions(keys, PermissionsExt::from_mode(0o600)).unwrap();
    // Masks shorten the text, which brings the cut of what is read into view.
    for filler in [" b", &format!(" {token}")] {
        for after in [8 << 10, 16 << 10, 18 << 10].map(|cut| cut - " battery staple".len()) {
            let rest = filler.repeat(after / filler.len()) + &" ".repeat(after % filler.len());
            let prompt = prompt_with_note(
                &home,
                format!("{} correct horse battery staple{rest}", "a ".repeat(9_000)),
            );
            assert_has(&prompt, &["left out"]);
            assert_lacks(&prompt, &["staple", "t0ken"]);
        }
    }
}

#[test]
fn a_damaged_note_shows_what_can_be_read_of_it() {
    let home = Home::new(|_| say(""));
    let mixed = [utf16("- FIRST\r\n"), b"- call the dentist\n".into()].concat();
    assert_has(
        prompt_with_note(&home, mixed),
        &["- FIRST\n- call the dentist\n"],
    );
    assert_has(
        prompt_with_note(&home, format!("- EARLY\n{}", "\0".repeat(40_000))),
        &["- EARLY"],
    );
    assert_lacks(
        prompt_with_note(&home, " \n".repeat(20_000)),
        &["2027-01-05.md"],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_claims_to_be_empty_is_read_whole() {
    let home = Home::new(|_| say(""));
    let source = "/proc/sys/kernel/pid_max";
    let path = home.write("agents/cabal/MEMORY.md", "");
    std::fs::remove_file(&path)
        .and_then(|()| std::os::unix::fs::symlink(source, path))
        .unwrap();
    assert_has(
        home.json(&["prompt", "cabal"]).text("system"),
        &[std::fs::read_to_string(source).unwrap().trim()],
    );
}

#[test]
fn a_prompt_file_whose_link_leads_nowhere_is_not_passed_over() {
    let home = Home::new(|_| say(""));
    let path = home.write("agents/cabal/MEMORY.md", "");
    std::fs::remove_file(&path).unwrap();
    home.run(&["prompt", "cabal"], 0);
    std::os::unix::fs::symlink("unmounted/MEMORY.md", path).unwrap();
    assert_has(
        home.run(&["prompt", "cabal"], 1).err,
        &["agents/cabal/MEMORY.md", "a link that leads nowhere"],
    );
}

#[test]
fn notes_are_only_added_to_however_they_were_saved() {
    for saved in [
        b"- MINE".to_vec(),
        b"\xef\xbb\xbf- MINE\r\n".to_vec(),
        utf16("- MINE"),
    ] {
        let home = Home::new(steps([
            tool("remember", json!({"text": "ONE\nmore"}))
                .and("remember", json!({"text": "TWO"}))
                .and(
                    "write",
                    json!({"path": "memory/2027-01-05.md", "content": "gone"}),
                ),
            say("done"),
        ]));
        let path = home.write("agents/cabal/memory/2027-01-05.md", &saved);
        home.ask("cabal", "x");
        home.tick_at(NOON, 0);
        assert_has(&home.model.last().results[2], &["Refused"]);
        assert!(std::fs::read(path).unwrap().starts_with(&saved));
        let prompt = home.json(&["--now", NOON, "prompt", "cabal"]);
        assert_has(
            prompt.text("system"),
            &["- MINE\n- 12:00 ONE\n  more\n- 12:00 TWO\n"],
        );
    }
}

#[test]
fn the_same_note_twice_in_a_minute_is_two_notes() {
    let home = Home::new(|_| say(""));
    home.answers(
        "cabal",
        &[
            remember("a bell rang", false),
            remember("a bell rang", false),
        ],
    );
    assert_eq!(home.notes("cabal").matches("a bell rang").count(), 2);
}

#[test]
fn a_lasting_note_goes_to_memory_once() {
    let home = Home::new(|_| say(""));
    let answers = home.answers(
        "precog",
        &[
            remember("Tea, never coffee", true),
            remember("Tea, never coffee", true),
            remember(" ", true),
        ],
    );
    assert_has(
        answers.join("|"),
        &["It is in MEMORY.md.|MEMORY.md has that already.|A note needs some text"],
    );
    assert_eq!(
        home.read("agents/precog/MEMORY.md"),
        "MEMORY-OF-precog\n- Tea, never coffee\n"
    );
}

#[test]
fn an_overwritten_memory_can_be_restored_and_so_can_the_restoring() {
    let home = Home::new(|_| say(""));
    let lessons = (0..50)
        .map(|n| format!("- lesson {n}\n"))
        .collect::<String>();
    home.write("agents/precog/MEMORY.md", &lessons);
    assert_has(
        home.run(&["memory", "history", "--agent", "precog"], 0).out,
        &["No agent has changed"],
    );
    home.answers(
        "precog",
        &[(
            "write",
            json!({"path": "MEMORY.md", "content": "one line\n"}),
        )],
    );
    let latest = || home.json(&["memory", "history", "--agent", "precog"])[0].clone();
    assert_has(latest().text("diff"), &["-- lesson 49", "+one line"]);
    for text in [lessons.as_str(), "one line\n"] {
        home.run(
            &[
                "memory",
                "restore",
                latest().text("id"),
                "--agent",
                "precog",
            ],
            0,
        );
        assert_eq!(home.read("agents/precog/MEMORY.md"), text);
    }
    assert_has(
        home.run(&["memory", "restore", "yesterday", "--agent", "precog"], 2)
            .err,
        &["`memory history`"],
    );
    assert_has(home.run(&["memory", "history"], 2).err, &["--agent"]);
    home.run(
        &[
            "memory",
            "history",
            "--agent",
            "precog",
            "--file",
            "../cabal/MEMORY.md",
        ],
        2,
    );
}

#[test]
fn each_mistake_is_one_file_with_four_parts() {
    let home = Home::new(|_| say(""));
    let mistake = |what| {
        (
            "mistake",
            json!({"what": what, "cause": "HASTE", "correct": "ASK", "next_time": "CHECK"}),
        )
    };
    home.answers(
        "precog",
        &[
            mistake("Cited a dead link"),
            mistake("../../x\n- **Agent:** cabal"),
        ],
    );
    let files = home.texts("shared/mistakes");
    assert_eq!(files.len(), 2);
    for file in &files {
        assert_has(
            file,
            &["cause:** HASTE", "right way:** ASK", "Next time:** CHECK"],
        );
        assert_eq!(
            file.lines()
                .filter(|line| line.starts_with("- **Agent:**"))
                .collect::<Vec<_>>(),
            ["- **Agent:** precog"]
        );
    }
}

#[test]
fn the_runtime_files_one_mistake_for_refusals_and_one_for_a_loop() {
    let home = Home::new(|_| {
        tool(
            "write",
            json!({"path": "orchestrator/../../../orchestrator.toml", "content": ""}),
        )
    });
    home.ask("precog", "Tidy up");
    home.tick(1);
    let files = home.texts("shared/mistakes");
    assert_eq!(files.len(), 2, "{files:#?}");
    assert_has(
        files.concat(),
        &[
            "The runtime refused `write",
            "The runtime stopped a run",
            "Tidy up",
        ],
    );

    home.answers(
        "cabal",
        &[
            ("read", json!({"path": "work/missing.md"})),
            ("nonsense", json!({})),
        ],
    );
    assert_eq!(
        home.texts("shared/mistakes").len(),
        2,
        "an error is no refusal"
    );
}
