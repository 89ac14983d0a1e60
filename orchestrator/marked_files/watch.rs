//! Following the mark through a command, which says nothing of the files that it uses.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::opens::Opens;
use super::writing::{Found, Writing};
use super::{List, MarkedFiles};
use crate::id::Id;
use crate::outside::Mark;
use crate::team::Team;

/// A command that is about to run, or is running.
pub struct Watch<'a> {
    team: &'a Team,
    run: Id,
    writing: Writing,
    /// A run that is marked already needs none.
    opens: Option<Opens>,
    marked_before: BTreeSet<Utf8PathBuf>,
}

impl<'a> Watch<'a> {
    /// `places` are the real paths that the command can write. If it may end with a mark, what it
    /// writes there counts as marked from the start, so that neither another run nor a crash finds
    /// that unmarked.
    pub fn begin(
        team: &'a Team,
        run: Id,
        places: Vec<Utf8PathBuf>,
        likely_mark: Option<&Mark>,
    ) -> Result<Self> {
        let marked: Vec<_> = MarkedFiles::read(team)?.paths().collect();
        let writing = Writing::from_now(
            &team.home,
            &places,
            &marked,
            likely_mark.map(|mark| Mark::new(&mark.source)),
        )?;
        if likely_mark.is_some() {
            List::change(&team.home, |list| {
                list.writing.insert(run, writing.clone());
            })?;
        }
        Ok(Self {
            team,
            run,
            writing,
            opens: None,
            marked_before: marked.into_iter().collect(),
        })
    }

    /// Also finds out whether the command opens a marked file.
    pub fn with_opens(self) -> Self {
        Self {
            opens: Some(Opens::watch(&self.marked_before)),
            ..self
        }
    }

    /// Marks what the command wrote, if it has ended with a `mark` or opened a marked file. Returns
    /// the mark of that file.
    pub fn end(mut self, mark: Option<&Mark>) -> Result<Option<Mark>> {
        let opened = self.mark_of_opened()?;
        let was_listed = self.writing.mark.is_some();
        self.writing.mark = mark.or(opened.as_ref()).map(|mark| Mark::new(&mark.source));
        if was_listed || self.writing.mark.is_some() {
            self.writing.finish(&self.team.home, self.run)?;
        }
        Ok(opened)
    }

    fn mark_of_opened(&self) -> Result<Option<Mark>> {
        let Some(opens) = &self.opens else {
            return Ok(None);
        };
        let mut marked = MarkedFiles::read(self.team)?;
        marked.list.writing.remove(&self.run);
        if let Some(mark) = opens.first_mark(&marked) {
            return Ok(Some(mark));
        }
        // Another run may have marked a file meanwhile, in a folder that was not being watched.
        let running = marked.list.writing.values();
        let being_written = running.flat_map(|writing| writing.written(&self.team.home));
        let being_written = being_written.filter(|(_, found)| *found == Found::Changed);
        let mut paths = marked.paths().chain(being_written.map(|(path, _)| path));
        let is_unseen = paths.any(|path| {
            path.exists()
                && !self.marked_before.contains(&path)
                && !opens.sees(&path)
                && !super::is_notes_folder(&path)
        });
        let source = "a command that ran while another run wrote a marked file";
        Ok(is_unseen.then(|| Mark::new(source)))
    }
}
