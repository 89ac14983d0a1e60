//! How every view words times, costs, agents and states.

use chrono::{DateTime, TimeZone};

use crate::clock;
use crate::content::Attachment;
use crate::id::Id;
use crate::journal::Wait;
use crate::name::Name;
use crate::report::activity::Activity;
use crate::report::exchange::Exchange;
use crate::report::projects::{Project, Status as ProjectStatus};
use crate::report::standing::Stage;
use crate::report::status::Remedy;
use crate::report::threads::Listed;
use crate::report::trace::TracedRun;
use crate::team::Team;

/// Every browser shows these as pictures, and none of them can hold a script.
pub const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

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

fn stage(stage: &Stage) -> Badge {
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
        None if exchange.retried_as.is_some() => Tone::Quiet.badge("retried"),
        None => stage(&exchange.standing.stage()),
    }
}

pub fn listed(thread: &Listed) -> Badge {
    if thread.cancelled {
        Tone::Quiet.badge("cancelled")
    } else if thread.retried {
        Tone::Quiet.badge("retried")
    } else {
        stage(&thread.status)
    }
}

pub fn run(run: &TracedRun) -> Badge {
    if run.is_cancelled {
        Tone::Quiet.badge("cancelled")
    } else {
        stage(&run.status)
    }
}

pub fn project(project: &Project) -> Badge {
    let tone = match project.status {
        ProjectStatus::Working => Tone::Busy,
        ProjectStatus::Waiting => Tone::Quiet,
        ProjectStatus::Held => Tone::Warning,
        ProjectStatus::Done => Tone::Good,
    };
    tone.badge(project.status)
}

pub fn percent_done(project: &Project) -> f64 {
    100.0 * project.done as f64 / project.steps.max(1) as f64
}

/// A form that is sent twice has the same one, and so acts once.
pub fn nonce() -> Id {
    Id::fresh()
}

pub fn is_picture(file: &Attachment) -> bool {
    PICTURES.contains(&file.media_type.as_str())
}

pub fn diff_class(line: &str) -> &'static str {
    match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@') => "place",
        _ => "plain",
    }
}

/// Says what an open request is doing, or why it stands still. A question is shown whole elsewhere.
pub fn doing(team: &Team, exchange: &Exchange) -> Option<String> {
    match (exchange.standing.wait(), Activity::of(team, exchange.id)) {
        (Some(Wait::Owner(_)), _) => None,
        (None | Some(Wait::Results(_)), Activity::Doing(what)) => Some(what),
        (Some(wait), _) => Some(Remedy::cause_of(wait)),
        (None, _) => exchange.standing.why(),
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
    match letter.summons() {
        Some(slot) if letter.project().is_none() => slot.routine.to_string(),
        Some(_) | None => letter.subject(),
    }
}
