//! What a thread has written, to tell its own changes to a file from everyone else's.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Entry, History};
use crate::changes::{self, Change, Version};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::text;

/// Files by their real path from the home, each with its [`changes::fingerprint`].
pub type Fingerprints = BTreeMap<Utf8PathBuf, Id>;

#[derive(Default)]
pub struct Writes {
    /// What tools and commands did in `work/` and in write grants.
    recorded: Vec<Change>,
    /// The last writing of each whole file, for the places where no changes are recorded.
    whole_files: BTreeMap<Utf8PathBuf, Written>,
    /// The lines added to each file, in order.
    lines: BTreeMap<Utf8PathBuf, Vec<String>>,
}

enum Written {
    Content(Digest),
    /// The journal doesn't have the content, but the file was written no later than the journal
    /// itself, which was at this time.
    Before(SystemTime),
}

impl Writes {
    pub fn of_thread(home: &Home, thread: Id) -> Result<Self> {
        let runs = History::of_thread(home, thread)?;
        let mut steps = Vec::new();
        for run in &runs {
            let ended = home.journal(run.state.id).metadata()?.modified()?;
            steps.extend(run.lines.iter().map(|line| (line, ended)));
        }
        steps.sort_by_key(|(line, _)| line.at);

        let mut writes = Self::default();
        for (line, ended) in steps {
            writes.add(&line.entry, ended);
        }
        Ok(writes)
    }

    /// Whether the record has the thread leaving this file otherwise than it found it.
    pub fn has_changed(&self, path: &Utf8Path) -> bool {
        let recorded = self.recorded.iter().filter(|change| change.path == path);
        !changes::by_file(recorded).is_empty()
    }

    /// Whether these writes alone have taken a file from one fingerprint to the other.
    pub fn explain(
        &self,
        home: &Home,
        path: &Utf8Path,
        before: Option<Id>,
        now: Option<Id>,
    ) -> bool {
        let file = home.root().join(path);
        let recorded = self.recorded.iter().filter(|change| change.path == path);
        if let Some(history) = changes::by_file(recorded).pop() {
            let of = |version: &Option<Version>| version.as_ref().and_then(Version::fingerprint);
            return !history.was_changed_in_between()
                && of(&history.latest.before) == before
                && of(&history.latest.after) == now;
        }
        let Ok(content) = text::read_bytes(&file) else {
            return false;
        };
        let rest = self.without_own_lines(path, &content);
        match self.whole_files.get(path) {
            Some(Written::Content(written)) => {
                [Digest::of(&content), Digest::of(rest)].contains(written)
            }
            Some(Written::Before(ended)) => file
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|modified| modified <= *ended),
            None if before.is_none() => rest.is_empty() && !content.is_empty(),
            None => before == Some(Digest::of(rest).id()),
        }
    }

    fn add(&mut self, entry: &Entry, ended: SystemTime) {
        if let Entry::Changed(recorded) = entry {
            self.recorded.extend_from_slice(&recorded.files);
        }
        for file in entry.files() {
            let content = match entry {
                Entry::Answered { answer, .. } => answer.saw.get(&file.target).copied(),
                _ => None,
            };
            let written = content.map_or(Written::Before(ended), Written::Content);
            self.whole_files.insert(file.target.clone(), written);
            self.lines.remove(&file.target);
        }
        for line in entry.lines() {
            let added = self.lines.entry(line.target.clone()).or_default();
            added.push(line.text.clone());
        }
    }

    /// A file's content without those lines at its end that the thread added.
    fn without_own_lines<'a>(&self, path: &Utf8Path, content: &'a [u8]) -> &'a [u8] {
        let mut rest = content;
        for line in self.lines.get(path).into_iter().flatten().rev() {
            let as_saved = text::addition(content, content, line);
            rest = rest.strip_suffix(as_saved.as_slice()).unwrap_or(rest);
        }
        rest
    }
}
