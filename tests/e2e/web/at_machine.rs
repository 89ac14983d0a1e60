//! Remedies that need a terminal, which a phone doesn't have.

use std::os::unix::fs::PermissionsExt;

use super::*;

const HEADING: &str = "<details><summary>What to do at the team's machine</summary>";

/// What a view shows at first, and what it has folded away under the heading.
fn shown_and_folded(served: &Served, path: &str) -> (String, String) {
    let page = served.get(path).is(200).body;
    let mut parts = page.split(HEADING);
    let mut shown = parts.next().unwrap().to_owned();
    let mut folded = String::new();
    for part in parts {
        let (inside, after) = part.split_once("</details>").unwrap();
        folded += inside;
        shown += after;
    }
    (shown, folded)
}

#[test]
fn a_problem_shows_its_cause_and_folds_its_command_away() {
    let home = Home::new(|_| say("done"));
    let keys = home.write("keys.env", "SPARE_KEY=abcdefghijkl\n");
    fs::set_permissions(keys, fs::Permissions::from_mode(0o644)).unwrap();
    let served = Served::start(&home, "");
    let (shown, folded) = shown_and_folded(&served, "/");
    assert_has(&shown, &["other users may open it."]);
    assert_lacks(shown, &["chmod"]);
    assert_has(folded, &["<code>chmod 600 keys.env</code>"]);
}

#[test]
fn a_notice_does_the_same() {
    let home = Home::new(|_| status(403));
    let served = Served::start(&home, "");
    for _ in 0..3 {
        home.ask("cabal", "x");
    }
    until("the notice of the outage", || {
        home.notices().concat().contains("doctor --live")
    });
    for path in ["/inbox", "/"] {
        let (shown, folded) = shown_and_folded(&served, path);
        assert_has(&shown, &["so the rest wait."]);
        assert_lacks(shown, &["orchestrator doctor"]);
        assert_has(folded, &["<code>orchestrator doctor --live</code>"]);
    }
}

#[test]
fn nothing_is_folded_that_an_agent_says_or_asks_to_run() {
    let command = "true; `chmod 600 a`. Then `kill -KILL 1`";
    let home = Home::new(move |call| match call.who() {
        "cabal" => tool("exec", json!({"command": command})),
        _ => say("It is open to all. Run `chmod 600 notes.md`."),
    });
    let served = Served::start(&home, "defaults.tools.exec = 'ask'");
    home.ask("cabal", "x");
    home.ask("precog", "x");
    until("both have written", || {
        !home.results().is_empty() && !home.notices().is_empty()
    });
    let thread = format!("/threads/{}", home.approval().text("thread"));
    for path in ["/inbox", "/approvals", &thread] {
        let (shown, folded) = shown_and_folded(&served, path);
        assert_has(shown, &["kill -KILL 1"]);
        assert_eq!(folded, "", "{path}");
    }
}

#[test]
fn nothing_is_folded_in_the_steps_that_quote_an_agent_or_the_owner() {
    let question = json!({"question": "It is open. May I run `chmod 600 b`?"});
    let home = Home::new(steps([
        tool("ask_owner", question),
        say("Done. I ran `chmod 600 c`."),
    ]));
    let thread = home.json(&["send", "cabal", "Tidy up. Use `chmod 600 a`."]);
    home.tick(0);
    home.run(
        &["answer", home.json(&["questions"])[0].text("id"), "Yes"],
        0,
    );
    home.tick(0);
    let served = Served::start(&home, "");
    let (shown, folded) = shown_and_folded(&served, &format!("/threads/{}", thread.text("id")));
    assert_has(shown, &["chmod 600 a", "chmod 600 b", "chmod 600 c"]);
    assert_eq!(folded, "");
}
