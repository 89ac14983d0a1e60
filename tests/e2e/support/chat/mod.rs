//! The four chat services on loopback. Like the real ones, they deliver again whatever was not
//! acknowledged.

mod dingtalk;
mod feishu;
mod files;
mod slack;
mod telegram;

use std::collections::VecDeque;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio_tungstenite::tungstenite::{self, Message as Frame, WebSocket};

use super::{Site, Value, json_page, until};

pub const SERVICES: [&dyn Dialect; 4] = [SLACK, TELEGRAM, DINGTALK, FEISHU];
pub const DINGTALK: &dyn Dialect = &dingtalk::DingTalk;
pub const SLACK: &dyn Dialect = &slack::Slack;
pub const TELEGRAM: &dyn Dialect = &telegram::Telegram;
pub const FEISHU: &dyn Dialect = &feishu::Feishu;

pub const TOKEN: &str = "4242:the-bots-token";
pub const APP_TOKEN: &str = "xapp-the-apps-token";
pub const APP: &str = "the-app";
/// The owner's user id, in a form that every service accepts.
pub const OWNER: &str = "1001";

/// What sets one service apart from the others.
pub trait Dialect: Sync {
    fn name(&self) -> &'static str;
    /// The id of the owner's direct chat, and of a group.
    fn chats(&self) -> [&'static str; 2];
    fn answer(&self, mock: &Mock, request: &Request) -> (u16, Value);
    /// The response to a send that fails in this way.
    fn failure(&self, failure: Failure) -> (u16, Value);
    /// The frames that push this event down a socket.
    fn frames(&self, _: &Event) -> Vec<Frame> {
        Vec::new()
    }
    /// The serial number of the event that this frame acknowledges.
    fn acknowledged(&self, _: Frame) -> Option<usize> {
        None
    }
    /// The frame that asks for a new connection.
    fn farewell(&self) -> Frame {
        Frame::Close(None)
    }
}

pub struct Request {
    pub path: String,
    /// The first line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

/// A message that the service delivers to the bot.
#[derive(Clone)]
pub struct Event {
    pub serial: usize,
    pub millis: i64,
    pub sender: String,
    pub chat: String,
    pub thread: Option<String>,
    pub text: String,
    /// Fields that replace or add to those of the service's own form of the message.
    pub extra: Value,
    pub kind: EventKind,
}

#[derive(Clone)]
pub enum EventKind {
    Message,
    /// A reply to the post with this number, from 1, and this text.
    Reply(usize, String),
    Edit,
    /// A press of the button whose data is the event's text.
    Press,
}

/// A message that the bot has sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Post {
    pub chat: String,
    pub thread: Option<String>,
    pub text: String,
    pub body: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    Broken,
    Busy,
    Hopeless,
}

type Refusal = fn(&Request) -> Option<(u16, Value)>;

#[derive(Default)]
pub struct State {
    pub events: Vec<Event>,
    pub unacknowledged: Vec<usize>,
    /// The serial numbers of the events that the socket has yet to push.
    queue: VecDeque<usize>,
    pub posts: Vec<Post>,
    /// Each text that a message of progress has had. Those are not among the posts.
    pub progress: Vec<String>,
    /// The label and the data of each button that was sent.
    pub buttons: Vec<(String, String)>,
    /// What else the bot has done: `sign`, `unsign` or `unbutton`.
    pub deeds: Vec<&'static str>,
    /// The service refuses each request for which this gives a response.
    pub refuse: Option<Refusal>,
    /// How the next sends fail, in turn. A `None` lets its send succeed.
    pub failures: VecDeque<Option<Failure>>,
    /// Every send that contains this text fails as `Broken`.
    pub poison: Option<&'static str>,
    pub connections: usize,
    /// What any download gets, once there is something.
    pub file: Option<Vec<u8>>,
    /// The body of each upload, and then that of the call which posts it.
    pub uploads: Vec<String>,
    /// The service neither answers nor closes the connection.
    pub is_silent: bool,
    /// The service is about to ask for a new connection.
    pub wants_to_part: bool,
    /// Another program polls the bot.
    pub has_rival: bool,
    /// The service takes a post, but holds back its response.
    pub is_slow: bool,
    /// The number of the only short-lived token that is still good.
    pub pass: usize,
}

#[derive(Clone)]
pub struct Mock {
    pub dialect: &'static dyn Dialect,
    pub url: String,
    pub socket: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start(dialect: &'static dyn Dialect) -> Self {
        let sockets = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = format!("ws://{}/socket", sockets.local_addr().unwrap());
        let mock = Self {
            dialect,
            url: String::new(),
            socket,
            state: Arc::default(),
        };
        let api = mock.clone();
        let pusher = mock.clone();
        let site = Site::listen(move |path, request| {
            let (head, body) = request.split_once("\n\n").unwrap();
            let raw = body;
            let body = serde_json::from_str(raw).unwrap_or_else(|_| parse_form(raw));
            let request = Request {
                path: path.into(),
                head: head.to_lowercase(),
                body,
            };
            let refusal = api.state().refuse.and_then(|refuse| refuse(&request));
            if refusal.is_none()
                && let Some(response) = files::answer(&api, &request, raw)
            {
                return response;
            }
            let (status, reply) = refusal.unwrap_or_else(|| dialect.answer(&api, &request));
            json_page(status, &reply)
        });
        std::thread::spawn(move || {
            for stream in sockets.incoming().flatten() {
                let mock = pusher.clone();
                std::thread::spawn(move || {
                    if let Ok(socket) = tungstenite::accept(stream) {
                        mock.serve_socket(socket);
                    }
                });
            }
        });
        Self {
            url: site.url,
            ..mock
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Delivers a message from the owner in their direct chat, and returns its serial number.
    pub fn write(&self, text: &str) -> usize {
        self.push(self.event(text))
    }

    pub fn event(&self, text: &str) -> Event {
        let millis = chrono::Utc::now().timestamp_millis();
        let chat = self.dialect.chats()[0].into();
        Event {
            serial: 0,
            millis,
            sender: OWNER.into(),
            chat,
            thread: None,
            text: text.into(),
            extra: Value::Null,
            kind: EventKind::Message,
        }
    }

    /// Delivers the owner's reply to the post with this number, from 1.
    pub fn reply_to(&self, number: usize, text: &str) -> usize {
        let kind = EventKind::Reply(number, self.post(number).text);
        self.push(Event {
            kind,
            ..self.event(text)
        })
    }

    /// Waits for a button with this label, and has someone press the latest.
    pub fn press(&self, label: &str, sender: &str) -> usize {
        let data = || {
            let state = self.state();
            let button = state.buttons.iter().rfind(|button| button.0 == label);
            button.map(|button| button.1.clone())
        };
        until(label, || data().is_some());
        self.push(Event {
            sender: sender.into(),
            kind: EventKind::Press,
            ..self.event(&data().unwrap())
        })
    }

    #[track_caller]
    pub fn has_done(&self, deed: &str) {
        until(&format!("{deed} on {}", self.dialect.name()), || {
            self.state().deeds.contains(&deed)
        });
    }

    fn note(&self, deed: &'static str, success: Value) -> (u16, Value) {
        self.state().deeds.push(deed);
        (200, success)
    }

    fn note_edit(&self, text: &str, success: Value) -> (u16, Value) {
        self.state().progress.push(text.into());
        (200, success)
    }

    /// The number, from 1, that the next post will have.
    fn next_number(&self) -> usize {
        self.state().posts.len() + 1
    }

    pub fn push(&self, event: Event) -> usize {
        let mut state = self.state();
        let serial = state.events.len();
        state.events.push(Event { serial, ..event });
        drop(state);
        self.deliver(serial)
    }

    /// Delivers the event with this serial number, even if it was delivered before.
    pub fn deliver(&self, serial: usize) -> usize {
        let mut state = self.state();
        state.unacknowledged.push(serial);
        state.queue.push_back(serial);
        serial
    }

    /// Waits until the bot has acknowledged every event.
    #[track_caller]
    pub fn settle(&self) {
        until("all is acknowledged", || {
            self.state().unacknowledged.is_empty()
        });
    }

    /// Waits for the post with this number, from 1.
    #[track_caller]
    pub fn post(&self, number: usize) -> Post {
        until(&format!("post {number} on {}", self.dialect.name()), || {
            self.state().posts.len() >= number
        });
        self.state().posts[number - 1].clone()
    }

    pub fn texts(&self) -> Vec<String> {
        self.state()
            .posts
            .iter()
            .map(|post| post.text.clone())
            .collect()
    }

    /// Takes a post unless it is to fail, or is longer than `longest`.
    fn accept(&self, post: Post, longest: usize, success: Value) -> (u16, Value) {
        if post.text.starts_with('⏳') {
            return self.note_edit(&post.text, success);
        }
        let mut state = self.state();
        let is_bad = post.text.trim().is_empty() || post.text.encode_utf16().count() > longest;
        let is_poisoned = state
            .poison
            .is_some_and(|poison| post.text.contains(poison));
        if let Some(failure) = state.failures.pop_front().flatten() {
            return self.dialect.failure(failure);
        }
        if is_poisoned {
            return self.dialect.failure(Failure::Broken);
        }
        if is_bad {
            return self.dialect.failure(Failure::Hopeless);
        }
        state.posts.push(post);
        drop(state);
        until("it answers", || !self.state().is_slow);
        (200, success)
    }

    /// Pushes events and takes acknowledgements until the client goes. Only the newest connection
    /// gets events.
    fn serve_socket(&self, mut socket: WebSocket<TcpStream>) -> Option<()> {
        socket
            .get_ref()
            .set_read_timeout(Some(Duration::from_millis(5)))
            .ok()?;
        let connection = {
            let mut state = self.state();
            state.queue = state.unacknowledged.clone().into();
            state.connections += 1;
            state.connections
        };
        loop {
            let mut state = self.state();
            if state.is_silent {
                drop(state);
                // Reading the raw stream keeps the WebSocket library from answering pings.
                socket.get_ref().set_read_timeout(None).ok()?;
                let _ = std::io::copy(socket.get_mut(), &mut std::io::sink());
                return None;
            }
            if state.connections == connection {
                while let Some(serial) = state.queue.pop_front() {
                    for frame in self.dialect.frames(&state.events[serial]) {
                        socket.send(frame).ok()?;
                    }
                }
                if std::mem::take(&mut state.wants_to_part) {
                    socket.send(self.dialect.farewell()).ok()?;
                }
            }
            drop(state);
            match socket.read() {
                Ok(frame @ (Frame::Text(_) | Frame::Binary(_))) => {
                    let serial = self.dialect.acknowledged(frame);
                    self.state()
                        .unacknowledged
                        .retain(|other| Some(*other) != serial);
                }
                Err(tungstenite::Error::Io(error))
                    if error.kind() == std::io::ErrorKind::WouldBlock => {}
                Ok(_) => {}
                Err(_) => return None,
            }
        }
    }
}

impl Event {
    fn with_extra_fields(&self, mut message: Value) -> Value {
        if let Some(fields) = self.extra.as_object() {
            for (key, value) in fields {
                message[key] = value.clone();
            }
        }
        message
    }
}

fn parse_form(body: &str) -> Value {
    let url = reqwest::Url::parse(&format!("x:?{body}")).unwrap();
    url.query_pairs().into_owned().collect()
}

/// The text of a field that a client may send as a string or as a number.
fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// Parses JSON that was sent inside a string.
fn embedded_json(value: &Value) -> Value {
    serde_json::from_str(value.as_str().unwrap()).unwrap()
}

/// Waits until a question that has just been shown is old enough for an answer without its id.
/// That takes three seconds, and some chats count in whole ones.
pub fn take_time_to_read() {
    let shown = Instant::now();
    until("the owner has read it", || {
        shown.elapsed() > Duration::from_secs(4)
    });
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
