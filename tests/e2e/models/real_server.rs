//! Requests through a real llama.cpp server, in each wire format. `docs/models.md` says how to run it.

use crate::support::*;

fn home_on_real_server(api: &str, settings: &str) -> Home {
    let server = std::env::var("LOCAL_MODEL_URL")
        .expect("set LOCAL_MODEL_URL to a llama.cpp server, like http://127.0.0.1:8080");
    let path = if api == "anthropic" { "" } else { "/v1" };
    let home = Home::new(|_| status(500));
    home.set(&format!(
        "providers.real = {{ api = '{api}', base_url = '{server}{path}', free = true, timeout = '10m' }}\n\
         defaults.tools = {{ '*' = 'deny' }}\ntiers.judgment.max_tokens = 300\n{settings}"
    ));
    home.write(
        "agents/cabal/SOUL.md",
        "You answer questions in one short sentence.",
    );
    home
}

#[test]
#[ignore = "needs a model server"]
fn a_real_server_answers_in_each_format() {
    for api in APIS {
        let home = home_on_real_server(api, "tiers.judgment.model = 'real/local'");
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
            tokens["output"].as_u64() > Some(0) && tokens["input"].as_u64() > Some(0),
            "{tokens}"
        );
    }
}

#[test]
#[ignore = "needs a model server"]
fn a_real_server_takes_over_a_run_that_has_called_a_tool() {
    for api in APIS {
        let home = home_on_real_server(api, "tiers.judgment.fallback = ['real/local']");
        home.model
            .script(steps([say("Looking.").and("ls", json!({})), status(401)]));
        home.ask(
            "cabal",
            "What is the capital of France? Answer in one word.",
        );
        let said = home.tick(0);
        println!("{api}:\n{said}");
        assert_has(said, &["real/local (fallback)"]);
    }
}

#[test]
#[ignore = "needs a model server"]
fn a_real_server_refuses_a_prompt_that_overflows_its_context() {
    for api in APIS {
        let home = home_on_real_server(api, "tiers.judgment.model = 'real/local'");
        home.ask("cabal", &"word ".repeat(40_000));
        println!("{api}:\n{}", home.tick(1));
        assert_has(
            home.body("failed"),
            &["too long for the context", "exceeds the available context"],
        );
    }
}

#[test]
#[ignore = "needs a model server"]
fn a_real_server_that_cuts_its_reply_gives_no_result() {
    for api in APIS {
        let home = home_on_real_server(api, "tiers.judgment.model = 'real/local'");
        let settings = home.read("orchestrator.toml");
        home.write(
            "orchestrator.toml",
            settings.replace("max_tokens = 300", "max_tokens = 2"),
        );
        home.ask("cabal", "Tell me a long story.");
        println!("{api}:\n{}", home.tick(1));
        assert_has(home.body("failed"), &["cut off at `max_tokens`"]);
    }
}
