//! The files of a new agent.

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::USUAL_EMOJI;
use crate::home::{self, Home};
use crate::name::Name;
use crate::store::Leftover;
use crate::text;

const FIRST_CONVERSATION: &str = "\
# First conversation

You are new. Find out who you are to be, one or two questions at a time:

1. What are you for, and what would a good week of your work look like?
2. What may you do freely, what should you ask about, and what must you never do?
3. What should you know about the owner that shared/global/USER.md doesn't say yet?

Then write your IDENTITY.md and SOUL.md, in their words where you can, and add what you learnt to \
USER.md.
";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewAgent {
    pub name: Name,
    pub role: Option<String>,
    pub emoji: Option<String>,
    pub soul: Option<String>,
    pub manual: Option<String>,
}

impl NewAgent {
    pub fn folder(&self, home: &Home) -> Utf8PathBuf {
        home::any_case(&home.agents(), self.name.as_str())
    }

    pub fn files(&self, home: &Home) -> Result<Vec<(Utf8PathBuf, String)>> {
        let name = &self.name;
        let folder = self.folder(home);
        ensure!(
            !name.is_reserved(),
            "the name `{name}` is reserved; choose another"
        );
        ensure!(
            Leftover::named(name.as_str()).is_none(),
            "`{name}` is how a backup or a conflict copy is named; choose another"
        );
        ensure!(
            !folder.exists(),
            "{} exists already; edit its files, or choose another name",
            home.relative(&folder)
        );
        let role = text::gist(self.role.as_deref().unwrap_or_default(), 200);
        let emoji = text::gist(self.emoji.as_deref().unwrap_or(USUAL_EMOJI), 16);
        let identity = format!(
            "# {name}\n\n\
             - **Name:** {name}\n\
             - **Role:** {role}\n\
             - **Manner:** Plain and brief\n\
             - **Emoji:** {emoji}\n"
        );
        let soul = text_or_hint(
            self.soul.as_deref(),
            "Soul",
            "Its mission and principles: what it does freely, asks about, and never does.",
        );
        let manual = text_or_hint(
            self.manual.as_deref(),
            "Manual",
            "How it works: its pipelines, its personas, and whom it hands what.",
        );
        let heartbeat = text_or_hint(None, "Heartbeat", "What it checks when nobody has asked.");
        let mut files = vec![
            (folder.join(home::IDENTITY), identity),
            (folder.join(home::SOUL), soul),
            (folder.join(home::MANUAL), manual),
            (folder.join(home::MEMORY), "# Memory\n".into()),
            (folder.join(home::HEARTBEAT), heartbeat),
        ];
        if self.soul.is_none() {
            files.push((folder.join(home::BOOTSTRAP), FIRST_CONVERSATION.into()));
        }
        Ok(files)
    }
}

/// The text that was given, or else a title with a hint of what to write under it.
fn text_or_hint(text: Option<&str>, title: &str, hint: &str) -> String {
    match text {
        Some(text) => format!("{}\n", text.trim()),
        None => format!("# {title}\n\n<!-- {hint} -->\n"),
    }
}
