//! Letters as people write them.

mod fields;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde_json::Value;

use super::files::name_of;
use super::gather::{Ungathered, dropped_name};
use super::letter::{Kind, Letter};
use crate::content::Format;
use crate::json::{self, NotJson};
use crate::name::Name;
use crate::text::{self, NotText};

/// How long a note must stand still before it is taken, since nothing in it shows that it is whole.
pub const NOTE_SETTLES: Duration = Duration::from_secs(1);
/// How long a file that stops short may take to be finished.
pub const WRITER_HAS: Duration = Duration::from_secs(30);

const NOTE_ENDINGS: [&str; 3] = [".md", ".markdown", ".txt"];
const DATA_ENDINGS: [&str; 3] = [".csv", ".tsv", ".log"];
/// How the media types of pictures, recordings and documents start.
const MEDIA_TYPES: [&str; 5] = [
    "image/",
    "audio/",
    "video/",
    "application/pdf",
    "application/vnd.open",
];

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// It may still be being written.
    #[error("{0}")]
    Unfinished(String),
    #[error("{0}")]
    Refused(String),
    #[error("it has gone")]
    Gone,
    /// The machine is at fault, not the letter.
    #[error("{0}")]
    Io(io::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Json,
    Note,
    /// It is no letter, but what a request is about.
    Attachment,
}

impl Form {
    pub fn of(path: &Path) -> Self {
        let name = name_of(path).to_lowercase();
        let ends_in = |endings: &[&str]| endings.iter().any(|end| name.ends_with(end));
        let is_media = mime_guess::from_path(path)
            .iter_raw()
            .any(|guess| MEDIA_TYPES.iter().any(|start| guess.starts_with(start)));
        // Notepad adds `.txt` to the name that was typed.
        if ends_in(&NOTE_ENDINGS) && !name.ends_with(".json.txt") {
            Self::Note
        } else if ends_in(&DATA_ENDINGS) || is_media {
            Self::Attachment
        } else {
            Self::Json
        }
    }
}

pub(super) fn file(path: &Path, inbox: &Name) -> Result<Letter, Unreadable> {
    let not_plain = || refuse("it is a link, a folder or a pipe; put the file itself in the inbox");
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::LOOP | Errno::NXIO) => return Err(not_plain()),
        opened => File::from(opened.map_err(io::Error::from)?),
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(not_plain());
    }
    let content = text::content(&file, metadata.len())?;
    let form = Form::of(path);
    let may_be_text = matches!(Format::of(&content), Format::Text | Format::Other(None));
    if content.is_empty() || (may_be_text && form != Form::Attachment) {
        return bytes(&content, form, inbox);
    }
    let body = format!("See to this file: {}", dropped_name(path));
    Ok(Letter {
        ungathered: vec![Ungathered::Itself],
        ..Letter::bare(Kind::Request, Name::owner(), inbox.clone(), body)
    })
}

pub fn bytes(content: &[u8], form: Form, inbox: &Name) -> Result<Letter, Unreadable> {
    if content.len() > text::LARGEST {
        return Err(refuse(
            "it is over 4 MiB; put the bulk in a file in the agent's work/ folder, and name that \
             file",
        ));
    }
    let text = text::decode(content)?;
    if text.trim().is_empty() {
        return Err(Unreadable::Unfinished("it is empty".into()));
    }
    match form {
        Form::Note | Form::Attachment => Ok(Letter::bare(
            Kind::Request,
            Name::owner(),
            inbox.clone(),
            text.trim().to_owned(),
        )),
        Form::Json => match json::parse(&text)? {
            Value::Object(object) => fields::letter(object, inbox),
            _ => Err(refuse(
                "it is not a JSON object; write one letter to a file, like {\"task\": \"…\"}",
            )),
        },
    }
}

fn refuse(cause: impl Into<String>) -> Unreadable {
    Unreadable::Refused(cause.into())
}

impl From<NotText> for Unreadable {
    fn from(cause: NotText) -> Self {
        match cause {
            NotText::StopsShort => Self::Unfinished(cause.to_string()),
            NotText::OtherEncoding => Self::Refused(cause.to_string()),
        }
    }
}

impl From<NotJson> for Unreadable {
    fn from(cause: NotJson) -> Self {
        match cause {
            NotJson::StopsShort { .. } => Self::Unfinished(cause.to_string()),
            NotJson::Syntax(_) => refuse(format!(
                "{cause}. To send plain text, name the file .md or .txt"
            )),
            NotJson::Refused(_) => refuse(cause.to_string()),
        }
    }
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::Gone,
            ErrorKind::PermissionDenied => {
                refuse("this user may not read it; change its owner or its mode")
            }
            _ => Self::Io(error),
        }
    }
}
