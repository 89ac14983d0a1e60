//! The five jobs that keep memory in order.

use crate::support::*;

const START: &str = "2027-02-01T00:00:00Z";
const DAY: i64 = 24 * 60;

/// A home whose one job is due at each midnight after the start.
fn with_job(keys: &str, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Home {
    let home = Home::new(script);
    home.set(&format!(
        "defaults.heartbeat = 'off'\njobs = [{{ name = 'j', cron = '0 0 * * *', {keys} }}]"
    ))
    .tick_at(START, 0);
    home
}

fn on_day(home: &Home, day: i64, code: i32) {
    home.tick_at(&after(START, day * DAY + 1), code);
}

#[test]
fn a_job_with_no_agent_covers_those_with_something_new() {
    for keys in [
        "builtin = 'reflect'",
        "builtin = 'synthesize'",
        "task = 'Tidy up'",
    ] {
        let home = with_job(
            keys,
            steps([
                tool("remember", json!({"text": "I have reflected"})),
                say("Something to say"),
            ]),
        );
        // The central agent's synthesis would wake for anyone's news.
        home.write("agents/cabal/memory/2027-02-01.md", "- NEWS");
        for day in 1..4 {
            on_day(&home, day, 0);
        }
        assert_eq!(
            home.model.speakers(),
            ["cabal"; 2],
            "what {keys} wrote itself is nothing new"
        );
        assert_has(home.model.last().all(), &["NEWS"]);
        assert_eq!(
            home.outcomes("cabal"),
            ["spoke", "nothing_new", "nothing_new"]
        );
        home.write("agents/cabal/memory/2027-02-01.md", "- NEWS\n- and more");
        on_day(&home, 4, 0);
        assert_eq!(home.model.count(), 4);
    }
}

#[test]
fn notes_that_a_failed_reflection_missed_go_to_the_next() {
    let home = with_job(
        "builtin = 'reflect'",
        in_turn([status(400), say("NO_REPLY")]),
    );
    home.write("agents/precog/memory/2027-02-01.md", "- NEWS");
    on_day(&home, 1, 1);
    for day in 2..4 {
        on_day(&home, day, 0);
    }
    assert_has(home.model.last().user, &["- NEWS"]);
    assert_eq!(home.outcomes("precog"), ["failed", "silent", "nothing_new"]);
}

#[test]
fn synthesis_follows_its_own_prompt_knows_what_it_said_and_reaches_the_heartbeat() {
    let write = |path: &str, content: &str| {
        json!({
            "path": format!("memory/{path}.md"),
            "content": content,
        })
    };
    let improve = tool("write", write("SYNTHESIS", "A PATTERN"))
        .and("write", write("SYNTHESIS-PROMPT", "A BETTER PROMPT"));
    let home = with_job(
        "builtin = 'synthesize', agent = 'precog'",
        in_turn([improve, say("NO_REPLY")]),
    );
    for day in 1..3 {
        home.write(
            &format!("agents/precog/memory/2027-02-0{day}.md"),
            format!("- NEWS {day}"),
        );
        on_day(&home, day, 0);
    }
    let [first, .., second] = &home.model.calls()[..] else {
        panic!()
    };
    assert_has(&first.user, &["What keeps coming up?", "NEWS 1"]);
    assert_has(&second.user, &["A BETTER PROMPT", "A PATTERN", "NEWS 2"]);
    assert_lacks(&second.user, &["What keeps coming up?", "NEWS 1"]);
    home.write("agents/precog/HEARTBEAT.md", "- look");
    home.run(&["jobs", "run", "precog", "--heartbeat"], 0);
    assert_has(home.model.last().user, &["Your heartbeat", "A PATTERN"]);
}

#[test]
fn pruning_archives_once_it_has_succeeded_and_replaces_nothing() {
    let home = with_job(
        "builtin = 'prune-notes'",
        in_turn([status(400), say("NO_REPLY")]),
    );
    for (name, text) in [
        ("2026-12-01", "OLD"),
        ("archive/2026-12-01", "OLDER"),
        ("2027-01-20", "RECENT"),
        ("ideas", "MINE"),
    ] {
        home.write(
            &format!("agents/precog/memory/{name}.md"),
            format!("{text} "),
        );
    }
    home.write("agents/precog/memory/2026-12-02.md", "QUOKKA ");
    on_day(&home, 1, 1);
    assert_eq!(home.notes("precog"), "OLD QUOKKA RECENT MINE ");
    for day in 2..4 {
        on_day(&home, day, 0);
    }
    assert_has(home.model.last().user, &["OLD", "QUOKKA"]);
    assert_eq!(home.notes("precog"), "RECENT MINE ");
    assert_eq!(home.model.count(), 2);
    assert_eq!(
        home.texts("agents/precog/memory/archive"),
        ["OLD ", "OLDER ", "QUOKKA "]
    );
    assert_eq!(
        home.json(&["memory", "search", "quokka"])[0]["path"],
        "agents/precog/memory/archive/2026-12-02.md"
    );

    let home = with_job("builtin = 'prune-synthesis'", |_| say("NO_REPLY"));
    home.write("agents/precog/memory/SYNTHESIS.md", "A PATTERN");
    for day in 1..3 {
        on_day(&home, day, 0);
    }
    assert_has(home.model.last().user, &["A PATTERN"]);
    assert_eq!(home.notes("precog"), "");
    assert_eq!(home.model.count(), 1);
    assert_eq!(
        home.read("agents/precog/memory/archive/2027-02-02-SYNTHESIS.md"),
        "A PATTERN"
    );
}

/// A script that trusts a backup unseen unless its prompt says not to. In a review, it remembers
/// the lesson of a mistake that it is shown three times.
fn learner(call: &Call) -> Reply {
    const STEP: &str = "Before calling a backup good, restore one file from it.";
    let has_learnt = call.system.contains(STEP);
    match call.step {
        0 if call.user.contains("Is the backup good?") && call.user.starts_with("A request") => {
            if has_learnt {
                return say("I restored a file, so yes.");
            }
            let mistake = json!({
                "what": "Trusted a backup",
                "cause": "Saw only its log",
                "correct": "Test it",
                "next_time": "Restore a file",
            });
            tool("mistake", mistake)
        }
        0 if call.user.contains("`review-mistakes`")
            && call.user.matches("**What happened:** Trusted").count() >= 3 =>
        {
            tool("remember", json!({"text": STEP, "lasting": true}))
        }
        _ => say("NO_REPLY"),
    }
}

#[test]
fn in_a_month_a_mistake_made_three_times_becomes_a_step_that_the_next_run_follows() {
    let model = Model::start(learner);
    let folder = tempfile::tempdir().unwrap();
    run(orchestrator(folder.path()).args(["init", "--base-url", &model.url])).exits(0);
    let at = |day: i64, args: &[&str]| {
        run(orchestrator(folder.path())
            .env("ANTHROPIC_API_KEY", KEY)
            .args(["--now", &after(START, day * DAY + 9 * 60)])
            .args(args))
        .exits(0)
    };
    let mut has_learnt = Vec::new();
    for day in 0..30 {
        at(day, &["tick", "--all"]);
        if [1, 9, 16, 24].contains(&day) {
            has_learnt.push(
                at(day, &["send", "tacitus", "Is the backup good?", "--wait"])
                    .out
                    .contains("I restored"),
            );
        }
    }
    assert_eq!(has_learnt, [false, false, false, true]);
    let memory = std::fs::read_to_string(folder.path().join("agents/tacitus/MEMORY.md")).unwrap();
    assert_eq!(memory.matches("- Before calling a backup good").count(), 1);

    let history = at(30, &["jobs", "history", "--days", "31", "--json"]).json();
    let runs = |job: &str| -> Vec<_> {
        let ran = history
            .as_array()
            .unwrap()
            .iter()
            .filter(|slot| slot["name"] == job && slot["outcome"] != "skipped");
        ran.map(|slot| slot.text("agent")).collect()
    };
    assert_eq!(
        [runs("review-mistakes"), runs("reflect"), runs("synthesize")],
        [
            vec!["tacitus"; 3],
            vec!["tacitus"; 4],
            [["cabal"; 4], ["tacitus"; 4]].concat()
        ]
    );
}

#[test]
fn pruning_takes_only_what_it_can_show_and_never_feeds_itself() {
    let home = with_job(
        "builtin = 'prune-notes'",
        steps([
            tool("remember", json!({"text": "Pruned"})),
            say("I pruned."),
        ]),
    );
    for day in 1..=3 {
        home.write(
            &format!("agents/precog/memory/2026-12-0{day}.md"),
            format!("START {day}\n{}", "x\n".repeat(50_000)),
        );
    }
    on_day(&home, 1, 0);
    assert_has(home.model.last().user, &["START 1", "START 2"]);
    assert_eq!(home.texts("agents/precog/memory/archive").len(), 2);
    for day in [2, 40, 80] {
        on_day(&home, day, 0);
    }
    assert_eq!(home.texts("agents/precog/memory/archive").len(), 3);
    assert_eq!(home.model.count(), 4);
}

#[test]
fn a_habit_of_the_heartbeat_is_reviewed_too() {
    let mistake = json!({"what": "Woke the owner", "cause": "", "correct": "", "next_time": ""});
    let home = with_job(
        "builtin = 'review-mistakes'",
        steps([tool("mistake", mistake), say("NO_REPLY")]),
    );
    home.write("agents/precog/HEARTBEAT.md", "- look");
    for day in 1..6 {
        (day < 4).then(|| {
            home.run(
                &[
                    "--now",
                    &after(START, day * DAY - 60),
                    "jobs",
                    "run",
                    "precog",
                    "--heartbeat",
                ],
                0,
            )
        });
        on_day(&home, day, 0);
    }
    assert_eq!(
        home.model
            .calls()
            .iter()
            .filter(|call| call.step == 0 && call.user.contains("by kind"))
            .count(),
        1
    );
}
