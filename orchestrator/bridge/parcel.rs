//! What travels between hosts. Hosts are upgraded one at a time, so these types are a stored
//! format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::approvals::{Approval, Verdict};
use crate::id::Id;
use crate::mailbox::{Letter, Tally};
use crate::name::Name;
use crate::store::V1;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub v: V1,
    pub from: Name,
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Letter(Box<Envelope>),
    /// The owner has cancelled or extended a thread.
    Thread {
        id: Id,
        tally: Tally,
    },
    Decision {
        approval: Id,
        verdict: Verdict,
        note: Option<String>,
    },
    /// A broadcast file's new text, which is empty if the file has gone.
    Broadcast {
        file: String,
        text: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Envelope {
    /// The id is the same when the letter is sent again after a crash.
    pub id: Id,
    pub letter: Letter,
    pub thread: Id,
    pub tally: Tally,
    /// The approval that the letter tells the owner of.
    pub approval: Option<Approval>,
}

/// Where a parcel goes. Each destination has a subject and a consumer on the server.
#[derive(Clone, PartialEq, Eq)]
pub enum Destination {
    /// An agent or the owner. What waits for them follows them to a new host.
    Inbox(Name),
    Host(Name),
}

impl Destination {
    pub fn token(&self) -> String {
        match self {
            Self::Inbox(name) => format!("inbox-{}", token(name)),
            Self::Host(name) => format!("host-{}", token(name)),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Inbox(name) | Self::Host(name)) = self;
        name.fmt(f)
    }
}

/// Escapes a name, so that NATS takes nothing in it for a separator or a wildcard.
pub fn token(name: &Name) -> String {
    let safe = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'-' => char::from(byte).to_string(),
        _ => format!("_{byte:02x}"),
    };
    name.as_str().bytes().map(safe).collect()
}
