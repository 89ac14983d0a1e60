//! The chat, on a phone.

use super::*;

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_message_is_kept_until_it_is_sent_and_runs_once_though_its_answer_was_lost() {
    let home = Home::new(|_| say("ANSWER"));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/chat");
    browser.write("#composer textarea", "WORDS");
    browser.open("/spend");
    browser.open("/chat");
    browser.eval(
        "(real => { window.fetch = (...given) => real(...given).then(answer => { \
           if (given[1].method) throw Error('lost'); return answer }) })(fetch)",
    );
    browser.click("#composer button");
    browser.sees("#unsent", "Your text is kept");
    browser.sees(".bubble", "ANSWER");

    browser.open("/chat");
    browser.click("#composer button");
    let typed = "document.querySelector('#composer textarea').value";
    until("it is confirmed", || browser.eval(typed) == "");
    assert_eq!(home.json(&["threads"]).as_array().unwrap().len(), 1);

    browser.eval("void fetch('/sign-out', {method: 'POST', redirect: 'manual'})");
    browser.sees("h1", "Sign in");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn only_an_answer_that_has_been_on_the_screen_leaves_the_inbox() {
    let home = Home::new(|call| match call.serial {
        0 => say("LONG\n\n".repeat(100)),
        _ => say("SHORT"),
    });
    for _ in 0..2 {
        home.run(&["send", "cabal", "x", "--conversation", "web"], 0);
        home.tick(0);
    }
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/chat");
    until("the short one is archived", || home.results().len() < 2);
    assert_has(home.body("ok"), &["LONG"]);
    browser.eval("document.querySelector('.exchange').scrollIntoView()");
    until("the long one is too", || home.results().is_empty());
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn an_answer_is_shown_as_it_is_written_and_a_long_one_opens_at_its_start() {
    let gate = Gate::default();
    let text = format!("FIRST <b>\n\n{}END", "more\n\n".repeat(80));
    let reply = Reply::Stalls(say(text).into(), gate.clone());
    let home = Home::new(steps([tool("ls", json!({"path": "work"})), reply]));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/chat");
    browser.write("#composer textarea", "x");
    browser.click("#composer .primary");
    browser.sees(".writing", "FIRST <b>");

    // A page that comes late gets the text so far, and only once.
    browser.open("/chat");
    browser.sees(".writing", "FIRST");
    assert_eq!(
        browser.eval("document.querySelector('.writing').textContent.split('FIRST').length"),
        2
    );
    browser.eval("void (document.querySelector('.steps').open = true)");
    browser.sees(".steps .tool-step", "ls work");

    gate.open();
    browser.sees(".answer", "END");
    let offset = "Math.abs(document.querySelector('.answer').getBoundingClientRect().top - \
                  document.querySelector('.scroller').getBoundingClientRect().top) < 20";
    assert_eq!(browser.eval(offset), true);
    assert_eq!(home.results().len(), 1, "its end has not been seen");
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_photo_is_sent_a_question_is_answered_by_its_option_and_a_request_is_stopped() {
    let question = tool(
        "ask_owner",
        json!({"question": "Which wall?", "options": ["North", "South"]}),
    );
    let home = Home::new(steps([question, Reply::Silent]));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/chat");
    browser.write("[type=file]", &sample("photo.jpg"));
    browser.sees("#chosen", "photo.jpg");
    browser.click("#composer .primary");
    browser.sees(".question", "Which wall?");
    assert_eq!(home.model.last().pictures.len(), 1);
    until("the photo shows", || {
        browser.eval("document.querySelector('.own img').naturalWidth") != 0
    });

    tap_when_settled(&browser, ".question [value=South]");
    until("the answer arrives", || home.model.count() == 2);
    assert_has(&home.model.last().results[0], &["South"]);

    browser.click(".progress [value=cancel]");
    browser.confirm();
    browser.sees(".answer", "You stopped this.");
    browser.open("/chat");
    browser.sees(".answer", "You stopped this.");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_message_runs_once_on_a_slow_link_and_is_kept_over_a_restart_and_an_ended_session() {
    let home = Home::new(|call| say(format!("ANSWER-{}", call.serial)));
    let mut served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    browser.open("/chat");
    set_latency(&browser, 700);
    browser.write("#composer textarea", "ONE");
    for _ in 0..3 {
        browser.click("#composer .primary");
    }
    browser.sees(".answer", "ANSWER-0");
    set_latency(&browser, 0);
    browser.open("/spend");
    browser.back();
    browser.sees(".answer", "ANSWER-0");
    browser.click("#composer .primary");

    served.process.0.kill().unwrap();
    browser.sees("#stale", "can't be reached");
    browser.write("#composer textarea", "TWO");
    browser.click("#composer .primary");
    browser.sees("#unsent", "Your text is kept");
    served.restart(&home);
    until("it is live again", || {
        browser.eval("document.querySelector('#stale').textContent") == ""
    });

    std::fs::remove_dir_all(home.root.join("state/cache/page/sessions")).unwrap();
    browser.write("#token", &format!("{}{ENTER}", served.token));
    browser.sees("#unsent", "not have been sent");
    browser.click("#composer .primary");
    browser.sees(".answer", "ANSWER-1");
    assert_has(home.model.last().user, &["TWO"]);
    assert_eq!(home.json(&["threads"]).as_array().unwrap().len(), 2);

    browser.click("#sections .more");
    browser.click("main .sign-out button");
    browser.sees("h1", "Sign in");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_message_that_has_joined_a_run_is_found_by_its_words_and_leaves_no_unread_result() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match call.step {
        0 if held.pass() => tool("ls", json!({})),
        _ => say("THE-ANSWER"),
    });
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    let write = |text| home.run(&["send", "cabal", text, "--conversation", "web"], 0);
    write("Write up borg");
    until("the call", || home.model.count() == 1);
    write("Sorry, KOPIA");
    gate.open();
    until("both have their result", || home.results().len() == 2);
    browser.open("/chat");
    until("both are archived", || home.results().is_empty());
    browser.open("/threads?q=kopia");
    browser.sees("#found", "Write up borg");
}
