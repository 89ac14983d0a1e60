//! The sessions that are open, and the tickets that can each become one.
//!
//! Each has a file, so signing out ends a session for every copy of its cookie. A cookie or a
//! ticket is its time of expiry and a random number. The file's name gives away only that time.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use chrono::TimeDelta;

use super::token::Token;
use crate::home::Home;
use crate::id::Digest;
use crate::{clock, store};

pub const LIFE: TimeDelta = TimeDelta::days(30);
pub const LIFE_OF_A_TICKET: TimeDelta = TimeDelta::minutes(10);

pub struct Sessions<'a> {
    pub home: &'a Home,
    pub token: &'a Token,
}

impl Sessions<'_> {
    /// Returns the value of the new session's cookie.
    pub fn begin(&self) -> Result<String> {
        let cookie = new_secret(self.home, LIFE)?;
        store::create_private(&self.file_of(&cookie), "")?;
        Ok(cookie)
    }

    /// Like [`Self::begin`], if the ticket is good. Its file becomes the session's, so it works once.
    pub fn redeem(&self, ticket: &str) -> Result<Option<String>> {
        if !is_good_ticket(self.home, ticket) {
            return Ok(None);
        }
        let cookie = new_secret(self.home, LIFE)?;
        let session = self.file_of(&cookie);
        if !store::move_unsynced(ticket_file(self.home, ticket).as_std_path(), &session)? {
            return Ok(None);
        }
        store::sync_name(&session)?;
        Ok(Some(cookie))
    }

    pub fn is_open(&self, cookie: &str) -> bool {
        !has_run_out(cookie) && self.file_of(cookie).exists()
    }

    pub fn end(&self, cookie: &str) -> Result<()> {
        store::remove(&self.file_of(cookie))
    }

    /// A new token gives every session another name, and so ends it.
    fn file_of(&self, cookie: &str) -> Utf8PathBuf {
        let proof = Digest::of(self.token.sign(cookie)).id();
        let expiry = expiry_of(cookie).unwrap_or_default();
        self.home.sessions().join(format!("{expiry}.{proof}"))
    }
}

/// It takes no token, since whoever can write the home's `state/` is the owner.
pub fn issue_ticket(home: &Home) -> Result<String> {
    let ticket = new_secret(home, LIFE_OF_A_TICKET)?;
    store::create_private(&ticket_file(home, &ticket), "")?;
    Ok(ticket)
}

pub fn is_good_ticket(home: &Home, ticket: &str) -> bool {
    !has_run_out(ticket) && ticket_file(home, ticket).exists()
}

fn ticket_file(home: &Home, ticket: &str) -> Utf8PathBuf {
    let expiry = expiry_of(ticket).unwrap_or_default();
    home.sessions()
        .join(format!("{expiry}.{}.ticket", Digest::of(ticket).id()))
}

/// Makes a cookie or a ticket. The files of those that have run out are cleared away first.
fn new_secret(home: &Home, life: TimeDelta) -> Result<String> {
    for path in store::list(&home.sessions())? {
        if has_run_out(path.file_name().unwrap_or_default()) {
            store::remove(&path)?;
        }
    }
    let mut random = [0; 16];
    getrandom::fill(&mut random).context("can't get random bytes for a session")?;
    let expiry = (clock::now() + life).timestamp();
    Ok(format!("{expiry}.{:032x}", u128::from_le_bytes(random)))
}

fn expiry_of(name: &str) -> Option<i64> {
    name.split_once('.')?.0.parse().ok()
}

fn has_run_out(name: &str) -> bool {
    expiry_of(name).is_none_or(|expiry| expiry <= clock::now().timestamp())
}
