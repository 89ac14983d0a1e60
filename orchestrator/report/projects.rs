//! How each project stands.

use std::fmt;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::Serialize;

use super::standing::Look;
use super::{cost, find};
use crate::budget::Scope;
use crate::clock;
use crate::config::Cap;
use crate::id::Id;
use crate::journal::Wait;
use crate::mailbox::Thread;
use crate::money::Usd;
use crate::name::Name;
use crate::problem::explain;
use crate::projects::{Outcome, Plan, PlanFile, Record, Step};
use crate::schedule::projects::{Next, usable_plan};
use crate::team::Team;

#[derive(Serialize)]
pub struct Project {
    pub name: Name,
    /// There is none if the plan can't be read.
    pub agent: Option<Name>,
    pub status: Status,
    pub done: usize,
    pub steps: usize,
    pub cost_usd: Usd,
    pub budget_usd: Option<Cap>,
    /// The first item that is open.
    pub next: Option<String>,
    /// Why it stands still, if it does, with the remedy.
    pub why: Option<String>,
    /// The thread of its last step.
    pub thread: Option<Id>,
    /// The plan's file, from the home.
    #[serde(skip)]
    pub path: Utf8PathBuf,
    #[serde(skip)]
    pub checklist: Vec<ChecklistItem>,
    #[serde(skip)]
    pub brake: Option<Brake>,
    /// Whether `why` is a fault that nothing else in `status` names.
    #[serde(skip)]
    pub is_problem: bool,
}

pub struct ChecklistItem {
    pub title: String,
    pub is_done: bool,
    /// The latest thread that has worked on it.
    pub thread: Option<Id>,
}

/// What holds a project, where one of the owner's verbs would let it go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Brake {
    /// It is paused, or its step was cancelled or dismissed.
    Stopped,
    Failed(Id),
    Budget,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Working,
    /// For its pace, or for the owner's word.
    Waiting,
    Held,
    Done,
}

impl Project {
    pub fn all(team: &Team) -> Result<Vec<Self>> {
        let mut projects = Self::without_costs(team)?;
        let records: Vec<_> = projects
            .iter()
            .map(|it| Record::read(&team.home, &it.name).unwrap_or_default())
            .collect();
        let Some(first) = records.iter().filter_map(|record| record.began).min() else {
            return Ok(projects);
        };
        let costs = cost::by_thread(&team.home, first)?;
        for (project, record) in projects.iter_mut().zip(records) {
            for thread in record.threads {
                project.cost_usd += costs.get(&thread).copied().unwrap_or_default();
                project.cost_usd += Thread::read(&team.home, thread)?.elsewhere().spent_usd;
            }
        }
        Ok(projects)
    }

    /// Like [`Self::all`], but quick: finding the costs takes most of the time.
    pub fn without_costs(team: &Team) -> Result<Vec<Self>> {
        let files = PlanFile::all(&team.home)?;
        let projects = files.iter().map(|file| {
            let plan = usable_plan(team, file);
            let project =
                plan.and_then(|plan| Self::of(team, file, plan).map_err(|error| explain(&error)));
            project.unwrap_or_else(|flaw| Self::flawed(team, file, flaw))
        });
        Ok(projects.collect())
    }

    fn of(team: &Team, file: &PlanFile, plan: &Plan) -> Result<Self> {
        let name = &file.name;
        let record = Record::read(&team.home, name)?;
        let last = record.steps.last();
        let next = Next::of(team, plan, &record)?;
        let brake = brake(team, &next, last)?;
        let (status, why) = match (brake, &next, last) {
            (Some(Brake::Failed(thread)), ..) => (Status::Held, Some(why_failed(thread))),
            (_, Next::Work, Some(step)) => status_in_step(team, step)?,
            _ => status_between_steps(team, name, plan, &next),
        };
        Ok(Self {
            name: name.clone(),
            agent: Some(plan.agent.clone()),
            status,
            done: plan.done().count(),
            steps: plan.items.len(),
            cost_usd: Usd::ZERO,
            budget_usd: Some(record.cap(plan.budget)),
            next: plan.next_item().map(|item| item.title.clone()),
            why,
            thread: last.map(|step| step.thread),
            path: team.home.relative(&file.path).to_owned(),
            checklist: checklist(plan, &record),
            brake,
            is_problem: false,
        })
    }

    fn flawed(team: &Team, file: &PlanFile, flaw: String) -> Self {
        let plan = file.plan.as_ref().ok();
        Self {
            name: file.name.clone(),
            agent: plan.map(|plan| plan.agent.clone()),
            status: Status::Held,
            done: plan.map_or(0, |plan| plan.done().count()),
            steps: plan.map_or(0, |plan| plan.items.len()),
            cost_usd: Usd::ZERO,
            budget_usd: None,
            next: None,
            why: Some(flaw),
            thread: None,
            path: team.home.relative(&file.path).to_owned(),
            checklist: Vec::new(),
            brake: None,
            is_problem: true,
        }
    }
}

pub fn in_words(projects: &[Project]) -> String {
    if projects.is_empty() {
        return "There is no project. Ask an agent to plan one, or write a checklist in \
                shared/projects/NAME.md."
            .into();
    }
    let paragraphs: Vec<_> = projects.iter().map(ToString::to_string).collect();
    paragraphs.join("\n")
}

/// How a project stands while this step is open, and why.
fn status_in_step(team: &Team, step: &Step) -> Result<(Status, Option<String>)> {
    Ok(match hold_on(team, step)? {
        Some(hold) if hold.is_problem() => (Status::Held, Some(hold.to_string())),
        Some(hold @ Wait::Owner(_)) => (Status::Waiting, Some(format!("{} {hold}", step.agent))),
        Some(hold) => (Status::Waiting, Some(hold.to_string())),
        None => (Status::Working, None),
    })
}

/// How a project stands while no step is open, and why.
fn status_between_steps(
    team: &Team,
    name: &Name,
    plan: &Plan,
    next: &Next,
) -> (Status, Option<String>) {
    let held = |why: String| (Status::Held, Some(why));
    let waiting = |why: String| (Status::Waiting, Some(why));
    match next {
        Next::Mend => held(format!(
            "its step was cancelled or dismissed. `orchestrator resume {name}` starts that afresh"
        )),
        Next::Paused => held(format!("it is paused, until `orchestrator resume {name}`")),
        Next::AgentPaused => waiting(Wait::Paused(plan.agent.clone()).to_string()),
        Next::Review(question) => waiting(format!(
            "it needs your review: `orchestrator answer {question} TEXT`"
        )),
        Next::Pace(time) => waiting(format!(
            "its next step starts at {}",
            clock::shown(*time, team.settings.timezone)
        )),
        Next::Finish | Next::Done => (Status::Done, None),
        _ => (Status::Working, None),
    }
}

fn hold_on(team: &Team, step: &Step) -> Result<Option<Wait>> {
    let standing = Look::at(team).find(&step.agent, step.thread)?;
    Ok(standing.and_then(|standing| standing.hold().cloned()))
}

fn brake(team: &Team, next: &Next, last: Option<&Step>) -> Result<Option<Brake>> {
    Ok(match (next, last) {
        (Next::End(run), _) if run.ending().is_some_and(|it| it.is_failure()) => {
            Some(Brake::Failed(run.id))
        }
        // A failure that the owner has dismissed has left nothing to retry.
        (Next::Mend, Some(step))
            if matches!(step.outcome, Some(Outcome::Failed))
                && !find::failed_in(&team.home, step.thread)?.is_empty() =>
        {
            Some(Brake::Failed(step.thread))
        }
        (Next::Mend | Next::Paused, _) => Some(Brake::Stopped),
        (Next::Work, Some(step)) => match hold_on(team, step)? {
            Some(Wait::Cap(over)) if matches!(over.scope, Scope::Project(_)) => Some(Brake::Budget),
            _ => None,
        },
        _ => None,
    })
}

fn checklist(plan: &Plan, record: &Record) -> Vec<ChecklistItem> {
    let items = plan.items.iter().map(|item| {
        let step = record.steps.iter().rfind(|step| step.title == item.title);
        ChecklistItem {
            title: item.title.clone(),
            is_done: item.is_done,
            thread: step.map(|step| step.thread),
        }
    });
    items.collect()
}

fn why_failed(thread: Id) -> String {
    format!(
        "its step failed. `orchestrator trace {thread}` shows why, and `orchestrator retry \
         {thread}` goes on"
    )
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.status)?;
        if let (Some(agent), Some(budget)) = (&self.agent, self.budget_usd) {
            write!(
                f,
                ", {} of {} steps by {agent}, {} of {budget}",
                self.done, self.steps, self.cost_usd
            )?;
        }
        if let Some(next) = &self.next {
            write!(f, "\n  Next: {next}")?;
        }
        match &self.why {
            Some(why) => write!(f, "\n  Why: {why}."),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Held => "held",
            Self::Done => "done",
        })
    }
}
