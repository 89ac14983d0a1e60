//! `inbox`: reading letters, and putting them away.

use anyhow::{Result, bail};

use super::Exit;
use super::out::{self, Out};
use crate::clock;
use crate::mailbox::{Inbox, Item, Letters, Status};
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::team::Team;
use crate::text::count;

pub fn run(team: &Team, name: &Name, ack: bool, out: Out) -> Result<Exit> {
    let inbox = Inbox::of(&team.home, name);
    if team.agent(name).is_some() && ack {
        bail!(Misuse(format!(
            "the letters in the inbox of {name} are its work; to withdraw one, use `orchestrator \
             cancel ID`"
        )));
    }
    if team.agent(name).is_none() && !name.is_owner() && !inbox.folder.exists() {
        let inboxes = Inbox::all(&team.home)?;
        let agents = team.agents.iter().map(|agent| agent.name.as_str());
        let known = inboxes
            .iter()
            .map(|inbox| inbox.name.as_str())
            .chain(agents);
        bail!(Misuse(name::unknown("inbox", name.as_str(), known)));
    }
    let letters = Letters::of(inbox)?;
    out.report(&letters.items, |items| {
        if items.is_empty() {
            return format!("The inbox of {name} is empty.");
        }
        let rendered: Vec<_> = items.iter().map(|item| render(team, item)).collect();
        rendered.join("\n\n")
    })?;
    // Letters are archived only if they were printed, and not if the reader closed the pipe.
    if ack && out::all_was_printed() {
        let archived = letters.archive()?;
        out.aside(&format!("Archived {}.", count(archived, "letter")));
    }
    Ok(Exit::Success)
}

fn render(team: &Team, item: &Item) -> String {
    let Some(letter) = &item.letter else {
        let problem = item.problem.as_deref().unwrap_or_default();
        return format!("── {} can't be read: {problem}", item.path);
    };
    let failed = match letter.status {
        Some(Status::Failed) => "failed ",
        _ => "",
    };
    let mut details = vec![format!("{failed}{} from {}", letter.kind, letter.from)];
    if let Some(time) = letter.created_at {
        details.push(clock::shown(time, team.settings.timezone));
    }
    if let Some(slot) = &letter.schedule {
        details.push(slot.routine.to_string());
    }
    if let Some(cost) = letter.cost_usd {
        details.push(cost.to_string());
    }
    details.push(match letter.thread {
        Some(thread) => format!("thread {thread}"),
        None => item.path.clone(),
    });
    format!("── {}\n{}", details.join(" · "), letter.body)
}
