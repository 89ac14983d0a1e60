//! Reading and writing a file on an agent's behalf.

use std::io::ErrorKind;
use std::ops::{Range, RangeInclusive};

use camino::{Utf8Path, Utf8PathBuf};

use super::bounds::{self, Access};
use super::{Context, Error, space};
use crate::content::{self, Content, Format, convert};
use crate::id::Digest;
use crate::journal::{Answer, Seen};
use crate::marked_files::{self, MarkedFiles};
use crate::memory::passage::Passage;
use crate::memory::versions;
use crate::model::Outcome;
use crate::problem::Misuse;
use crate::schedule::appearance;
use crate::store::Staged;
use crate::{changes, home, problem, store, text};

const LONGEST_NAME: usize = 255;
pub const HOLDS_A_ZERO: &str = "That can't be written: the content holds a zero byte.";

pub struct TextFile {
    /// The content, with plain line feeds.
    pub text: String,
    bytes: Vec<u8>,
    pub saw: Seen,
}

impl TextFile {
    /// The file's bytes with `new` in place of a passage of its text, and no other change.
    pub fn spliced(&self, passage: Range<usize>, new: &str) -> Result<Vec<u8>, Error> {
        text::spliced(&self.bytes, passage, new)
            .map_err(|cause| format!("Can't change the file: {cause}.").into())
    }
}

/// The real path that `typed` leads to, if the agent may read there.
pub fn readable(context: &Context<'_>, typed: &str) -> Result<Utf8PathBuf, Error> {
    let path = bounds::allow(context.team, context.agent, Access::Read, typed)?;
    look(context, &path);
    Ok(path)
}

/// In a heartbeat, notes what is at a path, be it a file, a folder or nothing. The next heartbeat
/// is skipped if none of that has changed.
pub fn look(context: &Context<'_>, path: &Utf8Path) {
    let home = &context.team.home;
    if context.serves_heartbeat() {
        context
            .looked
            .borrow_mut()
            .insert(home.relative(path).to_owned(), appearance::of(home, path));
    }
}

/// The real path and the bytes of a file that the agent may read.
pub fn load_bytes(context: &Context<'_>, typed: &str) -> Result<(Utf8PathBuf, Vec<u8>), Error> {
    let path = readable(context, typed)?;
    let explain = |cause: anyhow::Error| match problem::io_kind(&cause) {
        Some(ErrorKind::NotFound) => format!("There is no file {typed}."),
        _ if path.is_dir() => format!("{typed} is a folder. Use `ls`."),
        _ => format!("Can't read {typed}: {cause:#}."),
    };
    let bytes = store::open_exact(&path)
        .map_err(anyhow::Error::from)
        .and_then(content::read_file)
        .map_err(explain)?;
    // The mark is looked up after the reading, since a file is marked before it is written.
    context.take_in_file(
        &path,
        text::head(str::from_utf8(&bytes).unwrap_or_default(), text::LARGEST),
    )?;
    Ok((path, bytes))
}

/// A text file that the agent may read.
pub fn load(context: &Context<'_>, typed: &str) -> Result<TextFile, Error> {
    let (path, bytes) = load_bytes(context, typed)?;
    as_text(context, typed, &path, bytes)
}

/// A file of any kind as a model is shown it, and what the run has then seen. `pages` are those of
/// a PDF that are to be shown as pictures.
pub fn view(
    context: &Context<'_>,
    typed: &str,
    pages: Option<RangeInclusive<usize>>,
) -> Result<(Content, Seen), Error> {
    let (path, bytes) = load_bytes(context, typed)?;
    let format = Format::of(&bytes);
    if matches!(format, Format::Text | Format::Other(None)) && bytes.len() <= text::LARGEST {
        let file = as_text(context, typed, &path, bytes)?;
        return Ok((file.text.into(), file.saw));
    }
    match convert::to_content(&context.team.home, typed, &bytes, pages, context.stop) {
        Ok(mut content) => {
            // Whoever has a document may not have written it.
            if matches!(format, Format::Pdf | Format::Office(_)) {
                // The addresses in a marked one count only as far as its own mark lists them.
                let is_marked = MarkedFiles::read(context.team)?.mark_of(&path).is_some();
                let given = if is_marked { "" } else { &content.text };
                context.take_in_reply(&format!("the document {typed}"), given, "");
                content.text = text::outside(typed, &content.text);
            }
            Ok((content, Seen::new()))
        }
        Err(cause) if cause.is::<Misuse>() => Err(format!("Can't read {typed}: {cause}.").into()),
        Err(error) => Err(Error::Machine(error)),
    }
}

fn as_text(
    context: &Context<'_>,
    typed: &str,
    path: &Utf8Path,
    bytes: Vec<u8>,
) -> Result<TextFile, Error> {
    if bytes.len() > text::LARGEST {
        return Err(format!("Can't read {typed}: it is over 4 MiB; split it.").into());
    }
    Ok(TextFile {
        text: text::decode(&bytes).map_err(|cause| format!("Can't read {typed}: {cause}."))?,
        saw: seen(context, path, &bytes),
        bytes,
    })
}

/// Stages a file that the agent may write without asking.
pub fn save(context: &Context<'_>, typed: &str, content: &str) -> Result<Answer, Error> {
    stage(context, &writable(context, typed)?, content)
}

/// The real path that `typed` leads to, if the agent may write there without asking.
pub fn writable(context: &Context<'_>, typed: &str) -> Result<Utf8PathBuf, Error> {
    let path = bounds::allow(context.team, context.agent, Access::Write, typed)?;
    check_target(context, typed, &path)?;
    Ok(path)
}

/// Checks that a path can hold a plain file, and that writing it would undo nobody's change.
pub fn check_target(context: &Context<'_>, typed: &str, path: &Utf8Path) -> Result<(), Error> {
    let names_a_folder = typed.trim_end().ends_with('/') || path == context.agent.file(home::WORK);
    if names_a_folder || (path.exists() && !path.is_file()) {
        return Err(format!("{typed} is a folder, or not a plain file. Name a file.").into());
    }
    // Staged files have such names until they are published.
    if path.extension() == Some("staged") {
        return Err("Names that end in .staged are reserved. Choose another.".into());
    }
    if let Some(saw) = last_seen(context, path)
        && text::read_bytes(path).is_ok_and(|now| Digest::of(now) != saw)
    {
        return Err(format!(
            "{typed} has changed since you last saw it. Read it again, then make your change."
        )
        .into());
    }
    Ok(())
}

/// The digest of the file at a real path, as the run last saw it.
pub fn last_seen(context: &Context<'_>, path: &Utf8Path) -> Option<Digest> {
    let seen_as = |name: &Utf8Path| {
        context
            .run
            .saw
            .get(context.team.home.relative(name))
            .copied()
    };
    // The prompt knows MEMORY.md by that name, also if it is a link.
    let memory = context.agent.file(home::MEMORY);
    let is_memory = bounds::real(&memory).as_deref() == Some(path);
    seen_as(path).or(seen_as(&memory).filter(|_| is_memory))
}

/// Stages a file at a real path, which the caller has checked.
pub fn stage(
    context: &Context<'_>,
    path: &Utf8Path,
    content: impl AsRef<[u8]>,
) -> Result<Answer, Error> {
    let content = content.as_ref();
    let Context { team, agent, .. } = context;
    let home = &team.home;
    let own_folder = agent.workplace.as_ref().unwrap_or(&agent.folder);
    let shown = path.strip_prefix(own_folder).unwrap_or(home.relative(path));
    if path.iter().any(|name| name.len() > LONGEST_NAME) {
        return Err(format!("Can't write {shown}: a name is too long.").into());
    }
    let new_text = text::decode(content).map_err(|_| HOLDS_A_ZERO)?;
    let old_text = || text::read(path).unwrap_or_default();
    if team.settings.secrets.would_lose(old_text, &new_text) {
        return Err(format!(
            "That would put a mask in place of a secret in {shown}. Use `edit`, and leave that \
             part out."
        )
        .into());
    }
    space::check_room(team, path, content)?;
    let changes = if is_undoable(context, path) {
        changes::Change::of_writing(team, path, content)?
    } else {
        Vec::new()
    };
    if bounds::is_in_prompts(team, path) {
        if context.mark_against_prompts().is_some() && !context.is_approved() {
            let passage = Passage::between(home.relative(path).into(), &old_text(), &new_text);
            return Ok(propose_instead(passage, shown));
        }
    } else if let Some(mark) = context.mark() {
        marked_files::mark(home, path, mark.for_text(&new_text))?;
    }
    let file = match Staged::write_exact(home.root(), path, context.id_for("file"), content) {
        Ok(file) => file,
        Err(error) if problem::is_disk_full(&error) => return Err(Error::Machine(error)),
        Err(error) => return Err(format!("Can't write {shown}: {}.", error.root_cause()).into()),
    };
    if context.run.start.purpose.is_quiet() {
        appearance::leave_trail(home, path, content)?;
    }
    let mut files = Vec::new();
    if bounds::is_versioned(team, path) {
        files.extend(versions::keep(home, path, context.id_for("version"))?);
    }
    files.push(file);
    let outcome = Outcome::ok(format!(
        "Wrote {shown} ({}).",
        text::count(content.len(), "byte")
    ));
    Ok(Answer {
        files,
        changes,
        saw: seen(context, path, content),
        ..outcome.into()
    })
}

/// The answer to a marked run that would change a file of the prompts.
fn propose_instead(passage: Passage, shown: &Utf8Path) -> Answer {
    let outcome = Outcome::ok(format!(
        "You have read outside text, so {shown} stays as it is for now. The change goes to the \
         owner as a proposal when you finish. Don't make it again."
    ));
    Answer {
        proposed: Some(passage),
        ..outcome.into()
    }
}

/// Whether `undo` covers a write to this path. It leaves out the files of a prompt, which have
/// versions of their own, and what only the runtime or a trial writes.
fn is_undoable(context: &Context<'_>, path: &Utf8Path) -> bool {
    let Context { team, agent, .. } = context;
    let overflow = bounds::real(&agent.file(home::WORK).join(home::OVERFLOW));
    bounds::is_workplace(team, path)
        && !agent.is_stand_in
        && !overflow.is_some_and(|folder| path.starts_with(folder))
}

fn seen(context: &Context<'_>, path: &Utf8Path, content: &[u8]) -> Seen {
    Seen::from([(
        context.team.home.relative(path).to_owned(),
        Digest::of(content),
    )])
}
