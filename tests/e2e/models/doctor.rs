//! `doctor`, and its live test of each model.

use super::error;
use crate::support::*;

fn ready() -> Reply {
    tool("report_ready", json!({})).costing_cents(1)
}

#[test]
fn it_is_short_when_all_is_well_and_leads_with_any_problem() {
    let home = Home::new(|_| say("done"));
    let well = home.run(&["doctor"], 0).out;
    assert!(
        well.starts_with("No problems.") && well.lines().count() <= 6,
        "{well}"
    );
    assert_has(
        home.run(&["doctor", "--all"], 0).out,
        &["✓ keys", "each command may have"],
    );
    let unwell = run(home.command(&["doctor"]).env_remove("MODEL_KEY"))
        .exits(1)
        .out;
    assert!(
        unwell.starts_with("✗ keys\n    MODEL_KEY is not set"),
        "{unwell}"
    );
    assert_eq!(home.model.count(), 0);
}

#[test]
fn live_makes_one_metered_call_to_each_model_and_ends_its_outage() {
    for api in APIS {
        let home = Home::speaking(api, |_| status(401));
        home.set("tiers.judgment.fallback = ['local/mid']")
            .ask("cabal", "x");
        home.tick(1);
        home.run(&["cancel", "last"], 0);
        home.tick(0);
        home.model.script(|_| ready());
        let before = home.model.count();

        let said = home.run(&["doctor", "--live"], 0).out;
        assert_has(
            said,
            &[
                "fallback for judgment, writing: local/mid answered",
                "called the tool",
            ],
        );
        let calls = home.model.calls_from(before);
        assert_eq!(calls.len(), 3);
        assert!(
            calls
                .iter()
                .all(|call| call.tools == ["report_ready"] && call.all().len() < 200)
        );
        assert_eq!(home.json(&["cost"])["cost_usd"], 0.03);
        assert_eq!(home.problems(), "");
    }
}

#[test]
fn live_gives_the_cause_and_the_remedy_for_each_that_fails() {
    let home = Home::new(|call| match call.model.as_str() {
        "big" => say("Hello."),
        "mid" => error(400, &format!("no such effort, {KEY}")),
        "small" => error(404, "no such model"),
        _ => status(529),
    });
    home.set(
        "tiers.light.fallback = ['local/spare']\nprices.'local/spare' = { input = 0, output = 1 }",
    );
    let said = home.run(&["doctor", "--live"], 1).out;
    let findings = [
        "but did not call the tool",
        "writing: local/mid rejected the simplest request: HTTP 400 no such effort",
        "light: local/small can't be used: HTTP 404 no such model. Check the tier's `model`",
        "fallback for light: local/spare can't be used: HTTP 529",
    ];
    assert_has(&said, &findings);
    assert_lacks(said, &[KEY]);
    assert_eq!(home.model.count(), 4);
    assert_eq!(
        home.json(&["doctor", "--live"])["problems"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(home.notices(), [""; 0]);
}

#[test]
fn live_keeps_under_the_caps() {
    let home = Home::new(|_| ready().costing_cents(10));
    home.set("budget.day = 0.25");
    assert_has(
        home.run(&["doctor", "--live"], 1).out,
        &["was not tried", "cap of $0.25"],
    );
    assert_eq!(home.model.count(), 2);
}

#[test]
fn live_finds_a_local_server_whose_context_is_too_small() {
    let server = Site::api(|path, _| {
        let body = match path {
            "/api/ps" => json!({"models": [{"name": "qwen:latest", "context_length": 4_096}]}),
            "/v1/models" => json!({"data": [{"id": "qwen", "meta": {"n_ctx": 2_048}}]}),
            _ => json!({"choices": [{"message": {"content": "Hello."}}]}),
        };
        (200, body)
    });
    let home = Home::new(|_| ready());
    for (provider, context) in [("ollama", "only 4096"), ("llama-cpp", "only 2048")] {
        home.set(&format!(
            "tiers.light.model = '{provider}/qwen'\nproviders.{provider}.base_url = '{}/v1'",
            server.url
        ));
        assert_has(home.run(&["doctor", "--live"], 1).out, &[context, "16384"]);
    }
}

#[test]
fn it_names_an_agent_that_has_more_tools_than_a_service_takes() {
    let commands: Vec<_> = (0..128)
        .map(|n| {
            format!(
                "commands.c{n} = {{ agents = ['cabal'], description = 'x', run = ['/bin/true'] }}"
            )
        })
        .collect();
    let home = Home::new(|_| ready());
    home.set(&format!(
        "providers.local.api = 'openai'\n{}",
        commands.join("\n")
    ));
    let said = home.run(&["doctor"], 0).out;
    assert_has(&said, &["cabal has", "more than 128"]);
    assert_lacks(&said, &["precog has"]);
}
