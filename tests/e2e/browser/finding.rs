//! Searching, filing and starting files, on a phone.

use super::*;

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn threads_and_letters_are_searched_and_all_are_archived_and_one_is_brought_back() {
    let home = Home::new(|call| say(format!("FROM-{}", call.who())));
    home.ask("cabal", "APPLES");
    home.ask("precog", "PEARS");
    home.tick(0);
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    let search = |words: &str| {
        browser.write("main [name=q]", words);
        browser.click("main [role=search] button");
        until("the search is made", || {
            browser.eval("location.search").to_string().contains(words)
        });
        browser
            .eval("document.querySelector('main').innerText")
            .to_string()
    };

    browser.open("/threads");
    let found = search("pears");
    assert_has(&found, &["PEARS"]);
    assert_lacks(found, &["APPLES"]);
    browser.open("/inbox");
    browser.click("#filters summary");
    let found = search("FROM-cabal");
    assert_has(&found, &["FROM-cabal"]);
    assert_lacks(found, &["FROM-precog"]);

    browser.open("/inbox");
    tap_when_settled(&browser, "#archive-all button");
    until("both are archived", || home.results().is_empty());
    browser.open("/inbox?in=archive&from=precog");
    tap_when_settled(&browser, ".letter .filing button");
    until("one is back", || !home.results().is_empty());
    assert_eq!(home.body("ok"), "FROM-precog");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_persona_and_a_project_are_started_by_their_names() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, phone());
    for (view, file) in [
        ("/files", "personas/fresh.md"),
        ("/projects", "shared/projects/fresh.md"),
    ] {
        browser.open(view);
        browser.write("[action='/new'] [name=name]", "fresh");
        browser.click("[action='/new'] button");
        browser.write("#editor textarea", "MY-WORDS");
        browser.click("#editor .primary");
        browser.sees("#saved", "It is saved");
        assert_has(home.read(file), &["MY-WORDS"]);
    }
}
