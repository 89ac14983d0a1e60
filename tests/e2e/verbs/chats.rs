//! The verbs in a chat service, in the terminal and in the page's chat.

use std::fs::File;

use super::*;

fn terminal(home: &Home, typed: &str) -> Ran {
    let keyboard = File::open(home.write("../keyboard", typed)).unwrap();
    run(home.command(&["chat", "cabal"]).stdin(keyboard))
}

#[test]
fn every_chat_service_has_every_verb() {
    for dialect in SERVICES {
        let mut home = home();
        let service = Service::start(&mut home, dialect, ASKS);
        let prefix = if dialect.name() == "slack" { '!' } else { '/' };
        let expect = |command: &str, words: &str| {
            let words = words.replace('/', &prefix.to_string());
            service.expect(&command.replace('/', &prefix.to_string()), &words)
        };
        let help = expect("/help", "starts afresh");
        for verb in "status stop cancel approve deny retry extend pause resume cost new".split(' ')
        {
            assert_has(&help, &[&format!("{prefix}{verb} ")]);
        }
        expect("/stop", "Nothing is under way");
        expect("precog /pause", "Paused: precog. ");
        expect("/pause", "letters wait until you resume.");
        assert_eq!(paused(&home), AGENTS);

        let elsewhere = send(&home, "daedalus", "x");
        service.mock.write("ONE");
        service.mock.write("tacitus TWO");
        service.mock.write("precog THREE");
        assert_lacks(expect("tacitus /stop", "Cancelled: tacitus"), &["cabal"]);
        let rest = expect("/cancel", "Cancelled: cabal, on “ONE”");
        assert_has(&rest, &["precog"]);
        assert_lacks(rest, &["tacitus", "daedalus"]);
        expect(&format!("/stop {}", ending(&elsewhere)), &elsewhere);
        expect("/resume cabal", "Paused: daedalus, precog, tacitus.");
        expect("/resume", "No agent or project is paused");
        expect("/cost 7", "for 0 model calls");
        expect("/cost lots", "Not done: give a number of days");
        until("all four are answered", || {
            AGENTS.iter().all(|agent| {
                home.ls(agent).is_empty() && home.ls(&format!("{agent}/.active")).is_empty()
            })
        });
        assert_eq!(home.model.count(), 0);

        expect("FAIL", "refused");
        until("it is set aside", || home.ls("cabal/.failed").len() == 1);
        let id = home.json(&["trace", "last"]).text("thread").to_owned();
        expect(
            "/status",
            &format!("/retry {id} sends it again, and /cancel {id}"),
        );
        expect("/extend", &format!("Thread {id} may now spend"));
        expect("/retry", "Sent to cabal again");
        until("it is run again", || home.model.count() == 2);

        for (verb, word, reply) in [
            ("/deny", "no", "Denied"),
            ("/approve", "thanks", "Approved"),
        ] {
            expect("WRITE", "waits for your approval");
            until("it is sent", || home.ls(dialect.name()).is_empty());
            expect("/approve last", "Not done");
            let id = ending(home.approval().text("id"));
            let before = service.mock.texts().len();
            expect(&format!("{verb} {id} {word}"), reply);
            service.post_with(before, &format!("said: {word}"));
        }
        expect("/new", "This is a new");
    }
}

#[test]
fn a_message_that_is_delivered_again_after_a_crash_extends_once() {
    for dialect in [TELEGRAM, SLACK] {
        let mut home = home();
        let id = send(&home, "cabal", "x");
        home.run(&["pause"], 0);
        let Service { mock, served } = Service::start(&mut home, dialect, "");
        let message = mock.write("/extend");
        mock.post(1);
        mock.settle();
        until("it is sent", || home.ls(dialect.name()).is_empty());
        drop(served);
        // As if it had died before noting that it had heard the message.
        let marks = format!("state/channels/{}.json", dialect.name());
        fs::remove_file(home.root.join(marks)).unwrap();

        let mut served = Served::begin(&home, &["serve"]);
        served.says("is connected");
        mock.deliver(message);
        assert_eq!(mock.post(2).text, mock.post(1).text);
        assert_eq!(thread_log(&home, &id).matches("extended").count(), 1);
        mock.write("/extend");
        mock.post(3);
        assert_eq!(thread_log(&home, &id).matches("extended").count(), 2);
    }
}

#[test]
fn a_word_that_may_be_an_id_never_becomes_the_note_on_another_approval() {
    let mut home = home();
    let service = Service::start(&mut home, TELEGRAM, ASKS);
    let finished = home.json(&["send", "precog", "x", "--wait"]);
    service.expect("WRITE", "waits for your approval");
    until("it is sent", || home.ls("telegram").is_empty());
    let approval = home.approval();
    for words in [
        "kqrz",
        "KARZ please",
        "9x4k",
        "cabal 9x4k",
        "the one that ends in 9X4K",
        &ending(finished.text("id")),
    ] {
        service.expect(&format!("/approve {words}"), "Not done");
    }
    // It was written before the thread asked.
    let before = service.mock.texts().len();
    let late = format!("/approve {}", approval.text("thread"));
    service.mock.push(Event {
        millis: chrono::Utc::now().timestamp_millis() - 3_600_000,
        ..service.mock.event(&late)
    });
    service.post_with(before, "asked after you wrote");
    assert_eq!(home.approval(), approval);
    take_time_to_read();
    service.expect("/approve thanks, use 2 disks", "said: thanks, use 2 disks");
}

#[test]
fn a_slip_is_free_and_a_path_goes_through() {
    let home = home();
    let slips = "/stpo\n/stpo it\n/cancle that one\n/retyr last\n/cots 7\n/cst 7\n/puase cabal\n\
                 /dny too risky\n/help me\n/whatever\n";
    for slip in slips.lines() {
        assert_has(terminal(&home, slip).exits(0).err, &["/new starts afresh"]);
    }
    assert_eq!(home.model.count(), 0);
    let texts =
        "/host is down\n/etc is full\n/shop needs milk\n/top shows 90%\n/var/log\n/net down\n";
    for text in texts.lines() {
        terminal(&home, text).exits(0);
    }
    assert_eq!(home.model.count(), 6);
}

#[test]
fn the_terminals_chat_has_every_verb_and_shows_the_answers_that_they_bring() {
    let home = home();
    let ran = terminal(
        &home,
        "/pause\nONE\n/status\n/stop\n/stop\n/cost\nTWO\n/resume\n",
    );
    assert_has(&ran.err, &["paused, until /resume cabal"]);
    assert_has(
        ran.exits(1).out,
        &[
            "cabal: paused, 1 pending",
            "Cancelled: cabal, on “ONE”",
            "Nothing is under way",
            "for 0 model calls",
            "No agent or project is paused.\n\ndone",
        ],
    );
    assert_eq!(home.model.count(), 1);

    let ran = terminal(home.set(TIGHT), "WRITE\n/extend\n");
    assert_has(ran.err, &["Run /extend 0"]);
    assert_has(ran.out, &["may now spend $0.20", "done Wrote"]);

    home.set(ASKS);
    assert_has(
        terminal(&home, "FAIL\n/retry\n").out,
        &["Sent to cabal again"],
    );
    assert_eq!(home.model.count(), 5);
    fs::remove_file(home.root.join("agents/cabal/work/a")).unwrap();
    let ran = terminal(&home, "WRITE\n/approve 9X4K\n/deny not now\n");
    assert_has(
        ran.err + &ran.out,
        &["nothing waits as `9X4K`", "said: not now"],
    );
}

#[test]
fn the_pages_chat_has_every_verb_and_answers_for_free() {
    let home = home();
    let served = Served::start(&home, ASKS);
    let expect = |text, words| assert_has(type_on_page(&served, text), &[words]);
    expect("/status", "Every agent is idle");
    expect("/help", "/extend [ID]");
    expect("/aprove", "/extend [ID]");
    expect(
        "/retry <b>",
        "Not done: there is no letter or thread <code>&lt;b&gt;",
    );
    expect("/cost 2 days", "for 0 model calls");
    expect("/pause", "Paused: cabal, daedalus");
    submit(&served, &nonce(&served), "ONE");
    let id = home.json(&["trace", "last"]).text("thread").to_owned();

    let form = nonce(&served);
    submit(&served, &form, "/extend");
    submit(&served, &form, "/extend");
    assert_eq!(thread_log(&home, &id).matches("extended").count(), 1);
    expect("/stop", "Cancelled: cabal");
    submit(&served, &form, "/pause");
    expect("/resume", "No agent or project is paused");
    submit(&served, &form, "/pause");
    assert!(paused(&home).is_empty());
    assert_eq!(
        served
            .get("/chat/cabal")
            .body
            .matches("may now spend")
            .count(),
        1
    );
    assert_eq!(home.model.count(), 0);

    let stale = nonce(&served);
    submit(&served, &stale, "WRITE");
    until("it asks", || waiting(&home) == 1);
    submit(&served, &stale, "/approve");
    assert_has(served.get("/chat/cabal").body, &["say which"]);
    take_time_to_read();
    expect("/approve", "Approved: cabal");
    until("it is answered", || home.results().len() == 2);

    submit(&served, &nonce(&served), "FAIL");
    until("it fails", || home.ls("cabal/.failed").len() == 1);
    expect("/retry", "Sent to cabal again");
    submit(&served, &nonce(&served), "/new");
    assert_has(served.get("/chat/cabal").body, &["Sent to cabal again"]);
}
