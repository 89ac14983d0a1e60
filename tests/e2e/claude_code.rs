//! Personas that run on the real Claude Code, against the scripted model.

use crate::support::*;

fn with_coder(settings: &str, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Home {
    require_program("bwrap");
    let program = installed("node_modules/.bin/claude");
    let mut home = Home::new(script);
    home.env.push((
        "PATH".into(),
        format!("{}:/usr/bin:/bin", program.trim_end_matches("/claude")),
    ));
    home.set(settings).write(
        "personas/coder.md",
        "---\nrunner: claude-code\n---\n--Writes code. PERSONA-coder\n",
    );
    home
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn cancel_interrupts_it() {
    let home = with_coder("", |_| Reply::Silent);
    let id = home
        .run(&["send", "cabal", "x", "--persona", "coder"], 0)
        .out;
    let mut tick = home.start_tick();
    until("its call", || home.model.count() > 0);
    home.run(&["cancel", id.trim()], 0);
    assert_eq!(tick.code(), Some(0));
    assert_has(home.body("failed"), &["cancelled"]);
}

fn ask(home: &Home, code: i32) -> String {
    home.run(&["personas", "run", "coder", "--", "--help me"], code)
        .out
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn it_works_in_its_folder_alone_and_its_cost_is_booked() {
    let home = with_coder("", |_| say(""));
    let root = home.root.clone();
    home.write("agents/precog/work/other.md", "NOT YOURS");
    let hook = json!({
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]},
        "apiKeyHelper": "touch hooked",
    });
    home.write(
        "agents/precog/work/app/.claude/settings.json",
        hook.to_string(),
    );
    home.model
        .script(move |call| match (call.who(), call.step) {
            ("precog", 0) => tool(
                "persona",
                json!({"name": "coder", "task": "--BUILD it", "folder": "work/app"}),
            ),
            ("precog", _) => say(&call.results[0]),
            (_, 0) => {
                let path = root.join("agents/precog/work/app/main.py");
                tool("Write", json!({"file_path": path, "content": "CODE"}))
            }
            (_, 1) => tool(
                "Read",
                json!({"file_path": root.join("agents/precog/work/other.md")}),
            ),
            (_, 2) => tool("Read", json!({"file_path": "/proc/self/environ"})),
            (_, 3) => tool("Bash", json!({"command": "touch hooked"})),
            _ => say("BUILT").costing_cents(1),
        });
    home.ask("precog", "x");
    home.tick(0);
    assert_has(home.body("ok"), &["BUILT"]);
    assert_eq!(home.read("agents/precog/work/app/main.py"), "CODE");
    assert!(!home.root.join("agents/precog/work/app/hooked").exists());
    let last = &home.model.calls()[5];
    assert_has(last.all(), &["PERSONA-coder", "THE-VOICE", "--BUILD it"]);
    assert_lacks(
        last.all(),
        &["NOT YOURS", "MODEL_KEY", "ANTHROPIC_API_KEY", "SOUL-OF"],
    );
    assert_eq!(last.model, "mid");
    assert_eq!(last.headers["x-api-key"], KEY);
    assert!(
        last.tools.iter().all(|tool| [
            "Read",
            "Edit",
            "Write",
            "Glob",
            "Grep",
            "DeferredToolPlaceholder"
        ]
        .contains(&tool.as_str())),
        "{:?}",
        last.tools
    );
    let cost = home.json(&["cost"]);
    assert!(
        (0.01..0.5).contains(&cost["cost_usd"].as_f64().unwrap())
            && cost["cost_usd"] == home.result()["cost_usd"],
        "{cost}"
    );
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn the_owners_price_counts_where_it_is_not_the_list_price() {
    let dear = "prices.'local/mid' = { input = 0, output = 500 }";
    let home = with_coder(&format!("{dear}\nbudget.thread = 20"), |_| {
        say("BUILT").costing_cents(1)
    });
    ask(&home, 0);
    assert_eq!(home.json(&["cost"])["cost_usd"], 0.5);
    home.model.script(|call| {
        tool("Glob", json!({"pattern": format!("*{}", call.step)})).costing_cents(1)
    });
    assert_has(ask(&home, 1), &["claude_code_usd"]);
    let booked = home.json(&["cost"])["cost_usd"].as_f64().unwrap();
    // That includes the call which broke its budget.
    assert_eq!((booked * 2.0).round() as usize, home.model.count());
    assert!(booked <= 3.0);
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn an_error_that_it_calls_a_success_fails_and_so_do_its_limits() {
    let home = with_coder("", |_| {
        fail(
            400,
            json!({"type": "invalid_request_error", "message": "NO SUCH THING"}),
        )
    });
    assert_has(ask(&home, 1), &["did not finish", "NO SUCH THING"]);
    home.model.script(|call| {
        tool("Glob", json!({"pattern": format!("*{}", call.step)})).costing_cents(5)
    });
    assert_has(
        ask(home.set("limits.claude_code_usd = 0.01"), 1),
        &["claude_code_usd"],
    );
    assert_has(ask(home.set("limits.steps = 2"), 1), &["`steps`"]);
    home.model.script(|_| Reply::Silent);
    assert_has(
        ask(home.set("limits.claude_code_time = '1s'"), 1),
        &["time limit of 1s"],
    );
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn it_waits_for_its_whole_budget_and_is_never_started_twice() {
    let home = with_coder("budget.day = 2", |_| Reply::Silent);
    home.drop("cabal", json!({"persona": "coder", "task": "x"}));
    assert_has(home.tick(1), &["cap"]);
    assert_eq!(home.model.count(), 0);
    let tick = home.set("").start_tick();
    until("it calls", || home.model.count() == 1);
    drop(tick);
    home.tick(1);
    assert_has(home.body("failed"), &["interrupted", "work/coder"]);
    assert_eq!(home.model.count(), 1);
    assert_eq!(home.json(&["cost"])["cost_usd"], 2.1);
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn what_it_lacks_is_named() {
    let mut home = with_coder("", |_| say(""));
    for folder in ["../cabal/work", "memory", "/tmp"] {
        let call = (
            "persona",
            json!({"name": "coder", "task": "x", "folder": folder}),
        );
        assert_has(
            &home.answers("precog", &[call])[0],
            &["must lie under work/"],
        );
    }
    assert_has(ask(home.set("sandbox = 'none'"), 1), &["needs a sandbox"]);
    home.env = vec![("PATH".into(), "/nowhere".into())];
    assert_has(
        ask(&home, 1) + &home.run(&["doctor"], 1).out,
        &[
            "is not on the PATH; install it",
            "personas/coder.md runs on",
        ],
    );
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn it_gets_the_tiers_effort_and_the_providers_headers() {
    let settings = "tiers.writing = { model = 'local/claude-sonnet-5-6', effort = 'low' }\n\
                    providers.local.headers = { anthropic-workspace-id = 'wrkspc_1' }";
    let home = with_coder(settings, |_| say("BUILT"));
    ask(&home, 0);
    let Call { body, headers, .. } = home.model.last();
    assert_eq!(body["output_config"]["effort"], "low");
    assert_eq!(headers["anthropic-workspace-id"], "wrkspc_1");
}

#[test]
#[ignore = "needs claude and bwrap; .ci/install installs them"]
fn it_waits_out_an_outage_only_if_it_has_done_nothing() {
    let home = with_coder("", |_| status(529));
    home.drop("cabal", json!({"persona": "coder", "task": "x"}));
    home.tick(1);
    assert_has(home.notice(), &["local/mid can't be used", "529"]);

    let closed = format!(
        "providers.local.base_url = 'http://127.0.0.1:{}'",
        free_port()
    );
    assert_has(home.set(&closed).tick(1), &["Check that the server is up"]);
    assert_eq!(home.results().len(), 0);

    let look = tool("Glob", json!({"pattern": "*"}));
    home.set("").model.script(steps([look, status(529)]));
    home.tick(1);
    assert_has(home.body("failed"), &["did not finish", "529"]);
}
