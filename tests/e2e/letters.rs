//! Letters as people write them.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use crate::support::*;

#[test]
fn untidy_letters_read_like_clean_ones() {
    let clean = "{\n  \"task\": \"Café 任务\"\n}\n";
    let long_name = format!("{}.md", "长".repeat(84));
    let untidy = concat!(
        r#"{"From": " User ", "TO": "CABAL", "Message": " Café 任务 ", "#,
        r#""V": "1", "id": null, "persona": ""}"#,
    );
    let forms: [(&str, Vec<u8>); 10] = [
        ("clean.json", clean.into()),
        ("bom.json", format!("\u{feff}{clean}").into()),
        ("powershell.json", utf16(&clean.replace('\n', "\r\n"))),
        ("notepad.json.txt", clean.into()),
        ("no extension", clean.into()),
        ("My Request (1).JSON", untidy.into()),
        (
            "loose.json",
            "// for later\n{task: 'Café 任务', /* x */ kind: 'Request',}".into(),
        ),
        (
            "blank-body.json",
            r#"{"body": "", "text": null, "instructions": "Café 任务"}"#.into(),
        ),
        ("note.TXT", utf16("Café 任务\r\n")),
        (&long_name, "\nCafé 任务\n".into()),
    ];
    let home = Home::new(|_| say("done"));
    for (name, content) in &forms {
        home.drop_file("cabal", name, content, 5);
    }
    fs::write(
        home.inbox("cabal")
            .join(std::ffi::OsStr::from_bytes(b"caf\xe9.json")),
        clean,
    )
    .unwrap();
    home.tick(0);
    assert_eq!(home.results().len(), forms.len() + 1);
    for call in home.model.calls() {
        assert!(
            call.user.starts_with("A request from the owner.")
                && call.user.ends_with("\n\nCafé 任务\n"),
            "{}",
            call.user
        );
    }
}

#[test]
fn whatever_is_not_understood_reaches_the_model() {
    let home = Home::new(|_| say("done"));
    let odd = json!({
        "text": "SECOND",
        "task": "FIRST",
        "kind": "KIND",
        "priority": "PRIORITY",
        "created_at": "25/12/2026",
        "status": "STATUS",
        "thread": "../THREAD",
        "hops": -3,
    });
    home.drop("cabal", odd);
    home.drop("cabal", json!({"topic": {"title": "OWN-SHAPE"}}));
    home.drop("cabal", json!({"task": ["ONE", "TWO"]}));
    home.tick(0);
    let calls = home.model.calls();
    assert_has(
        &calls[0].user,
        &[
            "\n\nFIRST\n",
            "SECOND",
            "KIND",
            "PRIORITY",
            "25/12/2026",
            "STATUS",
            "THREAD",
        ],
    );
    assert_has(&calls[1].user, &["topic", "OWN-SHAPE"]);
    assert_has(&calls[2].user, &["ONE", "TWO"]);
    assert!(
        home.results()
            .iter()
            .all(|result| result.text("thread").len() == 26)
    );
}

#[test]
fn a_bad_letter_is_kept_whole_and_explained() {
    let bad: [(&str, Vec<u8>, &str); 13] = [
        (
            "syntax.json",
            "{\n\"task\": \"a\"\n\"x\": 1}".into(),
            "line 3 column 1",
        ),
        (
            "escape.json",
            r#"{"from": "../../evil", "task": "x"}"#.into(),
            "can't be a name",
        ),
        (
            "hidden.json",
            r#"{"from": ".done", "task": "x"}"#.into(),
            "can't be a name",
        ),
        (
            "misdirected.json",
            r#"{"to": "precog", "task": "x"}"#.into(),
            "addressed to `precog`",
        ),
        ("deep.json", "[".repeat(100_000).into(), "64 levels"),
        (
            "huge.json",
            json!({"task": "x".repeat(5 << 20)}).to_string().into(),
            "4 MiB",
        ),
        (
            "abandoned.json",
            "{\"task\": \"x".into(),
            "stops short at line 1 column 12",
        ),
        ("empty.md", Vec::new(), "it is empty"),
        (
            "latin.json",
            b"{\"task\": \"caf\xe9\"}".into(),
            "save it as UTF-8",
        ),
        ("future.json", r#"{"v": 2, "task": "x"}"#.into(), "upgrade"),
        (
            "list.json",
            r#"[{"task": "x"}]"#.into(),
            "one letter to a file",
        ),
        (
            "twice.json",
            r#"{"task": "x", "task": "y"}"#.into(),
            "two values",
        ),
        (
            "nothing.json",
            r#"{"task": " "}"#.into(),
            "asks for nothing",
        ),
    ];
    let home = Home::new(|_| say("done"));
    for (name, content, _) in &bad {
        home.drop_file("cabal", name, content, 60);
    }
    home.ask("cabal", "fine");
    home.tick(1);
    home.tick(0);
    let notices = home.notices();
    let kept = home.ls("cabal/.failed");
    for (name, content, cause) in &bad {
        assert_has(
            notices.iter().find(|notice| notice.contains(name)).unwrap(),
            &[cause],
        );
        assert!(
            fs::read(
                kept.iter()
                    .find(|path| path.to_str().unwrap().ends_with(name))
                    .unwrap()
            )
            .unwrap()
                == *content
        );
    }
    assert_eq!(notices.len(), bad.len());
    assert_eq!(home.model.count(), 1);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.json(&["status"])["agents"][0]["failed"], bad.len());
    assert!(!home.root.join("evil").exists());
}

#[test]
fn links_pipes_and_folders_are_refused_unread() {
    let home = Home::new(|_| say("done"));
    let secret = home.write("secret.json", r#"{"task": "SECRET"}"#);
    fs::create_dir_all(home.inbox("cabal").join("folder")).unwrap();
    std::os::unix::fs::symlink(&secret, home.inbox("cabal").join("link.json")).unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(home.inbox("cabal").join("pipe.json"))
            .status()
            .unwrap()
            .success()
    );
    home.tick(1);
    assert_eq!(home.ls("cabal/.failed").len(), 3);
    assert_eq!(home.notices().len(), 3);
    assert_eq!(home.model.count(), 0);
}

#[test]
fn leftovers_are_ignored() {
    let home = Home::new(|_| say("done"));
    let paths = [
        ".hidden.json",
        "a.json.tmp",
        "a.json~",
        "a.json.swp",
        "a.json.PART",
    ]
    .map(|name| home.drop_file("cabal", name, "{", 99));
    assert_eq!(home.tick(0), "Nothing to do.\n");
    assert!(paths.iter().all(|path| path.exists()));
}

#[test]
fn a_half_written_letter_waits_by_the_real_clock() {
    let home = Home::new(|_| say("done"));
    let path = home.drop_file(
        "cabal",
        "slow.json",
        &"{\"task\": \"任务".as_bytes()[..12],
        0,
    );
    assert_has(
        home.tick_at("2030-01-01T00:00:00Z", 0),
        &["slow.json", "may still be being written"],
    );
    fs::File::options()
        .append(true)
        .open(path)
        .unwrap()
        .write_all(&"{\"task\": \"任务\"}".as_bytes()[12..])
        .unwrap();
    home.tick(0);
    assert_has(home.model.last().user, &["任务"]);
}

#[test]
fn a_tick_waits_for_a_note_to_stand_still() {
    let home = Home::new(|_| say("done"));
    let dropped = std::time::Instant::now();
    home.drop_file("cabal", "note.md", "# A note", 0);
    home.tick(0);
    assert!(home.model.last().at.duration_since(dropped).as_millis() >= 990);
}

#[test]
fn a_duplicate_has_the_same_sender_id_content_and_inbox() {
    let home = Home::new(|_| say("done"));
    let letters = [
        ("cabal", json!({"task": "a"}), true),
        ("cabal", json!({"task": "a"}), true),
        ("cabal", json!({"id": 1, "task": "b", "x": 1, "y": 2}), true),
        (
            "cabal",
            json!({"y": 2, "x": 1, "Body": "b", "ID": "1", "from": "USER"}),
            false,
        ),
        ("cabal", json!({"id": 1, "task": "c"}), true),
        (
            "cabal",
            json!({"id": 1, "task": "c", "from": "script"}),
            true,
        ),
        ("precog", json!({"id": 1, "task": "c"}), true),
        ("precog", json!({"id": 1, "task": "c"}), false),
    ];
    for (inbox, letter, is_new) in letters {
        let before = home.model.count();
        home.drop(inbox, letter);
        assert_eq!(home.tick(0).contains("a duplicate of"), !is_new);
        assert_eq!(home.model.count() - before, usize::from(is_new));
        assert_eq!(home.ls(inbox).len(), 0);
    }
}

#[test]
fn a_copy_of_the_runtimes_own_letter_is_a_duplicate_until_it_is_edited() {
    let home = Home::new(|_| say("done"));
    home.run(&["send", "cabal", "x"], 0);
    let mut copy = home.letters("cabal", "request").remove(0);
    home.drop("cabal", copy.clone());
    home.tick(0);
    assert_eq!(home.result()["thread"], copy["id"]);
    copy["body"] = "y".into();
    home.drop("cabal", copy);
    home.tick(0);
    assert_ne!(home.results()[0]["thread"], home.results()[1]["thread"]);
}

#[test]
fn a_copy_of_a_result_does_not_wake_its_run_twice() {
    let home = Home::new(cabal_asks_precog("done"));
    home.ask("cabal", "x");
    home.run(&["tick", "cabal"], 0);
    home.run(&["tick", "precog"], 0);
    let copy = home.letters("cabal", "result").remove(0);
    home.tick(0);
    home.drop("cabal", copy);
    home.tick(0);
    assert_eq!(home.model.count(), 3);
    assert_eq!(home.ls("user").len(), 1);
    assert_eq!(home.ls("cabal").len(), 0);
}

#[test]
fn priority_comes_first_and_then_age() {
    let home = Home::new(|_| say("done"));
    for (name, priority, age) in [
        ("a", "low", 90),
        ("b", "whenever", 10),
        ("c", "", 20),
        ("d", "HIGH", 2),
        ("e", "urgent", 3),
    ] {
        home.drop_file(
            "cabal",
            name,
            json!({"task": format!("TASK-{name}"), "priority": priority}).to_string(),
            age,
        );
    }
    home.tick(0);
    let order: String = home
        .model
        .calls()
        .iter()
        .map(|call| &call.user.split_once("TASK-").unwrap().1[..1])
        .collect();
    assert_eq!(order, "edcba");
}

#[test]
fn a_result_goes_to_its_senders_inbox_in_any_script() {
    let home = Home::new(|_| say("done"));
    home.drop("cabal", json!({"from": " Büro 机器人 ", "task": "x"}));
    assert_lacks(home.tick(0), &["stray"]);
    assert_eq!(home.letters("büro-机器人", "result").len(), 1);
}

#[test]
fn a_stray_request_stays_and_is_reported_with_the_nearest_agent() {
    let home = Home::new(|_| say("done"));
    home.ask("daedelus", "x");
    home.ask("user", "x");
    home.write("shared/handoffs/loose.json", "{}");
    let expected = [
        "shared/handoffs/daedelus/",
        "nearest is `daedalus`",
        "shared/handoffs/user/",
        "loose.json is in no inbox",
    ];
    assert_has(home.tick(0), &expected);
    assert_has(home.run(&["doctor"], 1).out, &expected);
    home.run(&["inbox", "--ack"], 0);
    assert_eq!(home.ls("daedelus").len(), 1);
    assert_eq!(home.ls("user").len(), 1);
    assert_eq!(home.model.count(), 0);
}

#[test]
fn copies_of_one_letter_in_several_inboxes_are_each_answered() {
    let home = Home::new(|_| say("done"));
    for round in 0..10 {
        let id = format!("01KD9Q3S0E7A9F2K5P8D1G4YZ{round}");
        for agent in AGENTS {
            home.drop(agent, json!({"id": id, "thread": id, "task": "x"}));
        }
        home.tick(0);
        assert_eq!(home.results().len(), (round + 1) * AGENTS.len());
    }
}

#[test]
fn an_id_that_would_be_rounded_is_refused() {
    let home = Home::new(|_| say("done"));
    home.drop_file(
        "cabal",
        "a.json",
        r#"{"id": 12345678901234567890121, "task": "x"}"#,
        0,
    );
    home.tick(1);
    assert_has(home.notice(), &["`id`", "in quotes"]);
}

#[test]
fn the_unfinished_letters_of_an_agent_that_has_gone_are_reported() {
    let home = Home::new(|_| handoff("precog", "x"));
    home.ask("tacitus", "x");
    home.run(&["tick", "tacitus"], 0);
    std::fs::remove_dir_all(home.root.join("agents/tacitus")).unwrap();
    assert_has(
        home.problems(),
        &["tacitus/.active/", "Bring back agents/tacitus"],
    );
}
