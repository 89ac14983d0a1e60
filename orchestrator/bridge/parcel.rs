//! What travels between hosts. Hosts are upgraded one at a time, so these types are a stored
//! format.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::files::Piece;
use crate::asks::{Ask, Verdict, Word};
use crate::config::Bridge;
use crate::content::Blob;
use crate::id::{Digest, Id};
use crate::mailbox::{Letter, Tally};
use crate::name::Name;
use crate::store::V1Or2;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub v: V1Or2,
    /// A parcel that has an id is sent until its host acknowledges that id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    pub from: Name,
    pub content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Letter(Box<Envelope>),
    Piece(Piece),
    /// The owner has cancelled, extended or steered a thread.
    Thread {
        id: Id,
        tally: Tally,
    },
    Decision {
        approval: Id,
        #[serde(flatten)]
        word: Word,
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
        /// This is set if the owner has cancelled, extended or steered the thread.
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
    /// The files whose pieces have gone before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sent_ahead: Vec<Blob>,
}

/// Where a parcel goes. Each destination has a subject and a consumer on the server.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    /// An agent or the owner. What waits for them follows them to a new host.
    Inbox(Name),
    Host(Name),
}

impl Content {
    /// It is 2 for content that format 1 has no words for.
    pub fn version(&self) -> V1Or2 {
        V1Or2::two_if(match self {
            Self::Letter(envelope) => {
                let is_question = envelope.approval.as_ref().is_some_and(Ask::is_question);
                is_question
                    || !envelope.letter.is_in_version_1()
                    || !envelope.tally.is_in_version_1()
            }
            Self::Thread { tally, .. } => !tally.is_in_version_1(),
            Self::Decision { word, .. } => {
                word.verdict == Verdict::Answered || !word.extent.is_once()
            }
            Self::Broadcast { .. } => false,
            Self::Piece(_) | Self::Inquiry(_) | Self::Acknowledgement { .. } => true,
        })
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
