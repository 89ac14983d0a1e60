//! What the page shows, and what its forms do.

use std::fs;

use super::{VIEWS, ask, submit};
use crate::support::*;

#[test]
fn a_chat_outlives_its_journals() {
    let home = Home::new(|_| say("THE-ANSWER"));
    let served = Served::start(&home, "");
    let id = ask(
        &served,
        json!({"text": "THE-QUESTION", "conversation": "web"}),
    );
    until("it is done", || {
        home.results().len() == 1 && home.ls("cabal/.active").is_empty()
    });
    assert_eq!(served.get("/chat").body.matches("THE-ANSWER").count(), 1);
    fs::remove_file(home.root.join(format!("state/runs/{id}.jsonl"))).unwrap();
    assert_has(served.get("/chat").body, &["THE-QUESTION", "THE-ANSWER"]);
    assert_lacks(served.get("/chat/precog").body, &["THE-ANSWER"]);
}

#[test]
fn markdown_is_rendered_and_markup_stays_text() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    for (markdown, html) in [
        (
            "# Big\n**bold**\nnext",
            "<h3>Big</h3>\n<p><strong>bold</strong><br />\nnext</p>",
        ),
        ("a <b onclick=x>b</b>", "a &lt;b onclick=x&gt;b&lt;/b&gt;"),
        (
            "<script>\nx()\n</script>",
            "<pre><code>&lt;script&gt;\nx()\n&lt;/script&gt;",
        ),
        (
            "[a](javascript:x()) [b](JAVA&#x53;CRIPT:x) [c](data:text/html,x) [d](/sign-out) \
             <vbscript:e>",
            "<p>a b c d vbscript:e</p>",
        ),
        (
            "![cat](https://a.example/?x)",
            "<a href=\"https://a.example/?x\" title=\"https://a.example/?x\">cat</a>",
        ),
        ("<me@a.example>", "<a href=\"mailto:me@a.example\">"),
        ("|a|\n|-:|\n|1|", "<td>1</td>"),
        ("```x\tcover\ncode\n```", "<pre><code>code"),
        ("rm &#x202e;txt", "rm \u{fffd}txt"),
    ] {
        let letter = json!({"kind": "notice", "from": "<i>", "body": markdown});
        home.drop_file("user", "\"><u>.json", letter.to_string(), 0);
        let page = served.get("/inbox").is(200).body;
        assert_has(&page, &[html]);
        assert_lacks(page, &["<i>", "<u>", "style="]);
    }
}

#[test]
fn empty_views_say_what_to_do_and_damage_is_shown() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let advice = [
        "Ask the team",
        "Ask the team",
        "Ask the team",
        "Say what you need",
        "orchestrator.toml",
        "schedule</a> shows",
        "[[jobs]]",
        "What cabal remembers",
    ];
    for (path, advice) in VIEWS.iter().zip(advice) {
        assert_has(served.get(path).is(200).body, &[advice]);
    }
    for path in [
        "/chat/nobody",
        "/memory?agent=nobody",
        "/threads/nothing",
        "/threads/01JFY3AAAAAAAAAAAAAAAAAAAA",
        "/assets/x",
    ] {
        assert_has(
            served.get(path).is(404).body,
            &["Not found", "Back to the team"],
        );
    }
    home.write("state/approvals/01JFY3AAAAAAAAAAAAAAAAAAAA.json", "{");
    home.drop_file("user", "torn.json", "{]", 60);
    for (path, cause) in [
        ("/", "is damaged; delete it"),
        ("/approvals", "is damaged; delete it"),
        ("/inbox", "torn.json"),
    ] {
        assert_has(served.get(path).is(200).body, &[cause]);
    }
}

#[test]
fn forms_do_once_and_only_what_they_name() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    for _ in 0..2 {
        submit(
            &served,
            "/chat/cabal",
            "text=a%0D%0Ab&nonce=01JFY3AAAAAAAAAAAAAAAAAAAA",
        )
        .is(303);
    }
    submit(
        &served,
        "/chat/cabal",
        "text=other&nonce=01JFY3AAAAAAAAAAAAAAAAAAAA",
    )
    .is(303);
    until("the results", || {
        home.results().len() == 2 && home.ls("cabal").is_empty()
    });
    assert_eq!(home.model.count(), 2);
    assert_has(&home.model.calls()[0].user, &["a\nb"]);

    let kept = home.drop_file("user", "stray.json", r#"{"task": "x"}"#, 0);
    let first = home.ls("user")[0]
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    submit(
        &served,
        "/inbox",
        &format!("letter={first}&letter=stray.json&letter=../../../orchestrator.toml"),
    )
    .is(303);
    assert_eq!(home.results().len(), 1);
    assert!(kept.exists());
    assert!(home.root.join("orchestrator.toml").exists());
    assert_has(
        submit(&served, "/approvals/x", "answer=approve")
            .is(400)
            .body,
        &["othing waits"],
    );
}

#[test]
fn spend_schedule_and_memory_show_what_the_files_hold() {
    let home = Home::new(|call| {
        if call.who() == "cabal" && call.step == 0 {
            persona("editor", "x")
        } else {
            say("done")
        }
        .costing_cents(2)
    });
    let job = "jobs = [{name = 'digest', agent = 'cabal', cron = '0 7 1 1 *', task = 'x'}]";
    home.set(job).run(&["jobs", "run", "digest"], 0);
    home.write(
        "agents/tacitus/MEMORY.md",
        format!("The **scrub** runs on Sundays, with {KEY}."),
    );
    let served = Served::start(&home, job);
    assert_has(
        served.get("/spend?days=30").body,
        &[
            "$0.04 for judgment, of $0.06",
            "$0.02 for writing, of $0.06",
            "As a table",
            "local/mid",
        ],
    );
    assert_has(
        served.get("/schedule").body,
        &["0 7 1 1 *", "ran, and wrote to you", "1 run,", "$0.06"],
    );
    assert_has(served.get("/threads").body, &["job digest"]);
    let run = home.json(&["jobs", "history", "digest"])[0]
        .text("run")
        .to_owned();
    assert_has(
        served.get(&format!("/threads/{run}")).body,
        &["job digest", "editor", "3 model calls"],
    );
    for path in ["/memory?q=scrub", "/memory?agent=tacitus"] {
        assert_has(
            served.get(path).body,
            &[
                "agents/tacitus/MEMORY.md",
                "<strong>scrub</strong>",
                "[secret MODEL_KEY]",
            ],
        );
    }
    assert_has(
        served.get("/memory?q=scrub&since=&until=2001-01-01").body,
        &["Nothing matches until 2001-01-01", "value=\"2001-01-01\""],
    );
    assert_has(
        served.get("/memory?q=scrub&since=soon").body,
        &["which is no date"],
    );
    assert_has(
        served.get("/memory?q=%22%3E%3Cu%3Escrub&agent=precog").body,
        &["Nothing matches", "&#34;&#62;&#60;u&#62;scrub"],
    );
}
