//! Two homes on loopback, with a real nats-server between them.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::*;

impl Nats {
    pub fn settings(&self, host: &str, more: &str) -> String {
        let hosts = "hosts = {main = ['cabal'], hub = ['tacitus']}";
        format!(
            "{more}\nbridge.url = '127.0.0.1:{}'\nbridge.host = '{host}'\nbridge.{hosts}",
            self.port
        )
    }
}

/// tacitus lives on `hub`, and the rest on `main`.
pub struct Lab {
    pub nats: Nats,
    pub main: Home,
    pub hub: Home,
}

impl Lab {
    pub fn new(server: &str) -> Self {
        let lab = Self {
            nats: Nats::start(|_| server.into()),
            main: Home::new(relay),
            hub: Home::new(relay),
        };
        lab.set("");
        lab
    }

    pub fn set(&self, more: &str) -> &Self {
        self.main.set(&self.nats.settings("main", more));
        self.hub.set(&self.nats.settings("hub", more));
        self
    }

    pub fn serve(&self) -> [Running; 2] {
        [&self.main, &self.hub].map(|home| home.start(&["serve"]))
    }

    /// Ticks `main`, `hub` and `main` again, which takes a letter there and its result back.
    #[track_caller]
    pub fn go_round(&self, codes: [i32; 3]) {
        for (home, code) in [&self.main, &self.hub, &self.main].into_iter().zip(codes) {
            home.tick(code);
        }
    }
}

/// cabal hands the last line of its letter to tacitus, who repeats it.
fn relay(call: &Call) -> Reply {
    match (call.who(), call.step) {
        ("cabal", 0) => handoff("tacitus", call.user.lines().last().unwrap()),
        ("cabal", _) => say(&call.results[0]),
        _ => say(format!("did {}", call.user.lines().last().unwrap())),
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn every_request_has_one_result_though_the_server_and_both_hosts_are_killed_again_and_again() {
    let mut lab = Lab::new("");
    lab.set("budget = {day = 'unlimited', agent_day = 'unlimited'}");
    let mut hosts = lab.serve();
    for round in 0..25 {
        for n in round * 20..round * 20 + 20 {
            lab.main
                .drop("cabal", json!({"id": n, "task": format!("job {n};")}));
        }
        let calls = round * 20 + fastrand::usize(..15);
        until("work is under way", || lab.hub.model.count() > calls);
        match round % 3 {
            0 => lab.nats.restart(),
            place => {
                let host = &mut hosts[place - 1];
                let home = [&lab.main, &lab.hub][place - 1];
                host.0.kill().and_then(|()| host.0.wait()).unwrap();
                *host = home.start(&["serve"]);
            }
        }
    }
    let is_idle = |home: &Home| {
        AGENTS.iter().all(|agent| {
            home.ls(agent).is_empty() && home.ls(&format!("{agent}/.active")).is_empty()
        })
    };
    until("all is done", || {
        lab.main.ls("user").len() >= 500 && is_idle(&lab.main) && is_idle(&lab.hub)
    });
    let results = lab.main.results();
    for result in &results {
        assert_has(
            result.text("body"),
            &[&format!("did job {};", result.text("in_reply_to"))],
        );
    }
    let answered: BTreeSet<_> = results
        .iter()
        .map(|result| result.text("in_reply_to"))
        .collect();
    assert_eq!(answered.len(), 500);
    assert_eq!(results.len(), 500);
    assert_eq!(lab.main.notices(), [""; 0]);
    assert_eq!(
        std::fs::read_dir(lab.hub.root.join("state/runs"))
            .unwrap()
            .count(),
        500
    );
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn ticks_carry_a_handoff_there_and_its_result_back_with_its_cost_and_the_broadcast() {
    let lab = Lab::new("");
    lab.main.run(&["broadcast", "THE-NEWS"], 0);
    lab.main.ask("cabal", "NAS");
    lab.go_round([0; 3]);
    assert_has(lab.main.body("ok"), &["did NAS"]);
    assert_has(
        lab.hub.model.last().system,
        &["THE-NEWS", "cabal (on another machine"],
    );
    let spent = [&lab.main, &lab.hub]
        .map(|home| home.json(&["status"])["spent_today_usd"].as_f64().unwrap());
    assert!(
        spent[1] > 0.0
            && (lab.main.result()["cost_usd"].as_f64().unwrap() - spent[0] - spent[1]).abs() < 1e-9
    );
    assert_eq!(lab.main.model.count(), 2);
    assert_eq!(lab.hub.model.count(), 1);
    assert_eq!(lab.main.problems() + &lab.hub.problems(), "");
    let thread = lab.main.result().text("thread").to_owned();
    assert_has(
        lab.hub.run(&["trace", &thread], 0).out,
        &["did NAS", "this host's part"],
    );
    assert_has(
        lab.main.run(&["status"], 0).out,
        &["tacitus (on hub)", "this is main"],
    );

    std::fs::remove_file(lab.main.root.join("shared/context/interests.md")).unwrap();
    lab.go_round([0; 3]);
    assert_eq!(lab.hub.read("shared/context/interests.md"), "");
    for (home, command) in [
        (&lab.main, ["tick", "tacitus"]),
        (&lab.main, ["pause", "tacitus"]),
        (&lab.hub, ["broadcast", "x"]),
    ] {
        assert_has(home.run(&command, 2).err, &["run this there"]);
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_owners_letters_go_to_the_central_host_and_a_scripts_to_where_it_asked() {
    let lab = Lab::new("");
    lab.hub.ask("tacitus", "OWNER");
    lab.hub
        .drop("tacitus", json!({"task": "LOCAL", "from": "script"}));
    lab.hub
        .drop("precog", json!({"task": "FAR", "from": "script"}));
    lab.hub.drop_file("precog", "bad.json", "nonsense", 600);
    let _hosts = lab.serve();
    until("all have come", || {
        lab.main.ls("user").len() == 2
            && lab.hub.ls("script").len() == 2
            && lab.hub.ls("user").is_empty()
    });
    assert_has(lab.main.body("ok"), &["did OWNER"]);
    assert_has(lab.main.notice(), &["On hub", "bad.json"]);
    assert_eq!(
        lab.main
            .run(&["send", "tacitus", "WAITED", "--wait"], 0)
            .out
            .trim(),
        "did WAITED"
    );
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_remote_agent_answers_through_the_page_and_keeps_its_routines_to_its_own_host() {
    let lab = Lab::new("");
    let jobs = "jobs = [{name = 'look', agent = 'tacitus', every = '1d', task = 'x'}]";
    let served = Served::start(&lab.main, &lab.nats.settings("main", jobs));
    let _hub = lab.hub.start(&["serve"]);
    let id = lab
        .main
        .run(&["send", "tacitus", "ASKED", "--conversation", "web"], 0)
        .out;
    assert_has(
        served
            .get(&format!("/api/v1/requests/{}?wait=60", id.trim()))
            .body,
        &["did ASKED", "\"ok\""],
    );
    assert_has(
        served.get("/chat/tacitus").body + &served.get("/").body,
        &["did ASKED", "on hub"],
    );
    assert_eq!(lab.main.json(&["status"])["jobs"], json!([]));
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_threads_cap_and_the_owners_extension_and_cancellation_hold_on_every_host() {
    let lab = Lab::new("");
    // Alone, each host's share would fit.
    lab.set("budget.thread = 0.1001");
    let ask = |task| {
        lab.main
            .run(&["send", "cabal", task], 0)
            .out
            .trim()
            .to_owned()
    };
    let extended = ask("GOES ON");
    let cancelled = ask("STOPS");
    lab.go_round([0, 1, 0]);
    assert_eq!(lab.hub.model.count(), 0);
    assert_eq!(lab.main.notices().len(), 2);
    lab.main.run(&["extend", &extended], 0);
    lab.main.run(&["cancel", &cancelled], 0);
    lab.go_round([0; 3]);
    let bodies: String = lab
        .main
        .results()
        .iter()
        .map(|result| result.text("body"))
        .collect();
    assert_has(bodies, &["did GOES ON", "cancelled"]);
    assert_eq!(lab.hub.model.count(), 1);
    assert_eq!(lab.hub.ls("tacitus/.active").len(), 0);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn limits_on_hops_and_letters_follow_a_thread_from_host_to_host() {
    for (limit, calls) in [("hops = 4", 5), ("thread_letters = 4", 4)] {
        let lab = Lab::new("");
        for (home, to) in [(&lab.main, "tacitus"), (&lab.hub, "cabal")] {
            home.model.script(steps([
                tool("handoff", json!({"to": to, "task": "again", "wait": false})),
                say("done"),
            ]));
        }
        let _hosts = lab.set(&format!("limits.{limit}")).serve();
        lab.main.ask("cabal", "x");
        until("the owner is told", || lab.main.notices().len() == 1);
        assert_has(lab.main.notice(), &[limit]);
        until("all runs end", || {
            lab.main.model.count() + lab.hub.model.count() == calls * 2
        });
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_question_from_another_host_is_answered_on_the_central_one() {
    let lab = Lab::new("");
    lab.set("agents.tacitus.tools.write = 'ask'");
    lab.hub.model.script(steps([
        tool("write", json!({"path": "work/a", "content": "A"})),
        say("done"),
    ]));
    lab.main.ask("tacitus", "x");
    lab.go_round([0; 3]);
    lab.main.run(
        &[
            "approve",
            lab.main.approval().text("id"),
            "--note",
            "GO AHEAD",
        ],
        0,
    );
    lab.go_round([0; 3]);
    assert_eq!(lab.hub.read("agents/tacitus/work/a"), "A");
    assert_eq!(lab.main.body("ok"), "done");
    assert_has(&lab.hub.model.last().results[0], &["GO AHEAD"]);

    lab.main.ask("tacitus", "x");
    lab.go_round([0; 3]);
    lab.hub.run(&["deny", lab.hub.approval().text("id")], 0);
    lab.go_round([0; 3]);
    assert_eq!(lab.main.json(&["approvals"]), json!([]));
    assert_eq!(lab.main.notices(), [""; 0]);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_letter_too_large_for_the_server_is_refused_or_cut_and_always_kept() {
    let lab = Lab::new("max_payload: 8KB");
    lab.main.ask("tacitus", &"x".repeat(9_000));
    lab.hub.drop(
        "cabal",
        json!({"task": "x", "kind": "result", "conversation": "x".repeat(9_000)}),
    );
    lab.main.tick(0);
    assert_has(
        lab.main.body("failed") + &lab.main.notice(),
        &[
            "did not reach tacitus",
            "`max_payload`",
            "orchestrator retry",
        ],
    );
    assert_eq!(lab.main.ls("tacitus/.failed").len(), 1);

    lab.hub
        .model
        .script(|_| say(format!("START {} END", "é\"".repeat(9_000))));
    lab.main
        .drop("tacitus", json!({"task": "x", "from": "script"}));
    lab.go_round([0; 3]);
    assert_eq!(lab.hub.ls("cabal/.failed").len(), 1);
    assert_has(
        lab.main.letters("script", "result")[0].text("body"),
        &["START", "All of it is on hub"],
    );
    assert_has(
        std::fs::read_to_string(&lab.hub.ls("script/.failed")[0]).unwrap(),
        &["END"],
    );
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn while_the_server_is_down_letters_stay_in_sight_and_local_work_goes_on() {
    let mut lab = Lab::new("");
    lab.hub.tick(0);
    lab.nats.process = None;
    lab.main.ask("tacitus", "FAR");
    lab.main.ask("precog", "NEAR");
    assert_has(lab.main.tick(1), &["can't reach nats://"]);
    assert_has(
        lab.main.body("ok") + &lab.main.problems(),
        &["did NEAR", "through `bridge`"],
    );
    assert_eq!(lab.main.ls("tacitus").len(), 1);
    lab.nats.restart();
    lab.main.tick(0);
    assert_has(
        lab.main
            .tick_at(&after(&chrono::Utc::now().to_rfc3339(), 90), 0)
            + &lab.main.problems(),
        &["`hub` has left what waits for tacitus"],
    );
    lab.go_round([0; 3]);
    assert_eq!(lab.main.results().len(), 2);
    assert_eq!(lab.main.problems(), "");
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn two_hosts_that_claim_one_agent_or_one_name_are_an_error_and_an_agent_can_move() {
    let lab = Lab::new("");
    lab.main.ask("tacitus", "MOVED");
    lab.hub.tick(0);
    lab.main.tick(0);
    let moved = |host| lab.nats.settings(host, "").replace("['tacitus']", "[]");
    assert_has(
        lab.main.set(&moved("main")).tick(2),
        &["both `hub` and `main` claim tacitus"],
    );
    lab.hub.set(&moved("hub")).tick(0);
    lab.main.tick(0);
    assert_has(lab.main.body("ok"), &["did MOVED"]);

    lab.hub.set(&lab.nats.settings("hub", ""));
    lab.main.set(&lab.nats.settings("main", "")).tick(0);
    lab.hub.tick(0);
    lab.hub
        .set(&lab.nats.settings("hub", "").replace("hub", "renamed"))
        .tick(0);

    let _main = lab.main.start(&["serve"]);
    until("it connects", || {
        lab.main.json(&["status"])["bridge"]["state"] == "connected"
    });
    assert_has(
        lab.hub.set(&moved("main")).tick(2),
        &["another home is connected as `main`"],
    );
}

#[test]
fn mistakes_in_the_bridges_settings_are_named() {
    let home = Home::new(relay);
    let usual = "[bridge]\nurl = 'nats://127.0.0.1:1'\nhost = 'a'\nhosts = {a = ['cabal']}";
    for (old, new, cause) in [
        ("]}", "], b = ['Cabal']}", "both `a` and `b` claim cabal"),
        ("cabal", "tacitus", "list the central agent"),
        ("cabal", "cable", "nearest is `cabal`"),
        ("'a'", "'b'", "no host `b`"),
        ("nats://", "nats://me:secret@", "keep secrets out"),
        ("nats://", "http://", "must be like"),
        (
            "host =",
            "user = 'me'\nhost =",
            "both `user` and `password_env`",
        ),
        ("host =", "cert = 'a.pem'\nhost =", "go together"),
    ] {
        assert_has(
            home.set(&usual.replace(old, new)).run(&["status"], 2).out,
            &["orchestrator.toml, line", cause],
        );
    }
}

#[test]
#[ignore = "needs nats-server and openssl; .ci/install installs them"]
fn credentials_and_tls_are_settings() {
    require_program("openssl");
    let nats = Nats::start(|folder| {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext \
                    basicConstraints=CA:FALSE";
        for (name, more) in [("ca", ""), ("leaf", leaf)] {
            let words =
                format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
            run(Command::new("openssl")
                .args(words.split_whitespace())
                .current_dir(folder))
            .exits(0);
        }
        let files = ["leaf.pem", "leaf.key", "ca.pem"].map(|file| folder.join(file));
        let [cert, key, ca] = &files;
        format!(
            "tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true \
             }}\nauthorization {{ token: the-right-token }}"
        )
    });
    let mut home = Home::new(relay);
    let folder = nats.folder.path().display();
    home.env.extend([
        ("RIGHT".into(), "the-right-token".into()),
        ("WRONG".into(), "the-wrong-token".into()),
    ]);
    let whole = format!(
        "bridge.token_env = 'RIGHT'\nbridge.ca = '{folder}/ca.pem'\nbridge.cert = \
         '{folder}/leaf.pem'\nbridge.key = '{folder}/leaf.key'"
    );
    for (old, new, cause) in [
        ("RIGHT", "WRONG", "check the credentials"),
        ("RIGHT", "UNSET", "UNSET is not set"),
        ("ca.pem", "gone.pem", "no file"),
        ("ca.pem", "leaf.pem", "certificate"),
    ] {
        let said = run(&mut home
            .set(&nats.settings("main", &whole.replace(old, new)))
            .command(&["tick", "--all"]));
        assert_has(&said.out, &[cause]);
        assert_lacks(said.out + &said.err, &["-token", "ERROR"]);
    }
    home.set(&nats.settings("main", &whole)).ask("tacitus", "x");
    assert_has(home.tick(0), &["on its way to tacitus"]);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn what_a_wiped_server_has_lost_is_sent_again_and_what_had_arrived_is_not_doubled() {
    let mut lab = Lab::new("");
    lab.main.ask("tacitus", "ARRIVED");
    lab.go_round([0; 3]);
    lab.main.run(&["broadcast", "THE-NEWS"], 0);
    lab.main.ask("tacitus", "LOST");
    lab.main.tick(0);
    assert_has(lab.main.run(&["status"], 0).out, &["has no result yet"]);
    lab.nats.wipe();
    lab.go_round([0; 3]);
    assert_eq!(lab.main.results().len(), 2);
    assert_eq!(lab.hub.model.count(), 2);
    assert_has(lab.hub.model.last().all(), &["LOST", "THE-NEWS"]);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_owner_can_chat_with_a_remote_agent_and_is_told_where_to_deal_with_its_failures() {
    let lab = Lab::new("");
    let _hub = lab
        .set("agents.tacitus.tools.write = 'ask'")
        .hub
        .start(&["serve"]);
    let job =
        json!({"summary": "x", "job": {"name": "j", "agent": "cabal", "every": "1d", "task": "x"}});
    let write = tool("write", json!({"path": "work/a", "content": "A"})).and("propose", job);
    lab.hub.model.script(steps([write, say("WRITTEN")]));
    let typed = std::fs::File::open(lab.main.write("typed", "hello\n/approve\n")).unwrap();
    assert_has(
        run(lab.main.command(&["chat", "tacitus"]).stdin(typed))
            .exits(0)
            .out,
        &["WRITTEN"],
    );
    assert_has(&lab.hub.model.last().results[1], &["lives on `main`"]);

    lab.hub.model.script(|_| status(400));
    let id = lab
        .main
        .json(&["send", "tacitus", "x", "--wait"])
        .text("id")
        .to_owned();
    assert_has(lab.main.run(&["retry", &id], 2).err, &["lives on `hub`"]);
    until("it is set aside", || {
        lab.hub.ls("tacitus/.failed").len() == 1
    });
    lab.main.run(&["cancel", &id], 0);
    until("it is dismissed", || {
        lab.hub.ls("tacitus/.failed").is_empty()
    });
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_handoff_outlasts_its_deadline_while_another_host_waits_for_the_owner() {
    let lab = Lab::new("");
    lab.set("agents.tacitus.tools.write = 'ask'")
        .main
        .ask("cabal", "x");
    lab.hub
        .model
        .script(|_| tool("write", json!({"path": "work/a", "content": "A"})));
    lab.go_round([0; 3]);
    lab.main
        .tick_at(&after(&chrono::Utc::now().to_rfc3339(), 25 * 60), 0);
    assert!(lab.main.results().is_empty());
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_question_a_steer_and_a_reminder_cross_the_bridge() {
    let lab = Lab::new("");
    lab.hub.model.script(|call| match call.step {
        0 => tool("ask_owner", json!({"question": "Which pool?"})),
        1 => tool("write", json!({"path": "SOUL.md", "content": "x"})),
        2 => tool("later", json!({"after": "2s", "text": "SCRUB"})),
        _ => say(call.all()),
    });
    let _hosts = lab.serve();
    let waiting = |kind: &str| lab.main.json(&[kind]).as_array().unwrap().len();
    lab.main.run(&["send", "cabal", "NAS"], 0);
    until("the question", || waiting("questions") == 1);
    let question = &lab.main.json(&["questions"])[0];
    lab.main.run(&["answer", question.text("id"), "TANK"], 0);

    until("the approval", || waiting("approvals") == 1);
    lab.main.run(&["steer", "last", "LEAVE THAT"], 0);
    until("the result", || lab.main.results().len() == 1);
    assert_has(
        lab.hub.model.last().all(),
        &["The owner answered: TANK", "Not run", "LEAVE THAT"],
    );
    assert_eq!(lab.hub.read("agents/tacitus/SOUL.md"), "SOUL-OF-tacitus\n");
    until("the reminder", || {
        lab.main.notices().iter().any(|it| it.contains("SCRUB"))
    });
    assert_eq!(waiting("approvals"), 0);
    assert_eq!(lab.main.notices(), ["Reminder: SCRUB"]);
}
