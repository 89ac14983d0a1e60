//! From what the owner typed to the thread that they mean.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{Filed, Inbox};
use crate::problem::Misuse;
use crate::text;

/// Takes a run's or a thread's id. While a letter is unread, pending, claimed or failed, its own
/// `id` and its file's name serve too; the archive is never searched.
pub fn thread(home: &Home, typed: &str) -> Result<Id> {
    let typed = typed.trim();
    if let Ok(id) = typed.parse()
        && let Some(history) = History::read(home, id)?
    {
        return Ok(history.state.start.thread);
    }
    // All of its runs may be on other hosts.
    if let Some(id) = typed.parse().ok().filter(|id| home.thread(*id).exists()) {
        return Ok(id);
    }
    let mut threads = BTreeSet::new();
    for inbox in Inbox::all(home)? {
        for file in inbox.pending()? {
            let Ok(letter) = inbox.read(&file.path) else {
                continue;
            };
            if [
                letter.id.as_deref(),
                letter.in_reply_to.as_deref(),
                Some(&file.name()),
            ]
            .contains(&Some(typed))
            {
                let Some(id) = letter.identities().next() else {
                    bail!(Misuse(format!(
                        "{} has not been taken yet, and has no id. To withdraw it, delete it",
                        file.path.display()
                    )));
                };
                threads.insert(letter.thread_as(id));
            }
        }
        for letter in inbox
            .active()?
            .iter()
            .chain(&inbox.failed()?)
            .filter(|letter| is_called(&inbox, letter, typed))
        {
            threads.insert(thread_of(home, letter));
        }
    }
    let ids: Vec<_> = threads.iter().map(Id::to_string).collect();
    match threads.first() {
        Some(only) if threads.len() == 1 => Ok(*only),
        Some(_) => bail!(Misuse(format!(
            "`{typed}` names several threads; give one of {}",
            ids.join(", ")
        ))),
        None => bail!(Misuse(format!(
            "there is no letter or thread `{}`. `orchestrator inbox` and `status` show ids",
            text::gist(typed, 60)
        ))),
    }
}

/// The failed letter that is called so or, if none is, the failed letters of the thread that is.
pub fn failed(home: &Home, typed: &str) -> Result<Vec<(Inbox, Filed)>> {
    let named = failed_named(home, typed)?;
    if named.is_empty() {
        failed_in(home, thread(home, typed)?)
    } else {
        Ok(named)
    }
}

pub fn failed_named(home: &Home, typed: &str) -> Result<Vec<(Inbox, Filed)>> {
    failed_where(home, |inbox, letter| is_called(inbox, letter, typed.trim()))
}

pub fn failed_in(home: &Home, thread: Id) -> Result<Vec<(Inbox, Filed)>> {
    failed_where(home, |_, letter| thread_of(home, letter) == thread)
}

fn failed_where(
    home: &Home,
    is_wanted: impl Fn(&Inbox, &Filed) -> bool,
) -> Result<Vec<(Inbox, Filed)>> {
    let mut found = Vec::new();
    for inbox in Inbox::all(home)? {
        let letters = inbox
            .failed()?
            .into_iter()
            .filter(|letter| is_wanted(&inbox, letter));
        found.extend(letters.map(|letter| (inbox.clone(), letter)));
    }
    Ok(found)
}

/// A letter that was refused has no run, and is a thread by itself.
pub fn thread_of(home: &Home, letter: &Filed) -> Id {
    History::read(home, letter.id)
        .ok()
        .flatten()
        .map_or(letter.id, |history| history.state.start.thread)
}

fn is_called(inbox: &Inbox, letter: &Filed, typed: &str) -> bool {
    typed.parse() == Ok(letter.id)
        || letter.name() == typed
        || Path::new(typed).file_name() == letter.path.as_std_path().file_name()
        || inbox
            .read(letter.path.as_std_path())
            .is_ok_and(|letter| letter.id.as_deref() == Some(typed))
}
