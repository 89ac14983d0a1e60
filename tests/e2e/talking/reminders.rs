//! `later` and `reminders`.

use super::*;

/// Has an agent make these calls of `later` on Monday morning, and returns their outcomes.
fn later(home: &Home, agent: &str, calls: &[Value]) -> Vec<String> {
    let first = calls
        .iter()
        .fold(say(""), |reply, call| reply.and("later", call.clone()));
    home.model.script(steps([first, say("THE RESULT")]));
    home.ask(agent, "THE REQUEST");
    home.tick_at(MONDAY, 0);
    home.model.last().results
}

fn quiet_home() -> Home {
    home(|_| say("unused"))
}

#[test]
fn a_reminder_reaches_the_owner_once_with_no_approval_and_no_model_call() {
    let home = quiet_home();
    home.set("timezone = 'Europe/Berlin'\ndefaults.heartbeat = 'off'");
    let settings = home.read("orchestrator.toml");
    let calls = [
        json!({"at": "2027-01-05 09:00", "text": "Renew the domain"}),
        json!({"after": "1 hour", "to": "owner", "text": "Check the oven"}),
    ];
    assert_has(&later(&home, "cabal", &calls)[0], &["2027-01-05 09:00"]);
    let waiting = listed(&home, "reminders");
    assert_eq!(
        ["at", "from", "to", "text"].map(|field| waiting[1].text(field)),
        ["2027-01-05T08:00:00Z", "cabal", "user", "Renew the domain"]
    );

    home.tick_at(&after(MONDAY, 59), 0);
    assert_eq!(home.notices(), [""; 0]);
    home.tick_at(&after(MONDAY, 61), 0);
    assert_eq!(home.notice(), "Reminder: Check the oven");
    for days in [20, 21] {
        home.tick_at(&after(MONDAY, days * 24 * 60), 0);
        assert_eq!(home.notices().len(), 2);
    }
    assert_eq!(home.model.count(), 2);
    assert_eq!(home.read("orchestrator.toml"), settings);
}

#[test]
fn serve_wakes_for_a_reminder() {
    let home = home(steps([
        tool("later", json!({"after": "2s", "text": "Tea"})),
        say("done"),
    ]));
    let _server = home.serve();
    home.ask("cabal", "x");
    until("it comes", || home.notices() == ["Reminder: Tea"]);
}

#[test]
fn a_reminder_to_an_agent_continues_the_thread_with_its_request_and_result() {
    for (to, who) in [("self", "cabal"), ("Precog", "precog")] {
        let home = quiet_home();
        let call = json!({"after": "2d", "to": to, "text": "LOOK AGAIN"});
        later(&home, "cabal", &[call]);
        home.model.script(|_| say("ALL WELL"));
        home.tick_at(&after(MONDAY, 2 * 24 * 60 + 1), 0);
        let woken = home.model.last();
        assert_eq!(woken.who(), who);
        assert_has(woken.user, &["LOOK AGAIN", "THE REQUEST", "THE RESULT"]);
        let notices = home.letters("user", "notice");
        assert_eq!(notices[0]["body"], "ALL WELL");
        assert_eq!(notices[0]["thread"], home.result()["thread"]);
    }
}

#[test]
fn an_agent_that_wakes_itself_again_and_again_meets_its_threads_caps() {
    for cap in ["budget.thread = 0.35", "limits.letters = 3"] {
        let again = json!({"after": "1d", "to": "self", "text": "again"});
        let home = home(steps([tool("later", again).costing_cents(9), say("set")]));
        home.set(&format!("{SETTINGS}\n{cap}")).ask("cabal", "x");
        for day in 0..12 {
            let now = after(MONDAY, day * (24 * 60 + 1));
            run(&mut home.command(&["--now", &now, "tick", "--all"]));
        }
        assert!(home.model.count() <= 8, "{cap}: {}", home.model.count());
        assert_eq!(listed(&home, "reminders").len(), 0);
    }
}

#[test]
fn an_agent_cant_lay_out_a_schedule_in_one_go() {
    let home = quiet_home();
    let calls: Vec<_> = (1..=5)
        .map(|day| json!({"after": format!("{day}d"), "to": "self", "text": format!("day {day}")}))
        .collect();
    assert_has(&later(&home, "cabal", &calls)[4], &["`propose` a job"]);
    assert_eq!(listed(&home, "reminders").len(), 3);
}

#[test]
fn a_time_that_has_passed_or_cant_be_read_gets_the_form_and_the_present_time() {
    let home = quiet_home();
    let calls = [
        json!({"at": "2027-01-03T09:00", "text": "x"}),
        json!({"at": "next Tuesday", "text": "x"}),
        json!({"after": "-5m", "text": "x"}),
        json!({"after": "500 years", "text": "x"}),
        json!({"text": "x"}),
    ];
    for said in later(&home, "cabal", &calls) {
        assert_has(
            said,
            &["2027-01-05T09:00", "90m", "Monday 2027-01-04 09:00"],
        );
    }
    assert_eq!(listed(&home, "reminders").len(), 0);
}

#[test]
fn an_agent_lists_moves_and_cancels_its_own_and_nobody_elses() {
    let home = quiet_home();
    let calls = ["1h", "2h"].map(|wait| json!({"after": wait, "text": format!("in {wait}")}));
    later(&home, "cabal", &calls);
    let waiting = listed(&home, "reminders");
    let changes = [
        json!({"cancel": waiting[0]["id"]}),
        json!({"move": waiting[1]["id"], "at": "2027-02-01T10:00"}),
        json!({}),
    ];
    let said = later(&home, "precog", &changes);
    assert_has(&said[0], &["another agent's"]);
    assert_eq!(said[2], "You have no reminders.");
    assert_eq!(listed(&home, "reminders"), waiting);

    let said = later(&home, "cabal", &changes);
    assert_has(&said[2], &["2027-02-01 10:00", "in 2h"]);
    assert_lacks(&said[2], &["in 1h"]);
}

#[test]
fn the_owner_moves_and_cancels_them_and_cancelling_a_thread_ends_its_own() {
    let home = quiet_home();
    let calls =
        ["900d", "901d", "902d"].map(|wait| ("later", json!({"after": wait, "text": wait})));
    home.begin("cabal", &calls);
    let waiting = listed(&home, "reminders");
    let id = |place: usize| waiting[place].text("id");
    home.run(&["reminders", "cancel", id(0)], 0);
    home.run(&["reminders", "cancel", id(0)], 2);
    let wrong = home.run(&["reminders", "move", id(1), "whenever"], 2);
    assert_has(wrong.err, &["Write a time like"]);
    let day = (chrono::Utc::now().date_naive() + chrono::Days::new(2_000)).to_string();
    home.run(&["reminders", "move", id(1), &day, "08:00"], 0);
    assert_eq!(
        listed(&home, "reminders")[1]["at"],
        format!("{day}T08:00:00Z")
    );

    home.run(&["reminders", "move", id(1), "6pm"], 0);
    assert_eq!(
        listed(&home, "reminders")[1]["at"],
        format!("{day}T18:00:00Z")
    );

    let served = Served::start(&home, SETTINGS);
    let route = format!("/api/v1/reminders/{}", id(1));
    let time = json!({"at": format!("{day}T07:00:00Z")});
    served.post(&format!("{route}/move"), &time).is(200);
    assert_eq!(served.get("/api/v1/reminders").json()[1]["at"], time["at"]);
    served.post(&format!("{route}/cancel"), "").is(200);

    let cancelled = home.run(&["cancel", home.result().text("thread")], 0);
    assert_has(cancelled.out, &["1 reminder"]);
    assert_eq!(listed(&home, "reminders").len(), 0);
}

#[test]
fn a_backup_holds_the_reminders() {
    let home = quiet_home();
    later(&home, "cabal", &[json!({"after": "900d", "text": "x"})]);
    let archive = home.outside.path().join("backup.tar.gz");
    let archive = archive.to_str().unwrap();
    let waiting = listed(&home, "reminders");
    home.run(&["backup", archive], 0);
    std::fs::remove_dir_all(&home.root).unwrap();
    home.run(&["restore", archive], 0);
    assert_eq!(listed(&home, "reminders"), waiting);
}
