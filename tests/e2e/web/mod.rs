//! The web server, over plain HTTP. The tests in this file open it, crowd it and close it.

mod access;
mod actions;
mod api;
mod at_machine;
mod bridged;
mod busy;
mod editor;
mod files;
mod finding;
mod metrics;
mod signing_in;
mod views;

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;

pub use actions::press;
pub use busy::{busy_home, views_of};

use crate::support::*;

const FORM: &str = "Content-Type: application/x-www-form-urlencoded";
const VIEWS: [&str; 8] = [
    "/",
    "/threads",
    "/inbox",
    "/chat",
    "/approvals",
    "/spend",
    "/schedule",
    "/memory",
];
const TOKEN_FILE: &str = "state/web-token";
const REQUESTS: &str = "/api/v1/requests";

/// Posts a request, and returns its id.
#[track_caller]
fn ask(served: &Served, request: Value) -> String {
    served
        .post(REQUESTS, request)
        .is(202)
        .json()
        .text("id")
        .to_owned()
}

#[track_caller]
fn outcome(served: &Served, id: &str) -> Value {
    served
        .get(&format!("{REQUESTS}/{id}?wait=60"))
        .is(200)
        .json()
}

fn submit(served: &Served, path: &str, form: &str) -> Response {
    served.send(&format!("POST {path}"), &[FORM], form)
}

#[test]
fn the_page_is_off_until_it_is_asked_for_and_follows_the_settings() {
    let home = Home::new(|_| say("done"));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let clash = format!(
        "[web]\nenabled = true\nlisten = '{}'",
        taken.local_addr().unwrap()
    );
    assert_has(
        home.set("web.listen = 'everywhere'").run(&["serve"], 2).err,
        &["line", "an address and a port"],
    );

    home.set("web.listen = 0");
    let mut served = Served::begin(&home, &["serve"]);
    assert!(!home.root.join(TOKEN_FILE).exists());
    home.set("[web]\nenabled = true\nlisten = 0");
    served.find_page(&home);
    let mut lingering = TcpStream::connect(&served.address).unwrap();
    served.get("/").is(200);
    home.set("web.listen = 0");
    served.says("switched off");
    let _ = lingering.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert_eq!(lingering.read(&mut [0]).unwrap_or(0), 0);

    home.set(&clash);
    until("the notice", || home.notices().len() == 1);
    assert_has(
        home.notice(),
        &["the page is closed", "another program listens"],
    );
    home.ask("cabal", "x");
    until("work goes on", || home.results().len() == 1);
    drop(served);
    assert_has(
        home.run(&["serve"], 1).err,
        &[
            "another program listens on 127.0.0.1",
            "`listen` under [web]",
        ],
    );
}

#[test]
fn visitors_beyond_the_limit_wait_their_turn_and_the_team_works_on() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let idle: Vec<_> = (0..64)
        .map(|_| TcpStream::connect(&served.address).unwrap())
        .collect();
    std::thread::scope(|threads| {
        let late = threads.spawn(|| served.get("/metrics"));
        home.ask("cabal", "x");
        until("the result", || home.results().len() == 1);
        drop(idle);
        assert_has(
            late.join().unwrap().body,
            &["\norchestrator_unread_letters 1\n"],
        );
    });
}

#[test]
fn a_signal_ends_it_while_visitors_wait() {
    let home = Home::new(|_| Reply::Silent);
    let mut served = Served::start(&home, "");
    let id = ask(&served, json!({"text": "x"}));
    until("the call", || home.model.count() == 1);
    // The search waits for this lock, which is never given up.
    let index = fs::File::create(home.root.join("state/locks/index.lock")).unwrap();
    index.lock().unwrap();
    let _visitors = [format!("{REQUESTS}/{id}?wait=60"), "/memory?q=x".into()].map(|path| {
        let mut stream = TcpStream::connect(&served.address).unwrap();
        write!(
            stream,
            "GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n",
            served.token
        )
        .unwrap();
        stream
    });
    assert_eq!(
        served.get(&format!("{REQUESTS}/{id}")).json()["status"],
        "running"
    );
    served.process.signal(Signal::TERM);
    assert_eq!(served.process.code(), Some(0));
}
