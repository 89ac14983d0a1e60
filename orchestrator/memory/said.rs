//! What an agent and the owner have said to each other: its conversations, and its messages outside
//! them. No file tool reaches their files, so each has an *address* by which `read` opens it.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::document;
use super::source::{Kind, Source, Stamp};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{Inbox, is_named_as_from};
use crate::name::Name;
use crate::outside::Mark;
use crate::store;
use crate::team::{Agent, Team};

/// With an id after it, each of these is an address.
pub const MESSAGE: &str = "message:";
const CONVERSATION: &str = "conversation:";

/// A conversation or a message, as `read` shows it.
pub struct Record {
    pub text: String,
    /// The text of each turn, or of the message, with its mark.
    pub parts: Vec<(String, Option<Mark>)>,
}

/// Returns the path that `read` takes for a file that is searched.
pub(super) fn address(kind: Kind, path: &Utf8Path) -> String {
    let name = path.file_name().unwrap_or_default();
    let id = name.split('.').next().unwrap_or_default();
    match kind {
        Kind::Memory | Kind::Work => path.to_string(),
        Kind::Conversation => format!("{CONVERSATION}{id}"),
        Kind::Message => format!("{MESSAGE}{id}"),
    }
}

pub fn is_address(typed: &str) -> bool {
    typed.starts_with(MESSAGE) || typed.starts_with(CONVERSATION)
}

/// Reads one of an agent's own conversations or messages. There is nothing at any other address,
/// or for an agent that works for a group chat.
pub fn open(team: &Team, agent: &Agent, typed: &str) -> Result<Option<Record>> {
    if agent.is_overheard {
        return Ok(None);
    }
    let Some(source) = find(&team.home, &agent.name, &typed.replace(' ', ""))? else {
        return Ok(None);
    };
    let documents = document::read(team, agent.name.as_str(), &source)?;
    Ok((!documents.is_empty()).then(|| Record {
        text: document::joined(&documents, team.settings.timezone),
        parts: documents.into_iter().map(|it| (it.text, it.mark)).collect(),
    }))
}

fn find(home: &Home, agent: &Name, wanted: &str) -> Result<Option<Source>> {
    let is_wanted = |source: &Source| address(source.kind, &source.path) == wanted;
    if wanted.starts_with(CONVERSATION) {
        return Ok(histories(home, agent)?.into_iter().find(is_wanted));
    }
    for folder in message_folders(home)? {
        let letters = letters(home, &folder, agent)?;
        if let Some(letter) = letters.into_iter().find(is_wanted) {
            return Ok(Some(letter));
        }
    }
    Ok(None)
}

/// Lists the histories of an agent's conversations, and those that a summary has replaced.
pub(super) fn histories(home: &Home, agent: &Name) -> Result<Vec<Source>> {
    let present = home.conversations(agent);
    let mut folders = store::list(&home.versions(&present))?;
    folders.retain(|folder| folder.is_dir());
    folders.insert(0, present);
    let mut sources = Vec::new();
    for folder in &folders {
        for path in store::list(folder)? {
            if path.extension() == Some("jsonl")
                && let Ok(metadata) = path.metadata()
            {
                sources.push(Source {
                    path: home.relative(&path).to_owned(),
                    kind: Kind::Conversation,
                    real: None,
                    stamp: Stamp::of(&metadata),
                });
            }
        }
    }
    Ok(sources)
}

/// Lists the owner's inbox and then its archive, the latest month first. In that order, a letter
/// that is archived meanwhile is still found.
pub(super) fn message_folders(home: &Home) -> Result<Vec<Utf8PathBuf>> {
    let inbox = Inbox::of(home, &Name::owner());
    let mut folders = inbox.months()?;
    folders.push(inbox.folder);
    folders.reverse();
    Ok(folders)
}

/// Lists the letters from an agent that the runtime has delivered to a folder, going by their
/// names.
pub(super) fn letters(home: &Home, folder: &Utf8Path, agent: &Name) -> Result<Vec<Source>> {
    let is_wanted = |name: &str| {
        let id = name.split('.').next().unwrap_or_default();
        id.parse::<Id>().is_ok() && is_named_as_from(name, agent)
    };
    let mut sources = Vec::new();
    for entry in store::entries(folder)? {
        if let Some(name) = entry.file_name().to_str().filter(|name| is_wanted(name))
            && let Ok(metadata) = entry.metadata()
        {
            sources.push(Source {
                path: home.relative(folder).join(name),
                kind: Kind::Message,
                real: None,
                stamp: Stamp::of(&metadata),
            });
        }
    }
    Ok(sources)
}
