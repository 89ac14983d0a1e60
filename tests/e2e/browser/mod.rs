//! The page's main flows, in headless Chromium.

mod accessibility;
mod actions;
mod chat;
mod finding;
mod going_on;
mod proxy;

use std::sync::{Mutex, mpsc};

use crate::support::browser::{Browser, ENTER, TAB};
use crate::support::*;

const ASKS: &str = "defaults.tools.notify = 'ask'";

fn phone() -> Value {
    json!({"mobileEmulation": {"deviceMetrics": {"width": 360, "height": 740, "pixelRatio": 1}}})
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_conversation_with_a_handoff_and_an_approval() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) if !call.user.contains("Thanks") => handoff("tacitus", "Look at the NAS"),
        ("tacitus", 0) => tool("notify", json!({"text": "Restarting"})),
        ("cabal", 0) => say("Any time."),
        _ => say("It was the **scrub**."),
    });
    let served = Served::start(&home, ASKS);
    let browser = Browser::start(&served, json!({}));
    browser.open("/chat");
    browser.write("#token", &format!("wrong{ENTER}"));
    browser.sees("[role=alert]", "not the token");
    browser.write("#token", &format!("{}{ENTER}", served.token));
    browser.sees("h1", "cabal");
    assert_eq!(browser.eval("document.cookie"), "");

    browser.write("#composer textarea", &format!("The NAS is slow{ENTER}"));
    browser.sees(".question", "Restarting");
    browser.write(".question textarea", &format!("go{ENTER}ahead"));
    let second_click = "new MouseEvent('click', {detail: 2, bubbles: true, cancelable: true})";
    assert_eq!(
        browser.eval(&format!(
            "document.querySelector('[value=approve]').dispatchEvent({second_click})"
        )),
        false
    );
    // Starting the animation again shows the button as it was when it appeared.
    let at_first = "(button => { button.style.animationName = 'none'; button.offsetWidth; \
                    button.style.animationName = ''; return getComputedStyle(button).pointerEvents \
                    })(document.querySelector('[value=approve]'))";
    assert_eq!(browser.eval(at_first), "none");
    until("the button is within reach", || {
        browser.eval("getComputedStyle(document.querySelector('[value=approve]')).pointerEvents")
            == "auto"
    });
    until("the tap counts", || tap(&browser, "[value=approve]"));
    browser.sees(".bubble strong", "scrub");
    assert_has(
        home.model.calls()[2].all(),
        &["approved this, and said: go\nahead"],
    );
    until("what was seen is archived", || home.results().is_empty());

    browser.write("#composer textarea", &format!("Thanks{ENTER}"));
    browser.sees(".bubble", "Any time.");
    assert_has(home.model.last().user, &["The owner: The NAS is slow"]);
    browser.eval("void (window.confirm = () => true)");
    browser.click("#afresh button");
    browser.sees(".divider", "Started afresh");
    browser.sees(".bubble", "Any time.");

    browser.click("#sections [href='/inbox']");
    browser.sees(".letter", "Restarting");
    assert_lacks(home.notices().concat(), &["waits for your approval"]);
    browser.click(".letter button");
    browser.sees("#empty", "You have read everything");
    browser.click("[action='/sign-out'] button");
    browser.sees("h1", "Sign in");
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_thread_grows_while_it_is_watched() {
    let (go_on, may_go_on) = mpsc::channel();
    let may_go_on = Mutex::new(may_go_on);
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("precog", "Research it"),
        ("precog", 0) => may_go_on
            .lock()
            .unwrap()
            .recv()
            .map_or(Reply::HangUp, |()| persona("editor", "Polish it")),
        (who, _) => say(format!("{who} is done")).costing_cents(5),
    });
    let mut served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, json!({}));
    home.ask("cabal", "Write a post");
    browser.sees("#agent-precog", "working");
    browser.click("#latest .cover");
    browser.sees(".run .run", "Research it");
    browser.eval("window.isTheSamePage = true");
    go_on.send(()).unwrap();
    browser.sees("#result", "cabal is done");
    browser.sees(".run .run .run", "local/mid");
    browser.sees("main > header", "5 model calls · $0.1504");
    assert_eq!(browser.eval("window.isTheSamePage"), true);
    assert_eq!(browser.complaints(), [""; 0]);

    served.process.0.kill().unwrap();
    browser.sees("#stale", "can't be reached");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn a_refresh_keeps_the_focus_and_a_note_stays_with_its_approval() {
    let home = Home::new(steps([
        tool("write", json!({"path": "SOUL.md", "content": "Be kind.\n"})),
        say("done"),
    ]));
    let served = Served::start(&home, "");
    let browser = Browser::signed_in(&served, json!({}));
    browser.open("/approvals");
    for agent in ["cabal", "precog"] {
        home.ask(agent, "x");
        browser.sees(".deed .removed", &format!("-SOUL-OF-{agent}"));
    }
    browser.write(".question:last-of-type textarea", "not ");
    home.run(&["approve", home.json(&["approvals"])[0].text("id")], 0);
    browser.sees(".question:first-of-type", "precog");
    home.ask("tacitus", "x");
    browser.sees(".question", "tacitus");

    browser.press(&format!("now{TAB}{TAB}{ENTER}"));
    until("the denial", || {
        home.model
            .calls()
            .iter()
            .any(|call| call.who() == "precog" && call.all().contains("not now"))
    });
    assert_eq!(home.read("agents/precog/SOUL.md"), "SOUL-OF-precog\n");
    assert_eq!(home.approval()["agent"], "tacitus");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn it_works_without_the_script() {
    let home = Home::new(|_| say("Noted."));
    let served = Served::start(&home, "");
    let no_script = json!({"prefs": {"profile.managed_default_content_settings.javascript": 2}});
    let browser = Browser::signed_in(&served, no_script);
    browser.click("#agent-tacitus .cover");
    browser.write(
        "#composer textarea",
        &format!("The scrub{ENTER}is on Sundays"),
    );
    browser.click("#composer button");
    until("the result", || home.results().len() == 1);
    assert_has(home.model.last().user, &["The scrub\nis on Sundays"]);
    browser.open("/chat/tacitus");
    browser.sees(".bubble", "Noted.");
    browser.click("#seen button");
    until("it is archived", || home.results().is_empty());
    browser.open("/memory");
    browser.write("[name=q]", &format!("sundays{ENTER}"));
    browser.sees(".file", "agents/tacitus/memory/");
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn what_an_agent_wrote_loads_nothing_and_every_view_fits_a_phone() {
    let outside = Site::start(|_| {
        page(
            "200 OK\r\ncontent-type: text/html",
            "<form method=post><button>Win</button></form>",
        )
    });
    let url = &outside.url;
    let wide = "w".repeat(300);
    let text = format!(
        "<script>document.title = 'run'</script>\n\n<img src='{url}/a' onerror='document.title = \
         1'> ![b]({url}/b) <iframe src='{url}/c'></iframe> \
         {wide}\n\n|{wide}|b|\n|-|-|\n|1|2|\n\n```\n{wide}\n```"
    );
    let home = Home::new(steps([tool("notify", json!({"text": text})), say(&text)]));
    home.write(
        "agents/cabal/IDENTITY.md",
        format!("Role: <img src='{url}/d'> {wide}"),
    );
    let served = Served::start(&home, "agents.precog.tools.notify = 'ask'");
    let threads = ["cabal", "precog"].map(|agent| {
        let posted = served.post(
            "/api/v1/requests",
            json!({"agent": agent, "text": text, "conversation": "web"}),
        );
        format!("/threads/{}", posted.json().text("id"))
    });
    until("a result and a question", || {
        home.results().len() == 1 && home.notices().len() == 2
    });
    let browser = Browser::signed_in(&served, phone());
    let views = [
        "/",
        "/threads",
        "/inbox",
        "/chat",
        "/chat/precog",
        "/approvals",
        "/spend?days=90",
        "/schedule",
    ];
    for path in views.into_iter().chain([
        "/files/agents/cabal",
        "/files/agents/cabal/IDENTITY.md",
        "/memory?q=script",
        "/memory?agent=cabal",
        &threads[0],
        &threads[1],
    ]) {
        browser.open(path);
        let facts = "[document.documentElement.scrollWidth, document.querySelectorAll('main \
                     :is(script, img, iframe)').length, document.querySelectorAll('#sections \
                     a[aria-current]').length, document.title.endsWith('orchestrator')]";
        assert_eq!(browser.eval(facts), json!([360, 0, 1, true]), "{path}");
    }
    assert_eq!(outside.requests(), [""; 0]);
    assert_eq!(browser.complaints(), [""; 0]);

    // Another port of this machine is the same site, so its form gets the cookie sent along.
    browser.visit(url);
    let approve = format!(
        "http://{}/approvals/{}",
        served.address,
        home.approval().text("id")
    );
    browser.eval(&format!(
        "Object.assign(document.querySelector('button'), {{formAction: {approve:?}, name: \
         'answer', value: 'approve'}})"
    ));
    browser.click("button");
    browser.sees("main", "site sent this");
    assert_eq!(home.approval()["agent"], "precog");
}

/// Taps until the button has stood still for long enough to take it.
#[track_caller]
fn tap_when_settled(browser: &Browser, selector: &str) {
    browser.find(selector);
    until("the tap counts", || tap(browser, selector));
}

/// Taps as a finger does, and returns whether the tap counted.
fn tap(browser: &Browser, selector: &str) -> bool {
    let event = "new MouseEvent('click', {detail: 1, bubbles: true, cancelable: true})";
    browser.eval(&format!(
        "document.querySelector({selector:?}).dispatchEvent({event})"
    )) == true
}

#[test]
#[ignore = "needs chromium and chromedriver; .ci/install installs them"]
fn an_answered_card_keeps_its_place_and_one_that_has_moved_ignores_taps() {
    let home = Home::new(steps([tool("notify", json!({"text": "x"})), say("done")]));
    let served = Served::start(&home, ASKS);
    let browser = Browser::signed_in(&served, phone());
    browser.open("/approvals");
    for agent in ["cabal", "daedalus", "precog"] {
        home.ask(agent, "x");
        browser.sees(".question", agent);
    }
    let last_place = "document.querySelector('.question:last-of-type').offsetTop";
    let before = browser.eval(last_place);
    until("the tap counts", || {
        tap(&browser, ".question [value=approve]")
    });
    browser.sees(".question:first-of-type .verdict", "You chose “Approve”");
    browser.sees("#sections [href='/approvals'] b", "2");
    assert_eq!(browser.eval(last_place), before);

    // The tap comes in the very moment of the move, however slow the machine is.
    browser.eval(
        "document.addEventListener('refreshed', () => { \
           if (document.querySelectorAll('.question').length > 2) return; \
           const tap = new MouseEvent('click', {detail: 1, bubbles: true, cancelable: true}); \
           const button = document.querySelector('.question:last-of-type [value=approve]'); \
           window.hasCounted ??= button.dispatchEvent(tap) })",
    );
    home.run(&["deny", home.json(&["approvals"])[0].text("id")], 0);
    until("the move", || !browser.eval("window.hasCounted").is_null());
    assert_eq!(browser.eval("window.hasCounted"), false);
    assert_eq!(home.approval()["agent"], "precog");
}

fn set_latency(browser: &Browser, milliseconds: u32) {
    let link = json!({"offline": false, "latency": milliseconds, "downloadThroughput": -1, "uploadThroughput": -1});
    browser.emulate("Network.enable", json!({}));
    browser.emulate("Network.emulateNetworkConditions", link);
}
