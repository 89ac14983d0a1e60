//! Work that would never end by itself.

use crate::support::*;

fn next_in_ring(call: &Call) -> &'static str {
    AGENTS[(AGENTS
        .iter()
        .position(|agent| *agent == call.who())
        .unwrap()
        + 1)
        % 3]
}

#[test]
fn a_ring_of_handoffs_or_notices_stops_at_the_hop_limit() {
    for wait in [true, false] {
        let home = Home::new(move |call| match call.step {
            0 => tool(
                "handoff",
                json!({"to": next_in_ring(call), "task": "yours", "wait": wait}),
            ),
            _ => say("done"),
        });
        home.set("limits.hops = 4").ask("cabal", "x");
        home.tick(0);
        home.tick(0);
        assert_eq!(home.model.count(), 10);
        assert_eq!(home.body("ok"), "done");
        assert_has(home.notice(), &["hops = 4", home.result().text("thread")]);
    }
}

#[test]
fn mail_that_multiplies_stops_at_the_letter_limit() {
    let home = Home::new(|call| {
        let notice = |to| json!({"to": to, "task": "thanks", "wait": false});
        if call.step == 0 {
            tool("handoff", notice(call.who())).and("handoff", notice(next_in_ring(call)))
        } else {
            say("done")
        }
    });
    home.set("limits = { thread_letters = 10, hops = 50 }")
        .ask("cabal", "x");
    home.tick(0);
    assert_eq!(home.model.count(), 2 * 10);
    assert_has(home.notice(), &["thread_letters = 10"]);
}

#[test]
fn a_run_stops_at_the_step_limit() {
    let home = Home::new(|call| tool("ls", json!({"path": format!("work/{}", call.step)})));
    home.set("limits.steps = 7").ask("cabal", "x");
    home.tick(1);
    assert_has(home.body("failed"), &["within 7 steps"]);
    assert_eq!(home.model.count(), 7);
    assert_eq!(home.notices().len(), 0);
}

#[test]
fn a_model_that_repeats_itself_is_stopped_and_the_owner_hears_of_it() {
    for letter in [
        json!({"task": "x", "from": "script"}),
        json!({"task": "x", "kind": "notice"}),
    ] {
        let home = Home::new(|_| tool("ls", json!({"path": "."})));
        home.drop("cabal", letter);
        home.tick(1);
        assert_eq!(home.model.count(), 5);
        assert_has(home.notice(), &["repeated the same `ls` call 5 times"]);
    }
}

#[test]
fn the_same_call_with_a_new_outcome_is_no_repeat() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", ..7) => persona("editor", "another"),
        _ => say(format!("idea {}", call.serial)),
    });
    home.ask("cabal", "x");
    home.tick(0);
    assert_eq!(home.body("ok"), "idea 14");
}

#[test]
fn repeats_within_one_reply_are_stopped_too() {
    let home = Home::new(|_| {
        (0..12).fold(say(""), |reply, _| {
            reply.and("notify", json!({"text": "again"}))
        })
    });
    home.ask("cabal", "x");
    home.tick(1);
    assert_has(home.body("failed"), &["repeated the same `notify` call"]);
    assert_eq!(home.notices(), ["again"]);
}
