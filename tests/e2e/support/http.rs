//! An HTTP client that sends exactly the headers it is given, and a `serve` with its page open.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use serde_json::Value;

use super::{Home, Running, until};

pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
    lines: Vec<String>,
}

pub struct Served {
    pub process: Running,
    /// Like `127.0.0.1:8470`.
    pub address: String,
    pub token: String,
    log: PathBuf,
}

/// `request` is a method and a path. `Host` is the address, unless it is among the headers.
#[track_caller]
pub fn http(address: &str, request: &str, headers: &[&str], body: &str) -> Response {
    let host =
        (!headers.iter().any(|line| line.starts_with("Host:"))).then(|| format!("Host: {address}"));
    let lines: String = host
        .as_deref()
        .iter()
        .chain(headers)
        .map(|line| format!("{line}\r\n"))
        .collect();
    let mut stream = TcpStream::connect(address).unwrap();
    // A server may refuse, and hang up, before it has read all.
    let _ = stream.write_all(
        format!(
            "{request} HTTP/1.1\r\n{lines}Content-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .as_bytes(),
    );
    let mut reader = BufReader::new(stream);
    let lines: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let status = lines[0].split(' ').nth(1).unwrap().parse().unwrap();
    let head = lines.join("\n").to_lowercase();
    let mut response = Response {
        status,
        head,
        body: String::new(),
        lines,
    };
    let length = response.header("content-length").parse().unwrap();
    reader
        .take(length)
        .read_to_string(&mut response.body)
        .unwrap();
    response
}

impl Response {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}\n\n{}", self.head, self.body);
        self
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.lines.iter().filter_map(|line| line.split_once(':'));
        headers
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .unwrap_or_else(|| panic!("no {name} in {}", self.head))
            .1
            .trim()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}:\n{}", self.body))
    }
}

impl Served {
    /// With these settings, and the page on a port of its own choice.
    pub fn start(home: &Home, settings: &str) -> Self {
        home.set(&format!("web.listen = 0\n{settings}"));
        Self::with(home, &["serve", "--web"])
    }

    pub fn with(home: &Home, args: &[&str]) -> Self {
        let mut served = Self::begin(home, args);
        served.find_page(home);
        served
    }

    pub fn begin(home: &Home, args: &[&str]) -> Self {
        let log = home.outside.path().join("serve.log");
        let file = File::create(&log).unwrap();
        let process = Running(
            home.command(args)
                .stdout(file.try_clone().unwrap())
                .stderr(file)
                .spawn()
                .unwrap(),
        );
        let mut served = Self {
            process,
            address: String::new(),
            token: String::new(),
            log,
        };
        served.says("serving ");
        served
    }

    pub fn find_page(&mut self, home: &Home) {
        self.says("its token is in");
        self.address = self
            .log()
            .rsplit("http://")
            .next()
            .unwrap()
            .split('/')
            .next()
            .unwrap()
            .into();
        self.token = fs::read_to_string(home.root.join("state/web-token"))
            .unwrap_or_default()
            .trim()
            .into();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn says(&mut self, words: &str) {
        until(words, || {
            assert!(
                self.process.0.try_wait().unwrap().is_none(),
                "it has ended: {}",
                self.log()
            );
            self.log().contains(words)
        });
    }

    /// With no token.
    #[track_caller]
    pub fn knock(&self, request: &str, headers: &[&str], body: &str) -> Response {
        http(&self.address, request, headers, body)
    }

    #[track_caller]
    pub fn send(&self, request: &str, headers: &[&str], body: &str) -> Response {
        self.knock(
            request,
            &[
                &[format!("Authorization: Bearer {}", self.token).as_str()],
                headers,
            ]
            .concat(),
            body,
        )
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), &[], "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl ToString) -> Response {
        self.send(&format!("POST {path}"), &[], &body.to_string())
    }
}
