//! `memory`: searching it, and going back to an earlier MEMORY.md.

use anyhow::{Result, bail};
use camino::Utf8PathBuf;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::Went;
use super::args::{Memory, MemoryFile};
use super::out::{Out, section};
use crate::clock;
use crate::home::{self, MEMORY};
use crate::id::Id;
use crate::memory::{Found, Search, versions};
use crate::problem::Misuse;
use crate::report::find;
use crate::stop::Stop;
use crate::team::{Agent, Team};
use crate::text::{self, count};

/// Less work than this is done before a bar could be seen.
const WORTH_A_BAR: usize = 20;

pub fn run(team: &Team, typed: Option<&str>, action: &Memory, out: Out) -> Result<Went> {
    let agent = typed
        .map(|typed| team.find(typed).map_err(Misuse))
        .transpose()?;
    let needed = || agent.ok_or_else(|| Misuse("say whose, with --agent".into()));
    match action {
        Memory::Search { query, limit } => {
            let found = searching(team, agent, &Stop::on_signals()?, |search| {
                search.find(&query.join(" "), usize::from(*limit))
            })?;
            out.report(&hits(&found), |_| {
                let hits = found.hits.iter().map(|it| {
                    section(
                        &format!(
                            "{}:{}-{}  {:.2}",
                            it.path, it.start_line, it.end_line, it.score
                        ),
                        [&it.text],
                    )
                });
                Some(hits.collect::<String>().trim_start().to_owned())
                    .filter(|hits| !hits.is_empty())
                    .unwrap_or("Nothing matches.".into())
            })?;
            remarks(&found, out);
            Ok(Went::Fine)
        }
        Memory::Index => {
            let found = searching(team, agent, &Stop::on_signals()?, |search| search.prepare())?;
            out.report(&found, |found| {
                format!(
                    "The index covers {}. That cost {}.",
                    count(found.files, "file"),
                    found.cost_usd
                )
            })?;
            remarks(&found, out);
            Ok(Went::fine_if(
                found.problems.is_empty()
                    && (found.keywords_only.is_none() || team.settings.memory.embedder.is_none()),
            ))
        }
        Memory::History(file) => history(team, &file.of(needed()?)?, out),
        Memory::Restore { version, file } => restore(team, &file.of(needed()?)?, version, out),
    }
}

pub fn hits(found: &Found) -> Vec<Value> {
    let by = if found.keywords_only.is_some() {
        "keywords"
    } else {
        "keywords and vectors"
    };
    let hit = |hit| {
        let mut hit = json!(hit);
        hit["by"] = by.into();
        hit
    };
    found.hits.iter().map(hit).collect()
}

pub fn searching(
    team: &Team,
    agent: Option<&Agent>,
    stop: &Stop,
    work: impl FnOnce(Search<'_>) -> Result<Found>,
) -> Result<Found> {
    // It draws only on a terminal.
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

fn remarks(found: &Found, out: Out) {
    let keywords_only = found
        .keywords_only
        .iter()
        .map(|why| format!("By keywords only, since {why}."));
    keywords_only
        .chain(found.problems.iter().cloned())
        .for_each(|remark| out.aside(&remark));
}

fn history(team: &Team, file: &Utf8PathBuf, out: Out) -> Result<Went> {
    let mut after = text::read(file).unwrap_or_default();
    let mut rows = Vec::new();
    for (id, path) in versions::list(&team.home, file)? {
        let text = text::read_lossy(&path)?;
        let diff = team.settings.secrets.mask(text::diff(
            file.file_name().unwrap_or_default(),
            &text,
            &after,
        ));
        rows.push((id, team.home.relative(&path).to_owned(), diff));
        after = text;
    }
    let list = rows.iter().map(
        |(id, path, diff)| json!({"id": id, "replaced_at": id.time(), "path": path, "diff": diff}),
    );
    out.report(&list.collect::<Vec<_>>(), |_| {
        let version = |(id, _, diff): &(Id, _, String)| {
            section(
                &format!(
                    "{id}  until {}, when this changed:",
                    clock::shown(id.time(), team.settings.timezone)
                ),
                diff.lines().skip(2),
            )
        };
        let all: String = rows.iter().map(version).collect();
        if rows.is_empty() {
            format!("No agent has changed {}.", team.home.relative(file))
        } else {
            all.trim_start().to_owned()
        }
    })?;
    Ok(Went::Fine)
}

fn restore(team: &Team, file: &Utf8PathBuf, typed: &str, out: Out) -> Result<Went> {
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
    Ok(Went::Fine)
}

impl MemoryFile {
    fn of(&self, agent: &Agent) -> Result<Utf8PathBuf> {
        let names = self
            .file
            .as_deref()
            .unwrap_or(MEMORY)
            .split('/')
            .filter(|name| *name != ".");
        if names.clone().any(|name| name.is_empty() || name == "..") {
            bail!(Misuse(
                "--file takes a path inside the agent's folder, like SOUL.md".into()
            ));
        }
        Ok(names.fold(agent.folder.clone(), |folder, name| {
            home::any_case(&folder, name)
        }))
    }
}
