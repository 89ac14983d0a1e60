//! What is booked for a reply.

use super::counted;
use crate::support::*;

/// The cost of one request, on a model that the settings give no price.
fn cost_on(api: &'static str, model: &str, reply: Reply) -> f64 {
    let home = Home::speaking(api, move |_| reply.clone());
    home.set(&format!("tiers.judgment.model = 'local/{model}'"))
        .ask("cabal", "x");
    home.tick(0);
    home.result()["cost_usd"].as_f64().unwrap()
}

fn behind_openrouter(model: &str, reply: Reply) -> (Home, Site) {
    let Reply::Raw { body, .. } = reply else {
        unreachable!()
    };
    let site = Site::start(move |_| page("200 OK\r\nconnection: close", &body));
    let home = Home::new(|_| status(500));
    home.set(&format!(
        "tiers.judgment.model = 'openrouter/{model}'\nproviders.openrouter.base_url = '{}'",
        site.url
    ));
    home.ask("cabal", "x");
    home.tick(0);
    (home, site)
}

#[test]
fn listed_prices_hold_for_dated_ids_cache_reads_and_long_prompts() {
    let usage = |prompt: u64, cached: u64| {
        json!({
            "prompt_tokens": prompt,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens": 1_000,
            // Only OpenRouter's is known to be in dollars.
            "cost": 99,
        })
    };
    for (model, prompt, cached, cost) in [
        ("deepseek-flash", 100_000, 100_000, 0.0018),
        ("deepseek-v4-pro", 100_000, 100_000, 0.00836),
        ("gemini-3.8-flash", 100_000, 100_000, 0.01125),
        ("claude-haiku-4-5-20251001", 100_000, 0, 0.105),
        (
            "us.anthropic.claude-haiku-4-5-20251001-v1:0",
            100_000,
            0,
            0.105,
        ),
        ("gpt-6-luna-2026-11-04", 100_000, 0, 0.0105),
        ("gpt-6-astra", 300_000, 0, 6.075),
        ("claude-opus-5-9", 100_000, 0, 1.05),
    ] {
        assert_eq!(
            cost_on("openai", model, counted("done", usage(prompt, cached))),
            cost,
            "{model}"
        );
    }
}

#[test]
fn a_call_that_is_kept_within_the_us_costs_a_tenth_more_and_that_is_reserved() {
    let usage = json!({"input_tokens": 100_000, "output_tokens": 1_000, "inference_geo": "us"});
    let reply = json!({"content": [{"type": "text", "text": "done"}], "stop_reason": "end_turn", "usage": usage});
    assert_eq!(
        cost_on("anthropic", "claude-opus-5-6", raw(reply.to_string())),
        0.462
    );

    let home = Home::new(|_| say("done"));
    home.set("tiers.judgment.model = 'local/claude-opus-5-6'\nbudget.day = 0.21");
    assert_has(home.run(&["doctor"], 1).out, &["each reserves $0.22"]);
}

#[test]
fn openrouters_own_figure_is_booked() {
    let own_key =
        json!({"cost": 0.05, "is_byok": true, "cost_details": {"upstream_inference_cost": 1.0}});
    for (usage, cost) in [
        (json!({"cost": 0.25}), 0.25),
        (json!({"cost": 0}), 0.0),
        (own_key, 1.05),
    ] {
        let (home, site) = behind_openrouter("someone/novel", counted("done", usage));
        assert_eq!(home.result()["cost_usd"], cost);
        assert_eq!(home.json(&["cost"])["cost_usd"], cost);
        assert_eq!(home.problems(), "");
        assert_lacks(&site.requests()[0], &["cache_control"]);
    }
}

#[test]
fn claude_through_openrouter_is_cached() {
    let (_home, site) = behind_openrouter("anthropic/claude-opus-5.5", counted("done", json!({})));
    let request = site.requests().remove(0);
    let body: Value = serde_json::from_str(request.split_once("\n\n").unwrap().1).unwrap();
    for marked in [&body, &body["messages"][0]["content"][0]] {
        assert_eq!(marked["cache_control"], json!({"type": "ephemeral"}));
    }
}
