//! `status` and `prompt`.

use super::*;

#[test]
fn status_counts_letters_and_shows_the_oldest() {
    let home = Home::new(|_| say("done"));
    for n in 0..27 {
        home.drop_file(
            "tacitus",
            &format!("{n}.json"),
            r#"{"task": "x"}"#,
            3 * 3_600 + n,
        );
    }
    let tacitus = &home.json(&["status"])["agents"][3];
    assert_eq!(tacitus["name"], "tacitus");
    assert_eq!(tacitus["pending"], 27);
    assert_eq!(tacitus["waiting"], 0);
    assert_eq!(tacitus["failed"], 0);
    assert_eq!(tacitus["spent_today_usd"], json!(0.0));
    assert_has(home.run(&["status"], 0).out, &["3 h"]);
    assert_has(
        home.run(&["doctor"], 1).out,
        &["has waited 3 h for tacitus", "tick --all"],
    );
    let tick = home.json(&["tick", "--all"]);
    assert_eq!(tick["finished"].as_array().unwrap().len(), 27);
    assert_eq!(tick["cost_usd"], 0.0054);
    assert_eq!(
        home.json(&["status"])["agents"][3]["spent_today_usd"],
        0.0054
    );
}

#[test]
fn an_inbox_that_cannot_be_read_is_never_shown_as_empty() {
    let home = Home::new(|_| say("done"));
    home.write("shared/handoffs/cabal", "");
    assert_has(home.problems(), &["can't list", "shared/handoffs/cabal"]);
    home.tick(1);
}

#[test]
fn prompt_shows_exactly_what_is_sent() {
    let home = Home::new(|_| say("done"));
    let shown = home.json(&["--now", "2027-01-05T09:00:00Z", "prompt", "cabal"]);
    home.ask("cabal", "hi");
    home.tick_at("2027-01-05T09:00:00Z", 0);
    let call = home.model.last();
    assert_eq!(shown.text("system"), call.system.as_str());
    assert_eq!(shown.text("user"), call.user.trim_end());
    assert_eq!(
        shown["tools"][0]["parameters"],
        call.body["tools"][0]["input_schema"]
    );
    assert_has(
        home.run(&["prompt", "cabal"], 0).out,
        &["SOUL-OF-cabal", "agents/cabal/SOUL.md", "total"],
    );
}

#[test]
fn a_ledger_that_cannot_be_read_is_one_problem_and_hides_no_other() {
    let home = Home::new(|_| say("done"));
    home.write("state/ledger", "x");
    home.write("shared/handoffs/loose.json", "{}");
    assert_has(home.problems(), &["state/ledger", "loose.json"]);
}
