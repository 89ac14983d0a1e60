//! What an agent must know in a conversation besides its history: what it has told the owner
//! lately, and its open work and reminders. The owner's next words may be about any of those.

use anyhow::Result;

use crate::clock;
use crate::journal::Wait;
use crate::mailbox::{Letter, Thread};
use crate::memory::said;
use crate::outside::Mark;
use crate::report::exchange::Exchange;
use crate::report::reminders::Listed;
use crate::report::{open_work, told};
use crate::team::{Agent, Team};
use crate::text;

/// Marked text is only listed, or every conversation would be marked from its start.
const LEFT_OUT: &str = "[It came of outside text, and is left out.]";
/// The most items in each of the three lists.
const MOST_LISTED: usize = 10;
/// The most bytes of all that the agent has told, and of one open request.
const LARGEST_TOLD: usize = 24 << 10;
const LARGEST_REQUEST: usize = 2 << 10;

/// The paragraphs that go before the owner's message.
pub(super) fn of(team: &Team, agent: &Agent, message: &Letter) -> Result<Vec<String>> {
    let lists = [
        (
            "Outside this conversation, you have lately told the owner:",
            told(team, agent)?,
        ),
        (
            "This work is still open. If the owner corrects it or calls it off, use `steer`:",
            open(team, agent, message)?,
        ),
        ("Your reminders that wait:", reminders(team, agent)?),
    ];
    let filled = lists.into_iter().filter(|(_, items)| !items.is_empty());
    Ok(filled
        .map(|(title, items)| format!("{title}\n\n{}", items.join("\n\n")))
        .collect())
}

/// The latest letters are given whole, for as long as there is room. The oldest comes first.
fn told(team: &Team, agent: &Agent) -> Result<Vec<String>> {
    let mut room = LARGEST_TOLD;
    let mut items = Vec::new();
    for (at, letter) in told::lately(team, agent)?.take(MOST_LISTED) {
        if room == 0 {
            break;
        }
        let date = clock::dated(at, team.settings.timezone);
        if is_left_out(team, agent, letter.outside.as_ref()) {
            let routine = letter
                .schedule
                .map_or(String::new(), |slot| format!(" from your {}", slot.routine));
            let id = letter.id.unwrap_or_default();
            items.push(format!(
                "[{date}] A {}{routine}. {LEFT_OUT} To see it, `read` {}{id}",
                letter.kind,
                said::MESSAGE
            ));
            continue;
        }
        items.push(format!("[{date}] {}", shortened(&letter.body, room)));
        room = room.saturating_sub(letter.body.len());
    }
    items.reverse();
    Ok(items)
}

fn open(team: &Team, agent: &Agent, message: &Letter) -> Result<Vec<String>> {
    let mut work = open_work::around(team, message)?;
    work.retain(|it| !agent.is_overheard || it.letter.conversation == message.conversation);
    let latest = &work[work.len().saturating_sub(MOST_LISTED)..];
    Ok(latest
        .iter()
        .map(|other| describe(team, agent, other))
        .collect())
}

fn describe(team: &Team, agent: &Agent, work: &Exchange) -> String {
    let thread = work.thread();
    let what = if team.settings.is_owner(&work.letter.from) {
        format!("the owner's request to {}", work.letter.to)
    } else {
        work.letter.title()
    };
    let log = Thread::read(&team.home, thread).unwrap_or_default();
    let mark = Mark::merged(work.letter.outside.clone().into_iter().chain(log.marks()));
    let request = if is_left_out(team, agent, mark.as_ref()) {
        LEFT_OUT.into()
    } else {
        log.whole_request(&shortened(&work.letter.body, LARGEST_REQUEST))
    };
    let standing = match work.standing.wait() {
        Some(Wait::Owner(asked)) if asked.is_marked => "waits for the owner's word".into(),
        Some(Wait::Owner(asked)) if !asked.is_question() => format!(
            "needs approval to {}. Only the owner can give that: in a chat with /approve, or else \
             with `orchestrator approve {}`",
            asked.headline, asked.id
        ),
        _ => work.standing.why().unwrap_or("is running".into()),
    };
    let date = clock::dated(work.at, team.settings.timezone);
    format!("id {thread}, {what} of {date}: {request}\n(It {standing}.)")
}

fn reminders(team: &Team, agent: &Agent) -> Result<Vec<String>> {
    let mut all = Listed::all(&team.home)?;
    all.retain(|reminder| reminder.is_shown_to(agent));
    for reminder in &mut all {
        if is_left_out(team, agent, reminder.outside.as_ref()) {
            reminder.text = format!("{LEFT_OUT} `later` shows it.");
        }
    }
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

fn is_left_out(team: &Team, agent: &Agent, mark: Option<&Mark>) -> bool {
    mark.is_some() && team.settings.rules(&agent.name).heeds_mark()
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
