//! A server or a host that goes back in time, and servers that are set up in other ways.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::bridge::Lab;
use crate::support::*;

const ASKS: &str = "agents.tacitus.tools.write = 'ask'";
const USER: &str = "user: me, password: the-password";

/// A copy of a folder, as a backup tool makes it.
struct Backup {
    folder: PathBuf,
    copy: TempDir,
}

impl Backup {
    fn of(folder: &Path) -> Self {
        let copy = TempDir::new().unwrap();
        copy_folder(folder, &copy.path().join("copy"));
        Self {
            folder: folder.into(),
            copy,
        }
    }

    fn restore(&self) {
        fs::remove_dir_all(&self.folder).unwrap();
        copy_folder(&self.copy.path().join("copy"), &self.folder);
    }
}

fn copy_folder(from: &Path, to: &Path) {
    run(Command::new("cp").arg("-a").arg(from).arg(to)).exits(0);
}

impl Lab {
    /// Both hosts have connected once.
    fn connected(settings: &str) -> Self {
        let lab = Self::new("");
        lab.set(settings).go_round([0; 3]);
        lab
    }

    /// tacitus asks to write a file.
    fn asking() -> Self {
        let lab = Self::connected(ASKS);
        lab.hub.model.script(steps([
            tool("write", json!({"path": "work/a", "content": "A"})),
            say("done"),
        ]));
        lab.main.ask("tacitus", "x");
        lab
    }

    /// Ticks both hosts until all is done, and checks that nothing is left over.
    #[track_caller]
    fn settle(&self) {
        for _ in 0..3 {
            self.main.tick(0);
            self.hub.tick(0);
        }
        self.main.tick(0);
        assert_eq!(self.main.problems() + &self.hub.problems(), "");
    }

    /// The server loses whatever it is given while this is done.
    fn losing(&mut self, action: impl FnOnce(&Self)) {
        self.nats.process = None;
        let store = Backup::of(&self.nats.folder.path().join("jetstream"));
        self.nats.restart();
        action(self);
        self.nats.process = None;
        store.restore();
        self.nats.restart();
    }

    fn lose_next_tick_of_main(&mut self) {
        self.losing(|lab| drop(lab.main.tick(0)));
    }

    fn lose_next_tick_of_hub(&mut self) {
        self.losing(|lab| drop(lab.hub.tick(0)));
    }

    fn approve(&self) {
        let approval = self.main.approval();
        self.main.run(&["approve", approval.text("id")], 0);
    }

    #[track_caller]
    fn assert_nothing_is_owed(&self) {
        for home in [&self.main, &self.hub] {
            for stage in ["unacknowledged", "unanswered"] {
                let folder = home.root.join("state/bridge/outbox").join(stage);
                let left: Vec<_> = fs::read_dir(folder).into_iter().flatten().collect();
                assert!(left.is_empty(), "{left:?}");
            }
        }
    }
}

/// The home of a host that logs in to this server, with a letter for the other host.
fn logging_in(nats: &Nats) -> Home {
    let mut home = Home::new(|_| say("done"));
    home.env.push(("WORD".into(), "the-password".into()));
    home.set(&nats.settings("main", "bridge.user = 'me'\nbridge.password_env = 'WORD'"));
    home.ask("tacitus", "x");
    home
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_request_and_its_result_outlive_a_store_that_goes_back() {
    let mut lab = Lab::connected("");
    lab.main.run(&["broadcast", "THE-NEWS"], 0);
    lab.main.ask("cabal", "NAS");
    lab.lose_next_tick_of_main();
    lab.main.tick(0);
    lab.lose_next_tick_of_hub();
    lab.settle();
    assert_eq!(lab.main.body("ok"), "did NAS");
    assert_eq!(lab.hub.model.count(), 1);
    assert_has(lab.hub.model.last().system, &["THE-NEWS"]);
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_notice_and_a_cancellation_outlive_the_store() {
    let mut lab = Lab::asking();
    lab.go_round([0; 3]);
    lab.main.run(&["cancel", "last"], 0);
    lab.nats.wipe();
    lab.hub
        .drop("user", json!({"kind": "notice", "task": "THE-DISK"}));
    lab.hub.tick(0);
    lab.nats.wipe();
    lab.settle();
    assert_has(lab.main.body("failed"), &["cancelled"]);
    let notices = lab.main.notices();
    assert_eq!(notices.iter().filter(|it| *it == "THE-DISK").count(), 1);
    assert_eq!(lab.main.json(&["approvals"]), json!([]));
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn an_approval_and_its_answer_outlive_the_store() {
    let mut lab = Lab::asking();
    lab.main.tick(0);
    lab.hub.tick(0);
    lab.nats.wipe();
    lab.settle();
    lab.approve();
    lab.lose_next_tick_of_main();
    lab.settle();
    assert_eq!(lab.hub.read("agents/tacitus/work/a"), "A");
    assert_eq!(lab.main.body("ok"), "done");
    assert_eq!(lab.main.notices(), [""; 0]);
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn serve_sends_again_what_a_wiped_server_held() {
    let mut lab = Lab::connected("");
    let _main = lab.main.start(&["serve"]);
    lab.main.ask("tacitus", "LOST");
    until("it has left", || {
        lab.main.ls("tacitus").is_empty() && lab.main.ls("tacitus/.active").is_empty()
    });
    lab.nats.wipe();
    let _hub = lab.hub.start(&["serve"]);
    until("the result comes", || lab.main.results().len() == 1);
    assert_eq!(lab.main.body("ok"), "did LOST");
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn what_a_host_never_acknowledges_is_a_problem_though_the_server_is_new() {
    let mut lab = Lab::connected("");
    lab.main.ask("tacitus", "x");
    lab.main.tick(0);
    lab.nats.wipe();
    let now = chrono::Utc::now().to_rfc3339();
    for minutes in [90, 100, 110] {
        lab.main.tick_at(&after(&now, minutes), 0);
    }
    assert_has(lab.main.problems(), &["waits for tacitus", "Start `hub`"]);
    assert_has(lab.main.notice(), &["waits for tacitus"]);
    lab.settle();
    assert_eq!(lab.main.body("ok"), "did x");
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_host_that_falls_silent_with_a_request_in_hand_is_a_problem() {
    let lab = Lab::connected("");
    lab.hub.run(&["pause", "tacitus"], 0);
    lab.main.ask("tacitus", "x");
    lab.go_round([0; 3]);
    lab.main
        .tick_at(&after(&chrono::Utc::now().to_rfc3339(), 90), 0);
    assert_has(lab.main.problems(), &["`hub` has left", "Start it"]);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_restored_host_that_asks_again_gets_the_stored_result() {
    let requests = [
        ("tacitus", json!({"task": "NAS"})),
        ("tacitus", json!({"id": "nas", "task": "NAS"})),
        ("cabal", json!({"id": "nas", "task": "NAS"})),
    ];
    for (agent, request) in requests {
        // The first result has been taken before the restore, or still lies on the server.
        for is_result_taken in [true, false] {
            let lab = Lab::connected("");
            lab.main.drop(agent, request.clone());
            let main = Backup::of(&lab.main.root);
            lab.main.tick(0);
            lab.hub.tick(0);
            if is_result_taken {
                lab.main.tick(0);
                lab.hub.tick(0);
            }
            main.restore();
            lab.settle();
            assert_eq!(lab.hub.model.count(), 1, "{agent} {request}");
            assert_eq!(lab.main.body("ok"), "did NAS");
            assert_eq!(lab.main.notices(), [""; 0]);
            lab.assert_nothing_is_owed();
        }
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_restored_host_that_still_waits_gets_the_stored_result() {
    let lab = Lab::connected("");
    lab.hub.run(&["pause", "tacitus"], 0);
    lab.main.ask("cabal", "NAS");
    lab.go_round([0; 3]);
    let main = Backup::of(&lab.main.root);
    lab.hub.run(&["resume", "tacitus"], 0);
    lab.settle();
    main.restore();
    lab.settle();
    assert_eq!(lab.main.body("ok"), "did NAS");
    assert_eq!(lab.hub.model.count(), 1);
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_restored_host_that_runs_a_request_again_causes_no_second_result_or_handoff() {
    let lab = Lab::connected("");
    lab.hub.model.script(|call| match call.step {
        0 => handoff("precog", "LOOK"),
        _ => say(&call.results[0]),
    });
    lab.hub.run(&["pause", "tacitus"], 0);
    lab.main.ask("tacitus", "x");
    lab.go_round([0; 3]);
    lab.hub.run(&["resume", "tacitus"], 0);
    let hub = Backup::of(&lab.hub.root);
    lab.settle();
    let first = lab.main.result();
    hub.restore();
    lab.settle();
    assert_eq!(lab.hub.model.count(), 4, "the hub has done its part twice");
    assert_eq!(lab.main.model.speakers(), ["precog"]);
    assert_eq!(lab.main.result(), first);
    assert_eq!(lab.main.notices(), [""; 0]);
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_restored_host_is_sent_the_request_and_the_broadcast_that_it_has_lost() {
    let lab = Lab::asking();
    let hub = Backup::of(&lab.hub.root);
    lab.main.run(&["broadcast", "THE-NEWS"], 0);
    lab.settle();
    let forgotten = lab.main.approval();
    hub.restore();
    lab.settle();
    assert_ne!(lab.main.approval()["id"], forgotten["id"]);
    lab.approve();
    lab.settle();
    assert_eq!(lab.main.body("ok"), "done");
    assert_has(lab.hub.read("shared/context/interests.md"), &["THE-NEWS"]);
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_restored_host_learns_of_a_question_or_an_answer_that_it_has_lost() {
    let lab = Lab::asking();
    lab.main.tick(0);
    let before_the_question = Backup::of(&lab.main.root);
    lab.settle();
    before_the_question.restore();
    lab.settle();
    let before_the_answer = [&lab.main, &lab.hub].map(|home| Backup::of(&home.root));
    lab.approve();
    lab.settle();
    for backup in before_the_answer {
        backup.restore();
        lab.settle();
        for home in [&lab.main, &lab.hub] {
            assert_eq!(home.json(&["approvals"]), json!([]));
        }
        assert_eq!(lab.main.body("ok"), "done");
        assert_eq!(lab.hub.read("agents/tacitus/work/a"), "A");
        lab.assert_nothing_is_owed();
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn what_is_asked_twice_on_purpose_is_done_twice() {
    let lab = Lab::connected("");
    lab.main.model.script(steps([
        handoff("tacitus", "AGAIN"),
        handoff("tacitus", "AGAIN"),
        say("done"),
    ]));
    lab.main.ask("cabal", "x");
    lab.settle();
    assert_eq!(lab.hub.model.count(), 2);

    let template = lab.main.write("daily.json", r#"{"task": "DAILY"}"#);
    for _ in 0..2 {
        copy_folder(&template, &lab.main.inbox("tacitus").join("daily.json"));
        lab.go_round([0; 3]);
    }
    assert_eq!(lab.hub.model.count(), 4);
    assert_eq!(lab.main.results().len(), 3);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_handoff_is_answered_though_its_agent_moves_to_the_host_that_asked() {
    let lab = Lab::connected("");
    lab.main.ask("cabal", "MOVED");
    lab.main.tick(0);
    for (home, host) in [(&lab.hub, "hub"), (&lab.main, "main")] {
        home.set(&lab.nats.settings(host, "").replace("['tacitus']", "[]"));
        home.tick(0);
    }
    assert_eq!(lab.main.body("ok"), "did MOVED");
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_server_that_lets_anyone_in_is_refused_when_credentials_are_set() {
    let open_servers = [
        String::new(),
        format!("authorization {{ users: [{{ {USER} }}] }}\nno_auth_user: me"),
    ];
    for server in open_servers {
        let nats = Nats::start(|_| server);
        let home = logging_in(&nats);
        let cause_and_remedy = ["lets anyone in", "`authorization {"];
        assert_has(home.tick(2), &cause_and_remedy);
        assert_has(home.problems(), &cause_and_remedy);
        assert_has(home.notice(), &cause_and_remedy);
        assert_eq!(home.ls("tacitus").len(), 1);
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_server_and_the_permissions_in_the_guide_work() {
    let guide = include_str!("../../../docs/bridge.md");
    let line_with = |words| guide.lines().find(|line| line.contains(words)).unwrap();
    let (publish, subscribe) = line_with("Allow publishing")
        .split_once("subscribing")
        .unwrap();
    let subjects = |text: &str| {
        let subjects = text.split('`').filter(|word| word.ends_with('>'));
        json!(subjects.collect::<Vec<_>>()).to_string()
    };
    let rights = format!(
        "permissions: {{ publish: {}, subscribe: {} }}",
        subjects(publish),
        subjects(subscribe)
    )
    .replace("TEAM", "orchestrator");
    let servers = [
        (
            line_with("authorization {").to_owned(),
            "bridge.token_env = 'TOKEN'",
        ),
        (
            format!("authorization {{ users: [{{ {USER}, {rights} }}] }}"),
            "bridge.user = 'me'\nbridge.password_env = 'WORD'",
        ),
    ];
    for (server, settings) in servers {
        let mut lab = Lab::new(&server);
        for home in [&mut lab.main, &mut lab.hub] {
            home.env.push(("TOKEN".into(), "THE-TOKEN".into()));
            home.env.push(("WORD".into(), "the-password".into()));
        }
        lab.set(settings).main.ask("tacitus", "NAS");
        lab.go_round([0; 3]);
        assert_eq!(lab.main.body("ok"), "did NAS");
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_bridge_works_in_an_account_that_demands_a_size_for_each_stream() {
    for limits in [
        "max_file: 2GB",
        "max_file: 20MB",
        "disk_max_stream_bytes: 5MB",
    ] {
        let nats = Nats::start(|_| {
            let jetstream = format!("jetstream: {{ {limits}, max_bytes_required: true }}");
            format!("accounts: {{ A: {{ {jetstream}, users: [{{ {USER} }}] }} }}")
        });
        assert_has(logging_in(&nats).tick(0), &["on its way to tacitus"]);
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_full_stream_drops_nothing_and_empties_again() {
    let jetstream = "jetstream: { disk_max_stream_bytes: 1MB, max_bytes_required: true }";
    let lab = Lab::new(&format!(
        "accounts: {{ A: {{ {jetstream}, users: [{{ {USER} }}] }} }}\nno_auth_user: me"
    ));
    for n in 0..4 {
        let task = format!("{n}{}", "x".repeat(300_000));
        lab.hub
            .drop("user", json!({"kind": "notice", "task": task}));
    }
    assert_has(lab.hub.tick(1), &["did not take a parcel"]);
    lab.settle();
    assert_eq!(lab.main.notices().len(), 4);
    lab.assert_nothing_is_owed();
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_missing_permission_is_named() {
    for (denied, named) in [
        ("$JS.API.>", "$JS.API.STREAM.INFO"),
        ("$JS.API.CONSUMER.MSG.>", "$JS.API.CONSUMER.MSG.NEXT"),
        ("orchestrator.to.*", "orchestrator.to.inbox-tacitus"),
    ] {
        let rights = format!("permissions: {{ publish: {{ deny: [{denied:?}] }} }}");
        let nats = Nats::start(|_| format!("authorization {{ users: [{{ {USER}, {rights} }}] }}"));
        let said = logging_in(&nats).tick(2);
        assert_has(&said, &["denies this user a permission", named]);
        assert_lacks(said, &["is JetStream on"]);
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_wrong_password_is_told_in_our_words_alone() {
    let nats = Nats::start(|_| "authorization { user: me, password: another }".into());
    let said = logging_in(&nats).run(&["tick", "--all"], 2);
    assert_has(&said.err, &["check the credentials"]);
    assert_eq!(said.err.lines().count(), 1, "{}", said.err);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn an_approval_that_expires_on_its_own_host_can_no_longer_be_answered_on_another() {
    let lab = Lab::asking();
    lab.go_round([0; 3]);
    lab.main.approval();
    let next_week = after(&chrono::Utc::now().to_rfc3339(), 7 * 24 * 60);
    for _ in 0..2 {
        lab.hub.tick_at(&next_week, 0);
    }
    lab.main.tick(0);
    assert_eq!(lab.main.json(&["approvals"]), json!([]));
}
