//! A day's ledger in sums, so that a report over months need not read every call again.
//!
//! A summary is kept in the cache with the stamp of the ledger that it was made from, and counts
//! only while that stamp holds. Reading one takes no lock, and failing to keep one costs only time.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader, ErrorKind};
use std::ops::AddAssign;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use camino::Utf8Path;
use chrono::NaiveDate;
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::budget::Bill;
use crate::clock;
use crate::config::{ModelId, Tier, Tokens};
use crate::home::Home;
use crate::id::Id;
use crate::money::Usd;
use crate::name::Name;
use crate::store::{self, Stamp, V1};

/// A file system's clock is coarse, so a ledger that has changed within this time could change
/// again and keep its stamp.
const SETTLING_TIME: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
pub struct DaySummary {
    pub groups: Vec<Group>,
    pub saved_by_cache_usd: Usd,
    pub saved_by_tier_usd: Usd,
    /// The part of the cost that is calls in flight or cut off, which count at their reservation.
    pub unsettled_usd: Usd,
    /// This is empty unless [`Detail::Threads`] was asked for.
    #[serde(skip)]
    pub threads: Vec<(Id, Sum)>,
    #[serde(skip)]
    pub damage: Vec<String>,
}

/// The calls that one agent made to one model, on one tier.
#[derive(Serialize, Deserialize)]
pub struct Group {
    pub agent: Name,
    pub tier: Option<Tier>,
    pub model: ModelId,
    pub sum: Sum,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sum {
    pub calls: usize,
    pub tokens: Tokens,
    pub cost_usd: Usd,
}

/// How much of a summary is wanted. The threads are most of it, and grow with the work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Groups,
    Threads,
}

/// The first line of a summary's file. The second has the threads.
#[derive(Serialize, Deserialize)]
struct Kept<Summary> {
    v: V1,
    ledger: Stamp,
    summary: Summary,
}

impl DaySummary {
    pub fn read(home: &Home, day: NaiveDate, detail: Detail) -> Result<Self> {
        let path = store::fullest(&home.ledger(day));
        // The stamp is taken first, so that a line that is added meanwhile outdates the summary.
        let file = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            found => found.with_context(|| format!("can't read {path}"))?,
        };
        let stamp = store::stamp_of(&file);
        let cache = home.ledger_summary(day);
        if let Some(kept) = Self::load(&cache, stamp, detail) {
            return Ok(kept);
        }
        let may_keep = has_settled(&file) && is_owned_by_this_user(&file);
        let mut summary = Self::of(Ledger::read(home, day)?);
        if may_keep
            && summary.damage.is_empty()
            && let Err(error) = summary.keep(&cache, stamp)
        {
            tracing::debug!("the summary of {day} is not kept: {error:#}");
        }
        if detail == Detail::Groups {
            summary.threads = Vec::new();
        }
        Ok(summary)
    }

    /// Makes a day's summary ahead of the first report that needs it, unless it has one.
    pub fn prepare(home: &Home, day: NaiveDate) {
        // Whoever reads that day is told what is wrong with it.
        let _ = Self::read(home, day, Detail::Groups);
    }

    pub fn spent(&self) -> Usd {
        self.groups.iter().map(|group| group.sum.cost_usd).sum()
    }

    pub fn spent_by(&self, agent: &Name) -> Usd {
        let own = self.groups.iter().filter(|group| group.agent == *agent);
        own.map(|group| group.sum.cost_usd).sum()
    }

    fn of(ledger: Ledger) -> Self {
        let mut summary = Self::default();
        let mut groups = BTreeMap::<_, Sum>::new();
        let mut threads = BTreeMap::<_, Sum>::new();
        for (ticket, bill) in ledger.calls() {
            let group = (&ticket.agent, ticket.tier, &ticket.model);
            *groups.entry(group).or_default() += bill.into();
            *threads.entry(ticket.thread).or_default() += bill.into();
            summary.saved_by_cache_usd += bill.saved_by_cache_usd;
            summary.saved_by_tier_usd += bill.saved_by_tier_usd;
        }
        for ((agent, tier, model), sum) in groups {
            summary.groups.push(Group {
                agent: agent.clone(),
                tier,
                model: model.clone(),
                sum,
            });
        }
        for ticket in &ledger.unsettled {
            summary.unsettled_usd += ticket.reserved_usd;
        }
        summary.threads = threads.into_iter().collect();
        summary.damage = ledger.damage;
        summary
    }

    /// A summary that is missing, damaged, outdated or from another release counts as none.
    fn load(cache: &Utf8Path, ledger: Stamp, detail: Detail) -> Option<Self> {
        let mut lines = BufReader::new(File::open(cache).ok()?).lines();
        let kept: Kept<Self> = serde_json::from_str(&lines.next()?.ok()?).ok()?;
        if kept.ledger != ledger {
            return None;
        }
        let mut summary = kept.summary;
        if detail == Detail::Threads {
            summary.threads = serde_json::from_str(&lines.next()?.ok()?).ok()?;
        }
        Some(summary)
    }

    fn keep(&self, cache: &Utf8Path, ledger: Stamp) -> Result<()> {
        let groups = serde_json::to_string(&Kept {
            v: V1,
            ledger,
            summary: self,
        })?;
        let threads = serde_json::to_string(&self.threads)?;
        store::replace_unsynced(cache, &format!("{groups}\n{threads}\n"))
    }
}

impl From<Bill> for Sum {
    fn from(bill: Bill) -> Self {
        Self {
            calls: 1,
            tokens: bill.tokens,
            cost_usd: bill.cost_usd,
        }
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.tokens += other.tokens;
        self.cost_usd += other.cost_usd;
    }
}

fn has_settled(ledger: &Metadata) -> bool {
    let seconds = u64::try_from(ledger.ctime()).unwrap_or_default();
    let nanoseconds = u32::try_from(ledger.ctime_nsec()).unwrap_or_default();
    let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds, nanoseconds);
    clock::age_of(changed) > SETTLING_TIME
}

/// A monitor that runs as root must not leave folders in which the owner can't write.
fn is_owned_by_this_user(ledger: &Metadata) -> bool {
    ledger.uid() == geteuid().as_raw()
}
