//! Whom a message reaches, while several things are open in one chat.

use super::*;

/// tacitus asks a question, and then asks to write what it was told.
fn script(call: &Call) -> Reply {
    let is_corrected = call.all().contains("KOPIA");
    match (call.who(), call.step) {
        ("tacitus", 0) => tool("ask_owner", json!({"question": "Which tool?"})),
        ("tacitus", 1) if !is_corrected => {
            tool("write", json!({"path": "SOUL.md", "content": "x"}))
        }
        (who, _) => say(format!("{who} is corrected: {is_corrected}")),
    }
}

fn last_post_has(bot: &Bot, words: &str) {
    until(words, || {
        bot.mock.texts().iter().any(|text| text.contains(words))
    });
}

#[test]
fn a_correction_with_no_name_shows_the_chats_agent_the_work_of_the_one_that_was_named() {
    let bot = Bot::new(TELEGRAM, |call| match (call.who(), call.step) {
        ("tacitus", 0) => tool("write", json!({"path": "SOUL.md", "content": "x"})),
        ("cabal", 0) => {
            let (_, listed) = call.user.split_once("\nid ").unwrap();
            tool("steer", json!({"id": listed[..26], "text": "KOPIA"}))
        }
        (who, _) => say(format!(
            "{who} is corrected: {}",
            call.user.contains("KOPIA")
        )),
    });
    let _server = bot.serve();
    bot.answer("tacitus, write up borg");
    bot.mock.write("sorry, the other one");
    last_post_has(&bot, "tacitus is corrected: true");
}

#[test]
fn an_edit_of_an_answer_and_a_reply_to_ones_own_message_go_where_those_went() {
    let bot = Bot::new(TELEGRAM, script);
    let _server = bot.serve();
    bot.answer("tacitus, set up backups");
    let answer = bot.mock.write("borg");
    last_post_has(&bot, "waits for your approval");
    bot.mock.push(Event {
        kind: EventKind::Edit,
        extra: json!({"message_id": answer}),
        ..bot.mock.event("KOPIA")
    });
    last_post_has(&bot, "tacitus is corrected: true");

    bot.home
        .model
        .script(|call| say(format!("{} again", call.who())));
    let own = json!({"message_id": 0, "from": {"id": 1001}, "text": "tacitus, set up backups"});
    bot.mock.push(Event {
        extra: json!({"reply_to_message": own}),
        ..bot.mock.event("and the laptop?")
    });
    last_post_has(&bot, "tacitus again");
    assert!(!bot.home.model.speakers().contains(&"cabal".into()));
}

#[test]
fn a_plain_yes_does_not_answer_a_question_that_other_talk_has_buried() {
    let bot = Bot::new(TELEGRAM, script);
    let _server = bot.with_owner("").serve();
    bot.home.ask("tacitus", "x");
    last_post_has(&bot, "Which tool?");
    assert_has(bot.answer("cabal, draft a mail"), &["cabal is"]);
    until("it is noted as sent", || bot.is_drained());
    assert_has(bot.answer("yes"), &["cabal is"]);
    assert_eq!(bot.home.json(&["questions"])[0]["question"], "Which tool?");
}

#[test]
fn in_a_slack_thread_under_an_answer_a_plain_message_answers_a_question() {
    let bot = Bot::new(SLACK, |call| match (call.serial, call.step) {
        (1, _) => tool("ask_owner", json!({"question": "For whom?"})),
        (_, 0) => say("A draft"),
        _ => say(&call.results[0]),
    });
    let _server = bot.serve();
    bot.answer("Write a post");
    bot.mock.reply_to(1, "Shorter");
    last_post_has(&bot, "For whom?");
    until("it is noted as shown", || bot.is_drained());
    bot.mock.reply_to(1, "BEGINNERS");
    last_post_has(&bot, "The owner answered: BEGINNERS");
}
