//! `threads`, `digest`, `cost` and the tool `report`.

use super::*;

fn time(day: u32, hour: u32) -> String {
    format!("2027-01-{day:02}T{hour:02}:00:00Z")
}

/// A post, a command outside the sandbox, a failure and a question, on four days.
fn busy_week() -> Home {
    let home = quiet(|call| match (call.who(), call.step) {
        ("daedalus", 0) => write("work/RESTORES.md", "x").costing_cents(5),
        ("tacitus", 0) => tool("command_reboot", json!({})),
        ("precog", _) => status(400),
        ("cabal", 0) => tool(
            "ask_owner",
            json!({"question": "WHICH-DISK?", "wait": "30d"}),
        ),
        _ => say("done").costing_cents(1),
    });
    home.set(&format!(
        "{QUIET}\ncommands.reboot = {{ run = ['/bin/true'], agents = ['tacitus'] }}"
    ));
    for (day, agent, text) in [
        (4, "daedalus", "Draft the post on BACKUPS\n\nat some length"),
        (5, "tacitus", "Restart the NAS"),
        (6, "precog", "Research disks"),
        (7, "cabal", "Order a disk"),
    ] {
        home.ask(agent, text);
        home.tick_at(&time(day, 10), i32::from(agent == "precog"));
    }
    home
}

#[test]
fn threads_lists_all_or_those_that_match_with_or_without_its_cache() {
    let home = busy_week();
    home.run(
        &["--now", &time(8, 10), "send", "tacitus", "Not yet taken"],
        0,
    );
    let all = home.json(&["threads"]);
    assert_eq!(
        column(&all, "status"),
        ["pending", "waiting", "failed", "ok", "ok"]
    );
    assert_eq!(all[4]["subject"], "Draft the post on BACKUPS");
    assert_eq!(all[4]["cost_usd"], 0.06);
    assert_eq!(home.json(&["threads"]), all);
    let days: Vec<_> = std::fs::read_dir(home.root.join("state/cache/threads"))
        .unwrap()
        .collect();
    assert!(!days.is_empty());
    for day in days {
        std::fs::write(day.unwrap().path(), "{]").unwrap();
    }
    assert_eq!(home.json(&["threads"]), all);
    for (words, agents) in [
        ("backups length", &["daedalus"][..]),
        ("restores.md", &["daedalus"]),
        ("disk", &["cabal", "precog"]),
        ("failed", &["precog"]),
        ("kopia", &[]),
    ] {
        assert_eq!(
            column(&home.json(&["threads", words]), "agent"),
            agents,
            "{words}"
        );
    }
    assert_has(
        home.run(&["--now", &time(8, 10), "cost"], 0).out,
        &["daedalus: Draft the post on BACKUPS"],
    );
}

#[test]
fn the_digest_says_what_waits_ran_outside_was_made_and_failed() {
    let home = busy_week();
    let calls = home.model.count();
    let digest = home.run(&["--now", &time(10, 10), "digest"], 0).out;
    let mut rest = digest.as_str();
    for part in [
        "Waiting for you",
        "WHICH-DISK",
        "outside the sandbox",
        "command_reboot",
        "Made",
        "BACKUPS",
        "RESTORES.md",
        "Failed",
        "Research disks",
        "It cost $0.07",
    ] {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("{part} is not in its place in {digest}"))
            .1;
    }
    let lately = home.json(&["--now", &time(10, 9), "digest", "--days", "5"]);
    assert_eq!(column(&lately["made"], "subject"), ["Restart the NAS"]);
    assert_eq!(home.model.count(), calls);
}

#[test]
fn a_digest_comes_each_week_unless_all_runs_were_silent() {
    let home = busy_week();
    let digests_after = |day, hour| {
        home.tick_at(&time(day, hour), 0);
        home.notices()
            .iter()
            .filter(|it| it.starts_with("The digest"))
            .count()
    };
    let calls = home.model.count();
    assert_eq!(
        [
            digests_after(11, 9),
            digests_after(11, 10),
            digests_after(11, 11)
        ],
        [0, 1, 1]
    );
    assert_eq!(home.model.count(), calls);

    home.model.script(|_| say("NO_REPLY"));
    home.set(&format!(
        "{QUIET}\njobs = [{{ name = 'j', agent = 'precog', every = '1d', task = 'x' }}]"
    ));
    assert_eq!(
        [
            digests_after(12, 10),
            digests_after(14, 10),
            digests_after(19, 10)
        ],
        [1, 1, 1]
    );
    assert!(home.model.count() > calls);
    home.ask("precog", "x");
    assert_eq!([digests_after(20, 10), digests_after(25, 10)], [1, 2]);

    home.set(&format!("digest = 'off'\n{QUIET}"))
        .ask("precog", "x");
    home.tick_at("2027-02-20T10:00:00Z", 0);
    assert_eq!(
        home.notices()
            .iter()
            .filter(|it| it.starts_with("The digest"))
            .count(),
        2
    );
}

#[test]
fn report_answers_in_words_and_legion_can_read_manuals_and_traces() {
    let home = quiet(steps([
        shell("echo NO-SUCH-POOL; exit 3"),
        write("SOUL.md", "x"),
        say("done"),
    ]));
    home.write("agents/legion/SOUL.md", "SOUL-OF-legion");
    home.write("agents/tacitus/AGENTS.md", "THE-MANUAL");
    let id = work(&home, "tacitus", "Scrub the POOL");
    home.run(&["deny", home.approval().text("id"), "NOT-YOUR-SOUL"], 0);
    home.tick(0);

    let report = |what| ("report", json!({"what": what, "about": id}));
    let manual = ("read", json!({"path": "agents/tacitus/AGENTS.md"}));
    let answers = home.answers(
        "legion",
        &[
            report("status"),
            report("Costs"),
            report("digest"),
            report("threads"),
            report("trace"),
            report("failures"),
            manual.clone(),
            ("read", json!({"path": "agents/tacitus/MEMORY.md"})),
        ],
    );
    assert_has(&answers[0], &["legion: 1 running", "Spent today"]);
    for answer in &answers[1..5] {
        assert_has(answer, &["Scrub the POOL"]);
        assert!(
            !answer.starts_with(['{', '[']) && answer.len() < 2_000,
            "{answer}"
        );
    }
    assert_has(
        &answers[5],
        &[
            "A command failed: exec echo NO-SUCH-POOL",
            "Exit status 3",
            "NOT-YOUR-SOUL",
        ],
    );
    assert_eq!(answers[6], "THE-MANUAL");
    assert_has(&answers[7], &["Refused"]);
    for answer in home.answers("precog", &[report("status"), manual]) {
        assert_has(answer, &["Refused"]);
    }
}

#[test]
fn a_report_that_quotes_a_marked_run_marks_its_reader() {
    let home = quiet(steps([
        write("work/PLANTED.md", "x"),
        shell("echo PLANTED; false"),
        say("done"),
    ]));
    home.drop(
        "daedalus",
        json!({"id": "mail", "task": "PLANTED", "outside": "a mail"}),
    );
    home.tick(0);
    let id = home.result().text("thread").to_owned();
    for what in ["digest", "threads", "trace", "costs", "failures"] {
        assert_has(
            &home.answers("cabal", &[("report", json!({"what": what, "about": id}))])[0],
            &["PLANTED"],
        );
        assert_has(
            home.run(&["trace", "last"], 0).out,
            &["is marked by outside text"],
        );
    }
}
