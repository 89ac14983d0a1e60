//! Upkeep: which files each kind works on, whether any of that is new, and putting it away afterwards.

use anyhow::Result;
use camino::Utf8PathBuf;
use chrono::Days;

use super::{Duty, sight};
use crate::config::Upkeep;
use crate::home::SYNTHESIS;
use crate::id::Id;
use crate::journal::{Chore, Ending, History, Seen};
use crate::memory::{mistakes, notes};
use crate::team::{Agent, Team};
use crate::{clock, text};

const NOTES_STAY: Days = Days::new(30);
/// How many failed runs are looked past for the last that succeeded.
const MOST_FAILURES: usize = 20;

/// What one run of upkeep has to work on.
pub struct Material {
    pub chore: Chore,
    /// The files among it that the last successful run didn't see as they are now, oldest first.
    pub news: Vec<Utf8PathBuf>,
}

impl Duty<'_> {
    /// None if it is no upkeep. `last` is its last letter.
    pub fn material(self, last: Option<Id>) -> Result<Option<Material>> {
        let (Self { team, agent, job }, Some(upkeep)) = (self, self.job.and_then(|job| job.upkeep)) else {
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
            Upkeep::ReviewMistakes => {
                mistakes::of(team, agent, team.is_central(agent) || job.is_some_and(|job| job.agent.is_some()))?
            }
            Upkeep::PruneNotes => notes(true)?.collect(),
            Upkeep::PruneSynthesis => [agent.memory_file(SYNTHESIS)]
                .into_iter()
                .filter(|path| text::read(path).is_ok_and(|text| !text.trim().is_empty()))
                .collect(),
        };
        let material: Seen =
            files.iter().map(|path| (team.home.relative(path).to_owned(), sight::of(&team.home, path))).collect();
        // What is pruned goes away, so whatever is there is new.
        let is_pruning = matches!(upkeep, Upkeep::PruneNotes | Upkeep::PruneSynthesis);
        let known = if is_pruning || material.is_empty() { Seen::new() } else { last_material(team, last) };
        let is_new = |path: &Utf8PathBuf, now| is_pruning || (now != sight::nothing() && known.get(path) != Some(&now));
        let news = material.iter().filter(|(path, now)| is_new(path, **now)).map(|(path, _)| path.clone()).collect();
        Ok(Some(Material { chore: Chore { builtin: (upkeep != Upkeep::OwnTask).then_some(upkeep), material }, news }))
    }
}

/// After a pruning has succeeded. Doing so again changes nothing.
pub fn put_away(team: &Team, agent: &Agent, chore: &Chore) -> Result<()> {
    for path in chore.material.keys() {
        let name = match chore.builtin {
            Some(Upkeep::PruneNotes) => path.file_name().unwrap_or_default().to_owned(),
            Some(Upkeep::PruneSynthesis) => format!("{}-{SYNTHESIS}", clock::today(team.settings.timezone)),
            _ => return Ok(()),
        };
        notes::archive(agent, &team.home.root().join(path), &name)?;
    }
    Ok(())
}

fn last_material(team: &Team, last: Option<Id>) -> Seen {
    let read = |run: Option<Id>| Some(History::read(&team.home, run?).ok()??.state);
    let runs = std::iter::successors(read(last), |run| read(run.start.letter()?.summons()?.follows));
    let done = runs.take(MOST_FAILURES).find(|run| matches!(run.ending(), Some(Ending::Done(_))));
    done.and_then(|run| run.start.chore).map(|chore| chore.material).unwrap_or_default()
}
