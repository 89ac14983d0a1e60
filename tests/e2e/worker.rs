//! One worker for a home: who becomes it, who takes over, and what becomes of one that fails.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;

use crate::support::*;

/// A home whose model holds each request that says SLOW until the gate opens.
fn with_gate() -> (Home, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| {
        if call.user.contains("SLOW") {
            held.pass();
        }
        say(format!("done by {}", call.who()))
    });
    (home, gate)
}

fn start_waiting(home: &Home, agent: &str, text: &str) -> Running {
    let mut send = home.command(&["send", agent, text, "--wait"]);
    Running(
        send.stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

fn output(mut process: Running) -> String {
    assert_eq!(process.code(), Some(0));
    let mut text = String::new();
    process
        .0
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut text)
        .unwrap();
    text
}

#[test]
fn a_client_is_served_by_a_worker_that_came_for_other_work() {
    let (home, gate) = with_gate();
    home.ask("cabal", "SLOW");
    let mut tick = home.start(&["tick", "cabal"]);
    until("the slow call", || home.model.count() == 1);

    let sent = home.run(&["send", "precog", "x", "--wait"], 0);
    assert_eq!(sent.out, "done by precog\n");
    assert_eq!(
        sent.err.matches("takes a request").count(),
        1,
        "{}",
        sent.err
    );
    home.ask("tacitus", "x");
    let summary = home.json(&["tick", "--all"]);
    assert_eq!(
        json!([
            summary["finished"][0]["agent"],
            summary["model_calls"],
            summary["busy"]
        ]),
        json!(["tacitus", 1, ["cabal"]])
    );
    gate.open();
    assert_eq!(tick.code(), Some(0));
    assert_eq!(home.results().len(), 3);
}

#[test]
fn a_client_takes_over_from_a_worker_that_dies() {
    let (home, gate) = with_gate();
    let server = home.serve();
    let send = start_waiting(&home, "cabal", "SLOW");
    until("the call", || home.model.count() == 1);
    drop(server);
    until("the call is made again", || home.model.count() == 2);
    gate.open();
    assert_eq!(output(send), "done by cabal\n");
    home.body("ok");
}

#[test]
fn a_worker_that_is_done_lets_a_step_finish_and_hands_over() {
    let first = Gate::default();
    let second = Gate::default();
    let gates = [first.clone(), second.clone()];
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("cabal", _) => say(gates[0].pass().to_string()),
        (_, 0) => tool("notify", json!({"text": gates[1].pass().to_string()})),
        _ => say("done"),
    });
    let mut worker = start_waiting(&home, "cabal", "x");
    until("the first call", || home.model.count() == 1);
    let client = start_waiting(&home, "precog", "x");
    until("the second call", || home.model.count() == 2);

    first.open();
    let mut answer = [0; 5];
    worker
        .0
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut answer)
        .unwrap();
    assert_eq!(&answer, b"true\n");
    second.open();
    assert_eq!(output(client), "done\n");
    assert_eq!(worker.code(), Some(0));
    assert_eq!(home.model.count(), 3, "a call was cut off and made again");
}

#[test]
fn a_long_step_that_delays_a_handover_keeps_no_client_waiting() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("cabal", _) => say(held.pass().to_string()),
        ("precog", _) => Reply::Silent,
        ("tacitus" | "daedalus", 0) => persona("editor", "x"),
        _ => say("done"),
    });
    let mut worker = start_waiting(&home, "cabal", "x");
    until("the first call", || home.model.count() == 1);
    let _slow = start_waiting(&home, "precog", "x");
    until("the second call", || home.model.count() == 2);
    gate.open();
    worker
        .0
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; 5])
        .unwrap();
    assert_eq!(
        home.run(&["send", "tacitus", "x", "--wait"], 0).out,
        "done\n"
    );
    let talk = ["send", "daedalus", "x", "--wait", "--conversation", "c"];
    assert_eq!(home.run(&talk, 0).out, "done\n");
    assert_eq!(home.model.count(), 8);
}

#[test]
fn serve_starts_beside_a_long_tick_and_takes_over() {
    let (home, gate) = with_gate();
    home.ask("cabal", "SLOW");
    let mut tick = home.start(&["tick", "cabal"]);
    until("the slow call", || home.model.count() == 1);
    let _server = home.serve();
    home.ask("precog", "x");
    until("the tick works for serve", || home.results().len() == 1);
    gate.open();
    assert_eq!(tick.code(), Some(0));
    home.ask("precog", "x");
    until("serve works", || home.results().len() == 3);
}

#[test]
fn a_suspended_worker_is_named_and_only_one_tick_waits_for_it() {
    let (home, gate) = with_gate();
    let worker = start_waiting(&home, "cabal", "SLOW");
    until("the call", || home.model.count() == 1);
    worker.signal(Signal::STOP);
    let process = format!("process {}, doesn't answer", worker.0.id());
    assert_has(home.run(&["status"], 1).out, &[&process, "kill -CONT"]);

    home.ask("precog", "x");
    let mut ticks: Vec<_> = (0..3).map(|_| home.start_tick()).collect();
    until("two have left", || {
        ticks.retain_mut(|tick| tick.0.try_wait().unwrap().is_none());
        ticks.len() == 1
    });
    gate.open();
    drop(worker);
    assert_eq!(ticks[0].code(), Some(0));
    assert_eq!(home.results().len(), 2);
    assert_eq!(home.problems(), "");
}

#[test]
fn deleting_all_that_git_may_ignore_lets_no_second_worker_in() {
    for ignored in ["state/locks", "state"] {
        let (home, gate) = with_gate();
        let _server = home.serve();
        home.ask("cabal", "SLOW");
        until("the call", || home.model.count() == 1);
        until("it is deleted", || {
            fs::remove_dir_all(home.root.join(ignored)).is_ok()
        });
        assert_has(
            home.tick(0),
            &["another process is working the inbox of cabal"],
        );
        assert_has(
            home.run(&["serve"], 1).err,
            &["another `orchestrator serve`"],
        );
        gate.open();
        until("the result", || home.results().len() == 1);
        assert_eq!(
            home.run(&["send", "cabal", "x", "--wait"], 0).out,
            "done by cabal\n"
        );
        assert_eq!(home.results().len(), 2);
        assert_eq!(home.model.count(), 2);
    }
}

#[test]
fn everything_works_without_a_socket() {
    let (home, gate) = with_gate();
    // A folder is in the socket's way.
    home.write("state/locks/worker.sock/file", "");
    let _server = home.serve();
    let sent = home.run(&["send", "cabal", "x", "--wait"], 0);
    assert_eq!(sent.out, "done by cabal\n");
    assert_has(sent.err, &["takes a request", "answers user"]);

    assert_has(home.tick(0), &["another process"]);

    let id = home.run(&["send", "cabal", "SLOW"], 0).out;
    until("the call", || home.model.count() == 2);
    assert_eq!(home.problems(), "");
    home.run(&["cancel", id.trim()], 0);
    until("the failed result", || home.results().len() == 2);
    gate.open();
}

#[test]
fn only_the_owner_can_open_the_socket_and_nothing_sent_to_it_has_authority() {
    let home = Home::new(|_| say("done"));
    home.run(&["pause"], 0);
    let _server = home.serve();
    let id = home.run(&["send", "cabal", "x"], 0).out;
    let path = home.root.join("state/locks/worker.sock");
    until("it listens", || {
        path.metadata()
            .is_ok_and(|file| file.permissions().mode() & 0o777 == 0o600)
    });
    let wind_down = json!({"v": 1, "hint": {"waiting": {"wind_down": id.trim()}}});
    for line in [
        "nonsense".into(),
        r#"{"v":99,"hint":"ping"}"#.into(),
        wind_down.to_string(),
    ] {
        let mut socket = std::os::unix::net::UnixStream::connect(&path).unwrap();
        std::io::Write::write_all(&mut socket, format!("{line}\n").as_bytes()).unwrap();
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
    assert_eq!(home.model.count(), 0);
    home.run(&["resume"], 0);
    until("the result", || home.results().len() == 1);
    home.body("ok");
}

#[test]
fn no_work_starts_while_a_process_of_the_first_release_has_the_home() {
    let home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    let sign = File::open(home.write("state/locks/serve.sign", "")).unwrap();
    sign.lock().unwrap();
    assert_has(
        home.tick(1),
        &["0.1.0 is still working", "Stop its `serve`"],
    );
    assert_has(home.run(&["serve"], 1).err, &["0.1.0 is still working"]);
    assert_eq!(home.model.count(), 0);
    sign.unlock().unwrap();
    home.tick(0);
    home.body("ok");
}

#[test]
fn output_that_nobody_reads_holds_up_no_work() {
    let home = Home::new(|_| say("a long answer ".repeat(10)));
    home.set(UNLIMITED);
    let (_unread, pipe) = std::io::pipe().unwrap();
    #[cfg(target_os = "linux")]
    rustix::pipe::fcntl_setpipe_size(&pipe, 4096).unwrap();
    let _server = Running(home.command(&["serve"]).stdout(pipe).spawn().unwrap());
    for number in 0..40 {
        home.drop_file("cabal", &format!("{number}.json"), r#"{"task": "x"}"#, 0);
    }
    until("the results", || home.results().len() == 40);
}

#[test]
fn every_view_says_the_same_of_a_run_that_was_cut_off() {
    let (home, gate) = with_gate();
    let id = home.run(&["send", "cabal", "SLOW"], 0).out;
    let tick = home.start_tick();
    until("the call", || home.model.count() == 1);
    let views = || {
        let run = &home.json(&["trace", id.trim()])["run"];
        let cabal = &home.json(&["status"])["agents"][0];
        json!([
            run["status"],
            run["why"],
            cabal["running"],
            cabal["waits"][0]["why"]
        ])
    };
    assert_eq!(views(), json!(["running", null, 1, null]));
    drop(tick);
    let cut_off = json!(["waiting", "was cut off", 0, "was cut off"]);
    assert_eq!(views(), cut_off);

    // A worker that came for another thread leaves it as it is.
    let _other = start_waiting(&home, "precog", "SLOW");
    until("the other call", || home.model.count() == 2);
    assert_eq!(views(), cut_off);
    gate.open();
}

#[test]
fn a_verb_keeps_a_providers_pause_and_parks_no_run() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("precog", _) => Reply::Raw {
            status: 429,
            headers: vec![("retry-after", "600".into())],
            body: "{}".into(),
        },
        (_, 0) => tool("ls", json!({"path": held.pass().to_string()})),
        _ => say("done"),
    });
    home.set("agents.precog.tier = 'light'");
    let _server = home.serve();
    let down = home.run(&["send", "precog", "x"], 0).out;
    until("the outage", || home.notices().len() == 1);
    let busy = home.run(&["send", "cabal", "x"], 0).out;
    until("the call", || home.model.count() == 2);

    home.run(&["extend", down.trim()], 0);
    home.write("personas/poet.md", "PERSONA-poet");
    gate.open();
    until("the result", || home.results().len() == 1);
    assert_has(
        home.run(&["send", "precog", "y", "--wait"], 1).err,
        &["can't be used"],
    );
    assert_eq!(home.model.speakers(), ["precog", "cabal", "cabal"]);
    assert_lacks(
        home.read(&format!("state/runs/{}.jsonl", busy.trim())),
        &["\"waiting\""],
    );
}

#[test]
fn a_home_with_a_very_long_path_has_a_socket_too() {
    let (mut home, gate) = with_gate();
    let deep = home.root.with_file_name("h".repeat(120));
    fs::rename(&home.root, &deep).unwrap();
    home.root = deep;
    home.ask("cabal", "SLOW");
    let _tick = home.start(&["tick", "cabal"]);
    until("the slow call", || home.model.count() == 1);
    assert_eq!(
        home.run(&["send", "precog", "x", "--wait"], 0).out,
        "done by precog\n"
    );
    assert_eq!(home.results().len(), 1);
    gate.open();
}

#[test]
fn ticks_for_different_agents_at_once_each_get_their_work_done() {
    let home = Home::new(|_| say("done"));
    for (place, agent) in AGENTS.iter().enumerate() {
        for _ in 0..=place * 4 {
            home.ask(agent, "x");
        }
    }
    let ticks = AGENTS.map(|agent| home.start(&["tick", agent]));
    for mut tick in ticks {
        assert_eq!(tick.code(), Some(0));
    }
    assert_eq!(home.results().len(), 28);
}

#[test]
fn a_tick_that_is_interrupted_has_nothing_more_started_for_it() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match call.who() {
        "cabal" => Reply::Silent,
        "precog" => say(held.pass().to_string()),
        _ => say("done"),
    });
    let _worker = start_waiting(&home, "cabal", "x");
    until("the first call", || home.model.count() == 1);
    home.ask("precog", "first");
    home.ask("precog", "second");
    let mut tick = home.start(&["tick", "precog"]);
    until("the tick's call", || home.model.count() == 2);
    tick.signal(Signal::INT);
    assert_eq!(tick.code(), Some(1));
    home.run(&["send", "tacitus", "x", "--wait"], 0);
    gate.open();
    until("the call that had begun", || home.results().len() == 2);
    home.run(&["send", "tacitus", "x", "--wait"], 0);
    assert_eq!(home.ls("precog").len(), 1);
}

#[test]
fn a_second_file_with_the_same_name_time_and_size_is_a_new_letter() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |_| handoff("precog", &held.pass().to_string()));
    home.run(&["pause", "precog"], 0);
    let _server = home.serve();
    let saved = std::time::SystemTime::now();
    let copy_in = || {
        let draft = home.write("shared/handoffs/cabal/.draft", r#"{"task": "x"}"#);
        File::open(&draft).unwrap().set_modified(saved).unwrap();
        fs::rename(&draft, draft.with_file_name("request.json")).unwrap();
    };
    copy_in();
    until("the first call", || home.model.count() == 1);
    copy_in();
    gate.open();
    until("both have handed off", || home.ls("precog").len() == 2);
}
