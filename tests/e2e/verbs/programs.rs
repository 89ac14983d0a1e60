//! The verbs that other programs have, through the API and as MCP clients.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Stdio};

use super::*;

/// A client of `orchestrator mcp`.
struct McpClient {
    server: Running,
    output: Lines<BufReader<ChildStdout>>,
}

impl McpClient {
    fn start(home: &Home) -> Self {
        let mut command = home.command(&["mcp"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = Running(command.spawn().unwrap());
        let output = BufReader::new(server.0.stdout.take().unwrap()).lines();
        let mut client = Self { server, output };
        let info = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        client.request("initialize", hello);
        client.write(json!({"method": "notifications/initialized"}));
        client
    }

    /// Returns the tool's answer, or its error.
    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        let result = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        let text = result["content"][0].text("text");
        if result["isError"] == true {
            Err(text.into())
        } else {
            Ok(serde_json::from_str(text).unwrap())
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.write(json!({"id": 1, "method": method, "params": params}));
        let line = self.output.next().unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
}

#[test]
fn the_api_cancels_retries_extends_pauses_and_counts() {
    let home = home();
    let served = Served::start(&home, "");
    let post = |path: &str, body: &str| served.post(&format!("/api/v1/{path}"), body);
    for path in ["pause", "resume", "requests/last/cancel"] {
        served
            .knock(&format!("POST /api/v1/{path}"), &[], "")
            .is(401);
    }
    post("pause", r#"{"agent": "cabal"}"#).is(400);
    let pauses = post("pause", r#"{"agents": ["cabal"]}"#).is(200).json();
    assert_eq!(pauses, json!({"paused": ["cabal"]}));

    let id = send(&home, "cabal", "x");
    let short = ending(&id);
    assert_eq!(
        post(&format!("requests/{short}/extend"), "").json()["thread"],
        id
    );
    post(&format!("requests/{id}/retry"), "").is(400);
    post("requests/nothing/cancel", "").is(404);
    assert_eq!(
        post(&format!("requests/{id}/cancel"), "").json()["thread"],
        id
    );
    let request = served.get(&format!("/api/v1/requests/{short}?wait=60"));
    assert_eq!(request.json()["status"], "failed");
    assert_eq!(post("resume", "").json(), json!({"paused": []}));
    assert_eq!(
        served.get("/api/v1/cost?days=7").json(),
        home.json(&["cost", "--days", "7"])
    );
    served.get("/api/v1/cost?days=0").is(400);

    let failed = send(&home, "cabal", "FAIL");
    until("it fails", || home.ls("cabal/.failed").len() == 1);
    assert_eq!(post("requests/last/retry", "").json()["retries"], failed);
}

#[test]
fn an_mcp_client_can_stop_work_but_never_approve_extend_or_resume() {
    let home = home();
    let asking = send(home.set(ASKS), "cabal", "WRITE");
    let failed = send(&home, "precog", "FAIL");
    home.tick(1);
    let approval = json!({"id": home.approval()["id"]});
    let mut client = McpClient::start(&home);
    client
        .call("pause", json!({"agent": "tacitus"}))
        .unwrap_err();
    client
        .call("pause", json!({"agents": ["tacitus"]}))
        .unwrap();
    for (verb, arguments) in [
        ("approve", approval.clone()),
        ("deny", approval),
        ("extend", json!({"id": asking})),
        ("resume", json!({})),
    ] {
        assert_has(
            client.call(verb, arguments).unwrap_err(),
            &["only the owner can"],
        );
    }
    assert_eq!((waiting(&home), paused(&home)), (1, vec!["tacitus".into()]));
    assert_lacks(thread_log(&home, &asking), &["extended"]);

    let mut call = |verb, arguments| client.call(verb, arguments).unwrap();
    assert_eq!(
        call("cancel", json!({"id": ending(&asking)})),
        json!({"thread": asking, "stopped": 1, "dismissed": 0})
    );
    assert_eq!(call("retry", json!({"id": "last"}))["retries"], failed);
    assert_eq!(call("cost", json!({"days": 1}))["calls"], 2);
    // A small model writes a number as text.
    assert_eq!(call("cost", json!({"days": "1"}))["calls"], 2);
    assert_eq!(call("status", json!({}))["approvals"], 0);
}

#[test]
fn an_mcp_client_reads_a_page_at_a_time_even_while_the_settings_are_wrong() {
    let home = home();
    for number in 0..60 {
        let letter = json!({"kind": "result", "from": "cabal", "body": number.to_string()});
        home.drop_file(
            "user",
            &format!("{number}.json"),
            letter.to_string(),
            100 - number,
        );
    }
    home.write("orchestrator.toml", "not = settings");
    let mut client = McpClient::start(&home);

    let newest = client.request("tools/call", json!({"name": "inbox", "arguments": {}}));
    assert_has(
        newest["content"][1].text("text"),
        &["10 older letters", "`page` 2"],
    );
    let oldest = client.call("inbox", json!({"page": 2})).unwrap();
    assert_eq!(oldest.as_array().unwrap().len(), 10);
    assert_eq!(oldest[0]["body"], "0");

    let status = client.call("status", json!({})).unwrap();
    assert_has(
        status["problems"][0].to_string(),
        &["orchestrator.toml, line 1"],
    );
    assert_eq!(client.call("cost", json!({})).unwrap()["calls"], 0);
    let refused = client.call("send", json!({"agent": "cabal", "text": "x"}));
    assert_has(refused.unwrap_err(), &["orchestrator.toml, line 1"]);
}

#[test]
fn pause_works_everywhere_while_the_settings_are_wrong() {
    let mut home = home();
    let mut service = Service::start(&mut home, TELEGRAM, "");
    let mut chat = home.command(&["chat", "cabal"]);
    chat.stdin(Stdio::piped()).stdout(Stdio::null());
    let mut chat = Running(chat.stderr(Stdio::piped()).spawn().unwrap());
    let mut greeting = BufReader::new(chat.0.stderr.take().unwrap());
    greeting.read_line(&mut String::new()).unwrap();
    let mut client = McpClient::start(&home);

    home.write("orchestrator.toml", "not = settings");
    service.served.says("last valid settings");
    writeln!(chat.0.stdin.take().unwrap(), "/pause cabal").unwrap();
    assert_eq!(chat.code(), Some(0));
    home.run(&["pause", "daedalus"], 0);
    service.expect("/pause precog", "Paused: cabal, daedalus, precog.");
    client
        .call("pause", json!({"agents": ["tacitus"]}))
        .unwrap();
    assert_eq!(paused(home.set("")), AGENTS);
}
