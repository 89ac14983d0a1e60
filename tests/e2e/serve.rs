//! `serve`, and the service that keeps it running.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use rustix::process::Signal;

use crate::support::*;

#[track_caller]
fn answered(home: &Home, results: usize) {
    until("the results", || home.results().len() == results);
}

#[test]
fn it_takes_what_was_waiting_and_what_is_dropped_and_runs_only_once() {
    let home = Home::new(cabal_asks_precog("done"));
    for _ in 0..27 {
        home.ask("tacitus", "x");
    }
    let mut first = home.serve();
    answered(&home, 27);
    assert_has(
        home.run(&["serve"], 1).err,
        &["another `orchestrator serve`"],
    );
    // A letter may be written in place, as a shell's redirection does, and may be a plain note.
    home.write("shared/handoffs/cabal/slow.json", "{\"task\": ");
    home.ask("cabal", "x");
    answered(&home, 28);
    home.write("shared/handoffs/cabal/slow.json", "{\"task\": \"x\"}");
    home.write("shared/handoffs/cabal/note.md", "x");
    answered(&home, 30);

    first.signal(Signal::KILL);
    first.code();
    let mut second = home.serve();
    home.model.script(|_| Reply::Silent);
    let before = home.model.count();
    home.ask("tacitus", "x");
    until("the call", || home.model.count() > before);
    second.signal(Signal::TERM);
    assert_eq!(second.code(), Some(0));
    assert_eq!(home.json(&["status"])["serving"], false);
    home.model.script(|_| say("done"));
    home.tick(0);
    assert_eq!(home.results().len(), 31);
}

#[test]
fn the_scan_finds_what_sends_no_event() {
    let home = Home::new(|_| say("done"));
    let link = home.outside.path().join("link");
    let outside = |name: &str| home.outside.path().join(name);
    for name in ["old", "new"] {
        fs::create_dir(outside(name)).unwrap();
    }
    symlink("old", &link).unwrap();
    fs::create_dir_all(home.inbox("")).unwrap();
    symlink(&link, home.inbox("cabal")).unwrap();
    let _server = home.serve();
    home.ask("cabal", "x");
    answered(&home, 1);
    // The inbox becomes another folder, through a change in a place that is not watched.
    fs::write(outside("new/letter.json"), r#"{"task": "x"}"#).unwrap();
    symlink("new", outside("next")).unwrap();
    fs::rename(outside("next"), &link).unwrap();
    answered(&home, 2);
}

#[test]
fn it_follows_edits_and_keeps_the_last_valid_settings() {
    let home = Home::new(|_| say("done"));
    let _server = home.serve();
    home.write("agents/newcomer/SOUL.md", "SOUL-OF-newcomer");
    home.write("personas/new/poet.md", "PERSONA-poet");
    home.set("defaults.tier = 'light'").ask("newcomer", "x");
    answered(&home, 1);
    home.drop("newcomer", json!({"task": "x", "persona": "poet"}));
    answered(&home, 2);
    assert_eq!(home.model.speakers(), ["newcomer", "poet"]);
    for (round, (wrong, cause)) in [
        ("[budgte]", "nearest is `budget`"),
        ("", "empty or missing"),
    ]
    .into_iter()
    .enumerate()
    {
        home.write("orchestrator.toml", wrong);
        until("the notice", || home.notices().len() == round + 1);
        assert_has(&home.notices()[round], &[cause, "last valid settings"]);
        home.write(&format!("agents/late{round}/SOUL.md"), "x");
        home.ask(&format!("late{round}"), "x");
        answered(&home, 3 + 2 * round);
        assert_eq!(home.model.last().model, "small");
        home.set("defaults.tier = 'light'").ask("cabal", "x");
        answered(&home, 4 + 2 * round);
    }
    home.write("orchestrator.toml", "[budgte]");
    let status = home.run(&["status"], 2);
    assert_has(&status.out, &["nearest is `budget`"]);
    assert_has(&status.err, &["`serve` is still running"]);
    assert_lacks(&status.err, &["nearest is `budget`"]);
}

#[test]
fn a_run_under_way_is_judged_by_edited_settings_and_holds_nobody_up() {
    let release = Meeting::of(2);
    let held = release.clone();
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("cabal", 0) => tool("notify", json!({"text": held.arrive().to_string()})),
        _ => say(call.results.join("") + &call.model),
    });
    let _server = home.serve();
    home.ask("cabal", "x");
    until("the call", || home.model.count() == 1);
    home.ask("cabal", "mail that arrives meanwhile");
    home.set("defaults.tools.notify = 'deny'\nagents.precog.tier = 'light'")
        .ask("precog", "x");
    answered(&home, 1);
    assert_eq!(home.body("ok"), "small");
    release.arrive();
    answered(&home, 3);
    assert_has(home.results()[1].text("body"), &["Refused"]);
    assert_eq!(home.notices().len(), 0);
    assert_eq!(home.model.count(), 5);
}

#[test]
fn jobs_and_heartbeats_fire_on_time_beside_ticks() {
    let home = Home::new(|call| say(format!("{} {}", call.who(), call.serial)));
    home.write("agents/cabal/HEARTBEAT.md", "- x");
    home.set(
        "defaults.heartbeat = '1s'\njobs = [{ name = 'j', agent = 'precog', every = '1s', task = \
         'x' }]",
    );
    let mut server = home.serve();
    let heard = |who: &str| {
        home.notices()
            .iter()
            .filter(|notice| notice.starts_with(who))
            .count()
    };
    until("each has run by itself", || {
        heard("cabal") > 0 && heard("precog") > 0
    });
    until("and again, beside ticks", || {
        run(&mut home.command(&["tick", "--all"])).code == Some(0) && heard("precog") > 2
    });
    server.signal(Signal::INT);
    assert_eq!(server.code(), Some(0));
    assert_eq!(
        home.outcomes("j")
            .iter()
            .filter(|outcome| *outcome == "spoke")
            .count(),
        heard("precog")
    );
}

#[test]
fn a_result_that_nobody_waits_for_is_read_at_the_next_heartbeat() {
    for heartbeat in ["1s", "off"] {
        let home = Home::new(|call| say(format!("{} read it", call.who())));
        home.set("defaults.heartbeat = '12h'");
        let _server = home.serve();
        home.drop(
            "cabal",
            json!({"kind": "result", "from": "precog", "body": "x"}),
        );
        home.ask("cabal", "a request wakes it, and the result stays");
        answered(&home, 1);
        assert_eq!(home.ls("cabal").len(), 1);
        assert_eq!(home.model.count(), 1);
        home.set(&format!("defaults.heartbeat = '{heartbeat}'"));
        until("it is read", || home.notices() == ["cabal read it"]);
    }
}

#[test]
fn send_leaves_the_work_to_it_and_commands_reach_it_at_once() {
    let home = Home::new(steps([
        tool("ls", json!({})).costing_cents(10),
        say("done"),
    ]));
    let _server = home.serve();
    let send = || {
        run(home
            .command(&["send", "cabal", "x", "--wait"])
            .env_remove("MODEL_KEY"))
    };
    assert_eq!(send().exits(0).out, "done\n");

    home.set("budget.thread = 0.15");
    assert_has(send().exits(1).err, &["orchestrator extend", "is kept"]);
    home.run(
        &["extend", home.letters("user", "notice")[0].text("thread")],
        0,
    );
    answered(&home, 2);

    home.set("").run(&["pause", "cabal"], 0);
    assert_has(send().exits(1).err, &["cabal is paused"]);
    home.run(&["resume"], 0);
    answered(&home, 3);
}

#[test]
fn an_outage_clears_by_itself() {
    let home = Home::new(|_| status(401));
    let _server = home.serve();
    for agent in AGENTS {
        home.ask(agent, "x");
    }
    until("the notice", || home.notices().len() == 1);
    home.model.script(|_| say("done"));
    answered(&home, 4);
    until("nothing is wrong", || home.problems().is_empty());
    assert_eq!(home.notices().len(), 1);
}

#[test]
fn an_outage_that_a_slow_call_ends_leaves_no_letter_waiting() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match call.serial {
        0 if held.pass() => say("done"),
        1 => status(401),
        _ => say("done"),
    });
    let _server = home.serve();
    home.ask("cabal", "x");
    until("the slow call", || home.model.count() == 1);
    home.ask("precog", "x");
    until("the notice", || home.notices().len() == 1);
    gate.open();
    answered(&home, 2);
}

#[test]
fn keys_come_from_a_file_that_only_the_owner_can_read() {
    let home = Home::new(|_| say("done"));
    let keys = home.write(
        "keys.env",
        format!("# mine\r\nexport MODEL_KEY = \"{KEY}\" # work\r\nMODEL_KEY=\r\n"),
    );
    let mode = |mode| fs::set_permissions(&keys, fs::Permissions::from_mode(mode)).unwrap();
    mode(0o644);
    let _server = Running(
        home.command(&["serve"])
            .env_remove("MODEL_KEY")
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    home.ask("cabal", "x");
    until("the notice", || home.notices().len() == 1);
    assert_has(
        home.notice(),
        &["MODEL_KEY is not set", "chmod 600 keys.env"],
    );
    assert_lacks(home.notice(), &["valid key"]);
    let checked = run(home.command(&["doctor", "--json"]).env_remove("MODEL_KEY")).json();
    assert_eq!(
        checked["checks"][1]["problems"].as_array().unwrap().len(),
        1,
        "{checked:#}"
    );
    mode(0o600);
    answered(&home, 1);
    assert_eq!(home.model.last().headers["x-api-key"], KEY);
    home.write("keys.env", KEY);
    let doctor = home.run(&["doctor"], 1).out;
    assert_has(&doctor, &["write line 1 as NAME=value"]);
    assert_lacks(doctor, &[KEY]);
}

const INSTALL_SERVICE: [&str; 4] = ["service", "--manager", "systemd", "--install"];
/// Where systemd looks for the unit, below the user's own folder.
const UNIT_FILE: &str = ".config/systemd/user/orchestrator.service";

/// A home whose path has the characters that a unit file or a plist must escape.
fn home_with_awkward_path() -> Home {
    let mut home = Home::new(|_| say("done"));
    let awkward = home.root.with_file_name("my \"team\" 100% $HOME & <co>");
    fs::rename(&home.root, &awkward).unwrap();
    home.root = awkward;
    home
}

#[test]
fn the_service_is_installed_where_systemd_looks() {
    let home = home_with_awkward_path();
    let printed = home.run(&["service", "--manager", "systemd"], 0);
    assert_has(
        &printed.out,
        &[
            r#"my \"team\" 100%% $$HOME & <co>" "serve""#,
            "Restart=on-failure",
            "\nOOMPolicy=continue\n",
        ],
    );
    assert_has(&printed.err, &["MODEL_KEY='$MODEL_KEY'", "keys.env"]);
    assert_lacks(printed.out.clone() + &printed.err, &[KEY]);

    let unit = home.outside.path().join(UNIT_FILE);
    // Installing the same unit again is no error.
    for _ in 0..2 {
        assert_has(
            home.run(&INSTALL_SERVICE, 0).out,
            &["systemctl --user enable --now orchestrator"],
        );
    }
    assert_eq!(fs::read_to_string(&unit).unwrap(), printed.out);
    fs::write(&unit, "mine").unwrap();
    assert_has(home.run(&INSTALL_SERVICE, 2).err, &["--force"]);
    assert_has(
        home.run(&["service", "--manager", "launchd"], 0).out,
        &["100% $HOME &amp; &lt;co&gt;</string><string>serve<"],
    );
}

#[test]
#[ignore = "needs systemd-analyze; .ci/install installs it"]
fn systemd_accepts_the_service() {
    require_program("systemd-analyze");
    let home = home_with_awkward_path();
    home.run(&INSTALL_SERVICE, 0);
    let verified = run(Command::new("systemd-analyze")
        .args(["verify", "--user"])
        .arg(home.outside.path().join(UNIT_FILE))
        .env("XDG_RUNTIME_DIR", home.outside.path()));
    assert_lacks(verified.exits(0).err, &["orchestrator.service"]);
}
