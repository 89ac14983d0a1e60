//! Who works, and when. `tick` stops when the team is quiet, and `serve` waits for what comes next.

mod desk;
mod housekeeping;
mod intake;
mod office;
mod queue;
mod reload;
mod serve;
mod summary;
mod watcher;

use std::sync::{Arc, Mutex, PoisonError};

use desk::Pass;
use office::Office;
use reload::Stamp;
pub use serve::{Current, Daemon, ring};
pub use summary::{Finished, Summary};

use crate::id::Id;
use crate::model::Probe;
use crate::run::{Engine, Event};
use crate::stop::Stop;
use crate::team::{Agent, Team};
use crate::{approvals, schedule, tools};

/// Which letters are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// All, and all that they cause.
    Everything,
    /// Those that were there at the start.
    Once,
    Thread(Id),
    /// All, for ever.
    Forever,
}

type Show<'a> = &'a (dyn Fn(&Agent, Event<'_>) + Sync);

pub fn tick(
    team: &Arc<Team>,
    stop: &Stop,
    agents: &[&Agent],
    scope: Scope,
    show: Show<'_>,
) -> Summary {
    let summary = Mutex::new(Summary::default());
    let is_general = !matches!(scope, Scope::Thread(_));
    let summary_now = || summary.lock().unwrap_or_else(PoisonError::into_inner);
    let show = |agent: &Agent, event: Event<'_>| {
        summary_now().note(agent, event);
        show(agent, event);
    };
    // Only at the start, so that a tick ends however short an interval is.
    if is_general {
        approvals::sweep(&team.home).unwrap_or_else(|error| summary_now().note_problem(&error));
        summary_now().note_schedule(schedule::fire(team, agents, &|agent, skill| {
            tools::measure(team, agent, skill, stop)
        }));
    }
    std::thread::scope(|threads| {
        let mut office = Office::open(
            threads,
            Engine::new(Arc::clone(team), stop, Probe::Now),
            scope,
            &show,
        );
        for agent in agents {
            office.seat(&agent.name);
            office.let_read(&agent.name);
        }
        let mut pass = Pass::First;
        loop {
            office.settle();
            let moved = office
                .trays()
                .map(|(_, tray)| std::mem::take(&mut tray.moved))
                .filter(|moved| *moved)
                .count();
            pass = if office.engine.team.is_superseded() && stop.check().is_ok() {
                Stamp::default().has_changed(&team.home, stop);
                match reload::reopen(&office.engine.team) {
                    Ok((edited, flaw)) => {
                        summary_now().warnings.extend(flaw);
                        office.engine = office.engine.renewed(edited.into(), Probe::WhenDue).into();
                    }
                    Err(error) => break summary_now().note_problem(&error),
                }
                Pass::First
            } else if pass == Pass::Late && moved == 0 {
                break;
            } else {
                Pass::Late
            };
            office.call_all(pass);
        }
        office
            .trays()
            .for_each(|(agent, tray)| summary_now().note_tray(agent, tray));
    });
    let mut summary = std::mem::take(&mut *summary_now());
    summary.interrupted = stop.check().is_err();
    if is_general && !summary.interrupted {
        housekeeping::tidy(team).unwrap_or_else(|error| summary.note_problem(&error));
    }
    summary
}

/// Ends the runs of a thread that has been cancelled. None of them calls a model, so this only sends
/// each request its failed result.
pub fn wind_down(team: &Arc<Team>, stop: &Stop, thread: Id) -> Summary {
    if schedule::server(&team.home).is_filled() {
        let mut summary = Summary::default();
        ring(&team.home).unwrap_or_else(|error| summary.note_problem(&error));
        return summary;
    }
    let everyone: Vec<_> = team.agents.iter().collect();
    tick(team, stop, &everyone, Scope::Thread(thread), &|_, _| {})
}
