//! What the owner can do through any edge: ask, and decide.

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use crate::approvals::{self, Approval, Verdict};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{self, Inbox, Kind, Letter};
use crate::name::Name;
use crate::problem::Misuse;
use crate::report::find;
use crate::team::{Agent, Team};

pub fn request(team: &Team, agent: &Agent, text: &str) -> Letter {
    Letter::bare(
        Kind::Request,
        Name::owner(),
        agent.name.clone(),
        team.settings.secrets.mask(text.trim()),
    )
}

pub fn post(team: &Team, letter: Letter) -> Result<(Id, Utf8PathBuf)> {
    post_as(team, Id::fresh(), letter)
}

/// The same letter with the same id is a duplicate, and is not run again.
pub fn post_as(team: &Team, id: Id, letter: Letter) -> Result<(Id, Utf8PathBuf)> {
    let letter = letter.stamped(id);
    if letter.body.is_empty() {
        bail!(Misuse("the text is empty".into()));
    } else if !letter.fits() {
        bail!(Misuse(
            "the request is over 4 MiB; put the bulk in a file in the agent's work/ folder, and \
             name that file"
                .into()
        ));
    }
    let path = mailbox::deliver(&team.home, id, &letter)?;
    crate::live::nudge(&team.home, Some(id));
    Ok((id, path))
}

/// A run that waits for it goes on at once under `serve`.
pub fn decide(team: &Team, typed: &str, verdict: Verdict, note: &str) -> Result<Approval> {
    let note = Some(team.settings.secrets.mask(note.trim())).filter(|note| !note.is_empty());
    let approval = approvals::decide(team, typed, verdict, note)?;
    // The letter that asked is out of date.
    let inbox = Inbox::of(&team.home, &Name::owner());
    for file in inbox
        .pending()?
        .iter()
        .filter(|file| file.name().starts_with(&format!("{}.", approval.id)))
    {
        inbox.archive(&file.path)?;
    }
    crate::live::nudge(&team.home, Some(approval.thread));
    Ok(approval)
}

/// Archives a thread's failed letters, and returns how many there were.
pub fn dismiss(home: &Home, thread: Id) -> Result<usize> {
    let failed = find::failed_in(home, thread)?;
    failed
        .iter()
        .try_for_each(|(inbox, letter)| inbox.archive(letter.path.as_std_path()).map(drop))?;
    Ok(failed.len())
}
