//! A kill and a power cut at each step of a project, of an undo and of a chain.

use std::fs;

use super::trial::Trial;
use crate::support::*;

#[test]
fn a_projects_step_is_run_ticked_off_reviewed_and_reported_once() {
    let script = |call: &Call| {
        say(format!(
            "OUTCOME after {}",
            call.user.matches("OUTCOME").count()
        ))
    };
    Trial::at_each_step(script, |trial| {
        let plan = "---\nagent: cabal\n---\n- [ ] Write (review)\n- [ ] Write\n";
        trial.home.write("shared/projects/p.md", plan);
        trial.tick();
        let questions = trial.home.json(&["questions"]);
        assert_eq!(questions.as_array().unwrap().len(), 1);
        assert_has(trial.home.notice(), &["OUTCOME after 0"]);
        assert_eq!(
            trial
                .home
                .read("shared/projects/p.md")
                .matches("[x]")
                .count(),
            1
        );

        trial
            .whole(&["answer", questions[0].text("id"), "Go on"])
            .exits(0);
        trial.tick();
        let home = &trial.home;
        assert_eq!(
            home.read("shared/projects/p.md"),
            plan.replace("[ ]", "[x]")
        );
        assert_eq!(home.notices().concat().matches("is done").count(), 1);
        assert_eq!(home.json(&["threads"]).as_array().unwrap().len(), 2);
        assert!(home.model.count() <= 2 + 1);
    });
}

#[test]
fn whatever_a_run_has_changed_can_be_undone_and_an_undo_that_is_cut_off_goes_on() {
    let script = |call: &Call| match call.step {
        0 => tool("write", json!({"path": "work/written", "content": "new"})).and(
            "exec",
            json!({"command": "cd work; rm removed; echo new > added"}),
        ),
        _ => say("done"),
    };
    Trial::at_each_step(script, |trial| {
        for name in ["written", "removed"] {
            trial
                .home
                .write(&format!("agents/cabal/work/{name}"), "old");
        }
        let work = trial.home.root.join("agents/cabal/work");
        let files = || {
            ["written", "removed", "added"]
                .map(|name| fs::read_to_string(work.join(name)).unwrap_or_default())
        };
        let id = trial.whole(&["send", "cabal", "x"]).exits(0).out;
        trial.tick();
        let after_the_run = files();

        let undo = ["undo", id.trim()];
        trial.interrupted(&undo);
        let words = trial.whole(&undo).exits(0).out;
        assert_eq!(files(), ["old", "old", ""]);
        let undo_of_the_undo = words
            .trim_end()
            .trim_end_matches("`.")
            .rsplit(' ')
            .next()
            .unwrap();
        trial.whole(&["undo", undo_of_the_undo]).exits(0);
        assert_eq!(files(), after_the_run);
    });
}

#[test]
fn a_forwarded_request_with_a_chain_gets_one_result_from_the_new_files() {
    let script = |call: &Call| match (call.who(), call.step) {
        ("cabal", _) => tool("handoff", json!({"to": "daedalus", "forward": true})),
        ("daedalus", 0) => tool(
            "persona",
            json!({"name": "editor", "task": "x", "save_to": "work/a"}),
        )
        .and("read", json!({"path": "work/a"})),
        ("daedalus", _) => say(&call.results[1]),
        _ => say("NEW"),
    };
    Trial::at_each_step(script, |trial| {
        trial.home.write("agents/daedalus/work/a", "STALE");
        trial.home.ask("cabal", "x");
        trial.tick();
        assert_eq!(trial.home.body("ok"), "NEW");
        assert!(trial.home.model.count() <= 4 + 1);
    });
}
