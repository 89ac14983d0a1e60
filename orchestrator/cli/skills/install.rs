//! `skills new` and `skills add`: putting a skill in a folder of skills.

use std::path::Path;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::out::{Out, section};
use crate::home::{self, SKILL};
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::skills::install::{self, Contents};
use crate::stop::Stop;
use crate::team::{Skill, Skills, Team};
use crate::{store, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Install,
    DryRun,
}

/// What became of one skill that was to be added.
#[derive(Serialize)]
struct Installation {
    name: String,
    description: String,
    path: Utf8PathBuf,
    asks_for: Vec<String>,
    installed: bool,
    problem: Option<String>,
}

pub fn new(
    team: &Team,
    skills_folder: &Utf8Path,
    name: &Name,
    description: &str,
    out: Out,
) -> Result<Exit> {
    let folder = free_folder(team, skills_folder, name)?;
    install::scaffold(&folder, name, description)?;
    let path = team.home.relative(&folder).join(SKILL);
    out.report(&json!({"name": name, "path": path}), |_| {
        format!(
            "Write the skill in {path} and its cases beside it, then run `orchestrator skills eval \
             {name}`."
        )
    })?;
    Ok(Exit::Success)
}

pub fn add(
    team: &Team,
    skills_folder: &Utf8Path,
    source: &str,
    only: &[String],
    mode: Mode,
    out: Out,
) -> Result<Exit> {
    let scratch = tempfile::tempdir()?;
    let root = fetch(team, source, scratch.path())?;
    let (files, _) = Skills::files(&root);
    let found: Vec<_> = files
        .iter()
        .map(|path| Skill::read(&team.home, path))
        .collect();
    let chosen = choose(&found, only)?;
    if chosen.is_empty() {
        bail!(Misuse(format!("there is no {SKILL} in {source}")));
    }

    let mut installations = Vec::new();
    for skill in &chosen {
        // A skill that lies inside another comes with it.
        if chosen.iter().any(|outer| contains(outer, skill)) {
            continue;
        }
        let mut installation = Installation::planned(team, skills_folder, skill, &found);
        if let Err(cause) = installation.carry_out(team, skills_folder, skill, mode) {
            installation.problem = Some(format!("{cause:#}"));
        }
        installations.push(installation);
    }
    out.report(&installations, |installations| {
        let text: String = installations.iter().map(Installation::text).collect();
        text.trim_start().to_owned()
    })?;
    let has_problem = installations
        .iter()
        .any(|installation| installation.problem.is_some());
    Ok(Exit::success_if(!has_problem))
}

/// Returns a folder that holds the source's skills. If the source is no folder, that is one made
/// under `scratch`.
fn fetch(team: &Team, source: &str, scratch: &Path) -> Result<Utf8PathBuf> {
    let path = match home::expand(source).canonicalize_utf8() {
        Ok(path) => path,
        Err(_) if install::is_url(source) => {
            let folder = Utf8PathBuf::try_from(scratch.join(repository_name(source)?.as_str()))?;
            install::clone(team, source, &folder, &Stop::on_signals()?)?;
            return Ok(folder);
        }
        Err(cause) => bail!(Misuse(format!(
            "can't open {source}: {cause}. Give a folder or a git URL, or start a skill with \
             `orchestrator skills new`"
        ))),
    };
    if path.is_dir() {
        return Ok(path);
    }
    if !path
        .file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(SKILL))
    {
        bail!(Misuse(format!(
            "{source} is not a skill. Give a folder, a {SKILL} or a git URL"
        )));
    }
    // The file may lie in Downloads, so nothing else in its folder comes with it.
    let name = path
        .parent()
        .and_then(Utf8Path::file_name)
        .unwrap_or("skill");
    let folder = Utf8PathBuf::try_from(scratch.join(name))?;
    store::create(&folder.join(SKILL), text::read_bytes(&path)?)?;
    Ok(folder)
}

fn repository_name(url: &str) -> Result<Name, Misuse> {
    let url = url.trim_end_matches('/').trim_end_matches(".git");
    let last_part = url.rsplit(['/', ':']).next().unwrap_or_default();
    last_part
        .parse::<Name>()
        .map_err(|bad| Misuse(bad.to_string()))
}

/// Returns the skills that `--only` names, or all if it names none.
fn choose<'a>(found: &'a [Skill], only: &[String]) -> Result<Vec<&'a Skill>, Misuse> {
    for typed in only {
        if !found.iter().any(|skill| skill.name == name::fold(typed)) {
            let names = found.iter().map(|skill| skill.name.as_str());
            return Err(Misuse(name::unknown("skill", typed, names)));
        }
    }
    let is_chosen = |skill: &&Skill| {
        only.is_empty() || only.iter().any(|typed| skill.name == name::fold(typed))
    };
    Ok(found.iter().filter(is_chosen).collect())
}

fn contains(outer: &Skill, inner: &Skill) -> bool {
    inner.folder != outer.folder && inner.folder.starts_with(&outer.folder)
}

/// Returns the folder for a new skill, unless a skill or a file has that name already.
fn free_folder(team: &Team, skills_folder: &Utf8Path, name: &Name) -> Result<Utf8PathBuf, Misuse> {
    let folder = home::any_case(skills_folder, name.as_str());
    let is_namesake =
        |skill: &&Skill| skill.name == name.as_str() && skill.folder.starts_with(skills_folder);
    let taken = match team.skills().all.iter().find(is_namesake) {
        Some(skill) => &skill.folder,
        None if folder.symlink_metadata().is_ok() => &folder,
        None => return Ok(folder),
    };
    Err(Misuse(format!(
        "{} exists already; to replace it, move it away first",
        team.home.relative(taken)
    )))
}

impl Installation {
    fn planned(team: &Team, skills_folder: &Utf8Path, skill: &Skill, found: &[Skill]) -> Self {
        let mut asks_for = install::demands(skill);
        for inner in found.iter().filter(|inner| contains(skill, inner)) {
            let demands = install::demands(inner).join("; ");
            asks_for.push(format!("It holds the skill `{}`. {demands}", inner.name));
        }
        let folder = team.home.relative(skills_folder).join(&skill.name);
        Self {
            name: skill.name.clone(),
            description: skill.description.clone(),
            path: folder.join(skill.path.file_name().unwrap_or(SKILL)),
            asks_for,
            installed: false,
            problem: None,
        }
    }

    fn carry_out(
        &mut self,
        team: &Team,
        skills_folder: &Utf8Path,
        skill: &Skill,
        mode: Mode,
    ) -> Result<()> {
        if let Some(problem) = &skill.problem {
            bail!(Misuse(problem.clone()));
        }
        let folder = free_folder(team, skills_folder, &skill.name.parse()?)?;
        let contents = Contents::of(&skill.folder)?;
        self.asks_for.extend(contents.remarks());
        if mode == Mode::Install {
            store::copy_folder(&skill.folder, &contents.files, &folder)?;
            self.installed = true;
        }
        Ok(())
    }

    fn text(&self) -> String {
        let outcome = match &self.problem {
            Some(problem) => format!("Not installed: {problem}."),
            None if self.installed => format!(
                "Installed as {}. Read it: agents will follow it.",
                self.path
            ),
            None => "It would be installed.".into(),
        };
        let title = format!("{}: {}", self.name, text::gist(&self.description, 200));
        section(&title, self.asks_for.iter().chain([&outcome]))
    }
}
