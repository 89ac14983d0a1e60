//! Endings, `last` and threads in place of an id.

use super::*;

#[test]
fn an_id_can_be_an_ending_in_any_case_and_an_ambiguous_one_lists_the_candidates() {
    let home = home();
    let id = send(&home, "cabal", "FAIL");
    assert_eq!(home.json(&["trace", &ending(&id)])["thread"], id);
    home.tick(1);
    for typed in [ending(&id), id[20..].to_owned(), id.to_lowercase()] {
        assert_eq!(home.json(&["trace", &typed])["thread"], id);
    }
    assert_has(
        home.run(&["trace", &id[23..]], 2).err,
        &["no letter or thread"],
    );
    assert_eq!(home.json(&["extend", &ending(&id)])["thread"], id);
    assert_eq!(home.json(&["retry", &ending(&id)])["retries"], id);

    let twins = ["01JFY2AAAAAAAAAAAAAAA19X4K", "01JFY2AAAAAAAAAAAAAAA29X4K"];
    for twin in twins {
        home.drop("precog", json!({"id": twin, "thread": twin, "task": "x"}));
    }
    assert_has(home.run(&["cancel", "9x4k"], 2).err, &twins);
    assert_eq!(home.json(&["cancel", "29x4k"])["thread"], twins[1]);

    // A letter's own id wins over an ending.
    home.drop("tacitus", json!({"id": "9X4K", "task": "x"}));
    assert_eq!(home.json(&["cancel", "9X4K"])["stopped"], 1);
    assert_eq!((home.ls("tacitus").len(), home.ls("precog").len()), (0, 1));
}

#[test]
fn last_is_the_owners_latest_request_wherever_it_is() {
    let home = home();
    home.set("jobs = [{name = 'j', agent = 'cabal', cron = '0 7 1 1 *', task = 'x'}]");
    let last = || home.json(&["trace", "last"])["thread"].clone();
    assert_has(
        home.run(&["trace", "last"], 2).err,
        &["no request of yours"],
    );

    home.drop_file("precog", "early.json", r#"{"task": "x"}"#, 60);
    assert_has(
        home.run(&["cancel", "last"], 2).err,
        &["early.json", "delete it"],
    );
    let id = send(&home, "cabal", "x");
    assert_eq!(last(), id);
    home.run(&["tick", "cabal"], 0);
    home.tick(0);
    home.run(&["jobs", "run", "j"], 0);
    home.run(&["send", "cabal", "x", "--from", "script", "--wait"], 0);
    home.run(&["inbox", "--ack"], 0);
    assert_eq!(last(), id);

    home.drop("tacitus", json!({"id": "mine", "task": "FAIL"}));
    home.tick(1);
    assert_eq!(last(), home.result()["thread"]);
    let again = home.json(&["retry", "LAST"]);
    assert_eq!(home.json(&["cancel", "last"])["thread"], again["id"]);
}

#[test]
fn approve_takes_an_ending_or_a_thread_with_one_thing_waiting_but_never_last() {
    let home = home();
    let thread = send(home.set(ASKS), "cabal", "WRITE");
    home.tick(0);
    for verb in ["approve", "deny"] {
        assert_has(home.run(&[verb, "last"], 2).err, &["give an id"]);
    }
    let id = home.approval().text("id").to_owned();
    assert_eq!(home.json(&["approve", &ending(&thread)])["id"], id);
    assert_has(
        home.run(&["deny", &ending(&id)], 2).err,
        &["approved already"],
    );
    home.tick(0);

    let lesson = |text| json!({"summary": "x", "lesson": {"persona": "editor", "text": text}});
    home.begin(
        "precog",
        &[("propose", lesson("A")), ("propose", lesson("B"))],
    );
    let both = home.json(&["approvals"]);
    let ids = [both[0].text("id"), both[1].text("id")];
    assert_has(home.run(&["approve", both[0].text("thread")], 2).err, &ids);
    home.run(&["deny", &ending(ids[0])], 0);
    assert_eq!(home.json(&["deny", both[0].text("thread")])["id"], ids[1]);
}

#[test]
fn memory_restore_takes_an_ending_or_last() {
    let home = home();
    let write = |content| ("write", json!({"path": "MEMORY.md", "content": content}));
    home.begin("cabal", &[write("NEW")]);
    let history = home.json(&["memory", "history", "--agent", "cabal"]);
    for (typed, text) in [
        (ending(history[0].text("id")), "MEMORY-OF-cabal\n"),
        ("last".into(), "NEW"),
    ] {
        home.run(&["memory", "restore", &typed, "--agent", "cabal"], 0);
        assert_eq!(home.read("agents/cabal/MEMORY.md"), text);
    }
}

#[test]
fn cancel_withdraws_all_that_a_thread_has_asked_and_no_other_threads() {
    let home = home();
    send(home.set(ASKS), "cabal", "WRITE");
    home.tick(0);
    let other = home.approval();
    let lesson = json!({"summary": "x", "lesson": {"persona": "editor", "text": "A"}});
    let write = json!({"path": "work/a", "content": "A"});
    home.begin("precog", &[("propose", lesson), ("write", write)]);
    home.run(&["pause", "precog"], 0);
    home.tick(0);
    assert_eq!((waiting(&home), home.notices().len()), (3, 3));
    home.run(&["cancel", "last"], 0);
    assert_eq!(home.approval(), other);
    assert_has(home.notice(), &[other.text("id")]);
    assert_has(home.body("failed"), &["cancelled"]);
}
