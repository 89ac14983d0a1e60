//! Reading a file for the search. A *document* is a text with one date and one mark: a Markdown
//! file, a message, or one turn of a conversation.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use camino::Utf8Path;
use chrono::NaiveDate;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::source::{Kind, Source};
use super::{conversation, notes};
use crate::clock::{self, Time};
use crate::mailbox::{self, Inbox, Method, Unreadable};
use crate::name::Name;
use crate::outside::Mark;
use crate::team::Team;
use crate::{store, text};

/// A torn line spoils no more characters than this. A file with more is not text.
const MOST_UNREADABLE: usize = 8;

pub struct Document {
    pub text: String,
    /// The number of the text's first line, as `read` shows its file.
    pub first_line: u32,
    pub date: Date,
    /// A Markdown file has none here, since its mark is listed apart and can change without it.
    pub mark: Option<Mark>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Date {
    /// The file's name starts with this day.
    Named(NaiveDate),
    /// The file has no day in its name, and was last changed then.
    Changed(Time),
    Said(Time),
}

impl Date {
    pub fn day(self, zone: Tz) -> NaiveDate {
        match self {
            Self::Named(day) => day,
            Self::Changed(time) | Self::Said(time) => clock::day_of(time, zone),
        }
    }

    /// Returns the day that the text tells of. A file such as MEMORY.md tells of none.
    pub fn day_told_of(self, zone: Tz) -> Option<NaiveDate> {
        match self {
            Self::Named(_) | Self::Said(_) => Some(self.day(zone)),
            Self::Changed(_) => None,
        }
    }

    /// Returns the date in words, unless the file's name gives it.
    pub fn shown(self, zone: Tz) -> Option<String> {
        match self {
            Self::Named(_) => None,
            Self::Changed(_) => Some(format!("changed {}", self.day(zone))),
            Self::Said(time) => Some(clock::dated(time, zone)),
        }
    }
}

/// Reads one of an agent's files, with its secrets masked.
pub fn read(team: &Team, agent: &str, source: &Source) -> Result<Vec<Document>> {
    let path = team.home.root().join(&source.path);
    match source.kind {
        Kind::Memory | Kind::Work => {
            let real = source.real.as_ref().unwrap_or(&path);
            Ok(vec![markdown(team, &path, real)?])
        }
        Kind::Conversation => turns(team, agent, &path),
        Kind::Message => Ok(Vec::from_iter(message(team, &path)?)),
    }
}

/// Returns the documents of one file as one text. Each that has a line free above it gets its date
/// there.
pub fn joined(documents: &[Document], zone: Tz) -> String {
    let dated = documents.iter().map(|document| {
        let date = document
            .date
            .shown(zone)
            .filter(|_| document.first_line > 1);
        let heading = date.map_or(String::new(), |date| format!("[{date}]\n"));
        heading + &document.text
    });
    dated.collect::<Vec<_>>().join("\n")
}

/// Reads a whole file, since a hit gives its lines' numbers. A few bad bytes are tolerated.
fn markdown(team: &Team, path: &Utf8Path, real: &Utf8Path) -> Result<Document> {
    // A command may have put a link in the file's way since it was listed.
    let file = store::open_exact(real)?;
    let changed = file.metadata()?.modified()?;
    let bytes = text::read_open(file)?;
    let text = text::decode(&bytes).or_else(|cause| {
        let text = String::from_utf8_lossy(&bytes).replace(['\0', '\r'], "");
        let unreadable = text.matches(char::REPLACEMENT_CHARACTER).count();
        if unreadable > MOST_UNREADABLE {
            Err(cause)
        } else {
            Ok(text)
        }
    })?;
    Ok(Document {
        text: team.settings.secrets.mask(text),
        first_line: 1,
        date: notes::day_of(path).map_or_else(|| Date::Changed(time_of(changed)), Date::Named),
        mark: None,
    })
}

/// A program can give a file a time that no calendar holds.
fn time_of(stamp: SystemTime) -> Time {
    let since_1970 = stamp.duration_since(UNIX_EPOCH).unwrap_or_default();
    let seconds = u32::try_from(since_1970.as_secs()).unwrap_or(u32::MAX);
    Time::from_timestamp(seconds.into(), 0).unwrap_or_default()
}

fn turns(team: &Team, agent: &str, path: &Utf8Path) -> Result<Vec<Document>> {
    // Version 0.1.0 gave a turn no time.
    let last_written = time_of(path.metadata()?.modified()?);
    let mut documents = Vec::new();
    let mut lines_before = 0;
    for turn in conversation::whole_turns(path)? {
        let text = team.settings.secrets.mask(turn.text(agent));
        let line_count = text.split('\n').count() as u32;
        // One line is kept free above each turn, for its date.
        documents.push(Document {
            text,
            first_line: lines_before + 2,
            date: Date::Said(turn.at.unwrap_or(last_written)),
            mark: turn.mark,
        });
        lines_before += 1 + line_count;
    }
    Ok(documents)
}

/// A reply in a conversation is found as its turn, and a skill's trial leaves no memory.
fn message(team: &Team, path: &Utf8Path) -> Result<Option<Document>> {
    let letter = match Inbox::of(&team.home, &Name::owner()).read(path.as_std_path()) {
        Err(Unreadable::Gone) => return Ok(None),
        read => read?,
    };
    let is_turn = letter.kind == mailbox::Kind::Result && letter.conversation.is_some();
    if is_turn || matches!(letter.method, Some(Method::Trial(_))) {
        return Ok(None);
    }
    let sent = match letter.created_at {
        Some(time) => time,
        None => time_of(path.metadata()?.modified()?),
    };
    Ok(Some(Document {
        date: Date::Said(sent),
        text: team.settings.secrets.mask(letter.body),
        first_line: 1,
        mark: letter.outside,
    }))
}
