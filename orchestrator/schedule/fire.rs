//! Turning the slots that are due into letters, each exactly once.

use anyhow::{Result, bail};
use camino::Utf8PathBuf;
use chrono::TimeDelta;

use super::log::{self, Book};
use super::{Duty, Event, GRACE, Position, Skip, heartbeat, withdraw};
use crate::clock::{self, Time};
use crate::config::Missed;
use crate::id::{Digest, Id};
use crate::journal::History;
use crate::mailbox::{Inbox, Kind, Letter, Method, Posted, Priority, Slot, Thread, alert};
use crate::name::Name;
use crate::problem::{self, Misuse};
use crate::skills::reading::Reading;
use crate::stop::Stopped;
use crate::team::{Agent, Facts, Pauses, Skill, Team};
use crate::text::count;
use crate::{skills, store};

/// Missed slots are counted up to this many, so that a clock that is years out costs no time.
const MOST_COUNTED: usize = 10_000;
/// The body of a builtin job's letter. Its brief is made when its run starts.
const UPKEEP: &str = "Upkeep of your memory.";

/// Runs a skill's probe, which takes more than this module knows.
pub type Measure<'a> = &'a dyn Fn(&Agent, &Skill) -> Result<Result<Facts, String>, Stopped>;

#[derive(Default)]
pub struct Fired {
    /// The agents whose heartbeat came round, even if it had nothing to do.
    pub heartbeats: Vec<Name>,
    /// The agents whose heartbeat is due, and waits for [`Duty::probe_and_fire`].
    pub to_probe: Vec<Name>,
    /// A line for each job's slot that will not run.
    pub skipped: Vec<String>,
    pub problems: Vec<anyhow::Error>,
    /// When to fire again.
    pub next: Option<Time>,
}

/// Whether a heartbeat's probe has just been run. A probe may hang, so it runs apart from the
/// firing, and under no lock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Probed {
    Yes,
    No,
}

/// Deals with all that is due for these agents. For one that is paused, time passes as if nothing
/// were running.
pub fn fire(team: &Team, agents: &[&Agent]) -> Fired {
    let mut fired = Fired::default();
    if let Err(error) = fire_under_lock(team, agents, &mut fired) {
        fired.problems.push(error);
    }
    fired
}

fn fire_under_lock(team: &Team, agents: &[&Agent], fired: &mut Fired) -> Result<()> {
    let _lock = log::lock(&team.home)?;
    let pauses = Pauses::read(&team.home)?;
    for agent in agents {
        if let Err(error) = withdraw::stale_letters(team, agent, fired) {
            fired.problems.push(error);
        }
        for duty in Duty::all(team).filter(|duty| duty.agent.name == agent.name) {
            let waiting = fired.to_probe.len();
            let advanced = duty.advance(&pauses, Probed::No, fired);
            // Whether a heartbeat with a probe works is known only after the probe.
            if fired.to_probe.len() > waiting {
                continue;
            }
            fired.problems.extend(duty.report(advanced).err());
        }
    }
    // Blank settings may be an editor's half-finished save.
    if !team.settings.is_blank {
        let in_use: Vec<Utf8PathBuf> = Duty::all(team).map(Duty::log).collect();
        for log in store::list(&team.home.slot_logs())? {
            if !in_use.contains(&log) {
                Book::retire(&team.home, &log)?;
            }
        }
    }
    Ok(())
}

impl Fired {
    pub(super) fn note(&mut self, duty: Duty<'_>, slot: Time, slots: usize, why: Skip) {
        let when = clock::shown(slot, duty.team.settings.timezone);
        let line = format!("{duty} skips {} from {when}: {why}", count(slots, "slot"));
        tracing::debug!("{line}");
        self.skipped
            .extend(duty.job.filter(|job| job.upkeep.is_none()).map(|_| line));
    }
}

impl Duty<'_> {
    /// Sends its letter now, whatever the timetable says, unless one is outstanding. Returns that
    /// letter's id.
    pub fn ask(self, measure: Measure<'_>) -> Result<Id> {
        if self.outstanding()?.is_none() {
            self.probe(measure)?;
        }
        let _lock = log::lock(&self.team.home)?;
        let mut book = Book::open(self)?;
        if let Some(id) = self.outstanding()? {
            return Ok(id);
        }
        let id = Id::fresh();
        let mut standing = self.standing(book.last.as_ref());
        self.send(&mut book, &mut standing, id, None).map(|()| id)
    }

    /// Runs a heartbeat's probe, and then deals with the slot that waited for it.
    pub fn probe_and_fire(self, measure: Measure<'_>) -> Fired {
        let mut fired = Fired::default();
        let advanced = self.probe(measure).and_then(|problem| {
            fired.problems.extend(problem.map(anyhow::Error::msg));
            let _lock = log::lock(&self.team.home)?;
            self.advance(&Pauses::read(&self.team.home)?, Probed::Yes, &mut fired)
        });
        if let Err(error) = self.report(advanced)
            && !error.is::<Stopped>()
        {
            fired.problems.push(error);
        }
        fired
    }

    fn advance(self, pauses: &Pauses, probed: Probed, fired: &mut Fired) -> Result<()> {
        if self.timetable().is_none() && !self.log().exists() {
            return Ok(());
        }
        let mut book = Book::open(self)?;
        let mut standing = self.standing(book.last.as_ref());
        let now = clock::now();
        let went_back = book.last.as_ref().is_some_and(|last| last.at > now + GRACE);
        if !self.has_begun(book.last.as_ref()) {
            book.add(Event::Began, &standing)?;
        } else if went_back && standing.through > now {
            // The latest slot gets another look. If it did run, its id says so.
            let latest = self
                .latest_slot(standing.since, now, &standing)
                .filter(|slot| !self.has_run(*slot));
            standing.furthest = standing.furthest.max(standing.through);
            standing.through = latest.map_or(now, |slot| slot - TimeDelta::milliseconds(1));
            book.add(Event::ClockWentBack, &standing)?;
        }
        if pauses.is_paused(&self.agent.name) {
            return Ok(());
        }
        if probed == Probed::No && self.needs_probe(&standing, now) {
            fired.to_probe.push(self.agent.name.clone());
            return Ok(());
        }
        let dealt = self.deal(&mut book, &mut standing, now, fired);
        fired.next = fired
            .next
            .into_iter()
            .chain(self.slots(&standing).next().filter(|_| dealt.is_ok()))
            .min();
        dealt?;
        if let Some(cause) = self.never_fires(&standing) {
            bail!(Misuse(cause));
        }
        self.timetable()
            .map_or(Ok(()), |_| self.has_work().map(drop))
    }

    /// Of the slots that are due, only the latest can run.
    fn deal(
        self,
        book: &mut Book<'_>,
        standing: &mut Position,
        now: Time,
        fired: &mut Fired,
    ) -> Result<()> {
        let due: Vec<_> = self
            .slots(standing)
            .take_while(|slot| *slot <= now)
            .take(MOST_COUNTED + 1)
            .collect();
        let Some((&last_counted, missed)) = due.split_last() else {
            return Ok(());
        };
        let slot = self
            .latest_slot(last_counted, now, standing)
            .unwrap_or(last_counted);
        let mut skip = |book: &mut Book<'_>, standing: &Position, slot, slots, why| {
            fired.note(self, slot, slots, why);
            book.add(Event::Skipped { slot, slots, why }, standing)
        };
        if let Some(first) = missed.first() {
            standing.through = slot - TimeDelta::milliseconds(1);
            skip(book, standing, *first, missed.len(), Skip::Missed)?;
        }
        standing.through = slot;
        let why = self.reason_to_skip(slot, standing)?;
        match why {
            Some(why) => skip(book, standing, slot, 1, why)?,
            None if self.has_run(slot) => self.send(book, standing, Id::fresh(), Some(slot))?,
            None => self.send(book, standing, self.letter_id(slot), Some(slot))?,
        }
        if self.job.is_none() && self.is_awake(now) {
            fired.heartbeats.push(self.agent.name.clone());
        }
        Ok(())
    }

    /// Whether it is a heartbeat with a probe, and a slot is due that could run.
    fn needs_probe(self, position: &Position, now: Time) -> bool {
        let has_probe = self.job.is_none() && self.rules().probe.is_some();
        has_probe
            && self
                .slots(position)
                .next()
                .is_some_and(|slot| slot <= now && self.objection(slot).is_none())
    }

    /// Takes a heartbeat's reading, if it has a probe, and returns what is wrong with it. The owner
    /// hears of that once.
    fn probe(self, measure: Measure<'_>) -> Result<Option<String>> {
        let Self { team, agent, job } = self;
        let Some(name) = self.rules().probe.as_ref().filter(|_| job.is_none()) else {
            return Ok(None);
        };
        let measured = skills::find(team, agent, name)
            .map_or_else(|cause| Ok(Err(cause)), |it| measure(agent, it))?;
        let reading = Reading::new(name, measured);
        let subject = format!("probe of {}", agent.name);
        reading.save(team, agent)?;
        match reading.problem(agent) {
            Some(problem) => {
                alert::once(&team.home, &subject, None, &problem).map(|_| Some(problem))
            }
            None => alert::clear(&team.home, &subject).map(|()| None),
        }
    }

    fn reason_to_skip(self, slot: Time, standing: &Position) -> Result<Option<Skip>> {
        // A run that is dated later than now came early, under a clock that was ahead.
        let came_early = || {
            History::read(&self.team.home, self.letter_id(slot))
                .is_ok_and(|run| run.is_some_and(|run| run.state.started_at > clock::now() + GRACE))
        };
        Ok(match (self.objection(slot), standing.run) {
            (Some(why), _) => Some(why),
            _ if self.has_run(slot) && !came_early() => Some(Skip::AlreadyRun),
            _ if self.outstanding()?.is_some() => Some(Skip::Outstanding),
            (None, Some(last)) if self.job.is_none() => {
                heartbeat::reason_to_rest(self.team, self.agent, last)?
            }
            (None, last) => self
                .material(last)?
                .filter(|material| material.news.is_empty())
                .map(|_| Skip::NothingNew),
        })
    }

    /// Why a slot should not start now, whatever ran before.
    pub(super) fn objection(self, slot: Time) -> Option<Skip> {
        let now = clock::now();
        match self.has_work() {
            _ if self.timetable().is_none() => Some(Skip::SwitchedOff),
            _ if self.job.is_some_and(|job| job.missed == Missed::Skip) && now - slot > GRACE => {
                Some(Skip::Late)
            }
            _ if !self.is_awake(now) => Some(Skip::OutsideHours),
            Ok(true) => None,
            Ok(false) => Some(Skip::EmptyChecklist),
            Err(_) => Some(Skip::UnreadableChecklist),
        }
    }

    fn send(
        self,
        book: &mut Book<'_>,
        standing: &mut Position,
        id: Id,
        due: Option<Time>,
    ) -> Result<()> {
        let inbox = Inbox::of(&self.team.home, &self.agent.name);
        // This run is the retry, so a routine that keeps failing leaves one failed letter and not a
        // heap.
        for failed in inbox.failed()? {
            if self.own_letter(&inbox, failed.path.as_std_path()).is_some() {
                inbox.archive(failed.path.as_std_path())?;
            }
        }
        let body = match self.job {
            None => "Work through HEARTBEAT.md.",
            Some(job) if !job.task.is_empty() => &job.task,
            Some(job) => job.skill.as_ref().map_or(UPKEEP, |_| skills::NO_INPUT),
        };
        let letter = Letter {
            schedule: Some(Slot {
                routine: self.routine(),
                due,
                follows: standing.run.replace(id),
            }),
            method: self
                .job
                .and_then(|job| job.skill.clone())
                .map(Method::Skill),
            priority: self
                .job
                .is_none_or(|job| job.upkeep.is_some())
                .then_some(Priority::Low),
            ..Letter::bare(Kind::Notice, Name::runtime(), inbox.name, body.into()).stamped(id)
        };
        book.add(
            Event::Fired {
                slot: due,
                letter: Posted::stage(&self.team.home, id, &letter)?,
            },
            standing,
        )
    }

    /// Its letter that is pending or claimed. Letters move in that order, so one that moves
    /// meanwhile is still found.
    fn outstanding(self) -> Result<Option<Id>> {
        let inbox = Inbox::of(&self.team.home, &self.agent.name);
        let pending = inbox
            .pending()?
            .iter()
            .find_map(|file| self.own_letter(&inbox, &file.path));
        let is_wanted =
            |id: &Id| !Thread::read(&self.team.home, *id).is_ok_and(|thread| thread.cancelled);
        Ok(pending.or(inbox
            .active()?
            .iter()
            .filter_map(|file| self.own_letter(&inbox, file.path.as_std_path()))
            .find(is_wanted)))
    }

    fn has_run(self, slot: Time) -> bool {
        self.team.home.journal(self.letter_id(slot)).exists()
    }

    fn own_letter(self, inbox: &Inbox, path: &std::path::Path) -> Option<Id> {
        let letter = inbox.summons(path)?;
        letter.stamp().filter(|_| {
            letter
                .summons()
                .is_some_and(|slot| slot.routine == self.routine())
        })
    }

    /// The duty's name and the slot alone decide it, so a slot that is fired twice is known.
    pub(super) fn letter_id(self, slot: Time) -> Id {
        Digest::of(self.key())
            .id()
            .child(slot, slot.timestamp_millis())
    }

    /// Tells the owner once that the duty has stopped, and again only after it has worked.
    fn report(self, advanced: Result<()>) -> Result<()> {
        let home = &self.team.home;
        let subject = format!("trouble with {}", self.key());
        let Err(error) = advanced else {
            return alert::clear(home, &subject);
        };
        // The first error is the one to report.
        if !problem::is_disk_full(&error) && !error.is::<Stopped>() {
            let _ = alert::once(
                home,
                &subject,
                None,
                &format!("The schedule needs you: {}.", problem::explain(&error)),
            );
        }
        Err(error)
    }
}
