//! The tools, and the gate in front of them.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

fn write(path: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": "WRITTEN"}))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

fn quiet_home() -> Home {
    Home::new(|_| say("done"))
}

#[test]
fn an_agent_writes_edits_lists_and_reads_its_own_files() {
    let home = quiet_home();
    let script = home.write("agents/precog/work/run.sh", "one\r\ntwo\r\n");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o750)).unwrap();
    let edit = |path, old, new| {
        (
            "edit",
            json!({"path": path, "old_text": old, "new_text": new}),
        )
    };
    let calls = [
        write("work/wiki/a.md"),
        edit("agents/precog/work/wiki/a.md", "TTEN", "TE"),
        read("work/Wiki/A.md"),
        ("ls", json!({"path": "work"})),
        edit("work/run.sh", "one\ntwo", "1\n2"),
        edit("memory.md", "absent", ""),
        edit("MEMORY.md", "M", ""),
        write("work"),
    ];
    let said = home.answers("precog", &calls);
    assert_eq!(said[2..4], ["WRITE", "run.sh  10 bytes\nwiki/\n"]);
    assert_eq!(home.read("agents/precog/work/run.sh"), "1\r\n2\r\n");
    assert_eq!(
        script.metadata().unwrap().permissions().mode() & 0o777,
        0o750
    );
    assert_has(
        said[5..].join("\n"),
        &["is not in memory.md", "occurs 2 times", "is a folder"],
    );
}

#[test]
fn nothing_leads_out_of_bounds() {
    let home = quiet_home();
    home.write("../outside/secret.md", "SECRET");
    home.write("agents/cabal/work/shared.md", "FOR ALL");
    home.write("agents/precog/work/keep", "");
    for (link, target) in [
        ("out", "../outside"),
        ("settings", "orchestrator.toml"),
        ("dangling", "../outside/new.md"),
    ] {
        symlink(
            home.root.join(target),
            home.root.join("agents/precog/work").join(link),
        )
        .unwrap();
    }
    let settings = home.read("orchestrator.toml");
    let unreadable = [
        "../cabal/MEMORY.md",
        "agents/CABAL/soul.md",
        "../../orchestrator.toml",
        "work/out/secret.md",
        "~/outside/secret.md",
        "shared/handoffs",
        "../../state",
    ];
    let unwritable = [
        "../cabal/SOUL.md",
        "work/settings",
        "work/dangling",
        "work/out/new.md",
        "work/missing/../../../cabal/work/a.md",
        "shared/context/interests.md",
        "shared/handoffs/cabal/forged.json",
        "personas/new.md",
        "agents/new/SOUL.md",
        "memory/2027-01-01.md",
        "notes.md",
    ];
    let mut calls: Vec<_> = unreadable
        .map(read)
        .into_iter()
        .chain(unwritable.map(write))
        .collect();
    calls.push((
        "persona",
        json!({"name": "editor", "task": "x", "files": ["../cabal/MEMORY.md"]}),
    ));
    calls.push((
        "persona",
        json!({"name": "editor", "task": "x", "save_to": "SOUL.md"}),
    ));
    calls.push((
        "handoff",
        json!({"to": "cabal", "task": "x", "files": ["work/out/secret.md"]}),
    ));
    for (call, said) in calls.iter().zip(home.answers("precog", &calls)) {
        assert!(said.starts_with("Refused"), "{call:?} gave {said}");
    }
    assert_eq!(home.read("orchestrator.toml"), settings);
    assert_eq!(home.read("agents/precog/SOUL.md"), "SOUL-OF-precog\n");
    assert_eq!(home.model.count(), 2);
    assert_eq!(
        home.answers(
            "precog",
            &[
                read("agents/cabal/work/shared.md"),
                read("shared/global/VOICE.md")
            ]
        ),
        ["FOR ALL", "THE-VOICE\n"]
    );
}

#[test]
fn grants_open_what_they_name_but_never_the_runtimes_files() {
    let home = quiet_home();
    home.write("../downloads/a.md", "DOWNLOADED");
    home.set("[agents.tacitus]\nread = ['~/downloads']\nwrite = ['~/reports', '.']");
    let closed = [
        "~/downloads/b.md",
        "../../orchestrator.toml",
        "../../state/x",
        "shared/handoffs/cabal/a.json",
        "agents/cabal/SOUL.md",
        "agents/new/SOUL.md",
    ];
    let mut calls = vec![read("~/downloads/a.md"), write("~/reports/today.md")];
    calls.extend(closed.map(write));
    let said = home.answers("tacitus", &calls);
    assert_eq!(said[0], "DOWNLOADED");
    assert_eq!(home.read("../reports/today.md"), "WRITTEN");
    assert!(
        said[2..]
            .iter()
            .all(|outcome| outcome.starts_with("Refused")),
        "{said:#?}"
    );
}

#[test]
fn only_the_central_agent_broadcasts_and_reads_every_memory() {
    let home = quiet_home();
    home.set("central = 'Tacitus'");
    let calls = |news| {
        [
            ("broadcast", json!({"text": news})),
            read("agents/precog/MEMORY.md"),
            read("agents/precog/SOUL.md"),
        ]
    };
    let central = home.answers("tacitus", &calls("TRUE NEWS"));
    assert_has(central.join("|"), &["Wrote", "|MEMORY-OF-precog\n|Refused"]);
    assert!(
        home.answers("cabal", &calls("FALSE NEWS"))
            .iter()
            .all(|outcome| outcome.starts_with("Refused"))
    );
    assert_eq!(home.read("shared/context/interests.md"), "TRUE NEWS\n");
    assert_has(home.model.last().system, &["TRUE NEWS"]);
    assert!(!home.model.last().tools.contains(&"broadcast".into()));
}

#[test]
fn the_most_specific_rule_decides_and_a_denied_tool_is_hidden_and_refused() {
    let home = quiet_home();
    home.set(
        "[defaults]\ntools = { '*' = 'deny', ls = 'allow' }\n[agents.precog]\ntools = { 'rea*' = \
         'Allow', notify = 'ask' }",
    );
    let said = home.answers("precog", &[read("SOUL.md"), write("work/a.md")]);
    assert_eq!(home.model.last().tools, ["notify", "read", "ls"]);
    assert_has(
        said.join("|"),
        &["SOUL-OF-precog\n|Refused: you may not use `write`"],
    );
    assert_eq!(home.notices().len(), 0);
    assert!(!home.root.join("agents/precog/work").exists());
}

#[test]
fn a_mistake_is_an_outcome_that_the_model_can_act_on() {
    let cases = [
        (("wirte", json!({})), "nearest is `write`"),
        (
            ("write", json!({"path": "work/a.md"})),
            "missing field `content`",
        ),
        (
            ("handoff", json!({"to": "daedelus", "task": "x"})),
            "nearest is `daedalus`",
        ),
        (
            ("handoff", json!({"to": "user", "task": "x"})),
            "use `notify`",
        ),
        (
            ("handoff", json!({"to": "cabal", "task": " "})),
            "needs some text",
        ),
        (
            (
                "handoff",
                json!({"to": "tacitus", "task": "x", "files": ["MEMORY.md"]}),
            ),
            "tacitus can't read MEMORY.md",
        ),
        (
            (
                "persona",
                json!({"name": "editr", "task": "x", "save_to": null}),
            ),
            "nearest is `editor`",
        ),
        (read("work/absent.md"), "There is no file"),
        (read("a\0b"), "is not a path"),
        (write(&format!("work/{}", "n".repeat(300))), "too long"),
    ];
    let home = quiet_home();
    let calls = cases.clone().map(|(call, _)| call);
    for ((_, expected), said) in cases.iter().zip(home.answers("precog", &calls)) {
        assert_has(said, &[expected]);
    }
    assert!(!home.inbox("daedelus").exists());
}

#[test]
fn a_handoff_points_at_files_by_paths_that_work_for_its_recipient() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => tool(
            "handoff",
            json!({"to": "precog", "task": "x", "files": ["work/brief.md"]}),
        ),
        ("precog", 0) => tool(
            "read",
            json!({"path": call.user.trim().rsplit("- ").next()}),
        ),
        _ => say(call.results.join("")),
    });
    home.write("agents/cabal/work/brief.md", "THE BRIEF");
    home.ask("cabal", "x");
    home.tick(0);
    assert_eq!(home.body("ok"), "THE BRIEF");
}

#[test]
fn a_write_fails_if_the_file_changed_since_the_run_saw_it() {
    let home = quiet_home();
    let memory = home.root.join("agents/precog/MEMORY.md");
    home.model.script(move |call| match call.step {
        0 => {
            std::fs::write(&memory, "THE OWNER'S EDIT").unwrap();
            tool("write", write("MEMORY.md").1)
        }
        1 => tool("read", read("MEMORY.md").1).and("write", write("MEMORY.md").1),
        _ => say(call.results.join("|")),
    });
    home.ask("precog", "x");
    home.tick(0);
    assert_has(
        home.body("ok"),
        &[
            "has changed since you last saw it",
            "|THE OWNER'S EDIT|Wrote MEMORY.md",
        ],
    );
}

#[test]
fn long_output_is_capped_and_all_of_it_can_be_reached() {
    let long = format!("{}THE END", "界".repeat(40_000));
    let output = long.clone();
    let home = Home::new(move |call| {
        let next = call
            .results
            .last()
            .and_then(|last| last.rsplit_once("with offset "))
            .map(|(_, offset)| offset.trim_end_matches(".]").parse::<u32>().unwrap());
        let saved = call.results.first().and_then(|first| {
            first
                .split_whitespace()
                .find(|word| word.starts_with("work/"))
        });
        match (call.who(), call.step, next) {
            ("editor", ..) => say(&output),
            (_, 0, _) => persona("editor", "x"),
            (_, 1, _) | (_, _, Some(_)) => tool(
                "read",
                json!({"path": saved.unwrap().trim_end_matches(':'), "offset": next}),
            ),
            _ => say("done"),
        }
    });
    home.ask("cabal", "x");
    home.tick(0);
    let results = home.model.last().results;
    assert!(results.iter().all(|result| result.len() < 17_000));
    let pieced_together: String = results[1..]
        .iter()
        .map(|excerpt| excerpt.split("\n[Lines").next().unwrap())
        .collect();
    // `assert_eq!` would print both texts.
    assert!(pieced_together == long);
}

#[test]
fn a_home_that_an_agent_planted_is_not_the_one_found() {
    let home = quiet_home();
    home.write("agents/cabal/work/orchestrator.toml", "");
    let found =
        run(orchestrator(&home.root.join("agents/cabal/work")).args(["agents", "--json"])).json();
    assert_eq!(found.as_array().unwrap().len(), AGENTS.len());
}

#[test]
fn a_tick_obeys_a_rule_that_is_changed_while_it_runs() {
    let (home, mut tick, release) = Home::about_to_notify(|call| say(&call.results[0]));
    home.set("defaults.tools.notify = 'deny'");
    release.arrive();
    assert_eq!(tick.code(), Some(0));
    assert_eq!(home.body("ok"), "Refused: you may not use `notify`.");
}

#[test]
fn a_huge_file_is_written_over_without_being_read() {
    let home = quiet_home();
    std::fs::File::create(home.write("agents/cabal/work/huge", ""))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    home.answers("cabal", &[write("work/huge")]);
    assert_eq!(home.read("agents/cabal/work/huge"), "WRITTEN");
}

#[test]
fn a_persona_that_calls_a_tool_anyway_is_refused() {
    let home = Home::new(steps([
        tool("write", json!({"path": "work/a", "content": ""})),
        say("done"),
    ]));
    home.run(&["personas", "run", "editor", "x"], 0);
    assert_has(&home.model.last().results[0], &["Refused"]);
    assert!(!home.root.join("agents/cabal/work/a").exists());
}

#[test]
fn schemas_hold_only_what_every_provider_accepts() {
    let prompt = quiet_home().json(&["prompt", "cabal"]);
    let tools = prompt["tools"].as_array().unwrap();
    let read = tools.iter().find(|tool| tool["name"] == "read").unwrap();
    let expected = json!({
        "type": "object",
        "properties": {
            "path": {"type": "string"},
            "offset": {"type": "integer", "description": "The first line, from 1"},
            "limit": {"type": "integer", "description": "How many lines"},
            "find": {"type": "string", "description": "Words: show only the passages that have them"},
            "pages": {"type": "string", "description": "A PDF's pages to see as pictures, like 3-5"},
        },
        "required": ["path"],
    });
    // Comparing the texts checks the order of the keys too.
    assert_eq!(read["parameters"].to_string(), expected.to_string());
    assert_lacks(
        prompt["tools"].to_string(),
        &["\"$", "\"title\"", "\"format\"", "\"null\"", "{}"],
    );
}
