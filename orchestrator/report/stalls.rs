//! The one rule against silence: work that has stood still for too long is a problem, whatever the
//! cause. Only the owner's own pause, and a question that they have been asked, are none.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use chrono::DateTime;
use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::standing::{Look, Standing};
use crate::clock::{self, Time};
use crate::journal::{Entry, History, Wait};
use crate::live::LastTicks;
use crate::mailbox::{Filed, Inbox, Kind};
use crate::name::Name;
use crate::problem::explain;
use crate::team::Team;

/// How long work may stand when it is held by something that is known to be wrong.
pub const PATIENCE_WITH_A_FAULT: Duration = Duration::from_hours(1);
/// How long it may stand otherwise. That leaves room for a rare tick, or a very long command.
const PATIENCE: Duration = Duration::from_hours(12);

/// An agent's work that stands still for one cause.
pub struct Stall {
    /// The oldest of it.
    pub work: Work,
    /// How long it may stand.
    pub patience: Duration,
}

/// A letter or a run, however short a time it has stood.
pub struct Work {
    pub agent: Name,
    /// When it last moved. That is still to come if the clock has fallen back since.
    pub since: Time,
    pub standing: Standing,
}

/// The stalls of this host's agents, with the work whose age the clock can't tell. An inbox that
/// can't be listed is a hold on all its letters.
pub fn find(team: &Team) -> Vec<Stall> {
    let look = Look::at(team);
    let mut open: Vec<_> = team
        .residents()
        .flat_map(|agent| open_work(team, &look, &agent.name))
        .collect();
    let busy: Vec<_> = open
        .iter()
        .filter(|work| work.standing == Standing::Running && clock::since(work.since) < PATIENCE)
        .map(|work| work.agent.clone())
        .collect();
    let last_ticks = LastTicks::read(&team.home);
    for work in &mut open {
        if work.is_ready()
            && let Some(ticked) = last_ticks.of(&work.agent)
        {
            work.since = work.since.max(ticked);
        }
    }
    open.sort_by_key(|work| work.since);

    let mut stalls: Vec<Stall> = Vec::new();
    for work in open {
        let Some(patience) = work.patience(team, &busy) else {
            continue;
        };
        let stall = Stall { work, patience };
        let is_same =
            |older: &Stall| older.work.agent == stall.work.agent && older.cause() == stall.cause();
        if (stall.is_overdue() || stall.work.since > clock::now()) && !stalls.iter().any(is_same) {
            stalls.push(stall);
        }
    }
    stalls
}

/// Why the home can't be written, if it can't. A worker has no way to leave word of that.
pub fn unwritable(team: &Team) -> Option<String> {
    let home = &team.home;
    [home.state(), home.inboxes()].iter().find_map(|folder| {
        let cause = access(folder.as_std_path(), Access::WRITE_OK).err()?;
        (cause != Errno::NOENT).then(|| {
            format!(
                "no work can be done, since {folder} can't be written: {cause}. Check its disk \
                 and its owner"
            )
        })
    })
}

impl Stall {
    pub fn is_overdue(&self) -> bool {
        clock::since(self.work.since) > self.patience
    }

    /// Whether `status` names its cause from the first moment on.
    pub fn shows_anyway(&self) -> bool {
        self.work.standing == Standing::CutOff
            || self.work.standing.wait().is_some_and(Wait::is_problem)
    }

    /// The cause and the remedy, in words that don't change while it lasts.
    pub fn cause(&self) -> String {
        match &self.work.standing {
            Standing::Held(wait) | Standing::Waiting(wait) if wait.is_problem() => wait.to_string(),
            Standing::Held(wait) | Standing::Waiting(wait) => {
                format!("it {wait}, and nothing is at work on that. Run `orchestrator tick --all`")
            }
            Standing::Running => {
                "its run takes no step. Cancel it, or restart the process that has it".into()
            }
            _ => "nothing takes it up. Run `orchestrator tick --all`, or start `serve`".into(),
        }
    }
}

impl Work {
    /// Whether the next tick would take it up.
    fn is_ready(&self) -> bool {
        matches!(
            self.standing,
            Standing::Queued | Standing::CanGoOn | Standing::Waiting(Wait::NextTick)
        )
    }

    /// How long it may stand, or `None` if it has a good reason to. The `busy` agents are at work.
    fn patience(&self, team: &Team, busy: &[Name]) -> Option<Duration> {
        match self.standing.wait() {
            Some(wait) if wait.is_problem() => Some(PATIENCE_WITH_A_FAULT),
            Some(Wait::Paused(_) | Wait::Owner(_) | Wait::Joined(_)) => None,
            Some(Wait::Results(_)) => {
                let patience = team.settings.limits.handoff_wait.saturating_add(PATIENCE);
                busy.is_empty().then_some(patience)
            }
            _ if self.standing == Standing::Running => Some(PATIENCE),
            _ => (!busy.contains(&self.agent)).then_some(PATIENCE),
        }
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stood = clock::roughly(clock::since(self.work.since));
        write!(
            f,
            "work of {} has stood for {stood}: {}",
            self.work.agent,
            self.cause()
        )
    }
}

fn open_work(team: &Team, look: &Look<'_>, agent: &Name) -> Vec<Work> {
    let inbox = Inbox::of(&team.home, agent);
    let mut found = Vec::new();
    let (pending, claims) = match (inbox.pending(), inbox.active()) {
        (Ok(pending), Ok(claims)) => (pending, claims),
        (Err(error), _) | (_, Err(error)) => {
            let hold = Standing::Held(Wait::Repair(explain(&error)));
            found.push((hold, changed_at(inbox.folder.as_std_path())));
            (Vec::new(), Vec::new())
        }
    };
    // A letter that waits its turn stands still only while those before it do.
    let last_turn = changed_at(inbox.claims_folder().as_std_path());
    for file in pending {
        let standing = look.of_letter(agent, &file.path);
        let arrived = file.id().map(|id| id.time()).max(changed_at(&file.path));
        // A result is either read at a heartbeat, or stands for the run that waits for it.
        let is_result = file.is_named_as(Kind::Result);
        match standing {
            Standing::Queued if is_result => {}
            Standing::Queued => found.push((standing, arrived.max(last_turn))),
            _ => found.push((standing, arrived)),
        }
    }
    for claim in claims {
        found.push(of_claim(team, look, agent, &claim));
    }
    let work = |(standing, since): (Standing, Option<Time>)| {
        Some(Work {
            agent: agent.clone(),
            since: since?,
            standing,
        })
    };
    found.into_iter().filter_map(work).collect()
}

/// How a claimed letter stands, and since when.
fn of_claim(team: &Team, look: &Look<'_>, agent: &Name, claim: &Filed) -> (Standing, Option<Time>) {
    let path = claim.path.as_std_path();
    let Ok(Some(History { lines, state })) = History::read(&team.home, claim.id) else {
        let claimed = changed_at(path).max(Some(claim.id.time()));
        return (look.of_letter(agent, path), claimed);
    };
    // A run that has ended stays claimed while its result can't be delivered.
    let standing = match look.hold_on(&claim.path) {
        Some(hold) => Standing::Waiting(hold.clone()),
        None => look
            .of_request(&state)
            .unwrap_or_else(|_| look.of_run(&state)),
    };
    let last_step = lines
        .iter()
        .rfind(|line| !matches!(line.entry, Entry::Waiting { .. }));
    (standing, last_step.map(|line| line.at))
}

/// When a file was last written or moved. A letter that is moved into an inbox keeps its own date.
fn changed_at(path: &Path) -> Option<Time> {
    DateTime::from_timestamp(path.symlink_metadata().ok()?.ctime(), 0)
}
