//! From the fields of a JSON object to a letter. Any field may be missing, or of another type.

use std::str::FromStr;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Unreadable, refuse};
use crate::content::Attachment;
use crate::id::Id;
use crate::mailbox::gather::Ungathered;
use crate::mailbox::letter::{Kind, Letter, Priority, Status};
use crate::money::Usd;
use crate::name::{self, Name};
use crate::outside::Mark;
use crate::store::{V1, V1Or2};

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

pub(super) fn letter(object: Map<String, Value>, inbox: &Name) -> Result<Letter, Unreadable> {
    Fields(object).into_letter(inbox)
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
            self.take_runtimes_fields(&mut letter);
        }
        letter.hops = self
            .take("hops", |value| value.as_u64()?.try_into().ok())
            .unwrap_or(0);
        letter.persona = self.take("persona", scalar);
        letter.conversation = self.take("conversation", scalar);
        letter.priority = self.word("priority", PRIORITIES);
        if kind == Kind::Result {
            self.take_results_fields(&mut letter);
        }
        self.take_attachments(&mut letter)?;
        let outside = self.take("outside", |value| Some(value.clone()));
        letter.body = self.into_body();
        let mark = outside.and_then(|value| mark_of(value, &letter.body));
        letter = letter.marked(mark.as_ref());
        if letter.body.is_empty() && kind != Kind::Result {
            if letter.attachments.is_empty() && letter.ungathered.is_empty() {
                return Err(refuse("it asks for nothing; write the request in `task`"));
            }
            letter.body = Letter::ONLY_FILES.into();
        }
        Ok(letter)
    }

    fn take_runtimes_fields(&mut self, letter: &mut Letter) {
        letter.thread = self.parsed("thread");
        letter.schedule = self.decoded("schedule");
        letter.method = self.decoded("method");
        letter.group = self.decoded("group").unwrap_or(false);
        letter.retries = self.parsed("retries");
        letter.repo = self.decoded("repo");
        if letter.kind != Kind::Request {
            letter.files = self.decoded("files").unwrap_or_default();
        }
    }

    fn take_results_fields(&mut self, letter: &mut Letter) {
        letter.in_reply_to = self.take("in_reply_to", scalar);
        letter.status = self.word("status", STATUSES);
        letter.joined = self.parsed("joined");
        letter.cost_usd = self.take("cost_usd", |value| {
            value.as_f64().filter(|cost| *cost >= 0.0).map(Usd::from)
        });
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
