//! Stories in which the owner and the team talk.

use super::*;
use crate::support::chat::{Event, Mock, OWNER, TELEGRAM, TOKEN};
use crate::verbs::{nonce, submit};

/// It leaves a photo that has been acknowledged, and whose file the service has yet to hand over.
pub fn a_chat_and_the_page(owner: &mut Owner) {
    let mock = Mock::start(TELEGRAM);
    owner.stand_ins.push((mock.url.clone(), NO_CHAT));
    owner.home.env.push(("BOT".into(), TOKEN.into()));
    owner.hire("cabal", "ask_owner = 'allow'");
    owner.set(&format!(
        "channels.telegram = {{base_url = '{}', token_env = 'BOT', allow_from = [{OWNER}]}}",
        mock.url
    ));
    owner.set_for_now("web.listen = 0");
    let now = owner.next_time();
    let served = Served::with(&owner.home, &["--now", &now, "serve", "--web"]);
    let millis = chrono::DateTime::parse_from_rfc3339(&now)
        .unwrap()
        .timestamp_millis();
    let push = |event| mock.push(Event { millis, ..event });

    owner.replies(&[say("TO-THE-GROUP")]);
    push(Event {
        chat: TELEGRAM.chats()[1].into(),
        ..mock.event("Hello, all")
    });
    mock.post(1);

    owner.replies(&[question("Which tool?"), say("IN-THE-CHAT")]);
    push(mock.event("Set up backups"));
    mock.post(2);
    push(mock.event("/extend"));
    mock.post(3);
    mock.press("kopia", OWNER);
    until("the answer", || {
        mock.texts().concat().contains("IN-THE-CHAT")
    });

    submit(&served, &nonce(&served), "/reminders");
    submit(&served, &nonce(&served), "/new");
    until("the new start", || owner.home.results().len() == 1);

    push(mock.event_with_file("photo", "THE-CAPTION"));
    mock.settle();
    until("all is sent", || owner.home.ls("telegram").is_empty());
}

pub fn a_question(owner: &mut Owner) {
    owner.hire("asker", "ask_owner = 'allow'");
    owner.request("asker", "Choose", &[question("Which backup tool?")]);
}

pub fn reminders(owner: &mut Owner) {
    owner.hire("waker", "later = 'allow'");
    let for_the_owner = json!({"at": "2026-12-26 09:00", "text": "RENEW"});
    let for_itself = json!({"at": "2026-12-26 10:00", "to": "self", "text": "LOOK-AGAIN"});
    let both = tool("later", for_the_owner).and("later", for_itself);
    owner.request("waker", "Remind us", &[both]);
}

/// Twice a second message joins a run. The first run has ended. The second waits for an approval,
/// and the message that has joined it waits too.
pub fn messages_that_join(owner: &mut Owner) {
    owner.hire("joiner", "write = 'ask'");
    for (text, correction, reply) in [
        ("Which pool?", "The full one", say("TANK")),
        ("Use restic", "I meant kopia", write("work/tool", "kopia")),
    ] {
        let gate = Gate::default();
        let held = gate.clone();
        owner.script(move |call| match call.step {
            0 if held.pass() => write("work/tool", "restic"),
            _ => reply.clone(),
        });
        let calls = owner.home.model.count();
        owner.send(&["joiner", text, "--conversation", "talk"]);
        let mut tick = owner.start(&["tick", "joiner"]);
        until("the first call", || owner.home.model.count() > calls);
        owner.send(&["joiner", correction, "--conversation", "talk"]);
        gate.open();
        assert_eq!(tick.code(), Some(0));
        owner.tick("joiner");
    }
}

/// The clerk has answered one request with a file. For a second it has read a note and a picture,
/// has shown that to a persona, and waits for an approval.
pub fn forwarded_requests_with_files(owner: &mut Owner) {
    owner.hire("router", "handoff = 'allow'");
    owner.hire(
        "clerk",
        "attach = 'allow', persona = 'allow', write = 'ask'",
    );
    owner.write("agents/clerk/work/answer.txt", "ATTACHED");
    owner.write("../note.txt", "THE-NOTE");
    let picture = "home/agents/clerk/work/dot.png";
    let pixels = image::GrayImage::new(32, 32);
    pixels
        .save(owner.home.outside.path().join(picture))
        .unwrap();
    owner.script(|call| {
        let attach = tool("attach", json!({"paths": ["work/answer.txt"]}));
        let look = json!({"name": "editor", "task": "Look", "files": ["work/dot.png"]});
        match (call.who(), call.step, call.pictures.len()) {
            ("router", ..) => tool("handoff", json!({"to": "clerk", "forward": true})),
            ("clerk", 0, 0) => attach,
            ("clerk", 0, _) => attach.and("persona", look),
            ("clerk", _, 1..) => write("work/filed", "FILED"),
            _ => say("done"),
        }
    });
    let files = ["--attach", "note.txt", "--attach", picture];
    for words in [
        vec!["router", "Fetch"],
        [&["router", "File these"][..], &files].concat(),
    ] {
        owner.send(&words);
        for agent in ["router", "clerk", "router"] {
            owner.tick(agent);
        }
    }
}

/// The owner asks back about an approval, and then steers. The run has yet to hear that.
pub fn a_steer(owner: &mut Owner) {
    owner.hire("steered", "write = 'ask'");
    let thread = owner.request("steered", "Plan", &[write("work/plan", "UNWANTED")]);
    let approval = owner.row("approvals", "steered");
    owner.replies(&[say("BECAUSE")]);
    owner.run(&["ask", approval.text("id"), "Why that file?"], 0);
    owner.tick("steered");
    owner.run(&["steer", &thread, "LEAVE-IT"], 0);
}
