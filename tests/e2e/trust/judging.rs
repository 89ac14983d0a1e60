//! What an approval shows, and how the calls of a step bear on each other.

use super::*;

fn step(reason: &str, commands: &[&str]) -> Reply {
    let with = |reply: Reply, command: &&str| reply.and("exec", json!({"command": command}));
    commands.iter().fold(say(reason), with)
}

#[test]
fn an_approval_shows_the_request_the_reason_and_the_whole_step_everywhere() {
    let home = home_with(ASKS);
    home.model.script(|call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("tacitus", "THE-TASK"),
        ("tacitus", 0) => step(
            "THE-REASON",
            &["echo SNAP$((1+1))", "echo SECOND", "echo THIRD"],
        ),
        _ => say("done"),
    });
    home.ask("cabal", "THE-REQUEST");
    home.tick(0);
    home.approve(&[]);

    let parts = [
        "THE-REQUEST",
        "THE-TASK",
        "THE-REASON",
        "done: SNAP2",
        "echo SECOND",
        "echo THIRD",
    ];
    assert_has(home.run(&["approvals"], 0).out, &parts);
    assert_has(home.notice(), &parts);
    assert_has(home.notice(), &["--step` approves all 2 calls"]);
    assert_has(home.approval().to_string(), &parts);
    let served = Served::start(&home, ASKS);
    let shown = served.get("/approvals").is(200).body;
    assert_has(&shown, &parts);
    assert_has(&shown, &["Approve all 2", "Always allow this"]);
}

#[test]
fn a_failure_or_a_denial_stops_the_later_commands_and_no_reading() {
    for answer in [&["approve"][..], &["approve", "--step"], &["deny"]] {
        let home = home_with(ASKS);
        let risky = step("", &["echo NO-SPACE; exit 1", "touch work/destroyed"]);
        home.play(
            "tacitus",
            "x",
            &[risky.and("read", json!({"path": "SOUL.md"}))],
        );
        home.run(&[answer, &[home.approval().text("id")]].concat(), 0);
        home.tick(0);
        let outcomes = home.model.last().results;
        assert_has(&outcomes[1], &[NOT_RUN]);
        assert_has(&outcomes[2], &["SOUL-OF-tacitus"]);
        assert!(!home.root.join("agents/tacitus/work/destroyed").exists());
        assert_eq!(home.approvals(), [Value::Null; 0]);
    }
}

#[test]
fn approving_a_step_covers_what_was_shown_and_nothing_else() {
    let home = home_with(ASKS);
    let long = format!("echo 3 >> work/log # {}", "x".repeat(20_000));
    let first = step("", &["echo 1 >> work/log", "echo 2 >> work/log", &long]);
    home.play("tacitus", "x", &[first, run("echo 4 >> work/log")]);
    assert_has(home.notice(), &["too long to show here"]);
    home.approve(&["--step"]);
    assert_eq!(home.read("agents/tacitus/work/log"), "1\n2\n");
    home.approve(&["--step"]);
    assert_eq!(home.read("agents/tacitus/work/log"), "1\n2\n3\n");
    assert_has(home.approval().text("summary"), &["echo 4"]);
}

#[test]
fn a_free_reading_waits_only_behind_what_could_change_it() {
    let site = Site::start(|_| html("WELL"));
    let home = home_with(&format!("{ASKS}\n{LOOPBACK}"));
    let calls = step("", &["echo NEW > work/file"])
        .and("web_fetch", json!({"url": format!("{}/health", site.url)}))
        .and("read", json!({"path": "work/file"}));
    home.write("agents/tacitus/work/file", "OLD");
    home.play("tacitus", "x", &[calls]);
    assert_eq!(paths(&site), ["/health"]);
    home.approve(&[]);
    let outcomes = home.model.last().results;
    assert_has(&outcomes[1], &["WELL", "read before the earlier calls"]);
    assert_has(&outcomes[2], &["NEW"]);
    assert_eq!(paths(&site), ["/health"]);

    home.set("agents.tacitus.tools.ls = 'ask'");
    let readings = tool("ls", json!({"path": "work"})).and("read", json!({"path": "work/file"}));
    home.play("tacitus", "x", &[readings]);
    assert_has(
        home.run(&["trace", home.approval().text("thread")], 0).out,
        &["read work/file → NEW"],
    );
}

#[test]
fn a_service_lists_the_writes_that_need_no_approval() {
    let site = Site::start(|_| html("ok"));
    let settings = |allow: &str| {
        format!(
            "services.house = {{url = '{}/api', agents = ['tacitus'], allow = ['{allow}']}}",
            site.url
        )
    };
    let home = home_with(&settings("post /api/light/*"));
    let write = |method: &str, path: &str| {
        tool(
            "service",
            json!({"name": "house", "method": method, "path": path, "body": "{}"}),
        )
    };
    home.play(
        "tacitus",
        "x",
        &[
            write("POST", "/api/light/off"),
            write("POST", "light/on?x=1"),
        ],
    );
    for (method, path) in [
        ("POST", "/api/light/../lock/open"),
        ("POST", "/api/light/%2e%2e/lock/open"),
        ("POST", "/api/light/%252e%252e/lock"),
        ("POST", "/api/lock?/api/light/x"),
        ("DELETE", "/api/light/off"),
    ] {
        home.play("tacitus", "x", &[write(method, path)]);
    }
    assert_eq!(paths(&site), ["/api/light/off", "/api/light/on?x=1"]);
    assert_eq!(home.approvals().len(), 5);
    assert_has(
        home.set(&settings("/api/light"))
            .run(&["tick", "--all"], 2)
            .err,
        &["line", "write POST"],
    );
}
