//! Sends that fail, connections that drop and tokens that are wrong.

use super::Bot;
use crate::support::chat::*;
use crate::support::*;

#[test]
fn a_long_reply_arrives_whole_and_in_order_through_failures_and_a_restart() {
    let long: String = (0..900)
        .map(|n| format!("{n} 磁盘😀 a&b{}", if n % 200 == 7 { "\n" } else { "" }))
        .collect();
    for dialect in SERVICES {
        let reply = long.clone();
        let bot = Bot::new(dialect, move |_| say(&reply));
        let server = bot.serve();
        bot.mock.state().failures = [Some(Failure::Busy), None]
            .into_iter()
            .chain([Some(Failure::Broken); 99])
            .collect();
        bot.mock.write("x");
        until("the second piece fails", || {
            bot.mock.state().failures.len() < 99 && bot.state() == "failing"
        });
        assert_has(bot.home.problems(), &["nothing goes out through"]);
        drop(server);
        assert_has(bot.home.problems(), &["has 1 letter to send"]);
        bot.mock.state().failures.clear();
        let _server = bot.serve();
        until("it is sent", || bot.is_drained());
        assert!(bot.mock.texts().len() >= 3);
        let words = bot.mock.texts().into_iter().map(|text| {
            text.strip_prefix("🔹 cabal: ")
                .unwrap()
                .replace("&amp;", "&")
        });
        assert_eq!(words.collect::<String>(), long);
    }
}

#[test]
fn a_hopeless_letter_is_set_aside_reported_once_and_can_be_sent_again() {
    for dialect in SERVICES {
        let bot = Bot::echoing(dialect);
        bot.mock.state().failures = [Some(Failure::Hopeless); 2].into();
        let _server = bot.with_owner("").serve();
        bot.mock.write("FIRST");
        // The notice about it fails too, and makes no other.
        let failed = || bot.home.json(&["status"])["channels"][0]["failed"].clone();
        until("both are set aside", || failed() == 2);
        assert_has(bot.home.notice(), &["NO WAY"]);
        let id = |text: &str| text.split("orchestrator retry ").nth(1).unwrap()[..26].to_owned();
        bot.home.run(&["retry", &id(&bot.home.notice())], 0);
        assert_has(bot.mock.post(1).text, &["FIRST"]);
        bot.home.run(&["cancel", &id(&bot.home.problems())], 0);
        assert_eq!(bot.home.problems(), "");
        assert_eq!(failed(), 0);
    }
}

#[test]
fn a_letter_that_always_breaks_the_service_does_not_hold_up_the_rest_for_ever() {
    let bot = Bot::echoing(TELEGRAM);
    bot.mock.state().poison = Some("POISON");
    let _server = bot.set("", "silence = '2s'").serve();
    bot.mock.write("POISON");
    until("it is answered", || bot.home.ls("telegram").len() == 1);
    bot.mock.write("NEXT");
    until("it fails", || {
        bot.state() == "failing" && bot.home.ls("telegram").len() == 2
    });
    bot.in_group(None, "ELSEWHERE");
    assert_has(bot.mock.post(1).text, &["ELSEWHERE"]);
    assert_has(bot.mock.post(2).text, &["NEXT"]);
    until("it is set aside", || bot.home.notices().len() == 1);
    until("all is well", || bot.state() == "connected");
}

#[test]
fn a_connection_that_fails_at_once_never_counts_as_connected() {
    let bot = Bot::echoing(TELEGRAM);
    bot.mock.state().has_rival = true;
    let _server = bot.start();
    until("it has tried often", || bot.mock.state().connections >= 3);
    assert_has(
        bot.home.read("log"),
        &["can't listen: another program polls"],
    );
    assert_lacks(bot.home.read("log"), &["is connected"]);
}

#[test]
fn answers_for_a_channel_that_has_gone_are_reported() {
    let bot = Bot::echoing(TELEGRAM);
    let server = bot.serve();
    bot.mock.state().poison = Some("x");
    bot.mock.write("x");
    until("it fails", || bot.state() == "failing");
    drop(server);
    assert_has(
        bot.home.set("").problems(),
        &["answers for a channel that has gone"],
    );
}

#[test]
fn a_silent_connection_is_shown_and_reopened_and_so_is_one_that_the_service_ends() {
    for dialect in SERVICES {
        let bot = Bot::echoing(dialect);
        let _server = bot.set("", "silence = '2s'").serve();
        bot.mock.state().is_silent = true;
        until("it is noticed", || {
            bot.home.problems().contains("nothing comes in through")
        });
        bot.mock.state().is_silent = false;
        assert_has(bot.answer("BACK"), &["BACK"]);
        if dialect.name() != "telegram" {
            let before = bot.mock.state().connections;
            bot.mock.state().wants_to_part = true;
            until("it moves", || bot.mock.state().connections > before);
            assert_has(bot.answer("MOVED"), &["MOVED"]);
        }
        assert!(bot.home.notices().is_empty());
    }
}

#[test]
fn a_wrong_token_is_reported_once_and_mending_it_needs_no_restart() {
    for dialect in SERVICES {
        let mut bot = Bot::echoing(dialect);
        bot.home.env.clear();
        let save = |token: &str, app_token: &str| {
            let draft = bot.home.write(
                "keys.draft",
                format!("BOT={token}\nSLACK_APP_TOKEN={app_token}"),
            );
            std::fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .unwrap();
            std::fs::rename(&draft, draft.with_extension("env")).unwrap();
        };
        assert_has(
            bot.home.run(&["doctor"], 1).out,
            &["BOT is not set, but a channel needs it"],
        );
        save("the-wrong-token", "the-wrong-token");
        let _server = bot.start();
        until("it is reported", || !bot.home.notices().is_empty());
        assert_has(bot.home.problems(), &["nothing comes in", "check"]);
        save(TOKEN, APP_TOKEN);
        assert_has(bot.answer("HELLO"), &["HELLO"]);
        assert_lacks(
            bot.home.notice() + &bot.home.read("log"),
            &["the-wrong-token", TOKEN],
        );
    }
}
