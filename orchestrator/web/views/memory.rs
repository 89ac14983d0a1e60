//! Memory: a search, or else what one agent keeps in mind.

use anyhow::Result;
use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::frame::Section;
use super::{ViewResult, words};
use crate::home::{MEMORY, NOTES};
use crate::memory::{DateRange, Found, Hit, Search, notes};
use crate::name::Name;
use crate::report::status::{Problem, Remedy};
use crate::team::{Agent, LARGEST_PROMPT_FILE, Team};
use crate::text;
use crate::web::{AppState, HttpError, links, markdown};

const HITS_SHOWN: usize = 20;
const NOTES_SHOWN: usize = 3;
const CUT: &str = "\n\n**The agent's prompt ends here, at 64 KiB. It does not see the rest.**\n\n";

#[derive(Template)]
#[template(path = "memory.html")]
struct View<'a> {
    team: &'a Team,
    query: &'a str,
    dates: DateRange,
    agent: Option<&'a Agent>,
    content: Content<'a>,
}

enum Content<'a> {
    Hits(Found),
    /// Each file's path from the home, and its text.
    Files(&'a Agent, Vec<(String, String)>),
    Roster,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    q: String,
    /// An empty name means everyone.
    agent: String,
    since: String,
    until: String,
}

pub async fn show(
    State(site): State<AppState>,
    Query(parameters): Query<Parameters>,
) -> ViewResult {
    let stop = site.stop.clone();
    site.work(move |team| {
        let query = parameters.q.trim();
        let agent = match parameters.agent.trim() {
            "" => None,
            name => Some(team.find(name).map_err(HttpError::not_found)?),
        };
        let zone = team.settings.timezone;
        let dates = DateRange::parse(Some(&parameters.since), Some(&parameters.until), zone)
            .map_err(anyhow::Error::from)?;
        let content = if !query.is_empty() {
            let find = |search: Search<'_>| search.find(query, dates, HITS_SHOWN);
            Content::Hits(Search::for_owner(team, agent, &stop, &|_, _, _| {}, find)?)
        } else if let Some(agent) = agent {
            Content::Files(agent, files(team, agent)?)
        } else {
            Content::Roster
        };
        let view = View {
            team,
            query,
            dates,
            agent,
            content,
        };
        Section::MEMORY.still(team, &view)
    })
    .await
}

impl View<'_> {
    fn problems(found: &Found) -> Vec<Problem> {
        found
            .problems
            .iter()
            .map(|it| it.to_string().into())
            .collect()
    }

    /// Whose words a hit is, which says where its paths start.
    fn author(&self, hit: &Hit) -> &Name {
        let agent = hit
            .agent
            .as_deref()
            .and_then(|name| self.team.find(name).ok());
        agent.map_or(&self.team.settings.central, |agent| &agent.name)
    }

    fn is_chosen(&self, agent: &Agent) -> bool {
        self.agent.is_some_and(|chosen| chosen.name == agent.name)
    }
}

/// Reads an agent's MEMORY.md and its latest notes.
fn files(team: &Team, agent: &Agent) -> Result<Vec<(String, String)>> {
    let mut paths = vec![agent.file(MEMORY)];
    let latest_notes = notes::current(agent)?.into_iter().rev().take(NOTES_SHOWN);
    paths.extend(latest_notes.map(|(_, path)| path));

    paths.retain(|path| links::to_file_if_open(team, team.home.relative(path)).is_some());

    let mut files = Vec::new();
    for path in &paths {
        let mut content = match text::read(path) {
            Ok(text) => team.settings.secrets.mask(text),
            Err(cause) => format!("This file can't be read: {cause:#}."),
        };
        if path.ends_with(MEMORY) && content.len() > LARGEST_PROMPT_FILE {
            content.insert_str(text::head(&content, LARGEST_PROMPT_FILE).len(), CUT);
        }
        files.push((team.home.relative(path).to_string(), content));
    }
    Ok(files)
}
