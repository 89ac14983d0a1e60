//! The one-hour cache: who asks for it, what it costs, and servers that don't have it.

use super::{error, ls};
use crate::support::*;

const START: &str = "2027-01-05T23:30:00Z";
const PRICED: &str = "timezone = 'UTC'\nprices.'local/big' = {input = 10, output = 0}";

fn send(home: &Home, minutes: i64, words: &[&str]) -> Call {
    let now = after(START, minutes);
    run(home.command(&["--now", &now, "send", "--wait"]).args(words)).exits(0);
    home.model.last()
}

fn asks_for_an_hour(call: &Call) -> bool {
    call.body.to_string().contains(r#""ttl""#)
}

fn ledger(home: &Home, entry: &str) -> Vec<Value> {
    let days = std::fs::read_dir(home.root.join("state/ledger")).unwrap();
    let lines: String = days
        .map(|day| std::fs::read_to_string(day.unwrap().path()).unwrap())
        .collect();
    let lines = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    lines
        .filter(|line: &Value| line["entry"] == entry)
        .collect()
}

#[test]
fn a_conversation_keeps_only_its_tools_and_lasting_block_for_an_hour() {
    let home = Home::new(steps([ls(), say("done")]));
    let body = send(&home, 0, &["cabal", "hi", "--conversation", "c"]).body;
    let hour = json!({"type": "ephemeral", "ttl": "1h"});
    assert_eq!(body["system"][0]["cache_control"], hour);
    for marked in [&body["system"][1], &body["messages"][2]["content"][0]] {
        assert_eq!(marked["cache_control"], json!({"type": "ephemeral"}));
    }
}

#[test]
fn other_work_asks_for_an_hour_only_if_its_agent_called_within_the_last() {
    let home = Home::new(steps([ls(), say("done")]));
    home.set(PRICED);
    let asks = |minutes, agent| asks_for_an_hour(&send(&home, minutes, &[agent, "x"]));
    assert!(!asks(0, "cabal"), "its own first step changes nothing");
    for _ in 0..8 {
        send(&home, 1, &["precog", "x"]);
    }
    assert!(
        asks(55, "cabal"),
        "across midnight, and behind others' calls"
    );
    assert!(!asks(56, "daedalus"));
    assert!(!asks(120, "cabal"));
}

#[test]
fn a_run_that_is_taken_up_later_asks_for_what_it_did_at_first() {
    let write = tool("write", json!({"path": "work/a.md", "content": "A"}));
    let home = Home::new(|_| say("done"));
    home.set("defaults.tools.write = 'ask'");
    send(&home, 0, &["cabal", "first"]);
    home.model.script(steps([write, say("done")]));
    home.ask("cabal", "second");
    home.tick_at(&after(START, 5), 0);
    let later = after(START, 300);
    home.run(&["--now", &later, "approve", home.approval().text("id")], 0);
    home.tick_at(&later, 0);
    let calls = home.model.calls_from(1);
    assert_eq!(calls.len(), 2);
    assert!(asks_for_an_hour(&calls[0]));
    assert_eq!(calls[0].body["system"], calls[1].body["system"]);
}

#[test]
fn no_other_format_asks_for_an_hour() {
    for api in ["openai", "responses"] {
        let home = Home::speaking(api, |_| say("done"));
        let url = home.model.base_url(api);
        home.set(&format!(
            "providers.openrouter = {{api = '{api}', base_url = '{url}', key_env = 'MODEL_KEY'}}\n\
             tiers.judgment.model = 'openrouter/anthropic/claude-opus-5.5'"
        ));
        let call = send(&home, 0, &["cabal", "hi", "--conversation", "c"]);
        assert!(!asks_for_an_hour(&call), "{api}");
    }
}

#[test]
fn a_write_for_an_hour_is_reserved_and_booked_at_twice_the_rate_for_input() {
    let usage = json!({
        "input_tokens": 100,
        "output_tokens": 1,
        "cache_creation_input_tokens": 3_000,
        "cache_creation": {"ephemeral_5m_input_tokens": 1_000, "ephemeral_1h_input_tokens": 2_000},
    });
    let text = json!({"type": "text", "text": "done"});
    let reply = events(&[
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": text}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}}),
        json!({"type": "message_stop"}),
    ]);
    let home = Home::new(move |_| reply.clone());
    home.set(PRICED);
    send(&home, 0, &["cabal", "x"]);
    send(&home, 1, &["cabal", "x"]);
    let booked = ledger(&home, "booked");
    let dollars = |line: usize, key: &str| booked[line][key].as_f64().unwrap();
    let expected = (100.0 + 1_000.0 * 1.25 + 2_000.0 * 2.0) * 10.0 / 1e6;
    assert!(
        (dollars(1, "cost_usd") - expected).abs() < 1e-9,
        "{booked:?}"
    );
    assert_eq!(booked[1]["tokens"]["cache_write"], 3_000);
    assert_eq!(booked[1]["tokens"]["cache_write_1h"], 2_000);
    // Nearly all of this prompt lasts, so its reservation grows by about 2 over 1.25.
    let ratio = dollars(1, "reserved_usd") / dollars(0, "reserved_usd");
    assert!((1.55..1.65).contains(&ratio), "{ratio}");
}

#[test]
fn a_server_that_refuses_the_hour_is_asked_without_it() {
    for words in [
        "system.0.cache_control.ttl: Extra inputs are not permitted",
        "bad request",
    ] {
        let home = Home::new(move |call| match call.step {
            _ if asks_for_an_hour(call) => error(400, words),
            0 => ls(),
            _ => say("done"),
        });
        send(&home, 0, &["cabal", "hi", "--conversation", "c"]);
        let asked: Vec<_> = home.model.calls().iter().map(asks_for_an_hour).collect();
        assert_eq!(asked, [true, false, false]);
        assert_eq!(ledger(&home, "booked")[0]["cost_usd"], 0.0);
    }
}

#[test]
fn a_refusal_for_another_reason_still_fails_the_request() {
    let home = Home::new(|_| error(400, "THE-REASON"));
    let ran = home.run(&["send", "cabal", "hi", "--conversation", "c", "--wait"], 1);
    assert_has(ran.out + &ran.err, &["THE-REASON"]);
    assert_eq!(home.model.count(), 2);
}

#[test]
fn an_agent_that_is_handed_a_request_finds_the_common_tools_in_the_cache() {
    let home = Home::speaking("anthropic", |call| match call.who() {
        "cabal" => tool("handoff", json!({"to": "daedalus", "forward": true})),
        _ => say("done"),
    });
    home.ask("cabal", "x");
    home.tick(0);
    let marked_tools = |call: &Call| {
        let tools = call.body["tools"].as_array().unwrap();
        let last = tools.iter().position(|it| it["cache_control"].is_object());
        tools[..=last.unwrap()].to_vec()
    };
    let calls = home.model.calls();
    assert_ne!(calls[0].tools, calls[1].tools);
    assert_eq!(marked_tools(&calls[0]), marked_tools(&calls[1]));
    assert_eq!(marked_tools(&calls[0]).len(), 15);
}
