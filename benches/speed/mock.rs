//! A model that answers at once and does next to no work, so that only its clients are measured.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::json;

pub const ANSWER: &str = "mock-answer";

#[derive(Clone)]
pub struct Mock {
    pub url: String,
    calls: Arc<Mutex<Vec<Arrival>>>,
}

/// When a model call came, and the size of its body.
pub struct Arrival {
    pub at: Instant,
    pub bytes: usize,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            calls: Arc::default(),
        };
        let server = mock.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(&stream));
            }
        });
        mock
    }

    /// Returns the calls that have come since they were last taken.
    pub fn take_calls(&self) -> Vec<Arrival> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105});
        let completion = |field: &str| {
            let choice = json!({
                "index": 0,
                field: {"role": "assistant", "content": ANSWER},
                "finish_reason": "stop",
            });
            json!({
                "id": "1",
                "object": "chat.completion",
                "created": 1,
                "model": "big",
                "choices": [choice],
                "usage": usage,
            })
        };
        let response = |kind: &str, body: String| {
            format!(
                "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )
        };
        let whole = response("application/json", completion("message").to_string());
        let streamed = response(
            "text/event-stream",
            format!("data: {}\n\ndata: [DONE]\n\n", completion("delta")),
        );
        stream.set_nodelay(true).ok()?;
        let mut reader = BufReader::with_capacity(1 << 16, stream);
        loop {
            let head: Vec<_> = reader
                .by_ref()
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let is_call = head.first()?.contains("/chat/completions");
            let length = head.iter().find_map(|line| {
                line.to_lowercase()
                    .strip_prefix("content-length: ")?
                    .parse()
                    .ok()
            });
            let mut body = vec![0; length.unwrap_or_default()];
            reader.read_exact(&mut body).ok()?;
            if is_call {
                self.calls.lock().unwrap().push(Arrival {
                    at: Instant::now(),
                    bytes: body.len(),
                });
            }
            let text = std::str::from_utf8(&body).ok()?;
            let streams = text.contains("\"stream\":true") || text.contains("\"stream\": true");
            let reply = if streams { &streamed } else { &whole };
            stream.write_all(reply.as_bytes()).ok()?;
        }
    }
}
