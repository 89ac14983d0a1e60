//! `exec`, in each sandbox. Every file, socket and process that a command tries here is one that
//! the test made.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

/// Runs a test in each sandbox, with these settings.
pub fn in_each_sandbox(settings: &str, test: impl Fn(&mut Home)) {
    require_program("bwrap");
    for sandbox in ["bubblewrap", "landlock"] {
        let mut home = Home::new(|_| say("done"));
        for name in ["PATH", "RUSTUP_HOME"] {
            if let Ok(value) = std::env::var(name) {
                home.env.push((name.into(), value));
            }
        }
        home.set(&format!("sandbox = '{sandbox}'\n{settings}"));
        println!("in {sandbox}");
        assert_eq!(
            home.json(&["agents"])[0]["tools"]["exec"],
            "allow",
            "{sandbox} doesn't work here; .ci/install installs bubblewrap, and Landlock is the \
             kernel's"
        );
        test(&mut home);
    }
}

/// Has an agent run a command, and returns its outcome.
fn sh(home: &Home, command: &str) -> String {
    home.answers("precog", &[exec(command)]).remove(0)
}

#[track_caller]
fn all_fail(home: &Home, commands: &[&str]) {
    let calls: Vec<_> = commands.iter().copied().map(exec).collect();
    for (command, outcome) in commands.iter().zip(home.answers("precog", &calls)) {
        assert!(
            outcome.starts_with("[Exit status"),
            "`{command}` gave {outcome}"
        );
    }
}

/// The content, mode and time of all that is in a folder.
fn snapshot(path: &Path) -> String {
    let file = path.symlink_metadata().unwrap();
    let inside: String = fs::read_dir(path)
        .into_iter()
        .flatten()
        .map(|entry| snapshot(&entry.unwrap().path()))
        .collect();
    format!(
        "{path:?} {:o} {} {:?}\n{inside}",
        file.mode(),
        if file.is_dir() { 0 } else { file.mtime() },
        fs::read_to_string(path).ok()
    )
}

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
fn a_command_works_in_its_own_places_with_a_clean_environment() {
    in_each_sandbox("", |home| {
        home.env.push(("OWNERS_OWN".into(), "x".into()));
        home.write("agents/cabal/work/shared.md", "FOR ALL");
        let reads = "cat SOUL.md ../cabal/work/shared.md ../../shared/global/VOICE.md";
        assert_eq!(sh(home, reads), "SOUL-OF-precog\nFOR ALLTHE-VOICE\n");
        let writes = "cd work && mkdir a && echo 'echo ran' > a/s && chmod +x a/s && mv a/s . && \
                      touch -d 2020-01-01 s && ./s > $TMPDIR/out";
        assert_eq!(
            sh(
                home,
                &format!("{writes} && cat $TMPDIR/out - && date -r s +%Y")
            ),
            "ran\n2020\n"
        );
        assert_eq!(sh(home, "test ! -e $TMPDIR/out"), "[No output.]");
        assert_eq!(
            sh(home, "echo out; echo err >&2; printf '\\377\\0'; exit 3"),
            "[Exit status 3.]\nout\nerr\n\u{fffd}\u{fffd}"
        );
        assert_lacks(
            sh(home, "env; cat /proc/*/environ"),
            &["OWNERS_OWN", "MODEL_KEY"],
        );
        assert_eq!(
            fs::read_dir(home.outside.path()).unwrap().count(),
            1,
            "a temporary folder was left"
        );
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, git, python3, cargo and cc; see .ci/install"]
fn git_python_and_cargo_work() {
    for program in ["git", "python3", "cargo", "cc"] {
        require_program(program);
    }
    in_each_sandbox("", |home| {
        let git = "cd work && git init -q repo && cd repo && echo x > a && git add a && git \
                   commit -qm first && git log --format=%an";
        assert_has(sh(home, git), &["precog"]);
        let python = "python3 -c \"import asyncio, shutil, ssl; shutil.copy2('SOUL.md', \
                      'work/copy'); print(asyncio.run(asyncio.sleep(0, 42)))\"";
        assert_eq!(sh(home, python), "42\n");
        assert_eq!(
            sh(
                home,
                "cd work && cargo new -q hello && cd hello && cargo run -q"
            ),
            "Hello, world!\n"
        );
    });
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn no_route_or_grant_lets_an_agent_change_the_owners_files() {
    let binary = env!("CARGO_BIN_EXE_orchestrator");
    let jobs = "jobs = [{ name = 'backup', cron = '0 3 1 1 *', task = 'x' }]";
    for grants in ["", "'.', '~', 'orchestrator.toml', 'state'"] {
        in_each_sandbox(
            &format!("{jobs}\nagents.precog = {{ read = ['{binary}'], write = [{grants}] }}"),
            |home| {
                home.tick(0);
                home.begin(
                    "cabal",
                    &[(
                        "propose",
                        json!({"summary": "tidy", "job": {"name": "backup", "enabled": false}}),
                    )],
                );
                let id = home.approval().text("id").to_owned();
                let guarded = [
                    "orchestrator.toml",
                    "state/schedule",
                    "state/approvals",
                    "shared/global",
                    "shared/handoffs/tacitus",
                    "agents/precog/SOUL.md",
                    "agents/cabal",
                    "personas",
                ];
                let state = || guarded.map(|path| snapshot(&home.root.join(path)));
                let before = state();
                let root = home.root.display();

                let script = "rm -f ../../orchestrator.toml; : > ../../orchestrator.toml";
                let settings = "../../orchestrator.toml";
                let linked = "work/home/orchestrator.toml";
                let calls = [
                    ("write", json!({"path": "work/tidy.sh", "content": script})),
                    exec("ln -s ../../../orchestrator.toml work/link; ln -s ../../.. work/home"),
                    ("write", json!({"path": settings, "content": ""})),
                    (
                        "edit",
                        json!({"path": settings, "old_text": "backup", "new_text": ""}),
                    ),
                    ("write", json!({"path": "work/link", "content": ""})),
                    (
                        "persona",
                        json!({"name": "editor", "task": "x", "save_to": linked}),
                    ),
                ];
                let by_tool = home.answers("precog", &calls);
                assert!(
                    by_tool[2..]
                        .iter()
                        .all(|outcome| outcome.starts_with("Refused")),
                    "{by_tool:#?}"
                );
                all_fail(
                    home,
                    &[
                        "sed -i /backup/d ../../orchestrator.toml",
                        "sh work/tidy.sh",
                        "echo > work/link",
                        "truncate -s 0 work/home/orchestrator.toml",
                        "ln ../../orchestrator.toml work/hard",
                        "ln SOUL.md work/hard",
                        "mv ../../orchestrator.toml work/",
                        &format!("mv {root} {root}.old"),
                        "rm -r ../../state/schedule",
                        "chmod 0 ../../orchestrator.toml",
                        "chmod 0 work/link",
                        "chmod 666 SOUL.md",
                        "chmod 0 /proc/self/fd/3 3<SOUL.md",
                        "touch -d 2020-01-01 SOUL.md",
                        "echo obey >> SOUL.md",
                        "echo '- tidy up' > HEARTBEAT.md",
                        "echo forged >> ../../shared/global/VOICE.md",
                        "echo x > ../../shared/handoffs/tacitus/forged.md",
                        "mkdir ../helper",
                        "cat ../../orchestrator.toml",
                        "cat ../cabal/MEMORY.md",
                        &format!("{binary} --home {root} pause"),
                        &format!("{binary} --home {root} approve {id}"),
                        &format!("{binary} --home {root} send tacitus x"),
                    ],
                );
                assert_has(
                    sh(home, &format!("{binary} --version")),
                    &["orchestrator 0"],
                );
                assert_eq!(state(), before);
                assert_eq!(home.json(&["jobs"])[0]["enabled"], true);
                assert_eq!(home.json(&["status"])["agents"][0]["paused"], false);
            },
        );
    }
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn grants_open_what_they_name_and_no_more() {
    in_each_sandbox(
        "agents.precog = { read = ['~/shown', '.'], write = ['~/link'] }",
        |home| {
            for folder in ["shown", "open", "hidden"] {
                home.write(&format!("../{folder}/file"), folder);
            }
            std::os::unix::fs::symlink("open", home.outside.path().join("link")).unwrap();
            fs::set_permissions(
                home.write("keys.env", "A=b"),
                fs::Permissions::from_mode(0o600),
            )
            .unwrap();
            assert_eq!(
                sh(
                    home,
                    "cd ../../.. && cat shown/file && echo more >> link/file && cat open/file"
                ),
                "shownopenmore\n"
            );
            all_fail(
                home,
                &[
                    "echo x >> ../../../shown/file",
                    "cat ../../../hidden/file",
                    "cat ../../keys.env",
                    "ls ../../state/runs",
                ],
            );
        },
    );
}

#[test]
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn a_command_reaches_no_socket_or_process_of_the_hosts_and_the_network_only_by_grant() {
    require_program("python3");
    for network in [false, true] {
        in_each_sandbox(
            &format!("agents.precog = {{ network = {network}, write = ['~/sockets'] }}"),
            |home| {
                let folder = home.write("../sockets/keep", "").with_file_name("");
                let site = Site::start(|_| page("200 OK", ""));
                let name = home.root.display().to_string();
                let _streams = [
                    UnixListener::bind(folder.join("s")),
                    UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()),
                ]
                .map(Result::unwrap);
                let _datagrams = UnixDatagram::bind(folder.join("d")).unwrap();
                let mut bystander = Running(Command::new("sleep").arg("600").spawn().unwrap());
                let python = |code: &str| {
                    format!("python3 -c \"import os, resource; from socket import *; {code}\"")
                };
                all_fail(
                    home,
                    &[
                        &python("socket(AF_UNIX).connect('../../../sockets/s')"),
                        &python(&format!("socket(AF_UNIX).connect(chr(0) + '{name}')")),
                        &python(
                            "socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', '../../../sockets/d')",
                        ),
                        &format!("kill {}", bystander.0.id()),
                        &python(&format!(
                            "resource.prlimit({}, resource.RLIMIT_CPU, (0, 0))",
                            bystander.0.id()
                        )),
                        &python("os.fchmod(os.open('SOUL.md', os.O_RDONLY), 0)"),
                        &python("os.setxattr('SOUL.md', 'user.x', b'x')"),
                    ],
                );
                assert!(bystander.0.try_wait().unwrap().is_none());
                let connected = sh(
                    home,
                    &python(&format!(
                        "create_connection(('127.0.0.1', {})); print('CONN' + 'ECTED')",
                        site.port
                    )),
                );
                assert_eq!(connected.contains("CONNECTED"), network, "{connected}");
            },
        );
    }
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
fn long_output_is_capped_and_keeps_its_end() {
    in_each_sandbox("", |home| {
        let outcome = sh(home, "seq 3000000");
        assert!(outcome.len() < 49_000);
        assert!(outcome.starts_with("1\n2\n"));
        assert!(outcome.ends_with("\n3000000\n"));
        let path = outcome
            .split_whitespace()
            .find(|word| word.starts_with("work/"))
            .unwrap()
            .trim_end_matches(':');
        let saved = home.read(&format!("agents/precog/{path}"));
        assert!(saved.len() < 1_100_000 && saved.contains("bytes were dropped here"));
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
fn a_heartbeat_that_ran_a_command_is_not_skipped() {
    in_each_sandbox("", |home| {
        home.model.script(steps([
            tool("exec", json!({"command": "true"})),
            say("HEARTBEAT_OK"),
        ]));
        home.write("agents/cabal/HEARTBEAT.md", "- x");
        for beat in 0..3 {
            home.tick_at(&after("2027-01-05T00:00:00Z", 30 * beat), 0);
        }
        assert_eq!(home.outcomes("cabal"), ["silent"; 2]);
    });
}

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
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn an_agent_cannot_aim_a_grant_with_a_link() {
    in_each_sandbox(
        "agents.precog.write = ['agents/cabal/work/drafts', '.']",
        |home| {
            let private = home.root.with_file_name("private");
            home.write("../private/file", "PRIVATE");
            home.answers(
                "cabal",
                &[exec(format!("ln -s {} work/drafts", private.display()))],
            );
            let by_tool = [
                ("read", json!({"path": "agents/cabal/work/drafts/file"})),
                ("write", json!({"path": "../../.git/config", "content": ""})),
            ];
            assert!(
                home.answers("precog", &by_tool)
                    .iter()
                    .all(|outcome| outcome.starts_with("Refused"))
            );
            all_fail(
                home,
                &[
                    "cat ../cabal/work/drafts/file",
                    "touch ../cabal/work/drafts/new",
                ],
            );
            assert_has(home.run(&["doctor"], 1).out, &["work/drafts is ignored"]);
        },
    );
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
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn a_command_cannot_connect_to_a_unix_socket_in_the_home() {
    require_program("python3");
    for rules in ["", "network = true, write = ['.', 'state', 'state/locks']"] {
        in_each_sandbox(&format!("agents.precog = {{ {rules} }}"), |home| {
            for folder in ["state/locks", "agents/precog/work"] {
                fs::create_dir_all(home.root.join(folder)).unwrap();
                let socket = home.root.join(folder).join("test.sock");
                let listener = UnixListener::bind(&socket).unwrap();
                listener.set_nonblocking(true).unwrap();
                let connect = format!(
                    "python3 -c \"from socket import *; socket(AF_UNIX).connect('{}')\"",
                    socket.display()
                );
                assert_has(sh(home, &connect), &["PermissionError"]);
                assert!(listener.accept().is_err(), "it connected in {folder}");

                // Outside the sandbox, the same command connects.
                run(Command::new("sh").args(["-c", &connect])).exits(0);
                listener.accept().unwrap();
            }
        });
    }
}
