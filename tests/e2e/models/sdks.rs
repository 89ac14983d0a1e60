//! The makers' own SDKs, as judges of our requests and of the scripted server's replies.

use std::process::Command;

use super::ls;
use crate::support::*;

/// The requests of a run that comes from another format, calls tools and is asked again.
fn requests_of_a_run(api: &'static str) -> Vec<Value> {
    let before = if api == "anthropic" {
        "openai"
    } else {
        "anthropic"
    };
    let home = Home::speaking(
        before,
        steps([say("Looking.").and("ls", json!({})), status(401)]),
    );
    let both = say("Again.")
        .and("ls", json!({}))
        .and("read", json!({"path": "missing"}));
    let model = Model::start(in_turn([both, ls(), say(""), say("done")]));
    home.set(&format!(
        "tiers.judgment.fallback = ['maker/model']\n\
         tiers.light = {{ model = 'maker/model', effort = 'low' }}\nagents.precog.tier = 'light'\n\
         providers.maker = {{ api = '{api}', base_url = '{}', free = true }}",
        model.base_url(api)
    ));
    for agent in ["cabal", "precog"] {
        home.run(&["send", agent, "x", "--wait"], 0);
    }
    model.calls().into_iter().map(|call| call.body).collect()
}

#[test]
#[ignore = "needs the makers' SDKs; .ci/install installs them"]
fn our_requests_fit_their_types_and_they_accept_the_scripted_replies() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/model_sdks.py");
    for (api, cut_off) in [
        ("anthropic", "max_tokens"),
        ("openai", "content_filter"),
        ("responses", "max_output_tokens"),
    ] {
        let requests = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&requests, json!(requests_of_a_run(api)).to_string()).unwrap();
        let whole = say("你好, world").and("read", json!({"path": "a.md"}));
        let model = Model::start(in_turn([
            whole.clone(),
            whole.clone().stopping(cut_off),
            whole,
        ]));

        let mut python = Command::new(installed("python/bin/python"));
        python
            .env_clear()
            .args([script, api, &model.base_url(api)])
            .arg(requests.path());
        let read = run(&mut python).exits(0).json();
        let expected =
            json!({"text": "你好, world", "calls": [["read", {"path": "a.md"}]], "output": 20});
        assert_eq!(read, json!(vec![expected; 5]), "{api}");
    }
}
