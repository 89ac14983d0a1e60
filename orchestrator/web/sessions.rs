//! The sessions that are open. Each has a file, so signing out ends it for every copy of its cookie.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use chrono::TimeDelta;

use super::token::Token;
use crate::home::Home;
use crate::id::Digest;
use crate::{clock, store};

pub const LIFE: TimeDelta = TimeDelta::days(30);

pub struct Sessions<'a> {
    pub home: &'a Home,
    pub token: &'a Token,
}

impl Sessions<'_> {
    /// Returns the value of the new session's cookie: its end, and a random number.
    pub fn begin(&self) -> Result<String> {
        for path in store::list(&self.home.sessions())? {
            if has_run_out(path.file_name().unwrap_or_default()) {
                store::remove(&path)?;
            }
        }
        let mut random = [0; 16];
        getrandom::fill(&mut random).context("can't get random bytes for a session")?;
        let end = (clock::now() + LIFE).timestamp();
        let cookie = format!("{end}.{:032x}", u128::from_le_bytes(random));
        store::create_private(&self.file_of(&cookie), "")?;
        Ok(cookie)
    }

    pub fn is_open(&self, cookie: &str) -> bool {
        !has_run_out(cookie) && self.file_of(cookie).exists()
    }

    pub fn end(&self, cookie: &str) -> Result<()> {
        store::remove(&self.file_of(cookie))
    }

    /// The name tells nothing of the cookie but its end, and a new token gives every session another.
    fn file_of(&self, cookie: &str) -> Utf8PathBuf {
        let proof = Digest::of(self.token.sign(cookie)).id();
        let end = end_of(cookie).unwrap_or_default();
        self.home.sessions().join(format!("{end}.{proof}"))
    }
}

fn end_of(name: &str) -> Option<i64> {
    name.split_once('.')?.0.parse().ok()
}

fn has_run_out(name: &str) -> bool {
    end_of(name).is_none_or(|end| end <= clock::now().timestamp())
}
