//! Upkeep: which files each kind works on, whether any of that is new, and putting it away
//! afterwards.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::{Days, TimeDelta};

use super::evidence::{self, Account};
use super::{AgentRoutine, appearance};
use crate::clock::{self, Time};
use crate::config::Upkeep;
use crate::home::SYNTHESIS;
use crate::id::{Digest, Id};
use crate::journal::{Ending, History, Seen, UpkeepJob};
use crate::memory::{mistakes, notes};
use crate::team::{Agent, Team};
use crate::text;

/// An older note is pruned.
const NOTES_STAY: Days = Days::new(30);

/// Reflection looks no further back in the journals than this.
const EVIDENCE_STAYS: TimeDelta = TimeDelta::days(8);
/// How many failed runs are looked past for the last that succeeded.
const MOST_FAILURES: usize = 20;
/// What a heartbeat writes never counts as new. So many mistakes call for a review even if
/// heartbeats recorded them all.
const MISTAKES_WORTH_A_REVIEW: usize = 3;
/// The most that one run is shown of its files, in bytes.
pub const ROOM: usize = 256 << 10;

/// What one run of upkeep has to work on.
pub struct Material {
    pub job: UpkeepJob,
    /// The files among it that the last successful run didn't see as they are now, oldest first.
    pub news: Vec<Utf8PathBuf>,
    /// For reflection and synthesis: the text in each of those that no earlier run was shown.
    pub new_texts: Vec<(Utf8PathBuf, String)>,
    /// For reflection: what the journals say has happened since.
    pub evidence: Vec<Account>,
}

impl Material {
    pub fn has_news(&self) -> bool {
        !self.news.is_empty() || !self.evidence.is_empty()
    }

    /// Reads what has been added to each file since the `last` successful run, and notes in the job
    /// how much of each has been shown by now.
    fn read_new_texts(&mut self, team: &Team, last: Option<&UpkeepJob>) {
        let shown = &mut self.job.texts;
        for path in self.job.material.keys() {
            let shown_before = last.and_then(|last| last.texts.get(path));
            let full_path = team.home.root().join(path);
            if self.news.contains(path) && team.is_sound(&full_path) {
                let text = text::read_lossy(full_path).unwrap_or_default();
                shown.insert(path.clone(), (text.len(), Digest::of(&text)));
                let added = added_to(&text, shown_before).to_owned();
                self.new_texts.push((path.clone(), added));
            } else if let Some(shown_before) = shown_before {
                shown.insert(path.clone(), *shown_before);
            }
        }
    }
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
        let gathered_at = clock::now();
        let last = if material.is_empty() && upkeep != Upkeep::Reflect {
            None
        } else {
            last_success(self.team, previous)
        };
        let last = last.as_ref();
        let nothing_known = Seen::new();
        let known = last.map_or(&nothing_known, |last| &last.material);
        let mut found = Material {
            news: new_files(upkeep, &material, known),
            new_texts: Vec::new(),
            evidence: Vec::new(),
            job: UpkeepJob {
                builtin: (upkeep != Upkeep::OwnTask).then_some(upkeep),
                material,
                texts: BTreeMap::new(),
                gathered_at: Some(gathered_at),
            },
        };
        if upkeep.reads_new_notes() {
            found.read_new_texts(self.team, last);
        }
        if upkeep == Upkeep::Reflect {
            let since = start_of_evidence(last, gathered_at);
            found.evidence = evidence::gather(self.team, self.agent, since)?;
        }
        Ok(Some(found))
    }

    fn files_for(self, upkeep: Upkeep) -> Result<Vec<Utf8PathBuf>> {
        let Self { team, agent, job } = self;
        match upkeep {
            Upkeep::Synthesize if team.is_central(agent) => {
                let mut everyones = Vec::new();
                for member in &team.agents {
                    everyones.extend(Notes::of(team, member)?.recent);
                }
                Ok(everyones)
            }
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

/// Reflection goes on from where its last success ended, unless a wrong clock dated that later than
/// `now`.
fn start_of_evidence(last: Option<&UpkeepJob>, now: Time) -> Time {
    let earliest = now - EVIDENCE_STAYS;
    match last.and_then(|last| last.gathered_at) {
        Some(since) if since <= now => since.max(earliest),
        _ => earliest,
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

/// The end of a note that was not there when it had this length and digest. If the rest has been
/// edited, all of it counts.
fn added_to<'a>(text: &'a str, before: Option<&(usize, Digest)>) -> &'a str {
    let split = before.and_then(|(length, digest)| {
        let (old, new) = text.split_at_checked(*length)?;
        (Digest::of(old) == *digest).then_some(new)
    });
    split.unwrap_or(text)
}

/// Follows a routine's runs backwards to the last that succeeded, and returns what that one had.
fn last_success(team: &Team, mut previous: Option<Id>) -> Option<UpkeepJob> {
    for _ in 0..MOST_FAILURES {
        let History { state, .. } = History::read(&team.home, previous?).ok()??;
        if matches!(state.ending(), Some(Ending::Done(_) | Ending::Silent(_))) {
            return state.start.purpose.upkeep().cloned();
        }
        previous = state
            .start
            .letter()
            .and_then(|letter| letter.summons()?.follows);
    }
    None
}
