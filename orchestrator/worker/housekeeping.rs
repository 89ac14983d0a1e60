//! Deleting old journals and archived letters, once a day, and only if `[retention]` asks for it.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::Inbox;
use crate::report::find;
use crate::schedule;
use crate::store::{self, Lock, V1};
use crate::team::Team;

#[derive(Serialize, Deserialize)]
struct Tidied {
    v: V1,
    at: Time,
}

pub fn tidy(team: &Team) -> Result<()> {
    let home = &team.home;
    let retention = team.settings.retention;
    let day = clock::today(team.settings.timezone);
    if retention.journals.or(retention.archive).is_none() {
        return Ok(());
    }
    let last = store::load_if_sound::<Tidied>(&home.last_tidied())?.map(|last| last.at);
    if last.is_some_and(|last| clock::day_of(last, team.settings.timezone) == day) {
        return Ok(());
    }
    // Only what was old last time too, so that a clock that jumps ahead once deletes nothing.
    let before = |span: Option<Duration>| {
        last?
            .min(clock::now())
            .checked_sub_signed(TimeDelta::from_std(span?).ok()?)
    };
    let journals = before(retention.journals);
    let archive = before(retention.archive);
    let Some(_alone) = Lock::attempt(&home.lock("housekeeping"))? else {
        return Ok(());
    };
    if let Some(before) = journals {
        drop_journals(home, before)?;
        for folder in [home.receipts(), home.requests_abroad()] {
            old_files(&folder, before)?
                .iter()
                .try_for_each(|record| store::remove(record))?;
        }
        schedule::trim_logs(home, before)?;
    }
    if let Some(before) = archive {
        for inbox in Inbox::all(home)? {
            for month in inbox.months()? {
                old_files(&month, before)?
                    .iter()
                    .try_for_each(|letter| store::remove(letter))?;
                // This month's folder may be about to get a letter.
                if is_old(&month, before.min(clock::now() - TimeDelta::days(32))) {
                    store::remove_empty_folder(&month);
                }
            }
        }
    }
    store::replace(
        &home.last_tidied(),
        store::json(&Tidied {
            v: V1,
            at: clock::now(),
        })?,
    )
}

/// However old, a journal stays while any letter of its thread is pending, claimed or failed, or if
/// it can't be read.
fn drop_journals(home: &Home, before: Time) -> Result<()> {
    let mut live = HashSet::new();
    for inbox in Inbox::all(home)? {
        if !inbox.name.is_owner() {
            live.extend(
                inbox
                    .pending()?
                    .iter()
                    .filter_map(|file| inbox.read(&file.path).ok()?.thread),
            );
        }
        live.extend(
            inbox
                .active()?
                .iter()
                .chain(&inbox.failed()?)
                .map(|letter| find::thread_of(home, letter)),
        );
    }
    let id = |path: &Utf8Path| path.file_stem()?.parse::<Id>().ok();
    for path in old_files(&home.journals(), before)? {
        let history = id(&path).and_then(|run| History::read(home, run).ok()?);
        if history.is_some_and(|history| !live.contains(&history.state.start.thread)) {
            store::remove(&path)?;
        }
    }
    for path in old_files(&home.threads(), before)? {
        if id(&path).is_some_and(|thread| !live.contains(&thread) && !home.journal(thread).exists())
        {
            store::remove(&path)?;
        }
    }
    Ok(())
}

fn old_files(folder: &Utf8Path, before: Time) -> Result<Vec<Utf8PathBuf>> {
    Ok(store::list(folder)?
        .into_iter()
        .filter(|path| !path.is_dir() && is_old(path, before))
        .collect())
}

/// By the last change of any kind, which for an archived letter is its move there.
fn is_old(path: &Utf8Path, before: Time) -> bool {
    path.symlink_metadata()
        .is_ok_and(|file| file.ctime().max(file.mtime()) < before.timestamp())
}
