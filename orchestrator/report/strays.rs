//! Requests that lie where no agent will ever look.

mod copies;

use anyhow::Result;

use crate::mailbox::{self, Inbox, Kind, Pending};
use crate::name;
use crate::team::Team;
use crate::{problem, store, text};

/// Describes each place that holds such letters, and what to do about it.
pub fn find(team: &Team) -> Result<Vec<String>> {
    let home = &team.home;
    let mut problems = Vec::new();
    let example = home.inbox(&team.settings.central);
    for path in store::list(&home.inboxes())? {
        if !path.is_dir() {
            problems.push(format!(
                "{} is in no inbox. Move it into one, such as {}/",
                home.relative(&path),
                home.relative(&example)
            ));
        }
    }
    problems.extend(copies::of_inboxes(home)?);
    for inbox in Inbox::all(home)? {
        let is_an_agents =
            team.agent(&inbox.name).is_some() && inbox.folder == home.inbox(&inbox.name);
        if is_an_agents || team.settings.is_channel(&inbox.name) {
            problems.extend(copies::in_inbox(home, &inbox)?);
        } else {
            problems.extend(in_unworked_inbox(team, &inbox)?);
        }
    }
    Ok(problems)
}

/// Like [`find`], with any error as the only problem.
pub fn or_why_not(team: &Team) -> Vec<String> {
    find(team).unwrap_or_else(|error| vec![problem::explain(&error)])
}

fn in_unworked_inbox(team: &Team, inbox: &Inbox) -> Result<Vec<String>> {
    let name = &inbox.name;
    let folder = team.home.relative(&inbox.folder);
    let mut problems = Vec::new();
    let claimed = inbox.active()?.len();
    if claimed > 0 {
        problems.push(format!(
            "{folder}/.active/ holds {} of an agent that has gone. Bring back agents/{name}, or \
             move them to another inbox",
            text::count(claimed, "unfinished letter"),
        ));
    }
    let was_a_channel = team.home.chat_marks(name).exists();
    if was_a_channel && inbox.pending()?.iter().any(|file| is_for_chat(inbox, file)) {
        problems.push(format!(
            "{folder}/ holds answers for a channel that has gone. Bring back [channels.{name}], or \
             read and delete them"
        ));
    }
    let census = inbox.census()?;
    let requests: Vec<_> = census
        .others
        .iter()
        .filter(|file| may_be_request(inbox, file))
        .collect();
    if let Some(first) = requests.first() {
        problems.push(format!(
            "{folder}/ is no agent's inbox, but holds {}, such as {}. Move stray requests to an \
             agent's inbox; the nearest is `{}`",
            text::count(requests.len(), "request"),
            first.name(),
            nearest_agent(team, inbox),
        ));
    }
    Ok(problems)
}

fn is_for_chat(inbox: &Inbox, file: &Pending) -> bool {
    let Ok(letter) = inbox.read(&file.path) else {
        return false;
    };
    let prefix = format!("{}:", inbox.name);
    letter
        .conversation
        .is_some_and(|conversation| conversation.starts_with(&prefix))
}

/// A file that can't be read may well have been meant as a request.
fn may_be_request(inbox: &Inbox, file: &Pending) -> bool {
    if mailbox::is_delivered_reply(file) {
        return false;
    }
    match inbox.read(&file.path) {
        Ok(letter) => letter.kind == Kind::Request,
        Err(_) => true,
    }
}

fn nearest_agent<'a>(team: &'a Team, inbox: &Inbox) -> &'a str {
    let central = team.settings.central.as_str();
    if inbox.name.is_owner() {
        return central;
    }
    let agents = team.agents.iter().map(|agent| agent.name.as_str());
    name::nearest(inbox.name.as_str(), agents).unwrap_or(central)
}
