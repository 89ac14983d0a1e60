//! Finding a sandbox that works, and doing without one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Signal;

use super::in_each_sandbox;
use crate::support::*;

fn with_broken_bubblewrap() -> Home {
    let mut home = Home::new(|_| say("done"));
    let broken = home.write(
        "../bin/bwrap",
        "#!/bin/sh\necho no user namespaces; exit 1\n",
    );
    fs::set_permissions(&broken, fs::Permissions::from_mode(0o755)).unwrap();
    home.env.push((
        "PATH".into(),
        format!("{}:/usr/bin:/bin", broken.parent().unwrap().display()),
    ));
    home
}

#[test]
#[ignore = "needs a kernel with Landlock"]
fn landlock_stands_in_for_a_broken_bubblewrap() {
    assert_has(
        with_broken_bubblewrap().run(&["doctor", "--all"], 0).out,
        &["commands run in Landlock", "can't stop", "command lines"],
    );
}

#[test]
fn with_no_sandbox_every_command_asks() {
    let home = with_broken_bubblewrap();
    assert_has(
        home.set("sandbox = 'bubblewrap'").run(&["doctor"], 1).out,
        &["no user namespaces", "every command asks"],
    );

    home.set("sandbox = 'none'\ndefaults.tools.exec = 'allow'")
        .begin("precog", &[exec("echo ran ${#MODEL_KEY}")]);
    assert_has(home.run(&["agents"], 0).out, &["asks before: exec"]);
    assert_has(home.approval().text("summary"), &["NO SANDBOX", "echo ran"]);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    assert_eq!(home.model.last().results, ["ran 0\n"]);
}

#[test]
#[ignore = "needs root, Landlock, bwrap and prlimit"]
fn as_root_a_used_up_process_limit_is_an_error_and_no_panic() {
    // The limit counts all of a user's processes, so the test needs a user who has none. Only root
    // can become one.
    const UNUSED_USER: u32 = 54_321;
    assert!(rustix::process::geteuid().is_root(), "this test needs root");
    require_program("prlimit");
    in_each_sandbox("", |home| {
        let outside = home.outside.path();
        let program = outside.join("orchestrator");
        fs::copy(env!("CARGO_BIN_EXE_orchestrator"), &program).unwrap();
        for folder in [outside, &home.root] {
            fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        }
        // `agents` needs two to start. Each higher limit lets its trial of the sandbox get further.
        for limit in 2..=9 {
            let mut command = Command::new("prlimit");
            command
                .arg(format!("--nproc={limit}"))
                .arg(&program)
                .arg("--home")
                .arg(&home.root)
                .arg("agents");
            command
                .env_clear()
                .env("TMPDIR", outside)
                .current_dir(outside);
            command.uid(UNUSED_USER).gid(UNUSED_USER);
            assert_lacks(run(&mut command).exits(0).err, &["panicked"]);
        }
    });
}

#[test]
fn an_interrupted_search_for_a_sandbox_does_not_count_as_finding_none() {
    let mut home = Home::new(steps([
        tool("exec", json!({"command": "true"})),
        say("done"),
    ]));
    let started = home.outside.path().join("started");
    let script = format!(
        "#!/bin/sh\n: > {}; exec /bin/sleep 600\n",
        started.display()
    );
    let hanging = home.write("../bin/bwrap", script);
    fs::set_permissions(&hanging, fs::Permissions::from_mode(0o755)).unwrap();
    let path = hanging.parent().unwrap().display().to_string();
    home.env.push(("PATH".into(), path));
    home.set("sandbox = 'bubblewrap'").ask("precog", "x");
    let mut tick = home.start_tick();
    until("the sandbox is tried", || started.exists());
    tick.signal(Signal::TERM);
    tick.code();
    assert_eq!(home.json(&["approvals"]), json!([]));
}

#[test]
#[cfg(debug_assertions)]
#[ignore = "needs a kernel with Landlock"]
fn landlock_is_used_from_its_second_version() {
    for (version, words) in [
        (
            "1",
            ["there is no sandbox", "older than that of Linux 5.19"],
        ),
        ("2", ["commands run in Landlock", "close its gaps"]),
    ] {
        let mut home = with_broken_bubblewrap();
        home.env.push((super::LANDLOCK_CAP.into(), version.into()));
        assert_has(home.run(&["doctor", "--all"], 0).out, &words);
    }
}
