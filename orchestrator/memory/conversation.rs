//! The history that letters with the same `conversation` share.

mod messages;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub use messages::Messages;

use super::versions;
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::mailbox::{Kind, Letter};
use crate::name::{self, Name};
use crate::outside::Mark;
use crate::store::{self, Appended, Staged, V1Or2};
use crate::text;

/// A letter with this body starts its conversation afresh.
pub const NEW: &str = "/new";
/// A longer message is cut to this size for prompts.
const LONGEST_MESSAGE: usize = 8 << 10;
/// A longer message is kept up to this size for search. No prompt holds that copy.
const LONGEST_SEARCHED: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
struct Record {
    v: V1Or2,
    run: Id,
    #[serde(flatten)]
    said: Said,
}

/// One entry of a history. This type is a stored format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Said {
    Summary {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        outside: Option<Mark>,
    },
    Turn {
        /// When the request was made. Version 0.1.0 did not record that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<Time>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        answered_at: Option<Time>,
        from: Name,
        request: String,
        reply: String,
        /// These are set only if the two above had to be cut.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        uncut_request: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        uncut_reply: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        outside: Option<Mark>,
    },
}

impl Said {
    /// `mark` is that of the run that gave the reply.
    pub fn turn(at: Time, from: Name, request: &str, reply: &str, mark: Option<&Mark>) -> Self {
        Self::Turn {
            at: Some(at),
            answered_at: Some(clock::now()),
            from,
            request: shortened(request),
            reply: shortened(reply),
            uncut_request: uncut(request),
            uncut_reply: uncut(reply),
            outside: mark.map(|mark| mark.for_text(&format!("{request}\n{reply}"))),
        }
    }

    fn began_at(&self) -> Option<Time> {
        match self {
            Self::Turn { at, .. } => *at,
            Self::Summary { .. } => None,
        }
    }

    fn mark(&self) -> Option<&Mark> {
        let (Self::Summary { outside, .. } | Self::Turn { outside, .. }) = self;
        outside.as_ref()
    }
}

pub struct Conversation<'a> {
    home: &'a Home,
    path: Utf8PathBuf,
}

pub enum Past {
    Turn(WholeTurn),
    /// The owner started afresh at this time.
    FreshStart(Time),
}

/// A request and its reply, with nothing cut for a prompt's sake.
pub struct WholeTurn {
    pub run: Id,
    pub at: Option<Time>,
    pub from: Name,
    pub request: String,
    pub reply: String,
    pub mark: Option<Mark>,
}

impl<'a> Conversation<'a> {
    pub fn of(home: &'a Home, letter: &Letter) -> Option<Self> {
        let name = letter
            .conversation
            .as_ref()
            .filter(|_| letter.kind == Kind::Request && letter.persona.is_none())?;
        Some(Self::named(home, &letter.to, name))
    }

    pub fn named(home: &'a Home, agent: &Name, name: &str) -> Self {
        Self {
            home,
            path: home.conversation(agent, Digest::of(name::fold(name)).id()),
        }
    }

    /// Returns all that has ever happened in it, the latest first. An earlier history is read only
    /// once it is reached.
    pub fn past(&self) -> Result<impl Iterator<Item = Result<Past>> + use<>> {
        let earlier = versions::list(self.home, &self.path)?;
        // Each history began when the one before it was replaced, and the oldest replaced none.
        let beginnings: Vec<_> = earlier
            .iter()
            .map(|(id, _)| Some(id.time()))
            .chain([None])
            .collect();
        let histories = [self.path.clone()]
            .into_iter()
            .chain(earlier.into_iter().map(|(_, path)| path));
        Ok(histories
            .zip(beginnings)
            .flat_map(|(history, began)| match past_in(&history, began) {
                Ok(past) => past.into_iter().rev().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }))
    }

    pub fn messages(&self) -> Result<Messages> {
        let mut all: Vec<_> = lines_of(&self.path)?
            .into_iter()
            .map(|(_, said)| said)
            .collect();
        // A turn is written when it ends, and a correction may end before the request that it
        // corrects.
        all.sort_by_key(Said::began_at);
        Ok(Messages(all))
    }

    /// Makes the line that adds a request and its reply to the history.
    pub fn turn(&self, run: Id, turn: Said) -> Result<Appended> {
        let text = json_line(run, turn)?;
        Ok(Appended {
            target: self.home.relative(&self.path).to_owned(),
            text,
            is_vital: true,
        })
    }

    /// Stages a new history, and a copy of the old.
    pub fn restart(&self, id: Id, kept: &Messages) -> Result<Vec<Staged>> {
        let text = kept
            .0
            .iter()
            .map(|said| json_line(id, said.clone()))
            .collect::<Result<String>>()?;
        let new = Staged::write(self.home.root(), &self.path, id, text)?;
        let old = versions::keep(self.home, &self.path, id)?;
        Ok(old.into_iter().chain([new]).collect())
    }
}

/// Returns whether a letter asks to start its conversation afresh.
pub fn asks_to_restart(letter: &Letter) -> bool {
    letter.conversation.is_some() && letter.body.eq_ignore_ascii_case(NEW)
}

/// Returns the turns in one of an agent's histories, present or past.
pub(super) fn whole_turns(history: &Utf8Path) -> Result<Vec<WholeTurn>> {
    Ok(turns_among(lines_of(history)?))
}

/// `began` is when this history took the place of an earlier one. Unless it has a summary of that,
/// the owner asked for it.
fn past_in(history: &Utf8Path, began: Option<Time>) -> Result<Vec<Past>> {
    let lines = lines_of(history)?;
    let has_summary = matches!(lines.first(), Some((_, Said::Summary { .. })));
    let fresh_start = began.filter(|_| !has_summary).map(Past::FreshStart);
    let turns = turns_among(lines).into_iter().map(Past::Turn);
    Ok(fresh_start.into_iter().chain(turns).collect())
}

fn turns_among(lines: Vec<(Id, Said)>) -> Vec<WholeTurn> {
    let mut turns = Vec::new();
    let mut summed_up_by = None;
    for (run, said) in lines {
        match said {
            // The day's note has the summary.
            Said::Summary { .. } => summed_up_by = Some(run),
            // The turn that is kept beside a summary is in the earlier history too.
            Said::Turn { .. } if summed_up_by == Some(run) => {}
            Said::Turn {
                at,
                from,
                request,
                reply,
                uncut_request,
                uncut_reply,
                outside,
                ..
            } => turns.push(WholeTurn {
                run,
                at,
                from,
                request: uncut_request.unwrap_or(request),
                reply: uncut_reply.unwrap_or(reply),
                mark: outside,
            }),
        }
    }
    turns
}

impl WholeTurn {
    /// Returns it as a search reads it.
    pub(super) fn text(&self, agent: &str) -> String {
        format!(
            "{}: {}\n{agent}: {}",
            speaker(&self.from),
            self.request,
            self.reply
        )
    }
}

/// A line that a power cut tore is passed over, since recovery adds it again.
fn lines_of(history: &Utf8Path) -> Result<Vec<(Id, Said)>> {
    let text = if history.exists() {
        text::read_lossy(history)?
    } else {
        String::new()
    };
    let mut lines = Vec::new();
    for line in text.lines() {
        if let Ok(Record { run, said, .. }) = store::decode(line.as_bytes(), history)? {
            lines.push((run, said));
        }
    }
    Ok(lines)
}

fn speaker(from: &Name) -> &str {
    if from.is_owner() {
        "The owner"
    } else {
        from.as_str()
    }
}

fn json_line(run: Id, said: Said) -> Result<String> {
    let v = V1Or2::two_if(said.mark().is_some());
    Ok(serde_json::to_string(&Record { v, run, said })? + "\n")
}

fn uncut(message: &str) -> Option<String> {
    (message.len() > LONGEST_MESSAGE).then(|| text::head(message, LONGEST_SEARCHED).to_owned())
}

fn shortened(message: &str) -> String {
    if message.len() <= LONGEST_MESSAGE {
        return message.to_owned();
    }
    let start = text::head(message, LONGEST_MESSAGE);
    format!("{start}\n[Cut at 8 KiB of {} bytes.]", message.len())
}
