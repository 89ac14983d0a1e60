//! What a thread has changed, and what it has done that no `undo` reaches.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::Serialize;

use super::steps;
use crate::changes::{self, FileHistory, Kind};
use crate::id::Id;
use crate::journal::{Entry, History, MadeCall, Reach, RunKind, Way};
use crate::mailbox::Thread;
use crate::name::Name;
use crate::outside::Mark;
use crate::team::Team;
use crate::text;

/// How much of a call is quoted, in characters.
const CALL_WIDTH: usize = 120;

pub struct Changes {
    pub files: Vec<FileHistory>,
    /// A sentence for each deed that is not among those.
    pub beyond_undo: Vec<String>,
    pub runs: Vec<History>,
    pub log: Thread,
}

#[derive(Serialize)]
pub struct ChangedFile {
    pub path: Utf8PathBuf,
    pub change: Kind,
    pub diff: String,
}

impl Changes {
    pub fn of(team: &Team, thread: Id) -> Result<Self> {
        let log = Thread::read(&team.home, thread)?;
        let runs = History::of_thread(&team.home, thread)?;
        let mut lines: Vec<_> = runs.iter().flat_map(|run| &run.lines).collect();
        lines.sort_by_key(|line| line.at);
        let recorded = lines.iter().filter_map(|line| match &line.entry {
            Entry::Changed(recorded) => Some(recorded),
            _ => None,
        });
        let by_runs = recorded.clone().flat_map(|it| &it.files);
        let files = changes::by_file(by_runs.chain(&log.changes));

        let deeds = runs.iter().flat_map(|run| deeds(team, run));
        let gaps = recorded.flat_map(|it| &it.gaps).cloned();
        let elsewhere = log
            .tally
            .as_ref()
            .map(|_| "Whatever it did on another host; run this there too".into());
        let mut beyond_undo = Vec::new();
        for deed in deeds.chain(gaps).chain(elsewhere) {
            if !beyond_undo.contains(&deed) {
                beyond_undo.push(deed);
            }
        }
        Ok(Self {
            files,
            beyond_undo,
            runs,
            log,
        })
    }

    pub fn with_diffs(&self, team: &Team) -> Vec<ChangedFile> {
        let shown = self.files.iter().filter_map(|file| {
            Some(ChangedFile {
                path: file.latest.path.clone(),
                change: file.kind()?,
                diff: team.settings.secrets.mask(file.diff(&team.home)),
            })
        });
        shown.collect()
    }

    /// What the thread was about, to follow its name. An undo has no subject.
    pub fn subject_in_brackets(&self) -> String {
        let letter = self.runs.first().and_then(|run| run.state.start.letter());
        letter.map_or(String::new(), |letter| format!(" (“{}”)", letter.subject()))
    }

    pub fn mark(&self) -> Option<Mark> {
        super::mark_of(&self.runs)
    }
}

/// A call that had the owner's own rights, in a few words.
pub fn unconfined(made: &MadeCall<'_>) -> Option<String> {
    (made.way == Way::Errand(Some(Reach::Machine))).then(|| text::gist(&made.in_full(), CALL_WIDTH))
}

fn deeds(team: &Team, run: &History) -> Vec<String> {
    let start = &run.state.start;
    let agent = &start.agent;
    let mut deeds: Vec<_> = run
        .calls()
        .iter()
        .filter_map(|made| deed(team, agent, made))
        .collect();
    if matches!(start.brief.kind, RunKind::ClaudeCode(_)) {
        deeds.push("Whatever Claude Code did over the network".into());
    }
    if let Some(repo) = start.letter().and_then(|letter| letter.repo.as_ref()) {
        deeds.push(format!(
            "The commits on {}, in {agent}'s clone and wherever you have taken them",
            repo.branch
        ));
    }
    deeds
}

/// What a call has done that no `undo` reaches, if anything.
fn deed(team: &Team, agent: &Name, made: &MadeCall<'_>) -> Option<String> {
    let call = text::gist(&made.in_full(), CALL_WIDTH);
    match made.way {
        Way::Errand(Some(Reach::Machine)) => {
            Some(format!("`{call}`, which ran outside the sandbox"))
        }
        Way::Errand(Some(Reach::Network)) => {
            Some(format!("Whatever `{call}` did over the network"))
        }
        Way::Errand(Some(Reach::Service)) => Some(format!(
            "`{}`, which another program has acted on",
            steps::headline(made.call)
        )),
        Way::Errand(None) | Way::Unapproved => None,
        Way::Within if made.answer.outcome.is_error => None,
        Way::Within => deed_in_the_home(team, agent, made),
    }
}

fn deed_in_the_home(team: &Team, agent: &Name, made: &MadeCall<'_>) -> Option<String> {
    let versions = team.home.relative(&team.home.all_versions()).to_owned();
    let files = made.answer.files.as_slice();
    match (made.call.tool.to_lowercase().as_str(), files) {
        (_, [version, file]) if version.target.starts_with(versions) => Some(format!(
            "The change to {}; `orchestrator memory history` has its earlier text",
            file.target
        )),
        ("remember", _) => Some(format!("What {agent} has put in its notes")),
        ("broadcast", _) => Some("The broadcast".into()),
        ("later", _) if made.answer.letter.is_some() || !files.is_empty() => {
            Some("A reminder; see `orchestrator reminders`".into())
        }
        ("propose", _) => Some("A proposal, if you have approved it".into()),
        _ => None,
    }
}
