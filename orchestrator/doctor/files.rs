//! Checks of the home's folders, and of the files that go into prompts.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8Path;
use rustix::fs::{Access, access};

use super::Findings;
use crate::mailbox::Inbox;
use crate::memory::notes;
use crate::team::{LARGEST_PROMPT_FILE, Team};
use crate::text;

pub fn folders(team: &Team) -> Result<Findings> {
    let home = &team.home;
    let mut found = Findings::default();
    let mut folders = vec![home.root().to_owned(), home.state(), home.inboxes()];
    for inbox in Inbox::all(home)? {
        for path in inbox.misfiled()? {
            let path = home.relative(&path);
            found.problem(format!(
                "{path} was not claimed by any run. Move it up into the inbox"
            ));
        }
        folders.push(inbox.folder);
    }
    for folder in folders {
        if folder.exists() && !is_writable_folder(&folder) {
            found.problem(format!(
                "{folder} can't be written to. Make it a folder that this user owns"
            ));
        }
    }
    check_grants(team, &mut found);
    Ok(found)
}

pub fn prompts(team: &Team) -> Result<Findings> {
    let mut paths = BTreeSet::new();
    for agent in &team.agents {
        paths.extend(team.prompt_files(agent)?.into_iter().flatten());
    }
    let mut found = Findings::default();
    for path in paths.iter().filter(|path| path.symlink_metadata().is_ok()) {
        let label = team.home.relative(path);
        let is_daily_note = notes::day_of(label).is_some();
        match text::read(path) {
            Err(cause) => found.problem(format!("{label} can't go in the prompt: {cause:#}")),
            Ok(text) if text.len() > LARGEST_PROMPT_FILE && !is_daily_note => {
                found.problem(format!(
                    "only the first 64 KiB of {label} go in the prompt. Shorten it"
                ));
            }
            Ok(_) => {}
        }
    }
    Ok(found)
}

fn check_grants(team: &Team, found: &mut Findings) {
    for agent in &team.agents {
        let rules = team.settings.rules(&agent.name);
        for grant in rules.read.iter().chain(&rules.write) {
            if !grant.exists() {
                found.problem(format!(
                    "{} is granted {grant}, which doesn't exist. Make it, or mend the grant in \
                     orchestrator.toml",
                    agent.name
                ));
            }
            if !team.is_sound(grant) {
                found.problem(format!(
                    "the grant of {grant} is ignored: it leads through a link where an agent can \
                     write. Grant the real path"
                ));
            }
        }
    }
}

fn is_writable_folder(path: &Utf8Path) -> bool {
    path.is_dir() && access(path.as_std_path(), Access::WRITE_OK | Access::EXEC_OK).is_ok()
}
