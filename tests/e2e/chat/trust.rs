//! Permissions by button, and other people: those whose words are passed on, and those who read along.

use super::*;

#[test]
fn a_step_and_a_permission_are_one_tap_and_can_be_typed() {
    for dialect in [TELEGRAM, SLACK, FEISHU] {
        let step = tool("exec", json!({"command": "echo list a"}))
            .and("exec", json!({"command": "echo list b"}));
        let bot = Bot::new(dialect, steps([step, say("DONE")]));
        bot.with_owner("agents.cabal.tools.exec = 'ask'");
        let _server = bot.serve();
        let done = || {
            bot.mock
                .texts()
                .iter()
                .filter(|text| text.contains("DONE"))
                .count()
        };
        let buttons = || {
            bot.mock
                .state()
                .buttons
                .iter()
                .filter(|it| it.0 == "Approve")
                .count()
        };
        for (round, label) in ["Approve all 2", "Always: echo list *"]
            .into_iter()
            .enumerate()
        {
            bot.mock.write("go");
            until("the buttons", || buttons() == round + 1);
            bot.mock.press(label, OWNER);
            until("the answer", || done() == round + 1);
        }
        let id = bot.home.json(&["permissions"])[0].text("id").to_owned();
        bot.mock.write(&format!("!permissions revoke {id}"));
        until("the reply", || {
            bot.mock.texts().concat().contains("Revoked")
        });

        bot.mock.write("go");
        until("the buttons", || buttons() == 3);
        bot.mock.write(&format!(
            "!approve {} —like “echo *”",
            bot.home.approval().text("id")
        ));
        until("the answer", || done() == 3);
        assert_has(
            bot.home.json(&["permissions"])[0].text("covers"),
            &["like: echo *"],
        );
    }
}

#[test]
fn in_a_group_nothing_private_is_shown_or_can_be_reached_unless_the_chat_is_listed() {
    for dialect in [TELEGRAM, SLACK, FEISHU, DINGTALK] {
        let bot = Bot::new(dialect, |call| match (call.who(), call.step) {
            (who, 0) => {
                let reply = tool("read", json!({"path": "MEMORY.md"}))
                    .and("read", json!({"path": "shared/global/USER.md"}))
                    .and("memory_search", json!({"query": "MEMORY"}))
                    .and("exec", json!({"command": "cat MEMORY.md memory/* ../../shared/global/*.md SOUL.md"}));
                if who == "cabal" {
                    reply.and("handoff", json!({"to": "precog", "task": "x"}))
                } else {
                    reply
                }
            }
            _ => say("done"),
        });
        bot.home.write("shared/global/USER.md", "JOB-HUNTING");
        let group = dialect.chats()[1];
        let ask = |own: &str| {
            bot.set("", &format!("chats.'{group}' = 'cabal'\n{own}"));
            let _server = bot.serve();
            let first = bot.home.model.count();
            let posts = bot.mock.texts().len();
            bot.mock.push(Event {
                chat: group.into(),
                ..bot.mock.event("any news?")
            });
            bot.mock.post(posts + 1);
            bot.home
                .model
                .calls_from(first)
                .iter()
                .map(Call::all)
                .collect::<String>()
        };
        let private = ["MEMORY-OF-cabal", "MEMORY-OF-precog", "JOB-HUNTING"];
        let shown = ask("");
        assert_has(&shown, &["group chat", "SOUL-OF-precog", "THE-VOICE"]);
        assert_lacks(&shown, &private);
        assert_has(ask(&format!("private = ['{group}']")), &private);
    }
}

#[test]
fn a_line_in_a_group_answers_no_question_of_the_direct_chat() {
    let bot = Bot::new(TELEGRAM, |call| {
        match (call.step, call.user.contains("group chat")) {
            (0, false) => tool("ask_owner", json!({"question": "PRIVATE?"})),
            _ => say("done"),
        }
    });
    let group = TELEGRAM.chats()[1];
    let _server = bot
        .set("", &format!("owner = {OWNER}\nchats.'{group}' = 'cabal'"))
        .serve();
    bot.mock.write("go");
    bot.mock.post(1);
    take_time_to_read();
    bot.mock.push(Event {
        chat: group.into(),
        ..bot.mock.event("hello")
    });
    assert_lacks(bot.mock.post(2).text, &["PRIVATE"]);
    assert_eq!(bot.home.json(&["questions"])[0]["question"], "PRIVATE?");
}
