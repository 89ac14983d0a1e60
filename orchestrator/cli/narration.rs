//! The worker's events as lines for a terminal or a log.

use super::out::Out;
use crate::live::{Event, News};
use crate::name::Name;
use crate::team::Team;

/// Prints a line for the event, if it is a step of an agent's work.
pub fn show(team: &Team, event: &Event, out: Out) {
    if let Some((agent, text)) = event.agent.as_ref().zip(words(&event.news)) {
        out.progress(&line(team, agent, &text));
    }
}

/// Puts the agent's name in front, so that the texts of all agents line up.
pub fn line(team: &Team, agent: &Name, text: &str) -> String {
    let emoji = team.agent(agent).map_or("🔹", |agent| &agent.emoji);
    let lengths = team
        .agents
        .iter()
        .map(|agent| agent.name.as_str().chars().count());
    let width = lengths.max().unwrap_or(0);
    format!("{emoji} {agent:width$}  {}", text.replace('\n', " "))
}

pub fn said_by(persona: Option<&str>, text: &str) -> String {
    match persona {
        Some(persona) => format!("↳ {persona}  {text}"),
        None => text.into(),
    }
}

/// Gives `None` for news that a summary reports, or that is no step.
pub fn words(news: &News) -> Option<String> {
    match news {
        News::Step { persona, text, .. } => Some(said_by(persona.as_deref(), text)),
        News::Told(path) => Some(format!("the owner has a notice: {path}")),
        News::Refused { file, cause } => Some(format!("refuses {file}: {cause}")),
        News::Duplicate { file, of } => Some(format!("archives {file}, a duplicate of {of}")),
        News::Accepted { .. }
        | News::Text { .. }
        | News::Finished { .. }
        | News::Held(_)
        | News::Skipped(_)
        | News::Reloaded
        | News::Warning(_)
        | News::Problem { .. }
        | News::Done { .. } => None,
    }
}
