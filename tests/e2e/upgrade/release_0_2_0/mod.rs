//! The homes that 0.2.0 wrote, with every kind of record that 0.1.0 did not have.
//!
//! In `0.2.0`, each agent has a story of its own:
//!
//! - cabal has talked in a chat, in a group and on the page. A photo is still arriving.
//! - asker waits for an answer, and waker has set a reminder for the owner and one for itself.
//! - joiner waits for an approval, and so does a message that has joined its run.
//! - steered has been asked back, and has yet to hear a steer.
//! - router has forwarded a request with files to clerk, who waits for an approval.
//! - keeper has a job that watches a file, a briefing, a reflection and marked heartbeats.
//! - builder has one thread that was undone, and one that can be.
//! - mender has worked on a repository with a coder. The clone has been deleted.
//! - author's project waits for a review, spender's is at its cap, and carpenter's is paused.
//! - rambler is paused, with the retry of a failed request in its inbox.
//! - operator has permissions. reader has been granted access, and waits for an answer.
//! - scout has left marked files and a proposal, and its marked run waits for an approval.
//! - killed was cut off in a marked command, crowded under a crowded cap, and stranded during a
//!   model's trial.
//! - hal lives in `0.2.0-hub`, and waits for two answers. One of them has been sent, with a
//!   broadcast and a steered request, and none of that has been acknowledged.

mod guards;
mod views;

use super::*;
use crate::support::chat::{Mock, TELEGRAM, TOKEN};

/// In minutes after `WRITTEN_AT`. Both reminders are due by then, and so is the briefing.
const NEXT_DAY: i64 = 22 * 60 + 30;

/// The main host, with mocks of its own.
struct Thawed {
    home: Home,
    chat: Mock,
    site: Site,
}

impl Thawed {
    /// Its bridge is down, so every tick exits 1.
    fn alone() -> Self {
        Self::with_server(broken_server())
    }

    fn with_server(port: u16) -> Self {
        let mut home = thaw_host("0.2.0", port).with_path();
        let chat = Mock::start(TELEGRAM);
        let site = calendar_site();
        home.env.push(("BOT".into(), TOKEN.into()));
        replace_in_settings(&home, NO_CHAT, &chat.url);
        replace_in_settings(&home, NO_SITE, &site.url);
        Self { home, chat, site }
    }
}

/// These fields of each row of a list, as one line.
#[track_caller]
fn lines(rows: &Value, fields: &[&str]) -> Vec<String> {
    let line = |row: &Value| {
        let words = fields.iter().map(|field| match &row[field] {
            Value::String(text) => text.lines().next().unwrap().to_owned(),
            other => other.to_string(),
        });
        words.collect::<Vec<_>>().join(" | ")
    };
    rows.as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn view(home: &Home, words: &[&str]) -> Value {
    later(home, 5, words).exits(0).json()
}

/// The id of the latest thread with this subject.
#[track_caller]
fn thread(home: &Home, subject: &str) -> String {
    let threads = view(home, &["threads", "--all"]);
    entry(&threads, "subject", subject).text("id").to_owned()
}

/// The owner's letters that are not among these.
fn news(home: &Home, kind: &str, known: &[Value]) -> Vec<Value> {
    let mut letters = home.letters("user", kind);
    letters.retain(|letter| !known.contains(letter));
    letters
}

#[test]
fn the_local_work_is_finished_with_nothing_done_twice() {
    let Thawed { home, site, .. } = Thawed::alone();
    let results = home.results();
    let notices = home.letters("user", "notice");

    // What needs nobody goes on, and what the owner or a cap holds stays held.
    later(&home, 6, &["tick", "--all"]).exits(1);
    let held = json!({
        "asker": [0, 1], "clerk": [0, 1], "hal": [0, 3], "joiner": [0, 2], "rambler": [1, 0],
        "reader": [0, 1], "router": [0, 1], "scout": [0, 1], "spender": [0, 1],
    });
    assert_eq!(open_work(&later(&home, 6, &["status"]).json()), held);
    assert_eq!(news(&home, "notice", &notices), [Value::Null; 0]);

    for approval in view(&home, &["approvals"]).as_array().unwrap() {
        later(&home, 7, &["approve", approval.text("id")]).exits(0);
    }
    let questions = view(&home, &["questions"]);
    for (agent, answer) in [("asker", "2"), ("reader", "Yes"), ("author", "DARKER")] {
        let question = entry(&questions, "agent", agent);
        later(&home, 7, &["answer", question.text("id"), answer]).exits(0);
    }
    for words in [
        ["extend", "survey"],
        ["resume", "shed"],
        ["resume", "rambler"],
    ] {
        later(&home, 7, &words).exits(0);
    }
    for minutes in [8, NEXT_DAY, NEXT_DAY + 1] {
        later(&home, minutes, &["tick", "--all"]).exits(1);
    }
    let status = later(&home, NEXT_DAY + 2, &["status"]).json();
    assert_eq!(open_work(&status), json!({"hal": [0, 3]}));

    let expected = [
        ("asker", "The owner answered: kopia"),
        ("crowded", "did LEFT and did RIGHT"),
        ("joiner", "Wrote work/tool"),
        ("joiner", "Wrote work/tool"),
        ("killed", "unknown"),
        ("rambler", "did "),
        ("reader", "The owner answered: Yes"),
        ("router", "Wrote work/filed"),
        ("scout", "OUTSIDE-TEXT"),
        ("steered", "Not run"),
        ("stranded", "did TOP and did BOTTOM"),
    ];
    let mut results = news(&home, "result", &results);
    results.sort_by_key(|result| result.text("from").to_owned());
    assert_eq!(
        lines(&json!(results), &["from", "status"]),
        expected.map(|(agent, _)| format!("{agent} | ok"))
    );
    for (result, (_, part)) in results.iter().zip(expected) {
        assert_has(result.text("body"), &[part]);
    }
    let forwarded = entry(&json!(results), "from", "router");
    assert_eq!(
        home.read(forwarded["attachments"][0].text("path")),
        "ATTACHED"
    );

    let told = lines(&json!(news(&home, "notice", &notices)), &["body"]);
    for words in [
        "`novel` is done",
        "`shed` is done",
        "`survey` is done",
        "Reminder: RENEW",
    ] {
        let times = told.iter().filter(|line| line.contains(words)).count();
        assert_eq!(times, 1, "{words} in {told:#?}");
    }
    for (file, content) in [
        ("joiner/work/tool", "kopia"),
        ("clerk/work/filed", "FILED"),
        ("killed/work/marks", "ran\n"),
        ("scout/work/count", "ran\nran\n"),
        ("scout/MEMORY.md", "- MARKED-LESSON\n"),
    ] {
        assert_eq!(home.read(&format!("agents/{file}")), content);
    }
    assert!(!home.root.join("agents/steered/work/plan").exists());

    // keeper has read the calendar, but has no news there or in the files that it watches.
    assert_eq!(site.requests().len(), 1);
    assert_eq!(
        calls(&home).join(", "),
        "asker 1, author 0, author 0, carpenter 0, clerk 2, crowded 1, editor 0, editor 0, \
         formatter 0, formatter 0, joiner 2, killed 2, rambler 0, reader 3, scout 2, spender 2, \
         steered 1, stranded 1, waker 0"
    );
    let calls = home.model.calls();
    let first_call = |who| calls.iter().find(|call| call.who() == who).unwrap();
    for (who, parts) in [
        ("author", ["OUTCOME-OF-ONE", "Act on this first: DARKER"]),
        ("clerk", ["THE-NOTE", "dot.png"]),
        ("joiner", ["TANK", "I meant kopia"]),
        ("rambler", ["Go on from", "work/part2"]),
        ("steered", ["Not run", "LEAVE-IT"]),
        ("waker", ["Remind us", "LOOK-AGAIN"]),
    ] {
        assert_has(first_call(who).all(), &parts);
    }
    assert_eq!(first_call("clerk").pictures.len(), 1);
}

#[test]
fn a_thread_is_undone_and_an_undo_is_taken_back() {
    let Thawed { home, .. } = Thawed::alone();
    let work = home.root.join("agents/builder/work");
    let text = |name| fs::read_to_string(work.join(name)).ok();
    let rebuilt = thread(&home, "REBUILD");
    assert_eq!(
        lines(&view(&home, &["changes", &rebuilt]), &["change", "path"]),
        [
            "modified | agents/builder/work/draft.md",
            "deleted | agents/builder/work/film",
            "deleted | agents/builder/work/link",
            "created | agents/builder/work/new.md",
            "deleted | agents/builder/work/old/kept.md",
        ]
    );
    let undone = view(&home, &["undo", &rebuilt]);
    assert_eq!(
        lines(&undone["spared"], &["path"]),
        ["agents/builder/work/film"]
    );
    assert_eq!(
        ["draft.md", "old/kept.md"].map(|name| text(name).unwrap()),
        ["FIRST\n", "KEPT\n"]
    );
    assert_eq!(
        fs::read_link(work.join("link")).unwrap(),
        Path::new("draft.md")
    );
    assert_eq!(text("new.md"), None);

    let log = home.read(&format!(
        "state/threads/{}.jsonl",
        thread(&home, "REGRETTED")
    ));
    let line: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    view(&home, &["undo", line.text("by")]);
    assert_eq!(text("draft.md").unwrap(), "WORSE\n");
}

#[test]
fn the_photo_that_was_arriving_is_answered_and_the_page_has_its_replies() {
    let Thawed { home, chat, .. } = Thawed::alone();
    chat.state().file = Some(sample_bytes("scan.pdf"));
    let settings = home.read("orchestrator.toml");
    home.write(
        "orchestrator.toml",
        format!("{settings}\n[web]\nlisten = 0"),
    );
    let served = Served::with(&home, &["--now", &after(WRITTEN_AT, 5), "serve", "--web"]);
    assert_has(served.get("/chat/cabal").is(200).body, &["/reminders"]);

    assert_has(chat.post(1).text, &["did "]);
    until("all is sent", || home.ls("telegram").is_empty());
    assert_eq!(chat.texts().len(), 1);
    let calls = home.model.calls();
    let call = calls.iter().find(|call| call.who() == "cabal").unwrap();
    assert_has(&call.user, &["IN-THE-CHAT", "THE-CAPTION"]);
    assert_eq!(call.pictures.len(), 1);
}

/// The server is a new one, so only the outbox has what was on its way.
#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_two_hosts_finish_what_was_between_them_and_deliver_nothing_twice() {
    let nats = Nats::start(|_| String::new());
    let Thawed { home, .. } = Thawed::with_server(nats.port);
    let hub = thaw_host("0.2.0-hub", nats.port);
    let question = entry(&view(&home, &["questions"]), "agent", "hal");
    later(&home, 5, &["answer", question.text("id"), "ANSWERED-LATER"]).exits(0);
    for minutes in [6, 8] {
        later(&home, minutes, &["tick", "cabal"]).exits(0);
        later(&hub, minutes + 1, &["tick", "--all"]).exits(0);
    }

    let mut results = home.results();
    results.retain(|result| result["from"] == "hal");
    let bodies = lines(&json!(results), &["body"]);
    assert_eq!(bodies.len(), 4, "{bodies:#?}");
    assert_has(
        bodies.concat(),
        &["did RETURNED", "ON-ITS-WAY", "ANSWERED-LATER"],
    );
    assert_eq!(calls(&hub), ["hal 0", "hal 1", "hal 1"]);
    let calls = hub.model.calls();
    let fresh = calls.iter().find(|call| call.step == 0).unwrap();
    assert_has(fresh.all(), &["THE-NOTE", "STEERED-ABROAD", "LATER-NEWS"]);
    assert_eq!(
        open_work(&later(&hub, 10, &["status"]).exits(0).json()),
        json!({})
    );
    assert_eq!(
        open_work(&later(&home, 10, &["status"]).json())["hal"],
        Value::Null
    );
}
