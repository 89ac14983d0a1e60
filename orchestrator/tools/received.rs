//! Files that come to an agent: with a letter or a result, from the web, or from an MCP server.

use std::fmt;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{Context, Error, bounds, capped, space};
use crate::content::{self, Attachment, Content, convert};
use crate::home::{ATTACHMENTS, WORK};
use crate::id::{Digest, Id};
use crate::journal::Answer;
use crate::model::Outcome;
use crate::outside::Mark;
use crate::problem::{self, Misuse};
use crate::store::Staged;
use crate::team::{Agent, Team};
use crate::{marked_files, text};

const MOST_CHANGED_SHOWN: usize = 30;

/// An agent's copy of a file in its `work/`.
pub enum OwnCopy {
    /// Every agent knows it by this path.
    At(String),
    Missing {
        name: String,
        cause: String,
    },
}

impl OwnCopy {
    pub fn path(self) -> Option<String> {
        match self {
            Self::At(path) => Some(path),
            Self::Missing { .. } => None,
        }
    }
}

impl fmt::Display for OwnCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(path) => f.write_str(path),
            Self::Missing { name, cause } => write!(f, "{name}, with no copy in work/ ({cause})"),
        }
    }
}

/// Gives an agent its own copy of a file. `occasion` is the same if the step is redone.
pub fn keep_copy(
    team: &Team,
    agent: &Agent,
    occasion: Id,
    name: &str,
    bytes: &[u8],
    mark: Option<Mark>,
) -> Result<OwnCopy> {
    let missing = |cause: String| OwnCopy::Missing {
        name: name.into(),
        cause,
    };
    let home = &team.home;
    let id = occasion.child(occasion.time(), Digest::of(bytes).id());
    let folder = id.ending().to_lowercase();
    let within_work = format!("{ATTACHMENTS}/{folder}/{}", content::safe_name(name));
    let work = agent.file(WORK);
    // The owner may have made `work/` a link. Any link inside it is an agent's, and is not followed.
    let path = bounds::real(&work)
        .unwrap_or(work.clone())
        .join(&within_work);
    if let Err(Error::Model(_) | Error::Refused(_)) = space::check_room(team, &path, bytes) {
        return Ok(missing("the disk is nearly full".into()));
    }
    if let Some(mark) = mark {
        marked_files::mark(home, &path, mark)?;
    }
    let staged = Staged::write_exact(home.root(), &path, id, bytes);
    match staged.and_then(|file| file.publish(home.root())) {
        Ok(()) => Ok(OwnCopy::At(home.relative(&work).join(within_work).into())),
        Err(error) if problem::is_disk_full(&error) => Err(error),
        Err(error) => Ok(missing(error.root_cause().to_string())),
    }
}

fn copy_for(context: &Context<'_>, name: &str, bytes: &[u8]) -> Result<OwnCopy> {
    let mark = context.mark().map(|mark| Mark::new(mark.source));
    keep_copy(
        context.team,
        context.agent,
        context.id_for("copy"),
        name,
        bytes,
        mark,
    )
}

/// A file that a call has brought, as the model is shown it.
pub(super) fn shown(context: &Context<'_>, name: &str, bytes: &[u8]) -> Result<Content> {
    let Context { team, stop, .. } = context;
    let name = content::safe_name(name);
    let path = copy_for(context, &name, bytes)?;
    let mut shown = Content::from(format!("[It is saved as {path}.]"));
    shown.append(
        match convert::to_content(&team.home, &name, bytes, None, stop) {
            Ok(content) => content,
            Err(cause) if cause.is::<Misuse>() => format!("[It can't be shown: {cause}.]").into(),
            Err(error) => return Err(error),
        },
    );
    Ok(shown)
}

/// The answer to a call whose result came with these files.
pub fn with_files(
    context: &Context<'_>,
    mut outcome: Outcome,
    files: &[Attachment],
) -> Result<Answer> {
    let team = context.team;
    if !files.is_empty() {
        outcome.text += "\n\n[These files came with it. They go with your own reply, unless you \
                         `attach` others.]";
    }
    for file in files {
        let name = file.name();
        let path = match file.blob.read(&team.home) {
            Ok(bytes) => copy_for(context, &name, &bytes)?,
            Err(_) => OwnCopy::Missing {
                name,
                cause: "it has been deleted".into(),
            },
        };
        outcome.text += &format!("\n- {path}");
    }
    Ok(Answer {
        received: files.to_vec(),
        ..capped(context, outcome)?
    })
}

/// Adds the files that others have changed for a call, by paths that the asker can open.
pub fn with_changed_files(mut answer: Answer, files: Vec<Utf8PathBuf>) -> Answer {
    if !files.is_empty() {
        let listed = text::listed(&files, MOST_CHANGED_SHOWN);
        answer.outcome.text += &format!("\n\n[It changed these files: {listed}]");
    }
    Answer {
        changed_by_others: files,
        ..answer
    }
}
