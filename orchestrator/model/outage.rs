//! Which models are down. One call finds out for everyone, and the answer lasts as long as the
//! engine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Trouble;
use crate::clock::{self, Time};
use crate::config::{Model, ModelId, Settings};
use crate::home::{Home, KEYS};
use crate::id::Digest;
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

enum Health {
    Up,
    /// It was down when last tried.
    Suspect,
    /// With when it is worth trying again.
    Down(Outage, Time),
}

/// When to try a model that was down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    Now,
    WhenDue,
}

pub struct Outages {
    home: Home,
    health: BTreeMap<ModelId, Mutex<Health>>,
    /// The models that have answered in this process.
    answered: Mutex<BTreeSet<ModelId>>,
}

/// Leave to call a model. While the model is suspect only one exists, and others wait for what it
/// finds.
pub struct Leave<'a> {
    outages: &'a Outages,
    model: &'a Model,
    probe: Option<MutexGuard<'a, Health>>,
}

impl Outages {
    pub fn new(home: &Home, settings: &Settings, probe: Probe) -> Self {
        let is_soon =
            |time| (Duration::from_millis(1)..=LONGEST_PAUSE).contains(&clock::until(time));
        let health = |id: &ModelId| match store::load(&record_of(home, id)) {
            Ok(None) => Health::Up,
            Ok(Some(Record {
                outage, retry_at, ..
            })) if probe == Probe::WhenDue && is_soon(retry_at) => Health::Down(outage, retry_at),
            Ok(Some(_)) | Err(_) => Health::Suspect,
        };
        let health = settings
            .all_models()
            .map(|model| (model.id.clone(), Mutex::new(health(&model.id))))
            .collect();
        Self {
            home: home.clone(),
            health,
            answered: Mutex::default(),
        }
    }

    /// The outages on record, each with when it was last seen. They are hints, so a damaged one is
    /// passed over.
    pub fn recorded(home: &Home) -> Result<Vec<(Time, Outage)>> {
        let records = store::list(&home.outages())?
            .into_iter()
            .filter_map(|path| store::load::<Record>(&path).ok()?);
        Ok(records.map(|record| (record.at, record.outage)).collect())
    }

    pub fn ask<'a>(&'a self, model: &'a Model) -> Result<Result<Leave<'a>, Outage>> {
        let health = self.health_of(model);
        if let Some(Health::Down(outage, _)) = health.as_deref() {
            return Ok(Err(outage.clone()));
        }
        let leave = Leave {
            outages: self,
            model,
            probe: health.filter(|health| matches!(**health, Health::Suspect)),
        };
        Ok(match &model.key {
            Ok(_) => Ok(leave),
            Err(cause) => Err(leave.failed(Trouble::Key, cause.clone(), None)?),
        })
    }

    /// When a model that is down is next worth trying. One that is being tried doesn't count.
    pub fn next_probe(&self) -> Option<Time> {
        let due = |health: &Mutex<Health>| {
            if let Health::Down(_, time) = *health.try_lock().ok()? {
                Some(time)
            } else {
                None
            }
        };
        self.health.values().filter_map(due).min()
    }

    pub fn has_answered(&self, model: &Model) -> bool {
        self.answered
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(&model.id)
    }

    fn health_of(&self, model: &Model) -> Option<MutexGuard<'_, Health>> {
        Some(
            self.health
                .get(&model.id)?
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }
}

impl Leave<'_> {
    pub fn is_probe(&self) -> bool {
        self.probe.is_some()
    }

    /// Ends the model's outage, and any that its whole provider had.
    pub fn answered(self) -> Result<()> {
        let Self {
            outages: Outages { home, answered, .. },
            model,
            probe,
        } = self;
        if let Some(mut health) = probe {
            *health = Health::Up;
        }
        if !answered
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(model.id.clone())
        {
            return Ok(());
        }
        for (_, outage) in Outages::recorded(home)? {
            let is_shared = matches!(
                outage.trouble,
                Trouble::Key | Trouble::Credit | Trouble::Unreachable
            );
            if outage.model == model.id || (is_shared && outage.model.provider == model.id.provider)
            {
                alert::clear(home, &outage.subject())?;
                store::remove(&record_of(home, &outage.model))?;
            }
        }
        Ok(())
    }

    pub fn failed(
        self,
        trouble: Trouble,
        cause: String,
        retry_after: Option<Duration>,
    ) -> Result<Outage> {
        let Self {
            outages,
            model,
            probe,
        } = self;
        let outage = Outage {
            model: model.id.clone(),
            trouble,
            cause,
            key_env: model.provider.key_env.clone(),
        };
        let path = record_of(&outages.home, &model.id);
        let at = clock::now();
        let earlier: Option<Record> = store::load(&path).unwrap_or_default();
        let since = earlier.as_ref().map_or(at, |earlier| earlier.since);
        let pause = retry_after.unwrap_or_default().max(clock::since(since) / 4);
        let retry_at = at + pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        if let Some(mut health) = probe.or_else(|| outages.health_of(model)) {
            *health = Health::Down(outage.clone(), retry_at);
        }
        // The owner was told of another trouble, which is over now.
        if let Some(subject) = earlier
            .map(|it| it.outage.subject())
            .filter(|subject| *subject != outage.subject())
        {
            alert::clear(&outages.home, &subject)?;
        }
        store::replace(
            &path,
            store::json(&Record {
                v: V1,
                at,
                since,
                retry_at,
                outage: outage.clone(),
            })?,
        )?;
        Ok(outage)
    }
}

impl Outage {
    /// The same for all that one alert covers. A provider that is unwell shows it in several ways
    /// by turns.
    pub fn subject(&self) -> String {
        let trouble = match self.trouble {
            Trouble::Key => "key",
            Trouble::Credit => "credit",
            Trouble::NoSuchModel => &self.model.name,
            Trouble::Unreachable | Trouble::RateLimit | Trouble::Failing => "down",
        };
        format!("provider {}: {trouble}", self.model.provider)
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            model,
            trouble,
            cause,
            key_env,
        } = self;
        write!(
            f,
            "{model} can't be used: {}. ",
            cause.trim_end_matches('.')
        )?;
        match (trouble, key_env) {
            (Trouble::Key, Some(variable)) => {
                write!(
                    f,
                    "Set {variable} to a valid key, in {KEYS} or in the environment, which wins, \
                     or name another model"
                )
            }
            (Trouble::Key, None) => {
                write!(
                    f,
                    "Set `key_env` under [providers.{}] in orchestrator.toml",
                    model.provider
                )
            }
            (Trouble::Credit, _) => {
                f.write_str("Add credit, or raise the spend limit, with the provider")
            }
            (Trouble::NoSuchModel, _) => f.write_str(
                "Check the tier's `model` and the provider's `base_url` in orchestrator.toml. For \
                 OpenAI's API, that usually ends in /v1",
            ),
            (Trouble::Unreachable, _) => f.write_str(
                "Check that the server is up and `base_url` is right. The runtime tries again by \
                 itself",
            ),
            (Trouble::RateLimit | Trouble::Failing, _) => {
                f.write_str("The runtime tries again by itself; a tier's `fallback` can stand in")
            }
        }
    }
}

fn record_of(home: &Home, model: &ModelId) -> Utf8PathBuf {
    home.outage(Digest::of(model.to_string()).id())
}
