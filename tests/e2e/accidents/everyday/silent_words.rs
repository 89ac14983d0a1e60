//! A reply that has both a message and `HEARTBEAT_OK` or `NO_REPLY`.

use crate::support::*;

const START: &str = "2027-01-05T00:00:00Z";
const ALARM: &str = "The disk is failing.";
const BOTH: &str = "The disk is failing.\n\nHEARTBEAT_OK";

const HEARTBEAT: &str = "";
const JOB: &str = "defaults.heartbeat = 'off'\n\
                   jobs = [{ name = 'j', agent = 'cabal', every = '30m', task = 'Look' }]";
const SKILL_JOB: &str = "defaults.heartbeat = 'off'\n\
                         jobs = [{ name = 'j', agent = 'cabal', every = '30m', skill = 'look' }]";

/// A home in which cabal's heartbeat or job has run once.
fn after_one_slot(settings: &str, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Home {
    let home = Home::new(script);
    home.set(settings)
        .write("agents/cabal/HEARTBEAT.md", "- Look at the disks");
    home.write(
        "shared/skills/look/SKILL.md",
        "---\nmetadata: {orchestrator: {tools: [notify]}}\n---\nLook.",
    );
    home.write(
        "shared/skills/judge/SKILL.md",
        "---\nmetadata: {orchestrator: {policy: policy.yaml}}\n---\nPERSONA-judge",
    );
    home.write("shared/skills/judge/policy.yaml", "notify:\n");
    home.tick_at(START, 0);
    run(&mut home.command(&["--now", &after(START, 31), "tick", "--all"]));
    home
}

fn notify(text: &str) -> Reply {
    tool("notify", json!({"text": text}))
}

#[test]
fn the_model_is_asked_once_and_only_the_word_alone_takes_a_message_back() {
    for routine in [HEARTBEAT, JOB, SKILL_JOB] {
        for (answer, heard) in [
            (say("Replace sda today."), vec!["Replace sda today."]),
            (say("`NO_REPLY`"), vec![]),
            (say(BOTH), vec![ALARM]),
            (
                say("So is the fan. NO_REPLY"),
                vec!["The disk is failing.\n\nSo is the fan."],
            ),
            (say(""), vec![ALARM]),
            (say("The di").stopping("max_tokens"), vec![ALARM]),
            (status(400), vec![ALARM]),
        ] {
            let home = after_one_slot(routine, steps([say(BOTH), answer]));
            assert_eq!(home.notices(), heard, "{routine}");
            assert_eq!(home.model.count(), 2, "{heard:?}");
            assert_has(
                home.model.last().body.to_string(),
                &[ALARM, "Which did you mean?"],
            );
            assert_lacks(home.notes("cabal"), &["HEARTBEAT_OK", "NO_REPLY"]);
        }
    }
}

#[test]
fn an_alarm_does_not_wait_for_a_question_that_cannot_be_asked() {
    let out_of_steps = after_one_slot("limits.steps = 1", |_| say(BOTH));
    assert_eq!(out_of_steps.notices(), [ALARM]);

    let out_of_money = after_one_slot("budget.thread = 0.15", |_| say(BOTH).costing_cents(9));
    assert_eq!(out_of_money.notices(), [ALARM]);
    assert_eq!(out_of_money.model.count(), 1);

    let provider_is_down = after_one_slot(HEARTBEAT, steps([say(BOTH), status(401)]));
    assert!(provider_is_down.notices().contains(&ALARM.to_owned()));
}

#[test]
fn a_standing_alarm_costs_the_question_only_the_first_time() {
    let home = after_one_slot(HEARTBEAT, |_| say(BOTH));
    home.tick_at(&after(START, 61), 0);
    assert_eq!(home.model.count(), 3);
    assert_eq!(home.notices(), [ALARM]);
}

#[test]
fn one_message_reaches_the_owner_once_and_without_the_word() {
    for routine in [HEARTBEAT, JOB, SKILL_JOB] {
        for ending in [BOTH, "**the disk is failing**"] {
            let script = steps([notify("NO_REPLY"), notify(BOTH), notify(ALARM), say(ending)]);
            let home = after_one_slot(routine, script);
            assert_eq!(home.notices(), [ALARM], "{routine}");
            assert_eq!(home.model.count(), 4);
        }
    }
    let two_times = after_one_slot(JOB, steps([notify("Tea at 10:00"), say("Tea at 11:00")]));
    assert_eq!(two_times.notices().len(), 2);
}

#[test]
fn what_a_helper_or_a_skill_has_sent_is_not_sent_again() {
    let verdict = json!({"notify": "true", "reason": BOTH}).to_string();
    for delegation in [
        handoff("precog", "Look"),
        tool("skill", json!({"name": "judge"})),
    ] {
        let verdict = verdict.clone();
        let home = after_one_slot(JOB, move |call| match (call.who(), call.step) {
            ("cabal", 0) => delegation.clone(),
            ("precog", 0) => notify(ALARM),
            ("judge", _) => say(&verdict),
            _ => say(ALARM),
        });
        assert_eq!(home.notices(), [ALARM]);
        assert_eq!(home.letters("user", "notice")[0]["schedule"], Value::Null);
    }
}

#[test]
fn a_skill_may_give_the_word_for_its_verdict() {
    let home = after_one_slot(&SKILL_JOB.replace("look", "judge"), |_| say("NO_REPLY"));
    assert_eq!(home.model.count(), 1);
    assert_eq!(home.outcomes("j"), ["silent"]);
}

#[test]
fn an_answer_to_the_owner_loses_the_word_unless_it_is_about_it() {
    for (request, reply, answer) in [
        ("Tidy up", "Tidied.\n\nNO_REPLY", "Tidied."),
        ("Tidy up", "**HEARTBEAT_OK**. Tidied.", "Tidied."),
        ("Tidy up", "NO_REPLY", "Nothing to tell."),
        ("When idle?", "I say HEARTBEAT_OK.", "I say HEARTBEAT_OK."),
        (
            "Show it",
            "It is:\n```\nNO_REPLY\n```",
            "It is:\n```\nNO_REPLY\n```",
        ),
        ("Say NO_REPLY", "NO_REPLY", "NO_REPLY"),
    ] {
        let home = Home::new(move |_| say(reply));
        home.ask("cabal", request);
        home.tick(0);
        assert_eq!(home.body("ok"), answer);
        let noted = answer.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_has(home.notes("cabal"), &[&format!("→ {noted} (")]);
        assert_eq!(home.model.count(), 1);
    }
}
