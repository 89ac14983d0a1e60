//! From the id that the owner typed to what they mean.
//!
//! An id may be whole, an ending that no other id has, or [`LAST`]. While a letter is unread,
//! pending, claimed or failed, its own `id` and its file's name serve too, and win over the short
//! forms. The archive is never searched.

mod last;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};

use crate::asks::{self, Ask};
use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{Filed, Inbox, Thread};
use crate::problem::Misuse;
use crate::{store, text};

/// The word for the owner's latest request.
pub const LAST: &str = "last";
const SHORTEST_ENDING: usize = 4;
/// More candidates than this would not help anyone to choose.
const MOST_LISTED: usize = 20;

/// The letter or run that the owner named.
pub struct Target {
    pub thread: Id,
    /// As it was typed, or the whole id if a short one was.
    name: String,
}

impl Target {
    /// A message that has joined a run stands for that run's thread.
    pub fn find(home: &Home, typed: &str) -> Result<Self> {
        let named = Self::as_named(home, typed)?;
        // A log that can't be read is reported by whatever is done with its thread.
        let joined = Thread::joined_by(home, named.thread).ok().flatten();
        Ok(Self {
            thread: joined.unwrap_or(named.thread),
            ..named
        })
    }

    /// The run that was named, if one was, and not only its thread.
    pub fn run(&self) -> Option<Id> {
        self.name.parse().ok()
    }

    fn as_named(home: &Home, typed: &str) -> Result<Self> {
        let typed = typed.trim();
        if let Some(thread) = thread_named(home, typed)? {
            let name = typed.into();
            return Ok(Self { thread, name });
        }
        let Some(id) = short_id(home, typed)? else {
            bail!(Misuse(format!(
                "there is no letter or thread `{}`. `orchestrator inbox` and `status` show ids, \
                 and the last four characters of one will do",
                text::gist(typed, 60)
            )));
        };
        let thread = match History::read(home, id)? {
            Some(history) => history.state.start.thread,
            None => letters_at_hand(home)?.remove(&id).unwrap_or(id),
        };
        let name = id.to_string();
        Ok(Self { thread, name })
    }

    /// The failed letters that have this very name, and not the others of its thread.
    pub fn failed_letters(&self, home: &Home) -> Result<Vec<(Inbox, Filed)>> {
        failed_where(home, |inbox, letter| is_called(inbox, letter, &self.name))
    }
}

/// The thread of the letter or run that the owner named.
pub fn thread(home: &Home, typed: &str) -> Result<Id> {
    Ok(Target::find(home, typed)?.thread)
}

/// The whole id of the letter or run for which an ending or [`LAST`] stands, if there is one.
pub fn short_id(home: &Home, typed: &str) -> Result<Option<Id>> {
    if is_last(typed) {
        return last::request(home).map(Some);
    }
    if !could_be_ending(typed) {
        return Ok(None);
    }
    let mut ids: Vec<_> = letters_at_hand(home)?.into_keys().collect();
    for folder in [home.journals(), home.threads(), home.requests_abroad()] {
        store::for_each_id_in(&folder, |id| {
            if is_ending(typed, id) {
                ids.push(id);
            }
        })?;
    }
    by_ending(typed, ids)
}

/// The approval with this id or ending, or the only one that waits in the thread with it.
pub fn approval(home: &Home, typed: &str) -> Result<Id> {
    let typed = typed.trim();
    if is_last(typed) {
        bail!(Misuse(format!(
            "`{LAST}` could stand for something that you have not seen, so give an id; \
             `orchestrator approvals` lists what waits"
        )));
    }
    ask(home, typed, |ask| !ask.is_question())
}

/// Like [`approval`], for a question. [`LAST`] stands for the thread of the latest request.
pub fn question(home: &Home, typed: &str) -> Result<Id> {
    let typed = typed.trim();
    if is_last(typed) {
        return ask(home, &thread(home, typed)?.to_string(), Ask::is_question);
    }
    ask(home, typed, Ask::is_question)
}

/// An ask of the wrong kind is found by its own id, so that the owner can be told what it needs.
fn ask(home: &Home, typed: &str, is_of_the_kind: impl Fn(&Ask) -> bool) -> Result<Id> {
    let waiting: Vec<_> = asks::readable(home)?
        .filter(|ask| {
            is_ending(typed, ask.id) || (is_ending(typed, ask.thread) && is_of_the_kind(ask))
        })
        .map(|ask| ask.id)
        .collect();
    match waiting.as_slice() {
        [only] => Ok(*only),
        // For one that is settled, the owner is to hear what became of it.
        [] => by_ending(typed, asks::all_ids(home)?)?.ok_or_else(|| asks::unknown(typed).into()),
        _ => bail!(ambiguous(typed, "fits several things that wait", waiting)),
    }
}

/// The one id among these that ends as typed, if any does.
pub fn by_ending(typed: &str, ids: impl IntoIterator<Item = Id>) -> Result<Option<Id>> {
    let matches: BTreeSet<_> = ids.into_iter().filter(|id| is_ending(typed, *id)).collect();
    if matches.len() > 1 {
        bail!(ambiguous(typed, "is the ending of several ids", matches));
    }
    Ok(matches.first().copied())
}

pub fn is_last(typed: &str) -> bool {
    typed.eq_ignore_ascii_case(LAST)
}

/// A whole id counts as its own ending.
pub fn is_ending(typed: &str, id: Id) -> bool {
    could_be_ending(typed) && id.to_string().ends_with(&typed.to_ascii_uppercase())
}

/// Whether this has the length and the alphabet of an id's ending. No id has an I, L, O or U.
pub fn could_be_ending(typed: &str) -> bool {
    let is_in_alphabet = |c: char| c.is_ascii_alphanumeric() && !"ILOUilou".contains(c);
    (SHORTEST_ENDING..=Id::LENGTH).contains(&typed.len()) && typed.chars().all(is_in_alphabet)
}

/// The error for a name that fits several ids.
pub fn ambiguous(typed: &str, why: &str, candidates: impl IntoIterator<Item = Id>) -> Misuse {
    let mut ids: Vec<_> = candidates.into_iter().map(String::from).collect();
    if ids.len() > MOST_LISTED {
        ids.truncate(MOST_LISTED);
        ids.push("…".into());
    }
    Misuse(format!("`{typed}` {why}; give one of {}", ids.join(", ")))
}

pub fn failed_in(home: &Home, thread: Id) -> Result<Vec<(Inbox, Filed)>> {
    failed_where(home, |_, letter| thread_of(home, letter) == thread)
}

/// A letter that was refused has no run, and is a thread by itself.
pub fn thread_of(home: &Home, letter: &Filed) -> Id {
    match History::read(home, letter.id) {
        Ok(Some(history)) => history.state.start.thread,
        Ok(None) | Err(_) => letter.id,
    }
}

/// Looks for a whole id, a letter's own id or a file's name.
fn thread_named(home: &Home, name: &str) -> Result<Option<Id>> {
    if let Ok(id) = name.parse() {
        if let Some(history) = History::read(home, id)? {
            return Ok(Some(history.state.start.thread));
        }
        // All of its runs may be on other hosts.
        if home.thread(id).exists() {
            return Ok(Some(id));
        }
    }
    let mut threads = BTreeSet::new();
    for inbox in Inbox::all(home)? {
        for file in inbox.pending()? {
            let Ok(letter) = inbox.read(&file.path) else {
                continue;
            };
            if file.name() == name
                || letter.id.as_deref() == Some(name)
                || letter.in_reply_to.as_deref() == Some(name)
            {
                let id = letter.identities().next();
                let id = id.ok_or_else(|| last::not_taken_yet(&file.path))?;
                threads.insert(letter.thread_as(id));
            }
        }
        for letter in inbox.active()?.iter().chain(&inbox.failed()?) {
            if is_called(&inbox, letter, name) {
                threads.insert(thread_of(home, letter));
            }
        }
    }
    if threads.len() > 1 {
        bail!(ambiguous(name, "names several threads", threads));
    }
    Ok(threads.first().copied())
}

/// The id of each letter that is unread, pending, claimed or failed, with its thread as far as that
/// is known without a journal.
fn letters_at_hand(home: &Home) -> Result<BTreeMap<Id, Id>> {
    let mut threads = BTreeMap::new();
    for inbox in Inbox::all(home)? {
        for file in inbox.pending()? {
            if let Ok(letter) = inbox.read(&file.path)
                && let Some(id) = letter.identities().next()
            {
                threads.insert(id, letter.thread_as(id));
            }
        }
        for letter in inbox.active()?.iter().chain(&inbox.failed()?) {
            threads.insert(letter.id, letter.id);
        }
    }
    Ok(threads)
}

fn failed_where(
    home: &Home,
    is_wanted: impl Fn(&Inbox, &Filed) -> bool,
) -> Result<Vec<(Inbox, Filed)>> {
    let mut found = Vec::new();
    for inbox in Inbox::all(home)? {
        for letter in inbox.failed()? {
            if is_wanted(&inbox, &letter) {
                found.push((inbox.clone(), letter));
            }
        }
    }
    Ok(found)
}

fn is_called(inbox: &Inbox, letter: &Filed, name: &str) -> bool {
    name.parse() == Ok(letter.id)
        || letter.name() == name
        || Path::new(name).file_name() == letter.path.as_std_path().file_name()
        || inbox
            .read(letter.path.as_std_path())
            .is_ok_and(|letter| letter.id.as_deref() == Some(name))
}
