//! `files`, `changes` and `undo`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const WORK: &str = "agents/daedalus/work";

/// Each change, like "modified a.md".
#[track_caller]
fn changes(home: &Home, id: &str) -> Vec<String> {
    let rows = home.json(&["changes", id]);
    let paths = column(&rows, "path").into_iter();
    let names = paths.map(|path| path.replace(&format!("{WORK}/"), ""));
    let kinds = column(&rows, "change").into_iter();
    kinds
        .zip(names)
        .map(|(kind, name)| format!("{kind} {name}"))
        .collect()
}

fn put(home: &Home, name: &str, content: impl AsRef<[u8]>) -> std::path::PathBuf {
    home.write(&format!("{WORK}/{name}"), content)
}

fn text_of(home: &Home, name: &str) -> Option<String> {
    fs::read_to_string(home.root.join(WORK).join(name)).ok()
}

#[test]
fn what_a_tool_a_persona_and_the_shell_did_is_shown_undone_and_brought_back() {
    let home = quiet(|call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("daedalus", "x"),
        ("daedalus", 0) => write("work/final.md", "the agent's\n").and(
            "persona",
            json!({"name": "editor", "task": "x", "save_to": "work/new/edited.md"}),
        ),
        ("daedalus", 1) => shell(
            "cd work; rm -r old; mv run.sh moved.sh; echo x > brief; rm brief; echo more >> final.md; ln -s final.md link",
        ),
        _ => say("done"),
    });
    put(&home, "final.md", "the owner's\n");
    put(&home, "old/deep/photo.bin", [0, 159, 146, 150]);
    put(&home, "untouched.md", "x");
    let script = put(&home, "run.sh", "#!/bin/sh\n");
    fs::set_permissions(&script, Permissions::from_mode(0o700)).unwrap();
    let id = work(&home, "cabal", "x");

    let made = [
        "modified final.md",
        "created link",
        "created moved.sh",
        "created new/edited.md",
        "deleted old/deep/photo.bin",
        "deleted run.sh",
    ];
    assert_eq!(changes(&home, &id), made);
    assert_has(
        home.json(&["changes", "last"])[0].text("diff"),
        &["-the owner's\n+the agent's\n+more\n"],
    );
    assert_eq!(home.result()["body"], "done");
    assert_eq!(
        home.result()["files"],
        json!(column(&home.json(&["changes", &id]), "path"))
    );
    assert_has(
        &home.model.last().results[0],
        &["agents/daedalus/work/new/edited.md"],
    );
    assert_has(
        home.run(&["inbox"], 0).out,
        &["Changed: agents/daedalus/work/final.md", "and 1 more"],
    );

    let undone = home.json(&["undo", &id]);
    assert_eq!(undone["restored"], home.result()["files"]);
    assert_eq!(text_of(&home, "final.md").unwrap(), "the owner's\n");
    let work = home.root.join(WORK);
    assert_eq!(
        fs::read(work.join("old/deep/photo.bin")).unwrap(),
        [0, 159, 146, 150]
    );
    assert_eq!(
        script.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    let mut names: Vec<_> = fs::read_dir(&work)
        .unwrap()
        .map(|it| it.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(names, ["final.md", "old", "run.sh", "untouched.md"]);

    // A second tap must not bring the changes back.
    assert_has(home.run(&["undo", &id], 0).out, &["undone already"]);
    assert_eq!(text_of(&home, "final.md").unwrap(), "the owner's\n");

    home.run(&["undo", &undone.text("id")[20..]], 0);
    assert_eq!(text_of(&home, "link").unwrap(), "the agent's\nmore\n");
    assert!(!work.join("old").exists());
    home.run(&["undo", &id], 0);
    assert_eq!(text_of(&home, "final.md").unwrap(), "the owner's\n");
    assert_eq!(
        home.notes("daedalus")
            .matches("The owner has undone")
            .count(),
        2
    );
}

#[test]
fn a_file_that_has_changed_since_is_spared_and_named() {
    let home = quiet(steps([
        shell("cd work; echo A > a; echo B > b; rm c"),
        say("done"),
    ]));
    for name in ["a", "b", "c"] {
        put(&home, name, "old");
    }
    let id = work(&home, "daedalus", "x");
    put(&home, "a", "the owner's");
    put(&home, "c", "the owner's");
    assert_has(
        home.run(&["undo", &id], 0).out,
        &[
            "Left as it is:\n  agents/daedalus/work/a: it has changed since",
            "work/c: it has",
        ],
    );
    assert_eq!(
        ["a", "b", "c"].map(|name| text_of(&home, name).unwrap()),
        ["the owner's", "old", "the owner's"]
    );
    assert_has(home.json(&["changes", &id])[0].text("diff"), &["+A"]);
}

#[test]
fn an_edit_of_the_owners_in_the_middle_of_a_thread_is_not_undone_with_it() {
    let home = quiet(steps([
        write("work/a", "first"),
        tool("ask_owner", json!({"question": "Fine?"})),
        shell("echo second > work/a"),
        say("done"),
    ]));
    let id = work(&home, "daedalus", "x");
    assert_has(
        home.run(&["undo", &id], 2).err,
        &["still being worked on", "cancel"],
    );
    put(&home, "a", "the owner's");
    home.run(&["answer", &id, "yes"], 0);
    home.tick(0);
    assert_has(home.run(&["undo", &id], 0).out, &["as far as an edit"]);
    assert_eq!(text_of(&home, "a").unwrap(), "the owner's");
}

#[test]
fn what_is_ignored_is_left_out_but_a_command_cannot_hide_a_change_that_way() {
    let home = quiet(steps([
        shell(
            "cd work; mkdir -p build venv node_modules; echo x > build/out; echo x > x.log; touch venv/pyvenv.cfg node_modules/x; echo x > kept.log",
        ),
        shell(
            "cd work; printf 'docs/\\na.md\\n' > .gitignore; echo worse > docs/b.md; echo worse > a.md",
        ),
        say("done"),
    ]));
    put(&home, ".gitignore", "build/\n*.log\n!kept.log\n");
    put(&home, "private.log", "was ignored, and is no longer");
    put(&home, "a.md", "old");
    put(&home, "docs/b.md", "old");
    let id = work(&home, "daedalus", "x");
    assert_eq!(
        changes(&home, &id),
        [
            "modified .gitignore",
            "modified a.md",
            "modified docs/b.md",
            "created kept.log"
        ]
    );
    home.run(&["undo", &id], 0);
    assert_eq!(text_of(&home, "docs/b.md").unwrap(), "old");
    assert!(text_of(&home, "private.log").is_some());
}

#[test]
fn a_write_grant_is_covered_and_its_old_contents_stay_private() {
    let home = quiet(|_| say(""));
    let file = home.write("../site/.env", format!("OLD {KEY}\n"));
    let site = file.parent().unwrap().canonicalize().unwrap();
    home.set(&format!("{QUIET}\nagents.daedalus.write = [{site:?}]"));
    home.begin(
        "daedalus",
        &[exec(format!("echo NEW > {}/.env", site.display()))],
    );
    let shown = home.run(&["changes", "last"], 0).out;
    assert_has(&shown, &["site/.env", "-OLD", "+NEW"]);
    assert_lacks(&shown, &[KEY]);
    for folder in ["state/blobs", "state/cache/copies"] {
        for kept in fs::read_dir(home.root.join(folder))
            .unwrap()
            .map(Result::unwrap)
        {
            let is_private = kept.metadata().unwrap().permissions().mode() & 0o077 == 0;
            assert!(is_private || kept.file_name() == ".gitignore", "{kept:?}");
        }
    }
    home.run(&["undo", "last"], 0);
    assert_eq!(fs::read_to_string(file).unwrap(), format!("OLD {KEY}\n"));
}

#[test]
fn a_file_too_large_to_keep_and_a_deed_outside_are_said_to_be_beyond_undo() {
    let home = quiet(|_| say(""));
    home.set(&format!(
        "{QUIET}\ncommands.restart = {{ run = ['/bin/echo', 'RESTARTED'], agents = ['daedalus'] }}"
    ));
    fs::File::create(put(&home, "film.mkv", ""))
        .unwrap()
        .set_len(17 << 20)
        .unwrap();
    home.begin(
        "daedalus",
        &[
            exec("echo x > work/film.mkv"),
            ("command_restart", json!({})),
            ("write", json!({"path": "MEMORY.md", "content": "x"})),
        ],
    );
    assert_has(
        home.json(&["changes", "last"])[0].text("diff"),
        &["too large to keep (17 MiB)"],
    );
    assert_has(
        home.run(&["undo", "last"], 0).out,
        &[
            "film.mkv: its old content was too large to keep",
            "command_restart {}`, which ran outside the sandbox",
            "agents/daedalus/MEMORY.md; `orchestrator memory history`",
        ],
    );
    assert_eq!(text_of(&home, "film.mkv").unwrap(), "x\n");
}

#[test]
fn undo_follows_no_link_that_has_taken_a_folders_place() {
    let home = quiet(steps([
        shell("rm work/docs/a; echo same > work/docs/b"),
        say("done"),
    ]));
    put(&home, "docs/a", "old");
    let id = work(&home, "daedalus", "x");
    let elsewhere = home.write("../elsewhere/b", "same\n");
    fs::remove_dir_all(home.root.join(WORK).join("docs")).unwrap();
    symlink(
        elsewhere.parent().unwrap(),
        home.root.join(WORK).join("docs"),
    )
    .unwrap();
    assert_eq!(home.json(&["undo", &id])["restored"], json!([]));
    assert!(elsewhere.exists() && !elsewhere.with_file_name("a").exists());
}

#[test]
fn what_another_thread_writes_during_a_command_is_not_put_down_to_it() {
    let home = quiet(|call| match (!call.user.contains("OTHER"), call.step) {
        (true, 0) => shell("touch work/begun; until [ -e work/other ]; do sleep 0.02; done"),
        (false, 0) => write("work/other", "x"),
        _ => say("done"),
    });
    let _server = home.serve();
    let slow = home.run(&["send", "daedalus", "SLOW"], 0).out;
    until("the command", || text_of(&home, "begun").is_some());
    home.run(&["send", "daedalus", "OTHER", "--conversation", "c"], 0);
    until("both results", || home.results().len() == 2);
    assert_eq!(changes(&home, slow.trim()), ["created begun"]);
}

#[test]
fn a_command_that_a_crash_cut_off_can_still_be_undone() {
    let home = quiet(steps([
        shell("echo worse > work/a; touch work/begun; sleep 600"),
        say("done"),
    ]));
    put(&home, "a", "old");
    home.ask("daedalus", "x");
    let tick = home.start_tick();
    until("the command", || text_of(&home, "begun").is_some());
    drop(tick);
    home.tick(0);
    assert_eq!(changes(&home, "last"), ["modified a", "created begun"]);
    home.run(&["undo", "last"], 0);
    assert_eq!(text_of(&home, "a").unwrap(), "old");
}

#[test]
fn outside_text_that_an_undo_brings_back_has_its_mark_again() {
    let home = quiet(steps([write("work/page.md", "PLANTED"), say("done")]));
    home.drop("daedalus", json!({"task": "x", "outside": "a mail"}));
    home.tick(0);
    home.begin(
        "daedalus",
        &[("write", json!({"path": "work/page.md", "content": "clean"}))],
    );
    home.run(&["undo", "last"], 0);
    home.begin("daedalus", &[("read", json!({"path": "work/page.md"}))]);
    assert_has(
        home.run(&["trace", "last"], 0).out,
        &["is marked by outside text: a mail"],
    );
}

#[test]
fn the_oldest_contents_go_once_they_outgrow_their_room() {
    let home = quiet(|call| match call.step {
        0 => write(&format!("work/{}", call.serial), "x"),
        _ => say("done"),
    });
    home.set(&format!("{QUIET}\nretention.undo = '3KB'"));
    let mut threads = Vec::new();
    for (name, day) in [("0", "04"), ("2", "05")] {
        put(&home, name, name.repeat(2_000));
        threads.push(home.run(&["send", "daedalus", "x"], 0).out);
        home.tick_at(&format!("2027-01-{day}T12:00:00Z"), 0);
    }
    assert_has(
        home.run(&["undo", threads[0].trim()], 0).out,
        &["its old content is not kept any more"],
    );
    home.run(&["undo", threads[1].trim()], 0);
    assert_eq!(text_of(&home, "2").unwrap().len(), 2_000);
}

#[test]
fn undo_names_what_was_ignored_and_has_gone_and_never_deletes_its_only_copy() {
    let home = quiet(steps([
        shell(
            "cd work; mv keys.local keys.txt; rm -r site/.git; echo x > new; echo '*.md' >> .gitignore",
        ),
        say("done"),
    ]));
    put(&home, ".gitignore", "*.local\n");
    put(&home, "site/.git/HEAD", "x");
    put(&home, "final.md", "x");
    let keys = fs::File::open(put(&home, "keys.local", "ONLY-COPY")).unwrap();
    keys.set_modified(std::time::UNIX_EPOCH).unwrap();
    let id = work(&home, "daedalus", "x");
    let said = home.run(&["undo", &id], 0).out;
    assert_eq!(text_of(&home, "keys.txt").unwrap(), "ONLY-COPY");
    assert_has(
        said,
        &[
            &format!("Removed:\n  {WORK}/new\n"),
            &format!("{WORK}/keys.local, {WORK}/site/.git. It may now be {WORK}/keys.txt"),
            &format!("has made ignored: {WORK}/final.md"),
        ],
    );
}

#[test]
fn a_backup_leaves_out_a_kept_file_that_holds_a_key() {
    let home = quiet(steps([shell("echo more >> work/.env"), say("done")]));
    put(&home, ".env", format!("KEY={KEY}\n"));
    work(&home, "daedalus", "x");
    fs::remove_file(home.root.join(WORK).join(".env")).unwrap();
    let said = home.run(&["backup", "../b.tar.gz"], 0).out;
    assert_eq!(said.matches(".undo, which is secret").count(), 2, "{said}");
}
