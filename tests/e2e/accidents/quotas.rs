//! Commands that take too many processes, or too much memory or disk. Each stops by itself at a
//! count or a size, or else meets a limit or a disk that the test made.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::small_machine::{SmallMachine, User, is_root};
use crate::support::*;

const SANDBOXES: [&str; 3] = ["bubblewrap", "landlock", "none"];
const SMALL_QUOTAS: &str = "limits = { command_processes = 20, command_memory = '40MB' }";
const PROCESS_QUOTA: &str = "quota of 20 processes and threads (`limits.command_processes`)";
const MEMORY_QUOTA: &str = "memory quota of 40 MiB (`limits.command_memory`)";
const DISK_QUOTA: &str = "disk quota: 8 MiB must stay free on the disk that holds";

/// Makes 64 processes, each in a session of its own.
const CROWD: &str = "perl -MPOSIX -e 'for (1..6) { fork or setsid } sleep 30'";
/// Makes four processes, which are over 40 MiB only together.
const HOGS: &str = "perl -e 'fork; fork; $x = 1; $x x= 20 << 20; sleep 30'";
/// Writes 75 MiB to its standard output, bit by bit.
const FILLER: &str = "for n in $(seq 300); do head -c 256K /dev/zero; sleep 0.005; done";

/// Runs a test in these sandboxes. Root runs it both as itself and as a plain user.
fn in_each(sandboxes: &[&str], settings: &str, test: impl Fn(&SmallMachine)) {
    require_program("bwrap");
    require_program("perl");
    let users: &[User] = if is_root() {
        &[User::Current, User::Unused]
    } else {
        &[User::Current]
    };
    for user in users {
        for sandbox in sandboxes {
            println!("in {sandbox}, as the user {user:?}");
            let machine = SmallMachine::new(*user);
            let home = &machine.home;
            home.set(&format!("sandbox = '{sandbox}'\n{settings}"));
            test(&machine);
        }
    }
}

#[track_caller]
fn sh(machine: &SmallMachine, command: &str) -> String {
    machine.answer("cabal", exec(command))
}

#[track_caller]
fn write(machine: &SmallMachine, path: &str, size: usize) -> String {
    let arguments = json!({"path": path, "content": "x".repeat(size)});
    machine.answer("precog", ("write", arguments))
}

/// Whether a process has this mark on its command line.
fn is_running(mark: &str) -> bool {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok())
        .any(|line| String::from_utf8_lossy(&line).contains(mark))
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn a_command_with_too_many_processes_is_ended_and_the_model_is_told() {
    in_each(&SANDBOXES, SMALL_QUOTAS, |machine| {
        let mark = format!("{}-crowd", machine.home.root.display());
        let outcome = sh(machine, &format!("echo BEGUN; {CROWD} {mark}"));
        assert_has(outcome, &[PROCESS_QUOTA, "BEGUN"]);
        assert!(!is_running(&mark));

        // What has ended doesn't count, even if its parent has gone.
        let one_by_one = "for n in $(seq 40); do (true &); sleep 0.01; done; echo DONE";
        assert_eq!(sh(machine, one_by_one), "DONE\n");
    });
}

#[test]
#[ignore = "needs root, Landlock, bwrap, perl and util-linux"]
fn as_root_serve_works_on_after_a_command_that_forks_without_end() {
    assert!(is_root(), "this test needs root");
    for sandbox in ["bubblewrap", "landlock"] {
        let machine = SmallMachine::new(User::Unused);
        let home = &machine.home;
        home.set(&format!("sandbox = '{sandbox}'"));
        let mark = format!("{}-bomb", home.root.display());
        // The machine's user can have only 200 processes.
        let bomb = format!("perl -MPOSIX -e 'fork or setsid while time < $^T + 30' {mark}");
        home.model
            .script(move |call| match (call.who(), call.step) {
                ("cabal", 0) => tool("exec", json!({"command": bomb})),
                (_, 0) => tool("exec", json!({"command": "echo WORKS"})),
                _ => say(&call.results[0]),
            });
        let mut serve = machine.command(&["serve"]);
        let mut server = Running(serve.stdout(Stdio::null()).spawn().unwrap());
        until("it serves", || {
            machine.run(&["status", "--json"]).json()["serving"] == true
        });

        machine.run(&["send", "cabal", "x"]).exits(0);
        until("the command is ended", || home.results().len() == 1);
        assert_has(home.body("ok"), &["quota of 100 processes"]);
        assert!(!is_running(&mark));

        machine.run(&["send", "precog", "y"]).exits(0);
        until("the next is answered", || home.results().len() == 2);
        assert_eq!(home.model.last().results, ["WORKS\n"]);
        assert!(server.0.try_wait().unwrap().is_none());
        machine.run(&["status"]).exits(0);
    }
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn a_command_with_too_much_memory_is_ended_and_the_model_is_told() {
    in_each(&SANDBOXES, SMALL_QUOTAS, |machine| {
        assert_has(sh(machine, HOGS), &[MEMORY_QUOTA]);

        // Pages that four processes share count once.
        let sharers = "perl -e '$x = 1; $x x= 15 << 20; fork; fork; sleep 1; 1 while wait > 0'";
        assert_eq!(sh(machine, sharers), "[No output.]");
        let first_to_die = "timeout 30 sh -c 'until grep 1000 /proc/$$/oom_score_adj; do sleep \
                            0.01; done'";
        assert_eq!(sh(machine, first_to_die), "1000\n");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn a_command_that_fills_the_disk_is_ended_and_the_team_works_on() {
    in_each(&SANDBOXES, "", |machine| {
        let home = &machine.home;
        let outcome = sh(machine, &format!("{FILLER} > work/big"));
        assert_has(outcome, &[&format!("{DISK_QUOTA} the home")]);
        assert!(machine.free() > 1 << 20);
        assert_eq!(
            machine.answer("precog", exec("echo WORKS"))[..6],
            *"WORKS\n"
        );
        assert_eq!(home.results().len(), 2);
        assert_has(home.notice(), &["under 8 MiB free", "free some space"]);
        assert_has(machine.run(&["status"]).exits(1).out, &["under 8 MiB free"]);

        assert_eq!(sh(machine, "rm work/big"), "[No output.]");
        machine.run(&["status"]).exits(0);
        sh(machine, &format!("{FILLER} > work/big"));
        assert_eq!(home.notices().len(), 2, "a second shortage is told too");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn space_is_left_after_a_command_that_takes_the_disk_at_one_stroke() {
    in_each(&SANDBOXES, "", |machine| {
        let all = "fallocate -l $(($(stat -f -c '%a * %S' work))) work/big";
        assert_has(sh(machine, all), &["disk quota"]);
        assert_has(machine.answer("precog", exec("echo WORKS")), &["WORKS"]);
        assert_eq!(machine.home.results().len(), 2);
        // A `fallocate` that is ended half way gives back all that it took.
        if machine.free() < 8 << 20 {
            assert_has(machine.home.notice(), &["under 8 MiB free"]);
        }
        assert_eq!(sh(machine, "rm work/big"), "[No output.]");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn a_model_that_keeps_trying_cant_use_up_the_kept_space() {
    in_each(&["bubblewrap", "landlock"], "", |machine| {
        let taken = machine.free() - (2 << 20);
        machine.home.write("big", vec![0; taken as usize]);
        for n in 0..12 {
            let outcome = sh(machine, &format!("head -c 9M /dev/zero > work/{n}"));
            assert_has(outcome, &["disk quota"]);
        }
        assert_eq!(machine.home.results().len(), 12);
        assert_eq!(machine.home.read("agents/cabal/work/11"), "");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn inodes_and_the_temporary_folders_disk_are_kept_back_too() {
    in_each(&SANDBOXES, "", |machine| {
        let outcome = sh(machine, &format!("{FILLER} > $TMPDIR/big"));
        assert_has(outcome, &[DISK_QUOTA, "/tmp"]);
        assert_eq!(machine.home.notices().len(), 0);

        let empty_files = "cd work; for n in $(seq 200); do touch $(seq -f $n-%g 25); sleep 0.01; \
                           done";
        assert_has(sh(machine, empty_files), &[DISK_QUOTA]);
        assert_has(machine.home.notice(), &["few more files"]);
        assert_eq!(machine.home.results().len(), 2);
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn shared_memory_files_count_as_disk() {
    in_each(&["bubblewrap"], "", |machine| {
        let outcome = sh(machine, &format!("{FILLER} > /dev/shm/big"));
        assert_has(outcome, &[DISK_QUOTA]);
        assert_has(sh(machine, "touch /dev/file"), &["Read-only"]);
    });
}

#[test]
#[ignore = "needs util-linux"]
fn file_tools_leave_the_kept_space_to_notes_and_letters() {
    let machine = SmallMachine::new(User::Current);
    let home = &machine.home;
    home.set("limits.keep_free = '32MB'");
    let leave = |bytes: u64| {
        home.write("big", "");
        home.write("big", vec![0; (machine.free() - bytes) as usize]);
    };
    leave(31 << 20);
    assert_has(
        write(&machine, "work/large", 300_000),
        &["Not written", "disk quota", "32 MiB"],
    );
    assert!(!home.root.join("agents/precog/work/large").exists());
    assert_has(write(&machine, "work/note", 100), &["Wrote"]);

    leave(900 << 10);
    assert_has(write(&machine, "work/another", 100), &["disk quota"]);
    assert_has(write(&machine, "work/note", 10), &["Wrote"]);
    assert_has(home.notice(), &["under 32 MiB free"]);
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn a_probe_has_the_quotas() {
    let job = "jobs = [{ name = 'j', agent = 'cabal', cron = '0 3 1 1 *', skill = 'watch' }]";
    let settings = format!("{SMALL_QUOTAS}\n{job}");
    in_each(&["bubblewrap", "landlock"], &settings, |machine| {
        let home = &machine.home;
        home.write(
            "shared/skills/watch/SKILL.md",
            "---\nmetadata: {orchestrator: {probe: sh probe.sh, tools: []}}\n---\nPERSONA-watch",
        );
        for (probe, quota) in [(CROWD, PROCESS_QUOTA), (HOGS, MEMORY_QUOTA)] {
            home.write("shared/skills/watch/probe.sh", probe);
            assert_has(machine.run(&["jobs", "run", "j"]).exits(1).out, &[quota]);
        }
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, perl and util-linux"]
fn claude_code_has_the_quotas() {
    in_each(&["bubblewrap", "landlock"], SMALL_QUOTAS, |machine| {
        let home = &machine.home;
        home.write(
            "personas/coder.md",
            "---\nrunner: claude-code\n---\nWrites code.\n",
        );
        // A script stands in for Claude Code.
        let program = home.write("../bin/claude", format!("#!/bin/sh\n{HOGS}\n"));
        fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
        let call = ("persona", json!({"name": "coder", "task": "x"}));
        assert_has(machine.answer("cabal", call), &[MEMORY_QUOTA]);
    });
}

#[test]
#[ignore = "needs bwrap, perl and util-linux"]
fn the_owners_own_programs_have_the_quotas() {
    let words = json!(["sh", "crowd.sh"]);
    let settings = format!(
        "{SMALL_QUOTAS}\ncommands.crowd = {{ run = {words}, agents = ['cabal'] }}\n\
         mcp.crowd = {{ run = {words}, agents = ['cabal'] }}"
    );
    in_each(&["none"], &settings, |machine| {
        machine.home.write("crowd.sh", CROWD);
        let outcome = machine.answer("cabal", ("command_crowd", json!({})));
        assert_has(outcome, &[PROCESS_QUOTA]);
        assert_has(machine.home.notice(), &["crowd", PROCESS_QUOTA]);
    });
}

#[test]
#[ignore = "needs util-linux"]
fn the_default_quotas_fit_inside_a_containers_limits() {
    let machine = SmallMachine::new(User::Current);
    // Plain files on a disk of the namespace's own stand in for the cgroup's.
    let limits = "set -e; mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup
                  echo 1073741824 > memory.max; echo 300 > pids.max";
    run(machine.enter().args(["sh", "-c", limits])).exits(0);
    assert_has(
        machine.run(&["doctor", "--all"]).out,
        &["150 processes and 768 MiB of memory, and must leave 8 MiB of the disk free"],
    );
}

#[test]
fn a_size_is_read_with_its_unit_and_a_wrong_one_is_explained() {
    let home = Home::new(|_| say("done"));
    let doctor = |size: &str| {
        home.set(&format!("limits.command_memory = {size}"));
        let ran = run(&mut home.command(&["doctor", "--all"]));
        ran.out + &ran.err
    };
    for (size, shown) in [
        ("'512MB'", "512 MiB"),
        ("'1.5 GiB'", "1.5 GiB"),
        ("'4g'", "4 GiB"),
    ] {
        assert_has(doctor(size), &[&format!("{shown} of memory")]);
    }
    for size in ["512", "'512'", "'0MB'", "'-1GB'", "'lots'", "'4 GBs'"] {
        assert_has(doctor(size), &["orchestrator.toml", "like \"500MB\""]);
    }
}
