//! `skills`: listing, running, writing and installing them.

use std::sync::Arc;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;

use super::out::{Out, row, section, table};
use super::{Went, args, eval, send};
use crate::home::{self, SKILL, SKILLS};
use crate::mailbox::{Letter, Method};
use crate::name::{self, Name};
use crate::owner;
use crate::problem::Misuse;
use crate::skills::install::{self, Contents};
use crate::stop::Stop;
use crate::team::{Agent, Skill, Skills, Team};
use crate::{skills, store, text};

#[derive(Serialize)]
struct Arrival {
    name: String,
    description: String,
    path: Utf8PathBuf,
    asks_for: Vec<String>,
    installed: bool,
    problem: Option<String>,
}

pub fn run(
    team: &Arc<Team>,
    typed: Option<&str>,
    action: Option<args::Skills>,
    out: Out,
) -> Result<Went> {
    let agent = typed
        .map(|typed| team.find(typed).map_err(Misuse))
        .transpose()?;
    let shelf = agent.map_or_else(|| team.home.skills(), |agent| agent.file(SKILLS));
    match action.unwrap_or(args::Skills::List) {
        args::Skills::List => list(team, agent, out),
        args::Skills::Run { name, input } => {
            let agent = user(team, agent, &name)?;
            let input = input.join(" ");
            let method = Some(Method::Skill(
                skills::find(team, agent, &name)
                    .map_err(Misuse)?
                    .name
                    .clone(),
            ));
            let letter = owner::request(
                team,
                agent,
                if input.trim().is_empty() {
                    skills::NO_INPUT
                } else {
                    &input
                },
            );
            let answer = send::ask(team, &Stop::on_signals()?, Letter { method, ..letter }, out)?;
            answer.is_silent.then(|| answer.archive(team)).transpose()?;
            send::report(&answer, out)
        }
        args::Skills::New { name, description } => {
            let folder = vacant(team, &shelf, &name).map_err(Misuse)?;
            install::scaffold(&folder, &name, &description)?;
            let path = team.home.relative(&folder).join(SKILL);
            out.report(&json!({"name": name, "path": path}), |_| {
                format!(
                    "Write the skill in {path} and its cases beside it, then run `orchestrator \
                     skills eval {name}`."
                )
            })?;
            Ok(Went::Fine)
        }
        args::Skills::Add {
            source,
            only,
            dry_run,
        } => add(team, &shelf, source.trim(), &only, dry_run, out),
        args::Skills::Eval(asked) => eval::run(team, user(team, agent, &asked.name)?, &asked, out),
    }
}

/// The agent named, or else the central one if it can use the skill, or else the first that can.
fn user<'a>(team: &'a Team, named: Option<&'a Agent>, skill: &str) -> Result<&'a Agent> {
    let usual = send::payer(team, None)?;
    let all = || [usual].into_iter().chain(&team.agents);
    let able = all().find(|agent| skills::find(team, agent, skill).is_ok());
    Ok(named
        .or(able)
        .or(all().find(|agent| team.skills().find(agent, skill).is_ok()))
        .unwrap_or(usual))
}

fn list(team: &Team, agent: Option<&Agent>, out: Out) -> Result<Went> {
    let all = agent.map_or_else(
        || team.skills().all.iter().collect(),
        |agent| team.skills().of(agent),
    );
    let standing = |skill: &Skill| match agent {
        Some(agent) => skills::vetted(team, agent, skill).map(|_| vec![&agent.name]),
        None => skills::users(team, skill)
            .map(|agents| agents.iter().map(|agent| &agent.name).collect()),
    };
    let all: Vec<_> = all
        .into_iter()
        .map(|skill| (skill, standing(skill)))
        .collect();
    let list = all.iter().map(|(it, users)| {
        json!({"name": it.name, "description": it.description, "path": it.path, "agents": users.as_deref().unwrap_or_default(), "problem": users.as_ref().err()})
    });
    out.report(&list.collect::<Vec<_>>(), |list| {
        if list.is_empty() {
            return "There are no skills. `orchestrator skills new` or `skills add` makes one."
                .into();
        }
        let rows = all.iter().map(|(it, users)| {
            row![
                it.name,
                if users.is_ok() { "on" } else { "off" },
                text::gist(&it.description, 100)
            ]
        });
        let off = all
            .iter()
            .filter_map(|(it, users)| Some(format!("{}: {}", it.name, users.as_ref().err()?)));
        table(rows)
            + &section(
                "Why they are off (`orchestrator doctor` gives the settings)",
                off,
            )
    })?;
    Ok(Went::Fine)
}

fn vacant(team: &Team, shelf: &Utf8Path, name: &Name) -> Result<Utf8PathBuf, String> {
    let folder = home::any_case(shelf, name.as_str());
    let namesake = team
        .skills()
        .all
        .iter()
        .find(|it| it.name == name.as_str() && it.folder.starts_with(shelf));
    match namesake
        .map(|it| &it.folder)
        .or(folder.symlink_metadata().is_ok().then_some(&folder))
    {
        Some(taken) => Err(format!(
            "{} exists already; to replace it, move it away first",
            team.home.relative(taken)
        )),
        None => Ok(folder),
    }
}

fn add(
    team: &Team,
    shelf: &Utf8Path,
    source: &str,
    only: &[String],
    is_dry: bool,
    out: Out,
) -> Result<Went> {
    let scratch = tempfile::tempdir()?;
    let root = match home::expand(source).canonicalize_utf8() {
        Ok(path) if path.is_dir() => path,
        // Its folder may be Downloads, so nothing else comes with it.
        Ok(path)
            if path
                .file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(SKILL)) =>
        {
            let named = path
                .parent()
                .and_then(Utf8Path::file_name)
                .unwrap_or("skill");
            let folder = Utf8PathBuf::try_from(scratch.path().join(named))?;
            store::create(&folder.join(SKILL), text::read_bytes(&path)?).map(|_| folder)?
        }
        Ok(_) => bail!(Misuse(format!(
            "{source} is not a skill. Give a folder, a {SKILL} or a git URL"
        ))),
        Err(_) if install::is_url(source) => {
            let name = source
                .trim_end_matches('/')
                .trim_end_matches(".git")
                .rsplit(['/', ':'])
                .next()
                .unwrap_or_default();
            let folder = Utf8PathBuf::try_from(
                scratch.path().join(
                    name.parse::<Name>()
                        .map_err(|bad| Misuse(bad.to_string()))?
                        .as_str(),
                ),
            )?;
            install::clone(team, source, &folder, &Stop::on_signals()?).map(|()| folder)?
        }
        Err(cause) => bail!(Misuse(format!(
            "can't open {source}: {cause}. Give a folder or a git URL, or start a skill with \
             `orchestrator skills new`"
        ))),
    };
    let found: Vec<_> = Skills::files(&root)
        .0
        .iter()
        .map(|path| Skill::read(&team.home, path))
        .collect();
    if let Some(missing) = only
        .iter()
        .find(|typed| found.iter().all(|it| it.name != name::fold(typed)))
    {
        bail!(Misuse(name::unknown(
            "skill",
            missing,
            found.iter().map(|it| it.name.as_str())
        )));
    }
    let chosen = || {
        found
            .iter()
            .filter(|it| only.is_empty() || only.iter().any(|typed| name::fold(typed) == it.name))
    };
    // One inside another comes with it.
    let holds = |outer: &Skill, inner: &Skill| {
        inner.folder != outer.folder && inner.folder.starts_with(&outer.folder)
    };
    let arrivals: Vec<_> = chosen()
        .filter(|skill| !chosen().any(|other| holds(other, skill)))
        .map(|skill| {
            Arrival::of(
                team,
                shelf,
                skill,
                found.iter().filter(|other| holds(skill, other)),
                is_dry,
            )
        })
        .collect();
    if arrivals.is_empty() {
        bail!(Misuse(format!("there is no {SKILL} in {source}")));
    }
    out.report(&arrivals, |all| {
        all.iter()
            .map(Arrival::words)
            .collect::<String>()
            .trim_start()
            .to_owned()
    })?;
    Ok(Went::fine_if(
        arrivals.iter().all(|arrival| arrival.problem.is_none()),
    ))
}

impl Arrival {
    fn of<'a>(
        team: &Team,
        shelf: &Utf8Path,
        skill: &Skill,
        within: impl Iterator<Item = &'a Skill>,
        is_dry: bool,
    ) -> Self {
        let mut asks_for = install::demands(skill);
        asks_for.extend(within.map(|it| {
            format!(
                "It holds the skill `{}`. {}",
                it.name,
                install::demands(it).join("; ")
            )
        }));
        let mut bring = || {
            skill
                .problem
                .clone()
                .map_or(Ok(()), |problem| Err(Misuse(problem)))?;
            let folder = vacant(team, shelf, &skill.name.parse()?).map_err(Misuse)?;
            let contents = Contents::of(&skill.folder)?;
            asks_for.extend(contents.remarks());
            if is_dry {
                Ok(())
            } else {
                store::copy_folder(&skill.folder, &contents.files, &folder)
            }
        };
        let problem = bring().err().map(|cause| format!("{cause:#}"));
        let name = skill.name.clone();
        let description = skill.description.clone();
        let path = team
            .home
            .relative(shelf)
            .join(&name)
            .join(skill.path.file_name().unwrap_or(SKILL));
        Self {
            name,
            description,
            path,
            asks_for,
            installed: problem.is_none() && !is_dry,
            problem,
        }
    }

    fn words(&self) -> String {
        let outcome = match &self.problem {
            Some(problem) => format!("Not installed: {problem}."),
            None if self.installed => format!(
                "Installed as {}. Read it: agents will follow it.",
                self.path
            ),
            None => "It would be installed.".into(),
        };
        section(
            &format!("{}: {}", self.name, text::gist(&self.description, 200)),
            self.asks_for.iter().chain([&outcome]),
        )
    }
}
