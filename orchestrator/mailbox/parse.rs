//! Letters as people write them.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde_json::{Map, Value};

use super::{Kind, Letter, Priority, Status};
use crate::json::{self, NotJson};
use crate::money::Usd;
use crate::name::{self, Name};
use crate::store::V1;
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
    Io(std::io::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Json,
    Note,
}

impl Form {
    pub fn of(path: &Path) -> Self {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        // Notepad adds `.txt` to the name that was typed.
        let is_note = [".md", ".markdown", ".txt"]
            .iter()
            .any(|end| name.ends_with(end))
            && !name.ends_with(".json.txt");
        if is_note { Self::Note } else { Self::Json }
    }
}

pub(super) fn file(path: &Path, inbox: &Name) -> Result<Letter, Unreadable> {
    let not_plain = || refuse("it is a link, a folder or a pipe; put the file itself in the inbox");
    let file = match rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    ) {
        Err(Errno::LOOP | Errno::NXIO) => return Err(not_plain()),
        opened => std::fs::File::from(opened.map_err(std::io::Error::from)?),
    };
    let about = file.metadata()?;
    if !about.is_file() {
        return Err(not_plain());
    }
    bytes(&text::content(&file, about.len())?, Form::of(path), inbox)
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
        Form::Note => Ok(Letter::bare(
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
        if let Some(version) = self
            .take("v", |value| scalar(value)?.parse::<f64>().ok())
            .filter(|version| *version > 1.0)
        {
            V1::try_from(version.ceil() as u64).map_err(refuse)?;
        }
        let from = self.name("from")?.unwrap_or_else(Name::owner);
        if let Some(to) = self.name("to")?.filter(|to| to != inbox) {
            return Err(refuse(format!(
                "it is addressed to `{to}` but lies in the inbox of `{inbox}`; move it, or change \
                 `to`"
            )));
        }
        let kind = self.word(
            "kind",
            &[
                ("request", Kind::Request),
                ("notice", Kind::Notice),
                ("result", Kind::Result),
            ],
        );
        let mut letter = Letter::bare(
            kind.unwrap_or(Kind::Request),
            from,
            inbox.clone(),
            String::new(),
        );
        // Rounded to a float, two ids could become one.
        if self
            .take("id", |value| {
                value
                    .as_f64()
                    .filter(|id| value.is_f64() && id.abs() > 1e15)
            })
            .is_some()
        {
            return Err(refuse(
                "its `id` is too long for a number; put it in quotes",
            ));
        }
        letter.id = self.take("id", scalar);
        letter.created_at = self.take("created_at", |value| scalar(value)?.parse().ok());
        // A thread is always one of the runtime's ids, so it counts only beside another.
        if letter
            .id
            .as_ref()
            .is_some_and(|id| id.parse::<crate::id::Id>().is_ok())
        {
            letter.thread = self.take("thread", |value| scalar(value)?.parse().ok());
            letter.schedule = self.take("schedule", |value| {
                serde_json::from_value(value.clone()).ok()
            });
            letter.method = self.take("method", |value| serde_json::from_value(value.clone()).ok());
        }
        letter.hops = self
            .take("hops", |value| value.as_u64()?.try_into().ok())
            .unwrap_or(0);
        letter.persona = self.take("persona", scalar);
        letter.conversation = self.take("conversation", scalar);
        let priorities = [
            ("high", Priority::High),
            ("urgent", Priority::High),
            ("normal", Priority::Normal),
            ("low", Priority::Low),
        ];
        letter.priority = self.word("priority", &priorities);
        if letter.kind == Kind::Result {
            letter.in_reply_to = self.take("in_reply_to", scalar);
            letter.status = self.word("status", &[("ok", Status::Ok), ("failed", Status::Failed)]);
            letter.cost_usd = self.take("cost_usd", |value| {
                value.as_f64().filter(|cost| *cost >= 0.0).map(Usd::from)
            });
        }
        letter.body = self.into_body();
        if letter.body.is_empty() && letter.kind != Kind::Result {
            return Err(refuse("it asks for nothing; write the request in `task`"));
        }
        Ok(letter)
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
        let shown = |value: &Value| {
            Some(
                value
                    .as_str()
                    .map_or_else(|| format!("{value:#}"), |text| text.trim().to_owned()),
            )
        };
        let body = BODY_KEYS.iter().find_map(|key| self.take(key, shown));
        // In order, so that the same fields in another order are the same content.
        let mut rest = Value::from(self.0);
        rest.sort_all_objects();
        match body {
            _ if rest.as_object().is_some_and(Map::is_empty) => body.unwrap_or_default(),
            Some(body) => format!("{body}\n\nOther fields of the letter:\n{rest:#}"),
            None => format!("{rest:#}"),
        }
    }
}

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

impl From<std::io::Error> for Unreadable {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::Gone,
            ErrorKind::PermissionDenied => {
                refuse("this user may not read it; change its owner or its mode")
            }
            _ => Self::Io(error),
        }
    }
}
