//! Letters as people write them.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use super::gather::{Ungathered, dropped_name};
use crate::content::{Attachment, Format};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::files::name_of;
use super::letter::{Kind, Letter, Priority, Status};
use crate::id::Id;
use crate::json::{self, NotJson};
use crate::money::Usd;
use crate::name::{self, Name};
use crate::outside::Mark;
use crate::store::{V1, V1Or2};
use crate::text::{self, NotText};

/// How long a note must stand still before it is taken, since nothing in it shows that it is whole.
pub const NOTE_SETTLES: Duration = Duration::from_secs(1);
/// How long a file that stops short may take to be finished.
pub const WRITER_HAS: Duration = Duration::from_secs(30);

const BODY_KEYS: [&str; 8] = [
    "body",
    "task",
    "text",
    "message",
    "prompt",
    "request",
    "content",
    "instructions",
];

const KINDS: &[(&str, Kind)] = &[
    ("request", Kind::Request),
    ("notice", Kind::Notice),
    ("result", Kind::Result),
];
const PRIORITIES: &[(&str, Priority)] = &[
    ("high", Priority::High),
    ("urgent", Priority::High),
    ("normal", Priority::Normal),
    ("low", Priority::Low),
];
const STATUSES: &[(&str, Status)] = &[("ok", Status::Ok), ("failed", Status::Failed)];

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
        // Notepad adds `.txt` to the name that was typed.
        let is_note = [".md", ".markdown", ".txt"]
            .iter()
            .any(|end| name.ends_with(end))
            && !name.ends_with(".json.txt");
        let is_data = [".csv", ".tsv", ".log"]
            .iter()
            .any(|end| name.ends_with(end));
        let is_media = mime_guess::from_path(path).iter_raw().any(|media_type| {
            [
                "image/",
                "audio/",
                "video/",
                "application/pdf",
                "application/vnd.open",
            ]
            .iter()
            .any(|start| media_type.starts_with(start))
        });
        if is_note {
            Self::Note
        } else if is_data || is_media {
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
            Value::Object(object) => Fields(object).into_letter(inbox),
            _ => Err(refuse(
                "it is not a JSON object; write one letter to a file, like {\"task\": \"…\"}",
            )),
        },
    }
}

/// The fields that have not been understood yet. Whatever is left at the end goes to the model.
struct Fields(Map<String, Value>);

impl Fields {
    fn into_letter(mut self, inbox: &Name) -> Result<Letter, Unreadable> {
        self.check_version()?;
        let from = self.name("from")?.unwrap_or_else(Name::owner);
        if let Some(to) = self.name("to")?.filter(|to| to != inbox) {
            return Err(refuse(format!(
                "it is addressed to `{to}` but lies in the inbox of `{inbox}`; move it, or change \
                 `to`"
            )));
        }
        let kind = self.word("kind", KINDS).unwrap_or(Kind::Request);
        let mut letter = Letter::bare(kind, from, inbox.clone(), String::new());
        letter.id = self.id()?;
        letter.created_at = self.parsed("created_at");
        // A thread is always one of the runtime's ids, so it counts only beside another.
        let has_runtimes_id = letter
            .id
            .as_ref()
            .is_some_and(|id| id.parse::<Id>().is_ok());
        if has_runtimes_id {
            letter.thread = self.parsed("thread");
            letter.schedule = self.decoded("schedule");
            letter.method = self.decoded("method");
            letter.group = self.decoded("group").unwrap_or(false);
            letter.retries = self.parsed("retries");
            letter.repo = self.decoded("repo");
            if kind != Kind::Request {
                letter.files = self.decoded("files").unwrap_or_default();
            }
        }
        letter.hops = self
            .take("hops", |value| value.as_u64()?.try_into().ok())
            .unwrap_or(0);
        letter.persona = self.take("persona", scalar);
        letter.conversation = self.take("conversation", scalar);
        letter.priority = self.word("priority", PRIORITIES);
        if letter.kind == Kind::Result {
            letter.in_reply_to = self.take("in_reply_to", scalar);
            letter.status = self.word("status", STATUSES);
            letter.joined = self.parsed("joined");
            letter.cost_usd = self.take("cost_usd", |value| {
                value.as_f64().filter(|cost| *cost >= 0.0).map(Usd::from)
            });
        }
        self.take_attachments(&mut letter)?;
        let outside = self.take("outside", |value| Some(value.clone()));
        letter.body = self.into_body();
        let mark = outside.and_then(|value| mark_of(value, &letter.body));
        letter = letter.marked(mark.as_ref());
        let has_files = !letter.attachments.is_empty() || !letter.ungathered.is_empty();
        if letter.body.is_empty() && has_files && letter.kind != Kind::Result {
            letter.body = Letter::ONLY_FILES.into();
        }
        if letter.body.is_empty() && letter.kind != Kind::Result {
            return Err(refuse("it asks for nothing; write the request in `task`"));
        }
        Ok(letter)
    }

    /// Each is a path, or a file in the store as the runtime writes it. A field of this name that
    /// holds anything else goes to the model.
    fn take_attachments(&mut self, letter: &mut Letter) -> Result<(), Unreadable> {
        let is_file = |item: &Value| item.is_string() || item["path"].is_string();
        let read = |value: &Value| match value {
            Value::Array(items) => items.iter().all(is_file).then(|| items.clone()),
            one => is_file(one).then(|| vec![one.clone()]),
        };
        let items = self
            .take("attachments", read)
            .or_else(|| self.take("attachment", read))
            .unwrap_or_default();
        Attachment::check_count(items.len()).map_err(|cause| refuse(cause.to_string()))?;
        for item in items {
            match Attachment::deserialize(&item) {
                Ok(stored) => letter.attachments.push(stored),
                Err(_) => {
                    let typed = scalar(item.get("path").unwrap_or(&item));
                    letter.ungathered.extend(typed.map(Ungathered::Path));
                }
            }
        }
        Ok(())
    }

    fn check_version(&mut self) -> Result<(), Unreadable> {
        if let Some(version) = self.parsed::<f64>("v")
            && version > 1.0
        {
            let version = version.ceil() as u64;
            // Format 2 adds only these fields. With neither, it is not one that this release knows.
            if ["outside", "group"]
                .iter()
                .any(|key| self.0.contains_key(*key))
            {
                V1Or2::try_from(version).map_err(refuse)?;
            } else {
                V1::try_from(version).map_err(refuse)?;
            }
        }
        Ok(())
    }

    fn id(&mut self) -> Result<Option<String>, Unreadable> {
        // Two long numbers could be rounded to one float, and then be taken for the same id.
        let rounded = |value: &Value| {
            value
                .as_f64()
                .filter(|id| value.is_f64() && id.abs() > 1e15)
        };
        if self.take("id", rounded).is_some() {
            return Err(refuse(
                "its `id` is too long for a number; put it in quotes",
            ));
        }
        Ok(self.take("id", scalar))
    }

    /// Removes a field, in any letter case, if it is blank or `read` understands it.
    fn take<T>(&mut self, key: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let (found, value) = self
            .0
            .iter()
            .find(|(found, _)| found.trim().eq_ignore_ascii_case(key))?;
        let is_blank = value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
        let understood = if is_blank { None } else { Some(read(value)?) };
        self.0.shift_remove(&found.clone());
        understood
    }

    fn parsed<T: FromStr>(&mut self, key: &str) -> Option<T> {
        self.take(key, |value| scalar(value)?.parse().ok())
    }

    fn decoded<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        self.take(key, |value| serde_json::from_value(value.clone()).ok())
    }

    fn word<T: Copy>(&mut self, key: &str, meanings: &[(&str, T)]) -> Option<T> {
        self.take(key, |value| {
            let typed = name::fold(value.as_str()?);
            meanings
                .iter()
                .find(|(word, _)| *word == typed)
                .map(|(_, meaning)| *meaning)
        })
    }

    fn name(&mut self, key: &str) -> Result<Option<Name>, Unreadable> {
        let Some(value) = self.take(key, |value| Some(value.clone())) else {
            return Ok(None);
        };
        let typed =
            scalar(&value).ok_or_else(|| refuse(format!("`{key}` must be one name, in quotes")))?;
        typed
            .parse()
            .map(Some)
            .map_err(|bad| refuse(format!("in `{key}`, {bad}")))
    }

    fn into_body(mut self) -> String {
        let shown = |value: &Value| match value {
            Value::String(text) => Some(text.trim().to_owned()),
            other => Some(format!("{other:#}")),
        };
        let body = BODY_KEYS.iter().find_map(|key| self.take(key, shown));
        if self.0.is_empty() {
            return body.unwrap_or_default();
        }
        // The rest is sorted, so that the same fields in another order are the same content.
        let mut rest = Value::from(self.0);
        rest.sort_all_objects();
        match body {
            Some(body) => format!("{body}\n\nOther fields of the letter:\n{rest:#}"),
            None => format!("{rest:#}"),
        }
    }
}

/// The runtime writes a whole mark. A script names the source, or only says `true`.
fn mark_of(value: Value, body: &str) -> Option<Mark> {
    let source = match &value {
        Value::Bool(false) => return None,
        Value::String(source) => source,
        _ => "a letter that says so",
    };
    Some(Mark::deserialize(&value).unwrap_or_else(|_| Mark::with_links_of(source, body)))
}

/// A string or a number, as text.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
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
