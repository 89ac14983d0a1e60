//! A server that cuts a long prompt, and shows it only in its count of tokens.

use super::counted;
use crate::support::*;

const TRUNCATES: &str = "providers.local.truncates = true";

#[test]
fn a_first_prompt_that_was_cut_is_not_answered_as_if_whole() {
    for count in [4_096, 2_051] {
        let usage = json!({"prompt_tokens": count, "completion_tokens": 2});
        let home = Home::speaking("openai", in_turn([counted("a guess", usage)]));
        home.set(TRUNCATES)
            .ask("cabal", &"Some words of a long letter. ".repeat(500));
        home.tick(1);
        let cause = format!("cut the prompt to {count} tokens");
        assert_has(home.body("failed"), &["larger context", &cause]);
        assert_eq!(home.result()["cost_usd"], 0.00002);
    }
}

#[test]
fn a_count_that_fails_to_grow_leads_to_a_summary() {
    let home = Home::speaking("openai", |call| match (call.who(), call.step) {
        ("nobody", _) => say("THE-SUMMARY"),
        _ if call.user.contains("THE-SUMMARY") => say("done"),
        (_, 0) => tool("read", json!({"path": "work/long"})),
        // The task and the file have gone, and all else is there.
        _ => {
            let kept = call.body.to_string().len() - call.results[0].len();
            counted(
                "What can I do?",
                json!({"prompt_tokens": kept / 4, "completion_tokens": 5}),
            )
        }
    });
    home.write(
        "agents/cabal/work/long",
        "Some words of a file. ".repeat(200),
    );
    home.set(TRUNCATES).ask("cabal", "x");
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
}

#[test]
fn text_that_takes_few_tokens_is_not_taken_for_cut() {
    let table = format!("| a{} | {} |\n", " ".repeat(200), "-".repeat(200)).repeat(100);
    let usage = json!({"prompt_tokens": 2_900, "completion_tokens": 2});
    let home = Home::speaking("openai", in_turn([counted("done", usage)]));
    home.set(TRUNCATES).ask("cabal", &table);
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
}

#[test]
fn a_prompt_of_figures_that_was_cut_to_half_is_noticed() {
    let usage = json!({"prompt_tokens": 4_099, "completion_tokens": 2});
    let home = Home::speaking("openai", in_turn([counted("a guess", usage)]));
    home.set(TRUNCATES)
        .ask("cabal", &"2027-01-05,1234.56,99817\n".repeat(300));
    home.tick(1);
    assert_has(home.body("failed"), &["cut the prompt to 4099 tokens"]);
}
