//! The four chat services on loopback. Like the real ones, they deliver again whatever was not
//! acknowledged.

mod dingtalk;
mod feishu;
mod slack;
mod telegram;

use std::collections::VecDeque;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio_tungstenite::tungstenite::{self, Message as Frame, WebSocket};

use super::{Site, Value, json_page, until};

pub const SERVICES: [&dyn Dialect; 4] = [SLACK, TELEGRAM, &dingtalk::DingTalk, FEISHU];
pub const SLACK: &dyn Dialect = &slack::Slack;
pub const TELEGRAM: &dyn Dialect = &telegram::Telegram;
pub const FEISHU: &dyn Dialect = &feishu::Feishu;

pub const TOKEN: &str = "4242:the-bots-token";
pub const APP_TOKEN: &str = "xapp-the-apps-token";
pub const APP: &str = "the-app";
/// Every service takes this for an id.
pub const OWNER: &str = "1001";

pub trait Dialect: Sync {
    fn name(&self) -> &'static str;
    /// The id of the owner's direct chat, and of a group.
    fn chats(&self) -> [&'static str; 2];
    fn answer(&self, mock: &Mock, request: &Request) -> (u16, Value);
    /// For a send that fails in this way.
    fn failure(&self, failure: Failure) -> (u16, Value);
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
    /// In lower case.
    pub head: String,
    pub body: Value,
}

#[derive(Clone)]
pub struct Event {
    pub serial: usize,
    pub millis: i64,
    pub sender: String,
    pub chat: String,
    pub thread: Option<String>,
    pub text: String,
    /// Laid over the service's own form of the message.
    pub extra: Value,
}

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

#[derive(Default)]
pub struct State {
    pub events: Vec<Event>,
    pub unacknowledged: Vec<usize>,
    /// A socket pushes each of these once.
    queue: VecDeque<usize>,
    pub posts: Vec<Post>,
    /// For the next sends, in turn. None succeeds.
    pub failures: VecDeque<Option<Failure>>,
    /// Every send with this in it breaks.
    pub poison: Option<&'static str>,
    pub connections: usize,
    /// It neither answers nor closes.
    pub is_silent: bool,
    pub wants_to_part: bool,
    /// Another program polls the bot.
    pub has_rival: bool,
    /// A post is taken, and its sender not yet told.
    pub is_slow: bool,
    /// The only short-lived token that is still good.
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
            let form = || {
                reqwest::Url::parse(&format!("x:?{body}"))
                    .unwrap()
                    .query_pairs()
                    .into_owned()
                    .collect()
            };
            let body = serde_json::from_str(body).unwrap_or_else(|_| form());
            let (status, reply) = dialect.answer(
                &api,
                &Request {
                    path: path.into(),
                    head: head.to_lowercase(),
                    body,
                },
            );
            json_page(status, &reply)
        });
        std::thread::spawn(move || {
            for stream in sockets.incoming().flatten() {
                let mock = pusher.clone();
                std::thread::spawn(move || {
                    tungstenite::accept(stream)
                        .ok()
                        .and_then(|socket| mock.attend(socket))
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

    /// From the owner, in their direct chat.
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
        }
    }

    pub fn push(&self, event: Event) -> usize {
        let mut state = self.state();
        let serial = state.events.len();
        state.events.push(Event { serial, ..event });
        drop(state);
        self.deliver(serial)
    }

    pub fn deliver(&self, serial: usize) -> usize {
        let mut state = self.state();
        state.unacknowledged.push(serial);
        state.queue.push_back(serial);
        serial
    }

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
        let mut state = self.state();
        let is_bad = post.text.trim().is_empty() || post.text.encode_utf16().count() > longest;
        let poisoned = state
            .poison
            .filter(|poison| post.text.contains(poison))
            .map(|_| Failure::Broken);
        if let Some(failure) = state
            .failures
            .pop_front()
            .flatten()
            .or(poisoned)
            .or(is_bad.then_some(Failure::Hopeless))
        {
            return self.dialect.failure(failure);
        }
        state.posts.push(post);
        drop(state);
        until("it answers", || !self.state().is_slow);
        (200, success)
    }

    fn attend(&self, mut socket: WebSocket<TcpStream>) -> Option<()> {
        socket
            .get_ref()
            .set_read_timeout(Some(Duration::from_millis(5)))
            .ok()?;
        let mine = {
            let mut state = self.state();
            state.queue = state.unacknowledged.clone().into();
            state.connections += 1;
            state.connections
        };
        loop {
            let mut state = self.state();
            if state.is_silent {
                drop(state);
                // It reads what comes, and never answers a ping.
                socket.get_ref().set_read_timeout(None).ok()?;
                return std::io::copy(socket.get_mut(), &mut std::io::sink())
                    .ok()
                    .map(drop);
            } else if state.connections == mine {
                while let Some(serial) = state.queue.pop_front() {
                    self.dialect
                        .frames(&state.events[serial])
                        .into_iter()
                        .try_for_each(|frame| socket.send(frame).ok())?;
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
                other => drop(other.ok()?),
            }
        }
    }
}

impl Event {
    fn over(&self, mut message: Value) -> Value {
        self.extra
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| message[key] = value.clone());
        message
    }
}

fn word(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from)
    })
}

fn inner(value: &Value) -> Value {
    serde_json::from_str(value.as_str().unwrap()).unwrap()
}
