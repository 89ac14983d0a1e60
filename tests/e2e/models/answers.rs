//! Which of a model's words are its answer, and what becomes of a reply that was cut off.

use super::{answered, ls};
use crate::support::*;

fn noting(text: &str) -> Reply {
    say(text).and("remember", json!({"text": "likes trains"}))
}

fn writing(text: &str) -> Reply {
    say(text).and("write", json!({"path": "work/a.md", "content": "a"}))
}

#[test]
fn an_answer_outlasts_a_failed_note_and_a_long_confirmation() {
    let confirmation = format!("I have saved that.{}", " It helps next time.".repeat(9));
    let failing = say("Take the 9:15.").and("remember", json!({}));
    let home = answered("anthropic", [failing, noting(""), say(&confirmation)], 0);
    assert_eq!(home.body("ok"), format!("Take the 9:15.\n\n{confirmation}"));
}

#[test]
fn an_answer_beside_a_note_is_delivered_before_the_afterword() {
    let plan = "Take the early train, and change at the junction. ".repeat(12);
    for answer in [
        plan.trim(),
        "It's 42.",
        "Paris.",
        "Let's take the 9:15 from the main station.",
        "I should warn you that the backup disk is full.",
        "It leaves at 7:42, and I'll note that.",
        "早班火车最好。",
    ] {
        for api in APIS {
            let home = answered(api, [noting(answer), say("I have noted that too.")], 0);
            assert_eq!(
                home.body("ok"),
                format!("{answer}\n\nI have noted that too.")
            );
        }
        assert_eq!(
            answered("anthropic", [noting(answer), say("")], 0).body("ok"),
            answer
        );
    }
}

#[test]
fn a_remark_on_the_way_is_not_delivered() {
    for remark in [
        noting("Let me note that down."),
        noting("Got it. I’ll remember that you like trains."),
        noting("Saving that to my notes now."),
        noting("One moment."),
        writing("Now for the first file:"),
        writing("Hmm, that has a typo. Let me fix it."),
        say("It is probably in the archive.").and("ls", json!({})),
        say("The file now has the plan.")
            .and("write", json!({"path": "/etc/plan", "content": "x"})),
    ] {
        assert_eq!(
            answered("anthropic", [remark, say("Done.")], 0).body("ok"),
            "Done."
        );
    }
}

#[test]
fn an_answer_that_is_given_again_is_delivered_once() {
    let first = "Take the early train, and change at the junction. ".repeat(6);
    let again = "Go early, and change trains where the lines meet. ".repeat(5);
    let home = answered("anthropic", [noting(&first), say(&again)], 0);
    assert_eq!(home.body("ok"), again.trim());
}

#[test]
fn the_model_is_asked_once_about_a_long_text_beside_a_call_that_brought_news() {
    let essay = say("Take the early train. ".repeat(30)).and("ls", json!({}));
    let home = answered(
        "anthropic",
        [essay.clone(), noting(""), say("As above."), say("THE-PLAN")],
        0,
    );
    assert_eq!(home.body("ok"), "THE-PLAN");
    assert_has(home.model.last().user, &["Nobody sees text", "As above."]);

    let home = answered("anthropic", [essay, say("42")], 0);
    assert_eq!((home.body("ok").as_str(), home.model.count()), ("42", 3));
}

#[test]
fn an_alarm_beside_a_note_is_not_swallowed_by_the_silent_word_after_it() {
    let alarm = "Disk 3 of the NAS is failing.";
    let home = Home::new(in_turn([noting(alarm), say("HEARTBEAT_OK"), say(alarm)]));
    home.set("[[jobs]]\nname = 'watch'\nagent = 'cabal'\nevery = '1d'\ntask = 'Look.'");
    home.run(&["jobs", "run", "watch"], 0);
    home.tick(0);
    assert_eq!(home.notice(), alarm);
}

#[test]
fn one_reply_that_is_cut_off_or_ends_oddly_throws_no_work_away() {
    for (api, stop) in [
        ("anthropic", "max_tokens"),
        ("openai", "length"),
        ("openai", "aborted"),
        ("openai", "novel"),
        ("responses", "max_output_tokens"),
    ] {
        // A reply that has reached the cap on its tokens is a dear one.
        let cents = if stop == "aborted" { 1 } else { 10 };
        let cut = say("PARTIAL").costing_cents(cents).stopping(stop);
        let home = answered(api, [ls(), cut, say("whole")], 0);
        assert_eq!(home.body("ok"), "whole");
        let last = home.model.last();
        assert_eq!((last.serial, last.results.len()), (2, 1));
        assert_lacks(last.body.to_string(), &["PARTIAL"]);
    }
}

#[test]
fn a_reply_that_ends_far_below_max_tokens_has_filled_the_context() {
    for (api, stop) in [
        ("anthropic", "max_tokens"),
        ("openai", "length"),
        ("openai", "model_length"),
    ] {
        let cut = say("PARTIAL").stopping(stop);
        let home = answered(api, [ls(), cut, say("THE-SUMMARY"), say("whole")], 0);
        assert_eq!(home.body("ok"), "whole");
        assert_has(home.model.last().user, &["THE-SUMMARY"]);
    }
}
