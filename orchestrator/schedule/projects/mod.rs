//! Taking a project through its checklist, one thread to an item.
//!
//! [`Next::of`] says what the plan and the record call for, and every view asks it too. `advance`
//! does that, one thing at a time, until the project has to wait.

mod letters;
mod next;
mod review;
mod ticks;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

pub use next::{Next, usable_plan};

use super::Fired;
use crate::home::Home;
use crate::id::Id;
use crate::journal::{Ending, History, State};
use crate::mailbox::{Inbox, Letter, Posted, alert};
use crate::name::Name;
use crate::problem::{self, Misuse};
use crate::projects::{Event, Item, OpenRecord, Outcome, Plan, PlanFile, Record, Step};
use crate::store::{self, Stamp};
use crate::team::{Agent, Team};
use crate::{clock, text};

/// So many bytes from each end of a step's outcome are kept for the later steps.
const OUTCOME_KEPT: usize = 4 << 10;

/// One project, while its log is open.
struct Project<'a> {
    team: &'a Team,
    name: &'a Name,
    log: OpenRecord<'a>,
}

/// Advances the projects of these agents, and tells the owner once of each that can't be worked on.
pub fn fire(team: &Team, agents: &[&Agent], fired: &mut Fired) -> Result<()> {
    let home = &team.home;
    let files = PlanFile::all(home)?;
    let logs = store::list_logs(&home.project_logs())?;
    // A project whose plan has been deleted has only its log, and may have a step to withdraw.
    let mut names: BTreeSet<Name> = logs
        .iter()
        .filter_map(|log| log.file_stem()?.parse().ok())
        .collect();
    let mut flaws = Vec::new();
    for file in &files {
        match usable_plan(team, file) {
            Ok(plan) if agents.iter().any(|agent| agent.name == plan.agent) => {
                names.insert(file.name.clone());
            }
            Ok(_) => {
                names.remove(&file.name);
            }
            Err(flaw) => flaws.push(flaw),
        }
    }
    for name in &names {
        if let Err(error) = advance(team, name, fired) {
            flaws.push(format!(
                "the project `{name}` has stopped: {}",
                problem::explain(&error)
            ));
        }
    }
    let notice = |flaw: &String| (flaw.clone(), Some(format!("A project needs you: {flaw}.")));
    let notices: BTreeMap<_, _> = flaws.iter().map(notice).collect();
    fired
        .problems
        .extend(flaws.into_iter().map(anyhow::Error::msg));
    alert::keep_up(home, "projects", &notices)
}

/// Does all that a project can do now. `fired` learns when it can go on, if that is known.
pub fn advance(team: &Team, name: &Name, fired: &mut Fired) -> Result<()> {
    let mut project = Project::open(team, name)?;
    while project.do_next(fired)? {}
    Ok(())
}

/// Sends a failed step's letter again, as this new thread, unless that has been done. Returns its
/// path from the home.
pub fn retry(team: &Team, name: &Name, failed: Id, id: Id, letter: &Letter) -> Result<Utf8PathBuf> {
    advance(team, name, &mut Fired::default())?;
    let mut project = Project::open(team, name)?;
    if project.record().threads.contains(&id) {
        return Ok(team.home.relative(&team.home.inbox(&letter.to)).into());
    }
    if project.last_step().is_none_or(|step| step.thread != failed) {
        bail!(Misuse(format!(
            "the project `{name}` has gone on since. Dismiss that step with \
             `orchestrator cancel {failed}`"
        )));
    }
    let posted = Posted::stage(&team.home, id, letter)?;
    project
        .log
        .append(Event::Retried { thread: id }, vec![posted.file.clone()])?;
    Ok(posted.file.target)
}

pub fn pause(team: &Team, name: &Name) -> Result<()> {
    let mut project = Project::open(team, name)?;
    project.log.append(Event::Paused, Vec::new())?;
    project.withdraw_unbegun_step().map(drop)
}

/// Lets a project go on that was paused. A step that failed or was cancelled starts afresh.
pub fn resume(team: &Team, name: &Name) -> Result<()> {
    advance(team, name, &mut Fired::default())?;
    let mut project = Project::open(team, name)?;
    project.dismiss_failed_step()?;
    project.log.append(Event::Resumed, Vec::new())?;
    while project.do_next(&mut Fired::default())? {}
    Ok(())
}

/// Returns stamps that change when any plan is edited and, while there are plans, when the owner
/// answers an ask or pauses an agent.
pub fn stamps(home: &Home) -> Vec<Option<Stamp>> {
    let mut paths = store::list(&home.projects()).unwrap_or_default();
    if !paths.is_empty() {
        paths.extend([home.decisions(), home.pauses()]);
    }
    paths.iter().map(|path| store::stamp(path)).collect()
}

impl<'a> Project<'a> {
    fn open(team: &'a Team, name: &'a Name) -> Result<Self> {
        let log = OpenRecord::open(&team.home, name)?;
        Ok(Self { team, name, log })
    }

    fn record(&self) -> &Record {
        &self.log.record
    }

    fn last_step(&self) -> Option<&Step> {
        self.record().steps.last()
    }

    /// Returns whether there may be more to do. The plan is read afresh each time, since the owner
    /// may be editing it.
    fn do_next(&mut self, fired: &mut Fired) -> Result<bool> {
        let Some(file) = PlanFile::named(&self.team.home, self.name)? else {
            if !self.record().was_deleted {
                self.log.append(Event::Deleted, Vec::new())?;
            }
            self.withdraw_review()?;
            return self.withdraw_unbegun_step();
        };
        let Ok(plan) = usable_plan(self.team, &file) else {
            return Ok(false);
        };
        if self.record_edits(&file, plan)? {
            return Ok(true);
        }
        match Next::of(self.team, plan, self.record())? {
            Next::Start(item) => self.start(plan, item)?,
            Next::Withdraw => return self.withdraw_unbegun_step(),
            Next::End(run) => self.end(&file, plan, &run)?,
            Next::AskForReview => self.ask_for_review(plan)?,
            Next::TakeReview(question) => self.take_review(question)?,
            Next::Finish => self.finish(plan)?,
            Next::Pace(time) => {
                fired.fire_again_by(time);
                return Ok(false);
            }
            Next::Work
            | Next::Review(_)
            | Next::Mend
            | Next::Paused
            | Next::AgentPaused
            | Next::Done => return Ok(false),
        }
        Ok(true)
    }

    fn start(&mut self, plan: &Plan, item: &Item) -> Result<()> {
        self.dismiss_failed_step()?;
        let thread = Id::fresh();
        let letter = self.step_letter(plan, item).stamped(thread);
        let step = Step {
            thread,
            agent: plan.agent.clone(),
            title: item.title.clone(),
            item: item.digest(),
            plan: plan.digest(),
            namesakes_done: ticks::namesakes_done(plan, &item.title),
            is_retried: false,
            outcome: None,
            review: None,
        };
        let posted = Posted::stage(&self.team.home, thread, &letter)?;
        let budget = plan.budget;
        self.log
            .append(Event::Started { step, budget }, vec![posted.file])
    }

    /// Takes back the last step's letter, unless a run has it. Returns whether it did.
    fn withdraw_unbegun_step(&mut self) -> Result<bool> {
        let home = &self.team.home;
        let Some(step) = self.last_step().filter(|step| step.outcome.is_none()) else {
            return Ok(false);
        };
        let inbox = Inbox::of(home, &step.agent);
        let mut pending = inbox.pending()?.into_iter();
        if let Some(file) = pending.find(|file| file.id() == Some(step.thread)) {
            store::sync_name(&inbox.archive(&file.path)?)?;
        }
        if inbox.path_of(step.thread)?.is_some() || History::exists(home, step.thread) {
            return Ok(false);
        }
        self.log.append(Event::Withdrawn, Vec::new())?;
        Ok(true)
    }

    /// The tick comes before the line that says so, and a step that has its tick gets no second.
    fn end(&mut self, file: &PlanFile, plan: &Plan, run: &State) -> Result<()> {
        let mut publishes = Vec::new();
        let outcome = match run.ending() {
            Some(Ending::Done(text) | Ending::Silent(text)) => {
                if let Some(item) = self.item_to_tick(plan)
                    && !file.tick(&[item])?
                {
                    return Ok(());
                }
                Outcome::Done {
                    outside: run.mark.as_ref().map(|mark| mark.for_text(text)),
                    text: text::both_ends(text, OUTCOME_KEPT),
                    files: run.files_for_letter(),
                    attachments: run.attachments().to_vec(),
                }
            }
            Some(ending @ Ending::Failed { cause, .. }) if ending.is_failure() => {
                publishes.push(self.stage_notice(self.failure_notice(run, cause))?);
                Outcome::Failed
            }
            Some(Ending::Failed { .. }) | None => Outcome::Cancelled,
        };
        let began = run.started_at.min(clock::now());
        self.log.append(Event::Ended { began, outcome }, publishes)
    }

    fn finish(&mut self, plan: &Plan) -> Result<()> {
        self.withdraw_review()?;
        self.dismiss_failed_step()?;
        let notice = self.stage_notice(self.last_notice(plan))?;
        self.log.append(Event::Finished, vec![notice])
    }

    /// The project is going on without that step, so `status` need not show it any longer.
    fn dismiss_failed_step(&self) -> Result<()> {
        if let Some(step) = self.last_step().filter(|it| it.has_stopped_short()) {
            let inbox = Inbox::of(&self.team.home, &step.agent);
            for letter in inbox.failed()?.iter().filter(|it| it.id == step.thread) {
                inbox.archive(letter.path.as_std_path())?;
            }
        }
        Ok(())
    }
}
