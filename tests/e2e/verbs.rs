//! The owner's verbs on every edge, and the ids that they take.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Stdio};

use crate::support::chat::*;
use crate::support::*;

const FORM: &str = "Content-Type: application/x-www-form-urlencoded";
const ASKS: &str = "defaults.tools.write = 'ask'";
/// Every call reserves $0.10, so a thread must be extended before it makes a second.
const TIGHT: &str = "budget.thread = 0.1001";

/// Fails a request that says FAIL, writes a file for one that says WRITE, and answers any other.
fn home() -> Home {
    Home::new(|call| match call.user.lines().last().unwrap() {
        "FAIL" => say("").stopping("refusal"),
        "WRITE" if call.step == 0 => tool("write", json!({"path": "work/a", "content": "A"})),
        _ => say(format!("done {}", call.results.concat())),
    })
}

fn send(home: &Home, agent: &str, text: &str) -> String {
    home.json(&["send", agent, text]).text("id").to_owned()
}

fn ending(id: &str) -> String {
    id[id.len() - 4..].to_lowercase()
}

fn waiting(home: &Home) -> usize {
    home.json(&["approvals"]).as_array().unwrap().len()
}

fn paused(home: &Home) -> Vec<String> {
    let status = home.json(&["status"]);
    let agents = status["agents"].as_array().unwrap().iter();
    agents
        .filter(|agent| agent["paused"] == true)
        .map(|agent| agent.text("name").to_owned())
        .collect()
}

fn thread_log(home: &Home, id: &str) -> String {
    fs::read_to_string(home.root.join(format!("state/threads/{id}.jsonl"))).unwrap_or_default()
}

fn terminal(home: &Home, typed: &str) -> Ran {
    let keyboard = File::open(home.write("../keyboard", typed)).unwrap();
    run(home.command(&["chat", "cabal"]).stdin(keyboard))
}

/// A chat service's mock, with `serve` connected to it.
pub struct Service {
    pub mock: Mock,
    served: Served,
}

impl Service {
    pub fn start(home: &mut Home, dialect: &'static dyn Dialect, settings: &str) -> Self {
        let mock = Mock::start(dialect);
        home.env.push(("BOT".into(), TOKEN.into()));
        home.env.push(("SLACK_APP_TOKEN".into(), APP_TOKEN.into()));
        home.set(&format!(
            "{settings}\n[channels.{}]\nbase_url = '{}'\ntoken_env = 'BOT'\napp_id = '{APP}'\n\
             allow_from = [{OWNER}]",
            dialect.name(),
            mock.url
        ));
        let mut served = Served::begin(home, &["serve"]);
        served.says("is connected");
        Self { mock, served }
    }

    /// Writes a message, and waits for a later post that has these words.
    #[track_caller]
    pub fn expect(&self, text: &str, words: &str) -> String {
        let before = self.mock.texts().len();
        self.mock.write(text);
        self.post_with(before, words)
    }

    #[track_caller]
    pub fn post_with(&self, after: usize, words: &str) -> String {
        let find = || {
            let mut posts = self.mock.texts().into_iter().skip(after);
            posts.find(|post| post.contains(words))
        };
        until(&format!("a post with {words:?}"), || find().is_some());
        find().unwrap()
    }
}

/// Sends the form of the page's chat, and returns the reply that the page then shows last.
pub fn type_on_page(served: &Served, text: &str) -> String {
    let nonce = nonce(served);
    submit(served, &nonce, text);
    let page = served.get("/chat/cabal").is(200).body;
    let (_, last) = page.rsplit_once("id=\"command-").unwrap();
    last.split("<small>").next().unwrap().to_owned()
}

pub fn nonce(served: &Served) -> String {
    let page = served.get("/chat/cabal").is(200).body;
    page.split_once("name=\"nonce\" value=\"").unwrap().1[..26].to_owned()
}

pub fn submit(served: &Served, nonce: &str, text: &str) {
    let form = format!("nonce={nonce}&text={}", text.replace(' ', "+"));
    served.send("POST /chat/cabal", &[FORM], &form).is(303);
}

/// A client of `orchestrator mcp`.
struct McpClient {
    server: Running,
    output: Lines<BufReader<ChildStdout>>,
}

impl McpClient {
    fn start(home: &Home) -> Self {
        let mut command = home.command(&["mcp"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = Running(command.spawn().unwrap());
        let output = BufReader::new(server.0.stdout.take().unwrap()).lines();
        let mut client = Self { server, output };
        let info = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        client.request("initialize", hello);
        client.write(json!({"method": "notifications/initialized"}));
        client
    }

    /// Returns the tool's answer, or its error.
    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        let result = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        let text = result["content"][0].text("text");
        if result["isError"] == true {
            Err(text.into())
        } else {
            Ok(serde_json::from_str(text).unwrap())
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.write(json!({"id": 1, "method": method, "params": params}));
        let line = self.output.next().unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
}

#[test]
fn an_id_can_be_an_ending_in_any_case_and_an_ambiguous_one_lists_the_candidates() {
    let home = home();
    let id = send(&home, "cabal", "FAIL");
    assert_eq!(home.json(&["trace", &ending(&id)])["thread"], id);
    home.tick(1);
    for typed in [ending(&id), id[20..].to_owned(), id.to_lowercase()] {
        assert_eq!(home.json(&["trace", &typed])["thread"], id);
    }
    assert_has(
        home.run(&["trace", &id[23..]], 2).err,
        &["no letter or thread"],
    );
    assert_eq!(home.json(&["extend", &ending(&id)])["thread"], id);
    assert_eq!(home.json(&["retry", &ending(&id)])["retries"], id);

    let twins = ["01JFY2AAAAAAAAAAAAAAA19X4K", "01JFY2AAAAAAAAAAAAAAA29X4K"];
    for twin in twins {
        home.drop("precog", json!({"id": twin, "thread": twin, "task": "x"}));
    }
    assert_has(home.run(&["cancel", "9x4k"], 2).err, &twins);
    assert_eq!(home.json(&["cancel", "29x4k"])["thread"], twins[1]);

    // A letter's own id wins over an ending.
    home.drop("tacitus", json!({"id": "9X4K", "task": "x"}));
    assert_eq!(home.json(&["cancel", "9X4K"])["stopped"], 1);
    assert_eq!((home.ls("tacitus").len(), home.ls("precog").len()), (0, 1));
}

#[test]
fn last_is_the_owners_latest_request_wherever_it_is() {
    let home = home();
    home.set("jobs = [{name = 'j', agent = 'cabal', cron = '0 7 1 1 *', task = 'x'}]");
    let last = || home.json(&["trace", "last"])["thread"].clone();
    assert_has(
        home.run(&["trace", "last"], 2).err,
        &["no request of yours"],
    );

    home.drop_file("precog", "early.json", r#"{"task": "x"}"#, 60);
    assert_has(
        home.run(&["cancel", "last"], 2).err,
        &["early.json", "delete it"],
    );
    let id = send(&home, "cabal", "x");
    assert_eq!(last(), id);
    home.run(&["tick", "cabal"], 0);
    home.tick(0);
    home.run(&["jobs", "run", "j"], 0);
    home.run(&["send", "cabal", "x", "--from", "script", "--wait"], 0);
    home.run(&["inbox", "--ack"], 0);
    assert_eq!(last(), id);

    home.drop("tacitus", json!({"id": "mine", "task": "FAIL"}));
    home.tick(1);
    assert_eq!(last(), home.result()["thread"]);
    let again = home.json(&["retry", "LAST"]);
    assert_eq!(home.json(&["cancel", "last"])["thread"], again["id"]);
}

#[test]
fn approve_takes_an_ending_or_a_thread_with_one_thing_waiting_but_never_last() {
    let home = home();
    let thread = send(home.set(ASKS), "cabal", "WRITE");
    home.tick(0);
    for verb in ["approve", "deny"] {
        assert_has(home.run(&[verb, "last"], 2).err, &["give an id"]);
    }
    let id = home.approval().text("id").to_owned();
    assert_eq!(home.json(&["approve", &ending(&thread)])["id"], id);
    assert_has(
        home.run(&["deny", &ending(&id)], 2).err,
        &["approved already"],
    );
    home.tick(0);

    let lesson = |text| json!({"summary": "x", "lesson": {"persona": "editor", "text": text}});
    home.begin(
        "precog",
        &[("propose", lesson("A")), ("propose", lesson("B"))],
    );
    let both = home.json(&["approvals"]);
    let ids = [both[0].text("id"), both[1].text("id")];
    assert_has(home.run(&["approve", both[0].text("thread")], 2).err, &ids);
    home.run(&["deny", &ending(ids[0])], 0);
    assert_eq!(home.json(&["deny", both[0].text("thread")])["id"], ids[1]);
}

#[test]
fn memory_restore_takes_an_ending_or_last() {
    let home = home();
    let write = |content| ("write", json!({"path": "MEMORY.md", "content": content}));
    home.begin("cabal", &[write("NEW")]);
    let history = home.json(&["memory", "history", "--agent", "cabal"]);
    for (typed, text) in [
        (ending(history[0].text("id")), "MEMORY-OF-cabal\n"),
        ("last".into(), "NEW"),
    ] {
        home.run(&["memory", "restore", &typed, "--agent", "cabal"], 0);
        assert_eq!(home.read("agents/cabal/MEMORY.md"), text);
    }
}

#[test]
fn cancel_withdraws_all_that_a_thread_has_asked_and_no_other_threads() {
    let home = home();
    send(home.set(ASKS), "cabal", "WRITE");
    home.tick(0);
    let other = home.approval();
    let lesson = json!({"summary": "x", "lesson": {"persona": "editor", "text": "A"}});
    let write = json!({"path": "work/a", "content": "A"});
    home.begin("precog", &[("propose", lesson), ("write", write)]);
    home.run(&["pause", "precog"], 0);
    home.tick(0);
    assert_eq!((waiting(&home), home.notices().len()), (3, 3));
    home.run(&["cancel", "last"], 0);
    assert_eq!(home.approval(), other);
    assert_has(home.notice(), &[other.text("id")]);
    assert_has(home.body("failed"), &["cancelled"]);
}

#[test]
fn every_chat_service_has_every_verb() {
    for dialect in SERVICES {
        let mut home = home();
        let service = Service::start(&mut home, dialect, ASKS);
        let prefix = if dialect.name() == "slack" { '!' } else { '/' };
        let expect = |command: &str, words: &str| {
            let words = words.replace('/', &prefix.to_string());
            service.expect(&command.replace('/', &prefix.to_string()), &words)
        };
        let help = expect("/help", "starts afresh");
        for verb in "status stop cancel approve deny retry extend pause resume cost new".split(' ')
        {
            assert_has(&help, &[&format!("{prefix}{verb} ")]);
        }
        expect("/stop", "Nothing is under way");
        expect("precog /pause", "Paused: precog. ");
        expect("/pause", "letters wait until you resume.");
        assert_eq!(paused(&home), AGENTS);

        let elsewhere = send(&home, "daedalus", "x");
        service.mock.write("ONE");
        service.mock.write("tacitus TWO");
        service.mock.write("precog THREE");
        assert_lacks(expect("tacitus /stop", "Cancelled: tacitus"), &["cabal"]);
        let rest = expect("/cancel", "Cancelled: cabal, on “ONE”");
        assert_has(&rest, &["precog"]);
        assert_lacks(rest, &["tacitus", "daedalus"]);
        expect(&format!("/stop {}", ending(&elsewhere)), &elsewhere);
        expect("/resume cabal", "Paused: daedalus, precog, tacitus.");
        expect("/resume", "No agent or project is paused");
        expect("/cost 7", "for 0 model calls");
        expect("/cost lots", "Not done: give a number of days");
        until("all four are answered", || {
            AGENTS.iter().all(|agent| {
                home.ls(agent).is_empty() && home.ls(&format!("{agent}/.active")).is_empty()
            })
        });
        assert_eq!(home.model.count(), 0);

        expect("FAIL", "refused");
        until("it is set aside", || home.ls("cabal/.failed").len() == 1);
        let id = home.json(&["trace", "last"]).text("thread").to_owned();
        expect(
            "/status",
            &format!("/retry {id} sends it again, and /cancel {id}"),
        );
        expect("/extend", &format!("Thread {id} may now spend"));
        expect("/retry", "Sent to cabal again");
        until("it is run again", || home.model.count() == 2);

        for (verb, word, reply) in [
            ("/deny", "no", "Denied"),
            ("/approve", "thanks", "Approved"),
        ] {
            expect("WRITE", "waits for your approval");
            until("it is sent", || home.ls(dialect.name()).is_empty());
            expect("/approve last", "Not done");
            let id = ending(home.approval().text("id"));
            let before = service.mock.texts().len();
            expect(&format!("{verb} {id} {word}"), reply);
            service.post_with(before, &format!("said: {word}"));
        }
        expect("/new", "This is a new");
    }
}

#[test]
fn a_message_that_is_delivered_again_after_a_crash_extends_once() {
    for dialect in [TELEGRAM, SLACK] {
        let mut home = home();
        let id = send(&home, "cabal", "x");
        home.run(&["pause"], 0);
        let Service { mock, served } = Service::start(&mut home, dialect, "");
        let message = mock.write("/extend");
        mock.post(1);
        mock.settle();
        until("it is sent", || home.ls(dialect.name()).is_empty());
        drop(served);
        // As if it had died before noting that it had heard the message.
        let marks = format!("state/channels/{}.json", dialect.name());
        fs::remove_file(home.root.join(marks)).unwrap();

        let mut served = Served::begin(&home, &["serve"]);
        served.says("is connected");
        mock.deliver(message);
        assert_eq!(mock.post(2).text, mock.post(1).text);
        assert_eq!(thread_log(&home, &id).matches("extended").count(), 1);
        mock.write("/extend");
        mock.post(3);
        assert_eq!(thread_log(&home, &id).matches("extended").count(), 2);
    }
}

#[test]
fn a_word_that_may_be_an_id_never_becomes_the_note_on_another_approval() {
    let mut home = home();
    let service = Service::start(&mut home, TELEGRAM, ASKS);
    let finished = home.json(&["send", "precog", "x", "--wait"]);
    service.expect("WRITE", "waits for your approval");
    until("it is sent", || home.ls("telegram").is_empty());
    let approval = home.approval();
    for words in [
        "kqrz",
        "KARZ please",
        "9x4k",
        "cabal 9x4k",
        "the one that ends in 9X4K",
        &ending(finished.text("id")),
    ] {
        service.expect(&format!("/approve {words}"), "Not done");
    }
    // It was written before the thread asked.
    let before = service.mock.texts().len();
    let late = format!("/approve {}", approval.text("thread"));
    service.mock.push(Event {
        millis: chrono::Utc::now().timestamp_millis() - 3_600_000,
        ..service.mock.event(&late)
    });
    service.post_with(before, "asked after you wrote");
    assert_eq!(home.approval(), approval);
    take_time_to_read();
    service.expect("/approve thanks, use 2 disks", "said: thanks, use 2 disks");
}

#[test]
fn a_slip_is_free_and_a_path_goes_through() {
    let home = home();
    let slips = "/stpo\n/stpo it\n/cancle that one\n/retyr last\n/cots 7\n/cst 7\n/puase cabal\n\
                 /dny too risky\n/help me\n/whatever\n";
    for slip in slips.lines() {
        assert_has(terminal(&home, slip).exits(0).err, &["/new starts afresh"]);
    }
    assert_eq!(home.model.count(), 0);
    let texts =
        "/host is down\n/etc is full\n/shop needs milk\n/top shows 90%\n/var/log\n/net down\n";
    for text in texts.lines() {
        terminal(&home, text).exits(0);
    }
    assert_eq!(home.model.count(), 6);
}

#[test]
fn the_terminals_chat_has_every_verb_and_shows_the_answers_that_they_bring() {
    let home = home();
    let ran = terminal(
        &home,
        "/pause\nONE\n/status\n/stop\n/stop\n/cost\nTWO\n/resume\n",
    );
    assert_has(&ran.err, &["paused, until /resume cabal"]);
    assert_has(
        ran.exits(1).out,
        &[
            "cabal: paused, 1 pending",
            "Cancelled: cabal, on “ONE”",
            "Nothing is under way",
            "for 0 model calls",
            "No agent or project is paused.\n\ndone",
        ],
    );
    assert_eq!(home.model.count(), 1);

    let ran = terminal(home.set(TIGHT), "WRITE\n/extend\n");
    assert_has(ran.err, &["Run /extend 0"]);
    assert_has(ran.out, &["may now spend $0.20", "done Wrote"]);

    home.set(ASKS);
    assert_has(
        terminal(&home, "FAIL\n/retry\n").out,
        &["Sent to cabal again"],
    );
    assert_eq!(home.model.count(), 5);
    fs::remove_file(home.root.join("agents/cabal/work/a")).unwrap();
    let ran = terminal(&home, "WRITE\n/approve 9X4K\n/deny not now\n");
    assert_has(
        ran.err + &ran.out,
        &["nothing waits as `9X4K`", "said: not now"],
    );
}

#[test]
fn the_pages_chat_has_every_verb_and_answers_for_free() {
    let home = home();
    let served = Served::start(&home, ASKS);
    let expect = |text, words| assert_has(type_on_page(&served, text), &[words]);
    expect("/status", "Every agent is idle");
    expect("/help", "/extend [ID]");
    expect("/aprove", "/extend [ID]");
    expect(
        "/retry <b>",
        "Not done: there is no letter or thread <code>&lt;b&gt;",
    );
    expect("/cost 2 days", "for 0 model calls");
    expect("/pause", "Paused: cabal, daedalus");
    submit(&served, &nonce(&served), "ONE");
    let id = home.json(&["trace", "last"]).text("thread").to_owned();

    let form = nonce(&served);
    submit(&served, &form, "/extend");
    submit(&served, &form, "/extend");
    assert_eq!(thread_log(&home, &id).matches("extended").count(), 1);
    expect("/stop", "Cancelled: cabal");
    submit(&served, &form, "/pause");
    expect("/resume", "No agent or project is paused");
    submit(&served, &form, "/pause");
    assert!(paused(&home).is_empty());
    assert_eq!(
        served
            .get("/chat/cabal")
            .body
            .matches("may now spend")
            .count(),
        1
    );
    assert_eq!(home.model.count(), 0);

    let stale = nonce(&served);
    submit(&served, &stale, "WRITE");
    until("it asks", || waiting(&home) == 1);
    submit(&served, &stale, "/approve");
    assert_has(served.get("/chat/cabal").body, &["say which"]);
    take_time_to_read();
    expect("/approve", "Approved: cabal");
    until("it is answered", || home.results().len() == 2);

    submit(&served, &nonce(&served), "FAIL");
    until("it fails", || home.ls("cabal/.failed").len() == 1);
    expect("/retry", "Sent to cabal again");
    submit(&served, &nonce(&served), "/new");
    assert_has(served.get("/chat/cabal").body, &["Sent to cabal again"]);
}

#[test]
fn the_api_cancels_retries_extends_pauses_and_counts() {
    let home = home();
    let served = Served::start(&home, "");
    let post = |path: &str, body: &str| served.post(&format!("/api/v1/{path}"), body);
    for path in ["pause", "resume", "requests/last/cancel"] {
        served
            .knock(&format!("POST /api/v1/{path}"), &[], "")
            .is(401);
    }
    post("pause", r#"{"agent": "cabal"}"#).is(400);
    let pauses = post("pause", r#"{"agents": ["cabal"]}"#).is(200).json();
    assert_eq!(pauses, json!({"paused": ["cabal"]}));

    let id = send(&home, "cabal", "x");
    let short = ending(&id);
    assert_eq!(
        post(&format!("requests/{short}/extend"), "").json()["thread"],
        id
    );
    post(&format!("requests/{id}/retry"), "").is(400);
    post("requests/nothing/cancel", "").is(404);
    assert_eq!(
        post(&format!("requests/{id}/cancel"), "").json()["thread"],
        id
    );
    let request = served.get(&format!("/api/v1/requests/{short}?wait=60"));
    assert_eq!(request.json()["status"], "failed");
    assert_eq!(post("resume", "").json(), json!({"paused": []}));
    assert_eq!(
        served.get("/api/v1/cost?days=7").json(),
        home.json(&["cost", "--days", "7"])
    );
    served.get("/api/v1/cost?days=0").is(400);

    let failed = send(&home, "cabal", "FAIL");
    until("it fails", || home.ls("cabal/.failed").len() == 1);
    assert_eq!(post("requests/last/retry", "").json()["retries"], failed);
}

#[test]
fn an_mcp_client_can_stop_work_but_never_approve_extend_or_resume() {
    let home = home();
    let asking = send(home.set(ASKS), "cabal", "WRITE");
    let failed = send(&home, "precog", "FAIL");
    home.tick(1);
    let approval = json!({"id": home.approval()["id"]});
    let mut client = McpClient::start(&home);
    client
        .call("pause", json!({"agent": "tacitus"}))
        .unwrap_err();
    client
        .call("pause", json!({"agents": ["tacitus"]}))
        .unwrap();
    for (verb, arguments) in [
        ("approve", approval.clone()),
        ("deny", approval),
        ("extend", json!({"id": asking})),
        ("resume", json!({})),
    ] {
        assert_has(
            client.call(verb, arguments).unwrap_err(),
            &["only the owner can"],
        );
    }
    assert_eq!((waiting(&home), paused(&home)), (1, vec!["tacitus".into()]));
    assert_lacks(thread_log(&home, &asking), &["extended"]);

    let mut call = |verb, arguments| client.call(verb, arguments).unwrap();
    assert_eq!(
        call("cancel", json!({"id": ending(&asking)})),
        json!({"thread": asking, "stopped": 1, "dismissed": 0})
    );
    assert_eq!(call("retry", json!({"id": "last"}))["retries"], failed);
    assert_eq!(call("cost", json!({"days": 1}))["calls"], 2);
    // A small model writes a number as text.
    assert_eq!(call("cost", json!({"days": "1"}))["calls"], 2);
    assert_eq!(call("status", json!({}))["approvals"], 0);
}

#[test]
fn pause_works_everywhere_while_the_settings_are_wrong() {
    let mut home = home();
    let mut service = Service::start(&mut home, TELEGRAM, "");
    let mut chat = home.command(&["chat", "cabal"]);
    chat.stdin(Stdio::piped()).stdout(Stdio::null());
    let mut chat = Running(chat.stderr(Stdio::piped()).spawn().unwrap());
    let mut greeting = BufReader::new(chat.0.stderr.take().unwrap());
    greeting.read_line(&mut String::new()).unwrap();
    let mut client = McpClient::start(&home);

    home.write("orchestrator.toml", "not = settings");
    service.served.says("last valid settings");
    writeln!(chat.0.stdin.take().unwrap(), "/pause cabal").unwrap();
    assert_eq!(chat.code(), Some(0));
    home.run(&["pause", "daedalus"], 0);
    service.expect("/pause precog", "Paused: cabal, daedalus, precog.");
    client
        .call("pause", json!({"agents": ["tacitus"]}))
        .unwrap();
    assert_eq!(paused(home.set("")), AGENTS);
}

#[test]
fn an_mcp_client_reads_a_page_at_a_time_even_while_the_settings_are_wrong() {
    let home = home();
    for number in 0..60 {
        let letter = json!({"kind": "result", "from": "cabal", "body": number.to_string()});
        home.drop_file(
            "user",
            &format!("{number}.json"),
            letter.to_string(),
            100 - number,
        );
    }
    home.write("orchestrator.toml", "not = settings");
    let mut client = McpClient::start(&home);

    let newest = client.request("tools/call", json!({"name": "inbox", "arguments": {}}));
    assert_has(
        newest["content"][1].text("text"),
        &["10 older letters", "`page` 2"],
    );
    let oldest = client.call("inbox", json!({"page": 2})).unwrap();
    assert_eq!(oldest.as_array().unwrap().len(), 10);
    assert_eq!(oldest[0]["body"], "0");

    let status = client.call("status", json!({})).unwrap();
    assert_has(
        status["problems"][0].to_string(),
        &["orchestrator.toml, line 1"],
    );
    assert_eq!(client.call("cost", json!({})).unwrap()["calls"], 0);
    let refused = client.call("send", json!({"agent": "cabal", "text": "x"}));
    assert_has(refused.unwrap_err(), &["orchestrator.toml, line 1"]);
}
