//! One request through a real model server, on both wire formats. `docs/models.md` says how to run
//! it.

use crate::support::*;

#[test]
#[ignore = "needs a model server"]
fn a_real_server_answers_on_both_wire_formats() {
    let server = std::env::var("LOCAL_MODEL_URL")
        .expect("set LOCAL_MODEL_URL to a llama.cpp server, like http://127.0.0.1:8080");
    for (api, path) in [("anthropic", ""), ("openai", "/v1")] {
        let home = Home::new(|_| status(500));
        let settings = format!(
            "[providers.real]\napi = '{api}'\nbase_url = '{server}{path}'\nfree = true\ntimeout = \
             '10m'\n[tiers.judgment]\nmodel = 'real/local'\nmax_tokens = 300\n[defaults]\ntools = \
             {{ '*' = 'deny' }}\n"
        );
        home.write("orchestrator.toml", settings);
        home.write(
            "agents/cabal/SOUL.md",
            "You answer questions in one short sentence.",
        );
        home.ask(
            "cabal",
            "What is the capital of France? Answer in one word.",
        );
        println!("{api}:\n{}", home.tick(0));
        // A tiny model may well be wrong. What counts is that its words and its token counts came
        // through.
        assert!(home.body("ok").contains(char::is_alphabetic));
        let tokens = &home.json(&["cost"])["tokens"];
        assert!(
            tokens["output"].as_u64().unwrap() > 0 && tokens["input"].as_u64().unwrap() > 0,
            "{tokens}"
        );
    }
}
