//! What goes with a request that is passed on, so that the router need not retype any of it.

use anyhow::Result;

use super::Context;
use crate::mailbox::{Kind, Letter};
use crate::memory::conversation::Conversation;
use crate::name::Name;
use crate::repos;

/// The request that the run is working on, if it is on one.
pub fn request<'a>(context: &Context<'a>) -> Option<&'a Letter> {
    let letter = context.run.start.letter();
    letter.filter(|letter| letter.kind == Kind::Request)
}

/// The body of the letter that passes a request on, with the router's own `task`.
pub fn body(context: &Context<'_>, request: &Letter, to: &Name, task: &str) -> Result<String> {
    let Context { team, agent, .. } = context;
    let settings = &team.settings;
    let reader = if settings.is_channel(&request.from) {
        "the owner, who reads it on a phone: keep it short, with no tables"
    } else if settings.is_owner(&request.from) {
        "the owner"
    } else {
        request.from.as_str()
    };
    let mut paragraphs = Vec::new();
    if !task.trim().is_empty() && task.trim() != request.body.trim() {
        paragraphs.push(task.trim().to_owned());
    }
    // The task may hold the very words, and they would be paid for twice.
    if paragraphs.is_empty() || !task.contains(request.body.trim()) {
        let heading = if paragraphs.is_empty() {
            ""
        } else {
            "The request, word for word:\n"
        };
        paragraphs.push(format!("{heading}{}", request.body));
    }
    if let Some(conversation) = Conversation::of(&team.home, request)
        && let Some(earlier) = conversation.messages()?.shown(settings.timezone)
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
    paragraphs.push(format!(
        "[{} has passed this on to {to}, whose reply goes as it is to {reader}.]",
        agent.name
    ));
    Ok(settings.secrets.mask(paragraphs.join("\n\n")))
}
