//! When the owner last looked at the page, so that the digest can be their way in after time away.

use anyhow::Result;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Time};
use crate::home::Home;
use crate::store::{self, V1};

const AWAY_AFTER: TimeDelta = TimeDelta::days(1);
/// A page that is open looks often, and need not write each time.
const PRECISION: TimeDelta = TimeDelta::minutes(10);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Visit {
    v: V1,
    at: Time,
    /// The start of an absence whose digest they have yet to be shown.
    away_since: Option<Time>,
}

/// Notes a look at any view. At the first page, it also returns since when the owner has been away.
pub fn note(home: &Home, is_first_page: bool) -> Result<Option<Time>> {
    let now = clock::now();
    let last: Option<Visit> = store::load_if_sound(&home.last_visit())?;
    let mut visit = last.clone().unwrap_or(Visit {
        v: V1,
        at: now,
        away_since: None,
    });
    if now - visit.at >= AWAY_AFTER {
        visit.away_since.get_or_insert(visit.at);
    }
    if (now - visit.at).abs() >= PRECISION {
        visit.at = now;
    }
    let away_since = visit.away_since.take_if(|_| is_first_page);
    if last.as_ref() != Some(&visit) {
        store::replace_unsynced(&home.last_visit(), &store::json(&visit)?)?;
    }
    Ok(away_since)
}
