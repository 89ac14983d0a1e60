//! What travels between hosts. Hosts are upgraded one at a time, so these types are a stored
//! format.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::asks::{Ask, Verdict};
use crate::config::Bridge;
use crate::id::{Digest, Id};
use crate::mailbox::{Letter, Tally};
use crate::name::Name;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub v: Version,
    /// A parcel that has an id is sent until its host acknowledges that id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    pub from: Name,
    pub content: Content,
}

/// The format of a parcel. It is 2 for content that format 1 has no words for.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct Version(u64);

#[derive(Clone, Serialize, Deserialize)]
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
    /// The sender still awaits these from this host.
    Inquiry(Vec<Awaited>),
    /// The sender has taken in a parcel. This is never acknowledged itself: if it is lost, the
    /// parcel comes again.
    Acknowledgement {
        parcel: Id,
        /// The requests and approvals in an inquiry that the sender knows nothing of.
        missing: Vec<Id>,
        /// The broadcasts that the sender has, by file.
        broadcasts: BTreeMap<String, Digest>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaited {
    /// The request and its result are given by the ids of their parcels.
    Result {
        request: Id,
        result: Id,
        thread: Id,
        /// This is set if the owner has cancelled or extended the thread.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tally: Option<Tally>,
    },
    Decision {
        approval: Id,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Envelope {
    /// The id under which the sender claimed the letter's file.
    pub id: Id,
    pub letter: Letter,
    pub thread: Id,
    pub tally: Tally,
    /// The approval that the letter tells the owner of.
    pub approval: Option<Ask>,
}

/// Where a parcel goes. Each destination has a subject and a consumer on the server.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    /// An agent or the owner. What waits for them follows them to a new host.
    Inbox(Name),
    Host(Name),
}

impl Version {
    const LATEST: u64 = 2;

    pub fn of(content: &Content) -> Self {
        match content {
            Content::Letter(_)
            | Content::Thread { .. }
            | Content::Decision { .. }
            | Content::Broadcast { .. } => Self(1),
            Content::Inquiry(_) | Content::Acknowledgement { .. } => Self(2),
        }
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        if version > Self::LATEST {
            return Err(format!(
                "it is in format {version}, which a later release wrote; upgrade orchestrator"
            ));
        }
        Ok(Self(version))
    }
}

impl Destination {
    /// The host that should take its parcels.
    pub fn host<'a>(&'a self, bridge: &'a Bridge) -> &'a Name {
        match self {
            Self::Inbox(name) => bridge.host_of(name),
            Self::Host(host) => host,
        }
    }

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
