//! Each verb's button, on a phone.

use super::*;
use crate::history::repos::{FIX, git, with_repo};

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_thread_is_extended_once_on_a_slow_link_and_then_steered_and_stopped() {
    let home = Home::new(|call| match call.step {
        step @ ..5 => tool("ls", json!({"path": format!("x{step}")})).costing_cents(10),
        _ => Reply::Silent,
    });
    let served = Served::start(&home, "budget.thread = 0.55");
    let browser = Browser::signed_in(&served, phone());
    home.ask("cabal", "THE-TASK");
    browser.sees("#problems", "cabal is held on “THE-TASK”");

    set_latency(&browser, 700);
    tap_when_settled(&browser, "#problems [value=extend]");
    tap(&browser, "#problems [value=extend]");
    browser.sees("#notice", "may now spend $1.10");
    set_latency(&browser, 0);
    until("it goes on", || home.model.count() == 6);

    browser.click("#notice a");
    browser.sees("main > header", "$0.50, and $0.10 reserved");
    browser.write("#steer textarea", "KOPIA");
    browser.click("#steer button");
    browser.sees("#notice", "before their next step");
    browser.click("#actions [value=cancel]");
    browser.confirm();
    browser.sees("main > header", "cancelled");
    for view in [&["threads"][..], &["trace", "last"]] {
        assert_has(home.run(view, 0).out, &["$0.50, and $0.10 reserved"]);
    }
    let log = home.read(&format!(
        "state/threads/{}.jsonl",
        home.json(&["threads"])[0].text("id")
    ));
    assert_eq!(log.matches("KOPIA").count(), 1);
    assert_eq!(log.matches("\"extended\"").count(), 1, "{log}");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_second_tap_on_dismiss_spares_the_next_failure_which_is_retried_and_replied_to() {
    let home = Home::new(|call| {
        if call.serial < 2 {
            status(400)
        } else {
            say("MENDED")
        }
    });
    for (agent, task) in [("cabal", "ONE"), ("precog", "TWO")] {
        home.run(&["send", agent, task, "--wait"], 1);
    }
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.sees("#problems", "cabal has not done “ONE”");
    browser.eval(&tap_once_it_has_moved(
        "#problems [value=cancel]",
        "#problems li:nth-child(2)",
    ));
    tap_when_settled(&browser, "#problems [value=cancel]");
    until("the second tap", || {
        !browser.eval("window.hasCounted").is_null()
    });
    assert_eq!(browser.eval("window.hasCounted"), false);

    browser.sees("#problems", "precog has not done “TWO”");
    tap_when_settled(&browser, "#problems [value=retry]");
    browser.click("#notice a[href^='/threads/']:only-child");
    browser.sees("#result", "MENDED");
    browser.write("#reply textarea", "SHORTER");
    browser.click("#reply button");
    browser.sees("h1", "SHORTER");
    until("the reply", || home.model.count() == 4);
    assert_has(home.model.last().user, &["SHORTER", "TWO", "MENDED"]);
    browser.open("/threads?outcome=failed&agent=precog");
    browser.sees("#found", "retried");
}

/// A script that taps a button in the very refresh after which `gone` matches nothing.
fn tap_once_it_has_moved(button: &str, gone: &str) -> String {
    format!(
        "document.addEventListener('refreshed', () => {{ \
           if (document.querySelector({gone:?})) return; \
           const tap = new MouseEvent('click', {{detail: 1, bubbles: true, cancelable: true}}); \
           window.hasCounted ??= document.querySelector({button:?}).dispatchEvent(tap) }})"
    )
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_double_tap_neither_redoes_an_undo_nor_resumes_what_it_has_paused() {
    let write = tool("write", json!({"path": "work/a.md", "content": "NEW\n"}));
    let home = Home::new(steps([write, say("done")]));
    home.write("agents/cabal/work/a.md", "OLD\n");
    let thread = home
        .json(&["send", "cabal", "x", "--wait"])
        .text("thread")
        .to_owned();
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());

    browser.eval(&tap_once_it_has_moved(
        "#resume-precog button",
        "#pause-precog",
    ));
    tap_when_settled(&browser, "#pause-precog button");
    browser.sees("#agent-precog", "paused");
    assert_eq!(browser.eval("window.hasCounted"), false);
    tap_when_settled(&browser, "#resume-precog button");
    browser.sees("#agent-precog", "idle");

    browser.open(&format!("/threads/{thread}"));
    browser.eval(&tap_once_it_has_moved(
        "#changes button",
        &format!("#undo-{thread}"),
    ));
    tap_when_settled(&browser, "#changes button");
    browser.sees("#changes", "which you have undone");
    assert_eq!(browser.eval("window.hasCounted"), false);
    browser.open("/");
    browser.back();
    browser.sees("#changes", "Bring them back");
    assert_eq!(home.read("agents/cabal/work/a.md"), "OLD\n");
    tap_when_settled(&browser, "#changes button");
    until("the change is back", || {
        home.read("agents/cabal/work/a.md") == "NEW\n"
    });
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_reminder_a_permission_and_a_project_are_changed_by_their_buttons() {
    let home = Home::new(|_| say("done"));
    home.set(ASKS);
    home.answers(
        "cabal",
        &[("later", json!({"after": "2d", "text": "Renew it"}))],
    );
    home.begin("cabal", &[("notify", json!({"text": "x"}))]);
    home.run(&["approve", home.approval().text("id"), "--always"], 0);
    home.model.script(|_| say("done"));
    home.write(
        "shared/projects/novel.md",
        "---\nagent: daedalus\npace: 1d\n---\n- [ ] ONE\n- [ ] TWO\n",
    );
    let served = Served::start(&home, ASKS);
    let browser = Browser::signed_in(&served, phone());

    browser.open("/projects");
    browser.sees(".project", "1 of 2 steps");
    tap_when_settled(&browser, "[value=pause]");
    browser.sees(".project", "is paused");
    tap_when_settled(&browser, "[value=resume]");
    browser.sees(".project", "next step starts");

    browser.open("/schedule");
    let day = chrono::Utc::now().date_naive() + chrono::Days::new(30);
    browser.eval(&format!(
        "void (document.querySelector('#reminders [name=text]').value = '{day}T07:08')"
    ));
    browser.click("[value=move_reminder]");
    browser.sees("#reminders", "07:08");
    assert_eq!(
        home.json(&["reminders"])[0]["at"],
        format!("{day}T07:08:00Z")
    );
    browser.click("[value=cancel_reminder]");
    browser.confirm();
    browser.sees("#reminders", "None waits");

    browser.open("/approvals");
    tap_when_settled(&browser, "[value=revoke]");
    browser.sees("#permissions", "Nothing is.");
    assert_eq!(home.json(&["permissions"]), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn quick_taps_on_archive_all_count_and_can_be_taken_back() {
    let home = Home::new(|_| say("done"));
    for _ in 0..4 {
        home.ask("cabal", "x");
    }
    home.tick(0);
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/inbox");
    set_latency(&browser, 300);
    for _ in 0..3 {
        assert!(tap(&browser, ".letter:not([hidden]) button"));
    }
    browser.sees("#notice", "3 archived");
    assert_eq!(home.results().len(), 1);
    browser.click("#unarchive");
    until("all four show again", || {
        browser.eval("document.querySelectorAll('.letter:not([hidden])').length") == 4
    });
    assert_eq!(home.results().len(), 4);
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn an_edit_outlasts_a_visit_elsewhere_and_a_clash_is_shown_before_it_is_saved_over() {
    const FILE: &str = "shared/global/VOICE.md";
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/files");
    browser.click("#own [href$='VOICE.md']");
    browser.write("#editor textarea", "MINE");
    browser.open("/");
    home.write(FILE, "THEIRS\n");
    browser.open(&format!("/edit/{FILE}"));
    browser.sees("#restored:not([hidden])", "not saved yet");
    browser.click("#editor .primary");
    browser.sees("#refusal", "has changed since you opened it");
    browser.sees(".removed", "-THEIRS");
    assert_eq!(home.read(FILE), "THEIRS\n");

    browser.click("#editor .primary");
    browser.sees("#saved", "It is saved");
    assert_eq!(home.read(FILE), "THE-VOICE\nMINE");
    home.write(FILE, "LATER\n");
    browser.click("main .primary");
    browser.find("#versions");
    assert_eq!(
        browser.eval("document.querySelector('#editor textarea').value"),
        "LATER\n"
    );

    browser.write("#editor textarea", "REGRETTED");
    browser.click("#editor [type=reset]");
    browser.confirm();
    browser.open(&format!("/edit/{FILE}"));
    assert_eq!(
        browser.eval("document.querySelector('#editor textarea').value"),
        "LATER\n"
    );
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn an_open_page_fetches_nothing_until_there_is_news() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/spend");
    // Each wake of a timer is made to come at once, so a page that polled would fetch without end.
    browser.execute(
        "window.fetches = 0; window.wakes = 0; \
         const [realFetch, realTimeout] = [fetch, setTimeout]; \
         window.fetch = (...given) => { fetches += 1; return realFetch(...given) }; \
         window.setTimeout = (wake) => realTimeout(wake); \
         setInterval(() => { wakes += 1 }, 10)",
    );
    until("the page has had time", || {
        browser.eval("wakes > 250") == true
    });
    assert!(browser.eval("fetches").as_u64().unwrap() <= 2);
    home.ask("cabal", "x");
    browser.sees("#figures", "Model calls");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn an_approval_is_asked_about_once_and_then_denied_and_the_next_is_always_allowed() {
    let home = Home::new(|call| match call.step {
        0 => tool("notify", json!({"text": "x"})),
        _ => say("done"),
    });
    let served = Served::start(&home, ASKS);
    let browser = Browser::signed_in(&served, phone());
    home.ask("cabal", "x");
    browser.open("/approvals");
    for _ in 0..2 {
        browser.write(".question textarea", "WHY");
        tap_when_settled(&browser, "[value=ask]");
        browser.sees(".verdict", "Nothing is decided yet");
    }
    let thread = home.approval().text("thread").to_owned();
    let log = home.read(&format!("state/threads/{thread}.jsonl"));
    assert_eq!(log.matches("WHY").count(), 1);

    browser.write(".question textarea", "NOT-NOW");
    browser.open("/");
    browser.open("/approvals");
    tap_when_settled(&browser, "[value=deny]");
    until("the denial", || home.model.last().all().contains("NOT-NOW"));

    home.ask("precog", "x");
    tap_when_settled(&browser, ".question:not([data-kept]) [value=always]");
    browser.sees("#permissions", "precog may");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn one_tap_approves_a_whole_step_and_another_allows_the_like_for_good() {
    let command = |line: &str| json!({"command": line});
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("cabal", 0) => tool("exec", command("echo ONE")).and("exec", command("echo TWO")),
        ("precog", 0) => tool("exec", command("echo list one")),
        _ => say(call.results.join(" ")),
    });
    let served = Served::start(&home, "defaults.tools.exec = 'ask'");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/approvals");
    home.ask("cabal", "x");
    tap_when_settled(&browser, "[value=step]");
    until("the result", || !home.results().is_empty());
    assert_has(home.body("ok"), &["ONE", "TWO"]);

    home.ask("precog", "x");
    tap_when_settled(&browser, ".question:not([data-kept]) [value=like]");
    browser.sees("#permissions", "echo list *");
}

#[test]
#[ignore = "needs chromium, chromedriver and git; .ci/install installs them"]
fn a_double_tap_on_take_makes_one_branch() {
    let fix = tool("exec", json!({"command": FIX}));
    let (home, repo) = with_repo(steps([fix, say("done")]));
    let path = repo.to_str().unwrap();
    let result = home.json(&["send", "daedalus", "Mend it", "--repo", path, "--wait"]);
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open(&format!("/threads/{}", result.text("thread")));

    set_latency(&browser, 700);
    tap_when_settled(&browser, "[value=take]");
    tap(&browser, "[value=take]");
    browser.sees("#notice", "has the branch");
    assert_lacks(
        browser.eval("document.body.innerText").to_string(),
        &["git diff"],
    );
    let branches = git(&repo, "git branch --no-merged main");
    assert_eq!(branches.lines().count(), 1, "{branches}");
    let branch = branches.trim();
    assert_eq!(
        git(&repo, &format!("git show {branch}:bug.txt")),
        "mended\n"
    );
}
