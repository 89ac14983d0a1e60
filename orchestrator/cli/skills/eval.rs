//! `skills eval`: each case becomes a letter, so it is metered and guarded like any other.

use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;

use crate::cli::args::Eval;
use crate::cli::out::{Out, section};
use crate::cli::{Exit, send};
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
    #[serde(skip)]
    cost_usd: Usd,
}

/// What every case of one evaluation shares.
struct Evaluation<'a> {
    team: &'a Arc<Team>,
    agent: &'a Agent,
    cases: &'a [Case],
    repeats: usize,
    stop: Stop,
    out: Out,
}

pub fn run(team: &Arc<Team>, agent: &Agent, asked: &Eval, out: Out) -> Result<Exit> {
    let skill = team.skills().find(agent, &asked.name).map_err(Misuse)?;
    if let Some(feedback) = &asked.feedback {
        return keep_feedback(team, skill, feedback, out);
    }
    let cases = read_cases(team, skill)?;
    // The other version must lie where the agent can read its files.
    let scratch = scratch_for(agent, Id::fresh())?;
    let copy = Utf8PathBuf::try_from(scratch.path().join("skill"))?;
    let against = match &asked.against {
        Some(version) => Some((version, copy_version(skill, version, &copy)?)),
        None => None,
    };

    let evaluation = Evaluation {
        team,
        agent,
        cases: &cases,
        repeats: asked.repeat.into(),
        stop: Stop::on_signals()?,
        out,
    };
    let current = evaluation.score(&skill.path, &skill.path)?;
    let other = match against {
        Some((version, path)) => Some(evaluation.score(version, &path)?),
        None => None,
    };

    let when = clock::shown(clock::now(), team.settings.timezone);
    let mut markdown = format!("# Results of {when}\n");
    let mut summary = String::new();
    for score in [&current].into_iter().chain(&other) {
        markdown += &score.markdown();
        summary += &section(&score.heading(), score.cases.iter().map(Attempt::line));
    }
    let results = cases::file(&skill.folder, RESULTS);
    store::replace(&results, markdown)?;

    let mut report = json!(current);
    report["against"] = json!(other);
    out.report(&report, |_| {
        let results = team.home.relative(&results);
        format!("{}\n\nThe replies are in {results}.", summary.trim_start())
    })?;
    Ok(Exit::success_if(
        current.cases.iter().all(|case| case.passed),
    ))
}

fn keep_feedback(team: &Team, skill: &Skill, feedback: &str, out: Out) -> Result<Exit> {
    let path = cases::file(&skill.folder, FEEDBACK);
    let path = team.home.relative(&path);
    let today = clock::today(team.settings.timezone);
    let line = Appended {
        target: path.to_owned(),
        text: format!("- {today}: {}\n", notes::indented(feedback)),
        is_vital: true,
    };
    line.append(team.home.root())?;
    out.report(&json!({"path": path}), |_| {
        format!("Kept in {path}, for the next revision.")
    })?;
    Ok(Exit::Success)
}

fn read_cases(team: &Team, skill: &Skill) -> Result<Vec<Case>, Misuse> {
    let path = cases::file(&skill.folder, CASES);
    text::read(&path)
        .and_then(|text| cases::parse(&text))
        .map_err(|cause| {
            Misuse(format!(
                "can't use {}: {cause:#}",
                team.home.relative(&path)
            ))
        })
}

/// Makes the folder of the agent's stand-in in a trial. It is removed when the result is dropped.
fn scratch_for(agent: &Agent, trial: Id) -> Result<TempDir> {
    let work = agent.file(WORK);
    let folder = agent.stand_in(trial).folder;
    store::make_folder(&work)?;
    Ok(tempfile::Builder::new()
        .prefix(folder.file_name().unwrap_or_default())
        .rand_bytes(0)
        .tempdir_in(work)?)
}

/// Copies another version of a skill, and returns the copy's SKILL.md. If the version is only that
/// file, the copy gets the skill's other files.
fn copy_version(skill: &Skill, other: &Utf8Path, copy: &Utf8Path) -> Result<Utf8PathBuf> {
    let (folder, file) = if other.is_dir() {
        (other, home::any_case(other, SKILL))
    } else {
        (&*skill.folder, other.into())
    };
    let text =
        text::read(&file).map_err(|cause| Misuse(format!("can't read {file}: {cause:#}")))?;
    store::copy_folder(folder, &Contents::of(folder)?.files, copy)?;
    let path = home::any_case(copy, SKILL);
    store::replace(&path, text)?;
    Ok(path)
}

impl Evaluation<'_> {
    /// Runs every case on the SKILL.md at `path`. The owner knows that file as `version`.
    fn score(&self, version: &Utf8Path, path: &Utf8Path) -> Result<Score> {
        let mut attempts = Vec::new();
        for case in self.cases {
            for _ in 0..self.repeats {
                attempts.push(self.attempt(case, path)?);
            }
        }
        let passed = attempts.iter().filter(|attempt| attempt.passed).count();
        Ok(Score {
            version: version.to_owned(),
            pass_rate: passed as f64 / attempts.len() as f64,
            cost_usd: attempts.iter().map(|attempt| attempt.cost_usd).sum(),
            cases: attempts,
        })
    }

    fn attempt(&self, case: &Case, path: &Utf8Path) -> Result<Attempt> {
        let team = self.team;
        let trial = Trial {
            path: team.home.relative(path).to_owned(),
            facts: case.facts.clone(),
            judges: case.notify.is_some(),
            id: Id::fresh(),
        };
        let _scratch = scratch_for(self.agent, trial.id)?;
        let input = case
            .input
            .as_deref()
            .filter(|input| !input.trim().is_empty());
        let letter = Letter {
            method: Some(Method::Trial(trial)),
            ..owner::request(team, self.agent, input.unwrap_or(skills::NO_INPUT))
        };
        let answer = send::ask(team, &self.stop, letter, self.out)?;
        answer.archive(team)?;
        let run = answer.finished.id;
        let history = History::read(&team.home, run)?.context("its journal has gone")?;
        let faults = case.faults(&history, |reply| silence::spoken(reply).is_none());
        Ok(Attempt {
            name: case.name.clone(),
            run,
            passed: faults.is_empty(),
            faults,
            reply: answer.body,
            cost_usd: answer.finished.cost_usd,
        })
    }
}

impl Score {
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
        let mut markdown = format!("\n## {}\n", self.heading());
        for attempt in &self.cases {
            let quoted = attempt.reply.replace('\n', "\n> ");
            markdown += &format!("\n### {}\n\n> {quoted}\n", attempt.line());
        }
        markdown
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
