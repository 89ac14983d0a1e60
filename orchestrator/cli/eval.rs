//! `skills eval`: each case becomes a letter, so it is metered and guarded like any other.

use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;

use super::args::Eval;
use super::out::{Out, section};
use super::{Went, send};
use crate::home::{self, SKILL, WORK};
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{Letter, Method, Trial};
use crate::memory::notes;
use crate::money::Usd;
use crate::owner;
use crate::problem::Misuse;
use crate::schedule::silence;
use crate::skills::cases::{self, CASES, Case, FEEDBACK, RESULTS};
use crate::skills::install::Contents;
use crate::stop::Stop;
use crate::store::{self, Appended};
use crate::team::{Agent, Skill, Team};
use crate::{clock, skills, text};

#[derive(Serialize)]
struct Score {
    version: Utf8PathBuf,
    pass_rate: f64,
    cost_usd: Usd,
    cases: Vec<Attempt>,
}

#[derive(Serialize)]
struct Attempt {
    name: String,
    run: Id,
    passed: bool,
    faults: Vec<String>,
    reply: String,
}

pub fn run(team: &Arc<Team>, agent: &Agent, asked: &Eval, out: Out) -> Result<Went> {
    let skill = team.skills().find(agent, &asked.name).map_err(Misuse)?;
    let [source, feedback, results] =
        [CASES, FEEDBACK, RESULTS].map(|name| cases::file(&skill.folder, name));
    if let Some(said) = &asked.feedback {
        let text = format!(
            "- {}: {}\n",
            clock::today(team.settings.timezone),
            notes::indented(said)
        );
        let target = team.home.relative(&feedback).to_owned();
        Appended {
            target: target.clone(),
            text,
            is_vital: true,
        }
        .append(team.home.root())?;
        out.report(&json!({"path": target}), |_| {
            format!("Kept in {target}, for the next revision.")
        })?;
        return Ok(Went::Fine);
    }
    let cases = text::read(&source).and_then(|text| cases::parse(&text));
    let cases = cases.map_err(|cause| {
        Misuse(format!(
            "can't use {}: {cause:#}",
            team.home.relative(&source)
        ))
    })?;
    let cases: Vec<_> = cases
        .iter()
        .flat_map(|case| vec![case; asked.repeat.into()])
        .collect();
    // The other version must lie where the agent can read its files.
    let scratch = scratch_for(agent, Id::fresh())?;
    let copy = Utf8PathBuf::try_from(scratch.path().join("skill"))?;
    let other = asked
        .against
        .as_ref()
        .map(|other| Ok::<_, anyhow::Error>((other, copy_of(skill, other, &copy)?)))
        .transpose()?;

    let stop = Stop::on_signals()?;
    let score = |version: &Utf8Path, path: &Utf8Path| {
        Score::of(team, agent, version, path, &cases, &stop, out)
    };
    let current = score(&skill.path, &skill.path)?;
    let other = other.map(|(other, path)| score(other, &path)).transpose()?;
    let all = || [&current].into_iter().chain(&other);
    let when = clock::shown(clock::now(), team.settings.timezone);
    store::replace(
        &results,
        format!(
            "# Results of {when}\n{}",
            all().map(Score::markdown).collect::<String>()
        ),
    )?;
    let mut report = json!(current);
    report["against"] = json!(other);
    out.report(&report, |_| {
        let scores: String = all()
            .map(|score| section(&score.heading(), score.cases.iter().map(Attempt::line)))
            .collect();
        format!(
            "{}\n\nThe replies are in {}.",
            scores.trim_start(),
            team.home.relative(&results)
        )
    })?;
    Ok(Went::fine_if(current.cases.iter().all(|case| case.passed)))
}

/// The folder of the agent's stand-in, until this is dropped.
fn scratch_for(agent: &Agent, trial: Id) -> Result<TempDir> {
    let work = agent.file(WORK);
    let folder = agent.stand_in(trial).folder;
    store::make_folder(&work)?;
    Ok(tempfile::Builder::new()
        .prefix(folder.file_name().unwrap_or_default())
        .rand_bytes(0)
        .tempdir_in(work)?)
}

/// Returns its SKILL.md. A lone one gets the skill's other files.
fn copy_of(skill: &Skill, other: &Utf8Path, copy: &Utf8Path) -> Result<Utf8PathBuf> {
    let (folder, file) = if other.is_dir() {
        (other, home::any_case(other, SKILL))
    } else {
        (&*skill.folder, other.into())
    };
    let text =
        text::read(&file).map_err(|cause| Misuse(format!("can't read {file}: {cause:#}")))?;
    store::copy_folder(folder, &Contents::of(folder)?.files, copy)?;
    let path = home::any_case(copy, SKILL);
    store::replace(&path, text).map(|()| path)
}

impl Score {
    fn of(
        team: &Arc<Team>,
        agent: &Agent,
        version: &Utf8Path,
        path: &Utf8Path,
        cases: &[&Case],
        stop: &Stop,
        out: Out,
    ) -> Result<Self> {
        let mut attempts = Vec::new();
        let mut cost_usd = Usd::ZERO;
        for case in cases {
            let path = team.home.relative(path).to_owned();
            let judges = case.notify.is_some();
            let trial = Trial {
                path,
                facts: case.facts.clone(),
                judges,
                id: Id::fresh(),
            };
            let _scratch = scratch_for(agent, trial.id)?;
            let input = case
                .input
                .as_deref()
                .filter(|input| !input.trim().is_empty());
            let letter = owner::request(team, agent, input.unwrap_or(skills::NO_INPUT));
            let answer = send::ask(
                team,
                stop,
                Letter {
                    method: Some(Method::Trial(trial)),
                    ..letter
                },
                out,
            )?;
            answer.archive(team)?;
            cost_usd += answer.finished.cost_usd;
            let run = answer.finished.id;
            let history = History::read(&team.home, run)?.context("its journal has gone")?;
            let faults = case.faults(&history, |reply| silence::spoken(reply, false).is_none());
            attempts.push(Attempt {
                name: case.name.clone(),
                run,
                passed: faults.is_empty(),
                faults,
                reply: answer.body,
            });
        }
        let pass_rate =
            attempts.iter().filter(|attempt| attempt.passed).count() as f64 / attempts.len() as f64;
        Ok(Self {
            version: version.to_owned(),
            pass_rate,
            cost_usd,
            cases: attempts,
        })
    }

    fn heading(&self) -> String {
        format!(
            "{}: {:.0}% of {} pass, for {}",
            self.version,
            100.0 * self.pass_rate,
            self.cases.len(),
            self.cost_usd
        )
    }

    fn markdown(&self) -> String {
        let case = |it: &Attempt| {
            format!(
                "\n### {}\n\n> {}\n",
                it.line(),
                it.reply.replace('\n', "\n> ")
            )
        };
        format!(
            "\n## {}\n{}",
            self.heading(),
            self.cases.iter().map(case).collect::<String>()
        )
    }
}

impl Attempt {
    fn line(&self) -> String {
        if self.passed {
            format!("✓ {}", self.name)
        } else {
            format!("✗ {}: {}", self.name, self.faults.join("; "))
        }
    }
}
