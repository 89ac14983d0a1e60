//! Getting work going again, on a phone.

use super::*;

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_chats_failure_is_retried_its_question_is_answered_in_words_and_it_starts_afresh() {
    let home = Home::new(|_| status(400));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/chat");
    browser.write("#composer textarea", "Paint it");
    browser.click("#composer .primary");
    browser.find("main [value=retry]");
    let question = tool("ask_owner", json!({"question": "Which wall?"}));
    home.model.script(steps([question, say("PAINTED")]));
    tap_when_settled(&browser, "main [value=retry]");
    browser.write(".question textarea", "THE-EAST-ONE");
    tap_when_settled(&browser, ".question [value=answer].primary");
    browser.sees(".answer", "PAINTED");
    assert_has(&home.model.last().results[0], &["THE-EAST-ONE"]);

    browser.eval("void (window.confirm = () => true)");
    tap_when_settled(&browser, "#afresh button");
    browser.sees(".divider", "Started afresh");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_projects_step_is_retried_and_its_budget_is_extended() {
    let home = Home::new(|call| match call.serial {
        0 => status(400),
        _ => say("done").costing_cents(10),
    });
    home.write(
        "shared/projects/novel.md",
        "---\nagent: daedalus\nbudget: 0.15\n---\n- [ ] ONE\n- [ ] TWO\n",
    );
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/projects");
    tap_when_settled(&browser, ".project [value=retry]");
    browser.sees(".project", "1 of 2 steps");
    tap_when_settled(&browser, ".project [value=extend]");
    browser.sees(".project", "2 of 2 steps");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn everyone_is_paused_and_resumed() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    tap_when_settled(&browser, "#pause- button");
    browser.sees("#agent-cabal", "paused");
    browser.sees("#agent-precog", "paused");
    home.ask("precog", "x");
    tap_when_settled(&browser, "#resume- button");
    until("the letter is answered", || home.results().len() == 1);
}
