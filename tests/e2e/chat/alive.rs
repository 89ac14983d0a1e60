//! Signs of life, buttons, replies and formatting, on every service that has them.

use super::*;

const WITH_BUTTONS: [&dyn Dialect; 3] = [SLACK, TELEGRAM, FEISHU];

fn asking_which(call: &Call) -> Reply {
    match call.results.first() {
        Some(answer) => say(answer),
        None => tool(
            "ask_owner",
            json!({"question": "WHICH TOOL?", "options": ["borg", "kopia"]}),
        ),
    }
}

fn writing(call: &Call) -> Reply {
    match call.step {
        _ if call.tools.is_empty() => say("BECAUSE"),
        0 => tool("write", json!({"path": "work/a", "content": "A"})),
        _ => say("written"),
    }
}

#[test]
fn a_sign_shows_at_once_and_long_work_has_one_message_that_is_edited() {
    std::thread::scope(|threads| {
        for dialect in SERVICES {
            threads.spawn(move || show_progress(dialect));
        }
    });
}

fn show_progress(dialect: &'static dyn Dialect) {
    let gate = Gate::default();
    let held = gate.clone();
    let bot = Bot::new(dialect, move |call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("precog", "look"),
        ("precog", 0) => tool("ls", json!({"path": "work"})),
        _ => say(held.pass().to_string()),
    });
    let _server = bot.serve();
    bot.mock.write("go");
    bot.mock.has_done("sign");
    let can_edit = dialect.name() != "dingtalk";
    until("the report", || {
        !can_edit || !bot.mock.state().progress.is_empty()
    });
    gate.open();
    assert_eq!(bot.mock.post(1).text, "🔹 cabal: true");
    if dialect.name() != "telegram" {
        bot.mock.has_done("unsign");
    }
    if can_edit {
        until("its last edit", || bot.mock.state().progress.len() == 2);
        assert_has(
            bot.mock.state().progress.join("\n"),
            &["precog is at step 1: ls work", "That took"],
        );
    }
}

#[test]
fn a_button_decides_once_and_only_for_the_owner() {
    for dialect in WITH_BUTTONS {
        let bot = Bot::new(dialect, writing);
        let _server = bot.set("defaults.tools.write = 'ask'", "").serve();
        bot.mock.write("go");
        bot.mock.press("Deny", "666");
        bot.mock.settle();
        let press = bot.mock.press("Approve", OWNER);
        assert_has(
            bot.mock.post(2).text + &bot.mock.post(3).text,
            &["Approved: cabal", "written"],
        );
        bot.mock.has_done("unbutton");
        bot.mock.deliver(press);
        bot.mock.press("Deny", OWNER);
        assert_has(bot.mock.post(4).text, &["was approved already"]);
        assert_eq!(bot.home.read("agents/cabal/work/a"), "A");
    }
}

#[test]
fn an_option_is_a_button() {
    for dialect in WITH_BUTTONS {
        let bot = Bot::new(dialect, asking_which);
        let _server = bot.serve();
        assert_has(
            bot.answer("go"),
            &["cabal asks you", "WHICH TOOL?", "2. kopia"],
        );
        bot.mock.press("kopia", OWNER);
        assert_has(
            bot.mock.post(2).text + &bot.mock.post(3).text,
            &["answered: kopia"],
        );
        bot.mock.press("borg", OWNER);
        assert_has(bot.mock.post(4).text, &["was answered already"]);
    }
}

#[test]
fn a_plain_message_answers_the_only_question_and_a_reply_picks_one_of_several() {
    for dialect in SERVICES {
        let bot = Bot::new(dialect, asking_which);
        let _server = bot.with_owner("").serve();
        for (number, agent) in [(1, "precog"), (2, "tacitus")] {
            bot.home.ask(agent, "x");
            bot.mock.post(number);
        }
        until("both are sent", || bot.is_drained());
        bot.mock.push(Event {
            sender: "666".into(),
            ..bot.mock.event("a stranger's choice")
        });
        bot.mock.reply_to(1, "2");
        assert_has(
            bot.mock.post(3).text + &bot.mock.post(4).text,
            &["precog: The owner answered: kopia"],
        );
        let answer = bot.mock.write("restic, please");
        assert_has(
            bot.mock.post(5).text + &bot.mock.post(6).text,
            &["tacitus: The owner answered: restic, please"],
        );
        bot.mock.deliver(answer);
        bot.mock.settle();
        assert_eq!(bot.home.model.count(), 4);
        bot.mock.reply_to(1, "no, borg");
        assert_has(
            bot.mock.post(7).text,
            &["answered already", "goes to precog"],
        );
    }
}

#[test]
fn a_reply_to_an_approval_asks_back_and_decides_nothing() {
    for dialect in SERVICES {
        let bot = Bot::new(dialect, writing);
        let _server = bot.set("defaults.tools.write = 'ask'", "").serve();
        bot.answer("go");
        bot.mock.reply_to(1, "WHY?");
        assert_has(
            bot.mock.post(2).text + &bot.mock.post(3).text,
            &["Nothing is decided", "cabal: BECAUSE"],
        );
        assert_has(bot.home.model.last().user, &["WHY?", "work/a"]);
        bot.mock.reply_to(1, "/approve");
        assert_has(bot.mock.post(4).text + &bot.mock.post(5).text, &["written"]);
    }
}

#[test]
fn a_reply_goes_to_whoever_spoke_with_the_quote() {
    for dialect in SERVICES {
        let bot = Bot::new(dialect, |call| say(format!("{} on sda", call.serial)));
        let _server = bot.with_owner("").serve();
        bot.home.ask("tacitus", "x");
        bot.mock.reply_to(1, "fix this");
        assert_has(bot.mock.post(2).text, &["tacitus: "]);
        assert_has(
            bot.home.model.last().user,
            &["fix this\n\n[They are replying to your message:]\n> 0 on sda"],
        );
    }
}

#[test]
fn a_correction_joins_the_run_and_the_answer_is_shown_once() {
    let gate = Gate::default();
    let held = gate.clone();
    let bot = Bot::new(TELEGRAM, move |call| match call.step {
        0 if held.pass() => tool("write", json!({"path": "work/borg", "content": "x"})),
        _ => say(call.user.lines().last().unwrap()),
    });
    let _server = bot.serve();
    bot.mock.write("write up borg");
    until("the call", || bot.home.model.count() == 1);
    bot.mock.write("sorry, kopia");
    bot.mock.settle();
    gate.open();
    assert_has(bot.mock.post(1).text, &["The owner: sorry, kopia"]);
    until("both have their result", || {
        bot.home.json(&["status"])["agents"][0]["pending"] == 0 && bot.is_drained()
    });
    assert_has(bot.answer("/reminders"), &["No reminder"]);
    assert!(!bot.home.root.join("agents/cabal/work/borg").exists());
    assert_eq!(bot.home.model.count(), 2);
}

#[test]
fn a_reminder_comes_to_the_chat_in_which_it_was_asked_for() {
    let reminder = tool("later", json!({"after": "1s", "text": "TEA"}));
    let bot = Bot::new(SLACK, steps([reminder, say("set")]));
    let _server = bot.serve();
    bot.mock.write("remind me");
    assert_has(
        bot.mock.post(1).text + &bot.mock.post(2).text,
        &["cabal: Reminder: TEA"],
    );
}

#[test]
fn markdown_is_shown_in_each_services_own_way_with_links_and_code_as_they_are() {
    let text =
        "**好** see https://a.example/@x/_y_ and `npm i @types/node`\n```\n<b>a</b> **b**\n```";
    let expected = [
        (
            SLACK,
            r#"{"type":"text","text":"好","style":{"bold":true}}"#,
        ),
        (TELEGRAM, r#"{"type":"bold","offset":10,"length":1}"#),
        (DINGTALK, "**好**"),
        (FEISHU, r#"\"text\":\"好\",\"style\":[\"bold\"]"#),
    ];
    for (dialect, bold) in expected {
        let bot = Bot::new(dialect, move |_| say(text));
        let _server = bot.serve();
        bot.answer("x");
        assert_has(
            bot.mock.post(1).body.to_string(),
            &[
                bold,
                "https://a.example/@x/_y_",
                "npm i @types/node",
                "<b>a</b> **b**",
            ],
        );
    }
}

#[test]
fn styles_that_a_service_refuses_cost_no_answer() {
    for dialect in SERVICES {
        let bot = Bot::new(dialect, |_| say("**done**"));
        bot.mock.state().failures = [Some(Failure::Hopeless)].into();
        let _server = bot.serve();
        assert_eq!(bot.answer("x"), "🔹 cabal: done");
    }
}

#[test]
fn the_page_has_a_badge_for_how_the_channel_stands() {
    let mut bot = Bot::echoing(TELEGRAM);
    bot.set("web.listen = 0", "");
    let served = Served::with(&bot.home, &["serve", "--web"]);
    until("it is connected", || {
        served.get("/").body.contains("good\">telegram: connected")
    });
    drop(served);

    bot.home.env[0].1 = "1:a-token-that-was-revoked".into();
    let served = Served::with(&bot.home, &["serve", "--web"]);
    until("it is failing", || {
        served.get("/").body.contains("bad\">telegram: failing")
    });
    assert_has(
        served.get("/").body,
        &["nothing comes in through <code>telegram</code>"],
    );
}
