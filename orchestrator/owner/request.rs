//! The owner's requests on their way into an inbox.

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use crate::id::Id;
use crate::live::nudge;
use crate::mailbox::{self, Kind, Letter};
use crate::name::Name;
use crate::problem::Misuse;
use crate::team::{Agent, Team};

pub fn request(team: &Team, agent: &Agent, text: &str) -> Letter {
    let body = team.settings.secrets.mask(text.trim());
    Letter::bare(Kind::Request, Name::owner(), agent.name.clone(), body)
}

/// Delivers a letter as the first of a new thread. Returns its id and where it lies.
pub fn post(team: &Team, letter: Letter) -> Result<(Id, Utf8PathBuf)> {
    post_as(team, Id::fresh(), letter)
}

/// The same letter with the same id is a duplicate, and is not run again.
pub fn post_as(team: &Team, id: Id, letter: Letter) -> Result<(Id, Utf8PathBuf)> {
    let mut letter = letter.stamped(id);
    if letter.body.is_empty() && !letter.attachments.is_empty() {
        letter.body = Letter::ONLY_FILES.into();
    }
    if letter.body.is_empty() {
        bail!(Misuse("the text is empty".into()));
    }
    if !letter.fits() {
        bail!(Misuse(
            "the request is over 4 MiB; put the bulk in a file in the agent's work/ folder, and \
             name that file"
                .into()
        ));
    }
    let path = mailbox::deliver(&team.home, id, &letter)?;
    nudge(&team.home, Some(id));
    Ok((id, path))
}
