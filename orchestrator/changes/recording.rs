//! Finding what a command changes, by a look at its places before and after.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::index::Index;
use super::sighting::Sighting;
use super::{Change, Version};
use crate::id::Id;
use crate::team::Team;

/// One run's watch on the places that its command can write. The watch outlasts a crash.
///
/// A place that can't be recorded stops no command, which may be the one that frees the disk.
pub struct Recording<'a> {
    team: &'a Team,
    run: Id,
    places: Vec<Utf8PathBuf>,
    tool_writes: &'a ToolWrites,
    /// Why each place that is not watched isn't.
    failures: HashMap<Utf8PathBuf, String>,
    /// The command's time limit, if a crash has cut it off.
    pub cut_off_after: Option<Duration>,
}

/// This type is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recorded {
    pub files: Vec<Change>,
    /// A sentence for each place whose changes are not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

/// What tools have written while each run's command was at work, so that it isn't put down to that.
#[derive(Default)]
pub struct ToolWrites(Mutex<HashMap<Id, Vec<Change>>>);

impl<'a> Recording<'a> {
    pub fn new(
        team: &'a Team,
        run: Id,
        mut places: Vec<Utf8PathBuf>,
        tool_writes: &'a ToolWrites,
    ) -> Self {
        places.sort();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        Self {
            team,
            run,
            places,
            tool_writes,
            failures: HashMap::new(),
            cut_off_after: None,
        }
    }

    pub fn begin(&mut self) {
        self.tool_writes.lock().insert(self.run, Vec::new());
        for place in &self.places {
            if let Err(error) = self.index(place).and_then(|index| index.watch(self.run)) {
                self.failures.insert(place.clone(), format!("{error:#}"));
            }
        }
    }

    /// All that has changed so far. Journal it before calling [`Self::close`].
    pub fn collect(&self) -> Recorded {
        let home = &self.team.home;
        let mut recorded = Recorded::default();
        for place in &self.places {
            match self.collect_in(place) {
                Ok(sighting) => match self.cut_off_after {
                    Some(limit) => sighting.within(home, limit).add_to(&mut recorded, home),
                    None => sighting.add_to(&mut recorded, home),
                },
                Err(cause) => recorded.gaps.push(format!(
                    "What a command changed in {} was not recorded: {cause}",
                    home.relative(place)
                )),
            }
        }
        self.tool_writes.remove_from(&mut recorded.files, self.run);
        if self.cut_off_after.is_some() && !recorded.files.is_empty() {
            let gap = "A crash cut a command off. Anything deleted before the restart, or changed \
                       within the command's time limit, is put down to it";
            recorded.gaps.push(gap.into());
        }
        recorded
    }

    pub fn close(self) {
        self.tool_writes.lock().remove(&self.run);
        for place in &self.places {
            // A watch that stays only costs the space of some copies.
            if let Err(error) = self.index(place).and_then(|index| index.unwatch(self.run)) {
                tracing::debug!("can't stop watching {place}: {error:#}");
            }
        }
    }

    fn collect_in(&self, place: &Utf8Path) -> Result<Sighting, String> {
        if let Some(cause) = self.failures.get(place) {
            return Err(cause.clone());
        }
        let changes = self.index(place).and_then(|it| it.changes_for(self.run));
        let changes = changes.map_err(|error| format!("{error:#}"))?;
        changes.ok_or_else(|| "the cache was deleted meanwhile".into())
    }

    fn index<'b>(&'b self, place: &'b Utf8Path) -> Result<Index<'b>> {
        Index::open(self.team, place)
    }
}

impl Recorded {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.gaps.is_empty()
    }
}

impl From<Vec<Change>> for Recorded {
    fn from(files: Vec<Change>) -> Self {
        Self {
            files,
            gaps: Vec::new(),
        }
    }
}

impl ToolWrites {
    pub fn note(&self, changes: &[Change]) {
        for written in self.lock().values_mut() {
            written.extend_from_slice(changes);
        }
    }

    /// Takes out of a command's changes those that a tool has made.
    fn remove_from(&self, changes: &mut Vec<Change>, run: Id) {
        for by_tool in self.lock().get(&run).into_iter().flatten() {
            changes.retain(|change| {
                by_tool.path != change.path
                    || !Version::is_same(by_tool.after.as_ref(), change.after.as_ref())
            });
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Id, Vec<Change>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
