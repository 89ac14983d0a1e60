//! Skills that are permission lists: the probe measures, the policy guards, and the model judges.

use crate::support::*;

const START: &str = "2027-01-05T08:00:00Z";
const JOB: &str = "defaults.heartbeat = 'off'\njobs = [{ name = 'j', agent = 'cabal', every = \
                   '1d', skill = 'watch' }]";
const DAY: i64 = 24 * 60;
const JUDGED: &str = "probe: cat facts.json, policy: policy.yaml, tools: [], tier: light";

fn with_skill(list: &str, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Home {
    require_program("bwrap");
    let home = Home::new(script);
    home.write(
        "shared/skills/watch/SKILL.md",
        format!("---\nmetadata: {{orchestrator: {{{list}}}}}\n---\nPERSONA-watch"),
    );
    home.write(
        "shared/skills/watch/policy.yaml",
        "notify:\n  min_files: 80\n  MIN_old: 0.6\n  max_new: 5\n",
    );
    facts(&home, json!({"files": 100, "old": 0, "new": 0}));
    home
}

fn facts(home: &Home, facts: Value) {
    home.write("shared/skills/watch/facts.json", facts.to_string());
}

fn verdict(notify: bool) -> Reply {
    say(format!(
        "I think {{so}}.\n```json\n{}\n```",
        json!({"notify": notify, "reason": "THE {REASON}"})
    ))
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn the_policy_decides_whether_the_model_is_asked() {
    let home = with_skill(JUDGED, |_| verdict(false));
    for (found, is_asked, said) in [
        (
            json!({"files": 80, "old": 0, "new": 5}),
            true,
            "Nothing to tell: THE {REASON}",
        ),
        (
            json!({"files": 1, "old": "0.6", "new": []}),
            true,
            "Nothing to tell",
        ),
        (
            json!({"files": 79, "old": 0.5, "new": 0}),
            false,
            "files is 79, under 80; old is 0.5, under 0.6",
        ),
        (
            json!({"files": 500, "old": 1, "new": 6}),
            false,
            "new is 6, over 5",
        ),
        (json!({"new": 0}), true, "no number for `files`"),
    ] {
        facts(&home, found.clone());
        let before = home.model.count();
        let ran = home.run(&["skills", "run", "watch"], 0);
        assert_has(ran.out + &ran.err, &[said]);
        assert_eq!(
            home.model.count() - before,
            usize::from(is_asked),
            "{found}"
        );
    }
    assert_lacks(home.model.last().all(), &["-OF-"]);
    assert!(
        home.ls("user").is_empty()
            && home.notes("cabal").is_empty()
            && home.model.last().model == "small"
    );
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_job_tells_the_reason_and_then_keeps_its_cooldown() {
    let home = with_skill(
        &format!("{JUDGED}, cooldown: 3d"),
        in_turn([say("Yes, do!"), verdict(true)]),
    );
    home.set(JOB);
    for day in 0..6 {
        home.tick_at(&after(START, day * DAY + day.min(1)), 0);
    }
    assert_eq!(
        home.outcomes("j"),
        ["spoke", "silent", "silent", "spoke", "silent"]
    );
    assert_eq!(home.notices(), ["THE {REASON}"; 2]);
    assert_eq!(home.model.count(), 3);
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_probe_can_change_nothing_and_its_failure_is_never_silence() {
    let home = with_skill("probe: sh probe.sh, tools: []", |_| verdict(false));
    let keep = home.write("agents/cabal/work/keep", "");
    home.write(
        "shared/skills/watch/probe.sh",
        format!(
            "rm {}; touch new; echo '{{\"key\": \"'$MODEL_KEY'\"}}'",
            keep.display()
        ),
    );
    home.set(JOB).run(&["jobs", "run", "j"], 0);
    assert_has(home.model.last().user, &["{\"key\":\"\"}"]);
    assert!(keep.exists() && !home.root.join("shared/skills/watch/new").exists());
    for (probe, settings, cause) in [
        ("echo BROKEN >&2; exit 3", "", "Exit status 3. BROKEN"),
        ("echo '[1]'", "", "one JSON object"),
        ("sleep 600", "limits.fetch_time = '1s'", "time limit"),
        ("echo {}", "sandbox = 'none'", "needs a sandbox"),
    ] {
        home.write("shared/skills/watch/probe.sh", probe);
        assert_has(
            home.set(&format!("{JOB}\n{settings}"))
                .run(&["jobs", "run", "j"], 1)
                .out,
            &[cause],
        );
        assert_has(home.problems(), &[cause]);
    }
    assert_has(home.notice(), &["BROKEN"]);
    assert_has(
        home.set(&JOB.replace("watch", "wach")).problems(),
        &["the job `j` can't use its skill", "`watch`"],
    );
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn the_list_narrows_the_agents_tools_and_never_widens_them() {
    let home = with_skill(
        "tools: [ls, 'w*', handoff, skill, broadcast]",
        |call| match (call.who(), call.step) {
            ("precog", 0) => tool("skill", json!({"name": "watch", "input": "INPUT"})),
            ("watch", 0) => tool("exec", json!({"command": "touch work/ran"}))
                .and("write", json!({"path": "work/a", "content": "A"})),
            _ => say(call.results.join("|")),
        },
    );
    home.set("agents.precog.tools = { web_fetch = 'deny', write = 'ask' }")
        .ask("precog", "PRIVATE");
    home.tick(0);
    let child = home.model.last();
    assert_eq!(child.tools.join(" "), "ls write");
    assert!(child.all().contains("INPUT"));
    assert!(!child.all().contains("PRIVATE"));
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    assert_has(
        home.body("ok"),
        &["Refused: you may not use `exec`.|Wrote work/a"],
    );

    let id = home.run(&["send", "precog", "x"], 0).out;
    home.tick(0);
    home.run(&["cancel", id.trim()], 0);
    assert_eq!(home.json(&["approvals"]), json!([]));
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_verdict_reaches_the_owner_also_when_an_agent_started_the_skill() {
    let home = with_skill(&format!("{JUDGED}, cooldown: 1d"), |call| {
        match (call.who(), call.step) {
            ("watch", _) => verdict(true),
            (_, 0) => {
                tool("skill", json!({"name": "watch"})).and("skill", json!({"name": "Watch"}))
            }
            (_, 1) => tool("skill", json!({"name": "watch"})),
            _ => say(call.results.join("|")),
        }
    });
    home.ask("precog", "x");
    home.tick(0);
    assert_has(
        home.body("ok"),
        &[
            "THE {REASON}|",
            "runs it already.|Nothing to tell: it notified",
        ],
    );
    assert_eq!(home.notice(), "THE {REASON}");
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_probe_gates_a_heartbeat_that_looks_outside() {
    let home = with_skill(
        "probe: cat facts.json",
        steps([
            tool("exec", json!({"command": "true"})),
            say("HEARTBEAT_OK"),
        ]),
    );
    assert_has(
        home.set("agents.cabal.probe = 'watch'").problems(),
        &["Write a checklist"],
    );
    home.write("agents/cabal/HEARTBEAT.md", "- look");
    let beat = |n: i64, code| {
        home.tick_at(&after(START, n * 30 + n.min(1)), code);
        home.model.count() / 2
    };
    assert_eq!([0, 1, 2].map(|n| beat(n, 0)), [0, 1, 1]);
    facts(&home, json!({"new": 0, "old": 0, "files": 100}));
    assert_eq!(beat(3, 0), 1, "the order of the facts is no change");
    facts(&home, json!({"down": "NAS"}));
    assert_eq!([4, 5].map(|n| beat(n, 0)), [2, 2]);
    assert_has(home.model.last().user, &["{\"down\":\"NAS\"}"]);

    facts(&home, json!("broken"));
    assert_eq!([6, 7].map(|n| beat(n, 1)), [3, 3]);
    assert_has(
        home.notice() + &home.problems(),
        &["cabal's probe `watch` fails"],
    );
    facts(&home, json!({}));
    assert_eq!(beat(8, 0), 4);
    assert_eq!(home.problems_at(&after(START, 8 * 30 + 1)), "");
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_probed_heartbeat_that_spoke_rests_until_the_facts_change() {
    let home = with_skill("probe: cat facts.json", |call| {
        say(format!("Alert {}", call.serial))
    });
    home.set("agents.cabal.probe = 'watch'")
        .write("agents/cabal/HEARTBEAT.md", "- look");
    for n in 0..4 {
        home.tick_at(&after(START, n * 30 + n.min(1)), 0);
    }
    facts(&home, json!({}));
    home.tick_at(&after(START, 121), 0);
    assert_eq!(home.notices(), ["Alert 0", "Alert 1"]);
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_cooldown_starts_with_any_notice_and_with_nothing_else() {
    let home = with_skill("cooldown: 1d", |_| say("AN ANSWER"));
    let ask = || home.run(&["skills", "run", "watch"], 0).out;
    assert_has(ask() + &ask(), &["AN ANSWER\nAN ANSWER"]);
    home.model.script(steps([
        tool("notify", json!({"text": "NEWS"})),
        say("NO_REPLY"),
    ]));
    home.set(JOB).run(&["jobs", "run", "j"], 0);
    assert_has(ask(), &["its cooldown is"]);
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_case_that_checks_notify_is_judged_as_a_job_would_be() {
    let home = with_skill("probe: cat facts.json", |_| verdict(false));
    home.write(
        "shared/skills/watch/evals/cases.yaml",
        "- {name: calm, notify: false}",
    );
    assert_has(
        home.run(&["skills", "eval", "watch"], 0).out,
        &["100% of 1"],
    );
}
