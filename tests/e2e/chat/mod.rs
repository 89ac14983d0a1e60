//! The chat services, against mocks on loopback.

mod alive;
mod failures;
mod files;
mod kinds;
mod settings;
mod trust;
mod whom;

use std::fs::File;
use std::process::Command;

use rustix::process::Signal;

use crate::support::chat::*;
use crate::support::*;

struct Bot {
    home: Home,
    mock: Mock,
}

impl Bot {
    fn new(
        dialect: &'static dyn Dialect,
        script: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let mut bot = Self {
            home: Home::new(script),
            mock: Mock::start(dialect),
        };
        bot.home.env.extend([
            ("BOT".into(), TOKEN.into()),
            ("SLACK_APP_TOKEN".into(), APP_TOKEN.into()),
        ]);
        bot.set("", "");
        bot
    }

    /// A bot whose model repeats the last line of what it is asked.
    fn echoing(dialect: &'static dyn Dialect) -> Self {
        Self::new(dialect, |call| say(call.user.lines().last().unwrap()))
    }

    fn set(&self, general: &str, own: &str) -> &Self {
        let name = self.mock.dialect.name();
        let url = &self.mock.url;
        let usual = format!(
            "base_url = '{url}'\ntoken_env = 'BOT'\napp_id = '{APP}'\nallow_from = [{OWNER}]"
        );
        self.home
            .set(&format!("{general}\n[channels.{name}]\n{usual}\n{own}"));
        self
    }

    fn with_owner(&self, general: &str) -> &Self {
        self.set(
            general,
            &format!("owner = '{}'", self.mock.dialect.chats()[0]),
        )
    }

    fn start(&self) -> Running {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.home.root.join("log"))
            .unwrap();
        Running(
            self.home
                .command(&["serve"])
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    fn serve(&self) -> Running {
        let before = self.mock.state().connections;
        let server = self.start();
        until("it connects", || {
            self.mock.state().connections > before && self.state() == "connected"
        });
        server
    }

    fn state(&self) -> Value {
        self.home.json(&["status"])["channels"][0]["state"].clone()
    }

    /// Sends a message as the owner, and returns the text of the bot's next post.
    #[track_caller]
    fn answer(&self, text: &str) -> String {
        let before = self.mock.texts().len();
        self.mock.write(text);
        self.mock.post(before + 1).text
    }

    fn is_drained(&self) -> bool {
        self.home.ls(self.mock.dialect.name()).is_empty()
    }

    fn in_group(&self, thread: Option<&str>, text: &str) -> usize {
        let chat = self.mock.dialect.chats()[1].into();
        self.mock.push(Event {
            chat,
            thread: thread.map(String::from),
            ..self.mock.event(text)
        })
    }
}

fn restart(server: Running, bot: &Bot) -> Running {
    until("all is sent", || bot.is_drained());
    drop(server);
    bot.serve()
}

#[test]
fn a_slack_message_crosses_a_handoff_an_approval_and_a_kill_and_is_answered_once_in_its_thread() {
    let bot = Bot::new(SLACK, |call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("tacitus", "Look at the NAS"),
        ("tacitus", 0) => tool(
            "write",
            json!({"path": "work/fix", "content": "RESTART <it>"}),
        ),
        _ => say(&call.results[0]),
    });
    let server = bot.set("agents.tacitus.tools.write = 'ask'", "").serve();
    let first = bot.in_group(None, "the NAS is slow");
    let question = bot.mock.post(1);
    assert_has(
        &question.text,
        &[
            "tacitus waits for your approval",
            "+RESTART &lt;it&gt;",
            "!approve",
        ],
    );
    let thread = question.thread.as_deref().unwrap();
    assert!(thread.ends_with(".000000") && question.chat == "C2002");

    let server = restart(server, &bot);
    bot.mock.deliver(first);
    let calls = bot.home.model.count();
    bot.home.model.script(|_| Reply::Silent);
    take_time_to_read();
    let word = bot.in_group(Some(thread), "/approve go ahead");
    assert_has(bot.mock.post(2).text, &["Approved: tacitus"]);
    until("the run goes on", || bot.home.model.count() > calls);
    bot.home.model.script(|call| say(&call.results[0]));
    let _server = restart(server, &bot);
    bot.mock.deliver(word);
    let answer = bot.mock.post(3);
    assert_has(&answer.text, &["cabal: Wrote work/fix", "go ahead"]);
    assert_eq!(answer.chat, question.chat);
    assert_eq!(answer.thread, question.thread);
    bot.mock.settle();
    assert_has(bot.answer("!status"), &["Every agent is idle"]);
    assert_eq!(bot.mock.texts().len(), 4);
    assert_eq!(bot.home.problems(), "");
}

#[test]
fn each_service_answers_in_the_right_place_once_and_only_those_allowed() {
    for dialect in SERVICES {
        let bot = Bot::echoing(dialect);
        let [direct, group] = dialect.chats();
        let server = bot.set("", &format!("chats.'{group}' = 'precog'")).serve();
        bot.mock.push(Event {
            sender: "666".into(),
            ..bot.mock.event("let me in")
        });
        let first = bot.mock.write("你好");
        let post = bot.mock.post(1);
        assert_eq!(post.chat, direct);
        assert_eq!(post.thread, None);
        assert_eq!(post.text, "🔹 cabal: 你好");
        assert_has(
            bot.home.model.last().user,
            &["A chat message from the owner"],
        );
        bot.mock.settle();

        let mut server = restart(server, &bot);
        bot.mock.deliver(first);
        let has_threads = dialect.name() != "dingtalk";
        let thread = has_threads.then_some("77");
        bot.in_group(thread, "in a group");
        let post = bot.mock.post(2);
        assert_eq!(post.chat, group);
        assert_eq!(post.thread.as_deref(), thread);
        assert_eq!(post.text, "🔹 precog: in a group");
        bot.mock.state().pass += 1;
        assert_eq!(
            bot.answer("Tacitus, the NAS"),
            "🔹 tacitus: Tacitus, the NAS"
        );
        server.signal(Signal::TERM);
        assert_eq!(server.code(), Some(0));
        assert_eq!(bot.home.model.count(), 3);
        assert_eq!(bot.mock.texts().len(), 3);
        assert_has(bot.home.read("log"), &["ignores \"666\""]);
    }
}

#[test]
fn what_a_model_writes_is_no_mention_and_no_markup() {
    let wild = "<!channel> <@U1> & @all, me@nas <AT user_id=\"all\"></at> 1<2 [a](b c)";
    let tamed = [
        "&lt;!channel&gt; &lt;@U1&gt; &amp; @all",
        wild,
        wild,
        "＜AT user_id=\"all\">＜/at> 1<2 [a] (b c)",
    ];
    for (dialect, tamed) in SERVICES.into_iter().zip(tamed) {
        let bot = Bot::new(dialect, move |_| say(format!("{wild} {TOKEN}")));
        let _server = bot.serve();
        assert_has(bot.answer("x"), &[tamed, "[secret BOT]"]);
        let body = bot.mock.post(1).body;
        assert!(
            ["parse_mode", "at", "link_names"]
                .iter()
                .all(|key| body.get(key).is_none())
        );
        let mentions = body["entities"].as_array().map_or(0, Vec::len);
        assert!(
            dialect.name() != "telegram" || mentions == 2,
            "each is marked as code"
        );
        assert!(
            dialect.name() != "slack" || (body["mrkdwn"] == false && body["unfurl_links"] == false)
        );
    }
}

#[test]
fn in_a_group_only_what_calls_this_bot_is_heard() {
    let post = json!({
        "title": "TITLE",
        "content": [[{"tag": "a", "text": "this", "href": "https://a.example"}]],
    });
    let other =
        json!({"mentions": [{"key": "@_user_1", "name": "Bob", "id": {"open_id": "ou_bob"}}]});
    for (dialect, unheard, heard, words) in [
        (
            TELEGRAM,
            vec![json!({"text": "@the_bot_2 x"}), json!({"text": "/roll"})],
            json!({"text": "@The_Bot, precog: x"}),
            "precog: precog: x",
        ),
        (
            FEISHU,
            vec![other],
            json!({"message_type": "post", "content": post.to_string()}),
            "cabal: this (https://a.example)",
        ),
    ] {
        let bot = Bot::echoing(dialect);
        let _server = bot.serve();
        for extra in unheard.into_iter().chain([heard]) {
            bot.mock.push(Event {
                chat: dialect.chats()[1].into(),
                extra,
                ..bot.mock.event("x")
            });
        }
        assert_has(bot.mock.post(1).text, &[words]);
        assert_eq!(bot.home.model.count(), 1);
    }
}

#[test]
fn a_chat_is_a_conversation_with_commands() {
    let bot = Bot::echoing(TELEGRAM);
    let _server = bot.serve();
    for text in ["/start", "/aprove 01ABC", "/help@the_bot"] {
        assert_has(
            bot.answer(text),
            &["goes to cabal", "precog, tacitus", "/new"],
        );
    }
    assert_has(bot.answer("!approve, thanks"), &["nothing waits"]);
    bot.mock.push(Event {
        extra: json!({"text": null, "voice": {}}),
        ..bot.mock.event("")
    });
    assert_has(bot.mock.post(5).text, &["can't be read"]);
    assert_eq!(bot.home.model.count(), 0);

    assert_has(
        bot.answer("/var is FULL") + &bot.answer("precog: READ") + &bot.answer("and?"),
        &["precog:"],
    );
    assert_has(bot.home.model.last().user, &["The owner: /var is FULL"]);
    bot.mock.write("/new");
    assert_has(
        bot.mock.post(10).text + &bot.mock.post(9).text,
        &["cabal: This is a new", "precog: This is a new"],
    );
    bot.answer("again");
    assert_lacks(bot.home.model.last().user, &["FULL"]);
    bot.home.run(&["pause", "precog"], 0);
    assert_has(bot.answer("/STATUS"), &["precog: paused", "Spent today"]);
}

#[test]
fn slack_hears_what_was_typed_and_no_bot_edit_or_passing_talk() {
    let bot = Bot::echoing(SLACK);
    let _server = bot.serve();
    for extra in [
        json!({"bot_id": "B1"}),
        json!({"subtype": "message_changed"}),
        json!({"channel": "C9", "channel_type": "channel"}),
    ] {
        bot.mock.push(Event {
            extra,
            ..bot.mock.event("IGNORED")
        });
    }
    bot.answer("ping <http://nas.lan|nas.lan> &amp;&amp; see <https://a.example|this> &amp;lt;");
    assert_has(
        bot.home.model.last().user,
        &["ping nas.lan && see this (https://a.example) &lt;"],
    );
    assert_eq!(bot.home.model.count(), 1);
}

#[test]
fn the_owners_letters_reach_their_chat_once_and_stay_in_their_inbox() {
    let bot = Bot::echoing(TELEGRAM);
    bot.home.ask("cabal", "BEFORE");
    bot.home.tick(0);
    let server = bot.set("", "owner = -1").serve();
    bot.home.run(
        &["send", "cabal", "IN A TERMINAL", "--conversation", "t"],
        0,
    );
    bot.home.ask("cabal", "DROPPED");
    assert_eq!(bot.mock.post(1).chat, "-1001");
    assert_eq!(bot.mock.post(1).text, "🔹 cabal: DROPPED");
    until("it is sent", || bot.is_drained());
    drop(server);
    bot.home.write("shared/handoffs/cabal/bad.json", "nonsense");
    bot.home.tick(1);
    let _server = bot.serve();
    assert_has(bot.mock.post(2).text, &["bad.json"]);
    bot.home
        .drop_file("telegram", "note.txt", "The backup is done", 5);
    assert_eq!(bot.mock.post(3).text, "The backup is done");
    assert_eq!(bot.mock.texts().len(), 3);
    assert_eq!(bot.home.ls("user").len(), 4);
}

#[test]
fn an_answer_without_an_id_decides_only_what_its_sender_was_looking_at() {
    let bot = Bot::new(
        FEISHU,
        steps([
            tool("write", json!({"path": "work/a", "content": "A"})),
            say("NO_REPLY"),
        ]),
    );
    let _server = bot.with_owner("defaults.tools.write = 'ask'").serve();
    let waiting = || bot.home.json(&["approvals"]).as_array().unwrap().len();
    let early = Event {
        millis: chrono::Utc::now().timestamp_millis() - 5_000,
        ..bot.mock.event("/approve")
    };
    bot.home
        .drop("tacitus", json!({"task": "x", "from": "script"}));
    let id = bot.mock.post(1).text.split("(and ").nth(1).unwrap()[..26].to_owned();
    until("it is sent", || bot.is_drained());
    bot.mock.push(early);
    bot.in_group(None, "/approve");
    assert_has(
        bot.mock.post(2).text + &bot.mock.post(3).text,
        &["say which", &id],
    );
    assert_has(
        bot.answer(&format!("/approve {}", &id[..20])),
        &["nothing waits as"],
    );
    for other in [
        "/approve `01JFY2AAAAAAAAAAAAAAAAAAAA`.",
        "/approve it, 01JFY2AAAAAAAAAAAAAAAAAAAA",
        "/approve 9X4K",
    ] {
        assert_has(bot.answer(other), &["nothing waits as"]);
    }
    assert_has(
        bot.answer("precog /approve") + &bot.answer("/approve precog"),
        &["say which"],
    );
    bot.mock.push(Event {
        thread: Some("om_9".into()),
        ..bot.mock.event("/approve")
    });
    assert_has(bot.mock.post(10).text, &["say which"]);
    bot.home
        .drop("precog", json!({"task": "x", "from": "script"}));
    bot.mock.post(11);
    until("it is sent", || bot.is_drained());
    assert_has(bot.answer("/approve"), &["say which"]);
    assert_eq!(waiting(), 2);
    assert_has(
        bot.answer(&format!("/deny {} too risky", id.to_lowercase())),
        &["Denied: tacitus"],
    );
    take_time_to_read();
    assert_has(bot.answer("/approve"), &["Approved: precog"]);
    until("it is written", || {
        bot.home.root.join("agents/precog/work/a").exists()
    });
    assert!(!bot.home.root.join("agents/tacitus/work/a").exists());
}

/// The services' own clients check that the mocks are faithful. Telegram makes none, so
/// python-telegram-bot stands in.
#[test]
#[ignore = "needs the chat services' SDKs; .ci/install installs them"]
fn the_makers_own_clients_can_talk_to_the_mocks() {
    let python = installed("python/bin/python");
    for dialect in SERVICES {
        let mock = Mock::start(dialect);
        mock.write("你好");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/chat_sdks.py");
        let mut client = Command::new(&python);
        let _client = Running(
            client
                .env_clear()
                .args([script, dialect.name(), &mock.url, APP, TOKEN, APP_TOKEN])
                .spawn()
                .unwrap(),
        );
        assert_eq!(mock.post(1).chat, dialect.chats()[0]);
        assert_eq!(mock.post(1).text, "1001 said 你好");
        mock.has_done("sign");
        if dialect.name() != "telegram" {
            mock.has_done("unsign");
        }
        if dialect.name() != "dingtalk" {
            until("the edit", || mock.state().progress == ["edited"]);
            mock.press("Yes", OWNER);
            assert_eq!(mock.post(2).text, "1001 pressed yes");
            mock.has_done("unbutton");
        }
        mock.settle();
    }
}

#[test]
fn a_letter_that_comes_back_from_the_archive_is_not_sent_again() {
    let bot = Bot::echoing(SERVICES[0]);
    let _server = bot.with_owner("").serve();
    bot.home.ask("cabal", "FIRST");
    bot.mock.post(1);
    let result = bot.home.ls("user").remove(0);
    let content = std::fs::read(&result).unwrap();
    bot.home.run(&["inbox", "--ack"], 0);
    bot.home.ask("cabal", "SECOND");
    bot.mock.post(2);
    std::fs::write(result, content).unwrap();
    bot.home.ask("cabal", "THIRD");
    assert_has(bot.mock.post(3).text, &["THIRD"]);
}
