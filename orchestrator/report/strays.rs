//! Requests that lie where no agent will ever look.

use anyhow::Result;

use crate::mailbox::{self, Inbox, Kind, Letter};
use crate::name;
use crate::team::Team;
use crate::{store, text};

pub fn find(team: &Team) -> Result<Vec<String>> {
    let home = &team.home;
    let mut strays = Vec::new();
    let example = home.inbox(&team.settings.central);
    for loose in store::list(&home.inboxes())?
        .iter()
        .filter(|path| !path.is_dir())
    {
        strays.push(format!(
            "{} is in no inbox. Move it into one, such as {}/",
            home.relative(loose),
            home.relative(&example)
        ));
    }
    for inbox in Inbox::all(home)? {
        let is_worked =
            team.agent(&inbox.name).is_some() && inbox.folder == home.inbox(&inbox.name);
        if is_worked || team.settings.is_channel(&inbox.name) {
            continue;
        }
        if let claimed @ 1.. = inbox.active()?.len() {
            strays.push(format!(
                "{}/.active/ holds {} of an agent that has gone. Bring back agents/{}, or move \
                 them to another inbox",
                home.relative(&inbox.folder),
                text::count(claimed, "unfinished letter"),
                inbox.name
            ));
        }
        let mut requests = inbox.pending()?;
        let is_for_chat = |letter: Letter| {
            letter
                .conversation
                .is_some_and(|it| it.starts_with(&format!("{}:", inbox.name)))
        };
        if home.chat_marks(&inbox.name).exists()
            && requests
                .iter()
                .any(|file| inbox.read(&file.path).is_ok_and(is_for_chat))
        {
            strays.push(format!(
                "{}/ holds answers for a channel that has gone. Bring back [channels.{}], or read \
                 and delete them",
                home.relative(&inbox.folder),
                inbox.name
            ));
        }
        requests.retain(|file| {
            !mailbox::is_delivered_reply(file)
                && !inbox
                    .read(&file.path)
                    .is_ok_and(|it| it.kind != Kind::Request)
        });
        let Some(first) = requests.first() else {
            continue;
        };
        let agents = team.agents.iter().map(|agent| agent.name.as_str());
        let nearest = if inbox.name.is_owner() {
            None
        } else {
            name::nearest(inbox.name.as_str(), agents)
        };
        strays.push(format!(
            "{}/ is no agent's inbox, but holds {}, such as {}. Move stray requests to an agent's \
             inbox; the nearest is `{}`",
            home.relative(&inbox.folder),
            text::count(requests.len(), "request"),
            first.name(),
            nearest.unwrap_or(team.settings.central.as_str()),
        ));
    }
    Ok(strays)
}
