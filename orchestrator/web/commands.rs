//! The commands that a text quotes, as links to where the page has their buttons.
//!
//! A model may have had a hand in the text. So a command becomes a link, and never a button that acts.

use super::links::Author;
use crate::id::Id;
use crate::name::Name;
use crate::team::Team;

/// What is known of a text so far.
#[derive(Default)]
pub struct Commands {
    /// The argument of the last command, as in "`orchestrator extend ID`, or `cancel`".
    last_argument: Option<String>,
}

pub struct Place {
    pub label: &'static str,
    pub address: String,
}

impl Commands {
    /// The place for what stands in a text's next pair of backticks, if that is a command.
    ///
    /// The label replaces the command, so one that says more than a label could stays as it is. So
    /// does an agent's, unless it is about one thread or approval: the agent may be explaining it.
    pub fn place_of(&mut self, author: Author<'_>, quoted: &str) -> Option<Place> {
        let is_runtimes = *author.agent == Name::runtime();
        let in_short = || (is_runtimes && self.last_argument.is_some()).then_some(quoted);
        let mut words = quoted
            .strip_prefix("orchestrator ")
            .or_else(in_short)?
            .split(' ');
        let verb = words.next()?;
        let argument = words
            .next()
            .map(str::to_owned)
            .or(self.last_argument.clone());
        let argument = argument.unwrap_or_default();
        if !words.clone().all(is_flag_or_placeholder) || !(is_runtimes || is_id(&argument)) {
            return None;
        }
        let (label, address) = place(author.team, verb, &argument, words.next())?;
        self.last_argument = Some(argument);
        Some(Place { label, address })
    }
}

fn is_flag_or_placeholder(word: &str) -> bool {
    word.starts_with("--") || is_in_capitals(word.trim_matches(['"', '\'']))
}

/// Whether a word is an id, or the ending that stands for one.
fn is_id(word: &str) -> bool {
    word.parse::<Id>().is_ok() || (word.len() == 6 && is_in_capitals(word))
}

fn is_in_capitals(word: &str) -> bool {
    word.chars()
        .all(|c| c.is_ascii_digit() || c.is_ascii_uppercase())
}

fn place(
    team: &Team,
    verb: &str,
    argument: &str,
    option: Option<&str>,
) -> Option<(&'static str, String)> {
    let is_id = is_id(argument);
    let thread = |part: &str| {
        if is_id {
            format!("/threads/{argument}{part}")
        } else {
            "/threads".into()
        }
    };
    let ask = || {
        if is_id {
            format!("/approvals#approval-{argument}")
        } else {
            "/approvals".into()
        }
    };
    let agent_or_project = || match argument.parse::<Name>() {
        Ok(name) if team.agent(&name).is_some() => format!("/#agent-{name}"),
        Ok(name) => format!("/projects#project-{name}"),
        Err(_) => "/".into(),
    };
    Some(match (verb, option) {
        ("approve", Some("--always")) => ("Always allow this", ask()),
        ("approve", Some("--like")) => ("Always allow the like", ask()),
        ("approve", Some("--step")) => ("Approve all", ask()),
        ("approve", _) => ("Approve", ask()),
        ("deny", _) => ("Deny", ask()),
        ("ask", _) => ("Ask", ask()),
        ("answer", _) => ("Answer", ask()),
        ("approvals" | "questions", _) => ("Approvals", "/approvals".into()),
        ("permissions", Some(_)) => ("Revoke", "/approvals#permissions".into()),
        ("permissions", None) => ("Permissions", "/approvals#permissions".into()),
        ("cancel", _) => ("Cancel", thread("")),
        ("retry", _) => ("Retry", thread("")),
        ("steer", _) => ("Steer", thread("")),
        ("reply", _) => ("Reply", thread("#reply")),
        ("take", _) => ("Take", thread("")),
        ("trace", _) => ("Timeline", thread("#timeline")),
        ("changes", _) => ("Changes", thread("#changes")),
        ("undo", _) => ("Undo", thread("#changes")),
        ("extend", _) if is_id => ("Extend", thread("")),
        ("extend", _) => ("Extend", agent_or_project()),
        ("pause", _) => ("Pause", agent_or_project()),
        ("resume", _) => ("Resume", agent_or_project()),
        ("status", _) => ("Team", "/".into()),
        ("inbox", _) => ("Inbox", "/inbox".into()),
        ("threads", _) => ("Threads", "/threads".into()),
        ("projects", _) => ("Projects", "/projects".into()),
        ("digest", _) => ("Digest", "/digest".into()),
        ("cost", _) => ("Spend", "/spend".into()),
        ("reminders", _) => ("Reminders", "/schedule#reminders".into()),
        ("memory", _) if argument == "history" => ("Files", "/files".into()),
        _ => return None,
    })
}
