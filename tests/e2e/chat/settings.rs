//! A channel's settings, and edits to them while it serves.

use super::Bot;
use crate::support::chat::*;
use crate::support::*;

#[test]
fn an_edit_restarts_only_its_own_channel_and_lets_a_send_finish() {
    let bot = Bot::echoing(TELEGRAM);
    let _server = bot.serve();
    bot.mock.state().is_slow = true;
    bot.answer("ONCE");
    bot.set("", "agent = 'precog'");
    until("the edit is seen", || {
        bot.home.read("log").contains("read again")
    });
    bot.mock.state().is_slow = false;
    until("it restarts", || bot.mock.state().connections == 2);
    bot.set(
        &format!("channels.slack.base_url = '{}'", bot.mock.url),
        "agent = 'precog'",
    );
    until("the edit counts", || {
        bot.home.read("log").contains("💬 slack")
    });
    assert_has(bot.answer("NEXT"), &["precog: NEXT"]);
    assert_eq!(bot.mock.texts().len(), 2);
    assert_eq!(bot.mock.state().connections, 2);
}

#[test]
fn a_channel_can_be_added_while_serving_and_its_settings_are_checked() {
    let bot = Bot::echoing(SLACK);
    for (settings, cause) in [
        ("channels.work = {}", "set `service`"),
        ("channels.cabal.service = 'slack'", "is taken"),
        ("channels.feishu = {}", "needs `app_id`"),
        ("channels.telegram.allow_from = ['@me']", "takes ids"),
        ("channels.slack.allow_from = ['U1, U2']", "takes ids"),
        ("channels.slack.owner = '#lab'", "takes ids"),
        (
            "channels = {slack = {}, work = {service = 'slack'}}",
            "its own bot",
        ),
        ("channels.slack.agent = 'cable'", "nearest is `cabal`"),
        (
            "channels.slack.token_env = 'xoxb-123'",
            "not the key itself",
        ),
    ] {
        assert_has(
            bot.home.set(settings).run(&["status"], 2).out,
            &["orchestrator.toml, line", cause],
        );
    }
    assert_has(
        bot.home.set("channels.slack = {}").problems(),
        &["hears nobody"],
    );
    bot.home.set("");
    let _server = bot.start();
    until("it serves", || {
        bot.home.json(&["status"])["serving"] == true
    });
    assert_has(bot.set("", "").answer("HELLO"), &["HELLO"]);
    assert_has(bot.home.run(&["status"], 0).out, &["slack: connected"]);
}

#[test]
fn each_service_is_reached_through_a_socks_proxy() {
    for dialect in SERVICES {
        let mut bot = Bot::echoing(dialect);
        let proxy = socks_proxy_to(&bot.mock.url);
        bot.home.env.push(("ALL_PROXY".into(), proxy));
        // No name under `.invalid` resolves, so only the proxy can get anywhere with it.
        let settings = bot.home.read("orchestrator.toml");
        let far_away = settings.replace(&format!("{}\"", bot.mock.url), "http://chat.invalid\"");
        assert_ne!(far_away, settings);
        bot.home.write("orchestrator.toml", far_away);
        let _server = bot.serve();
        assert_has(bot.answer("THROUGH"), &["THROUGH"]);
    }
}
