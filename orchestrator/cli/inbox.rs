//! `inbox`: reading letters, and putting them away.

use std::cell::RefCell;
use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use camino::Utf8Path;
use serde::{Serialize, Serializer};

use super::Exit;
use super::args::ReadInbox;
use super::out::{self, Out};
use crate::clock;
use crate::content::Attachment;
use crate::mailbox::{Inbox, Item, Page, Pending, Status};
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::team::Team;
use crate::text::count;

/// Letters that are read one at a time as they are printed, so that any number fits in memory.
struct Printing<'a> {
    inbox: &'a Inbox,
    files: &'a [Pending],
    /// The letters so far that `--ack` would archive.
    to_archive: RefCell<Vec<&'a Pending>>,
}

pub fn run(team: &Team, asked: &ReadInbox, out: Out) -> Result<Exit> {
    let inbox = find(team, &asked.name, asked.ack)?;
    let number = asked.page.unwrap_or(NonZeroUsize::MIN);
    let page = Page::of(&inbox, page_size(asked, out), number)?;
    if let Some(folder) = &asked.save {
        save_attachments(team, &inbox, &page, &camino::absolute_utf8(folder)?, out)?;
    }
    let printing = Printing {
        inbox: &inbox,
        files: &page.files,
        to_archive: RefCell::default(),
    };
    out.report(&printing, |printing| {
        // Progress goes to standard output here, since no JSON is wanted.
        for (index, item) in printing.items().enumerate() {
            let gap = if index == 0 { "" } else { "\n" };
            out.progress(&format!("{gap}{}", render(team, &item)));
        }
        footer(&page, asked, number)
    })?;
    // Letters are archived only if they were printed, and not if the reader closed the pipe.
    if asked.ack && out::all_was_printed() {
        let printed = printing.to_archive.into_inner();
        for file in &printed {
            inbox.archive(&file.path)?;
        }
        out.aside(&format!("Archived {}.", count(printed.len(), "letter")));
    }
    Ok(Exit::Success)
}

/// A file that has been deleted is named, and keeps no other from being saved.
fn save_attachments(
    team: &Team,
    inbox: &Inbox,
    page: &Page,
    folder: &Utf8Path,
    out: Out,
) -> Result<()> {
    let letters = page
        .files
        .iter()
        .filter_map(|file| inbox.read(&file.path).ok());
    for file in letters.flat_map(|letter| letter.attachments) {
        if file.blob.path(&team.home).exists() {
            out.aside(&format!("Saved {}", file.save_in(&team.home, folder)?));
        } else {
            out.aside(&format!("{file} is no longer at {}.", file.blob));
        }
    }
    Ok(())
}

fn find(team: &Team, name: &Name, ack: bool) -> Result<Inbox> {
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
    Ok(inbox)
}

/// A list in JSON has no place to say that there is more, so it is whole unless a page is asked for.
fn page_size(asked: &ReadInbox, out: Out) -> NonZeroUsize {
    let wants_all = asked.all || (out.is_json() && asked.page.is_none());
    match asked.limit {
        Some(limit) => limit,
        None if wants_all => NonZeroUsize::MAX,
        None => Page::USUAL_SIZE,
    }
}

/// Says what the page has left out.
fn footer(page: &Page, asked: &ReadInbox, number: NonZeroUsize) -> String {
    let name = &asked.name;
    if page.total == 0 {
        return format!("The inbox of {name} is empty.");
    }
    let total = count(page.total, "letter");
    if page.files.is_empty() {
        return format!("The inbox of {name} has {total}, and no page {number}.");
    }
    if page.older == 0 {
        return String::new();
    }
    let next = if asked.ack {
        "Run this again".into()
    } else {
        format!("Add `--page {}`", number.saturating_add(1))
    };
    format!(
        "\nThat is {} of {total}. {next} for the ones before these, or add `--all`.",
        page.files.len()
    )
}

impl Printing<'_> {
    fn items(&self) -> impl Iterator<Item = Item> {
        self.files.iter().filter_map(|file| {
            let item = Item::read(self.inbox, file.clone())?;
            if item.can_be_archived() {
                self.to_archive.borrow_mut().push(file);
            }
            Some(item)
        })
    }
}

impl Serialize for Printing<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.items())
    }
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
    let files = letter
        .attachments
        .iter()
        .map(Attachment::line)
        .chain(letter.changes_in_words())
        .map(|line| format!("\n{line}"));
    format!(
        "── {}\n{}{}",
        details.join(" · "),
        letter.body,
        files.collect::<String>()
    )
}
