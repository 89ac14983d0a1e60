//! The folder in which a persona that can use tools is to work.

use camino::Utf8PathBuf;

use super::arguments;
use super::bounds::{self, Access};
use crate::home::WORK;
use crate::mailbox::Repo;
use crate::repos;
use crate::team::{Agent, Persona, Runner, Team};

#[derive(Default)]
pub struct Workplace {
    /// As the agent would type it.
    pub folder: String,
    /// The owner's repository, if the folder is its clone.
    pub repo: Option<Repo>,
}

impl Workplace {
    /// With no folder typed, it is the clone of the request's repository, or else the persona's own.
    pub fn of(
        team: &Team,
        agent: &Agent,
        persona: &Persona,
        typed: Option<String>,
        repo: Option<&Repo>,
    ) -> Result<Self, String> {
        if persona.runner == Runner::Model {
            return Ok(Self::default());
        }
        let clone = repo.and_then(|repo| repos::folder(agent, repo).ok());
        let folder = arguments::filled(typed)
            .or(clone.clone())
            .unwrap_or_else(|| format!("{WORK}/{}", persona.name));
        let real = real_folder(team, agent, &folder)?;
        let is_in_clone = clone.is_some_and(|clone| {
            real_folder(team, agent, &clone).is_ok_and(|it| real.starts_with(it))
        });
        Ok(Self {
            folder,
            repo: repo.filter(|_| is_in_clone).cloned(),
        })
    }
}

/// The real path of a persona's folder, which must lie under `work/`.
pub fn real_folder(team: &Team, agent: &Agent, typed: &str) -> Result<Utf8PathBuf, String> {
    let work = bounds::real(&agent.file(WORK));
    let path = bounds::allow(team, agent, Access::Write, typed).ok();
    path.filter(|path| work.is_some_and(|work| path.starts_with(work)))
        .ok_or_else(|| format!("its folder must lie under work/, and {typed} doesn't"))
}
