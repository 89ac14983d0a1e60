//! How every view puts times, agents and states.

use askama::filters::Safe;
use camino::Utf8Path;
use chrono::{DateTime, TimeZone};

use crate::clock;
use crate::journal::Wait;
use crate::name::Name;
use crate::report::exchange::Exchange;
use crate::report::standing::Stage;
use crate::report::threads::Listed;
use crate::team::Team;
use crate::web::links::{self, Author};
use crate::web::markdown;
use crate::{text, tools};

/// A state in a word or two. Its tone is a colour, and never the only sign.
pub struct Badge {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Quiet,
    Busy,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn badge(self, text: impl ToString) -> Badge {
        Badge {
            text: text.to_string(),
            tone: self,
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Quiet => "quiet",
            Self::Busy => "busy",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

pub fn stage(stage: &Stage) -> Badge {
    match stage {
        Stage::Pending => Tone::Quiet.badge("queued"),
        Stage::Running => Tone::Busy.badge("working"),
        Stage::Waiting => Tone::Busy.badge("waiting"),
        Stage::Ok => Tone::Good.badge("done"),
        Stage::Failed => Tone::Bad.badge("failed"),
    }
}

pub fn progress(exchange: &Exchange) -> Badge {
    match exchange.standing.hold() {
        Some(Wait::Owner(_)) => Tone::Warning.badge("needs you"),
        Some(_) => Tone::Warning.badge("held"),
        None if exchange.is_cancelled => Tone::Quiet.badge("cancelled"),
        None => stage(&exchange.standing.stage()),
    }
}

pub fn listed(thread: &Listed) -> Badge {
    if thread.cancelled {
        Tone::Quiet.badge("cancelled")
    } else {
        stage(&thread.status)
    }
}

pub fn diff_class(line: &str) -> &'static str {
    match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@') => "place",
        _ => "plain",
    }
}

/// What an agent wrote, with links to the files that it names.
pub fn prose(team: &Team, agent: &Name, text: &str) -> Safe<String> {
    markdown::by(
        Author {
            home: &team.home,
            agent,
        },
        text,
    )
}

/// A file's address, unless it is none of the team's own or is not there.
pub fn file_link(team: &Team, path: &Utf8Path) -> Option<String> {
    let real = team.home.root().join(path).canonicalize_utf8().ok()?;
    (path.is_relative() && tools::is_teams_own(team, &real)).then(|| links::to_file(path))
}

/// Says why a request stands still, unless that is a question, which is shown whole.
pub fn delay(exchange: &Exchange) -> Option<String> {
    match exchange.standing.wait() {
        Some(Wait::Owner(_)) => None,
        _ => exchange.standing.why(),
    }
}

/// Shows a time in the team's zone, with only as much of the date as it takes.
pub fn when(team: &Team, time: &DateTime<impl TimeZone>) -> String {
    let time = time.with_timezone(&team.settings.timezone);
    let form = match (time.date_naive() - clock::today(team.settings.timezone)).num_days() {
        0 => "%H:%M",
        -1 => "yesterday %H:%M",
        1 => "tomorrow %H:%M",
        -6..=-2 => "last %a %H:%M",
        2..=6 => "%a %H:%M",
        -180..=180 => "%-d %b %H:%M",
        _ => "%-d %b %Y",
    };
    time.format(form).to_string()
}

pub fn emoji<'a>(team: &'a Team, name: &Name) -> &'a str {
    team.agent(name).map_or("🔔", |agent| &agent.emoji)
}

pub fn sender(team: &Team, name: &Name) -> String {
    if name.is_owner() {
        "you".into()
    } else if team.settings.is_channel(name) {
        format!("you, in {name}")
    } else {
        name.to_string()
    }
}

/// Says in a line what a thread is about.
pub fn subject(exchange: &Exchange) -> String {
    let letter = &exchange.letter;
    letter.summons().map_or_else(
        || text::gist(&text::unmarked(&letter.body), 120),
        |slot| slot.routine.to_string(),
    )
}
