//! One request, one result, whatever dies and whenever.

#[cfg(debug_assertions)]
mod at_every_step;
#[cfg(debug_assertions)]
mod projects;
#[cfg(debug_assertions)]
mod talking;
#[cfg(debug_assertions)]
mod trial;

use std::fs;

use rustix::process::Signal;

use crate::support::*;

#[test]
fn ticks_may_overlap() {
    let home = Home::new(cabal_asks_precog("done"));
    home.set(UNLIMITED);
    for n in 0..40 {
        home.drop(AGENTS[n % 4], json!({"id": n, "task": "x"}));
    }
    let mut ticks: Vec<_> = (0..5).map(|_| home.start_tick()).collect();
    assert!(ticks.iter_mut().all(|tick| tick.code() == Some(0)));
    let mut answered: Vec<usize> = home
        .results()
        .iter()
        .map(|result| result.text("in_reply_to").parse().unwrap())
        .collect();
    answered.sort_unstable();
    assert_eq!(answered, (0..40).collect::<Vec<_>>());
    assert_eq!(home.model.count(), 60);
}

#[test]
fn a_tick_that_is_turned_away_leaves_the_letter_to_the_one_at_work() {
    let release = Meeting::of(2);
    let held = release.clone();
    let home = Home::new(move |_| say(held.arrive().to_string()));
    home.ask("cabal", "first");
    let mut first = home.start_tick();
    until("the first call", || home.model.count() == 1);
    home.ask("cabal", "second");
    assert_has(
        home.tick(0),
        &["another process is working the inbox of cabal"],
    );
    assert_eq!(home.json(&["status"])["agents"][0]["running"], 1);
    release.arrive();
    assert_eq!(first.code(), Some(0));
    assert_eq!(home.results().len(), 2);
}

#[test]
fn a_tick_waits_for_a_process_that_came_for_one_thread_only() {
    let release = Meeting::of(2);
    let held = release.clone();
    let home = Home::new(move |call| say((call.who() == "precog" || held.arrive()).to_string()));
    let mut visitor = home.start(&["send", "cabal", "first", "--wait"]);
    until("the first call", || home.model.count() == 1);
    home.ask("cabal", "second");
    // A note must settle for a second. By then, a tick that did not wait would have given up on
    // cabal.
    home.drop_file("precog", "note.md", "x", 0);
    let mut tick = home.start_tick();
    until("the note is answered", || home.results().len() == 1);
    release.arrive();
    assert_eq!(visitor.code(), Some(0));
    assert_eq!(tick.code(), Some(0));
    assert_eq!(home.results().len(), 3);
}

#[test]
fn ctrl_c_stops_in_mid_call_and_never_counts_as_a_crash() {
    let home = Home::new(|_| Reply::Silent);
    home.ask("cabal", "x");
    for stop in 1..=6 {
        let mut tick = home.start_tick();
        until("a call", || home.model.count() == stop);
        tick.signal(if stop % 2 == 0 {
            Signal::INT
        } else {
            Signal::TERM
        });
        assert_eq!(tick.code(), Some(1));
    }
    assert_has(
        home.run(&["status"], 0).out,
        &["can go on at the next tick"],
    );
    home.model.script(|_| say("done"));
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
}

#[test]
fn a_letter_that_keeps_crashing_is_set_aside_and_no_other_is_blamed() {
    let home = Home::new(|_| Reply::Silent);
    home.drop("cabal", json!({"id": "poison", "task": "POISON"}));
    home.drop("precog", json!({"id": "bystander", "task": "x"}));
    for crash in 1..=5 {
        // Twice the bystander is cut off too. After that each suspect runs alone.
        let calls = |who: &str| {
            home.model
                .speakers()
                .iter()
                .filter(|speaker| *speaker == who)
                .count()
        };
        let tick = home.start_tick();
        until("the fatal call", || {
            calls("cabal") == crash && (crash > 2 || calls("precog") == crash)
        });
        drop(tick);
        assert_has(home.problems(), &["cabal's run", "was cut off"]);
        if crash == 2 {
            home.model.script(|call| {
                if call.who() == "cabal" {
                    Reply::Silent
                } else {
                    say("done")
                }
            });
        }
    }
    home.tick(1);
    let result = |id| {
        home.results()
            .into_iter()
            .find(|result| result["in_reply_to"] == id)
            .unwrap()
    };
    assert_has(result("poison").text("body"), &["died 5 times"]);
    assert_eq!(result("poison").text("status"), "failed");
    assert_eq!(result("bystander").text("status"), "ok");
    assert_eq!(home.ls("cabal/.failed").len(), 1);
}

#[test]
fn an_unwritable_inbox_holds_only_its_own_result() {
    let home = Home::new(|_| say("done"));
    // A file in the way stops even root.
    let obstacle = home.write("shared/handoffs/script", "");
    home.drop("cabal", json!({"from": "script", "task": "x"}));
    home.ask("cabal", "y");
    for _ in 0..6 {
        assert_has(home.tick(1), &["shared/handoffs/script", "in the way"]);
    }
    assert_has(home.problems(), &["in the way"]);
    assert_eq!(home.body("ok"), "done");
    fs::remove_file(obstacle).unwrap();
    home.tick(0);
    assert_eq!(home.letters("script", "result")[0].text("status"), "ok");
    assert_eq!(home.model.count(), 2);
    assert_eq!(home.problems(), "");
}

#[test]
fn a_damaged_journal_stops_only_its_run_and_says_what_to_do() {
    let home = Home::new(|_| status(401));
    let id = home.run(&["send", "cabal", "x"], 0).out.trim().to_owned();
    home.tick(1);
    let journal = format!("state/runs/{id}.jsonl");
    home.write(
        &journal,
        home.read(&journal)
            .replacen("\"entry\":\"calling\"", "oops", 1),
    );
    home.model.script(|_| say("done"));
    home.ask("cabal", "y");
    assert_has(home.tick(1), &["line 2", &journal, "delete it"]);
    assert_eq!(home.results().len(), 1);
    fs::remove_file(home.root.join(journal)).unwrap();
    home.tick(0);
    assert_eq!(home.results().len(), 2);
}

#[test]
fn a_waiting_run_survives_a_move_and_the_loss_of_every_cache() {
    let mut home = Home::new(cabal_asks_precog("done"));
    home.ask("cabal", "x");
    home.run(&["tick", "cabal"], 0);
    let moved = home.root.with_file_name("moved");
    fs::rename(&home.root, &moved).unwrap();
    home.root = moved;
    fs::remove_dir_all(home.root.join("state/locks")).unwrap();
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.model.count(), 3);
}
