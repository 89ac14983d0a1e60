//! What reflection and synthesis are shown.

use super::*;

const REFLECT: &str = "{ name = 'reflect', builtin = 'reflect', cron = '0 3 * * *' }";

fn at(home: &Home, time: &str, words: &[&str]) -> Ran {
    let now = format!("2027-01-{time}:00Z");
    run(&mut home.command(&[&["--now", &now], words].concat()))
}

fn tick(home: &Home, time: &str) {
    at(home, time, &["tick", "--all"]);
}

/// All that the model is shown at the next tick, if it is called.
fn shown_at(home: &Home, time: &str) -> String {
    let calls = home.model.count();
    home.model.script(|_| say("NO_REPLY"));
    tick(home, time);
    home.model.calls_from(calls).iter().map(Call::all).collect()
}

#[test]
fn reflection_gets_each_failure_denial_correction_cancellation_and_undo_once() {
    let home = quiet(steps([
        shell("echo made > work/a; echo THE-WHOLE-ERROR-$((6 * 7)); exit 1"),
        write("SOUL.md", "x"),
        tool("ask_owner", json!({"question": "Which?"})),
        tool("ask_owner", json!({"question": "Sure?"})),
    ]));
    home.set(&format!("{QUIET}\njobs = [{REFLECT}]"));
    let id = at(&home, "04T10:00", &["send", "tacitus", "THE-REQUEST"])
        .out
        .trim()
        .to_owned();
    tick(&home, "04T10:01");
    let approval = at(&home, "04T10:02", &["approvals", "--json"]).json();
    for words in [
        &["deny", approval[0].text("id"), "THE-DENIAL"][..],
        &["steer", &id, "THE-CORRECTION"],
        &["cancel", &id],
        &["undo", &id],
    ] {
        at(&home, "04T10:05", words).exits(0);
        tick(&home, "04T10:05");
    }

    let shown = shown_at(&home, "05T03:01");
    for part in [
        "THE-WHOLE-ERROR-42",
        "THE-DENIAL",
        "THE-CORRECTION",
        "cancelled the work",
        "has undone the changes",
    ] {
        assert_eq!(shown.matches(part).count(), 1, "{part} in {shown}");
    }
    assert_eq!(shown_at(&home, "06T03:01"), "");
}

#[test]
fn no_line_of_the_notes_is_shown_twice() {
    let home = quiet(|_| say("THE-ANSWER"));
    home.set(&format!("{QUIET}\njobs = [{REFLECT}]"));
    home.ask("precog", "FIRST-REQUEST");
    tick(&home, "04T01:00");
    assert_eq!(
        shown_at(&home, "04T03:01").matches("FIRST-REQUEST").count(),
        1
    );
    home.ask("precog", "SECOND-REQUEST");
    tick(&home, "04T10:00");
    let shown = shown_at(&home, "05T03:01");
    assert_eq!(
        [
            shown.matches("FIRST-REQUEST").count(),
            shown.matches("SECOND-REQUEST").count()
        ],
        [0, 1]
    );
}

#[test]
fn a_jobs_work_is_reflected_on_and_a_silent_jobs_is_not() {
    let missing = tool("read", json!({"path": "work/MISSING.md"}));
    let home = quiet(steps([missing.clone(), say("NO_REPLY")]));
    home.set(&format!("{QUIET}\njobs = [{REFLECT}, {{ name = 'j', agent = 'precog', cron = '0 1 * * *', task = 'NIGHT-WORK' }}]"));
    tick(&home, "04T00:00");
    tick(&home, "04T01:01");
    assert_eq!(shown_at(&home, "04T03:01"), "");

    home.model.script(steps([missing, say("A-CHAPTER")]));
    tick(&home, "05T01:01");
    let shown = shown_at(&home, "05T03:01");
    assert_has(&shown, &["There is no file work/MISSING.md"]);
    assert_eq!(
        [
            shown.matches("NIGHT-WORK").count(),
            shown.matches("A-CHAPTER").count()
        ],
        [1, 1]
    );
}

#[test]
fn of_a_marked_run_reflection_gets_only_the_owners_words() {
    let home = quiet(steps([
        shell("echo PLANTED; false"),
        write("SOUL.md", "PLANTED"),
        say("PLANTED"),
    ]));
    home.set(&format!("{QUIET}\njobs = [{REFLECT}]"));
    home.drop("tacitus", json!({"task": "PLANTED", "outside": "a mail"}));
    tick(&home, "04T10:00");
    let approval = at(&home, "04T10:02", &["approvals", "--json"]).json();
    at(
        &home,
        "04T10:03",
        &["deny", approval[0].text("id"), "THE-DENIAL"],
    )
    .exits(0);
    tick(&home, "04T10:04");
    let shown = shown_at(&home, "05T03:01");
    assert_has(&shown, &["A command failed.", "THE-DENIAL"]);
    assert_lacks(&shown, &["PLANTED"]);
}

#[test]
fn only_the_central_agents_synthesis_sees_across_the_team() {
    let home = quiet(|_| say("NO_REPLY"));
    home.set(&format!(
        "{QUIET}\njobs = [{{ name = 's', builtin = 'synthesize', cron = '0 6 * * *' }}]"
    ));
    tick(&home, "04T00:00");
    home.write("agents/precog/memory/2027-01-04.md", "- OF-PRECOG\n");
    home.write("agents/tacitus/memory/2027-01-04.md", "- OF-TACITUS\n");
    tick(&home, "04T06:01");
    let mut seen: Vec<_> = home
        .model
        .calls()
        .iter()
        .map(|call| {
            (
                call.who().to_owned(),
                ["- OF-PRECOG", "- OF-TACITUS"].map(|it| call.all().contains(it)),
            )
        })
        .collect();
    seen.sort();
    assert_eq!(
        seen,
        [
            ("cabal".into(), [true, true]),
            ("precog".into(), [true, false]),
            ("tacitus".into(), [false, true])
        ]
    );
}
