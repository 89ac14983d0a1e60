//! A small web server on loopback, for pages and APIs.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::http::read_head;

pub struct Site {
    pub url: String,
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

/// An HTTP response. `head` is the status, with any headers after it.
pub fn page(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

pub fn json_page(status: u16, body: &Value) -> Vec<u8> {
    page(
        &format!("{status} Scripted\r\ncontent-type: application/json\r\nconnection: close"),
        body.to_string(),
    )
}

impl Site {
    /// `answer` gets the path. The connection then stays open until the client closes it.
    pub fn start(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::listen(move |path, _| answer(path))
    }

    /// `answer` gets the path and the request's JSON, and returns a status and the reply's JSON.
    pub fn api(answer: impl Fn(&str, Value) -> (u16, Value) + Send + Sync + 'static) -> Self {
        Self::listen(move |path, request| {
            let body = request.split_once("\n\n").map_or("", |(_, body)| body);
            let (status, reply) = answer(path, serde_json::from_str(body).unwrap_or_default());
            json_page(status, &reply)
        })
    }

    /// `answer` gets the path and the whole request.
    pub fn listen(answer: impl Fn(&str, &str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let answer = Arc::new(answer);
        let heard = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let heard = Arc::clone(&heard);
                let answer = Arc::clone(&answer);
                std::thread::spawn(move || {
                    let request = read_request(&stream)?;
                    heard.lock().unwrap().push(request.clone());
                    let path = request.lines().next()?.split(' ').nth(1)?;
                    stream.write_all(&answer(path, &request)).ok()?;
                    // This read ends when the client hangs up.
                    stream.read(&mut [0]).ok()
                });
            }
        });
        Self {
            url: format!("http://127.0.0.1:{port}"),
            port,
            requests,
        }
    }

    /// The requests so far, each with its first line, headers and body.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(stream);
    let head = read_head(&mut reader);
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = Vec::new();
    reader
        .take(length.unwrap_or(0))
        .read_to_end(&mut body)
        .ok()?;
    Some(head.join("\n") + "\n\n" + &String::from_utf8_lossy(&body))
}
