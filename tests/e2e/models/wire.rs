//! The wire formats, and the habits of the servers that speak them.

use super::{answered, ls};
use crate::support::*;

#[test]
fn anthropic_gets_one_key_header_and_marks_for_its_cache() {
    let home = answered("anthropic", [ls(), say("done")], 0);
    let Call { body, headers, .. } = home.model.last();
    assert_eq!(headers["x-api-key"].as_str(), KEY);
    assert_eq!(headers.get("authorization"), None);
    assert_eq!(body["stream"], true);
    assert_eq!(body["max_tokens"], 10_000);
    for marked in [&body["system"][0], &body["messages"][2]["content"][0]] {
        assert_eq!(marked["cache_control"], json!({"type": "ephemeral"}));
    }
}

#[test]
fn a_days_notes_do_not_spoil_the_cache_of_what_seldom_changes() {
    let home = Home::new(|_| say("done"));
    let systems = ["FIRST", "SECOND"].map(|task| {
        home.run(&["send", "cabal", task, "--wait"], 0);
        home.model.last().body["system"].clone()
    });
    assert_eq!(systems[0][0]["text"], systems[1][0]["text"]);
    assert!(systems.iter().all(|it| it[0]["cache_control"].is_object()));
    assert_has(systems[1][1].text("text"), &["FIRST"]);
}

#[test]
fn a_provider_can_choose_its_key_header_token_field_and_effort() {
    let anthropic = Home::new(|_| say("done"));
    anthropic
        .set("providers.local.auth = 'bearer'\ntiers.judgment.effort = 'Low'")
        .run(&["send", "cabal", "x", "--wait"], 0);
    let Call { body, headers, .. } = anthropic.model.last();
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(headers.get("x-api-key"), None);
    assert_eq!(body["output_config"], json!({"effort": "low"}));

    let openai = answered("openai", [say("done")], 0);
    assert_eq!(openai.model.last().body["max_tokens"], 10_000);
    openai
        .set(
            "providers.local.max_tokens_field = 'max_completion_tokens'\ntiers.judgment.effort = \
             'none'",
        )
        .run(&["send", "cabal", "x", "--wait"], 0);
    let body = openai.model.last().body;
    assert_eq!(body["max_tokens"], Value::Null);
    assert_eq!(body["max_completion_tokens"], 10_000);
    assert_eq!(body["reasoning_effort"], "none");
}

#[test]
fn whole_and_paused_replies_become_the_result() {
    assert_eq!(
        answered("anthropic", [say("done").stopping("stop_sequence")], 0).body("ok"),
        "done"
    );
    let paused = answered(
        "anthropic",
        [
            say("first half, ").stopping("pause_turn"),
            say("second half"),
        ],
        0,
    );
    assert_eq!(paused.body("ok"), "first half, second half");
    assert_eq!(paused.model.last().body["messages"][1]["role"], "assistant");
}

#[test]
fn a_reply_that_is_not_whole_fails_and_none_of_its_calls_run() {
    for (api, stop, cause) in [
        ("anthropic", "max_tokens", "cut off at `max_tokens`"),
        ("anthropic", "refusal", "refused to answer (cyber)"),
        (
            "anthropic",
            "model_context_window_exceeded",
            "too long for the context",
        ),
        ("anthropic", "schema_enforcement_failed", "can't be read"),
        ("openai", "length", "cut off at `max_tokens`"),
        ("openai", "content_filter", "the provider's filter"),
        ("openai", "content_filter: RECITATION", "RECITATION"),
        ("openai", "model_length", "too long for the context"),
        ("responses", "max_output_tokens", "cut off at `max_tokens`"),
        ("responses", "content_filter", "the provider's filter"),
        (
            "responses",
            "reasoning_deadline_exceeded",
            "ending in `reasoning_deadline_exceeded`",
        ),
        ("anthropic", "novel", "ending in `novel`"),
        ("openai", "novel", "ending in `novel`"),
    ] {
        let home = answered(
            api,
            [say("PARTIAL")
                .and("notify", json!({"text": "x"}))
                .costing_cents(10)
                .stopping(stop)],
            1,
        );
        assert_has(home.body("failed"), &[cause]);
        assert_lacks(home.body("failed"), &["PARTIAL"]);
        assert_eq!(home.notices().len(), 0);
        assert_eq!(home.ls("cabal/.failed").len(), 1);
    }
}

#[test]
fn a_personas_cut_output_is_neither_passed_on_nor_saved() {
    let call = tool(
        "persona",
        json!({"name": "editor", "task": "x", "save_to": "work/a.md"}),
    );
    let cut = say("PARTIAL").costing_cents(10).stopping("max_tokens");
    let home = answered(
        "anthropic",
        [call, cut.clone(), cut.clone(), cut, say("done")],
        0,
    );
    assert_has(
        &home.model.last().results[0],
        &["It failed", "[tiers.writing]"],
    );
    assert_lacks(home.model.last().all(), &["PARTIAL"]);
    assert!(!home.root.join("agents/cabal/work/a.md").exists());
}

#[test]
fn an_empty_reply_is_asked_for_again_but_not_for_ever() {
    for api in APIS {
        assert_eq!(
            answered(api, [ls(), say(" "), say("done")], 0).body("ok"),
            "done"
        );
        let mute = answered(api, [say("")], 1);
        assert_has(mute.body("failed"), &["only empty replies"]);
        assert_eq!(mute.model.count(), 3);
        let narrated = answered(api, [say("Let me look.").and("ls", json!({})), say("")], 1);
        assert_has(
            narrated.body("failed"),
            &["only empty replies", "Let me look."],
        );
    }
}

#[test]
fn unknown_blocks_and_events_are_accepted_and_go_back_intact() {
    let blocks = [
        json!({"type": "redacted_thinking", "data": "OPAQUE"}),
        json!({"type": "novel", "x": [1]}),
        json!({"type": "tool_use", "id": "t1", "name": "ls", "input": {}, "caller": "me"}),
    ];
    let mut stream: Vec<_> = (0..)
        .zip(&blocks)
        .map(|(index, block)| {
            json!({
                "type": "content_block_start",
                "index": index,
                "content_block": block,
            })
        })
        .collect();
    stream.extend([
        json!({"type": "novel_event"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        json!({"type": "message_stop"}),
    ]);
    let home = answered("anthropic", [events(&stream), say("done")], 0);
    assert_eq!(
        home.model.last().body["messages"][1]["content"],
        json!(blocks)
    );
}

#[test]
fn a_server_that_ignores_streaming_is_understood_and_its_cached_tokens_are_priced() {
    let usage = json!({
        "input_tokens": 1_000,
        "cache_read_input_tokens": 10_000,
        "cache_creation_input_tokens": 2_000,
        "output_tokens": 100,
    });
    let anthropic = json!({
        "content": [{"type": "text", "text": "done"}],
        "stop_reason": "end_turn",
        "usage": usage,
    });
    let usage = json!({
        "prompt_tokens": 13_000,
        "completion_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 10_000, "cache_write_tokens": 2_000},
    });
    let openai = json!({
        "choices": [{"message": {"content": "done", "tool_calls": []}, "finish_reason": "stop"}],
        "usage": usage,
    });
    for (api, reply) in [("anthropic", anthropic), ("openai", openai)] {
        let home = Home::speaking(api, move |_| raw(format!("\n\n{reply}")));
        home.set("tiers.judgment.model = 'local/anthropic/claude-opus-5.6'")
            .ask("cabal", "x");
        home.tick(0);
        // $4 in, $0.20 read, $5 written and $20 out, against $4 for all input.
        let cost = home.json(&["cost"]);
        assert_eq!(home.body("ok"), "done");
        assert_eq!(cost["cost_usd"], 0.018);
        assert_eq!(cost["saved_by_cache_usd"], 0.036);
    }
}

#[test]
fn geminis_calls_come_whole_without_index_or_id_and_keep_their_signatures() {
    let call = |path: &str| {
        let function = json!({"name": "read", "arguments": json!({"path": path}).to_string()});
        json!({
            "tool_calls": [
                {
                    "id": "",
                    "function": function,
                    "extra_content": {"google": {"thought_signature": path}},
                },
            ],
        })
    };
    let home = answered(
        "openai",
        [
            events(&[chunk(call("SOUL.md"), ""), chunk(call("MEMORY.md"), "stop")]),
            say("done"),
        ],
        0,
    );
    let last = home.model.last();
    assert_eq!(last.results, ["SOUL-OF-cabal\n", "MEMORY-OF-cabal\n"]);
    assert_eq!(
        last.body["messages"][2]["tool_calls"][1]["extra_content"]["google"]["thought_signature"],
        "MEMORY.md"
    );
    // The first call reported no usage, so it counts at its reservation.
    assert_eq!(home.result()["cost_usd"], 0.1002);
}

#[test]
fn openrouters_reasoning_goes_back_joined() {
    let detail = |text: &str| {
        json!({
            "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text}],
        })
    };
    let call = json!({
        "tool_calls": [{"index": 0, "id": "a", "function": {"name": "ls", "arguments": ""}}],
    });
    let home = answered(
        "openai",
        [
            events(&[
                chunk(detail("Let me "), ""),
                chunk(detail("look."), ""),
                chunk(call, "tool_calls"),
            ]),
            say("done"),
        ],
        0,
    );
    assert_eq!(
        home.model.last().body["messages"][2]["reasoning_details"],
        detail("Let me look.")["reasoning_details"]
    );
}

#[test]
fn a_local_models_untidy_calls_are_repaired() {
    let written = |arguments: Value| {
        events(&[chunk(
            json!({"tool_calls": [{"function": {"name": "read", "arguments": arguments}}]}),
            "stop",
        )])
    };
    for untidy in [
        say(
            "<think>Hmm.</think>Looking.\n<tool_call>\n{\"name\": \"read\", \"arguments\": \
             {\"path\": \"SOUL.md\"}}\n</tool_call>",
        ),
        say("<tool_call>[{'name': 'read', 'parameters': '{\"path\": \"SOUL.md\"}'}]"),
        say(
            "Hmm.\n</think>\n\n<function=read>\n<parameter=path>\nSOUL.md\n</parameter>\n</function>\n</tool_call>",
        ),
        say(
            "<tool_call>\n<function=read><parameter=path>SOUL.md</parameter></function>\n</tool_call>",
        ),
        say("<function=read>{\"path\": \"SOUL.md\"}</function>"),
        written(json!({"path": "SOUL.md"})),
        written(json!("{path: 'SOUL.md',}")),
    ] {
        let home = answered("openai", [untidy, say("<think>Got it.</think>\ndone")], 0);
        assert_eq!(home.model.last().results, ["SOUL-OF-cabal\n"]);
        assert_eq!(home.body("ok"), "done");
    }
    let truncated = answered(
        "openai",
        [written(json!("{\"path\": \"SO")), say("done")],
        0,
    );
    assert_has(
        &truncated.model.last().results[0],
        &["one whole JSON object"],
    );
}

#[test]
fn calls_beyond_repair_fail_visibly_and_quoted_ones_stay_text() {
    let broken = answered("openai", [say("<tool_call>{\"name\": \"read\", \"argu")], 1);
    assert_has(broken.body("failed"), &["tool calls that can't be read"]);
    assert_lacks(broken.body("failed"), &["<tool_call>"]);
    assert_eq!(broken.model.count(), 3);
    for quoting in [
        "Qwen writes:\n```\n<tool_call>{\"name\": \"ls\"}</tool_call>\n```",
        "Strip `</think>` and `<function=ls>` first.",
        "Its reasoning ends at </think> and the answer follows.",
    ] {
        assert_eq!(answered("openai", [say(quoting)], 0).body("ok"), quoting);
    }
}

#[test]
fn a_local_models_tags_are_repaired_in_every_format() {
    let tagged = say(
        "<think>Hmm.</think><tool_call>{\"name\": \"read\", \"arguments\": {\"path\": \
         \"SOUL.md\"}}</tool_call>",
    );
    for api in APIS {
        let home = answered(api, [tagged.clone(), say("Got it.\n</think>\n\ndone")], 0);
        assert_eq!(home.model.last().results, ["SOUL-OF-cabal\n"]);
        assert_eq!(home.body("ok"), "done");
    }
}

#[test]
fn a_stream_that_a_proxy_closed_with_no_stop_reason_is_not_an_answer() {
    let start = json!({
        "type": "content_block_start",
        "index": 0,
        "content_block": {"type": "text", "text": "1. Ba"},
    });
    assert_eq!(
        answered(
            "anthropic",
            [
                events(&[start, json!({"type": "message_stop"})]),
                say("done")
            ],
            0
        )
        .body("ok"),
        "done"
    );
}

#[test]
fn mistrals_content_in_parts_is_joined_without_its_reasoning() {
    let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]});
    let parts = events(&[
        chunk(json!({"content": [thought]}), ""),
        chunk(
            json!({"content": [{"type": "text", "text": "Do not "}]}),
            "",
        ),
        chunk(json!({"content": "delete it."}), "stop"),
    ]);
    assert_eq!(
        answered("openai", [parts], 0).body("ok"),
        "Do not delete it."
    );
}
