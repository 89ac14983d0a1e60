//! The files that a `watch` stands for at this moment.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::Watch;
use crate::home::{self, Home};
use crate::team::Agent;
use crate::{name, store};

pub(super) struct Watched {
    /// The files that match and exist.
    pub files: Vec<Utf8PathBuf>,
    /// Whether every folder on the way could be listed.
    pub is_complete: bool,
}

impl Watched {
    pub fn find(home: &Home, agent: &Agent, watch: &Watch) -> Self {
        let mut found = Self {
            files: Vec::new(),
            is_complete: true,
        };
        for pattern in watch.patterns() {
            let is_agents_own = pattern.iter().next().is_some_and(|first| {
                [home::WORK, home::NOTES].contains(&name::fold(first).as_str())
            });
            let start = if is_agents_own {
                &agent.folder
            } else {
                home.root()
            };
            let names: Vec<_> = pattern.iter().collect();
            found.follow(start, &names);
        }
        found
    }

    /// Adds the files to which these names lead from a place.
    fn follow(&mut self, place: &Utf8Path, names: &[&str]) {
        let metadata = match place.metadata() {
            Ok(metadata) => metadata,
            Err(error) => {
                self.is_complete &= error.kind() == ErrorKind::NotFound;
                return;
            }
        };
        match names.split_first() {
            None if metadata.is_dir() => {
                let (files, problems) = store::walk(place);
                self.files
                    .extend(files.into_iter().filter(|file| file.exists()));
                self.is_complete &= problems.is_empty();
            }
            None => self.files.push(place.to_owned()),
            Some(_) if !metadata.is_dir() => {}
            Some((name, rest)) if name.contains('*') => {
                let Ok(entries) = store::list(place) else {
                    self.is_complete = false;
                    return;
                };
                for entry in entries {
                    let found = name::fold(entry.file_name().unwrap_or_default());
                    if is_like(&found, &name::fold(name)) {
                        self.follow(&entry, rest);
                    }
                }
            }
            Some((name, rest)) => self.follow(&home::any_case(place, name), rest),
        }
    }
}

/// Whether a name fits a pattern in which `*` stands for any text.
fn is_like(name: &str, pattern: &str) -> bool {
    let pieces: Vec<_> = pattern.split('*').map(regex_lite::escape).collect();
    regex_lite::Regex::new(&format!(r"(?s)\A{}\z", pieces.join(".*")))
        .is_ok_and(|regex| regex.is_match(name))
}
