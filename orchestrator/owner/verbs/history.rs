//! The verbs that look back: `threads`, `digest`, `projects` and `changes`.

use anyhow::Result;
use serde_json::json;

use super::cost::{check_days, parse_days};
use super::undo::beyond_undo;
use crate::owner::verb::{Context, Rules, Syntax, Verb};
use crate::owner::{Caller, Outcome};
use crate::report::changes::Changes;
use crate::report::digest::Digest;
use crate::report::projects::{self, Project};
use crate::report::{find, threads};
use crate::text;

pub const DEFAULT_DIGEST_DAYS: u32 = 7;

/// How much a phone is sent. The command line gets whole diffs, and more threads.
const DIFFS_IN_A_CHAT: usize = 3_000;
const FILES_IN_A_CHAT: usize = 30;
const THREADS_IN_A_CHAT: usize = 15;
const THREADS_IN_A_TERMINAL: usize = 50;
const THREADS_IN_JSON: usize = 1_000;

pub(super) const DIGEST: Syntax = Syntax {
    names: &["digest"],
    help: "[DAYS] shows what has happened",
    verb: |command, _| {
        let days = parse_days(command.argument(), DEFAULT_DIGEST_DAYS)?;
        Ok(Box::new(ShowDigest { days }))
    },
};

pub(super) const THREADS: Syntax = Syntax {
    names: &["threads"],
    help: "[WORDS] lists the latest work, or finds some",
    verb: |command, _| {
        let words = command.argument().into();
        Ok(Box::new(Threads { words, all: false }))
    },
};

pub(super) const PROJECTS: Syntax = Syntax {
    names: &["projects"],
    help: "shows how each project stands",
    verb: |_, _| Ok(Box::new(Projects)),
};

pub(super) const CHANGES: Syntax = Syntax {
    names: &["changes"],
    help: "[ID] shows which files your last request changed, or that one",
    verb: |command, _| Ok(Box::new(ShowChanges { id: command.id()? })),
};

pub struct Threads {
    pub words: String,
    /// Whether the text is to be as complete as the JSON.
    pub all: bool,
}

impl Verb for Threads {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let most_found = if self.all {
            usize::MAX
        } else {
            THREADS_IN_JSON
        };
        let most_shown = match caller {
            _ if self.all => usize::MAX,
            Caller::CommandLine => THREADS_IN_A_TERMINAL,
            _ => THREADS_IN_A_CHAT,
        };
        let found = threads::matching(team, self.words.as_str().into(), most_found)?;
        let text = threads::in_words(
            team,
            &found,
            most_shown,
            self.all || !self.words.trim().is_empty(),
        );
        Ok(Outcome::new(json!(found), text))
    }
}

pub struct ShowDigest {
    pub days: u32,
}

impl Verb for ShowDigest {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        check_days(self.days)?;
        let digest = Digest::of_days(team, self.days)?;
        Ok(Outcome::new(json!(digest), digest.in_words(team)))
    }
}

pub struct Projects;

impl Verb for Projects {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let all = Project::all(team)?;
        Ok(Outcome::new(json!(all), projects::in_words(&all)))
    }
}

pub struct ShowChanges {
    pub id: String,
}

impl Verb for ShowChanges {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let thread = find::thread(&team.home, &self.id)?;
        let changes = Changes::of(team, thread)?;
        let files = changes.with_diffs(team);
        let (most_files, room) = match caller {
            Caller::CommandLine => (usize::MAX, usize::MAX),
            _ => (FILES_IN_A_CHAT, DIFFS_IN_A_CHAT),
        };

        let mut list = format!(
            "Thread {thread}{} changed {}",
            changes.subject_in_brackets(),
            text::count(files.len(), "file")
        );
        list += if files.is_empty() { "." } else { ":" };
        for file in files.iter().take(most_files) {
            list += &format!("\n  {:8} {}", file.change, file.path);
        }
        let diffs = files.iter().map(|file| {
            // A remark in brackets stands in for a diff, and doesn't name its file as a diff does.
            if file.diff.starts_with('[') {
                format!("{}: {}", file.path, file.diff)
            } else {
                file.diff.clone()
            }
        });
        let diffs = diffs.collect::<Vec<_>>().join("\n");
        let mut parts = vec![list, text::head(&diffs, room).trim_end().to_owned()];
        if diffs.len() > room || files.len() > most_files {
            parts.push("That is the start. The command line shows it all.".into());
        }
        parts.extend(beyond_undo(&changes));
        if let Some(undo) = changes.log.standing_undo(&team.home)? {
            parts.push(format!(
                "It has been undone. `orchestrator undo {}` brings it back.",
                undo.ending()
            ));
        }
        parts.retain(|part| !part.is_empty());
        Ok(Outcome::new(json!(files), parts.join("\n\n")))
    }
}
