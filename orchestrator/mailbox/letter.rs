//! A letter, in the form that the runtime writes.

use std::fmt;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::gather::Ungathered;
use super::method::Method;
use super::repo::Repo;
use super::slot::{Routine, Slot};
use crate::clock::{self, Time};
use crate::config::{Secrets, Settings};
use crate::content::Attachment;
use crate::id::{Digest, Id};
use crate::money::Usd;
use crate::name::{self, Name};
use crate::outside::Mark;
use crate::store::{self, V1Or2};
use crate::text;

/// In characters.
const LONGEST_SUBJECT: usize = 80;
const MOST_FILES_SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub v: V1Or2,
    /// The sender's id for it, which is an [`Id`] when the runtime wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub kind: Kind,
    pub from: Name,
    pub to: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<Id>,
    pub hops: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_reply_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<Usd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub persona: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<Priority>,
    /// This is set on a letter that the schedule sent, and on the reply to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Slot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// On a result: its request joined this one, whose result says the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joined: Option<Id>,
    /// Set this with [`Letter::marked`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside: Option<Mark>,
    /// Its thread was asked for in a chat where others read along. Set this with
    /// [`Letter::overheard`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub group: bool,
    /// On a request that `retry` sent: the failed run from which it goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<Repo>,
    pub body: String,
    /// On a run's last word: the files that it has changed, itself or through others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Utf8PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// What a dropped file wants attached. No other letter can name a path, since this is never
    /// read from JSON that the runtime or another host wrote.
    #[serde(skip)]
    pub ungathered: Vec<Ungathered>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A request gets exactly one result.
    Request,
    /// A notice is acted on, but not answered.
    Notice,
    /// A result is never answered.
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Failed,
}

/// The variants are in the order in which letters are taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    High,
    #[default]
    Normal,
    Low,
}

impl Letter {
    /// The text of a request that came with attachments and no words.
    pub const ONLY_FILES: &str = "See to what is attached.";

    /// `files` names no more than this. `changes` has the rest.
    pub const MOST_FILES: usize = 1_000;

    /// A letter with none of the optional fields.
    pub fn bare(kind: Kind, from: Name, to: Name, body: String) -> Self {
        Self {
            v: V1Or2::One,
            id: None,
            kind,
            from,
            to,
            created_at: None,
            thread: None,
            hops: 0,
            in_reply_to: None,
            status: None,
            cost_usd: None,
            persona: None,
            conversation: None,
            priority: None,
            schedule: None,
            method: None,
            joined: None,
            outside: None,
            group: false,
            retries: None,
            repo: None,
            body,
            files: Vec::new(),
            attachments: Vec::new(),
            ungathered: Vec::new(),
        }
    }

    /// Makes it the runtime's own, and the first of a thread.
    pub fn stamped(self, id: Id) -> Self {
        Self {
            id: Some(id.to_string()),
            created_at: Some(clock::now()),
            thread: Some(id),
            hops: 0,
            ..self
        }
    }

    /// Adds the mark of whatever it was written under, if that has one.
    pub fn marked(mut self, mark: Option<&Mark>) -> Self {
        let added = mark.map(|mark| mark.for_text(&self.body));
        self.outside = Mark::merged(self.outside.into_iter().chain(added));
        self.with_version()
    }

    /// Says whether its thread was asked for in a chat where others read along.
    pub fn overheard(self, group: bool) -> Self {
        Self { group, ..self }.with_version()
    }

    /// A release that would overlook the mark or the group must refuse the letter.
    fn with_version(self) -> Self {
        Self {
            v: V1Or2::two_if(self.outside.is_some() || self.group),
            ..self
        }
    }

    /// Takes the secrets out of all that its sender was free to write.
    pub fn masked(self, secrets: &Secrets) -> Self {
        let mask = |text: String| secrets.mask(text);
        let id = if self.stamp().is_some() {
            self.id
        } else {
            self.id.map(mask)
        };
        Self {
            body: mask(self.body),
            id,
            conversation: self.conversation.map(mask),
            repo: self.repo.map(|repo| Repo {
                rules: mask(repo.rules),
                ..repo
            }),
            ..self
        }
    }

    /// The runtime's id, if the runtime wrote this letter.
    pub fn stamp(&self) -> Option<Id> {
        let id = self.id.as_ref()?.parse().ok()?;
        self.thread.is_some().then_some(id)
    }

    /// The slot that it wakes its agent for, if the schedule sent it.
    pub fn summons(&self) -> Option<&Slot> {
        self.schedule
            .as_ref()
            .filter(|_| self.from == Name::runtime() && self.kind == Kind::Notice)
    }

    /// How a sentence names it, such as "a request from user" or "its heartbeat".
    pub fn title(&self) -> String {
        match self.summons() {
            Some(slot) => format!("its {}", slot.routine),
            None if self.is_reminder() => format!("a reminder from {}", self.from),
            None => format!("a {} from {}", self.kind, self.from),
        }
    }

    /// What it is about, in a few words.
    pub fn subject(&self) -> String {
        let body = text::unmarked(&self.body);
        let subject = match self.summons().map(|slot| &slot.routine) {
            Some(routine @ Routine::Heartbeat) => routine.to_string(),
            Some(routine) => format!("{routine}: {}", body.lines().next().unwrap_or_default()),
            None => body.trim().split("\n\n").next().unwrap_or_default().into(),
        };
        text::gist(&subject, LONGEST_SUBJECT)
    }

    /// The project of which it asks for a step, if it does.
    pub fn project(&self) -> Option<&Name> {
        match &self.summons()?.routine {
            Routine::Project(name) => Some(name),
            Routine::Heartbeat | Routine::Job(_) => None,
        }
    }

    /// A line on the files that it names as changed, if there are any.
    pub fn changes_in_words(&self) -> Option<String> {
        changes_in_words(&self.files, self.thread?)
    }

    pub fn is_reminder(&self) -> bool {
        self.method == Some(Method::Reminder)
    }

    /// Whether a reader of version 1 of a journal or a parcel would understand all of it.
    pub fn is_in_version_1(&self) -> bool {
        self.v == V1Or2::One
            && !self.is_reminder()
            && self.repo.is_none()
            && self.attachments.is_empty()
    }

    /// Whether it belongs to the conversation with this name.
    pub fn is_in(&self, conversation: &str) -> bool {
        self.conversation.as_deref().map(name::fold) == Some(name::fold(conversation))
    }

    /// Whether it is a message from the owner in a conversation.
    pub fn is_talk(&self, settings: &Settings) -> bool {
        self.kind == Kind::Request && self.conversation.is_some() && settings.is_owner(&self.from)
    }

    /// Whether an inbox would accept it.
    pub fn fits(&self) -> bool {
        store::json(self).is_ok_and(|json| json.len() <= text::LARGEST)
    }

    /// A digest that is the same for the same sender, id and content in the same inbox.
    pub fn fingerprint(&self) -> Digest {
        let parts = serde_json::json!([
            self.to,
            self.from,
            self.id,
            self.kind,
            self.persona,
            self.conversation,
            self.body
        ]);
        // A path counts as it was typed, so that the digest is known before any file is copied.
        let named = self.ungathered.iter().filter_map(Ungathered::path);
        let stored = self
            .attachments
            .iter()
            .map(|file| file.source.clone().unwrap_or_else(|| file.blob.to_string()));
        let mut files: Vec<_> = stored.chain(named.map(String::from)).collect();
        files.sort();
        Digest::of(parts.to_string() + &files.join("\n"))
    }

    /// The ids under which this letter would have been run before, in the order in which to try
    /// them. A letter without an id has none, and so is always new.
    pub fn identities(&self) -> impl Iterator<Item = Id> {
        let by_content = self.id.is_some().then(|| self.fingerprint().id());
        self.stamp().into_iter().chain(by_content)
    }

    /// Its thread, given its own id. An edited copy of a first letter has a new id, and starts a
    /// new thread.
    pub fn thread_as(&self, id: Id) -> Id {
        self.thread
            .filter(|thread| Some(*thread) != self.stamp())
            .unwrap_or(id)
    }
}

/// Tells the owner which files a thread has changed, if any, and how to see more.
pub fn changes_in_words(files: &[Utf8PathBuf], thread: Id) -> Option<String> {
    let listed = text::listed(files, MOST_FILES_SHOWN);
    (!files.is_empty()).then(|| {
        format!(
            "Changed: {listed}. See `orchestrator changes {}`.",
            thread.ending()
        )
    })
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Request => "request",
            Self::Notice => "notice",
            Self::Result => "result",
        })
    }
}
