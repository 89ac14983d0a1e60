//! A client's end of the worker's socket. It sends one line of JSON, and reads events back, one to
//! a line.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use socket2::{Domain, SockAddr, Socket, Type};

use super::address::SocketAddress;
use super::event::Event;
use crate::home::Home;
use crate::id::Id;
use crate::name::Name;
use crate::store::V1;

/// The longest that any call here blocks, even if the worker is suspended.
const PATIENCE: Duration = Duration::from_millis(200);

/// The one line that a client sends.
#[derive(Serialize, Deserialize)]
pub struct Message {
    v: V1,
    pub hint: Hint,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hint {
    /// Is the event loop turning? It answers at once that this client's business is done.
    Ping,
    /// A file that work depends on has changed, for this thread or for any.
    Changed(Option<Id>),
    /// The client waits for this.
    Waiting(Business),
    /// The client wants no work done, and hears of all that happens.
    Watching,
}

/// What a process came for.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Business {
    /// All work, for ever.
    Serve,
    /// These agents' work, until it is done or waiting. With `once`, no letter is taken that
    /// arrives later.
    Tick { agents: BTreeSet<Name>, once: bool },
    /// One thread, until it is done or waiting.
    Thread(Id),
    /// The end of a thread that has been cancelled. A process that came for this may have no keys,
    /// so it works for nobody else.
    WindDown(Id),
}

pub struct Connection {
    socket: BufReader<Socket>,
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
}

/// What came of listening for a moment.
pub enum Heard {
    Event(Box<Event>),
    Nothing,
    /// The worker has gone, or has hung up.
    End,
}

/// Has the worker, if there is one, look at the files now. Without the hint, its next scan does.
pub fn nudge(home: &Home, thread: Option<Id>) {
    if let Err(error) = Connection::open(home, Hint::Changed(thread)) {
        tracing::debug!("no worker takes a hint: {error}");
    }
}

impl Business {
    pub fn thread(&self) -> Option<Id> {
        match self {
            Self::Thread(thread) | Self::WindDown(thread) => Some(*thread),
            Self::Serve | Self::Tick { .. } => None,
        }
    }

    /// Whether any of this agent's work can belong to it.
    pub fn involves(&self, agent: &Name) -> bool {
        match self {
            Self::Tick { agents, .. } => agents.contains(agent),
            Self::Serve | Self::Thread(_) | Self::WindDown(_) => true,
        }
    }
}

impl Connection {
    pub fn open(home: &Home, hint: Hint) -> io::Result<Self> {
        let mut socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        // This one also limits the wait to connect to a worker that accepts nobody.
        socket.set_write_timeout(Some(PATIENCE))?;
        let address = SocketAddress::of(home)?;
        socket.connect(&SockAddr::unix(&address.path)?)?;
        let line = serde_json::to_string(&Message { v: V1, hint })? + "\n";
        socket.write_all(line.as_bytes())?;
        Ok(Self {
            socket: BufReader::new(socket),
            line: Vec::new(),
        })
    }

    pub fn listen(&mut self) -> Heard {
        match self.socket.read_until(b'\n', &mut self.line) {
            Ok(_) if self.line.ends_with(b"\n") => {
                let line = std::mem::take(&mut self.line);
                // A worker of a later release may have news that this one doesn't know.
                serde_json::from_slice(&line).map_or(Heard::Nothing, Heard::Event)
            }
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Heard::Nothing
            }
            Ok(_) | Err(_) => Heard::End,
        }
    }
}
