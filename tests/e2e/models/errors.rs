//! Errors that concern one request, and telling those from errors that concern all.

use std::time::Duration;

use super::{answered, error, ls};
use crate::support::*;

fn with_status(home: &Home, status: &str) -> usize {
    home.results()
        .iter()
        .filter(|result| result["status"] == status)
        .count()
}

/// A home whose model refuses what holds POISON in this way.
fn refusing_poison(refusal: Reply) -> Home {
    Home::speaking("openai", move |call| {
        if call.user.contains("POISON") {
            refusal.clone()
        } else {
            say("done")
        }
    })
}

#[test]
fn flagged_or_oversized_letters_fail_alone_however_many_they_are() {
    let flagged = json!({
        "message": "Your input was flagged",
        "metadata": {"flagged_input": "my credit balance, and my API key"},
    });
    for (refusal, cause) in [
        (fail(403, flagged), "was flagged"),
        (
            error(403, "No permission. Content violates usage guidelines"),
            "guidelines",
        ),
        (
            events(&[json!({"error": {"code": "content_filter", "message": "filtered"}})]),
            "filtered",
        ),
        (
            error(429, "Request too large for big on tokens per min"),
            "per min",
        ),
    ] {
        let home = refusing_poison(refusal);
        for task in ["POISON", "POISON", "POISON", "POISON", "fine"] {
            home.ask("cabal", task);
        }
        home.tick(1);
        assert_eq!(
            (with_status(&home, "failed"), with_status(&home, "ok")),
            (4, 1)
        );
        assert_has(json!(home.results()).to_string(), &[cause]);
        assert_eq!(home.notices(), [""; 0]);
    }
}

#[test]
fn the_same_unknown_refusal_of_several_requests_holds_the_rest_of_the_mail() {
    for is_one_at_a_time in [true, false] {
        let home = Home::new(|call| error(418, &format!("no tea for req_{}", call.serial)));
        for agent in AGENTS.iter().chain(&AGENTS) {
            home.ask(agent, "x");
            if is_one_at_a_time {
                home.tick(1);
            }
        }
        home.tick(1);
        assert_eq!(with_status(&home, "failed"), 2);
        assert_has(home.notice(), &["no tea", "several requests in a row"]);

        home.model.script(|_| say("done"));
        home.tick(0);
        assert_eq!(with_status(&home, "ok"), 6);
    }
}

#[test]
fn three_bad_letters_in_a_row_do_not_hold_a_good_one_for_long() {
    let home = refusing_poison(error(403, "blocked by a rule"));
    for task in ["POISON", "POISON", "POISON", "fine"] {
        home.ask("cabal", task);
    }
    home.tick(1);
    home.tick(1);
    assert_eq!(
        (with_status(&home, "failed"), with_status(&home, "ok")),
        (3, 1)
    );
    home.tick(0);
}

#[test]
fn an_answer_between_unknown_refusals_shows_that_they_concern_single_requests() {
    let home = refusing_poison(error(400, "no"));
    for task in ["POISON", "POISON", "fine"].repeat(2) {
        home.ask("cabal", task);
    }
    home.tick(1);
    assert_eq!((with_status(&home, "failed"), home.model.count()), (4, 6));
}

#[test]
fn an_overflow_in_any_servers_words_is_summed_up() {
    let in_stream = json!({"error": {"message": "n_keep is greater than the context length"}});
    for overflow in [
        error(400, "the prompt is longer than the context length"),
        error(500, "no user query found in messages"),
        error(500, "Context size has been exceeded."),
        error(400, "Input is too long for requested model."),
        error(400, "the input is longer than the model's context length"),
        events(&[in_stream]),
    ] {
        let home = answered(
            "openai",
            [ls(), overflow, say("THE-SUMMARY"), say("done")],
            0,
        );
        assert_has(home.model.last().user, &["THE-SUMMARY"]);
    }
}

#[test]
fn max_tokens_is_lowered_until_it_fits_beside_the_prompt() {
    let home = Home::speaking("openai", |call| match call.body["max_tokens"].as_u64() {
        Some(3_000..) => error(
            400,
            "This model's maximum context length is 4096 tokens. However, you requested 5000 \
             output tokens and your prompt contains at least 1096 input tokens.",
        ),
        _ => steps([ls(), say("done")])(call),
    });
    home.ask("cabal", "x");
    home.tick(0);
    let caps: Vec<_> = home
        .model
        .calls()
        .iter()
        .map(|call| call.body["max_tokens"].clone())
        .collect();
    assert_eq!(caps, [10_000, 5_000, 2_500, 2_500]);
}

#[test]
fn a_field_that_a_server_refuses_is_changed_unless_the_owner_chose_it() {
    let home = Home::speaking("openai", |call| {
        if call.body["stream_options"].is_object() {
            fail(
                422,
                json!({"detail": [{"loc": ["body", "stream_options"]}]}),
            )
        } else if call.body["reasoning_effort"] != "none" {
            error(
                400,
                "Function tools with reasoning_effort are not supported",
            )
        } else {
            say("done")
        }
    });
    home.ask("cabal", "x");
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    home.set("tiers.judgment.effort = 'high'").ask("cabal", "x");
    assert_has(home.tick(1), &["Set `api = \"responses\"`"]);
}

#[test]
fn a_call_that_the_provider_could_not_read_is_asked_for_again() {
    let garbled = json!({"type": "invalid_request_error", "code": "tool_use_failed"});
    for refusal in [
        fail(400, garbled.clone()),
        events(&[json!({"error": garbled})]),
    ] {
        let home = answered("openai", [ls(), refusal.clone(), say("done")], 0);
        assert_has(home.model.last().user, &["could not be read"]);
        let home = answered("openai", [refusal], 1);
        assert_has(home.body("failed"), &["tool calls that can't be read"]);
        assert_eq!(home.model.count(), 3);
    }
}

#[test]
fn the_words_of_the_service_behind_openrouter_are_shown_and_understood() {
    let behind = |message: &str| {
        let raw = json!({"error": {"message": message}}).to_string();
        fail(
            400,
            json!({"message": "Provider returned error", "metadata": {"raw": raw}}),
        )
    };
    let home = answered("openai", [behind("THE-CAUSE")], 1);
    assert_has(home.body("failed"), &["Provider returned error: THE-CAUSE"]);
    let home = answered(
        "openai",
        [ls(), behind("prompt is too long"), say("done")],
        0,
    );
    assert_eq!(home.model.speakers(), ["cabal", "cabal", "nobody", "cabal"]);
}

#[test]
fn the_pause_in_geminis_body_is_kept() {
    let pause = |delay: &str| Reply::Raw {
        status: 429,
        headers: Vec::new(),
        body: json!([{"error": {"details": [{"violations": []}, {"retryDelay": delay}]}}])
            .to_string(),
    };
    let calls = answered("openai", [pause("1.2s"), pause("3600s")], 1)
        .model
        .calls();
    assert!(calls.len() == 2 && calls[1].at - calls[0].at >= Duration::from_millis(1_200));
}
