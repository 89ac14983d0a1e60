//! MCP, as a client and as a server.

mod browser;
mod faults;
mod revisions;
mod scripted;
mod serving;

use std::process::{Command, Stdio};

use crate::support::*;

const EVERYTHING: &str = "node_modules/.bin/mcp-server-everything";
const OUTSIDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside");

fn home_with_unruly_server(settings: &str) -> Home {
    let python = installed("python/bin/python");
    let home = Home::new(|_| say(""));
    home.set(&format!(
        "[mcp.odd]\nrun = ['{python}', '{OUTSIDE}/unruly_server.py']\n\
         agents = ['precog']\n{settings}"
    ));
    home
}

fn without_arguments(tool: &str) -> (&str, Value) {
    (tool, json!({}))
}

#[test]
#[ignore = "needs mcp-server-everything; .ci/install installs it"]
fn the_reference_server_works_over_stdio_behind_the_gate() {
    let server = installed(EVERYTHING);
    let mut home = Home::new(|_| say("")).with_path();
    home.env
        .push(("WIKI_TOKEN".into(), "the-wikis-own-token".into()));
    home.set(&format!(
        "mcp.ref = {{ run = ['{server}', 'stdio'], env = ['WIKI_TOKEN'], agents = ['precog'] \
         }}\nagents.precog.tools = {{ 'mcp_ref_t*' = 'deny', mcp_ref_echo = 'ask' }}"
    ));
    let sum = ("mcp_ref_get-sum", json!({"a": 2, "b": 40}));
    let calls = [
        sum.clone(),
        without_arguments("mcp_ref_get-env"),
        without_arguments("mcp_ref_get-tiny-image"),
        without_arguments("mcp_ref_get-sum"),
        without_arguments("mcp_ref_toggle-simulated-logging"),
    ];
    let answers = home.answers("precog", &calls);
    for (answer, part) in answers.iter().zip([
        "42",
        "WIKI_TOKEN",
        "[Picture: image.png]",
        "nvalid",
        "Refused",
    ]) {
        assert_has(answer, &[part]);
    }
    assert_has(&answers[0], &["outside content"]);
    assert_lacks(&answers[1], &["the-wikis-own-token", "MODEL_KEY"]);
    assert_lacks(home.model.last().tools.join(" "), &["mcp_ref_t"]);
    assert_has(&home.answers("cabal", &[sum])[0], &["Refused"]);

    home.begin("precog", &[("mcp_ref_echo", json!({"message": "HELLO"}))]);
    home.run(&["approve", home.approval().text("id")], 0);
    std::fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    home.tick(0);
    assert_has(&home.model.last().results[0], &["Echo: HELLO"]);
}

#[test]
#[ignore = "needs mcp-server-everything; .ci/install installs it"]
fn the_reference_server_works_over_http() {
    let server = installed(EVERYTHING);
    let port = free_port();
    let mut command = Command::new(server);
    command
        .arg("streamableHttp")
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap())
        .env("PORT", port.to_string());
    let _server = Running(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    until("it listens", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    let home = Home::new(|_| say(""));
    home.set(&format!(
        "mcp.ref = {{ url = 'http://127.0.0.1:{port}/mcp', agents = ['precog'] }}"
    ));
    assert_has(
        &home.answers("precog", &[("mcp_ref_echo", json!({"message": "你好"}))])[0],
        &["Echo: 你好"],
    );
}

#[test]
fn a_token_goes_to_its_server_and_follows_no_redirect() {
    let elsewhere = Site::start(|_| page("200 OK", ""));
    let head = format!("307 Moved\r\nlocation: {}/mcp", elsewhere.url);
    let site = Site::start(move |_| page(&head, ""));
    let mut home = Home::new(|_| say(""));
    home.env
        .push(("WIKI_TOKEN".into(), "the-wikis-own-token".into()));
    home.set(&format!(
        "mcp.wiki = {{ url = '{}/mcp', token_env = 'WIKI_TOKEN', agents = ['precog'] }}",
        site.url
    ));
    assert_has(
        home.run(&["doctor"], 1).out,
        &[
            "the MCP server `wiki` doesn't answer",
            "it redirects to http",
        ],
    );
    assert_has(
        &site.requests()[0],
        &["authorization: Bearer the-wikis-own-token"],
    );
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_key_in_a_servers_address_is_in_no_error() {
    let home = Home::new(|_| say(""));
    let site = Site::start(|_| b"not HTTP\r\n\r\n".into());
    home.set(&format!(
        "mcp.wiki = {{ url = '{}/mcp?key=THE-KEY', agents = ['precog'] }}",
        site.url
    ));
    let said = home.run(&["doctor"], 1).out + &home.read("state/cache/mcp/wiki.json");
    assert_has(&said, &["`wiki` doesn't answer"]);
    assert_lacks(said, &["THE-KEY", "rmcp::"]);
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn every_page_is_listed_under_names_that_providers_accept() {
    let home = home_with_unruly_server("");
    let prompt = home.json(&["prompt", "precog"]);
    let tools: Vec<_> = prompt["tools"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool.text("name").starts_with("mcp_"))
        .collect();
    let names: Vec<_> = tools
        .iter()
        .map(|tool| tool.text("name"))
        .filter(|name| !name.ends_with("hang") && !name.ends_with("die"))
        .collect();
    assert_eq!(tools.len(), 9, "{names:?}");
    for name in &names {
        assert!(
            name.len() <= 64 && name.is_ascii() && !name.contains('.'),
            "{name}"
        );
    }
    assert_eq!(
        tools[0]["parameters"],
        json!({"type": "object", "properties": {
            "path": {"type": "string"},
            "tags": {"type": "array", "items": {}},
        }})
    );
    let answers = home.answers(
        "precog",
        &names
            .iter()
            .map(|name| without_arguments(name))
            .collect::<Vec<_>>(),
    );
    assert_has(
        answers.concat(),
        &[
            "ran pid ",
            "ran PID ",
            "ran files.read ",
            "ran files_read ",
            "ran 搜索 ",
            "xxx in",
        ],
    );
    assert_has(
        &home.answers("precog", &[without_arguments("mcp_odd_files_read")])[0],
        &["ran files_read"],
    );
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn a_tool_whose_schema_cant_be_used_is_left_out_alone() {
    let home = home_with_unruly_server("");
    assert_has(
        &home.answers("precog", &[without_arguments("mcp_odd_files_read")])[0],
        &["ran files_read "],
    );
    assert_lacks(home.model.last().tools.join(" "), &["unwritable"]);
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn a_server_that_dies_or_hangs_costs_one_call_and_none_outlives_the_tick() {
    let home =
        home_with_unruly_server("timeout = '3s'\n[agents.precog]\ntools.'mcp_odd_*' = 'allow'");
    let call = |name: &str| tool(&format!("mcp_odd_{name}"), json!({}));
    let [a, b, c, d, e, f] = ["fail", "fail", "die", "fail", "hang", "fail"].map(call);
    home.model.script(steps([a, b, c, d, e, f, say("done")]));
    home.ask("precog", "x");
    home.tick(0);
    let answers = home.model.last().results;
    assert_has(&answers[2], &["perhaps after taking effect"]);
    assert_has(&answers[4], &["no answer within its `timeout` of 3s"]);
    let [first, second, after_death, after_hang] = [0, 1, 3, 5].map(|call| {
        answers[call]
            .split("ran fail in ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap()
    });
    // Each answer names the process that gave it.
    assert_eq!(first, second);
    assert_ne!(second, after_death);
    assert_ne!(after_death, after_hang);
    until("they have gone", || {
        [after_death, after_hang]
            .iter()
            .all(|pid| !std::path::Path::new("/proc").join(pid).exists())
    });
}

#[test]
fn a_server_that_does_not_start_is_reported_once_and_stops_nothing() {
    let home = Home::new(|_| say("done"));
    home.set("mcp.wiki = { run = ['/bin/sh', '-c', 'echo no database >&2'], agents = ['precog'] }");
    for _ in 0..2 {
        home.ask("precog", "x");
        home.tick(0);
    }
    assert_eq!(home.results().len(), 2);
    assert_has(
        home.notice() + &home.problems(),
        &[
            "Work goes on",
            "it ended, saying: no database",
            "[mcp.wiki]",
        ],
    );
    for (wrong, cause) in [
        ("mcp.a = {}", "either `run`"),
        ("mcp.a.run = ['x']\nmcp.a_b.run = ['x']", "rename one"),
    ] {
        assert_has(home.set(wrong).run(&["status"], 2).out, &[cause]);
    }
}

#[test]
fn an_interrupted_start_is_not_remembered_as_the_servers_failure() {
    let home = Home::new(|_| say("done"));
    // The server logs a line, never answers, and ends when its input closes.
    let script = "echo starting >&2; : > started; while read -r _; do :; done";
    home.set(&format!(
        "mcp.wiki = {{ run = ['/bin/sh', '-c', '{script}'], agents = ['precog'] }}"
    ));
    home.ask("precog", "x");
    let mut tick = home.start_tick();
    until("the server starts", || home.root.join("started").exists());
    tick.signal(rustix::process::Signal::TERM);
    tick.code();
    assert_lacks(home.problems(), &["wiki"]);
    assert_eq!(home.notices(), [""; 0]);
}
