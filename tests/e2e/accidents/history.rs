//! Homes with a long past.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

const MONDAY: &str = "2027-01-04T10:00:00Z";
const TUESDAY: &str = "2027-01-05T10:00:00Z";
const LEDGER: &str = "state/ledger/2027-01-04.jsonl";
const SUMMARY: &str = "state/cache/spend/2027-01-04.jsonl";

/// A home in which two calls on Monday have cost $0.0002 each.
fn home_with_a_past() -> Home {
    let home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    home.ask("precog", "x");
    home.tick_at(MONDAY, 0);
    home
}

fn cost(home: &Home) -> Value {
    home.json(&["--now", TUESDAY, "cost"])
}

/// Asks for the cost until Monday's summary has been made afresh, and returns its file.
fn summarise(home: &Home) -> PathBuf {
    let summary = home.root.join(SUMMARY);
    let _ = fs::remove_file(&summary);
    until("the summary", || {
        cost(home);
        summary.exists()
    });
    summary
}

/// Puts results that are numbered from 0, the oldest, in the owner's inbox.
fn leave_unread(home: &Home, letters: u64) {
    for number in 0..letters {
        let id = ulid::Ulid(number.into());
        let letter =
            json!({"kind": "result", "from": "cabal", "body": format!("LETTER-{number}.")});
        let name = format!("{id}.result-from-cabal.json");
        home.drop_file("user", &name, letter.to_string(), 10 * (letters - number));
    }
}

fn numbers_in(text: &str) -> Vec<u64> {
    let marked = text.split("LETTER-").skip(1);
    marked
        .map(|rest| rest.split('.').next().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn a_days_summary_stands_in_for_its_ledger_and_says_the_same() {
    let home = home_with_a_past();
    let from_ledger = cost(&home);
    assert_eq!(from_ledger["cost_usd"], 0.0004);
    assert_eq!(from_ledger["threads"], 2);
    let summary = summarise(&home);
    assert_eq!(cost(&home), from_ledger);

    // Only a report that reads the summary can get this figure.
    let text = home.read(SUMMARY);
    fs::write(&summary, text.replace("\"calls\":1", "\"calls\":7")).unwrap();
    assert_eq!(cost(&home)["calls"], 14);

    let first_line = text.lines().next().unwrap();
    for spoilt in ["", "{", first_line, &text.replace("\"v\":1", "\"v\":99")] {
        fs::write(&summary, spoilt).unwrap();
        assert_eq!(cost(&home), from_ledger, "{spoilt}");
    }
}

#[test]
fn a_ledger_that_is_edited_or_replaced_is_believed_and_one_that_is_deleted_is_not() {
    let home = home_with_a_past();
    let ledger = home.root.join(LEDGER);
    let text = home.read(LEDGER);

    // This edit keeps the file's inode, length and time.
    summarise(&home);
    let modified = ledger.metadata().unwrap().modified().unwrap();
    fs::write(&ledger, text.replace("0.0002", "0.0009")).unwrap();
    fs::File::open(&ledger)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(cost(&home)["cost_usd"], 0.0018);

    summarise(&home);
    fs::rename(home.write("saved", &text), &ledger).unwrap();
    let status = home.json(&["--now", MONDAY, "status"]);
    assert_eq!(status["spent_today_usd"], 0.0004);

    summarise(&home);
    fs::write(&ledger, format!("{text}nonsense\n")).unwrap();
    assert_has(cost(&home)["problems"].to_string(), &["line 5 of"]);

    fs::remove_file(&ledger).unwrap();
    assert_eq!(cost(&home)["calls"], 2);
    fs::remove_dir_all(home.root.join("state/cache/spares")).unwrap();
    assert_eq!(cost(&home)["calls"], 0);
}

#[test]
fn a_tick_sums_up_yesterday_and_a_report_needs_no_cache_and_no_lock() {
    let home = home_with_a_past();
    let _ = fs::remove_dir_all(home.root.join("state/cache"));
    until("the summary", || {
        home.tick_at(TUESDAY, 0);
        home.root.join(SUMMARY).exists()
    });

    fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    home.write(
        "state/cache",
        "a file in the way, so that nothing can be kept",
    );
    let ledgers = fs::File::open(home.root.join("state/ledger")).unwrap();
    ledgers.lock().unwrap();
    let report = home.run(&["--now", TUESDAY, "cost"], 0);
    assert_has(report.out, &["$0.0004 for 2 model calls"]);
    assert_eq!(report.err, "");
}

#[test]
fn a_thread_that_took_two_days_has_one_row() {
    let home = home_with_a_past();
    let next_day = home.read(LEDGER).replace("2027-01-04", "2027-01-05");
    home.write("state/ledger/2027-01-05.jsonl", next_day);
    let cost = cost(&home);
    let rows = cost["by_thread"].as_array().unwrap();
    let calls: Vec<_> = rows.iter().map(|row| &row["calls"]).collect();
    assert_eq!(calls, [2, 2]);
}

#[test]
fn inbox_shows_the_newest_page_and_says_what_is_left() {
    let home = Home::new(|_| say("done"));
    leave_unread(&home, 120);
    let first = home.run(&["inbox"], 0).out;
    assert_eq!(numbers_in(&first), Vec::from_iter(70..120));
    assert_has(first, &["50 of 120 letters", "--page 2"]);
    let last = home.run(&["inbox", "--page", "3"], 0).out;
    assert_eq!(numbers_in(&last), Vec::from_iter(0..20));
    assert_lacks(last, &["--page"]);
    assert_has(
        home.run(&["inbox", "--page", "4"], 0).out,
        &["120 letters, and no page 4"],
    );

    for (args, numbers) in [
        (["inbox", "--all"].as_slice(), 0..120),
        (&["inbox", "--json"], 0..120),
        (&["inbox", "--json", "--page", "2"], 20..70),
        (&["inbox", "--json", "--limit", "3"], 117..120),
    ] {
        assert_eq!(numbers_in(&home.run(args, 0).out), Vec::from_iter(numbers));
    }
    home.run(&["inbox", "--page", "0"], 2);
}

#[test]
fn ack_archives_only_what_it_has_shown() {
    let home = Home::new(|_| say("done"));
    leave_unread(&home, 120);
    let first = home.run(&["inbox", "--ack"], 0).out;
    assert_eq!(numbers_in(&first), Vec::from_iter(70..120));
    assert_has(first, &["Run this again"]);
    assert_eq!(home.ls("user").len(), 70);

    let rest = home.json(&["inbox", "--ack"]).to_string();
    assert_eq!(numbers_in(&rest), Vec::from_iter(0..70));
    assert_eq!(home.ls("user").len(), 0);
}

#[test]
fn status_counts_the_unread_and_finds_a_stray_among_them() {
    let home = Home::new(|_| say("done"));
    leave_unread(&home, 30);
    home.drop("user", json!({"task": "x"}));
    let leftover = format!("{}.result-from-cabal.json.tmp", ulid::Ulid(99));
    home.drop_file("user", &leftover, "", 0);
    assert_eq!(home.json(&["status"])["unread"], 31);
    assert_has(home.problems(), &["holds 1 request"]);
}

#[test]
fn reading_works_while_the_settings_are_wrong() {
    let home = Home::new(|call| match call.who() {
        "cabal" => tool("write", json!({"path": "work/x", "content": "x"})),
        _ => say("THE-ANSWER"),
    });
    let served = Served::start(&home, "defaults.tools.write = 'ask'");
    home.ask("precog", "x");
    home.ask("cabal", "x");
    until("both are through", || home.ls("user").len() == 2);
    home.write("state/channels/phone.json", "{}");
    home.drop(
        "phone",
        json!({"kind": "result", "conversation": "phone:1", "body": "x"}),
    );
    home.write("agents/cabal/memory/pets.md", "A quokka lives here.");
    home.write("orchestrator.toml", "timezone = 'Asia/Tokyo'\n[budgte");
    // The server began its day by the real clock, and that day must be over before another shows.
    let day = chrono::Utc::now().date_naive() + chrono::Days::new(2);
    let evening = format!("{day}T20:00:00Z");
    let day_in_tokyo = format!("to {}", day + chrono::Days::new(1));

    for (args, shown) in [
        (["inbox"].as_slice(), "THE-ANSWER"),
        (&["approvals"], "cabal asks"),
        (&["trace", "last"], "1 model call"),
        (&["memory", "search", "quokka"], "A quokka"),
        (
            &["memory", "history", "--agent", "cabal"],
            "No agent has changed",
        ),
        (&["cost"], "2 model calls"),
        (&["--now", &evening, "cost"], &day_in_tokyo),
    ] {
        let ran = home.run(args, 0);
        assert_has(ran.out, &[shown]);
        assert_has(ran.err, &["orchestrator.toml, line 2"]);
    }

    let words = home.run(&["status"], 2).out;
    assert_has(&words, &["orchestrator.toml, line 2", "1 thing to approve"]);
    assert_lacks(&words, &["$20", "heartbeat", "channel that has gone"]);
    let status = home.run(&["status", "--json"], 2).json();
    assert_eq!(
        status["problems"].as_array().unwrap().len(),
        1,
        "{status:#}"
    );
    assert_eq!(status["day_cap_usd"], Value::Null);
    home.run(&["tick", "--all"], 2);

    until("the server names the fault", || {
        let status = served.get("/api/v1/status").json();
        status["problems"][0]
            .to_string()
            .contains("orchestrator.toml, line 2")
    });
    assert_lacks(
        served.get("/metrics").body,
        &["\norchestrator_problems 0\n"],
    );
    for (path, shown) in [
        ("/", "orchestrator.toml, line 2"),
        ("/inbox", "THE-ANSWER"),
        ("/approvals", "work/x"),
        ("/spend", "precog"),
    ] {
        assert_has(served.get(path).body, &[shown]);
    }
}
