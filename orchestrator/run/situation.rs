//! What an agent must know in a conversation besides its history: what it has told the owner lately,
//! and its open work and reminders. The owner's next words may be about any of those.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use crate::clock::{self, Time};
use crate::mailbox::{Inbox, Kind, Letter, Thread};
use crate::name::Name;
use crate::report::exchange::Exchange;
use crate::report::open_work;
use crate::report::reminders::Listed;
use crate::team::Team;
use crate::text;

const LATELY: Duration = Duration::from_hours(3 * 24);
/// The most items in each of the three lists.
const MOST_LISTED: usize = 10;
/// The most bytes of all that the agent has told, and of one open request.
const LARGEST_TOLD: usize = 24 << 10;
const LARGEST_REQUEST: usize = 2 << 10;

/// The paragraphs that go before the owner's message.
pub(super) fn of(team: &Team, message: &Letter) -> Result<Vec<String>> {
    let lists = [
        (
            "Outside this conversation, you have lately told the owner:",
            told(team, message)?,
        ),
        (
            "This work is still open. If the owner corrects it or calls it off, use `steer`:",
            open(team, message)?,
        ),
        ("Your reminders that wait:", reminders(team, &message.to)?),
    ];
    let filled = lists.into_iter().filter(|(_, items)| !items.is_empty());
    Ok(filled
        .map(|(title, items)| format!("{title}\n\n{}", items.join("\n\n")))
        .collect())
}

/// The latest letters are given whole, for as long as there is room. The oldest comes first.
fn told(team: &Team, message: &Letter) -> Result<Vec<String>> {
    let mut room = LARGEST_TOLD;
    let mut items = Vec::new();
    for (at, letter) in letters_to_owner(team, &message.to)? {
        if room == 0 {
            break;
        }
        let date = clock::dated(at, team.settings.timezone);
        items.push(format!("[{date}] {}", shortened(&letter.body, room)));
        room = room.saturating_sub(letter.body.len());
    }
    items.reverse();
    Ok(items)
}

/// An agent's latest letters to the owner that belong to no conversation, newest first.
fn letters_to_owner(team: &Team, agent: &Name) -> Result<Vec<(Time, Letter)>> {
    let inbox = Inbox::of(&team.home, &Name::owner());
    let mut files = inbox.delivered_lately(agent, LATELY)?;
    files.sort_by_key(|(at, _)| Reverse(*at));
    let letters = files
        .into_iter()
        .filter_map(|(at, path)| Some((at, inbox.read(path.as_std_path()).ok()?)))
        .filter(|(_, letter)| letter.conversation.is_none() || letter.kind != Kind::Result);
    Ok(letters.take(MOST_LISTED).collect())
}

fn open(team: &Team, message: &Letter) -> Result<Vec<String>> {
    let work = open_work::around(team, message)?;
    let latest = &work[work.len().saturating_sub(MOST_LISTED)..];
    Ok(latest.iter().map(|other| describe(team, other)).collect())
}

fn describe(team: &Team, work: &Exchange) -> String {
    let thread = work.thread();
    let what = if team.settings.is_owner(&work.letter.from) {
        format!("the owner's request to {}", work.letter.to)
    } else {
        work.letter.title()
    };
    let log = Thread::read(&team.home, thread).unwrap_or_default();
    let request = log.whole_request(&shortened(&work.letter.body, LARGEST_REQUEST));
    let standing = work.standing.why().unwrap_or("is running".into());
    let date = clock::dated(work.at, team.settings.timezone);
    format!("id {thread}, {what} of {date}: {request}\n(It {standing}.)")
}

fn reminders(team: &Team, agent: &Name) -> Result<Vec<String>> {
    let mut all = Listed::all(&team.home)?;
    all.retain(|reminder| reminder.concerns(agent));
    let mut lines: Vec<_> = all
        .iter()
        .take(MOST_LISTED)
        .map(|it| it.line(team))
        .collect();
    if all.len() > MOST_LISTED {
        lines.push("`later` lists the rest.".into());
    }
    Ok(lines)
}

pub(super) fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    format!(
        "{}\n[Cut, of {} bytes.]",
        text::head(text, bytes),
        text.len()
    )
}
