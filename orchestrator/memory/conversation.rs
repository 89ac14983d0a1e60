//! The history that letters with the same `conversation` share.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::versions;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::mailbox::{Kind, Letter};
use crate::name::{self, Name};
use crate::store::{Appended, Staged, V1};
use crate::text;

/// The letter that starts afresh.
pub const NEW: &str = "/new";
/// Beyond either of these, a history is summed up.
const MOST_MESSAGES: usize = 40;
const LARGEST: usize = 32 << 10;
const MESSAGES_SUMMED_UP: usize = 15;
const LONGEST_MESSAGE: usize = 8 << 10;

#[derive(Serialize, Deserialize)]
struct Line {
    v: V1,
    run: Id,
    #[serde(flatten)]
    said: Said,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Said {
    Summary {
        text: String,
    },
    Turn {
        from: Name,
        request: String,
        reply: String,
    },
}

pub struct Conversation<'a> {
    home: &'a Home,
    path: Utf8PathBuf,
}

#[derive(Default)]
pub struct Messages(Vec<Said>);

impl<'a> Conversation<'a> {
    pub fn of(home: &'a Home, letter: &Letter) -> Option<Self> {
        let name = letter
            .conversation
            .as_ref()
            .filter(|_| letter.kind == Kind::Request && letter.persona.is_none())?;
        Some(Self::named(home, &letter.to, name))
    }

    pub fn named(home: &'a Home, agent: &Name, name: &str) -> Self {
        Self {
            home,
            path: home.conversation(agent, Digest::of(name::fold(name)).id()),
        }
    }

    /// Each with the run that wrote it. A line that a power cut tore is passed over, since recovery
    /// adds it again.
    pub fn lines(&self) -> Result<Vec<(Id, Said)>> {
        let text = if self.path.exists() {
            text::read_lossy(&self.path)?
        } else {
            String::new()
        };
        let lines = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Line>(line).ok());
        Ok(lines.map(|line| (line.run, line.said)).collect())
    }

    pub fn messages(&self) -> Result<Messages> {
        Ok(Messages(
            self.lines()?.into_iter().map(|(_, said)| said).collect(),
        ))
    }

    pub fn turn(&self, run: Id, from: Name, request: &str, reply: &str) -> Result<Appended> {
        let cut = |text: &str| match text::head(text, LONGEST_MESSAGE) {
            start if start.len() < text.len() => {
                format!("{start}\n[Cut at 8 KiB of {} bytes.]", text.len())
            }
            whole => whole.to_owned(),
        };
        let text = line(
            run,
            Said::Turn {
                from,
                request: cut(request),
                reply: cut(reply),
            },
        )?;
        Ok(Appended {
            target: self.home.relative(&self.path).to_owned(),
            text,
            is_vital: true,
        })
    }

    /// Stages a new history, and a copy of the old.
    pub fn restart(&self, id: Id, kept: &Messages) -> Result<Vec<Staged>> {
        let text = kept
            .0
            .iter()
            .map(|said| line(id, said.clone()))
            .collect::<Result<String>>()?;
        let new = Staged::write(self.home.root(), &self.path, id, text)?;
        Ok(versions::keep(self.home, &self.path, id)?
            .into_iter()
            .chain([new])
            .collect())
    }
}

impl Messages {
    pub fn is_empty(&self) -> bool {
        self.all().is_empty()
    }

    pub fn is_too_long(&self) -> bool {
        let all = self.all();
        all.len() > MOST_MESSAGES || all.concat().len() > LARGEST
    }

    pub fn to_sum_up(&self) -> String {
        self.text_from(self.all().len().saturating_sub(MESSAGES_SUMMED_UP))
    }

    /// The latest that fit, if there are any.
    pub fn shown(&self) -> Option<String> {
        let all = self.all();
        let size_from = |first: usize| all[first..].iter().map(String::len).sum::<usize>();
        let first = (all.len().saturating_sub(MOST_MESSAGES)..all.len())
            .find(|first| size_from(*first) <= LARGEST);
        Some(self.text_from(first.unwrap_or(0))).filter(|text| !text.is_empty())
    }

    /// What is left of them after a summary: that, and the last exchange, which the next letter may
    /// well refer to.
    pub fn after(&self, summary: &str) -> Self {
        let text = match self.all().len().saturating_sub(MESSAGES_SUMMED_UP) {
            0 => summary.into(),
            lost => format!(
                "{summary} [This leaves out {}. Your notes have their gist.]",
                text::count(lost, "earlier message")
            ),
        };
        Self(
            [Said::Summary { text }]
                .into_iter()
                .chain(self.0.last().cloned())
                .collect(),
        )
    }

    /// Each as a model is shown it.
    fn all(&self) -> Vec<String> {
        let both = |said: &Said| {
            let Said::Turn {
                from,
                request,
                reply,
            } = said
            else {
                return None;
            };
            let who = if from.is_owner() {
                "The owner"
            } else {
                from.as_str()
            };
            Some([format!("{who}: {request}"), format!("You: {reply}")])
        };
        self.0.iter().filter_map(both).flatten().collect()
    }

    fn text_from(&self, first: usize) -> String {
        let summary = if let Some(Said::Summary { text }) = self.0.first() {
            Some(format!("Earlier, in short: {text}"))
        } else {
            None
        };
        let left_out = (first > 0)
            .then(|| format!("[{} are left out.]", text::count(first, "earlier message")));
        summary
            .into_iter()
            .chain(left_out)
            .chain(self.all().split_off(first))
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

pub fn is_new(letter: &Letter) -> bool {
    letter.conversation.is_some() && letter.body.eq_ignore_ascii_case(NEW)
}

fn line(run: Id, said: Said) -> Result<String> {
    Ok(serde_json::to_string(&Line { v: V1, run, said })? + "\n")
}
