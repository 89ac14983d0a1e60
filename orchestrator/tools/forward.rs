//! What goes with a letter that is passed on, so that the router need not retype any of it.

use anyhow::Result;

use super::Context;
use crate::content::Attachment;
use crate::id::Id;
use crate::journal::{Entry, History};
use crate::mailbox::{Kind, Letter};
use crate::memory::conversation::Conversation;
use crate::name::Name;
use crate::repos;

/// The body of the letter that passes a run's work on, with the router's own `task`.
pub fn body(context: &Context<'_>, to: &Name, task: &str) -> Result<String> {
    let Context {
        team, agent, run, ..
    } = context;
    let mut paragraphs = vec![task.trim().to_owned()];
    let mut reader = "the owner".to_owned();
    match run.start.letter() {
        Some(request) if request.kind == Kind::Request => {
            paragraphs.extend(of_request(context, request, task)?);
            reader = reader_of(context, request);
        }
        // The first message of a heartbeat or of upkeep holds the agent's own notes.
        _ if run.start.purpose.is_quiet() => reader += ", unless it is NO_REPLY",
        // Any other first message has the job, the step or the reminder, and the reply's rules.
        _ => paragraphs.push(format!(
            "What {} was given, word for word:\n{}",
            agent.name, run.start.brief.opening
        )),
    }
    paragraphs.extend(run.questions_answered(agent.name.as_str()));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    // With nothing to pass on, the body stays empty, so that the letter is refused.
    if !paragraphs.is_empty() {
        paragraphs.push(format!(
            "[{} has passed this on to {to}, whose reply goes as it is to {reader}.]",
            agent.name
        ));
    }
    Ok(team.settings.secrets.mask(paragraphs.join("\n\n")))
}

pub fn attachments(context: &Context<'_>) -> Vec<Attachment> {
    let letter = context.run.start.letter();
    letter.map_or(Vec::new(), |letter| letter.attachments.clone())
}

/// If this run is a retry, the request that its failed try had passed on to the same agent. That
/// agent then goes on from where it stopped.
pub fn earlier_try(context: &Context<'_>, to: &Name) -> Result<Option<Id>> {
    let Some(failed) = context.run.start.letter().and_then(|it| it.retries) else {
        return Ok(None);
    };
    let history = History::read(&context.team.home, failed)?;
    let lines = history.map_or(Vec::new(), |history| history.lines);
    Ok(lines.iter().rev().find_map(|line| match &line.entry {
        Entry::Sent {
            letter,
            forward: true,
            ..
        } if letter.to == *to => Some(letter.id),
        _ => None,
    }))
}

fn of_request(context: &Context<'_>, request: &Letter, task: &str) -> Result<Vec<String>> {
    let Context { team, agent, .. } = context;
    let mut paragraphs = Vec::new();
    // The task may hold the very words, and they would be paid for twice.
    if task.trim().is_empty() {
        paragraphs.push(request.body.clone());
    } else if !task.contains(request.body.trim()) {
        paragraphs.push(format!("The request, word for word:\n{}", request.body));
    }
    if let Some(conversation) = Conversation::of(&team.home, request)
        && let Some(earlier) = conversation.messages()?.shown(team.settings.timezone)
    {
        paragraphs.push(format!(
            "The conversation before it, in which “You” is {}:\n\n{earlier}",
            agent.name
        ));
    }
    if let Some(repo) = &request.repo
        && let Ok(folder) = repos::folder(agent, repo)
    {
        paragraphs.push(format!(
            "It is about the repository in agents/{}/{folder}, which you can read but not change.",
            agent.name
        ));
    }
    Ok(paragraphs)
}

fn reader_of(context: &Context<'_>, request: &Letter) -> String {
    let settings = &context.team.settings;
    if settings.is_channel(&request.from) {
        "the owner, who reads it on a phone: keep it short, with no tables".into()
    } else if settings.is_owner(&request.from) {
        "the owner".into()
    } else {
        request.from.to_string()
    }
}
