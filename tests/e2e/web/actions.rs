//! The buttons of the owner's verbs, and finding a thread.

use super::{ask, outcome, submit};
use crate::support::*;

/// Submits the form of the button with this label, and returns the form and the answer.
#[track_caller]
pub fn press(served: &Served, path: &str, label: &str) -> (String, String) {
    let page = served.get(path).body;
    let (before, _) = page.split_once(&format!(">{label}</button>")).expect(label);
    let form = before.rsplit_once("<form").unwrap().1;
    let field = regex_lite::Regex::new(r#"name="(\w+)" value="([^"]*)""#).unwrap();
    let fields = field.captures_iter(form);
    let fields: Vec<_> = fields.map(|it| format!("{}={}", &it[1], &it[2])).collect();
    let form = fields.join("&");
    let answer = submit(served, "/actions", &form).is(200).body;
    (form, answer)
}

#[test]
fn a_request_is_steered_and_stopped_and_then_shows_as_cancelled() {
    let home = Home::new(|_| Reply::Silent);
    let served = Served::start(&home, "");
    let id = ask(&served, json!({"text": "x"}));
    until("the call", || home.model.count() == 1);
    let steer = format!("action=steer&id={id}&nonce={id}&text=KOPIA");
    for _ in 0..2 {
        submit(&served, "/actions", &steer).is(200);
    }
    let log = home.read(&format!("state/threads/{id}.jsonl"));
    assert_eq!(log.matches("KOPIA").count(), 1);

    assert_has(
        press(&served, &format!("/threads/{id}"), "Stop").1,
        &["is cancelled"],
    );
    assert_eq!(outcome(&served, &id)["status"], "failed");
    assert_has(served.get("/threads").body, &[">cancelled<"]);
}

#[test]
fn a_held_thread_shows_what_its_handoff_has_cost_and_is_extended_once() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("precog", "x"),
        ("precog", step @ ..6) => tool("ls", json!({"path": format!("x{step}")})).costing_cents(10),
        _ => say("done"),
    });
    let served = Served::start(&home, "budget.thread = 0.55");
    let id = ask(&served, json!({"text": "x"}));
    until("the cap", || home.notices().len() == 1);
    for path in ["/", "/threads"] {
        assert_has(served.get(path).body, &["· $0.50"]);
    }
    assert_has(
        served.get("/inbox").body,
        &[&format!("title=\"/threads/{id}\">Extend</a>")],
    );
    let (form, answer) = press(&served, &format!("/threads/{id}"), "Extend its budget");
    assert_has(answer, &["may now spend $1.10"]);
    assert_has(
        submit(&served, "/actions", &form).body,
        &["may now spend $1.10"],
    );
    assert_eq!(outcome(&served, &id)["status"], "ok");
}

#[test]
fn a_failure_stays_on_top_until_it_is_retried_and_older_threads_are_paged_and_found() {
    let home = Home::new(|call| match call.serial {
        0 => status(400),
        _ => say("done"),
    });
    let served = Served::start(&home, "");
    let failed = ask(&served, json!({"text": "THE-FAILURE"}));
    outcome(&served, &failed);
    outcome(&served, &ask(&served, json!({"text": "A NEEDLE"})));
    for _ in 0..41 {
        home.ask("cabal", "hay");
    }
    until("the results", || home.results().len() == 43);
    let first = served.get("/threads?page=abc").body;
    assert_has(&first, &["THE-FAILURE", "page=2"]);
    assert_lacks(first, &["NEEDLE"]);
    for path in ["/threads?page=2", "/threads?q=needle"] {
        assert_has(served.get(path).body, &["A NEEDLE"]);
    }
    assert_has(served.get("/inbox?page=2").body, &["was not done"]);

    press(&served, &format!("/threads/{failed}"), "Retry");
    until("the retry", || home.results().len() == 44);
}

#[test]
fn changes_are_undone_and_brought_back_and_a_paused_agent_promises_no_run() {
    let write = tool("write", json!({"path": "work/a.md", "content": "NEW\n"}));
    let home = Home::new(steps([write, say("done")]));
    home.write("agents/cabal/work/a.md", "OLD\n");
    let served = Served::start(&home, "");
    let id = ask(&served, json!({"text": "x"}));
    outcome(&served, &id);
    until("it has ended", || home.ls("cabal/.active").is_empty());
    let thread = format!("/threads/{id}");
    assert_has(served.get(&thread).body, &["\"removed\">-OLD"]);
    for (label, text) in [("Undo", "OLD\n"), ("Bring them back", "NEW\n")] {
        press(&served, &thread, label);
        assert_eq!(home.read("agents/cabal/work/a.md"), text);
    }

    press(&served, "/", "Pause");
    assert_has(served.get("/").body, &["<dd>paused</dd>"]);
    assert_has(served.get("/schedule").body, &["paused"]);
    assert_has(
        press(&served, "/", "Resume").1,
        &["No agent or project is paused"],
    );
}

#[test]
fn a_project_whose_failed_step_was_dismissed_is_resumed() {
    const PLAN: &str = "shared/projects/novel.md";
    let home = Home::new(|call| match call.serial {
        0 => status(400),
        _ => say("done"),
    });
    home.write(PLAN, "---\nagent: daedalus\n---\n- [ ] ONE\n");
    let served = Served::start(&home, "");
    until("the failure", || served.get("/").body.contains(">Dismiss<"));
    press(&served, "/", "Dismiss");
    until("it can be resumed", || {
        served.get("/projects").body.contains("value=\"resume\"")
    });
    press(&served, "/projects", "Resume");
    until("its step is done", || home.read(PLAN).contains("[x] ONE"));
}
