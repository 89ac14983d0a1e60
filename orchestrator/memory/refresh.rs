//! Bringing the index up to date with the files, one shelf at a time.

use std::io::ErrorKind;

use anyhow::Result;

use super::corpus::{Contents, Corpus, Reach, Shelf, ShelfName};
use super::index::{Index, IndexedShelf};
use super::search::Search;
use super::source::{Problem, Source, Stamp};
use super::{document, said};
use crate::problem;

/// How closely to look for changes among the owner's letters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// A folder is passed over unless a letter has come or gone.
    AtFolders,
    /// Every letter's own stamp is compared, which finds one that was edited in place.
    AtEachFile,
}

pub struct Refreshed {
    pub has_changed: bool,
    /// What could not be listed or read.
    pub problems: Vec<Problem>,
}

struct Refresh<'a> {
    search: &'a Search<'a>,
    index: &'a Index,
    look: Look,
    outcome: Refreshed,
}

/// Updates the shelves within the search's reach. A stop is noticed between files, and leaves the
/// index as it was.
pub fn run(search: &Search<'_>, index: &Index, corpus: Corpus, look: Look) -> Result<Refreshed> {
    let reach = Reach::of(search.team, search.agent);
    let mut refresh = Refresh {
        search,
        index,
        look,
        outcome: Refreshed {
            has_changed: false,
            problems: corpus.problems,
        },
    };
    let transaction = index.transaction()?;
    let mut unlisted = index.shelves()?;
    unlisted.retain(|name, _| reach.covers(name));
    for shelf in corpus.shelves {
        let before = unlisted.remove(&shelf.name);
        refresh.update_shelf(shelf, before)?;
    }
    for shelf in unlisted.values() {
        search.payer.stop.check()?;
        index.forget_shelf(shelf.id)?;
        refresh.outcome.has_changed = true;
    }
    transaction.commit()?;
    Ok(refresh.outcome)
}

impl Refresh<'_> {
    fn update_shelf(&mut self, shelf: Shelf, before: Option<IndexedShelf>) -> Result<()> {
        let stamp_before = before.as_ref().and_then(|before| before.stamp);
        let (sources, stamp) = match shelf.contents {
            Contents::Files(sources) => (sources, None),
            Contents::Letters {
                folder,
                from,
                stamp,
            } => {
                if self.look == Look::AtFolders && Stamp::agree(stamp, stamp_before) {
                    return Ok(());
                }
                let letters = said::letters(&self.search.team.home, &folder, &from)?;
                (letters, stamp)
            }
        };
        let id = match before {
            Some(before) => before.id,
            None => self.index.add_shelf(&shelf.name)?,
        };
        let problems_before = self.outcome.problems.len();
        self.update_files(id, &shelf.name, sources)?;
        // Without a stamp the shelf is looked into again, and a file that failed is tried again.
        let stamp = stamp.filter(|_| self.outcome.problems.len() == problems_before);
        if stamp != stamp_before {
            self.index.stamp_shelf(id, stamp)?;
        }
        Ok(())
    }

    /// A file that has been edited is forgotten, and then added like a new one.
    fn update_files(&mut self, shelf: i64, name: &ShelfName, sources: Vec<Source>) -> Result<()> {
        let Search {
            team,
            payer,
            progress,
            ..
        } = self.search;
        let mut outdated = self.index.files_on(shelf)?;
        let mut new = sources;
        new.retain(|source| {
            let path = source.path.as_str();
            let is_indexed = Stamp::agree(source.stamp, outdated.get(path).and_then(|it| it.stamp));
            if is_indexed {
                outdated.remove(path);
            }
            !is_indexed
        });
        for file in outdated.values() {
            payer.stop.check()?;
            self.index.forget_file(file.id)?;
            self.outcome.has_changed = true;
        }
        for (number, source) in (1..).zip(&new) {
            payer.stop.check()?;
            progress("indexing", number, new.len());
            match document::read(team, &name.agent, source) {
                Ok(documents) => {
                    self.index.add_file(shelf, source, &documents)?;
                    self.outcome.has_changed = true;
                }
                Err(cause) if problem::io_kind(&cause) == Some(ErrorKind::NotFound) => {}
                Err(cause) => self.outcome.problems.push(Problem {
                    path: source.path.clone(),
                    cause: format!("{cause:#}"),
                }),
            }
        }
        Ok(())
    }
}
