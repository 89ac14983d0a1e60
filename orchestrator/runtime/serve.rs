//! `serve`: the same work as a tick, for ever.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::sync::watch;

use super::desk::Pass;
use super::office::{Office, Wake};
use super::reload::{self, Stamp};
use super::watcher::Watcher;
use super::{Scope, Show, housekeeping};
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::alert;
use crate::model::Probe;
use crate::problem::explain;
use crate::run::Engine;
use crate::schedule::{self, Waking};
use crate::stop::Stop;
use crate::store::Lock;
use crate::team::Team;
use crate::{approvals, store, tools};

/// How often the inboxes and the settings are looked at, for file systems that send no events.
const SCAN: Duration = Duration::from_secs(2);
/// How often work that waits is looked at, for a new day's budget, a deadline or a repair.
const SWEEP: Duration = Duration::from_mins(1);
const WRONG_SETTINGS: &str = "invalid settings";

struct Server<'scope, 'env> {
    office: Office<'scope, 'env>,
    say: &'env dyn Fn(&str),
    current: &'env watch::Sender<Arc<Team>>,
    watcher: Watcher,
    stamp: Stamp,
    scan_at: Instant,
    sweep_at: Instant,
    next_slot: Option<Time>,
    /// A sweep ends with a late pass, once the team is quiet.
    owes_late_pass: bool,
    /// Those of the last firing, so that each is said once.
    problems: BTreeSet<String>,
}

/// The team as `serve` has it now, with the last valid settings.
pub type Current = watch::Receiver<Arc<Team>>;

/// The one `serve` of a home.
pub struct Daemon {
    _post: [Lock; 2],
    stamp: Stamp,
    team: watch::Sender<Arc<Team>>,
}

impl Daemon {
    pub fn take(home: Home) -> Result<Self> {
        let Some(_post) = schedule::server(&home).take()? else {
            bail!(
                "another `orchestrator serve` has {} already, and one is enough",
                home.root()
            );
        };
        Ok(Self {
            _post,
            stamp: Stamp::of(&home),
            team: watch::Sender::new(Team::open(home)?.into()),
        })
    }

    pub fn current(&self) -> Current {
        self.team.subscribe()
    }

    /// Returns once it is asked to stop. `say` gets what concerns no single agent.
    pub fn serve(&self, stop: &Stop, show: Show<'_>, say: &dyn Fn(&str)) {
        let team = Arc::clone(&self.team.borrow());
        say(&format!(
            "serving {}, with {}",
            team.home.root(),
            crate::text::count(team.agents.len(), "agent")
        ));
        std::thread::scope(|threads| {
            let inboxes = team.home.inboxes();
            let office = Office::open(
                threads,
                Engine::new(team, stop, Probe::Now),
                Scope::Forever,
                show,
            );
            let watcher = Watcher::start(inboxes, office.wake.clone());
            let now = clock::instant();
            let mut server = Server {
                office,
                say,
                current: &self.team,
                watcher,
                stamp: self.stamp,
                scan_at: now,
                sweep_at: now,
                next_slot: None,
                owes_late_pass: false,
                problems: BTreeSet::new(),
            };
            server.sweep(server.team(), Probe::Now);
            while stop.check().is_ok() {
                server.turn();
            }
        });
    }
}

/// Has `serve`, if there is one, look at everything that waits.
pub fn ring(home: &Home) -> Result<()> {
    if schedule::server(home).is_filled() {
        store::replace(&home.bell(), Id::fresh().to_string())
    } else {
        Ok(())
    }
}

impl Server<'_, '_> {
    fn turn(&mut self) {
        self.office.dispatch();
        if self.owes_late_pass && self.office.is_quiet() {
            self.owes_late_pass = false;
            self.office.call_all(Pass::Late);
            self.office.dispatch();
        }
        // The scan bounds every wait, so a clock that jumps or a machine that sleeps delays nothing
        // for long.
        let scan = self.scan_at.saturating_duration_since(clock::instant());
        let timers = [self.next_slot, self.office.engine.outages.next_probe()];
        let wakes = self.office.wait(
            timers
                .into_iter()
                .flatten()
                .map(clock::until)
                .fold(scan, Duration::min),
        );

        let has_come = |time: Option<Time>| time.is_some_and(|time| time <= clock::now());
        let is_scan = clock::instant() >= self.scan_at;
        if (is_scan || !wakes.is_empty())
            && self
                .stamp
                .has_changed(&self.team().home, self.office.engine.stop)
        {
            self.reload();
        } else if clock::instant() >= self.sweep_at
            || has_come(self.office.engine.outages.next_probe())
        {
            self.sweep(self.team(), Probe::WhenDue);
        } else if has_come(self.next_slot) {
            self.fire();
        }
        if wakes.iter().any(|wake| matches!(wake, Wake::Folders)) {
            self.watcher.cover(&self.team());
            self.office.call_all(Pass::Mail);
        }
        if is_scan {
            self.scan();
        }
    }

    fn team(&self) -> Arc<Team> {
        Arc::clone(&self.office.engine.team)
    }

    fn scan(&mut self) {
        self.scan_at = clock::instant() + SCAN;
        self.office.call_all(Pass::Mail);
        // The process that had an inbox may have died with a run in hand.
        let elsewhere = self
            .office
            .trays()
            .filter(|(_, tray)| tray.is_busy_elsewhere)
            .map(|(agent, _)| agent.clone());
        elsewhere
            .collect::<Vec<_>>()
            .iter()
            .for_each(|agent| self.office.call(agent, Pass::First));
    }

    fn reload(&mut self) {
        match reload::reopen(&self.team()) {
            Ok((team, flaw)) => {
                (self.say)(
                    flaw.as_deref()
                        .unwrap_or("the home has changed, and is read again"),
                );
                let told = match &flaw {
                    Some(flaw) => alert::once(&team.home, WRONG_SETTINGS, None, flaw).map(drop),
                    None => alert::clear(&team.home, WRONG_SETTINGS),
                };
                told.unwrap_or_else(|error| (self.say)(&explain(&error)));
                self.team().supersede();
                let team = Arc::new(team);
                self.current.send_replace(Arc::clone(&team));
                self.sweep(team, Probe::Now);
            }
            Err(error) => (self.say)(&explain(&error)),
        }
    }

    /// Starts what a new tick would: a new engine, whatever is due, and a look at all that waits.
    fn sweep(&mut self, team: Arc<Team>, probe: Probe) {
        self.sweep_at = clock::instant() + SWEEP;
        self.owes_late_pass = true;
        self.watcher.cover(&team);
        team.agents
            .iter()
            .for_each(|agent| self.office.seat(&agent.name));
        self.office.engine = self.office.engine.renewed(team, probe).into();
        self.fire();
        self.office.call_all(Pass::First);
    }

    fn fire(&mut self) {
        let team = self.team();
        let stop = self.office.engine.stop;
        let fired = schedule::fire(
            &team,
            &team.agents.iter().collect::<Vec<_>>(),
            &|agent, skill| tools::measure(&team, agent, skill, stop),
        );
        self.next_slot = fired.next;
        for (agent, waking) in &fired.woken {
            match waking {
                Waking::Job => self.office.call(agent, Pass::Mail),
                Waking::Heartbeat => self.office.let_read(agent),
            }
        }
        let chores = [
            approvals::sweep(&team.home).err(),
            housekeeping::tidy(&team).err(),
        ];
        let problems: BTreeSet<_> = fired
            .problems
            .iter()
            .chain(chores.iter().flatten())
            .map(explain)
            .collect();
        fired
            .skipped
            .iter()
            .chain(problems.difference(&self.problems))
            .for_each(|line| (self.say)(line));
        self.problems = problems;
    }
}
