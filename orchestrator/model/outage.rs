//! Which models are down. One trial call finds out for everyone whether a model is back.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::refusals::Refusals;
use super::{Blame, Trouble, remedy};
use crate::clock::{self, Time};
use crate::config::{Model, ModelId};
use crate::home::{Home, KEYS};
use crate::id::{Digest, Id};
use crate::mailbox::alert;
use crate::store::{self, V1};

/// Under `serve`, the pause before a model is tried again is a quarter of its outage's age, within
/// these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_mins(15);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub model: ModelId,
    pub trouble: Trouble,
    cause: String,
    key_env: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    v: V1,
    at: Time,
    since: Time,
    retry_at: Time,
    #[serde(flatten)]
    outage: Outage,
}

enum ModelHealth {
    /// Nothing is known against it.
    Untried,
    /// Its last call was answered.
    Up,
    /// It was down when last tried, and the next call is a trial.
    Suspect,
    OnTrial,
    Down {
        outage: Outage,
        retry_at: Time,
    },
}

/// The health of each model, as this worker knows it.
pub struct Outages {
    home: Home,
    health: Mutex<BTreeMap<ModelId, ModelHealth>>,
}

/// Whether a model may be called now.
pub enum Access<'a> {
    Granted(Permit<'a>),
    /// Another call is finding out whether it is back.
    OnTrial,
    Down(Outage),
}

/// Permission to call a model. Its holder says how the call went.
pub struct Permit<'a> {
    outages: &'a Outages,
    model: &'a Model,
    is_trial: bool,
}

impl Outages {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            health: Mutex::default(),
        }
    }

    /// The outages on record, each with when it was last seen.
    pub fn recorded(home: &Home) -> Result<Vec<(Time, Outage)>> {
        let mut outages = Vec::new();
        for path in store::list(&home.outages())? {
            if let Some(Record { at, outage, .. }) = store::load_if_sound(&path)? {
                outages.push((at, outage));
            }
        }
        Ok(outages)
    }

    /// The first to ask for a suspect model makes the trial call.
    pub fn ask<'a>(&'a self, model: &'a Model) -> Result<Access<'a>> {
        if let Some(outage) = self.outage_of(model)? {
            return Ok(Access::Down(outage));
        }
        let mut known = self.known();
        let health = known
            .entry(model.id.clone())
            .or_insert(ModelHealth::Untried);
        let is_trial = match health {
            ModelHealth::Untried | ModelHealth::Up => false,
            ModelHealth::Suspect => true,
            ModelHealth::OnTrial => return Ok(Access::OnTrial),
            ModelHealth::Down { outage, .. } => return Ok(Access::Down(outage.clone())),
        };
        if is_trial {
            *health = ModelHealth::OnTrial;
        }
        Ok(Access::Granted(Permit {
            outages: self,
            model,
            is_trial,
        }))
    }

    /// Permission for a call that can't wait for the verdict of another call's trial.
    pub fn beside_trial<'a>(&'a self, model: &'a Model) -> Permit<'a> {
        Permit {
            outages: self,
            model,
            is_trial: false,
        }
    }

    /// Why the model can't be called now, as far as that is known without calling it.
    pub fn outage_of(&self, model: &Model) -> Result<Option<Outage>> {
        let is_known = match self.known().get(&model.id) {
            Some(ModelHealth::Down { outage, .. }) => return Ok(Some(outage.clone())),
            health => health.is_some(),
        };
        if let Err(cause) = &model.key {
            let outage = self.record(model, Trouble::Key, cause.clone(), None)?;
            return Ok(Some(outage));
        }
        if !is_known {
            let earlier: Option<Record> =
                store::load_if_sound(&record_path(&self.home, &model.id))?;
            let health = if earlier.is_some() {
                ModelHealth::Suspect
            } else {
                ModelHealth::Untried
            };
            self.known().entry(model.id.clone()).or_insert(health);
        }
        Ok(None)
    }

    /// When a model that is down is next worth trying.
    pub fn next_retry(&self) -> Option<Time> {
        let retry_at = |health: &ModelHealth| match health {
            ModelHealth::Down { retry_at, .. } => Some(*retry_at),
            _ => None,
        };
        self.known().values().filter_map(retry_at).min()
    }

    /// Allows a trial of each model whose pause is over.
    pub fn retry_due(&self) {
        // A pause that is longer than any that we set comes from a clock that has gone back.
        self.retry_if(|retry_at| {
            retry_at <= clock::now() || clock::until(retry_at) > LONGEST_PAUSE
        });
    }

    /// Allows a trial of every model that is down.
    pub fn retry_all(&self) {
        self.retry_if(|_| true);
    }

    /// Whether the model's last call was answered.
    pub fn is_up(&self, model: &ModelId) -> bool {
        matches!(self.known().get(model), Some(ModelHealth::Up))
    }

    fn retry_if(&self, is_due: impl Fn(Time) -> bool) {
        for health in self.known().values_mut() {
            if matches!(health, ModelHealth::Down { retry_at, .. } if is_due(*retry_at)) {
                *health = ModelHealth::Suspect;
            }
        }
    }

    /// Marks a model as down, both here and on disk.
    fn record(
        &self,
        model: &Model,
        trouble: Trouble,
        cause: String,
        retry_after: Option<Duration>,
    ) -> Result<Outage> {
        let outage = Outage::new(model, trouble, cause);
        let path = record_path(&self.home, &model.id);
        // The lock covers the file too, or an answer that came meanwhile would leave it behind for
        // good.
        let mut known = self.known();
        let earlier: Option<Record> = store::load_if_sound(&path)?;
        let at = clock::now();
        let since = earlier.as_ref().map_or(at, |earlier| earlier.since);
        let pause = retry_after.unwrap_or_default().max(clock::since(since) / 4);
        let retry_at = at + pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let health = ModelHealth::Down {
            outage: outage.clone(),
            retry_at,
        };
        known.insert(model.id.clone(), health);
        // The owner was told of another trouble, which is over now.
        if let Some(earlier) = earlier
            && earlier.outage.subject() != outage.subject()
        {
            alert::clear(&self.home, &earlier.outage.subject())?;
        }
        let record = Record {
            v: V1,
            at,
            since,
            retry_at,
            outage,
        };
        store::replace(&path, store::json(&record)?)?;
        Ok(record.outage)
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<ModelId, ModelHealth>> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Permit<'_> {
    pub fn is_trial(&self) -> bool {
        self.is_trial
    }

    /// Ends the model's outage, and any that its whole provider had.
    pub fn answered(self) -> Result<()> {
        let home = &self.outages.home;
        let model = &self.model.id;
        let mut known = self.outages.known();
        let before = known.insert(model.clone(), ModelHealth::Up);
        if matches!(before, Some(ModelHealth::Up)) {
            return Ok(());
        }
        Refusals::forget(home, model)?;
        for (_, outage) in Outages::recorded(home)? {
            let is_shared = outage.trouble.concerns_the_whole_provider();
            if outage.model == *model || (is_shared && outage.model.provider == model.provider) {
                alert::clear(home, &outage.subject())?;
                store::remove(&record_path(home, &outage.model))?;
            }
        }
        Ok(())
    }

    /// Notes a refusal that says nothing we know. Returns the outage if it seems to concern every
    /// request, and not only this thread's.
    pub fn refused(self, thread: Id, cause: String) -> Result<Option<Outage>> {
        let model = &self.model.id;
        let mut known = self.outages.known();
        let concerns_all = Refusals::add(&self.outages.home, model, thread, &cause)?;
        // The next answer then forgets these refusals.
        if let Some(health @ ModelHealth::Up) = known.get_mut(model) {
            *health = ModelHealth::Untried;
        }
        drop(known);
        if !concerns_all {
            return Ok(None);
        }
        self.failed(Trouble::Refusing, cause, None).map(Some)
    }

    pub fn failed(
        self,
        trouble: Trouble,
        cause: String,
        retry_after: Option<Duration>,
    ) -> Result<Outage> {
        self.outages.record(self.model, trouble, cause, retry_after)
    }
}

/// A trial that ends with no verdict, as when its run is cancelled, is left to the next caller.
impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if self.is_trial
            && let Some(health @ ModelHealth::OnTrial) =
                self.outages.known().get_mut(&self.model.id)
        {
            *health = ModelHealth::Suspect;
        }
    }
}

impl Outage {
    pub fn new(model: &Model, trouble: Trouble, cause: String) -> Self {
        Self {
            model: model.id.clone(),
            trouble,
            cause,
            key_env: model.provider.key_env.clone(),
        }
    }

    /// The subject of its alert. A provider that is down shows it in several ways by turns, so
    /// those share one subject.
    pub fn subject(&self) -> String {
        let trouble = match (self.trouble, self.trouble.blame()) {
            (Trouble::Key, _) => "key",
            (Trouble::Credit, _) => "credit",
            (_, Blame::Account) => "account",
            (_, Blame::Model | Blame::Request) => &self.model.name,
            (_, Blame::Passing) => "down",
        };
        format!("provider {}: {trouble}", self.model.provider)
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = &self.model;
        let cause = self.cause.trim_end_matches('.');
        // A fault of the keys' file comes with its own remedy.
        if self.trouble == Trouble::Key && cause.contains(KEYS) {
            return write!(f, "{model} can't be used: {cause}");
        }
        let remedy = remedy::of(self.trouble, &model.provider, self.key_env.as_deref());
        write!(f, "{model} can't be used: {cause}. {remedy}")
    }
}

fn record_path(home: &Home, model: &ModelId) -> Utf8PathBuf {
    home.outage(Digest::of(model.to_string()).id())
}
