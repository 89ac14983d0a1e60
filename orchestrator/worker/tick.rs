//! Business that ends with a [`Summary`]: a tick, and the winding down of a cancelled thread.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use super::client::{Update, attend};
use super::summary::Summary;
use super::{housekeeping, silence};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::live::{Business, Event, LastTicks, News, Presence, Role};
use crate::name::Name;
use crate::report::strays;
use crate::stop::Stop;
use crate::store::Lock;
use crate::team::{LatestTeam, Team};
use crate::{clock, problem};

/// A worker that has not taken a client on after this long is asked whether it is awake.
const TIME_TO_ACCEPT: Duration = Duration::from_millis(500);
/// A `serve` that holds the home has begun to work within this time.
const TIME_TO_BEGIN: Duration = Duration::from_secs(10);
/// The longest that `cancel` waits for another process to end the thread's runs.
const TIME_TO_WIND_DOWN: Duration = Duration::from_secs(3);

/// Fires what is due for these agents, and works until all of them are quiet or waiting. With
/// `once`, it takes no letter that arrives meanwhile.
pub fn tick(
    team: &Arc<Team>,
    stop: &Stop,
    agents: BTreeSet<Name>,
    once: bool,
    show: &mut dyn FnMut(&Event),
) -> Summary {
    let business = Business::Tick {
        agents: agents.clone(),
        once,
    };
    let mut tick = Tick {
        home: &team.home,
        summary: Summary::default(),
        lock_name: format!("tick.{}", Digest::of(format!("{agents:?} {once}")).id()),
        agents,
        place: Place::Arriving,
        silent_worker: None,
    };
    let attended = attend(
        &LatestTeam::new(Arc::clone(team)),
        stop,
        &business,
        &mut |update| {
            if let Update::Event(event) = &update {
                show(event);
            }
            tick.hear(update)
        },
    );
    let was_the_worker = matches!(tick.place, Place::Working);
    drop(tick.place);
    let mut summary = tick.summary;
    summary.interrupted = stop.is_asked();
    if summary.interrupted && attended.is_ok() {
        return summary;
    }
    if was_the_worker
        && attended.is_ok()
        && let Err(error) = LastTicks::record(&team.home, &tick.agents)
    {
        // A full or read-only disk is reported by the work that it stops.
        tracing::debug!("can't record the tick: {error:#}");
    }
    let failure = attended.as_ref().err().map(problem::explain);
    let obstacle = failure.or(tick.silent_worker);
    let strays = strays::or_why_not(team);
    let told = silence::tell_of_stalls(team, obstacle, &strays);
    summary.warnings.extend(strays);
    let tidied = attended.and_then(|()| housekeeping::tidy(team));
    for error in [tidied, told].into_iter().filter_map(Result::err) {
        summary.note_problem(&error);
    }
    summary
}

/// Ends the runs of a thread that has been cancelled. None of them calls a model, so this only
/// sends each request its failed result. `have_ended` looks at the journals, for when the worker is
/// out of reach.
pub fn wind_down(
    team: &Arc<Team>,
    stop: &Stop,
    thread: Id,
    have_ended: &dyn Fn() -> bool,
) -> Summary {
    let mut summary = Summary::default();
    let deadline = clock::instant() + TIME_TO_WIND_DOWN;
    let attended = attend(
        &LatestTeam::new(Arc::clone(team)),
        stop,
        &Business::WindDown(thread),
        &mut |update| {
            match update {
                Update::Event(event) => summary.note(event),
                Update::Unheard(_) if have_ended() => return ControlFlow::Break(()),
                Update::Lull | Update::Unheard(_) if clock::instant() > deadline => {
                    summary.held.extend(Presence::of(&team.home).problem());
                    return ControlFlow::Break(());
                }
                Update::Elected | Update::Lull | Update::Unheard(_) => {}
            }
            ControlFlow::Continue(())
        },
    );
    if let Err(error) = attended {
        summary.note_problem(&error);
    }
    summary
}

struct Tick<'a> {
    home: &'a Home,
    agents: BTreeSet<Name>,
    summary: Summary,
    /// The lock that all ticks for the same business share.
    lock_name: String,
    place: Place,
    /// What is wrong with the worker, if the tick left because that gave no answer.
    silent_worker: Option<String>,
}

enum Place {
    Arriving,
    /// At most one tick waits with the same business, so that ticks from cron can't pile up. The
    /// others can leave, since that one takes over all of their work.
    Waiting {
        _only_one: Lock,
    },
    Working,
}

impl Tick<'_> {
    fn hear(&mut self, update: Update) -> ControlFlow<()> {
        match update {
            Update::Elected => self.place = Place::Working,
            Update::Event(event) => {
                let is_accepted = matches!(event.news, News::Accepted { .. });
                self.summary.note(event);
                if is_accepted && !self.may_stay() {
                    return self.leave();
                }
            }
            Update::Unheard(span) if span > TIME_TO_ACCEPT => return self.ask_after_worker(span),
            Update::Unheard(_) | Update::Lull => {}
        }
        ControlFlow::Continue(())
    }

    /// A tick that the worker doesn't hear can only wait to take over. That is in vain if the
    /// worker is silent or is `serve`, which never lets go.
    fn ask_after_worker(&mut self, unheard: Duration) -> ControlFlow<()> {
        if !Role::Server.is_filled(self.home) && self.may_stay() {
            return ControlFlow::Continue(());
        }
        let presence = match (Presence::of(self.home), Role::Server.holder(self.home)) {
            // It was suspended between taking the home and saying that it is the worker.
            (Presence::Absent, Some(process)) if unheard > TIME_TO_BEGIN => {
                Presence::Silent { process }
            }
            (presence, _) => presence,
        };
        match presence {
            Presence::Absent | Presence::Answering => ControlFlow::Continue(()),
            Presence::OutOfReach => self.leave(),
            silent @ Presence::Silent { .. } => {
                self.silent_worker = silent.problem();
                self.summary.held.extend(silent.problem());
                ControlFlow::Break(())
            }
        }
    }

    /// Whether this tick is the worker, or the one tick that waits with this business.
    fn may_stay(&mut self) -> bool {
        if let Place::Arriving = self.place {
            match Lock::attempt(&self.home.lock(&self.lock_name)) {
                Ok(Some(lock)) => self.place = Place::Waiting { _only_one: lock },
                Ok(None) => return false,
                Err(error) => {
                    self.summary.note_problem(&error);
                    return false;
                }
            }
        }
        true
    }

    fn leave(&mut self) -> ControlFlow<()> {
        self.summary.busy = self.agents.iter().cloned().collect();
        ControlFlow::Break(())
    }
}
