//! Upkeep: which files each kind works on, whether any of that is new, and putting it away
//! afterwards.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::Days;

use super::{Duty, sight};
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
/// So many mistakes call for a review even if heartbeats made them all, whose writing is otherwise
/// never new.
const HABIT: usize = 3;
/// What one run is shown of its files, in bytes.
pub const ROOM: usize = 256 << 10;

/// What one run of upkeep has to work on.
pub struct Material {
    pub job: UpkeepJob,
    /// The files among it that the last successful run didn't see as they are now, oldest first.
    pub news: Vec<Utf8PathBuf>,
}

impl Duty<'_> {
    /// None if it is no upkeep. `last` is its last letter.
    pub fn material(self, last: Option<Id>) -> Result<Option<Material>> {
        let (Self { team, agent, job }, Some(upkeep)) = (self, self.job.and_then(|job| job.upkeep))
        else {
            return Ok(None);
        };
        let cutoff = clock::today(team.settings.timezone).checked_sub_days(NOTES_STAY);
        let notes = |is_old| {
            Ok::<_, anyhow::Error>(
                notes::current(agent)?
                    .into_iter()
                    .filter(move |(day, _)| (Some(*day) < cutoff) == is_old)
                    .map(|(_, path)| path),
            )
        };
        let files: Vec<_> = match upkeep {
            Upkeep::Reflect | Upkeep::Synthesize | Upkeep::OwnTask => notes(false)?.collect(),
            Upkeep::ReviewMistakes => mistakes::of(
                team,
                agent,
                team.is_central(agent) || job.is_some_and(|job| job.agent.is_some()),
            )?,
            Upkeep::PruneNotes => batch(notes(true)?),
            Upkeep::PruneSynthesis => [agent.memory_file(SYNTHESIS)]
                .into_iter()
                .filter(|path| text::read(path).is_ok_and(|text| !text.trim().is_empty()))
                .collect(),
        };
        let material: Seen = files
            .iter()
            .map(|path| {
                (
                    team.home.relative(path).to_owned(),
                    sight::of(&team.home, path),
                )
            })
            .collect();
        let known = if material.is_empty() {
            Seen::new()
        } else {
            last_material(team, last)
        };
        let unseen = material
            .keys()
            .filter(|path| !known.contains_key(*path))
            .count();
        let is_new = |path: &Utf8PathBuf, now| match upkeep {
            // Upkeep wrote all of it, and it goes away once it is pruned.
            Upkeep::PruneSynthesis => true,
            Upkeep::PruneNotes => now != sight::nothing(),
            Upkeep::ReviewMistakes if unseen >= HABIT => true,
            _ => now != sight::nothing() && known.get(path) != Some(&now),
        };
        let news = material
            .iter()
            .filter(|(path, now)| is_new(path, **now))
            .map(|(path, _)| path.clone())
            .collect();
        Ok(Some(Material {
            job: UpkeepJob {
                builtin: (upkeep != Upkeep::OwnTask).then_some(upkeep),
                material,
            },
            news,
        }))
    }
}

/// After a pruning has succeeded. Doing so again changes nothing.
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

/// As many as can be shown whole, and at least one. The rest wait for the next run.
fn batch(paths: impl Iterator<Item = Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    let mut total = 0;
    let fits = |path: &Utf8PathBuf| {
        let is_first = total == 0;
        total += size(path);
        is_first || total <= ROOM
    };
    paths.take_while(fits).collect()
}

pub fn size(path: &Utf8Path) -> usize {
    path.metadata().map_or(0, |file| file.len() as usize)
}

fn last_material(team: &Team, last: Option<Id>) -> Seen {
    let read = |run: Option<Id>| Some(History::read(&team.home, run?).ok()??.state);
    let runs = std::iter::successors(read(last), |run| {
        read(run.start.letter()?.summons()?.follows)
    });
    let done = runs
        .take(MOST_FAILURES)
        .find(|run| matches!(run.ending(), Some(Ending::Done(_) | Ending::Silent(_))));
    done.and_then(|run| run.start.purpose.upkeep().cloned())
        .map(|job| job.material)
        .unwrap_or_default()
}
