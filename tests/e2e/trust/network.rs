//! A network of listed hosts, in each sandbox.

use std::net::UdpSocket;

use super::*;
use crate::sandbox::{SANDBOXES, in_each_sandbox};

fn sh(home: &Home, command: impl Into<String>) -> String {
    home.answers("precog", &[exec(command)]).remove(0)
}

#[test]
#[ignore = "needs bwrap, curl and python3; .ci/install installs them"]
fn a_command_reaches_its_listed_hosts_and_nothing_gets_round_that() {
    let by_address = Site::start(|_| html("BY-ADDRESS"));
    let by_name = Site::start(|_| html("BY-NAME"));
    let other = Site::start(|_| html("OTHER"));
    let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
    datagrams.set_nonblocking(true).unwrap();
    let udp = datagrams.local_addr().unwrap().port();
    let settings = format!(
        "agents.precog.network = ['127.0.0.1:{}', 'LocalHost:{}']",
        by_address.port, by_name.port
    );
    in_each_sandbox(&settings, |home| {
        for flags in ["", "--proxytunnel", "--noproxy '*'"] {
            assert_has(
                sh(home, format!("curl -s {flags} {}", by_address.url)),
                &["BY-ADDRESS"],
            );
        }
        let get = format!(
            "import urllib.request as u; print(u.urlopen('http://localhost:{}', timeout=30).read())",
            by_name.port
        );
        assert_has(sh(home, format!("python3 -c \"{get}\"")), &["BY-NAME"]);

        let refusal = format!("Refused: 127.0.0.1:{} is not among your hosts", other.port);
        for flags in ["", "--proxytunnel"] {
            assert_has(
                sh(
                    home,
                    format!("curl -s {flags} {} || echo FAILED", other.url),
                ),
                &[&refusal, "FAILED"],
            );
        }
        assert_has(
            sh(home, format!("curl -sS --noproxy '*' {}", other.url)),
            &["The sandbox refuses"],
        );
        let port = other.port;
        for attempt in [
            format!("socket().connect(('127.0.0.1', {port}))"),
            format!("socket(AF_INET6).connect(('::ffff:127.0.0.1', {port}))"),
            format!("socket().sendto(b'GET /', MSG_FASTOPEN, ('127.0.0.1', {port}))"),
            format!("socket().sendmsg([b'GET /'], [], MSG_FASTOPEN, ('127.0.0.1', {port}))"),
            format!(
                "s = create_connection(('127.0.0.1', {})); s.connect(('127.0.0.1', {port}))",
                by_address.port
            ),
            format!("socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))"),
            "socket(AF_INET, SOCK_STREAM, 262)".into(),
            "socket(AF_INET, SOCK_RAW, 1)".into(),
            "socket().listen()".into(),
        ] {
            let outcome = sh(
                home,
                format!("python3 -c \"from socket import *; {attempt}\""),
            );
            assert_has(outcome, &["PermissionError"]);
        }
    });
    assert_eq!(other.requests(), [""; 0]);
    assert!(datagrams.recv(&mut [0]).is_err());
}

#[test]
#[ignore = "needs bwrap and git; .ci/install installs them"]
fn a_clone_that_is_refused_says_so_and_works_once_its_host_is_granted() {
    let origin = tempfile::tempdir().unwrap();
    let script = "git init -q . && echo CLONED > a && git add a && git -c user.name=a -c user.email=a@localhost commit -qm a && git update-server-info";
    crate::support::run(
        std::process::Command::new("sh")
            .args(["-c", script])
            .current_dir(&origin),
    )
    .exits(0);
    let served = origin.path().join(".git");
    let site = Site::start(move |path| {
        match std::fs::read(served.join(path[1..].split('?').next().unwrap())) {
            Ok(bytes) => page("200 OK\r\nconnection: close", bytes),
            Err(_) => page("404 Not Found\r\nconnection: close", ""),
        }
    });
    in_each_sandbox("", |home| {
        let clone = run(format!(
            "git clone -q {} work/clone && cat work/clone/a",
            site.url
        ));
        let ask = tool(
            "ask_access",
            json!({"network": [site.url], "reason": "to clone"}),
        );
        home.play("precog", "x", &[clone.clone(), ask, clone]);
        assert_has(
            home.last_outcome(),
            &["refuses this command the network", "`ask_access`"],
        );
        home.approve(&[]);
        assert_eq!(home.last_outcome(), "CLONED\n");
    });
}

#[test]
#[ignore = "needs bwrap and curl; .ci/install installs them"]
fn a_name_below_a_listed_one_goes_through_the_owners_proxy_and_no_other_does() {
    let proxy = Site::listen(|_, _| b"HTTP/1.1 502 No way on\r\n\r\n".to_vec());
    in_each_sandbox("agents.precog.network = ['*.example.org:443']", |home| {
        home.env.push(("HTTPS_PROXY".into(), proxy.url.clone()));
        assert_has(
            sh(home, "curl -s https://a.example.org/"),
            &["is allowed, and can't be reached"],
        );
        for host in [
            "example.org",
            "aexample.org",
            "a.example.org.test",
            "a.example.org:8443",
        ] {
            assert_has(
                sh(home, format!("curl -s https://{host}/")),
                &["not among your hosts"],
            );
        }
    });
    assert_eq!(paths(&proxy), ["a.example.org:443"; SANDBOXES.len()]);
}

#[test]
#[ignore = "needs bwrap and curl; .ci/install installs them"]
fn only_a_command_that_reaches_a_host_marks_its_run_and_a_host_that_is_held_is_not_asked_for() {
    let site = Site::start(|_| html("text"));
    in_each_sandbox("agents.precog.network = ['localhost']", |home| {
        let ask = tool(
            "ask_access",
            json!({"network": "localhost:80", "reason": "x"}),
        );
        home.play("precog", "x", &[run("echo a > work/a"), ask]);
        assert_eq!(home.result()["outside"], Value::Null);
        home.play(
            "precog",
            "x",
            &[run(format!("curl -s localhost:{} > work/b", site.port))],
        );
        assert_has(
            home.read("state/outside.json"),
            &["work/b", "had the network"],
        );
        assert_lacks(home.read("state/outside.json"), &["work/a"]);
    });
}

#[test]
fn a_listed_host_that_could_not_exist_is_named_with_the_remedy() {
    for host in [".pypi.org", "192.168.1.300", "*"] {
        let home = home_with(&format!("agents.precog.network = ['{host}']"));
        assert_has(
            home.run(&["tick", "--all"], 2).err,
            &["orchestrator.toml", "write one host", "`network = true`"],
        );
    }
}
