//! Moving in from OpenClaw. A whole plan is made first, so that a dry run and a real one say the
//! same.

mod agents;
mod cron;
mod database;
mod draft;
mod files;
mod jobs;
mod models;
mod policy;
mod providers;
mod report;
mod review;
mod search;
mod secrets;
mod settings;
mod source;
mod values;
mod write;

use anyhow::{Result, bail};
use camino::Utf8Path;

use cron::CronStore;
use database::StateDatabase;
use files::PlannedContent;
use models::Tiers;
pub use report::ImportReport;
use secrets::Redactor;
use source::{CONFIG, ImportSource, SourceAgent};

use crate::home::{self, Home, SETTINGS};
use crate::problem::Misuse;
use crate::team::Pauses;

pub fn openclaw(folder: &Utf8Path, home: &Home, dry_run: bool) -> Result<ImportReport> {
    let source = ImportSource::open(folder)?;
    let mut report = ImportReport {
        home: home.root().to_owned(),
        dry_run,
        ..ImportReport::default()
    };
    let mut agents = agents_with_usable_names(&source, &mut report);
    check_home_is_outside(home, &source, &agents)?;
    check_default_agent(&agents, folder)?;

    let database = StateDatabase::open(&source)?;
    let cron = CronStore::read(&source, &database)?;
    let mut files = files::plan(&source, &agents, &cron, home, &mut report)?;
    agents.retain(|agent| agent.workspace.is_dir());
    review::instructions(&files, &mut report);
    let tiers = Tiers::choose(&source, &agents, &cron);
    let policies = policy::translate(&source, &agents, &database, &cron, &tiers);
    let inputs = settings::Inputs {
        source: &source,
        agents: &agents,
        cron: &cron,
        tiers: &tiers,
        policies: &policies,
    };
    let settings = settings::text(inputs, home, &mut report)?;
    policy::report_the_rest(&source, &agents, &mut report);
    review::configuration(&source, &mut report);
    files.insert(SETTINGS.into(), PlannedContent::Made(settings.into()));
    files.insert(
        ".gitignore".into(),
        PlannedContent::Made(home::IGNORED.into()),
    );

    let new_restricted_agents = agents
        .iter()
        .filter(|agent| !home.path(&format!("agents/{}", agent.name)).exists())
        .filter(|agent| policies.contains_key(&agent.name))
        .map(|agent| agent.name.clone())
        .collect();
    write::all(home, files, &Redactor::of(&source), &mut report)?;
    // Until the owner has merged the settings, these agents would work without their restrictions.
    if report.to_merge.is_some() {
        report.paused = new_restricted_agents;
        if !dry_run && !report.paused.is_empty() {
            Pauses::set(home, &report.paused.iter().collect::<Vec<_>>(), true)?;
        }
    }
    Ok(report)
}

fn agents_with_usable_names(source: &ImportSource, report: &mut ImportReport) -> Vec<SourceAgent> {
    let mut agents = Vec::new();
    for agent in source.agents() {
        match agent {
            Ok(agent) => agents.push(agent),
            Err(id) => report.note_left_out(
                format!("the agent `{id}`"),
                "That can't be an agent's name here. Rename it in openclaw.json",
            ),
        }
    }
    agents
}

fn check_home_is_outside(home: &Home, source: &ImportSource, agents: &[SourceAgent]) -> Result<()> {
    let workspaces = agents.iter().map(|agent| &agent.workspace);
    for folder in workspaces.chain([&source.root]) {
        if home.root().starts_with(folder) {
            bail!(Misuse(format!(
                "the home would be inside {folder}, which must stay as it is. Name another with \
                 --home"
            )));
        }
    }
    Ok(())
}

fn check_default_agent(agents: &[SourceAgent], folder: &Utf8Path) -> Result<()> {
    let Some(SourceAgent {
        name, workspace, ..
    }) = agents.first()
    else {
        bail!(Misuse(format!(
            "no agent in {CONFIG} has an id that can be used; rename them"
        )));
    };
    if !workspace.is_dir() {
        bail!(Misuse(format!(
            "the workspace of {name}, the default agent, is not at {workspace}. Put it in \
             {folder}, or mend its path in {CONFIG}"
        )));
    }
    Ok(())
}
