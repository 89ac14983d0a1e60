//! Finding the Markdown files in a folder. A link inside it is not followed, since it may lead out
//! of the agent's bounds.

use std::fs::Metadata;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::source::{Kind, Problem, Source, Stamp};
use crate::home::{self, Home, OVERFLOW, REPOS};
use crate::store::{self, Leftover};
use crate::text;

/// A folder that holds one of these is a Python or Conda environment, or a program's cache.
const SIGNS_OF_A_PROGRAMS_FOLDER: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/// Adds the Markdown files at or below `top` to `sources`.
pub fn gather(
    home: &Home,
    top: &Utf8Path,
    kind: Kind,
    sources: &mut Vec<Source>,
    problems: &mut Vec<Problem>,
) {
    let Ok(real_top) = top.canonicalize_utf8() else {
        return;
    };
    let mut walk = Walk {
        home,
        top,
        real_top: (real_top != top).then_some(real_top),
        kind,
        ignore_files: Vec::new(),
        sources,
        problems,
    };
    match top.metadata() {
        Ok(metadata) if metadata.is_dir() => walk.visit(top),
        Ok(metadata) => walk.add(top, &metadata),
        Err(_) => {}
    }
}

/// The `ignore` crate has a walker too, but that would wait for ever on a `.gitignore` which a
/// command has made a pipe.
struct Walk<'a> {
    home: &'a Home,
    top: &'a Utf8Path,
    /// Where `top` leads, if that is elsewhere.
    real_top: Option<Utf8PathBuf>,
    kind: Kind,
    /// The `.gitignore` files of the folder that is being visited and of those above it, the
    /// outermost first.
    ignore_files: Vec<Gitignore>,
    sources: &'a mut Vec<Source>,
    problems: &'a mut Vec<Problem>,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &Utf8Path) {
        let outer_files = self.ignore_files.len();
        if self.kind == Kind::Work {
            self.ignore_files.extend(ignore_file_in(folder));
        }
        match self.add_files_in(folder) {
            Ok(folders) => folders.iter().for_each(|inner| self.visit(inner)),
            Err(error) => self.problems.push(Problem {
                path: self.home.relative(folder).to_owned(),
                cause: error.root_cause().to_string(),
            }),
        }
        self.ignore_files.truncate(outer_files);
    }

    /// Adds a folder's own files, and returns the folders in it that are to be visited.
    fn add_files_in(&mut self, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        let entries = store::entries(folder)?;
        let belongs_to_a_program = || {
            let mut names = entries.iter().map(|entry| entry.file_name());
            names.any(|name| SIGNS_OF_A_PROGRAMS_FOLDER.iter().any(|sign| name == *sign))
        };
        let mut folders = Vec::new();
        if self.kind == Kind::Work && folder != self.top && belongs_to_a_program() {
            return Ok(folders);
        }
        for entry in &entries {
            let Ok(name) = entry.file_name().into_string() else {
                continue;
            };
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
            let may_count = is_folder || home::is_markdown(Utf8Path::new(&name));
            if !may_count || Leftover::named(&name).is_some() {
                continue;
            }
            let path = folder.join(name);
            if self.kind == Kind::Work && self.is_left_out_of_work(&path, is_folder) {
                continue;
            }
            if is_folder {
                folders.push(path);
            } else if let Ok(metadata) = entry.metadata() {
                self.add(&path, &metadata);
            }
        }
        Ok(folders)
    }

    fn add(&mut self, path: &Utf8Path, metadata: &Metadata) {
        if metadata.is_file() && home::is_markdown(path) {
            self.sources.push(Source {
                path: self.home.relative(path).to_owned(),
                kind: self.kind,
                real: self.real_path(path),
                stamp: Stamp::of(metadata),
            });
        }
    }

    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let mut real = self.real_top.clone()?;
        real.extend(path.strip_prefix(self.top).ok()?);
        Some(real)
    }

    /// Clones, packages and tools' raw output would drown what the agent has written.
    fn is_left_out_of_work(&self, path: &Utf8Path, is_folder: bool) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_at_the_top = path.parent() == Some(self.top);
        if name == "node_modules" || (is_at_the_top && [REPOS, OVERFLOW].contains(&name)) {
            return true;
        }
        // As in git, the nearest file that has a say decides.
        let mut verdicts = self
            .ignore_files
            .iter()
            .rev()
            .map(|file| file.matched(path, is_folder));
        matches!(verdicts.find(|it| !it.is_none()), Some(Match::Ignore(_)))
    }
}

/// Like git, this follows no link, and passes over a pattern that it can't read.
fn ignore_file_in(folder: &Utf8Path) -> Option<Gitignore> {
    let path = folder.join(".gitignore");
    if !path.symlink_metadata().ok()?.is_file() {
        return None;
    }
    let mut builder = GitignoreBuilder::new(folder);
    for line in text::read_lossy(&path).ok()?.lines() {
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}
