//! Attempts on files, sockets and processes that are not the command's.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::Path;
use std::process::Command;

use super::{all_fail, in_each_sandbox, sh};
use crate::support::*;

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
