//! `memory`: searching it, and going back to an earlier MEMORY.md.

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use super::Exit;
use super::args::{Memory, MemoryFile};
use super::members::agent_if_named;
use super::out::{Out, section};
use crate::clock::{self, Time};
use crate::home::{self, MEMORY};
use crate::id::Id;
use crate::memory::{DateRange, Found, Search, versions};
use crate::problem::Misuse;
use crate::report::find;
use crate::stop::Stop;
use crate::team::{Agent, Team};
use crate::text::{self, count};

/// Less work than this is done before a bar could be seen.
const WORTH_A_BAR: usize = 20;

/// An earlier text of a file, and the change that replaced it.
#[derive(Serialize)]
struct Version {
    id: Id,
    replaced_at: Time,
    path: Utf8PathBuf,
    diff: String,
}

pub fn run(team: &Team, typed: Option<&str>, action: &Memory, out: Out) -> Result<Exit> {
    let agent = agent_if_named(team, typed)?;
    match action {
        Memory::Search {
            query,
            limit,
            since,
            until,
        } => {
            let zone = team.settings.timezone;
            let dates = DateRange::parse(since.as_deref(), until.as_deref(), zone)?;
            search(team, agent, &query.join(" "), dates, *limit, out)
        }
        Memory::Index => index(team, agent, out),
        Memory::History(file) => history(team, &file.path(team, agent)?, out),
        Memory::Restore { version, file } => restore(team, &file.path(team, agent)?, version, out),
    }
}

/// The hits as JSON, each saying how it was found.
pub fn hits(found: &Found) -> Vec<Value> {
    let by = if found.keywords_only.is_some() {
        "keywords"
    } else {
        "keywords and vectors"
    };
    let mut hits = Vec::new();
    for hit in &found.hits {
        let mut hit = json!(hit);
        hit["by"] = by.into();
        hits.push(hit);
    }
    hits
}

/// Does some work on the index, with a progress bar if that takes a while.
pub fn searching(
    team: &Team,
    agent: Option<&Agent>,
    stop: &Stop,
    work: impl FnOnce(Search<'_>) -> Result<Found>,
) -> Result<Found> {
    // The bar draws only on a terminal.
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{msg} {bar:40} {pos}/{len}")?);
    let progress = |what: &'static str, done: usize, all: usize| {
        if all >= WORTH_A_BAR {
            bar.set_message(what);
            bar.set_length(all as u64);
            bar.set_position(done as u64);
        }
    };
    let found = Search::for_owner(team, agent, stop, &progress, work);
    bar.finish_and_clear();
    found
}

fn search(
    team: &Team,
    agent: Option<&Agent>,
    query: &str,
    dates: DateRange,
    limit: u16,
    out: Out,
) -> Result<Exit> {
    let found = searching(team, agent, &Stop::on_signals()?, |search| {
        search.find(query, dates, limit.into())
    })?;
    out.report(&hits(&found), |_| {
        if found.hits.is_empty() {
            return format!("Nothing matches{}.", dates.in_words());
        }
        let mut text = String::new();
        for hit in &found.hits {
            let when = hit.when(team.settings.timezone);
            let title = format!("{}{when}  {:.2}", hit.place(), hit.score);
            text += &section(&title, [&hit.text]);
        }
        text.trim_start().to_owned()
    })?;
    show_caveats(&found, out);
    Ok(Exit::Success)
}

fn index(team: &Team, agent: Option<&Agent>, out: Out) -> Result<Exit> {
    let found = searching(team, agent, &Stop::on_signals()?, |search| search.prepare())?;
    out.report(&found, |found| {
        let files = count(found.files, "file");
        format!("The index covers {files}. That cost {}.", found.cost_usd)
    })?;
    show_caveats(&found, out);
    let embedder_failed = team.settings.memory.embedder.is_some() && found.keywords_only.is_some();
    Ok(Exit::success_if(
        found.problems.is_empty() && !embedder_failed,
    ))
}

fn show_caveats(found: &Found, out: Out) {
    if let Some(caveat) = found.caveat() {
        out.aside(&caveat);
    }
    for problem in &found.problems {
        out.aside(&problem.to_string());
    }
}

fn history(team: &Team, file: &Utf8Path, out: Out) -> Result<Exit> {
    let name = file.file_name().unwrap_or_default();
    let mut history = Vec::new();
    // The latest version comes first, so each is compared with the one before it in the list.
    let mut newer = text::read(file).unwrap_or_default();
    for (id, path) in versions::list(&team.home, file)? {
        let older = text::read_lossy(&path)?;
        history.push(Version {
            id,
            replaced_at: id.time(),
            path: team.home.relative(&path).to_owned(),
            diff: team.settings.secrets.mask(text::diff(name, &older, &newer)),
        });
        newer = older;
    }
    out.report(&history, |history| {
        if history.is_empty() {
            return format!("No agent has changed {}.", team.home.relative(file));
        }
        let mut text = String::new();
        for version in history {
            let until = clock::shown(version.replaced_at, team.settings.timezone);
            let title = format!("{}  until {until}, when this changed:", version.id);
            // The first two lines of a diff only name the file.
            text += &section(&title, version.diff.lines().skip(2));
        }
        text.trim_start().to_owned()
    })?;
    Ok(Exit::Success)
}

fn restore(team: &Team, file: &Utf8Path, typed: &str, out: Out) -> Result<Exit> {
    let path = team.home.relative(file);
    let typed = typed.trim();
    let versions = versions::list(&team.home, file)?;
    let mut ids = versions.iter().map(|(id, _)| *id);
    let wanted = if find::is_last(typed) {
        ids.next()
    } else {
        find::by_ending(typed, ids)?
    };
    let version = versions.into_iter().find(|(id, _)| Some(*id) == wanted);
    let (id, copy) = version.ok_or_else(|| {
        Misuse(format!(
            "{path} has no version `{}`; `memory history` lists them",
            text::gist(typed, 60)
        ))
    })?;
    versions::restore(&team.home, file, &copy)?;
    out.report(&json!({"path": path, "restored": id}), |_| {
        format!("{path} is as it was. What it replaced is a version too.")
    })?;
    Ok(Exit::Success)
}

impl MemoryFile {
    fn path(&self, team: &Team, agent: Option<&Agent>) -> Result<Utf8PathBuf> {
        let typed = self.file.as_deref().unwrap_or(MEMORY);
        let (mut path, inside) = match (typed.strip_prefix("shared/global/"), agent) {
            (Some(name), _) => (team.home.global(), name),
            (None, Some(agent)) => (agent.folder.clone(), typed),
            (None, None) => bail!(Misuse("say whose, with --agent".into())),
        };
        for name in inside.split('/') {
            match name {
                "." => {}
                "" | ".." => bail!(Misuse(
                    "--file takes a path inside the agent's folder, like SOUL.md".into()
                )),
                name => path = home::any_case(&path, name),
            }
        }
        Ok(path)
    }
}
