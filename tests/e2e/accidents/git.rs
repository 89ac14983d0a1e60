//! Git, editors and moves that replace a home's files under it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::support::*;

const NOON: &str = "2027-01-05T12:00:00Z";

pub fn git(home: &Home, words: &[&str]) -> Ran {
    require_program("git");
    run(Command::new("git")
        .current_dir(&home.root)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .args([
            "-c",
            "user.name=owner",
            "-c",
            "user.email=owner@example.org",
        ])
        .args(words))
}

pub fn commit(home: &Home) {
    home.write(".gitignore", "/state/cache/\n/state/locks/\n");
    for words in [
        &["init"][..],
        &["add", "-A"],
        &["commit", "--allow-empty", "-m", "nightly"],
    ] {
        git(home, words).exits(0);
    }
}

/// Git then has the open letters too, as in a home that was committed before it had rules.
fn commit_everything(home: &Home) {
    commit(home);
    git(home, &["add", "--force", "shared"]).exits(0);
    git(home, &["commit", "--amend", "--allow-empty", "--no-edit"]).exits(0);
}

/// Puts another file in this one's place, as most editors do.
pub fn save_over(path: &Path, content: &[u8]) {
    let draft = path.with_file_name(".draft");
    fs::write(&draft, content).unwrap();
    fs::rename(draft, path).unwrap();
}

type Save = fn(&Path, &[u8]);

/// Some editors write into the file itself, and some change its line ends.
pub const EDITORS: [Save; 4] = [
    save_over,
    |path, content| fs::write(path, content).unwrap(),
    |path, content| save_over(path, content.trim_ascii_end()),
    |path, content| {
        let text = String::from_utf8_lossy(content).replace('\n', "\r\n") + "\r\n";
        save_over(path, text.as_bytes());
    },
];

/// A home whose cabal leaves one mark with a command, and then answers.
fn marking(settings: &str) -> Home {
    let home = Home::new(steps([tool("command_mark", json!({})), say("done")]));
    let script = format!("echo ran >> {}/marks", home.outside.path().display());
    home.set(&format!(
        "{settings}\n[commands.mark]\nagents = ['cabal']\ndescription = 'x'\nrun = ['/bin/sh', '-c', '{script}']"
    ));
    home
}

/// A home in which this request, which came after the last commit, waits for an approval.
fn asking_since_a_commit(request: &str) -> Home {
    let home = marking("defaults.tools.command_mark = 'ask'");
    home.tick(0);
    commit(&home);
    home.ask("cabal", request);
    home.tick(0);
    home
}

fn marks(home: &Home) -> usize {
    let marks = fs::read_to_string(home.outside.path().join("marks"));
    marks.unwrap().lines().count()
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn going_back_to_a_commit_runs_no_command_again() {
    for going_back in [
        &["stash"][..],
        &["checkout", "."],
        &["stash", "--include-untracked"],
    ] {
        let home = marking("defaults.tools.command_mark = 'ask'");
        home.ask("cabal", "x");
        home.tick(0);
        commit_everything(&home);
        home.run(&["approve", home.approval().text("id")], 0);
        home.tick(0);
        git(&home, going_back).exits(0);
        home.tick(0);
        assert_eq!((marks(&home), home.model.count()), (1, 2), "{going_back:?}");
        let is_result_stashed = going_back.len() == 2 && going_back[0] == "stash";
        assert_eq!(home.results().len(), usize::from(!is_result_stashed));
        assert_eq!(home.json(&["approvals"]), json!([]));
        assert_eq!(home.notices(), [""; 0], "the question is not asked again");
        assert_eq!(home.problems(), "");
    }
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn git_brings_back_neither_a_spent_cap_nor_an_answered_request() {
    for going_back in [&["stash"][..], &["stash", "--include-untracked"]] {
        let home = Home::new(|_| say("done").costing_cents(10));
        home.set("budget.day = 0.35");
        home.ask("cabal", "first");
        home.tick_at(NOON, 0);
        home.run(&["send", "cabal", "second"], 0);
        commit_everything(&home);
        home.tick_at(NOON, 0);
        git(&home, going_back).exits(0);
        for _ in 0..3 {
            home.ask("cabal", "later");
        }
        home.tick_at(NOON, 1);
        assert_eq!(home.model.count(), 3, "{going_back:?}");
        assert_has(home.model.last().user, &["later"]);
    }
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn git_drops_no_request_again_and_takes_none_away() {
    let home = marking("");
    home.tick(0);
    home.drop("cabal", json!({"task": "no id"}));
    commit(&home);
    git(&home, &["stash", "--include-untracked"]).exits(0);
    home.tick(0);
    git(&home, &["stash"]).exits(0);
    home.tick(0);
    assert_eq!((marks(&home), home.results().len()), (1, 1));
}

#[test]
fn a_ledger_that_an_editor_saves_from_an_old_buffer_forgets_nothing() {
    for save in EDITORS {
        save_the_ledger_under_serve(save);
    }
}

fn save_the_ledger_under_serve(save: Save) {
    let home = Home::new(|_| say("done").costing_cents(10));
    home.set("timezone = 'UTC'\nbudget.day = 0.55");
    let _server = home.start(&["--now", NOON, "serve"]);
    let ledger = home.root.join("state/ledger/2027-01-05.jsonl");
    let mut buffer = Vec::new();
    for done in 1..=3 {
        home.ask("cabal", "x");
        until("a result", || home.results().len() == done);
        if done == 1 {
            buffer = fs::read(&ledger).unwrap();
        }
    }
    save(&ledger, &buffer);
    for _ in 0..6 {
        home.ask("cabal", "x");
    }
    until("the cap", || home.notices().len() == 1);
    assert_eq!(home.model.count(), 5);
    assert_eq!(
        fs::read_to_string(ledger)
            .unwrap()
            .matches("\"booked\"")
            .count(),
        5
    );
}

#[test]
fn a_journal_that_an_editor_saves_from_an_old_buffer_runs_no_command_again() {
    for save in EDITORS {
        let home = marking("defaults.tools.command_mark = 'ask'");
        let mark = || tool("command_mark", json!({}));
        home.model.script(steps([mark(), mark(), say("done")]));
        let sent = home.json(&["send", "cabal", "x"]);
        home.tick(0);
        let journal = format!("state/runs/{}.jsonl", sent.text("id"));
        let buffer = home.read(&journal);
        home.run(&["approve", home.approval().text("id")], 0);
        home.tick(0);
        save(&home.root.join(journal), buffer.as_bytes());
        home.tick(0);
        assert_eq!((marks(&home), home.model.count()), (1, 2));
    }
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn a_run_whose_files_git_takes_away_still_gets_its_result() {
    let tomorrow = after(NOON, 24 * 60);
    for is_request_committed in [true, false] {
        let home = marking("defaults.tools.command_mark = 'ask'");
        home.tick_at(NOON, 0);
        commit(&home);
        home.run(&["--now", NOON, "send", "cabal", "x"], 0);
        if is_request_committed {
            commit_everything(&home);
        }
        home.tick_at(NOON, 0);
        git(&home, &["stash", "--include-untracked"]).exits(0);
        home.tick_at(&tomorrow, 0);
        home.tick_at(&tomorrow, 0);
        let asked = home.json(&["--now", &tomorrow, "approvals"]);
        home.run(&["--now", &tomorrow, "approve", asked[0].text("id")], 0);
        home.tick_at(&tomorrow, 0);
        assert_eq!((marks(&home), home.body("ok").as_str()), (1, "done"));
        assert_eq!(home.json(&["--now", &tomorrow, "cost"])["calls"], 2);
    }
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn git_lifts_no_pause() {
    let home = Home::new(|_| say("done"));
    home.run(&["resume"], 0);
    commit(&home);
    home.run(&["pause"], 0);
    home.ask("cabal", "x");
    git(&home, &["stash"]).exits(0);
    home.tick(0);
    assert_eq!(home.model.count(), 0);
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn a_failed_letter_that_git_brings_back_is_retried_only_once() {
    let home = Home::new(in_turn([status(400), say("done"), say("again")]));
    let sent = home.json(&["send", "cabal", "x"]);
    home.tick(1);
    commit(&home);
    for _ in 0..2 {
        home.run(&["retry", sent.text("id")], 0);
        home.tick(0);
        git(&home, &["stash"]).exits(0);
    }
    assert_eq!((home.model.count(), home.results().len()), (2, 2));
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn a_backup_just_after_a_stash_knows_what_was_done() {
    let mut home = marking("defaults.tools.command_mark = 'ask'");
    home.ask("cabal", "x");
    home.tick(0);
    commit_everything(&home);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    git(&home, &["stash"]).exits(0);
    let file = home.outside.path().join("team.tar.gz");
    home.run(&["backup", file.to_str().unwrap()], 0);
    home.root.set_file_name("restored");
    home.run(&["restore", file.to_str().unwrap()], 0);
    home.tick(0);
    assert_eq!((marks(&home), home.results().len()), (1, 1));
}

#[test]
fn the_spare_of_an_old_journal_takes_no_space_once_its_run_has_ended() {
    let home = marking("agents.cabal.tools.command_mark = 'ask'");
    let journals = ["cabal", "precog"].map(|agent| {
        let sent = home.json(&["--now", NOON, "send", agent, "x"]);
        format!("runs/{}.jsonl", sent.text("id"))
    });
    home.tick_at(NOON, 0);
    let last_month = SystemTime::now() - Duration::from_hours(30 * 24);
    let spares = journals.map(|journal| home.root.join("state/cache/spares").join(journal));
    for spare in &spares {
        fs::File::open(spare)
            .unwrap()
            .set_modified(last_month)
            .unwrap();
    }
    home.tick_at(&after(NOON, 24 * 60), 0);
    assert_eq!(
        spares.map(|spare| spare.metadata().unwrap().nlink()),
        [1, 2]
    );
}

#[test]
fn a_journal_that_is_replaced_during_its_run_loses_no_step() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |_| say(held.pass().to_string()));
    let sent = home.json(&["send", "cabal", "x"]);
    let mut tick = home.start_tick();
    until("the call", || home.model.count() == 1);
    let journal = format!("state/runs/{}.jsonl", sent.text("id"));
    save_over(&home.root.join(&journal), home.read(&journal).as_bytes());
    fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    gate.open();
    assert_eq!(tick.code(), Some(0));
    assert_has(home.read(&journal), &["\"replied\"", "\"finished\""]);
}

#[test]
fn serve_leaves_a_home_that_was_moved_and_makes_nothing_in_its_place() {
    let gate = Gate::default();
    let held = gate.clone();
    let mut home = Home::new(move |_| say(held.pass().to_string()));
    let mut server = home.serve();
    home.ask("cabal", "x");
    until("the call", || home.model.count() == 1);
    let old = home.root.clone();
    home.root.set_file_name("moved");
    fs::rename(&old, &home.root).unwrap();
    gate.open();
    assert_eq!(server.code(), Some(1));
    assert!(!old.exists());
    home.tick(0);
    assert_eq!(home.body("ok"), "true");
}

#[test]
#[cfg(debug_assertions)]
fn an_approval_that_is_killed_at_any_step_is_not_undone_by_the_next() {
    let lesson =
        |text: &str| json!({"summary": "x", "lesson": {"persona": "editor", "text": text}});
    for step in 0.. {
        let both = tool("propose", lesson("LESSON-A")).and("propose", lesson("LESSON-B"));
        let home = Home::new(steps([both, say("done")]));
        home.ask("cabal", "x");
        home.tick(0);
        let waiting = home.json(&["approvals"]);
        let mut first = home.command(&["approve", waiting[0].text("id")]);
        let first = run(first.env("ORCHESTRATOR_TEST_KILL_AT", step.to_string()));
        home.run(&["approve", waiting[1].text("id")], 0);
        for left in home.json(&["approvals"]).as_array().unwrap() {
            home.run(&["approve", left.text("id")], 0);
        }
        home.tick(0);
        assert_has(
            home.read("personas/writing/editor.md"),
            &["LESSON-A", "LESSON-B"],
        );
        if first.code.is_some() {
            assert!(step > 3, "no step was killed");
            break;
        }
    }
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn a_request_without_an_id_that_git_knows_runs_once_and_a_new_copy_runs_too() {
    let home = marking("");
    home.ask("cabal", "no id");
    commit(&home);
    home.tick(0);
    let go_back = |words: &[&str]| {
        git(&home, words).exits(0);
        assert_eq!(home.ls("cabal").len(), 1);
        home.tick(0);
        assert_eq!((marks(&home), home.ls("cabal").len()), (1, 0));
    };
    go_back(&["stash"]);
    go_back(&["checkout", "."]);
    commit(&home);
    go_back(&["checkout", "HEAD~1", "--", "shared"]);
    assert_has(&home.notices()[0], &["did not run again", "another name"]);
    home.ask("cabal", "no id");
    home.tick(0);
    assert_eq!((marks(&home), home.results().len()), (2, 2));
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn an_approval_that_git_takes_away_is_asked_again() {
    let home = asking_since_a_commit("x");
    git(&home, &["clean", "--force", "-d", "state/approvals"]).exits(0);
    assert_eq!(home.json(&["approvals"]), json!([]));
    home.tick(0);
    assert_has(home.notice(), &["waits for your approval"]);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    assert_eq!((marks(&home), home.body("ok").as_str()), (1, "done"));
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn a_question_that_is_lost_is_not_asked_again_about_something_else() {
    let write = tool("write", json!({"path": "work/plan.md", "content": "new"}));
    let home = Home::new(steps([write, say("done")]));
    home.set("defaults.tools.write = 'ask'");
    home.write("agents/cabal/work/plan.md", "old");
    commit(&home);
    home.ask("cabal", "x");
    home.tick(0);
    git(&home, &["clean", "--force", "-d", "state/approvals"]).exits(0);
    home.write("agents/cabal/work/plan.md", "a week of the owner's work");
    home.tick(0);
    assert_has(home.model.last().body.to_string(), &["call anew"]);
    assert_eq!(home.json(&["approvals"]), json!([]));
    assert_eq!(home.notices(), [""; 0]);
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn cleaning_up_takes_no_open_letter() {
    let home = asking_since_a_commit("claimed");
    home.run(&["send", "precog", "pending"], 0);
    for _ in 0..2 {
        git(&home, &["clean", "--force", "-d", "shared"]).exits(0);
    }
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    assert_eq!((marks(&home), home.results().len()), (1, 2));
}

#[test]
fn a_run_whose_claim_is_deleted_gets_it_back_within_a_day() {
    let home = marking("defaults.tools.command_mark = 'ask'");
    home.ask("cabal", "x");
    home.tick_at(NOON, 0);
    fs::remove_dir_all(home.root.join("shared/handoffs/cabal/.active")).unwrap();
    let asked = home.json(&["--now", NOON, "approvals"]);
    home.run(&["--now", NOON, "approve", asked[0].text("id")], 0);
    for _ in 0..2 {
        home.tick_at(&after(NOON, 24 * 60), 0);
    }
    assert_eq!((marks(&home), home.body("ok").as_str()), (1, "done"));
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn the_logs_get_spares_again_once_the_cache_is_deleted() {
    let home = marking("defaults.tools.command_mark = 'ask'");
    home.ask("cabal", "x");
    home.tick(0);
    commit_everything(&home);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    home.tick(0);
    git(&home, &["stash"]).exits(0);
    home.tick(0);
    assert_eq!((marks(&home), home.model.count()), (1, 2));
}
