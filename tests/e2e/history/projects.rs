//! A project's way through its checklist.

use super::*;

pub const PLAN: &str = "shared/projects/novel.md";

pub fn plan(front_matter: &str, items: &str) -> String {
    format!("---\nagent: daedalus\n{front_matter}\n---\n# The novel\n\nTHE-GOAL\n\n{items}")
}

pub const THREE: &str = "- [ ] ONE\n- [ ] TWO\n- [ ] THREE\n";

/// The first line of each step that the model has been given.
pub fn steps_given(home: &Home) -> Vec<String> {
    let openings = home.model.calls().into_iter().filter(|call| call.step == 0);
    openings
        .map(|call| call.user.split("\n\n").nth(1).unwrap().to_owned())
        .collect()
}

pub fn outcome(call: &Call) -> Reply {
    say(format!("OUTCOME-{}", call.serial + 1))
}

#[track_caller]
fn standing(home: &Home, now: &str) -> Value {
    home.json(&["--now", now, "projects"])[0].clone()
}

fn day(day: u32) -> String {
    format!("2027-01-{day:02}T12:00:00Z")
}

#[test]
fn each_item_is_a_thread_that_knows_the_goal_and_the_outcomes_and_then_nothing_is_spent() {
    let home = quiet(|call| outcome(call).costing_cents(1));
    home.write(PLAN, plan("", THREE));
    home.tick(0);
    assert_eq!(steps_given(&home), ["ONE", "TWO", "THREE"]);
    assert_has(
        home.model.last().user,
        &["THE-GOAL", "OUTCOME-1", "OUTCOME-2"],
    );
    assert_eq!(home.read(PLAN), plan("", &THREE.replace("[ ]", "[x]")));
    assert_has(
        home.notice(),
        &["`novel` is done", "OUTCOME-1", "OUTCOME-3"],
    );
    let mut row = home.json(&["projects"])[0].clone();
    row["thread"].take();
    let expected = json!({
        "name": "novel", "agent": "daedalus", "status": "done", "done": 3, "steps": 3,
        "cost_usd": 0.03, "budget_usd": 20.0, "next": null, "why": null, "thread": null,
    });
    assert_eq!(row, expected);

    home.tick(0);
    assert_eq!((home.model.count(), home.notices().len()), (3, 1));
    home.write(PLAN, home.read(PLAN) + "- [ ] FOUR\n");
    home.tick(0);
    assert_has(home.model.last().user, &["FOUR", "OUTCOME-3"]);
}

#[test]
fn one_pass_takes_one_step() {
    let home = quiet(outcome);
    home.write(PLAN, plan("", THREE));
    home.run(&["tick", "--all", "--once"], 0);
    assert_eq!(steps_given(&home), ["ONE"]);

    // The next step's letter waits in the inbox, and follows the plan until it is taken.
    home.write(PLAN, home.read(PLAN).replace("TWO", "SECOND"));
    home.run(&["tick", "--all", "--once"], 0);
    assert_eq!(steps_given(&home), ["ONE", "SECOND"]);
    std::fs::remove_file(home.root.join(PLAN)).unwrap();
    home.tick(0);
    assert_eq!(home.model.count(), 2);
}

#[test]
fn the_budget_covers_handoffs_on_every_day_and_can_be_granted_again() {
    let home = quiet(|call| match (call.who(), call.step) {
        ("daedalus", 0) => handoff("precog", "x").costing_cents(10),
        _ => say("done").costing_cents(10),
    });
    home.write(PLAN, plan("budget: $0.45\npace: 1d", THREE));
    home.tick_at(&day(4), 0);
    home.tick_at(&day(6), 1);
    home.tick_at(&day(8), 1);
    assert_eq!(home.model.count(), 4);
    assert_has(
        home.notice(),
        &[
            "$0.45 that the project `novel` may spend",
            "orchestrator extend novel",
        ],
    );
    let held = standing(&home, &day(8));
    assert_eq!(
        (held.text("status"), &held["cost_usd"]),
        ("held", &json!(0.4))
    );

    home.run(&["--now", &day(9), "extend", "novel"], 0);
    home.tick_at(&day(9), 0);
    assert_eq!(home.model.count(), 9);
    assert_eq!(standing(&home, &day(9))["status"], "done");
}

#[test]
fn a_review_waits_as_long_as_it_takes_and_its_answer_reaches_the_next_step() {
    let home = quiet(outcome);
    home.write(
        PLAN,
        plan(
            "pace: daily",
            "- [ ] ONE\n- [ ] TWO **(Review)**\n- [ ] THREE\n",
        ),
    );
    home.tick_at(&day(4), 0);
    home.tick_at("2027-01-05T11:00:00Z", 0);
    assert_has(
        standing(&home, "2027-01-05T11:00:00Z").text("why"),
        &["starts at 2027-01-05 12:00"],
    );
    assert_has(
        home.tick_at(&day(6), 0),
        &["Waiting for you", "orchestrator answer"],
    );
    assert_has(
        home.notice(),
        &["review “TWO”", "OUTCOME-2", "It waits until you do"],
    );
    home.tick_at(&day(30), 0);
    assert_eq!(
        (home.model.count(), standing(&home, &day(30)).text("status")),
        (2, "waiting")
    );

    let question = home.json(&["--now", &day(30), "questions"])[0]
        .text("id")
        .to_owned();
    home.run(
        &["--now", &day(30), "answer", &question, "No, make it DARKER"],
        0,
    );
    home.tick_at(&day(30), 0);
    assert_has(
        home.model.last().user,
        &["THREE", "Act on this first: No, make it DARKER"],
    );
}

#[test]
fn the_owner_can_stop_a_project_at_a_review_or_at_any_time() {
    for answer in [
        ["answer", "Stop."],
        ["answer", "2"],
        ["deny", "not like this"],
    ] {
        let home = quiet(outcome);
        home.write(PLAN, plan("", "- [ ] ONE (review)\n- [ ] TWO\n"));
        home.tick(0);
        home.run(
            &[
                answer[0],
                home.json(&["questions"])[0].text("id"),
                answer[1],
            ],
            0,
        );
        home.tick(0);
        assert_eq!(home.json(&["projects"])[0]["status"], "held", "{answer:?}");
        assert_has(home.notice(), &["orchestrator resume novel"]);
        assert_has(home.run(&["resume"], 0).out, &["`novel` is still paused"]);

        home.run(&["resume", "novel"], 0);
        home.run(&["pause", "Novel"], 0);
        home.tick(0);
        assert_eq!(home.model.count(), 1);
        home.run(&["resume", "novel"], 0);
        home.tick(0);
        assert_eq!(steps_given(&home), ["ONE", "TWO"]);
    }
}

#[test]
fn a_failed_item_holds_the_project_until_it_is_retried_or_the_plan_changes() {
    let failing = || {
        let home = quiet(|call| match (call.user.contains("\n\nTWO\n"), call.step) {
            (true, 0) => write("work/half.md", "x"),
            (true, _) => say("**BLOCKED:** the outline is MISSING"),
            (false, _) => say("done"),
        });
        home.write(PLAN, plan("", THREE));
        home.tick(1);
        home.tick(0);
        assert_eq!(steps_given(&home), ["ONE", "TWO"]);
        assert_has(
            home.notice(),
            &[
                "`novel` is held",
                "“TWO” failed",
                "MISSING",
                "orchestrator retry",
            ],
        );
        assert_eq!(home.json(&["projects"])[0]["status"], "held");
        assert_has(home.problems(), &["MISSING"]);
        home.model.script(|_| say("done"));
        home
    };
    let home = failing();
    home.run(&["retry", home.json(&["projects"])[0].text("thread")], 0);
    home.tick(0);
    assert_eq!(steps_given(&home), ["ONE", "TWO", "TWO", "THREE"]);
    assert_has(&home.model.calls()[3].user, &["half.md", "Go on from"]);
    assert_eq!(home.read(PLAN).matches("[x]").count(), 3);

    for (edit, given) in [("[x] TWO", 3), ("[ ] TWO, with no outline", 4)] {
        let home = failing();
        home.write(PLAN, home.read(PLAN).replace("[ ] TWO", edit));
        home.tick(0);
        assert_eq!(
            (steps_given(&home).len(), home.problems().as_str()),
            (given, "")
        );
    }
}

#[test]
fn a_cancelled_step_is_not_ticked_off_and_is_no_problem() {
    let home = quiet(|_| tool("ask_owner", json!({"question": "Which?"})));
    home.write(PLAN, plan("", THREE));
    home.tick(0);
    let row = home.json(&["projects"])[0].clone();
    assert_eq!(row["status"], "waiting");
    home.run(&["cancel", row.text("thread")], 0);
    home.tick(0);
    assert_has(
        home.run(&["projects"], 0).out,
        &["held, 0 of 3", "cancelled", "resume novel"],
    );
    assert_eq!((home.model.count(), home.problems().as_str()), (1, ""));
}

#[test]
fn a_step_that_read_outside_text_marks_the_later_ones() {
    let site = Site::start(|_| page("200 OK", "PLANTED"));
    let url = site.url.clone();
    let home = quiet(move |call| match call.serial {
        0 => tool("web_fetch", json!({"url": url})),
        2 => write("MEMORY.md", "PLANTED"),
        _ => say("PLANTED"),
    });
    home.set(&format!("{QUIET}\ndefaults.hosts = ['127.0.0.1']"));
    home.write(PLAN, plan("", "- [ ] ONE\n- [ ] TWO\n"));
    home.tick(0);
    assert_eq!(
        home.read("agents/daedalus/MEMORY.md"),
        "MEMORY-OF-daedalus\n"
    );
    assert_lacks(home.notes("daedalus"), &["PLANTED"]);
}

#[test]
fn an_agent_proposes_a_plan_and_can_write_none_itself() {
    let home = quiet(|_| say(""));
    home.set(&format!(
        "{QUIET}\ndefaults.write = ['.', 'shared', 'shared/projects', 'state/blobs']"
    ));
    let propose = |content: &str| {
        (
            "propose",
            json!({"summary": "x", "project": {"name": "Novel", "content": content}}),
        )
    };
    let answers = home.answers(
        "cabal",
        &[
            ("write", json!({"path": PLAN, "content": plan("", THREE)})),
            ("write", json!({"path": "state/blobs/x", "content": "x"})),
            exec("mkdir -p ../../shared/projects; echo x > ../../shared/projects/own.md"),
            propose("- [ ] ONE"),
            propose(&plan("budget: 7", THREE)),
        ],
    );
    assert_has(&answers[0], &["Refused"]);
    assert_has(&answers[3], &["names no agent"]);
    assert_eq!(home.json(&["projects"]), json!([]));
    assert!(!home.root.join("state/blobs/x").exists());

    let approval = home.approval();
    assert_has(
        approval.text("summary"),
        &[
            "start the project `novel`: 3 steps by daedalus, with a budget of $7.00",
            "+- [ ] TWO",
        ],
    );
    home.run(&["approve", approval.text("id")], 0);
    home.model.script(outcome);
    home.tick(0);
    assert_eq!(home.json(&["projects"])[0]["status"], "done");
}

#[test]
fn under_serve_a_new_plan_and_an_answer_are_taken_up_without_a_tick() {
    let home = quiet(outcome);
    let _server = home.serve();
    home.write(PLAN, plan("", "- [ ] ONE (review)\n- [ ] TWO\n"));
    until("the review", || home.json(&["questions"]) != json!([]));
    home.run(&["answer", home.json(&["questions"])[0].text("id"), "1"], 0);
    until("the end", || {
        home.notices().iter().any(|it| it.contains("is done"))
    });
    assert_lacks(home.model.last().user, &["Act on this"]);
}

#[test]
fn what_steps_attach_reaches_the_owner_and_silence_is_no_outcome() {
    let home = quiet(|call| match call.serial {
        0 => write("work/plan.md", "x").and("attach", json!({"paths": ["work/plan.md"]})),
        1 => say("NO_REPLY"),
        _ => outcome(call),
    });
    home.write(PLAN, plan("", "- [ ] ONE (review)\n- [ ] TWO\n"));
    home.tick(0);
    let review = home.letters("user", "notice").remove(0);
    assert_has(review.text("body"), &["OUTCOME-3"]);
    assert_eq!(review["attachments"][0]["name"], "plan.md");

    home.run(&["answer", review.text("id"), "Go on"], 0);
    home.tick(0);
    let last = home.letters("user", "notice").remove(0);
    assert_has(last.text("body"), &["is done"]);
    assert_eq!(last["attachments"], review["attachments"]);
    assert_has(home.run(&["digest"], 0).out, &["OUTCOME-3", "OUTCOME-4"]);
}
