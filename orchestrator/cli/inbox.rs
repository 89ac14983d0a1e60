//! `inbox`: reading letters, and putting them away.

use anyhow::{Result, bail};
use serde::Serialize;

use super::Went;
use super::out::{self, Out};
use crate::clock;
use crate::mailbox::{Inbox, Kind, Letter, Status, Unreadable};
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::team::Team;
use crate::text::count;

#[derive(Serialize)]
pub struct Item {
    path: String,
    #[serde(flatten)]
    letter: Option<Letter>,
    /// Why the file can't be read as a letter.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

pub struct Letters {
    inbox: Inbox,
    pub items: Vec<Item>,
    /// Those that need nothing but reading.
    read: Vec<std::path::PathBuf>,
}

pub fn run(team: &Team, name: &Name, ack: bool, out: Out) -> Result<Went> {
    let inbox = Inbox::of(&team.home, name);
    if team.agent(name).is_some() && ack {
        bail!(Misuse(format!(
            "the letters in the inbox of {name} are its work; to withdraw one, use `orchestrator cancel ID`"
        )));
    } else if team.agent(name).is_none() && !name.is_owner() && !inbox.folder.exists() {
        let (inboxes, agents) = (Inbox::all(&team.home)?, team.agents.iter().map(|agent| agent.name.as_str()));
        bail!(Misuse(name::unknown(
            "inbox",
            name.as_str(),
            inboxes.iter().map(|inbox| inbox.name.as_str()).chain(agents)
        )));
    }
    let letters = Letters::of(team, name)?;
    out.report(&letters.items, |items| match items.as_slice() {
        [] => format!("The inbox of {name} is empty."),
        items => items.iter().map(|item| words(team, item)).collect::<Vec<_>>().join("\n\n"),
    })?;
    if ack && out::was_heard() {
        out.aside(&format!("Archived {}.", count(letters.archive()?, "letter")));
    }
    Ok(Went::Fine)
}

impl Letters {
    pub fn of(team: &Team, name: &Name) -> Result<Self> {
        let inbox = Inbox::of(&team.home, name);
        let (mut items, mut read) = (Vec::new(), Vec::new());
        for file in inbox.pending()? {
            let path = team.home.relative(&inbox.folder).join(file.name()).into_string();
            match inbox.read(&file.path) {
                Err(Unreadable::Gone) => {}
                Err(cause) => items.push(Item { path, letter: None, problem: Some(cause.to_string()) }),
                Ok(letter) => {
                    // A request here is a stray that nobody has worked on, so it stays.
                    read.extend((letter.kind != Kind::Request).then_some(file.path));
                    items.push(Item { path, letter: Some(letter), problem: None });
                }
            }
        }
        Ok(Self { inbox, items, read })
    }

    /// Returns how many.
    pub fn archive(&self) -> Result<usize> {
        self.read.iter().try_for_each(|path| self.inbox.archive(path).map(drop)).map(|()| self.read.len())
    }
}

fn words(team: &Team, item: &Item) -> String {
    let Some(letter) = &item.letter else {
        return format!("── {} can't be read: {}", item.path, item.problem.as_deref().unwrap_or_default());
    };
    let failed = if letter.status == Some(Status::Failed) { "failed " } else { "" };
    let details = [
        Some(format!("{failed}{} from {}", letter.kind, letter.from)),
        letter.created_at.map(|time| clock::shown(time, team.settings.timezone)),
        letter.schedule.as_ref().map(|slot| slot.routine.to_string()),
        letter.cost_usd.map(|cost| cost.to_string()),
        Some(letter.thread.map_or_else(|| item.path.clone(), |thread| format!("thread {thread}"))),
    ];
    format!("── {}\n{}", details.into_iter().flatten().collect::<Vec<_>>().join(" · "), letter.body)
}
