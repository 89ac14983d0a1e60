//! `retry` and `cancel`.

use std::fs;

use super::*;

#[test]
fn retry_sends_a_failed_request_again_as_a_new_one() {
    let home = Home::new(in_turn([status(400), say("done")]));
    home.drop(
        "cabal",
        json!({"id": "r-1", "from": "script", "task": "THE TASK"}),
    );
    home.tick(1);
    assert_has(home.problems(), &["rejected", "orchestrator retry"]);
    let id = home.run(&["retry", "r-1"], 0).out;
    home.run(&["retry", "r-1"], 2);
    home.run(&["retry", "nonsense"], 2);
    home.tick(0);
    let again = &home.letters("script", "result")[1];
    assert_eq!(again.text("in_reply_to"), id.trim());
    assert_eq!(again.text("status"), "ok");
    assert_eq!(home.problems(), "");
    assert_has(home.model.last().user, &["THE TASK"]);
}

#[test]
fn a_refused_letter_can_be_mended_or_dismissed() {
    let home = Home::new(|_| say("done"));
    for name in ["mend.json", "forget.json"] {
        home.drop_file("cabal", name, "{]", 0);
    }
    home.tick(1);
    assert_has(
        home.run(&["retry", "mend.json"], 1).err,
        &["not valid JSON"],
    );
    home.run(&["cancel", "forget.json"], 0);
    fs::write(&home.ls("cabal/.failed")[0], r#"{"task": "x"}"#).unwrap();
    home.run(&["retry", "mend.json"], 0);
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.problems(), "");
}

#[test]
fn cancel_stops_a_whole_thread_without_a_model_or_a_key() {
    let home = Home::new(|call| {
        handoff(
            if call.who() == "cabal" {
                "daedalus"
            } else {
                "precog"
            },
            "x",
        )
    });
    let id = home.run(&["send", "cabal", "x"], 0).out;
    home.run(&["tick", "cabal", "daedalus"], 0);
    run(home.command(&["cancel", id.trim()]).env_remove("MODEL_KEY")).exits(0);
    assert_has(home.body("failed"), &["cancelled"]);
    assert_eq!(home.tick(0), "Nothing to do.\n");
    assert_eq!(home.problems(), "");
    assert_eq!(home.model.count(), 2);
    assert_eq!(home.ls("user").len(), 1);
}

#[test]
fn dismissing_a_failed_handoff_leaves_its_thread_running() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("precog", "x"),
        ("cabal", 1) => handoff("tacitus", "x"),
        ("precog", _) => say("").stopping("refusal"),
        _ => say("done"),
    });
    home.ask("cabal", "x");
    home.run(&["tick", "cabal", "precog"], 1);
    home.run(
        &["cancel", home.ls("precog/.failed")[0].to_str().unwrap()],
        0,
    );
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.problems(), "");
}
