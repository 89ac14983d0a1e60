//! Reading and writing a file on an agent's behalf.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};

use super::bounds::{self, Access};
use super::{Action, Context, Error, TOO_LARGE_TO_SHOW};
use crate::approvals::LARGEST_SUMMARY;
use crate::config::Level;
use crate::id::Digest;
use crate::journal::{Answer, Seen};
use crate::memory::versions;
use crate::model::Outcome;
use crate::schedule::sight;
use crate::store::Staged;
use crate::{problem, store, text};

pub struct File {
    pub text: String,
    /// Whether its lines end in CR LF on disk.
    pub is_crlf: bool,
    pub saw: Seen,
}

/// Where a read would go, if it may.
pub fn readable(context: &Context<'_>, typed: &str) -> Result<Utf8PathBuf, Error> {
    bounds::allow(context.team, context.agent, Access::Read, typed)
        .inspect(|path| look(context, path))
}

/// A heartbeat notes what is at a path, be it a file, a folder or nothing.
pub fn look(context: &Context<'_>, path: &Utf8Path) {
    let home = &context.team.home;
    if context.serves_heartbeat() {
        context
            .looked
            .borrow_mut()
            .insert(home.relative(path).to_owned(), sight::of(home, path));
    }
}

pub fn load(context: &Context<'_>, typed: &str) -> Result<File, Error> {
    let path = readable(context, typed)?;
    let cant = |cause: anyhow::Error| match problem::io_kind(&cause) {
        Some(ErrorKind::NotFound) => format!("There is no file {typed}."),
        _ if path.is_dir() => format!("{typed} is a folder. Use `ls`."),
        _ => format!("Can't read {typed}: {cause:#}."),
    };
    let bytes = store::open_exact(&path)
        .map_err(anyhow::Error::from)
        .and_then(text::read_open)
        .map_err(cant)?;
    let text = text::decode(&bytes).map_err(|cause| cant(cause.into()))?;
    Ok(File {
        text,
        is_crlf: bytes.windows(2).any(|pair| pair == b"\r\n"),
        saw: seen(context, &path, &bytes),
    })
}

pub fn save(context: &Context<'_>, typed: &str, content: &str) -> Result<Answer, Error> {
    stage(context, &writable(context, typed)?, content)
}

/// What `write` or `edit` would make of a file. Only these can ask the owner, since only they can
/// show the diff.
pub struct Change {
    path: Utf8PathBuf,
    content: String,
    pub asks: bool,
}

impl Change {
    pub fn new(
        context: &Context<'_>,
        typed: &str,
        content: impl FnOnce() -> Result<String, Error>,
    ) -> Result<Self, Error> {
        let (path, level) = bounds::judge(context.team, context.agent, Access::Write, typed)?;
        Ok(Self {
            path: vetted(context, typed, path)?,
            content: content()?,
            asks: level == Level::Ask,
        })
    }

    pub fn show(&self, context: &Context<'_>) -> Result<String, Error> {
        let old = self
            .saved()?
            .map(|bytes| text::decode(&bytes).unwrap_or_else(|_| "[It is not text.]".into()));
        let path = context.team.home.relative(&self.path).as_str();
        let old = old.unwrap_or_default();
        if old.len().max(self.content.len()) > LARGEST_SUMMARY {
            return Err(TOO_LARGE_TO_SHOW.into());
        }
        Ok(format!(
            "change {path}\n{}",
            text::diff(path, &old, &self.content.replace("\r\n", "\n"))
        ))
    }

    pub fn make<'a>(self, context: &Context<'a>) -> Result<Action<'a>, Error> {
        if self.asks && context.approved.is_none() {
            return Err("The path has changed meanwhile. Call again.".into());
        }
        Ok(Action::Done(stage(context, &self.path, &self.content)?))
    }

    fn saved(&self) -> Result<Option<Vec<u8>>, Error> {
        let saved = self
            .path
            .exists()
            .then(|| text::read_bytes(&self.path))
            .transpose();
        saved.map_err(|cause| format!("Can't read it as it is now: {cause:#}.").into())
    }
}

/// Where a write would go, if it may without asking, and would undo nobody's change.
pub fn writable(context: &Context<'_>, typed: &str) -> Result<Utf8PathBuf, Error> {
    vetted(
        context,
        typed,
        bounds::allow(context.team, context.agent, Access::Write, typed)?,
    )
}

fn vetted(context: &Context<'_>, typed: &str, path: Utf8PathBuf) -> Result<Utf8PathBuf, Error> {
    let names_a_folder =
        typed.trim_end().ends_with('/') || path == context.agent.file(crate::home::WORK);
    if names_a_folder || (path.exists() && !path.is_file()) {
        return Err(format!("{typed} is a folder, or not a plain file. Name a file.").into());
    }
    // Such names are how writes are made exactly once.
    if path.extension() == Some("staged") {
        return Err("Names that end in .staged are reserved. Choose another.".into());
    }
    if let Some(saw) = context.run.saw.get(context.team.home.relative(&path))
        && text::read_bytes(&path).is_ok_and(|now| Digest::of(now) != *saw)
    {
        return Err(format!(
            "{typed} has changed since you last saw it. Read it again, then make your change."
        )
        .into());
    }
    Ok(path)
}

pub fn stage(context: &Context<'_>, path: &Utf8Path, content: &str) -> Result<Answer, Error> {
    let home = &context.team.home;
    let shown = path
        .strip_prefix(&context.agent.folder)
        .unwrap_or(home.relative(path));
    if path.iter().any(|name| name.len() > 255) || content.contains('\0') {
        return Err(format!(
            "Can't write {shown}: a name is too long, or the content holds a zero byte."
        )
        .into());
    }
    if context
        .team
        .settings
        .secrets
        .would_lose(|| text::read(path).unwrap_or_default(), content)
    {
        return Err(format!(
            "That would put a mask in place of a secret in {shown}. Use `edit`, and leave that \
             part out."
        )
        .into());
    }
    let file = Staged::write_exact(home.root(), path, context.id_for("file"), content).map_err(
        |error| {
            if problem::is_disk_full(&error) {
                Error::Machine(error)
            } else {
                format!("Can't write {shown}: {}.", error.root_cause()).into()
            }
        },
    )?;
    if context.run.start.purpose.is_quiet() {
        sight::leave_trail(home, path, content.as_bytes())?;
    }
    let kept = bounds::is_versioned(context.team, path)
        .then(|| versions::keep(home, path, context.id_for("version")));
    let files = kept
        .transpose()?
        .flatten()
        .into_iter()
        .chain([file])
        .collect();
    let outcome = Outcome::ok(format!(
        "Wrote {shown} ({}).",
        text::count(content.len(), "byte")
    ));
    Ok(Answer {
        files,
        saw: seen(context, path, content.as_bytes()),
        ..outcome.into()
    })
}

fn seen(context: &Context<'_>, path: &Utf8Path, content: &[u8]) -> Seen {
    Seen::from([(
        context.team.home.relative(path).to_owned(),
        Digest::of(content),
    )])
}
