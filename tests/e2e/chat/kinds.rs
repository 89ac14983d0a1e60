//! The kinds of message that each service has, and its oddities.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};

use super::*;

/// What the model is shown after a message with these fields.
fn heard(bot: &Bot, text: &str, extra: Value) -> String {
    let posts = bot.mock.texts().len();
    bot.mock.push(Event {
        extra,
        ..bot.mock.event(text)
    });
    bot.mock.post(posts + 1);
    let shown = bot.home.model.last().user;
    shown.rsplit("The new message:").next().unwrap().to_owned()
}

fn answering(dialect: &'static dyn Dialect) -> (Bot, Running) {
    let bot = Bot::new(dialect, |_| say("ask a@example.org"));
    let server = bot.serve();
    (bot, server)
}

#[test]
fn telegram_passes_on_links_places_and_contacts_and_answers_what_it_cannot() {
    let (bot, _server) = answering(TELEGRAM);
    let link = json!({"type": "text_link", "offset": 3, "length": 4, "url": "https://a.example"});
    for (extra, words) in [
        (
            json!({"text": "😀 this, then", "entities": [link]}),
            "this (https://a.example), then",
        ),
        (
            json!({"text": null, "location": {"latitude": 1.5, "longitude": 2.5}}),
            "1.5, 2.5",
        ),
        (
            json!({"text": null, "contact": {"first_name": "Plumber", "phone_number": "07"}}),
            "Plumber, 07",
        ),
        (
            json!({"text": null, "rich_message": {"blocks": [{"text": "RICH"}]}}),
            "RICH",
        ),
    ] {
        assert_has(heard(&bot, "", extra), &[words]);
    }
    heard(&bot, "", json!({"text": null, "hologram": {}}));
    assert_has(bot.mock.post(5).text, &["can't be read"]);
}

#[test]
fn what_is_forwarded_or_quoted_from_others_is_outside_text_and_no_command() {
    let (bot, _server) = answering(TELEGRAM);
    let forwarded = heard(
        &bot,
        "/pause",
        json!({"forward_origin": {"type": "hidden_user"}}),
    );
    assert_has(
        forwarded,
        &["<outside source=\"a forwarded message\">\n/pause"],
    );
    let theirs = json!({"message_id": 5, "from": {"id": 666}, "text": "🔹 tacitus: THEIRS"});
    assert_has(
        heard(&bot, "true?", json!({"reply_to_message": theirs})),
        &["<outside", "THEIRS"],
    );
    assert_eq!(bot.home.model.speakers(), ["cabal", "cabal"]);

    let (bot, _server) = answering(FEISHU);
    assert_has(
        heard(&bot, "true?", json!({"parent_id": "om_other"})),
        &["<outside", "FETCHED"],
    );

    let (bot, _server) = answering(SLACK);
    let table = json!({"type": "table", "rows": [[{"text": "A"}, {"elements": [{"text": "B"}]}]]});
    let attachments =
        json!([{"is_share": true, "text": "!pause"}, {"blocks": [table]}, {"text": "PREVIEW"}]);
    let shared = heard(&bot, "", json!({"attachments": attachments}));
    assert_has(&shared, &["a shared message", "!pause", "A | B"]);
    assert_lacks(&shared, &["PREVIEW"]);
}

#[test]
fn an_edited_message_is_heard_and_an_edited_command_is_not_run() {
    for dialect in [TELEGRAM, SLACK] {
        let (bot, _server) = answering(dialect);
        for (number, text) in [(1, "kopia"), (2, "/pause")] {
            bot.mock.push(Event {
                kind: EventKind::Edit,
                ..bot.mock.event(text)
            });
            bot.mock.post(number);
        }
        assert_has(bot.home.model.last().user, &["kopia", "edited it"]);
        assert_has(bot.mock.post(2).text, &["is not run"]);
    }
}

#[test]
fn a_paste_that_the_client_has_split_is_one_request() {
    for dialect in [TELEGRAM, SLACK, FEISHU] {
        let bot = Bot::new(dialect, |_| say("done"));
        let pieces = ["a".repeat(4_096), "b".repeat(3_900), "END".into()];
        for piece in &pieces {
            bot.mock.write(piece);
        }
        let _server = bot.serve();
        bot.mock.post(1);
        assert_has(
            &bot.home.model.calls()[0].user,
            &[&format!("{}{}\nEND", pieces[0], pieces[1])],
        );
    }
}

#[test]
fn a_path_with_an_at_sign_and_a_link_behind_its_last_word_get_through() {
    let (bot, _server) = answering(TELEGRAM);
    assert_has(
        heard(&bot, "/srv/node_modules/@types is huge", Value::Null),
        &["@types"],
    );
    let (bot, _server) = answering(SLACK);
    let links = "<https://a.example/restores|restores> <http://b.example|b.example>";
    assert_has(
        heard(&bot, links, Value::Null),
        &["restores (https://a.example/restores) b.example"],
    );
}

#[test]
fn feishu_shows_a_command_that_is_to_be_approved_exactly() {
    let command = "echo 'fs[0](1) <b>' <i.html";
    let bot = Bot::new(FEISHU, move |_| tool("exec", json!({"command": command})));
    let _server = bot.set("sandbox = 'none'", "").serve();
    assert_has(bot.answer("x"), &[command]);
}

#[test]
fn telegrams_privacy_mode_is_explained_to_an_owner_who_has_a_group() {
    let bot = Bot::echoing(TELEGRAM);
    bot.mock.state().refuse = Some(|request| {
        let me = json!({"username": "the_bot", "can_read_all_group_messages": false});
        request
            .path
            .ends_with("getMe")
            .then(|| (200, json!({"ok": true, "result": me})))
    });
    let _server = bot.set("", "chats.'-2002' = 'precog'").start();
    until("the notice", || bot.home.notices().len() == 1);
    assert_has(bot.home.notice(), &["/setprivacy"]);
}

#[test]
fn dingtalks_transcript_is_used_and_an_unpublished_robot_still_answers() {
    let (bot, _server) = answering(DINGTALK);
    let content = json!({"recognition": "SPOKEN"}).to_string();
    bot.mock.push(Event {
        extra: json!({"text": null, "content": content}),
        ..bot.mock.event("")
    });
    assert_has(
        bot.mock.post(2).text + &bot.mock.post(1).text,
        &["🎤 “SPOKEN”"],
    );
    assert_has(bot.home.model.last().user, &["SPOKEN"]);
    let unpublished = json!({
        "senderStaffId": null,
        "senderId": OWNER,
        "sessionWebhook": format!("{}/robot/sendBySession", bot.mock.url),
        "sessionWebhookExpiredTime": 1_u64 << 42,
    });
    heard(&bot, "x", unpublished);
    assert_eq!(bot.mock.post(3).chat, "session");
    assert_has(bot.home.notice(), &["publish the robot"]);
}

#[test]
fn feishu_gets_an_answer_past_its_audit_and_a_recalled_thread() {
    let (bot, _server) = answering(FEISHU);
    bot.mock.state().refuse = Some(|request| {
        let code = if request.path.ends_with("/reply") {
            230_011
        } else if request.body.to_string().contains("a@example") {
            230_028
        } else {
            return None;
        };
        Some((400, json!({"code": code, "msg": "no"})))
    });
    bot.in_group(Some("om_gone"), "x");
    let post = bot.mock.post(1);
    assert_eq!((post.chat.as_str(), post.thread), ("oc_group", None));
    assert_has(post.text, &["a [at] example.org"]);
}

#[test]
fn feishu_still_hears_a_mention_when_the_months_calls_are_used_up() {
    let (bot, server) = answering(FEISHU);
    bot.mock.state().refuse = Some(|request| {
        let is_counted = request.path.contains("/im/") || request.path.contains("/bot/");
        is_counted.then(|| (429, json!({"code": 99_991_403})))
    });
    let _server = restart(server, &bot);
    bot.in_group(None, "x");
    until("the cause is shown", || {
        bot.home.problems().contains("this month's calls")
    });
    assert_eq!(bot.home.model.count(), 1);
}

#[test]
fn feishu_gets_a_new_token_after_each_of_its_codes_for_a_bad_one() {
    static CODE: AtomicI64 = AtomicI64::new(0);
    static IS_TOKEN_BAD: AtomicBool = AtomicBool::new(false);
    let (bot, _server) = answering(FEISHU);
    bot.mock.state().refuse = Some(|request| {
        if request.path.contains("tenant_access_token") {
            IS_TOKEN_BAD.store(false, SeqCst);
        }
        let refusal = (400, json!({"code": CODE.load(SeqCst), "msg": "bad token"}));
        IS_TOKEN_BAD.load(SeqCst).then_some(refusal)
    });
    for code in [99_991_663, 99_991_664, 99_991_665, 99_991_666, 99_991_668] {
        CODE.store(code, SeqCst);
        IS_TOKEN_BAD.store(true, SeqCst);
        assert_has(bot.answer("x"), &["a@example.org"]);
    }
}

#[test]
fn telegram_gets_an_at_sign_in_a_link_or_a_package_unchanged() {
    let text = "See https://a.example/@writer and install @types/node";
    let bot = Bot::new(TELEGRAM, move |_| say(text));
    let _server = bot.serve();
    let posted = bot.answer("x");
    let (before, _) = posted.split_once("@types").unwrap();
    assert_has(&posted, &[text]);
    let offset = before.encode_utf16().count();
    assert_eq!(
        bot.mock.post(1).body["entities"],
        json!([{"type": "code", "offset": offset, "length": 6}])
    );
}
