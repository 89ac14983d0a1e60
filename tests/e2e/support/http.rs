//! An HTTP client that sends exactly the headers it is given, and a `serve` with its page open.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use serde_json::Value;

use super::{Home, Running, until};

pub struct Response {
    pub status: u16,
    /// The status line and the headers, in lower case.
    pub head: String,
    pub body: String,
    lines: Vec<String>,
}

/// A running `serve`, with its log and what is needed to reach its page.
pub struct Served {
    pub process: Running,
    /// Where the page listens, such as `127.0.0.1:8470`.
    pub address: String,
    pub token: String,
    log: PathBuf,
}

/// `request` is a method and a path. `Host` is the address, unless it is among the headers.
#[track_caller]
pub fn http(address: &str, request: &str, headers: &[&str], body: &str) -> Response {
    let mut head = format!("{request} HTTP/1.1\r\n");
    if !headers.iter().any(|line| line.starts_with("Host:")) {
        head += &format!("Host: {address}\r\n");
    }
    for line in headers {
        head += &format!("{line}\r\n");
    }
    let message = format!("{head}Content-Length: {}\r\n\r\n{body}", body.len());
    let mut stream = TcpStream::connect(address).unwrap();
    // A server may refuse, and hang up, before it has read the whole request.
    let _ = stream.write_all(message.as_bytes());
    let mut reader = BufReader::new(stream);
    let lines = read_head(&mut reader);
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

/// Reads the first line and the headers of a request or a response.
pub(super) fn read_head(reader: &mut impl BufRead) -> Vec<String> {
    reader
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect()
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
    /// Starts `serve` with these settings, and with the page on a port of its own choice.
    pub fn start(home: &Home, settings: &str) -> Self {
        home.set(&format!("web.listen = 0\n{settings}"));
        Self::with(home, &["serve", "--web"])
    }

    /// Starts `serve` again, on the port that this one had.
    pub fn restart(&mut self, home: &Home) {
        self.process
            .0
            .kill()
            .and_then(|()| self.process.0.wait())
            .unwrap();
        let listen = format!("listen = '{}'", self.address);
        home.write(
            "orchestrator.toml",
            home.read("orchestrator.toml")
                .replace("listen = 0", &listen),
        );
        *self = Self::with(home, &["serve", "--web"]);
    }

    /// Starts the binary with these arguments, and waits until its page is open.
    pub fn with(home: &Home, args: &[&str]) -> Self {
        let mut served = Self::begin(home, args);
        served.find_page(home);
        served
    }

    /// Starts the binary with these arguments, and waits only until it serves.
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

    /// Waits until the page is open, and notes its address and its token.
    pub fn find_page(&mut self, home: &Home) {
        self.says("its token is in");
        let log = self.log();
        let last_url = log.rsplit("http://").next().unwrap();
        self.address = last_url.split('/').next().unwrap().into();
        self.token = fs::read_to_string(home.root.join("state/web-token"))
            .unwrap_or_default()
            .trim()
            .into();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Waits until the log has these words.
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

    /// Sends a request without the token.
    #[track_caller]
    pub fn knock(&self, request: &str, headers: &[&str], body: &str) -> Response {
        http(&self.address, request, headers, body)
    }

    /// Sends a request with the token.
    #[track_caller]
    pub fn send(&self, request: &str, headers: &[&str], body: &str) -> Response {
        let authorization = format!("Authorization: Bearer {}", self.token);
        let headers = [&[authorization.as_str()], headers].concat();
        self.knock(request, &headers, body)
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
