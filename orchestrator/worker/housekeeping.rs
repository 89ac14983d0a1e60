//! What is done once a day, such as summing up yesterday's ledger. Old journals and archived
//! letters go only if `[retention]` asks for it.

use std::collections::HashSet;

use anyhow::Result;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::{digest, recovery, retention};
use crate::budget::{DaySummary, Today};
use crate::clock::{self, Time};
use crate::journal::History;
use crate::store::{self, Lock, V1};
use crate::team::Team;
use crate::{changes, mailbox};

#[derive(Serialize, Deserialize)]
struct Tidied {
    v: V1,
    at: Time,
}

pub fn tidy(team: &Team) -> Result<()> {
    let home = &team.home;
    let zone = team.settings.timezone;
    if let Some(yesterday) = clock::today(zone).pred_opt() {
        DaySummary::prepare(home, yesterday);
    }
    digest::send_if_due(team)?;
    let last = store::load_if_sound::<Tidied>(&home.last_tidied())?.map(|last| last.at);
    let is_done = last.is_some_and(|last| clock::day_of(last, zone) == clock::today(zone));
    if is_done && store::has_spares(&home.state()) {
        return Ok(());
    }
    let Some(_lock) = Lock::attempt(&home.lock("housekeeping"))? else {
        return Ok(());
    };
    mailbox::keep_open_letters_out_of_git(home)?;
    tend_spares(team)?;
    Today::keep_up(home, zone)?;
    retention::delete_expired(team, last)?;
    changes::tidy(team)?;

    let tidied = Tidied {
        v: V1,
        at: clock::now(),
    };
    store::replace(&home.last_tidied(), store::json(&tidied)?)
}

/// Brings the logs and their spares in line, and gives each unfinished run its claim again if git
/// has taken that away.
fn tend_spares(team: &Team) -> Result<()> {
    let home = &team.home;
    store::restore_logs(&home.state())?;
    store::make_missing_spares(&home.state(), home.logs()?);
    let run_of = |log: &Utf8Path| retention::id_of(log).filter(|run| log == home.journal(*run));
    let mut unfinished = HashSet::new();
    for log in store::live_logs(&home.state()) {
        if let Some(run) = run_of(&log)
            && let Ok(Some(History { state, .. })) = History::read(home, run)
            && state.ending().is_none()
        {
            if team.resident(&state.start.agent).is_some() {
                recovery::claim_again(home, run)?;
            }
            unfinished.insert(log);
        }
    }
    store::shrink_old_spares(&home.state(), |log| unfinished.contains(log))
}
