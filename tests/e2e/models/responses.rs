//! What is particular to the Responses API. Tests that go through all of [`APIS`] cover the rest.

use super::{answered, ls};
use crate::support::*;

fn completed(output: &[Value]) -> Reply {
    let usage = json!({"input_tokens": 9, "output_tokens": 9});
    events(&[json!({"type": "response.completed", "response": {"output": output, "usage": usage}})])
}

fn message(phase: &str, part: Value) -> Value {
    json!({"type": "message", "id": "m", "role": "assistant", "phase": phase, "content": [part]})
}

fn text(text: &str) -> Value {
    json!({"type": "output_text", "text": text})
}

#[test]
fn a_provider_named_openai_gets_reasoning_and_tools_together() {
    let home = Home::new(steps([ls(), say("done")]));
    home.set(&format!(
        "tiers.judgment = {{ model = 'openai/gpt-6.2-sol', effort = 'high' }}\n\
         providers.openai.base_url = '{}/v1'",
        home.model.url
    ));
    home.ask("cabal", "x");
    home.tick(0);
    let body = home.model.last().body;
    assert_eq!(body["reasoning"], json!({"effort": "high"}));
    let kinds: Vec<_> = body["input"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item.text("type"))
        .collect();
    assert_eq!(
        kinds,
        [
            "message",
            "reasoning",
            "function_call",
            "function_call_output"
        ]
    );
    let journal = home.read(&format!(
        "state/runs/{}.jsonl",
        home.result().text("thread")
    ));
    let reply = journal.lines().find(|line| line.contains("\"replied\""));
    assert_has(reply.unwrap(), &["{\"v\":2,"]);
}

#[test]
fn commentary_is_no_answer_and_a_refusal_is_none_either() {
    let remark = message("commentary", text("Looking into it."));
    let both = completed(&[remark.clone(), message("final_answer", text("done"))]);
    assert_eq!(answered("responses", [both], 0).body("ok"), "done");
    assert_eq!(
        answered("responses", [completed(&[remark]), say("done")], 0).body("ok"),
        "done"
    );

    let refusal = message(
        "final_answer",
        json!({"type": "refusal", "refusal": "THE-REASON"}),
    );
    let home = answered("responses", [completed(&[refusal])], 1);
    assert_has(home.body("failed"), &["refused to answer (THE-REASON)"]);
}

#[test]
fn reasoning_that_would_be_refused_is_not_sent_back() {
    let unsealed = json!({"type": "reasoning", "id": "rs_1"});
    let sealed = json!({"type": "reasoning", "id": "rs_2", "encrypted_content": "x"});
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "ls", "arguments": ""});
    let home = answered(
        "responses",
        [completed(&[unsealed, call, sealed]), say("done")],
        0,
    );
    let sent = json!({"type": "function_call", "call_id": "a", "name": "ls", "arguments": "{}"});
    assert_eq!(home.model.last().body["input"][1], sent);
    assert_eq!(home.body("ok"), "done");
}

#[test]
fn an_error_after_status_200_is_sorted_by_its_code() {
    let shapes: [fn(&str) -> Value; 3] = [
        |code| json!({"type": "error", "code": code, "message": "no"}),
        |code| json!({"type": "error", "error": {"code": code, "message": "no"}}),
        |code| {
            let response =
                json!({"instructions": "Is it flagged?", "error": {"code": code, "message": "no"}});
            json!({"type": "response.failed", "response": response})
        },
    ];
    for shape in shapes {
        let home = answered("responses", [events(&[shape("insufficient_quota")])], 1);
        assert_has(home.notice(), &["Add credit"]);
        assert_eq!(home.model.count(), 1);
        let home = answered("responses", [events(&[shape("invalid_prompt")])], 1);
        assert_has(home.body("failed"), &["rejected the request"]);
        let home = answered(
            "responses",
            [events(&[shape("server_error")]), say("done")],
            0,
        );
        assert_eq!(home.body("ok"), "done");
    }
}

#[test]
fn a_reply_that_llama_cpp_calls_completed_at_its_cap_is_not_whole() {
    let home = answered(
        "responses",
        [say("PARTIAL").costing_cents(10), say("done")],
        0,
    );
    assert_eq!(home.body("ok"), "done");
}

#[test]
fn doctor_names_the_lines_with_which_the_first_release_set_openai_up() {
    let home = Home::new(|_| say("done"));
    let provider = "[providers.openai]\nkey_env = \"MODEL_KEY\"\n";
    let tiers = "[tiers.writing]\nmodel = \"openai/gpt-6-luna\"\n[tiers.light]\nmodel = \
                 \"openai/gpt-6-luna\"\n[tiers.judgment]\nmodel = \"openai/gpt-6.1-terra\"\n";
    home.write(
        "orchestrator.toml",
        format!("{provider}api = \"openai\"\n{tiers}effort = \"none\"\n"),
    );
    let lines = [
        "line 3, `api = \"openai\"` under [providers.openai]",
        "line 10, `effort = \"none\"` under [tiers.judgment]",
    ];
    assert_has(home.run(&["doctor"], 0).out, &lines);
    home.write("orchestrator.toml", format!("{provider}{tiers}"));
    assert_lacks(home.run(&["doctor"], 0).out, &["Responses"]);
}
