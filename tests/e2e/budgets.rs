//! Money has a ceiling. In a test home every call reserves $0.10.

use crate::support::*;

const MONDAY: &str = "2027-01-04T12:00:00Z";
const TUESDAY: &str = "2027-01-05T12:00:00Z";

/// A script that never finishes, and never repeats a call.
fn busy(call: &Call) -> Reply {
    tool("ls", json!({"path": format!("work/{}", call.serial)})).costing_cents(10)
}

#[test]
fn the_days_cap_holds_across_processes_and_lifts_at_the_owners_midnight() {
    let home = Home::new(|_| say("done").costing_cents(10));
    home.set("timezone = 'Asia/Tokyo'\nbudget.day = 0.55");
    for n in 0..8 {
        home.ask(AGENTS[n % 4], "x");
    }
    let mut ticks = AGENTS.map(|agent| {
        Running(
            home.command(&["--now", MONDAY, "tick", agent])
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap(),
        )
    });
    assert!(ticks.iter_mut().all(|tick| tick.code().is_some()));
    home.tick_at("2027-01-04T14:59:00Z", 1);
    assert_eq!(home.model.count(), 5);
    assert_eq!(home.results().len(), 5);
    assert_has(
        home.notice(),
        &["the team's cap of $0.55 for 2027-01-04", "raise `day`"],
    );
    assert_has(
        home.run(&["--now", MONDAY, "status"], 1).out,
        &["$0.50 of $0.55", "the team's cap"],
    );
    home.run(&["--now", "2027-01-04T15:00:00Z", "status"], 0);
    home.tick_at("2027-01-04T15:00:00Z", 0);
    assert_eq!(home.results().len(), 8);
    assert!(
        home.model
            .calls()
            .iter()
            .all(|call| call.body["max_tokens"] == 10_000)
    );
}

#[test]
fn a_call_that_is_only_crowded_out_waits_for_the_others() {
    let home = Home::new(|_| say("done"));
    home.set("budget.day = 0.15");
    for agent in AGENTS {
        home.ask(agent, "x");
    }
    home.tick(0);
    assert_eq!(home.results().len(), 4);
    assert_eq!(home.notices().len(), 0);
}

#[test]
fn one_agents_cap_stops_no_other_and_its_mail_stays_queued() {
    let home = Home::new(|_| say("done").costing_cents(10));
    home.set("budget.agent_day = 0.2");
    for _ in 0..4 {
        home.ask("cabal", "x");
    }
    home.tick_at(MONDAY, 1);
    home.ask("precog", "x");
    home.tick_at(MONDAY, 1);
    assert_eq!(home.model.speakers().join(" "), "cabal cabal precog");
    assert_eq!(home.ls("cabal").len(), 2);
    assert_has(home.notice(), &["cabal's cap of $0.20"]);
}

#[test]
fn personas_count_and_go_on_where_they_stopped() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => (0..5)
            .fold(say(""), |reply, n| {
                reply.and(
                    "persona",
                    json!({"name": "editor", "task": format!("part {n}")}),
                )
            })
            .costing_cents(10),
        _ => say("done").costing_cents(10),
    });
    home.set("budget.day = 0.4").ask("cabal", "x");
    home.tick_at(MONDAY, 1);
    assert_eq!(home.model.count(), 4);
    home.tick_at(TUESDAY, 0);
    assert_eq!(home.model.count(), 7);
    assert_eq!(home.result()["cost_usd"], 0.7);
}

#[test]
fn a_thread_waits_for_extend_whatever_the_day_and_agent() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) if call.user.contains("LONG") => handoff("precog", "x").costing_cents(10),
        ("precog", ..3) => busy(call),
        _ => say("done").costing_cents(10),
    });
    home.set("budget.thread = 0.35")
        .drop("cabal", json!({"id": "long", "task": "LONG"}));
    home.tick_at(MONDAY, 1);
    home.ask("cabal", "short");
    home.tick_at(TUESDAY, 1);
    assert_eq!(home.model.count(), 4);
    assert_eq!(home.results().len(), 1);
    let thread = home.letters("user", "notice")[0].text("thread").to_owned();
    assert_has(home.notice(), &[&format!("orchestrator extend {thread}")]);
    assert_eq!(
        home.json(&["extend", "long"]),
        json!({"thread": thread, "cap_usd": 0.7})
    );
    assert_eq!(home.problems_at(TUESDAY), "");
    home.tick_at(TUESDAY, 0);
    assert_eq!(home.model.count(), 7);
    assert_eq!(home.results().len(), 2);
}

#[test]
fn extend_makes_no_promise_for_a_call_that_still_does_not_fit() {
    let home = Home::new(|_| say("done"));
    home.set("budget.thread = 0.001")
        .drop("cabal", json!({"id": "dear", "task": "x"}));
    home.tick(1);
    assert_has(
        home.run(&["extend", "dear"], 0).out,
        &["If its next call fits"],
    );
    home.tick(1);
    assert_has(home.problems(), &["one call could cost", "raise `thread`"]);
}

#[test]
fn the_default_caps_stop_a_model_that_always_finds_more_to_do() {
    let home = Home::new(|call| busy(call).costing_cents(100));
    home.set("tiers.judgment.max_tokens = 100000")
        .ask("cabal", "x");
    home.tick_at(MONDAY, 1);
    assert_eq!(home.model.count(), 8);
}

#[test]
fn zero_means_zero_and_only_what_is_free_fits() {
    let home = Home::new(|_| say("done"));
    home.set("budget.day = 0\ntiers.light.model = 'local/own'\nproviders.local.free = true")
        .ask("cabal", "x");
    home.drop("cabal", json!({"persona": "formatter", "task": "x"}));
    assert_has(home.tick(1), &["one call could cost $0.10", "max_tokens"]);
    assert_eq!(home.model.speakers(), ["formatter"]);
    assert_has(
        home.run(&["doctor"], 1).out,
        &["no call on the judgment tier fits"],
    );
}

#[test]
fn the_prompt_is_reserved_too_and_a_huge_letter_holds_only_itself() {
    let home = Home::new(|_| say("done"));
    home.set("budget.day = 1\nprices.'local/big'.input = 10");
    // Each fits the day alone, though not with the hour's cache, and costs about $0.15.
    for _ in 0..2 {
        home.ask("cabal", &"x".repeat(55_000));
    }
    home.ask("cabal", "small");
    home.tick(1);
    assert_eq!(home.model.count(), 2);
    assert_eq!(home.ls("cabal").len(), 1);
}

#[test]
fn a_call_that_a_crash_cut_off_is_booked_at_its_reservation() {
    let home = Home::new(|_| Reply::Silent);
    home.set("budget.thread = 0.15").ask("cabal", "x");
    let tick = home.start_tick();
    until("the call", || home.model.count() == 1);
    drop(tick);
    assert_has(home.tick(1), &["could go over the cap of $0.15"]);
    let cost = home.json(&["cost"]);
    assert_eq!(home.model.count(), 1);
    assert_eq!(cost["cost_usd"], 0.1);
    assert_eq!(cost["unsettled_usd"], 0.1);
}

#[test]
fn a_model_without_a_price_counts_at_the_dearest() {
    let home = Home::new(|_| say("done").costing_cents(1));
    home.set("tiers.judgment.model = 'local/mystery'")
        .ask("cabal", "x");
    assert_has(home.tick(0), &["no price is known for local/mystery"]);
    let cost = home.json(&["cost"]);
    let expected = (cost["tokens"]["input"].as_f64().unwrap() * 10.0 + 1_000.0 * 50.0) / 1e6;
    assert!(
        (cost["cost_usd"].as_f64().unwrap() - expected).abs() < 1e-9,
        "{cost}"
    );
}

#[test]
fn cost_breaks_spend_down_and_shows_what_cheaper_tiers_saved() {
    let home = Home::new(|call| {
        if call.who() == "cabal" && call.step == 0 {
            persona("formatter", "x")
        } else {
            say("done")
        }
        .costing_cents(1)
    });
    home.set("prices.'local/small'.output = 1")
        .ask("cabal", "x");
    home.tick_at(MONDAY, 0);
    home.ask("precog", "x");
    home.tick_at(TUESDAY, 0);
    let cost = home.json(&["--now", TUESDAY, "cost"]);
    let rows = |by: &str| {
        cost[by]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row["name"], row["cost_usd"]]))
            .collect::<Value>()
    };
    assert_eq!(
        rows("by_day"),
        json!([["2027-01-04", 0.021], ["2027-01-05", 0.01]])
    );
    assert_eq!(
        rows("by_agent"),
        json!([["cabal", 0.021], ["precog", 0.01]])
    );
    assert_eq!(
        rows("by_tier"),
        json!([["judgment", 0.03], ["light", 0.001]])
    );
    assert_eq!(
        rows("by_thread")[0],
        json!([home.results()[0]["thread"], 0.021])
    );
    assert_has(
        home.run(&["--now", TUESDAY, "cost"], 0).out,
        &["$0.0310 for 4 model calls", "cheaper tiers $0.0090"],
    );
    assert_eq!(
        home.json(&["--now", TUESDAY, "cost", "--days", "1"])["cost_usd"],
        0.01
    );
}

#[test]
fn a_damaged_ledger_line_is_reported_and_the_rest_still_counts() {
    let home = Home::new(|_| say("done").costing_cents(10));
    home.set("budget.day = 0.15").ask("cabal", "x");
    home.tick_at(MONDAY, 0);
    let ledger = "state/ledger/2027-01-04.jsonl";
    home.write(ledger, format!("oops\n{}{{\"torn", home.read(ledger)));
    home.ask("cabal", "x");
    home.tick_at(MONDAY, 1);
    assert_eq!(home.model.count(), 1);
    assert_has(
        home.run(&["--now", MONDAY, "status"], 1).out,
        &["line 1 of", ledger],
    );
}
