//! A scripted model server that speaks all three wire formats.

use std::collections::HashMap;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use super::http::read_head;
use super::{Gate, strict};

/// One request, the same for all formats.
#[derive(Clone, Debug)]
pub struct Call {
    /// How many calls the model got before this one.
    pub serial: usize,
    pub model: String,
    pub system: String,
    pub user: String,
    pub results: Vec<String>,
    /// The bytes of each picture that it holds.
    pub pictures: Vec<Vec<u8>>,
    /// How many replies its conversation holds.
    pub step: usize,
    pub tools: Vec<String>,
    pub body: Value,
    pub headers: HashMap<String, String>,
    pub at: Instant,
}

impl Call {
    /// The agent or persona that is speaking, going by the mark in its prompt.
    pub fn who(&self) -> &str {
        let marked = ["SOUL-OF-", "PERSONA-"]
            .iter()
            .find_map(|mark| self.system.split_once(mark));
        marked
            .and_then(|(_, rest)| rest.split_whitespace().next())
            .unwrap_or("nobody")
    }

    /// All the text that the model was shown: prompts and tool results.
    pub fn all(&self) -> String {
        format!(
            "{}\n{}\n{}",
            self.system,
            self.user,
            self.results.join("\n")
        )
    }
}

/// What a script has the model do in answer to a call.
#[derive(Clone)]
pub enum Reply {
    Message {
        text: String,
        calls: Vec<(String, Value)>,
        stop: Option<&'static str>,
        output_tokens: u64,
    },
    Raw {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
    /// A reply up to the word WHOLE in its text, and then the connection closes.
    Cut(Box<Reply>),
    /// A reply that stalls before the event with the word END, until the gate opens.
    Stalls(Box<Reply>, Gate),
    /// The start of a reply, and then nothing until the client hangs up.
    Silent,
    /// The connection closes with no response.
    HangUp,
}

pub fn say(text: impl Into<String>) -> Reply {
    Reply::Message {
        text: text.into(),
        calls: Vec::new(),
        stop: None,
        output_tokens: 20,
    }
}

pub fn tool(name: &str, arguments: Value) -> Reply {
    say("").and(name, arguments)
}

pub fn handoff(to: &str, task: &str) -> Reply {
    tool("handoff", json!({"to": to, "task": task}))
}

pub fn persona(name: &str, task: &str) -> Reply {
    tool("persona", json!({"name": name, "task": task}))
}

pub fn raw(body: impl Into<String>) -> Reply {
    Reply::Raw {
        status: 200,
        headers: Vec::new(),
        body: body.into(),
    }
}

/// An event stream with these payloads.
pub fn events(payloads: &[Value]) -> Reply {
    raw(payloads
        .iter()
        .map(|payload| format!("data: {payload}\n\n"))
        .collect::<String>())
}

/// A chunk of a chat completion. `finish` is empty in all but the last.
pub fn chunk(delta: Value, finish: &str) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": finish}]})
}

/// An HTTP error that may be retried at once.
pub fn fail(status: u16, error: Value) -> Reply {
    Reply::Raw {
        status,
        headers: vec![("retry-after-ms", "1".into())],
        body: json!({"type": "error", "error": error}).to_string(),
    }
}

pub fn status(status: u16) -> Reply {
    fail(status, json!({"message": "scripted failure"}))
}

/// Gives each reply in turn within a run, then repeats the last.
pub fn steps<const N: usize>(replies: [Reply; N]) -> impl Fn(&Call) -> Reply {
    move |call| replies[call.step.min(N - 1)].clone()
}

/// Gives each reply in turn, whoever asks, then repeats the last.
pub fn in_turn<const N: usize>(replies: [Reply; N]) -> impl Fn(&Call) -> Reply {
    move |call| replies[call.serial.min(N - 1)].clone()
}

/// cabal begins with a handoff to precog, and every other reply is this answer.
pub fn cabal_asks_precog(answer: &'static str) -> impl Fn(&Call) -> Reply {
    move |call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("precog", "x"),
        _ => say(answer),
    }
}

impl Reply {
    /// Adds a tool call to the reply.
    pub fn and(mut self, name: &str, arguments: Value) -> Self {
        if let Self::Message { calls, .. } = &mut self {
            calls.push((name.into(), arguments));
        }
        self
    }

    pub fn stopping(mut self, reason: &'static str) -> Self {
        if let Self::Message { stop, .. } = &mut self {
            *stop = Some(reason);
        }
        self
    }

    /// Makes the reply cost this much. In a test home, output costs $10 per million tokens and
    /// input is free.
    pub fn costing_cents(mut self, cents: u64) -> Self {
        if let Self::Message { output_tokens, .. } = &mut self {
            *output_tokens = cents * 1_000;
        }
        self
    }
}

type Script = Arc<dyn Fn(&Call) -> Reply + Send + Sync>;

struct Shared {
    script: Mutex<Script>,
    calls: Mutex<Vec<Call>>,
    refused: Mutex<Vec<String>>,
    closed: AtomicBool,
}

/// The server. When dropped, it fails the test if any request broke a rule of its wire format.
pub struct Model {
    pub url: String,
    shared: Arc<Shared>,
}

impl Model {
    pub fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Shared {
            script: Mutex::new(Arc::new(script)),
            calls: Mutex::default(),
            refused: Mutex::default(),
            closed: false.into(),
        };
        let model = Self {
            url,
            shared: Arc::new(shared),
        };
        let shared = Arc::clone(&model.shared);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.closed.load(Ordering::SeqCst) {
                    break;
                }
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || shared.serve(&stream));
            }
        });
        model
    }

    /// Its address as a provider with this wire format takes it.
    pub fn base_url(&self, api: &str) -> String {
        let path = if api == "anthropic" { "" } else { "/v1" };
        format!("{}{path}", self.url)
    }

    pub fn script(&self, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) {
        *self.shared.script.lock().unwrap() = Arc::new(script);
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls_from(0)
    }

    pub fn calls_from(&self, serial: usize) -> Vec<Call> {
        self.shared.calls.lock().unwrap()[serial..].to_vec()
    }

    pub fn count(&self) -> usize {
        self.shared.calls.lock().unwrap().len()
    }

    pub fn last(&self) -> Call {
        self.calls().pop().expect("no call was made")
    }

    pub fn speakers(&self) -> Vec<String> {
        self.calls()
            .iter()
            .map(|call| call.who().to_owned())
            .collect()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        // A connection wakes the listener, which then sees that it is closed.
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
        if !std::thread::panicking() {
            assert_eq!(
                *self.shared.refused.lock().unwrap(),
                [""; 0],
                "the model refused a request"
            );
        }
    }
}

impl Shared {
    /// Answers the requests of one connection until the client goes, which a killed one may do at
    /// any point.
    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut reader = BufReader::new(stream);
        loop {
            let head = read_head(&mut reader);
            let headers: HashMap<_, _> = head
                .iter()
                .filter_map(|line| line.split_once(": "))
                .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
                .collect();
            // A request with no body asks what only a local server tells, and is hung up on.
            let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
            reader.read_exact(&mut body).ok()?;
            let body: Value = serde_json::from_slice(&body).ok()?;
            let path = head[0].split(' ').nth(1)?;
            let reply = self.reply_to(path, &body, headers);
            let response = response(path, &body, &reply);
            match reply {
                Reply::Cut(_) => {
                    return stream
                        .write_all(&response.as_bytes()[..response.rfind("WHOLE")?])
                        .ok();
                }
                Reply::Stalls(_, gate) => {
                    let stall = response[..response.rfind("END")?].rfind("data: ")?;
                    let (start, rest) = response.as_bytes().split_at(stall);
                    stream.write_all(start).ok()?;
                    gate.pass();
                    stream.write_all(rest).ok()?;
                }
                Reply::HangUp => return None,
                Reply::Silent => {
                    let unfinished = &response.as_bytes()[..response.len() - 1];
                    stream.write_all(unfinished).ok()?;
                    // This read ends when the client hangs up.
                    let _ = reader.read(&mut [0]);
                    return None;
                }
                _ => stream.write_all(response.as_bytes()).ok()?,
            }
        }
    }

    /// Records a request and asks the script for the reply, unless the request breaks a rule.
    fn reply_to(&self, path: &str, body: &Value, headers: HashMap<String, String>) -> Reply {
        let mut call = match strict::read(path, body, headers) {
            Ok(call) => call,
            Err(rule) => {
                self.refused.lock().unwrap().push(rule.clone());
                return fail(400, json!({"message": rule}));
            }
        };
        let mut calls = self.calls.lock().unwrap();
        call.serial = calls.len();
        calls.push(call.clone());
        // A script may block, so it runs with no lock held.
        drop(calls);
        let script = Arc::clone(&self.script.lock().unwrap());
        script(&call)
    }
}

fn response(path: &str, request: &Value, reply: &Reply) -> String {
    let (status, headers, body) = match reply {
        Reply::Raw {
            status,
            headers,
            body,
        } => (*status, headers.as_slice(), body.clone()),
        Reply::Cut(whole) | Reply::Stalls(whole, _) => return response(path, request, whole),
        Reply::Silent | Reply::HangUp => (200, [].as_slice(), ": thinking\n\n".into()),
        Reply::Message {
            text,
            calls,
            stop,
            output_tokens,
        } => (
            200,
            [].as_slice(),
            strict::write(path, request, text, calls, *stop, *output_tokens),
        ),
    };
    let headers: String = headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect();
    format!(
        "HTTP/1.1 {status} Scripted\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
}
