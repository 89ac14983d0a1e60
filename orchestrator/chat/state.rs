//! What a channel must remember across a restart. These types are a stored format.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::message::Message;
use crate::clock::Time;
use crate::id::Id;
use crate::store::{self, V1Or2};

/// This is far more than a service holds back to deliver again.
const MOST_HEARD: usize = 1_000;
const MOST_SHOWN: usize = 200;
const MOST_POSTS: usize = 300;
const MOST_CAUSES: usize = 50;

#[derive(Default, Serialize, Deserialize)]
pub struct ChannelState {
    /// It is 2 while messages are arriving, which a reader of version 1 would lose.
    v: V1Or2,
    /// The latest messages that were stored, oldest first.
    pub heard: VecDeque<Id>,
    /// The files in the owner's inbox that need no more forwarding. This is `None` until the
    /// channel has first run.
    pub forwarded: Option<BTreeSet<String>>,
    /// How many pieces of a file in the channel's inbox have been sent.
    pub sent: BTreeMap<String, usize>,
    /// The latest approvals and questions that were sent, oldest first.
    pub shown: VecDeque<Shown>,
    /// The latest messages that were sent, oldest first, so that a reply to one is understood.
    #[serde(default)]
    pub posts: VecDeque<SentPost>,
    /// The messages that have been acknowledged, and wait for their files or their next pieces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arriving: Vec<Message>,
    /// The owner's latest messages that set work going, oldest first, so that an edit finds it.
    #[serde(default)]
    pub causes: VecDeque<Cause>,
    /// The bot's own id, for when the service won't tell it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bot: Option<String>,
}

/// A message of the bot's, and the letter of which it is a piece.
#[derive(Serialize, Deserialize)]
pub struct SentPost {
    pub chat: String,
    /// The service's id for the message.
    pub id: String,
    /// The name of its letter's file.
    pub letter: String,
}

/// An approval or a question that a chat has been shown in full.
#[derive(Serialize, Deserialize)]
pub struct Shown {
    pub approval: Id,
    pub address: Address,
    pub at: Time,
    /// Whether an agent's answer has come after it, which the owner's next words may be about.
    #[serde(default)]
    pub is_buried: bool,
}

/// A message of the owner's, and the thread that it set going.
#[derive(Serialize, Deserialize)]
pub struct Cause {
    pub chat: String,
    /// The service's id for the message.
    pub id: String,
    pub thread: Id,
}

/// The file that holds a channel's [`ChannelState`]. It needs no lock: only `serve` writes it, and
/// never yields between reading and writing.
pub struct StateFile(Utf8PathBuf);

impl ChannelState {
    /// Notes that an answer now stands below the asks that were shown at this address.
    pub fn bury_asks_at(&mut self, address: &Address) {
        for shown in &mut self.shown {
            shown.is_buried |= shown.address == *address;
        }
    }
}

impl StateFile {
    pub fn at(path: Utf8PathBuf) -> Self {
        Self(path)
    }

    pub fn read(&self) -> Result<ChannelState> {
        Ok(store::load(&self.0)?.unwrap_or_default())
    }

    /// Makes a change, and forgets the oldest of any list that has grown too long.
    pub fn change(&self, change: impl FnOnce(&mut ChannelState)) -> Result<()> {
        let mut state = self.read()?;
        change(&mut state);
        keep_latest(&mut state.heard, MOST_HEARD);
        keep_latest(&mut state.shown, MOST_SHOWN);
        keep_latest(&mut state.posts, MOST_POSTS);
        keep_latest(&mut state.causes, MOST_CAUSES);
        state.v = V1Or2::two_if(!state.arriving.is_empty());
        store::update(&self.0, &store::json(&state)?)
    }
}

fn keep_latest<T>(list: &mut VecDeque<T>, most: usize) {
    list.drain(..list.len().saturating_sub(most));
}
