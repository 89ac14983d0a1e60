//! Finding what was said or done earlier: in the chat, the inbox, the archive and the digest.

use super::{FORM, ask, outcome, submit};
use crate::support::*;

/// The numbers of the owner's messages on a page of the chat.
fn messages(served: &Served, path: &str) -> Vec<usize> {
    let page = served.get(path).is(200).body;
    let numbers = page.split("as-typed\">WORDS-").skip(1);
    numbers
        .map(|rest| rest.split('.').next().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn the_whole_chat_is_there_in_order_past_summaries_and_a_fresh_start() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    for number in 1..=50 {
        let text = if number == 46 {
            "/new".into()
        } else {
            format!("WORDS-{number}.")
        };
        outcome(
            &served,
            &ask(&served, json!({"text": text, "conversation": "web"})),
        );
    }
    until("it is done", || home.ls("cabal/.active").is_empty());
    let all = [
        messages(&served, "/chat?page=2"),
        messages(&served, "/chat"),
    ]
    .concat();
    assert_eq!(all, Vec::from_iter((1..=50).filter(|number| *number != 46)));
    assert_has(
        served.get("/chat").body,
        &["Started afresh", "Earlier messages"],
    );
    assert_lacks(served.get("/chat?page=2").body, &["Earlier messages"]);

    submit(&served, "/chat/cabal", "text=+%0D%0A").is(303);
    assert_eq!(home.json(&["threads"]).as_array().unwrap().len(), 50);
}

#[test]
fn an_upload_is_sent_once_and_another_file_from_the_same_form_is_sent_too() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    for (content, results) in [("ONE", 1), ("ONE", 1), ("TWO", 2)] {
        let part = |what: &str, value: &str| {
            format!("--b\r\nContent-Disposition: form-data; {what}\r\n\r\n{value}\r\n")
        };
        let body = part("name=\"nonce\"", "01JFY3AAAAAAAAAAAAAAAAAAAA")
            + &part("name=\"files\"; filename=\"../../a.txt\"", content)
            + &part("name=\"files\"; filename=\"\"", "")
            + &part("name=\"text\"", "/status")
            + "--b--\r\n";
        served
            .send(
                "POST /chat/cabal",
                &["Content-Type: multipart/form-data; boundary=b"],
                &body,
            )
            .is(303);
        until("it is done", || {
            home.results().len() == results && home.ls("cabal").is_empty()
        });
        assert_has(home.model.last().user, &[content, "a.txt"]);
    }
    assert_eq!(home.model.count(), 2);
    assert_eq!(served.get("/chat").body.matches(">a.txt (").count(), 2);
}

#[test]
fn a_failure_is_found_among_many_letters_and_an_archived_one_is_found_and_brought_back() {
    let home = Home::new(|call| match call.serial {
        0 => status(400),
        1 => say("The NEEDLE"),
        _ => say("hay"),
    });
    for (agent, task) in [("precog", "THE-FAILURE"), ("tacitus", "THE-QUESTION")] {
        home.ask(agent, task);
        run(&mut home.command(&["tick", "--all"]));
    }
    for _ in 0..31 {
        home.ask("cabal", "x");
    }
    home.tick(0);
    let served = Served::start(&home, "");
    let first = served.get("/inbox").body;
    assert_has(&first, &["THE-FAILURE"]);
    assert_lacks(first, &["NEEDLE"]);
    let failures = served.get("/inbox?only=failures").body;
    assert_eq!(failures.matches("<article").count(), 1);
    assert_has(failures, &["was not done"]);
    assert_has(
        served.get("/inbox?from=cabal").body,
        &["/inbox?from=cabal&#38;page=2"],
    );

    let found = served.get("/inbox?q=needle+tacitus").body;
    assert_has(&found, &["THE-QUESTION</a>"]);
    let name = found
        .split("name=\"letter\" value=\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    submit(&served, "/inbox", &format!("letter={name}")).is(303);
    assert_has(served.get("/inbox?q=needle").body, &["Nothing matches"]);
    assert_has(
        served.get("/inbox?in=archive&q=needle").body,
        &["The NEEDLE", "Bring back"],
    );
    for _ in 0..2 {
        submit(
            &served,
            "/inbox/unarchive",
            &format!("letter={name}&letter=../../../../../orchestrator.toml"),
        )
        .is(303);
    }
    assert_eq!(home.results().len(), 33);
    assert!(home.root.join("orchestrator.toml").exists());
}

#[test]
fn after_time_away_the_first_page_leads_to_the_digest_of_that_time_once() {
    let home = Home::new(|_| say("THE-OUTCOME"));
    let served = Served::start(&home, "defaults.heartbeat = 'off'");
    let signed = served.knock("POST /sign-in", &[FORM], &format!("token={}", served.token));
    let cookie = format!(
        "Cookie: {}",
        signed.header("set-cookie").split(';').next().unwrap()
    );
    served.knock("GET /", &[&cookie], "").is(200);
    drop(served);

    let now = chrono::Utc::now().to_rfc3339();
    home.run(
        &[
            "--now",
            &after(&now, 24 * 60),
            "send",
            "cabal",
            "x",
            "--wait",
        ],
        0,
    );
    let served = Served::with(
        &home,
        &["--now", &after(&now, 20 * 24 * 60), "serve", "--web"],
    );
    served.knock("GET /approvals", &[&cookie], "").is(200);
    let first = served.knock("GET /", &[&cookie], "").is(303);
    let digest = served.knock(&format!("GET {}", first.header("location")), &[&cookie], "");
    assert_has(digest.is(200).body, &["While you were away", "THE-OUTCOME"]);
    served.knock("GET /", &[&cookie], "").is(200);
}

#[test]
fn a_model_that_is_overloaded_shows_as_that() {
    let busy = Reply::Raw {
        status: 529,
        headers: vec![("retry-after", "20".into())],
        body: json!({"error": {"message": "Overloaded"}}).to_string(),
    };
    let home = Home::new(move |_| busy.clone());
    let served = Served::start(&home, "");
    ask(&served, json!({"text": "x", "conversation": "web"}));
    until("the chat says so", || {
        served
            .get("/chat")
            .body
            .contains("model has failed, and is tried again")
    });
}

#[test]
fn spend_shows_what_the_cache_has_saved() {
    let usage = json!({"prompt_tokens": 100_000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 90_000}});
    let reply = events(&[
        chunk(json!({"content": "done"}), "stop"),
        json!({"choices": [], "usage": usage}),
    ]);
    let home = Home::speaking("openai", move |_| reply.clone());
    let served = Served::start(
        &home,
        "prices.'local/big' = {input = 10, output = 0, cache_read = 1}",
    );
    outcome(&served, &ask(&served, json!({"text": "x"})));
    assert_has(
        served.get("/spend").body,
        &[
            "Spent</small> <strong>$0.19<",
            "Saved by caching</small> <strong>$0.81<",
        ],
    );
}
