//! Mistakes: one file each, for every agent to read.

use anyhow::Result;
use camino::Utf8PathBuf;
use chrono::Days;
use serde::Deserialize;

use super::notes;
use crate::id::Id;
use crate::name::{self, Name};
use crate::team::{self, Agent, Team};
use crate::{clock, home, store, text};

/// A review looks back this far for mistakes of the same kind.
const RECENT: Days = Days::new(90);
const LONGEST_PART: usize = 2_000;

#[derive(Deserialize)]
pub struct Mistake {
    pub what: String,
    pub cause: String,
    pub correct: String,
    pub next_time: String,
}

impl Mistake {
    /// Describes a call that the runtime refused.
    pub fn refused(deed: &str, refusal: &str) -> Self {
        Self {
            what: format!("The runtime refused `{deed}`. {refusal}"),
            cause: "The agent tried something beyond its limits.".into(),
            correct: "Stay within them, and tell the owner what could not be done.".into(),
            next_time: "Before such a call, check that it is the agent's to make. If it is not, \
                        say so, or use `propose`."
                .into(),
        }
    }

    /// Describes a run that the runtime stopped for going round in circles.
    pub fn looped(task: &str, cause: &str) -> Self {
        Self {
            what: format!(
                "The runtime stopped a run: {cause}. Its task: {}",
                text::gist(task, 300)
            ),
            cause: "The agent went on with something that was not getting further.".into(),
            correct: "Change the approach, or stop and report.".into(),
            next_time: "After two attempts with the same outcome, stop and say what stands in the \
                        way."
                .into(),
        }
    }

    /// Returns the path and the text of the mistake's file.
    pub fn file(&self, team: &Team, agent: &Name, thread: Id, id: Id) -> (Utf8PathBuf, String) {
        let zone = team.settings.timezone;
        let part = |text: &str| text::gist(text, LONGEST_PART);
        let text = format!(
            "# {}\n\n\
             - **Agent:** {agent}\n\
             - **When:** {}\n\
             - **Thread:** {thread}\n\
             - **What happened:** {}\n\
             - **Suspected cause:** {}\n\
             - **The right way:** {}\n\
             - **Next time:** {}\n",
            text::gist(&self.what, 80),
            clock::shown(id.time(), zone),
            part(&self.what),
            part(&self.cause),
            part(&self.correct),
            part(&self.next_time)
        );
        let name = format!("{}-{agent}-{id}.md", clock::day_of(id.time(), zone));
        (team.home.mistakes().join(name), text)
    }
}

/// Lists an agent's recent mistakes, oldest first. `with_unattributed` adds those that name no
/// agent.
pub fn of(team: &Team, agent: &Agent, with_unattributed: bool) -> Result<Vec<Utf8PathBuf>> {
    let since = clock::today(team.settings.timezone).checked_sub_days(RECENT);
    let mut files = store::list(&team.home.mistakes())?;
    files.retain(|path| {
        if !home::is_markdown(path) || notes::day_of(path).is_some_and(|day| Some(day) < since) {
            return false;
        }
        let named = team::labelled(&text::read(path).unwrap_or_default(), "agent").map(name::fold);
        named.map_or(with_unattributed, |named| named == agent.name.as_str())
    });
    Ok(files)
}
