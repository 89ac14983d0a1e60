//! Providers that fail.

use std::time::Duration;

use crate::support::*;

fn too_long() -> Reply {
    fail(
        400,
        json!({"type": "invalid_request_error", "message": "prompt is too long: 1200000 tokens"}),
    )
}

#[test]
fn what_can_succeed_is_retried_and_a_failed_call_costs_nothing() {
    let overloaded =
        events(&[json!({"type": "error", "error": {"type": "overloaded_error", "code": 502}})]);
    for api in APIS {
        let home = Home::speaking(
            api,
            in_turn([status(429), status(529), overloaded.clone(), say("done")]),
        );
        home.ask("cabal", "x");
        home.tick(0);
        assert_eq!(home.body("ok"), "done");
        assert_eq!(home.result()["cost_usd"], 0.0002);
        assert_eq!(home.ls("user").len(), 1);
    }
}

#[test]
fn retry_after_is_obeyed_and_a_long_one_holds_the_work() {
    let wait = |seconds: &str| Reply::Raw {
        status: 429,
        headers: vec![("retry-after", seconds.into())],
        body: String::new(),
    };
    let home = Home::new(in_turn([wait("1"), wait("3600"), say("done")]));
    home.ask("cabal", "x");
    home.tick(1);
    let calls = home.model.calls();
    assert!(calls.len() == 2 && calls[1].at - calls[0].at >= Duration::from_secs(1));
    home.tick(0);
    home.body("ok");
}

#[test]
fn a_cut_or_silent_stream_is_asked_for_again_and_counts() {
    for api in APIS {
        let home = Home::speaking(
            api,
            in_turn([
                Reply::Cut(Box::new(say("NOT THE WHOLE"))),
                Reply::Silent,
                say("done"),
            ]),
        );
        home.set("providers.local.timeout = '1s'").ask("cabal", "x");
        assert_has(home.tick(0), &["was cut off", "silent for 1s"]);
        assert_eq!(home.body("ok"), "done");
        // Each is booked at a hundred tokens of output or more, and below its reservation.
        let cost = home.result()["cost_usd"].as_f64().unwrap();
        assert!((0.0022..0.1).contains(&cost), "{cost}");
        assert_eq!(home.json(&["cost"])["cost_usd"], cost);
    }
}

#[test]
fn trouble_holds_the_letters_alerts_once_and_clears_by_itself() {
    let spend_limit = fail(
        429,
        json!({
            "type": "rate_limit_error",
            "details": {"error_code": "enforced_spend_limit_reached"},
        }),
    );
    for (trouble, attempts, remedy) in [
        (
            fail(401, json!({"message": format!("bad key {KEY}")})),
            1,
            "Set MODEL_KEY",
        ),
        (spend_limit, 1, "Add credit"),
        (
            fail(429, json!({"type": "insufficient_quota"})),
            1,
            "Add credit",
        ),
        (
            fail(400, json!({"message": "Your credit balance is too low"})),
            1,
            "Add credit",
        ),
        (
            fail(403, json!({"message": "Key limit exceeded (daily limit)."})),
            1,
            "raise the spend limit",
        ),
        (
            fail(403, json!({"type": "permission_error"})),
            1,
            "Set MODEL_KEY",
        ),
        (
            fail(
                400,
                json!({"details": {"error_code": "organization_on_hold"}}),
            ),
            1,
            "See to the account",
        ),
        (
            fail(
                400,
                json!({"message": "anthropic-workspace-id is required"}),
            ),
            1,
            "Add `headers",
        ),
        (
            fail(400, json!({"message": "big does not support tools"})),
            1,
            "needs tools",
        ),
        (
            fail(
                400,
                json!({"details": {"error_code": "request_body_timeout"}}),
            ),
            4,
            "tries again",
        ),
        (
            fail(
                402,
                json!({"metadata": {"reason": "in_flight_budget_exhausted"}}),
            ),
            4,
            "tries again",
        ),
        (status(404), 1, "Check the tier's `model`"),
        (status(503), 4, "tries again"),
    ] {
        let failing = trouble.clone();
        let home = Home::new(move |_| failing.clone());
        for _ in 0..5 {
            home.ask("cabal", "x");
        }
        assert_has(home.tick(1), &[remedy]);
        // A known outage is probed once for everyone.
        for agent in AGENTS {
            home.ask(agent, "x");
        }
        home.tick(1);
        assert_eq!(home.model.count(), 2 * attempts);
        assert_eq!(home.results().len(), 0);
        assert!(home.ls("cabal").len() >= 5);
        assert_has(home.notice(), &["local/big", remedy]);
        assert_has(home.problems(), &[remedy]);
        assert_lacks(home.notice() + &home.problems(), &[KEY]);

        home.model.script(|_| say("done"));
        home.tick(0);
        assert_eq!(home.results().len(), 9);
        assert_eq!(home.problems(), "");

        home.model.script(move |_| trouble.clone());
        home.ask("cabal", "x");
        home.tick(1);
        assert_eq!(home.notices().len(), 2, "a new outage is news");
    }
}

#[test]
fn without_a_key_the_letter_stays_in_its_inbox() {
    let home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    for args in [
        ["tick", "--all"].as_slice(),
        &["send", "precog", "x", "--wait"],
        &["doctor"],
    ] {
        let ran = run(home.command(args).env_remove("MODEL_KEY")).exits(1);
        assert_has(ran.out + &ran.err, &["MODEL_KEY is not set"]);
    }
    assert_eq!(home.ls("cabal").len(), 1);
    assert_eq!(home.ls("precog").len(), 1);
    assert_eq!(home.model.count(), 0);
    assert_has(home.notice(), &["MODEL_KEY"]);
    home.tick(0);
    assert_eq!(home.results().len(), 2);
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let home = Home::new(|_| say("done"));
    // The socket is bound, so that no other test can take the port, but it never listens.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    home.set(&format!("providers.local.base_url = '{url}'"))
        .ask("cabal", "x");
    assert_has(home.tick(1), &[&url, "Check that the server is up"]);
    assert_eq!(home.json(&["cost"])["cost_usd"], 0.0);
}

#[test]
fn a_redirect_is_not_followed_with_the_key() {
    let elsewhere = Model::start(|_| say("done"));
    let location = format!("{}/v1/messages", elsewhere.url);
    let home = Home::new(in_turn([Reply::Raw {
        status: 307,
        headers: vec![("location", location)],
        body: String::new(),
    }]));
    home.ask("cabal", "x");
    assert_has(home.tick(1), &["HTTP 307", "base_url"]);
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn a_rejected_request_fails_alone() {
    let home = Home::new(in_turn([
        fail(400, json!({"message": "THE REASON"})),
        say("done"),
    ]));
    home.ask("cabal", "x");
    home.ask("cabal", "y");
    home.tick(1);
    let bodies: String = home
        .results()
        .iter()
        .map(|result| result.text("body"))
        .collect();
    assert_has(bodies, &["THE REASON", "done"]);
    assert_eq!(home.model.count(), 2);
}

#[test]
fn a_letter_that_breaks_the_provider_does_not_hold_the_rest_for_ever() {
    let home = Home::new(|call| {
        if call.user.contains("POISON") {
            status(500)
        } else {
            say("done")
        }
    });
    home.ask("cabal", "POISON");
    home.ask("cabal", "fine");
    for _ in 0..4 {
        home.tick(1);
    }
    let bodies: String = home
        .results()
        .iter()
        .map(|result| result.text("body"))
        .collect();
    assert_has(bodies, &["done", "keeps failing on this one"]);
    home.tick(0);
}

#[test]
fn a_fallback_on_another_api_takes_over_in_mid_run_and_shows_in_the_trace() {
    for (first, second) in APIS
        .into_iter()
        .flat_map(|first| APIS.map(|second| (first, second)))
    {
        let spare = Model::start(|call| {
            if call.step == 1 {
                tool("ls", json!({}))
            } else {
                say(call.results[0].clone())
            }
        });
        let home = Home::speaking(
            first,
            steps([tool("read", json!({"path": "SOUL.md"})), status(529)]),
        );
        home.set(&format!(
            "tiers.judgment.fallback = ['spare/other']\nproviders.spare = {{ api = '{second}', \
             base_url = '{}', free = true }}",
            spare.base_url(second)
        ));
        home.ask("cabal", "x");
        home.tick(0);
        assert_eq!(home.body("ok"), "SOUL-OF-cabal");
        assert_eq!(home.model.count(), 5);
        assert_eq!(home.notices().len(), 0);
        assert_has(
            home.run(&["trace", home.result().text("thread")], 0).out,
            &["local/big failed: HTTP 529", "spare/other (fallback)"],
        );
        assert_has(home.problems(), &["local/big can't be used"]);
        assert_lacks(format!("{:?}", spare.last().headers), &[KEY]);
        // This is the one form of id that Mistral takes.
        assert_has(spare.last().body.to_string(), &["\"c00010000\""]);
    }
}

#[test]
fn a_run_that_outgrows_its_context_goes_on_from_a_summary() {
    for api in APIS {
        let home = Home::speaking(api, |call| match call.who() {
            // The first record is too long for the summariser as well.
            "nobody" if call.user.len() > 15_000 => too_long(),
            "nobody" => say("THE SUMMARY"),
            _ if call.user.contains("THE SUMMARY") => say("done"),
            _ if call.step == 0 => tool("read", json!({"path": "work/long.md", "limit": 100}))
                .and("notify", json!({"text": "ONCE"})),
            _ => too_long(),
        });
        home.write(
            "agents/cabal/work/long.md",
            format!("{}LAST-WORD", "word ".repeat(8_000)),
        );
        home.ask("cabal", "THE TASK");
        home.tick(0);
        let calls = home.model.calls();
        assert_eq!(
            calls
                .iter()
                .map(|call| call.model.as_str())
                .collect::<Vec<_>>(),
            ["big", "big", "small", "small", "big"]
        );
        assert_has(&calls[3].user, &["THE TASK", "It called notify"]);
        assert_has(&calls[4].user, &["THE TASK", "THE SUMMARY"]);
        assert_eq!(calls[4].system, calls[0].system);
        assert_eq!(calls[4].step, 0);
        assert_eq!(home.notice(), "ONCE");
        assert_has(
            home.read(&format!(
                "state/runs/{}.jsonl",
                home.result().text("thread")
            )),
            &["LAST-WORD"],
        );
        assert_eq!(home.result()["cost_usd"], 0.0006);
    }
}

#[test]
fn a_failed_summary_shows() {
    let home = Home::new(in_turn([
        tool("ls", json!({})),
        too_long(),
        say("").stopping("refusal"),
    ]));
    home.ask("cabal", "x");
    home.tick(1);
    assert_has(
        home.body("failed"),
        &["outgrew its context", "the summary failed", "refused"],
    );
}

#[test]
fn an_outage_does_not_eat_the_budget() {
    let home = Home::new(|_| Reply::HangUp);
    home.ask("cabal", "x");
    home.tick(1);
    assert_eq!(home.model.count(), 4);
    assert_eq!(home.json(&["cost"])["calls"], 4, "each may be charged for");
    // A reply that breaks may be charged for, so a probe makes only one attempt.
    home.model
        .script(|_| Reply::Cut(Box::new(say("NOT THE WHOLE"))));
    home.tick(1);
    assert_eq!(home.model.count(), 5);
    let cost = home.json(&["cost"])["cost_usd"].as_f64().unwrap();
    assert!((0.001..0.05).contains(&cost), "{cost}");
}
