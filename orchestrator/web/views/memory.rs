//! Memory: a search, or else what one agent keeps in mind.

use anyhow::Result;
use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::Shown;
use super::frame::Section;
use crate::home::MEMORY;
use crate::memory::{Found, Search, notes};
use crate::team::{Agent, LARGEST_PROMPT_FILE, Team};
use crate::text;
use crate::web::{Fault, Site, markdown};

const HITS_SHOWN: usize = 20;
const NOTES_SHOWN: usize = 3;

#[derive(Template)]
#[template(path = "memory.html")]
struct View<'a> {
    team: &'a Team,
    query: &'a str,
    agent: Option<&'a Agent>,
    content: Content,
}

enum Content {
    Hits(Found),
    /// Each with its path from the home.
    Files(Vec<(String, String)>),
    Roster,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    q: String,
    /// Empty for everyone.
    agent: String,
}

pub async fn show(State(site): State<Site>, Query(wanted): Query<Wanted>) -> Shown {
    let stop = site.stop.clone();
    site.work(move |team| {
        let query = wanted.q.trim();
        let typed = Some(wanted.agent.trim()).filter(|typed| !typed.is_empty());
        let agent = typed
            .map(|typed| team.find(typed).map_err(Fault::not_found))
            .transpose()?;
        let content = match (query, agent) {
            ("", None) => Content::Roster,
            ("", Some(agent)) => Content::Files(files(team, agent)?),
            _ => Content::Hits(Search::for_owner(
                team,
                agent,
                &stop,
                &|_, _, _| {},
                |it| it.find(query, HITS_SHOWN),
            )?),
        };
        Section::Memory.around(
            team,
            &View {
                team,
                query,
                agent,
                content,
            },
        )
    })
    .await
}

impl View<'_> {
    fn is_chosen(&self, agent: &Agent) -> bool {
        self.agent.is_some_and(|chosen| chosen.name == agent.name)
    }
}

/// Its MEMORY.md, and its latest notes.
fn files(team: &Team, agent: &Agent) -> Result<Vec<(String, String)>> {
    let notes = notes::current(agent)?
        .into_iter()
        .rev()
        .take(NOTES_SHOWN)
        .map(|(_, path)| path);
    let paths = std::iter::once(agent.file(MEMORY))
        .chain(notes)
        .filter(|path| path.exists());
    let file = |path: camino::Utf8PathBuf| {
        let content = text::read_latest(&path, LARGEST_PROMPT_FILE, |text| {
            team.settings.secrets.mask(text)
        })
        .unwrap_or_else(|cause| format!("This file can't be read: {cause:#}."));
        (team.home.relative(&path).to_string(), content)
    };
    Ok(paths.map(file).collect())
}
