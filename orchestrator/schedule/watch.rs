//! Skipping a slot while the files that its routine watches hold no news.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::AgentRoutine;
use super::watched::Watched;
use crate::changes;
use crate::home::{HEARTBEAT, Home};
use crate::id::Id;
use crate::journal::{Ending, Fingerprints, History, Writes};
use crate::starter::Originals;
use crate::text;

impl AgentRoutine<'_> {
    /// Whether `watch` would skip a slot now. `previous` is the routine's last letter.
    pub fn lacks_watched_news(self, previous: Option<Id>) -> Result<bool> {
        let home = &self.team.home;
        let has_probe = self.probe_skill().is_some();
        let Some(watched) = self.watched().filter(|_| !has_probe) else {
            return Ok(false);
        };
        // What can't be listed may hold anything.
        if !watched.is_complete {
            return Ok(false);
        }
        let originals = Originals::of(home)?;
        let is_blank = |path: &Utf8Path| {
            text::read(path).is_ok_and(|text| {
                text.trim().is_empty() || originals.include(home.relative(path), &text)
            })
        };
        let are_all_blank = || watched.files.iter().all(|path| is_blank(path));
        if self.is_heartbeat() {
            // The owner's own checklist may ask about anything, and not only about these files.
            return Ok(is_blank(&self.agent.file(HEARTBEAT)) && are_all_blank());
        }
        Ok(are_all_blank() || previous.is_some_and(|run| is_unchanged_since(home, run, &watched)))
    }

    /// How a job's watched files look now. Its run takes this before it reads anything, so that a
    /// change on the way is news for the next slot.
    pub fn watched_fingerprints(self) -> Option<Fingerprints> {
        let watched = self.watched().filter(|_| !self.is_heartbeat())?;
        Some(fingerprints(&self.team.home, &watched.files))
    }

    pub(super) fn watched(self) -> Option<Watched> {
        let watch = self.job.map_or(&self.rules().watch, |job| &job.watch);
        (!watch.is_empty()).then(|| Watched::find(&self.team.home, self.agent, watch))
    }
}

/// Whether this run succeeded, and only it has changed the files since it began. A journal that is
/// gone or damaged only costs one more run.
fn is_unchanged_since(home: &Home, run: Id, watched: &Watched) -> bool {
    let Ok(Some(History { state, .. })) = History::read(home, run) else {
        return false;
    };
    let has_succeeded = matches!(state.ending(), Some(Ending::Done(_) | Ending::Silent(_)));
    let Some(then) = state.start.watched.as_ref().filter(|_| has_succeeded) else {
        return false;
    };
    let now = fingerprints(home, &watched.files);

    let Ok(writes) = Writes::of_thread(home, run) else {
        return false;
    };
    then.keys().chain(now.keys()).all(|path| {
        let before = then.get(path).copied();
        let after = now.get(path).copied();
        // A job may have used up its input, and the same input is then news again.
        (before == after && !writes.has_changed(path)) || writes.explain(home, path, before, after)
    })
}

/// Files go by their real paths, as they do in the record of what a run has written.
fn fingerprints(home: &Home, files: &[Utf8PathBuf]) -> Fingerprints {
    let of_file = |path: &Utf8PathBuf| {
        let real = path.canonicalize_utf8().ok()?;
        Some((
            home.relative(&real).to_owned(),
            changes::fingerprint(&real)?,
        ))
    };
    files.iter().filter_map(of_file).collect()
}
