//! Outages and huge prompts, which must neither spend the caps nor stand for ever.

use crate::support::*;

const START: &str = "2027-01-05T09:00:00Z";
/// An ordinary run reserves $0.10, so these are to it as the default caps are to the default model.
const CAPS: &str = "budget = { day = 3.0, agent_day = 1.5, thread = 1.2 }";
const DEAR_INPUT: &str = "prices.'local/big'.input = 4";

fn spent(home: &Home, now: &str) -> f64 {
    home.json(&["--now", now, "cost"])["cost_usd"]
        .as_f64()
        .unwrap()
}

#[test]
fn an_outage_of_cut_streams_leaves_the_budget_for_the_work() {
    for api in APIS {
        let home = Home::speaking(api, |_| Reply::Cut(say("NOT THE WHOLE").into()));
        home.set(CAPS);
        for agent in AGENTS {
            home.ask(agent, "x");
        }
        for minutes in (0..100).step_by(5) {
            home.tick_at(&after(START, minutes), 1);
        }
        let later = after(START, 100);
        let tries = home.model.count() as f64;
        let each = spent(&home, &later) / tries;
        assert!(
            tries >= 23.0 && (0.001..0.02).contains(&each),
            "{tries} at {each}"
        );

        home.model.script(|_| say("done"));
        home.tick_at(&later, 0);
        let results = home.results();
        assert_eq!(results.len(), AGENTS.len());
        assert!(results.iter().all(|result| result["status"] == "ok"));
        assert_has(home.notice(), &["tries again by itself"]);
    }
}

#[test]
fn a_broken_reply_counts_the_prompt_that_the_provider_reported() {
    let usage = json!({"input_tokens": 1_000, "cache_read_input_tokens": 500});
    let begun = events(&[json!({"type": "message_start", "message": {"usage": usage}})]);
    let home = Home::new(in_turn([begun, status(401)]));
    home.set("prices.'local/big' = { input = 10, cache_read = 2, output = 0 }");
    home.ask("cabal", "x");
    home.tick_at(START, 1);
    assert_eq!(spent(&home, START), 0.011);
}

#[test]
fn a_long_reply_that_breaks_counts_in_full_and_is_not_asked_for_again_at_once() {
    for api in APIS {
        let long = say(format!("{}WHOLE", "word ".repeat(40_000)));
        let home = Home::speaking(api, move |_| Reply::Cut(long.clone().into()));
        home.set("budget.day = 0.35").ask("cabal", "x");
        home.tick_at(START, 1);
        assert_eq!(home.model.count(), 1);
        for _ in 0..4 {
            home.tick_at(START, 1);
        }
        assert_eq!(home.model.count(), 3);
        assert_eq!(spent(&home, START), 0.3);
    }
}

#[test]
fn silence_counts_as_thinking_where_a_model_may_think_in_silence() {
    let home = Home::speaking("openai", in_turn([Reply::Silent, status(401)]));
    home.set("providers.local.timeout = '2s'").ask("cabal", "x");
    home.tick_at(START, 1);
    // That is a hundred tokens for each second, and a hundred more.
    assert!(spent(&home, START) >= 0.003);
}

#[test]
fn an_embedding_counts_unless_the_provider_refused_it() {
    let cases = [
        (json_page(500, &json!({"error": "down"})), false),
        (json_page(200, &json!({"data": []})), true),
        (
            "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{".into(),
            true,
        ),
        (Default::default(), true),
    ];
    for (response, is_charged) in cases {
        let site = Site::listen(move |_, _| response.clone());
        let home = Home::new(|_| say("done"));
        home.set(&format!(
            "memory.embedder = 'near/small'\nproviders.near.base_url = '{}/v1'\n\
             prices.'near/small' = {{ input = 100, output = 0 }}\nproviders.near.timeout = '1s'",
            site.url
        ));
        home.answers("cabal", &[("memory_search", json!({"query": "cabal"}))]);
        let cost = home.json(&["cost"])["cost_usd"].as_f64().unwrap();
        assert_eq!(cost > 0.0004, is_charged, "{cost}");
    }
}

#[test]
fn a_letter_that_no_cap_can_fit_fails_at_once_and_can_be_sent_again_under_higher_ones() {
    for size in [1_600_000, 3_900_000] {
        let home = Home::new(|_| say("done"));
        home.set(DEAR_INPUT);
        let letter = json!({"id": "log", "conversation": "c", "task": "word ".repeat(size / 5)});
        home.drop("cabal", letter);
        home.tick(1);
        assert_has(
            home.body("failed"),
            &[
                "the letter is too large",
                "the thread's cap is $8",
                "agents/cabal/work/",
            ],
        );
        assert_eq!(home.model.count(), 0);

        home.drop("cabal", json!({"conversation": "c", "task": "And now?"}));
        home.tick(0);
        assert_eq!(home.results().len(), 2);
        assert_eq!(home.notices(), [""; 0]);

        home.set(&format!("{DEAR_INPUT}\n{UNLIMITED}\nthread = 50"));
        home.run(&["retry", "log"], 0);
        home.tick(0);
        assert!(home.model.last().user.len() > size - 5);
    }
}

#[test]
fn prompt_files_that_no_cap_can_fit_are_named_and_the_letter_waits_for_them() {
    let home = Home::new(|_| say("done"));
    home.set(&format!("{DEAR_INPUT}\nbudget.thread = 0.3"));
    home.ask("cabal", "x");
    for (words, cause) in [(100_000, "too large"), (1_000_000, "over 4 MiB")] {
        home.write("shared/global/USER.md", "word ".repeat(words));
        home.tick(1);
        assert_has(home.problems(), &["shared/global/USER.md", cause]);
    }
    home.write("shared/global/USER.md", "Grows leeks.");
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
}

#[test]
fn a_file_that_fills_the_models_context_is_named() {
    let home = Home::new(|_| fail(400, json!({"message": "prompt is too long"})));
    home.write("shared/global/USER.md", "word ".repeat(10_000));
    home.ask("cabal", "x");
    home.tick(1);
    assert_has(
        home.body("failed"),
        &["starting with shared/global/USER.md"],
    );
}

#[test]
fn a_run_whose_steps_outgrow_every_cap_goes_on_from_a_summary() {
    let home = Home::new(|call| match call.model.as_str() {
        "small" => say("THE-SUMMARY"),
        _ if call.user.contains("THE-SUMMARY") => say("done"),
        _ => tool("read", json!({"path": "work/log", "limit": 2_000})),
    });
    home.write("agents/cabal/work/log", "a line of the log\n".repeat(1_500));
    home.set("prices.'local/big'.input = 10\nbudget.thread = 0.4");
    home.ask("cabal", "x");
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.model.count(), 3);
}
