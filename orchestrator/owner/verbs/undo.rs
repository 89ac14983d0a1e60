//! `undo`: putting back the files that a thread has changed.
//!
//! An undo has an id and a log like a thread's, with its own changes in it. So it is undone in the
//! same way.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;
use serde_json::json;

use crate::changes::{self, Reversal, Spared};
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::Thread;
use crate::memory::notes;
use crate::owner::Outcome;
use crate::owner::verb::{Context, Syntax, Verb};
use crate::problem::Misuse;
use crate::report::changes::Changes;
use crate::report::find;
use crate::store::Lock;
use crate::team::Team;
use crate::{repos, steering, text};

const MOST_LISTED: usize = 20;

pub(super) const UNDO: Syntax = Syntax {
    names: &["undo"],
    help: "[ID] puts those files back",
    verb: |command, _| Ok(Box::new(Undo { id: command.id()? })),
};

pub struct Undo {
    pub id: String,
}

impl Verb for Undo {
    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let home = &team.home;
        let thread = find::thread(home, &self.id)?;
        if steering::is_open(team, thread)? {
            bail!(Misuse(format!(
                "thread {thread} is still being worked on. Stop it first, with `orchestrator \
                 cancel {thread}`"
            )));
        }
        let _lock = Lock::wait(&home.lock("undo"))?;
        let mut changes = Changes::of(team, thread)?;
        let mut spared = spare_moved_clone(team, &mut changes);
        let mut reversal = Reversal::plan(team, &changes.files)?;

        // An undo that was cut off has the same id when it is made again, and so goes on.
        let id = thread.child(
            thread.time(),
            format_args!("undo {}", changes.log.undone_by.len()),
        );
        if !reversal.changes.is_empty() {
            Thread::begin_undo(home, id, thread, reversal.changes.clone())?;
            reversal.apply(team);
        }
        spared.append(&mut reversal.spared);
        let own = changes::by_file(&Thread::read(home, id)?.changes);
        let files = own.into_iter().filter(|file| file.kind().is_some());
        let mut restored: Vec<_> = files.map(|file| file.latest.path).collect();
        restored.retain(|path| spared.iter().all(|it| it.path != *path));
        let undo = if restored.is_empty() {
            None
        } else {
            tell_agents(team, thread, &restored)?;
            Thread::end_undo(home, id, thread)?;
            Some(id)
        };

        let text = in_words(team, &changes, undo, &restored, &spared)?;
        let json = json!({
            "thread": thread,
            "id": undo,
            "restored": restored,
            "spared": spared,
            "cannot_undo": changes.beyond_undo,
        });
        Ok(Outcome::new(json, text))
    }
}

/// A later clone has taken the folder of this thread's, so the same paths are now other files.
fn spare_moved_clone(team: &Team, changes: &mut Changes) -> Vec<Spared> {
    let first = changes.runs.first().map(|run| &run.state.start);
    let clone = first.and_then(|start| {
        let repo = start.letter()?.repo.as_ref()?;
        Some((team.agent(&start.agent)?, repo))
    });
    let Some((agent, repo)) = clone else {
        return Vec::new();
    };
    let root = team.home.root();
    let is_in_another =
        |path: &Utf8PathBuf| repos::is_in_another_clone(agent, repo, &root.join(path));
    let moved = changes
        .files
        .extract_if(.., |file| is_in_another(&file.latest.path));
    let spared = moved
        .filter(|file| file.kind().is_some())
        .map(|file| Spared {
            path: file.latest.path,
            why: "a later clone has taken its folder".into(),
        });
    spared.collect()
}

/// Each agent that made the changes gets a line in today's note, from which it also learns.
fn tell_agents(team: &Team, mut thread: Id, files: &[Utf8PathBuf]) -> Result<()> {
    let mut is_back = false;
    while let Some(undone) = Thread::read(&team.home, thread)?.undoes {
        thread = undone;
        is_back = !is_back;
    }
    let runs = History::of_thread(&team.home, thread)?;
    let what = if is_back {
        "has brought back"
    } else {
        "has undone"
    };
    let mut note = format!("The owner {what} the changes of thread {thread}");

    // A note goes into prompts, so it can't quote what outside text may have had a hand in.
    if let Some(letter) = runs
        .first()
        .and_then(|run| run.state.start.letter())
        .filter(|it| it.outside.is_none())
    {
        note += &format!(" (“{}”)", letter.subject());
    }
    if runs.iter().all(|run| run.state.mark.is_none()) {
        note += &format!(", to {}", text::listed(files, MOST_LISTED));
    }
    let makers = runs.iter().filter(|run| !run.state.changes.is_empty());
    let makers: BTreeSet<_> = makers.map(|run| &run.state.start.agent).collect();
    for agent in makers.into_iter().filter_map(|name| team.agent(name)) {
        notes::add_now(team, agent, &note)?;
    }
    Ok(())
}

fn in_words(
    team: &Team,
    changes: &Changes,
    undo: Option<Id>,
    restored: &[Utf8PathBuf],
    spared: &[Spared],
) -> Result<String> {
    let mut parts = Vec::new();
    let undone_before = changes.log.standing_undo(&team.home)?;
    if undo.is_none() {
        parts.push(match undone_before {
            Some(_) => "That has been undone already.".into(),
            None if changes.files.is_empty() && spared.is_empty() => {
                format!(
                    "That thread{} changed no file.",
                    changes.subject_in_brackets()
                )
            }
            None => "No file was put back.".to_owned(),
        });
    }
    let partly = |path: &Utf8PathBuf| {
        let mut files = changes.files.iter();
        if files.any(|file| file.latest.path == *path && file.was_changed_in_between()) {
            format!("{path}, as far as an edit that was made meanwhile")
        } else {
            path.to_string()
        }
    };
    let is_there = |path: &&Utf8PathBuf| team.home.root().join(path).symlink_metadata().is_ok();
    let (back, removed): (Vec<_>, Vec<_>) = restored.iter().partition(is_there);
    for (title, paths) in [("Put back as it was:", back), ("Removed:", removed)] {
        let paths: Vec<_> = paths.into_iter().map(partly).collect();
        parts.extend(paragraph(title, &paths));
    }
    let spared: Vec<_> = spared
        .iter()
        .map(|it| format!("{}: {}", it.path, it.why))
        .collect();
    parts.extend(paragraph("Left as it is:", &spared));
    parts.extend(beyond_undo(changes));
    if let Some(undo) = undo.or(undone_before) {
        parts.push(format!(
            "To undo the undo, use `orchestrator undo {}`.",
            undo.ending()
        ));
    }
    Ok(parts.join("\n\n"))
}

pub(super) fn beyond_undo(changes: &Changes) -> Option<String> {
    paragraph("What can't be undone:", &changes.beyond_undo)
}

fn paragraph(title: &str, items: &[String]) -> Option<String> {
    let mut lines = vec![title.to_owned()];
    lines.extend(items.iter().take(MOST_LISTED).cloned());
    if items.len() > MOST_LISTED {
        lines.push(format!("and {} more", items.len() - MOST_LISTED));
    }
    (!items.is_empty()).then(|| lines.join("\n  "))
}
