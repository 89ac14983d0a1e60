//! Sending the owner the digest, once a week unless the settings say otherwise.

use anyhow::Result;
use chrono::{DurationRound, TimeDelta};
use serde::{Deserialize, Serialize};

use crate::clock::{self, Time};
use crate::mailbox::alert;
use crate::report::digest::Digest;
use crate::store::{Lock, Log, LogEntry};
use crate::team::Team;

/// The time that the next digest covers. This type is a stored format.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Period {
    from: Time,
    /// Digests are due at whole intervals from this, so that a late one doesn't move the next.
    counts_from: Time,
}

impl LogEntry for Period {}

pub fn send_if_due(team: &Team) -> Result<()> {
    let home = &team.home;
    let Some(Ok(interval)) = team.settings.digest.map(TimeDelta::from_std) else {
        return Ok(());
    };
    let now = clock::now();

    // A period that has yet to begin came of a wrong clock, and one that is damaged counts as none.
    let current = || -> Result<Option<Period>> {
        let period = Log::<Period>::latest(&home.digests())?.and_then(Result::ok);
        Ok(period.filter(|period| period.counts_from - now < interval))
    };
    if current()?.is_some_and(|period| now - period.counts_from < interval) {
        return Ok(());
    }
    let Some(_lock) = Lock::attempt(&home.lock("digest"))? else {
        return Ok(());
    };
    let counts_from = match current()? {
        Some(Period { from, counts_from }) if now - counts_from >= interval => {
            let digest = Digest::since(team, from)?;
            if !digest.is_uneventful() {
                let subject = format!("digest since {from}");
                alert::once_with_mark(
                    home,
                    &subject,
                    &digest.in_words(team),
                    digest.outside.as_ref(),
                )?;
            }
            let late = (now - counts_from).num_seconds() % interval.num_seconds().max(1);
            now - TimeDelta::seconds(late)
        }
        Some(_) => return Ok(()),
        None => now,
    };
    let period = Period {
        from: now,
        counts_from: counts_from.duration_trunc(TimeDelta::minutes(1))?,
    };
    Log::set_latest(&home.digests(), period).map(drop)
}
