//! The team as a server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use super::OUTSIDE;
use crate::support::*;

/// What the official SDK's client sees when it makes these calls.
fn through_the_sdk(home: &Home, mode: &str, calls: &Value) -> Value {
    let own = home.command(&["mcp"]);
    let mut client = Command::new(installed("python/bin/python"));
    client
        .env_clear()
        .env("MODEL_KEY", KEY)
        .arg(format!("{OUTSIDE}/sdk_client.py"))
        .args([mode, &calls.to_string()]);
    run(client.arg(own.get_program()).args(own.get_args()))
        .exits(0)
        .json()
}

#[test]
#[ignore = "needs MCP's Python SDK; .ci/install installs it"]
fn the_official_sdk_can_send_read_look_and_search_but_not_approve() {
    let home = Home::new(|call| {
        if call.who() == "tacitus" {
            tool("write", json!({"path": "SOUL.md", "content": ""}))
        } else {
            say("QUOKKA")
        }
    });
    let calls = json!([
        ["send", {"agent": "precog", "text": "What is it?", "wait": true}],
        ["search", {"query": "quokka"}],
        ["inbox", {"ack": true}],
        ["send", {"agent": "cabal", "text": "Later"}],
        ["send", {"agent": "tacitus", "text": "x", "wait": true}],
        ["approve", {"id": "any"}],
        ["send", {"agent": "kabal", "text": "x"}],
        ["status", {}],
    ]);
    let seen = through_the_sdk(&home, "auto", &calls);
    assert_eq!(
        seen["tools"],
        json!([
            "send", "inbox", "status", "search", "cancel", "steer", "retry", "pause", "cost"
        ])
    );
    let expected = [
        ("QUOKKA", false),
        ("agents/precog/memory/", false),
        ("QUOKKA", false),
        ("\"id\"", false),
        ("needs approval", true),
        ("approve", true),
        ("`cabal`", true),
        ("\"approvals\":1", false),
    ];
    for (result, (part, is_error)) in seen["results"].as_array().unwrap().iter().zip(expected) {
        assert_has(result["content"][0].text("text"), &[part]);
        assert_eq!(result["isError"], is_error, "{result}");
    }
    assert_eq!(home.results().len(), 0);
    assert_eq!(home.ls("cabal").len(), 1);
}

#[test]
#[ignore = "needs MCP's Python SDK; .ci/install installs it"]
fn a_client_of_either_era_is_served_and_hears_of_progress() {
    let calls = json!([["send", {"agent": "precog", "text": "x", "wait": true}]]);
    for (mode, revision) in [
        ("legacy", "2025-11-25"),
        ("auto", "2026-07-28"),
        ("2026-07-28", "2026-07-28"),
    ] {
        let seen = through_the_sdk(&Home::new(|_| say("QUOKKA")), mode, &calls);
        assert_eq!(seen["revision"], revision);
        assert_has(seen["results"][0].to_string(), &["QUOKKA"]);
        assert_has(seen["progress"].to_string(), &["Waiting for precog"]);
    }
}

#[test]
fn progress_goes_on_through_a_silent_call_and_only_for_a_client_that_asks() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |_| say(if held.pass() { "QUOKKA" } else { "late" }));
    let mut command = home.command(&["mcp"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(Stdio::null());
    let mut server = Running(command.spawn().unwrap());
    let mut input = server.0.stdin.take().unwrap();
    for (id, agent) in [(1, "cabal"), (2, "precog")] {
        let mut meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        if agent == "precog" {
            meta["progressToken"] = json!("mine");
        }
        let arguments = json!({"agent": agent, "text": "x", "wait": true});
        let params = json!({"name": "send", "arguments": arguments, "_meta": meta});
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        writeln!(input, "{call}").unwrap();
    }
    let lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let mut heard = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    for number in [1.0, 2.0, 3.0] {
        let report = heard.next().unwrap();
        assert_eq!(report["method"], "notifications/progress", "{report}");
        assert_eq!(report["params"]["progressToken"], "mine");
        assert_eq!(report["params"]["progress"], number);
    }
    gate.open();
    for result in heard.filter(|it| it.get("id").is_some()).take(2) {
        assert_has(result.to_string(), &["QUOKKA"]);
    }
}
