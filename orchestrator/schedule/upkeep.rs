//! Upkeep: which files each kind works on, whether any of that is new, and putting it away
//! afterwards.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::Days;

use super::{AgentRoutine, appearance};
use crate::config::Upkeep;
use crate::home::SYNTHESIS;
use crate::id::Id;
use crate::journal::{Ending, History, Seen, UpkeepJob};
use crate::memory::{mistakes, notes};
use crate::team::{Agent, Team};
use crate::{clock, text};

const NOTES_STAY: Days = Days::new(30);
/// How many failed runs are looked past for the last that succeeded.
const MOST_FAILURES: usize = 20;
/// What a heartbeat writes never counts as new. So many mistakes call for a review even if
/// heartbeats recorded them all.
const MISTAKES_WORTH_A_REVIEW: usize = 3;
/// What one run is shown of its files, in bytes.
pub const ROOM: usize = 256 << 10;

/// What one run of upkeep has to work on.
pub struct Material {
    pub job: UpkeepJob,
    /// The files among it that the last successful run didn't see as they are now, oldest first.
    pub news: Vec<Utf8PathBuf>,
}

impl AgentRoutine<'_> {
    /// Returns what a run would work on, or `None` if this routine is not upkeep. `previous` is the
    /// routine's last letter.
    pub fn material(self, previous: Option<Id>) -> Result<Option<Material>> {
        let Some(upkeep) = self.job.and_then(|job| job.upkeep) else {
            return Ok(None);
        };
        let home = &self.team.home;
        let mut material = Seen::new();
        for path in self.files_for(upkeep)? {
            material.insert(home.relative(&path).to_owned(), appearance::of(home, &path));
        }
        let known = if material.is_empty() {
            Seen::new()
        } else {
            material_of_last_success(self.team, previous)
        };
        let news = new_files(upkeep, &material, &known);
        let builtin = (upkeep != Upkeep::OwnTask).then_some(upkeep);
        let job = UpkeepJob { builtin, material };
        Ok(Some(Material { job, news }))
    }

    fn files_for(self, upkeep: Upkeep) -> Result<Vec<Utf8PathBuf>> {
        let Self { team, agent, job } = self;
        match upkeep {
            Upkeep::Reflect | Upkeep::Synthesize | Upkeep::OwnTask => {
                Ok(Notes::of(team, agent)?.recent)
            }
            Upkeep::PruneNotes => Ok(first_batch(Notes::of(team, agent)?.old)),
            Upkeep::ReviewMistakes => {
                let is_sole_reviewer = job.is_some_and(|job| job.agent.is_some());
                mistakes::of(team, agent, team.is_central(agent) || is_sole_reviewer)
            }
            Upkeep::PruneSynthesis => {
                let path = agent.memory_file(SYNTHESIS);
                let has_text = text::read(&path).is_ok_and(|text| !text.trim().is_empty());
                Ok(if has_text { vec![path] } else { Vec::new() })
            }
        }
    }
}

/// An agent's daily notes, by whether they are old enough to be pruned.
#[derive(Default)]
struct Notes {
    old: Vec<Utf8PathBuf>,
    recent: Vec<Utf8PathBuf>,
}

impl Notes {
    fn of(team: &Team, agent: &Agent) -> Result<Self> {
        let cutoff = clock::today(team.settings.timezone).checked_sub_days(NOTES_STAY);
        let mut sorted = Self::default();
        for (day, path) in notes::current(agent)? {
            if cutoff.is_some_and(|cutoff| day < cutoff) {
                sorted.old.push(path);
            } else {
                sorted.recent.push(path);
            }
        }
        Ok(sorted)
    }
}

/// The files of `material` that call for a run, given what the last successful one saw.
fn new_files(upkeep: Upkeep, material: &Seen, known: &Seen) -> Vec<Utf8PathBuf> {
    let unseen = material
        .keys()
        .filter(|path| !known.contains_key(*path))
        .count();
    let mut news = Vec::new();
    for (path, now) in material {
        let is_visible = *now != appearance::nothing();
        let is_new = match upkeep {
            // Upkeep wrote all of the synthesis, and it goes away once it is pruned.
            Upkeep::PruneSynthesis => true,
            Upkeep::PruneNotes => is_visible,
            Upkeep::ReviewMistakes if unseen >= MISTAKES_WORTH_A_REVIEW => true,
            _ => is_visible && known.get(path) != Some(now),
        };
        if is_new {
            news.push(path.clone());
        }
    }
    news
}

/// Archives the files of a pruning that has succeeded. Doing so again changes nothing.
pub fn put_away(team: &Team, agent: &Agent, job: &UpkeepJob) -> Result<()> {
    for path in job.material.keys() {
        let name = match job.builtin {
            Some(Upkeep::PruneNotes) => path.file_name().unwrap_or_default().to_owned(),
            Some(Upkeep::PruneSynthesis) => {
                format!("{}-{SYNTHESIS}", clock::today(team.settings.timezone))
            }
            _ => return Ok(()),
        };
        notes::archive(agent, &team.home.root().join(path), &name)?;
    }
    Ok(())
}

/// Takes as many files as can be shown whole, and at least one. The rest wait for the next run.
fn first_batch(paths: Vec<Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    let mut batch = Vec::new();
    let mut total = 0;
    for path in paths {
        let size = size(&path);
        if total > 0 && total + size > ROOM {
            break;
        }
        total += size;
        batch.push(path);
    }
    batch
}

pub fn size(path: &Utf8Path) -> usize {
    path.metadata().map_or(0, |file| file.len() as usize)
}

/// Follows a routine's runs backwards to the last that succeeded, and returns what that one saw.
fn material_of_last_success(team: &Team, mut previous: Option<Id>) -> Seen {
    for _ in 0..MOST_FAILURES {
        let Some(id) = previous else { break };
        let Ok(Some(History { state, .. })) = History::read(&team.home, id) else {
            break;
        };
        if matches!(state.ending(), Some(Ending::Done(_) | Ending::Silent(_))) {
            let job = state.start.purpose.upkeep();
            return job.map(|job| job.material.clone()).unwrap_or_default();
        }
        previous = state
            .start
            .letter()
            .and_then(|letter| letter.summons()?.follows);
    }
    Seen::new()
}
