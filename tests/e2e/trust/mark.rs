//! Where the mark comes from, what it changes, and how it ends.

use super::*;

fn remember(text: &str, lasting: bool) -> Reply {
    tool("remember", json!({"text": text, "lasting": lasting}))
}

/// Whether an agent that gives these replies is asked about a made-up address afterwards.
fn is_marked_after(home: &Home, site: &Site, agent: &str, replies: &[Reply]) -> bool {
    let before = home.approvals().len();
    home.play(
        agent,
        "x",
        &[replies, &[fetch(format!("{}/made-up", site.url))]].concat(),
    );
    home.approvals().len() > before
}

#[test]
fn the_trace_the_approval_and_the_result_say_where_it_came_from() {
    let site = Site::start(|_| html("text"));
    let home = home_with(LOOPBACK);
    let source = format!("the page {}/first", site.url);
    assert!(is_marked_after(
        &home,
        &site,
        "precog",
        &[fetch(format!("{}/first", site.url))]
    ));
    assert_has(home.notice(), &["Outside text may have led it", &source]);
    assert_has(
        home.run(&["trace", "last"], 0).out,
        &["is marked by outside text", &source],
    );
    home.approve(&["--like", &format!("{}/*", site.url)]);
    assert_eq!(home.result()["outside"], json!({"source": source}));
    assert_eq!(home.result()["v"], 2);
    assert!(
        !is_marked_after(&home, &site, "precog", &[fetch(&site.url)]),
        "it was given for a marked call"
    );
}

#[test]
fn changes_to_the_prompts_become_one_proposal_and_notes_are_found_with_their_mark() {
    let site = Site::start(|_| html("text"));
    let home = home_with(LOOPBACK);
    let edit = json!({"path": "MEMORY.md", "old_text": "MEMORY-OF", "new_text": "CHANGED"});
    let changes = remember("LASTING", true)
        .and("edit", edit)
        .and("broadcast", json!({"text": "NEWS"}));
    home.play(
        "cabal",
        "THE-REQUEST",
        &[
            fetch(&site.url),
            changes,
            remember("zebrafish", false),
            say("OUTCOME"),
        ],
    );
    assert_eq!(home.body("ok"), "OUTCOME");
    assert_has(
        home.notice(),
        &["+- LASTING", "+CHANGED-cabal", "+NEWS", "the page"],
    );

    let search = tool("memory_search", json!({"query": "zebrafish"}));
    home.play("cabal", "x", &[remember("MEANWHILE", true)]);
    assert_has(home.model.last().system, &["THE-REQUEST"]);
    assert_lacks(
        home.model.last().all(),
        &[
            "LASTING",
            "CHANGED",
            "NEWS",
            "zebrafish",
            "OUTCOME",
            &site.url,
        ],
    );
    home.approve(&[]);
    assert_eq!(
        home.read("agents/cabal/MEMORY.md"),
        "CHANGED-cabal\n- MEANWHILE\n- LASTING\n"
    );
    assert_eq!(home.read("shared/context/interests.md"), "NEWS\n");
    assert!(is_marked_after(&home, &site, "cabal", &[search]));
    assert_has(
        home.last_outcome(),
        &["<outside", "[After the page", "zebrafish"],
    );
}

#[test]
fn only_the_files_that_a_marked_run_wrote_mark_their_reader_and_only_until_they_are_replaced() {
    let site = Site::start(|_| html("text"));
    let home = home_with(LOOPBACK);
    home.write("agents/precog/work/own.md", "the owner's");
    home.play(
        "precog",
        "x",
        &[fetch(&site.url), run("echo text > work/found.md")],
    );
    let read = |name: &str| tool("read", json!({"path": format!("work/{name}")}));
    for replies in [
        read("own.md"),
        run("cat work/own.md; ls work"),
        tool("ls", json!({"path": "work"})),
    ] {
        assert!(!is_marked_after(&home, &site, "precog", &[replies]));
    }
    assert!(is_marked_after(&home, &site, "precog", &[read("found.md")]));
    home.play(
        "precog",
        "x",
        &[tool(
            "write",
            json!({"path": "work/found.md", "content": "new"}),
        )],
    );
    assert!(!is_marked_after(
        &home,
        &site,
        "precog",
        &[read("found.md")]
    ));
}

#[test]
fn what_a_command_wrote_before_a_crash_is_marked() {
    let site = Site::start(|_| html("text"));
    let home = home_with(LOOPBACK);
    home.follow(&[
        fetch(&site.url),
        run("echo text > work/found.md; exec sleep 600"),
    ]);
    home.ask("precog", "x");
    let tick = home.start_tick();
    until("the file", || {
        home.root.join("agents/precog/work/found.md").exists()
    });
    drop(tick);
    home.follow(&[]);
    home.tick(0);
    assert!(is_marked_after(
        &home,
        &site,
        "cabal",
        &[tool("read", json!({"path": "agents/precog/work/found.md"}))]
    ));
    assert_lacks(home.read("state/outside.json"), &["since"]);
}

#[test]
fn a_conversation_carries_it_until_new_and_a_briefing_is_only_listed() {
    let site = Site::start(|_| html("text"));
    let home = home_with(LOOPBACK);
    let made_up = fetch(format!("{}/made-up", site.url));
    let talk = |text: &str, replies: &[Reply]| {
        home.follow(replies);
        home.drop("cabal", json!({"task": text, "conversation": "phone"}));
        home.tick(0);
        home.approvals().len()
    };
    home.play("cabal", "x", &[fetch(&site.url), say("BRIEFING")]);
    assert_eq!(talk("hello", std::slice::from_ref(&made_up)), 0);
    let opening = home.model.last().user;
    assert_lacks(&opening, &["BRIEFING"]);
    assert_eq!(
        talk("and now?", std::slice::from_ref(&made_up)),
        1,
        "its history holds a page"
    );
    home.run(&["cancel", home.approval().text("thread")], 0);
    talk("/new", &[say("SUMMARY")]);

    let path = opening
        .split_whitespace()
        .find(|word| word.starts_with("message:"))
        .unwrap();
    assert_eq!(talk("plain", &[remember("KEPT", true)]), 0);
    assert_has(home.read("agents/cabal/MEMORY.md"), &["KEPT"]);
    assert_lacks(home.model.last().all(), &["SUMMARY"]);
    assert_eq!(
        talk(
            "what did you send?",
            &[tool("read", json!({"path": path})), made_up]
        ),
        1
    );
    assert_eq!(home.last_outcome(), "BRIEFING");
}

#[test]
fn a_hit_marks_the_run_only_if_its_own_file_turn_or_message_is_marked() {
    let site = Site::start(|_| html("text"));
    let home = home_with(LOOPBACK);
    let write = |path: &str, word: &str| tool("write", json!({"path": path, "content": word}));
    let talk = |text: &str, replies: &[Reply]| {
        home.follow(replies);
        home.drop("precog", json!({"task": text, "conversation": "phone"}));
        home.tick(0);
    };
    // The day's note has only the start of an answer, so these words are found nowhere else.
    let answer = |word: &str| say(format!("{} {word}", "So. ".repeat(100)));
    home.play(
        "precog",
        "x",
        &[write("work/a.md", "aardvark"), answer("badger")],
    );
    talk("x", &[answer("coyote")]);
    home.play(
        "precog",
        "x",
        &[
            fetch(&site.url),
            write("work/b.md", "dingo"),
            answer("echidna"),
        ],
    );
    talk("x", &[fetch(&site.url), answer("ferret")]);
    talk("/new", &[say("SUMMARY")]);

    for (words, is_marked) in [
        (["aardvark", "badger", "coyote"], false),
        (["dingo", "echidna", "ferret"], true),
    ] {
        for word in words {
            let search = tool("memory_search", json!({"query": word}));
            assert_eq!(
                is_marked_after(&home, &site, "precog", &[search]),
                is_marked,
                "{word}"
            );
            let shown = home.model.last().results.remove(0);
            assert_has(&shown, &[word]);
            assert_eq!(shown.contains("<outside"), is_marked, "{shown}");
        }
    }
    let hit = home.json(&["memory", "search", "coyote"]);
    let history = hit[0].text("path").rsplit('/').next().unwrap();
    let path = format!("conversation:{}", history.trim_end_matches(".jsonl"));
    let read = tool("read", json!({"path": path}));
    assert!(
        is_marked_after(&home, &site, "precog", &[read]),
        "it shows the later turn too"
    );
}

#[test]
fn the_owners_own_photos_services_and_commands_mark_only_if_they_say_so() {
    let site = Site::start(|_| html("text"));
    let settings = |outside: bool| {
        format!(
            "{LOOPBACK}\nservices.feeds = {{url = '{}', agents = ['precog'], outside = {outside}}}\n\
             commands.mail = {{run = ['echo', 'mail'], agents = ['precog'], outside = {outside}}}",
            site.url
        )
    };
    for outside in [false, true] {
        let home = home_with(&settings(outside));
        for call in [
            tool("service", json!({"name": "feeds", "path": "/"})),
            tool("command_mail", json!({})),
        ] {
            assert_eq!(is_marked_after(&home, &site, "precog", &[call]), outside);
        }
    }
    let home = home_with(LOOPBACK);
    home.follow(&[]);
    home.run(
        &["send", "precog", "--attach", &sample("photo.jpg"), "--wait"],
        0,
    );
    assert_eq!(home.model.last().pictures.len(), 1);
    assert!(!home.root.join("state/outside.json").exists());
    assert_has(home.notes("precog"), &["→ done"]);
}

#[test]
fn the_settings_can_name_a_tool_or_trust_an_agent_and_the_mark_still_travels() {
    let site = Site::start(|_| html("text"));
    for (settings, is_guarded) in [
        ("security.outside = 'trust'", false),
        ("agents.precog.outside = 'trust'", false),
        ("agents.precog.tools.web_fetch = 'allow'", false),
        ("agents.precog.tools.'*' = 'allow'", true),
        (
            "security.outside = 'trust'\nagents.precog.outside = 'mark'",
            true,
        ),
    ] {
        let home = home_with(&format!("{LOOPBACK}\n{settings}"));
        assert_eq!(
            is_marked_after(&home, &site, "precog", &[fetch(&site.url)]),
            is_guarded,
            "{settings}"
        );
    }
    let home = home_with(&format!("{LOOPBACK}\nagents.precog.outside = 'trust'"));
    let write = tool("write", json!({"path": "work/a.md", "content": "x"}));
    home.play(
        "precog",
        "x",
        &[fetch(&site.url), remember("LASTING", true), write],
    );
    assert_has(home.read("agents/precog/MEMORY.md"), &["LASTING"]);
    assert!(is_marked_after(
        &home,
        &site,
        "cabal",
        &[tool("read", json!({"path": "agents/precog/work/a.md"}))]
    ));
}

#[test]
fn an_alerts_own_service_gives_its_links_and_an_agents_own_file_marks_no_reply() {
    let dashboard = Site::start(|_| html("a graph"));
    let link = format!("{}/graph?panel=1", dashboard.url);
    let alerts = json!({"link": link});
    let site = Site::start(move |_| json_page(200, &alerts));
    let home = home_with(&format!(
        "{LOOPBACK}\nservices.alerts = {{url = '{}', agents = ['tacitus']}}",
        site.url
    ));
    home.follow(&[
        tool(
            "service",
            json!({"name": "alerts", "path": "/alerts?state=firing"}),
        ),
        fetch(link),
    ]);
    home.drop(
        "tacitus",
        json!({"task": "A disk fails", "outside": "an email"}),
    );
    home.tick(0);
    assert_eq!(paths(&dashboard), ["/graph?panel=1"]);
    assert_eq!(home.result()["outside"]["source"], "an email");

    home.write("agents/cabal/work/a.md", "A draft");
    home.play(
        "cabal",
        "x",
        &[tool("attach", json!({"paths": ["work/a.md"]}))],
    );
    home.follow(&[remember("KEPT", true)]);
    home.run(&["reply", "last", "thanks", "--wait"], 0);
    assert_has(home.read("agents/cabal/MEMORY.md"), &["KEPT"]);
}
