//! How a command ends, and that it leaves nothing behind.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;

use super::{in_each_sandbox, sh};
use crate::support::*;

/// Whether a process has this mark on its command line.
fn is_running(mark: &str) -> bool {
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok())
        .any(|line| String::from_utf8_lossy(&line).contains(mark))
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn a_commands_whole_tree_ends_with_it_or_at_its_time_limit() {
    in_each_sandbox("limits.command_time = '2s'", |home| {
        let mark = format!("stray-of-{}", home.root.display());
        let stray = format!(
            "(setsid sh -c 'touch work/up; while :; do sleep 1; done' {mark} &); until [ -e \
             work/up ]; do sleep 0.01; done"
        );
        assert_eq!(
            sh(home, &format!("{stray}; rm work/up; echo left")),
            "left\n"
        );
        assert!(!is_running(&mark));
        let command = format!("trap '' TERM; {stray}; echo begun; sleep 600");
        let stubborn = json!({"command": command, "timeout": 600});
        assert_has(
            &home.answers("precog", &[("exec", stubborn)])[0],
            &["time limit of 2s", "begun"],
        );
        assert!(!is_running(&mark));
    });
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn an_interrupted_command_dies_and_is_not_run_again() {
    for signal in [Signal::KILL, Signal::TERM] {
        in_each_sandbox("", |home| {
            let mark = format!("{}-interrupted", home.root.display());
            let command =
                format!("exec sh -c 'echo ran >> work/log; while :; do sleep 1; done' {mark}");
            home.model.script(steps([
                tool("exec", json!({"command": command})),
                say("done"),
            ]));
            let log = home.write("agents/precog/work/log", "");
            home.ask("precog", "x");
            let mut tick = home.start_tick();
            until("it runs", || fs::read_to_string(&log).unwrap() == "ran\n");
            tick.signal(signal);
            tick.code();
            until("it dies with the runtime", || !is_running(&mark));
            home.tick(0);
            assert_has(&home.model.last().results[0], &["outcome is unknown"]);
            assert_eq!(home.read("agents/precog/work/log"), "ran\n");
            assert_eq!(home.body("ok"), "done");
        });
    }
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn a_command_leaves_no_locked_folder_and_root_gets_devices_of_its_own() {
    in_each_sandbox("", |home| {
        let null = sh(
            home,
            "mkdir -p $HOME/a/b; chmod 0 $HOME/a; echo > /dev/null && stat -c %d:%i /dev/null",
        );
        assert_eq!(fs::read_dir(home.outside.path()).unwrap().count(), 1);
        let hosts = fs::metadata("/dev/null").unwrap();
        let flags = rustix::fs::statvfs(&home.root).unwrap().f_flag;
        let can_copy = rustix::process::geteuid().is_root()
            && !flags.contains(rustix::fs::StatVfsMountFlags::NODEV);
        let is_bubblewrap = home.read("orchestrator.toml").contains("bubblewrap");
        assert_eq!(
            null.trim() != format!("{}:{}", hosts.dev(), hosts.ino()),
            can_copy && is_bubblewrap
        );
    });
}
