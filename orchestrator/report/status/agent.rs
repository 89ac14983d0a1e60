//! What one agent has in hand.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use super::problems::{Case, Problem, Problems, Remedy};
use crate::budget::DaySummary;
use crate::clock;
use crate::id::Id;
use crate::journal::{Ending, History, State, Wait};
use crate::mailbox::{Filed, Inbox};
use crate::money::Usd;
use crate::name::Name;
use crate::report::schedule::RoutineStatus;
use crate::report::standing::{Look, Standing};
use crate::schedule::AgentRoutine;
use crate::team::{Agent, Pauses, Team};
use crate::text::{count, gist};

/// How many of an agent's failed letters are explained one by one.
const FAILURES_SHOWN: usize = 5;
/// In characters.
const SUBJECT_WIDTH: usize = 60;

#[derive(Serialize)]
pub struct AgentStatus {
    pub name: Name,
    pub pending: usize,
    pub waiting: usize,
    pub failed: usize,
    pub spent_today_usd: Usd,
    pub running: usize,
    pub runs: Vec<Running>,
    /// The age of its oldest letter that is pending or claimed.
    pub oldest_seconds: Option<u64>,
    pub waits: Vec<Waiting>,
    pub paused: bool,
    pub heartbeat: RoutineStatus,
    /// The host that it lives on, unless that is this one.
    pub host: Option<Name>,
    /// Something that `status` names holds some of its work.
    #[serde(skip)]
    pub is_held: bool,
}

#[derive(Serialize)]
pub struct Running {
    pub id: Id,
    pub thread: Id,
    /// The start of its letter.
    pub subject: String,
}

#[derive(Serialize)]
pub struct Waiting {
    pub id: Id,
    pub thread: Id,
    pub why: String,
    /// It waits for the owner or a limit, and not for a colleague.
    #[serde(skip)]
    pub is_hold: bool,
}

/// What is read once for all agents.
pub struct Survey<'a> {
    pub team: &'a Team,
    pub look: Look<'a>,
    pub pauses: Pauses,
    /// The unanswered requests that went to other hosts, each with its agent.
    pub abroad: Vec<(Id, Name)>,
    /// Today's ledger.
    pub ledger: DaySummary,
}

impl Survey<'_> {
    pub fn agent(&self, agent: &Agent, problems: &mut Problems) -> AgentStatus {
        let name = &agent.name;
        let mut status = AgentStatus {
            name: name.clone(),
            pending: 0,
            waiting: 0,
            failed: 0,
            spent_today_usd: self.ledger.spent_by(name),
            running: 0,
            runs: Vec::new(),
            oldest_seconds: None,
            waits: Vec::new(),
            paused: self.pauses.is_paused(name),
            heartbeat: RoutineStatus::of(AgentRoutine::heartbeat(self.team, agent), &self.pauses),
            host: self.team.settings.remote_host_of(name).cloned(),
            is_held: false,
        };
        let counted = self.count_letters(&mut status, problems);
        problems.check(counted);
        status
    }

    fn count_letters(&self, status: &mut AgentStatus, problems: &mut Problems) -> Result<()> {
        let home = &self.team.home;
        let inbox = Inbox::of(home, &status.name);
        let pending = inbox.pending()?;
        let active = inbox.active()?;
        let failed = inbox.failed()?;

        if let Some(oldest) = pending.first() {
            status.note_age(clock::age_of(oldest.modified));
        }
        for file in &pending {
            if let Some(path) = Utf8Path::from_path(&file.path)
                && let Some(hold) = self.look.hold_on(path)
            {
                status.note_hold(hold, None, problems);
            }
        }
        for (id, _) in self.abroad.iter().filter(|(_, to)| *to == status.name) {
            status.waits.push(Waiting {
                id: *id,
                thread: *id,
                why: "has been sent, and has no result yet".into(),
                is_hold: false,
            });
        }
        for claim in &active {
            match &status.host {
                None => self.count_claim(claim, status, problems),
                Some(host) if home.journal(claim.id).exists() => problems.add(format!(
                    "{} has moved to `{host}`, but its run {} is here. Move it back until that \
                     ends",
                    status.name, claim.id
                )),
                // The bridge has claimed this letter, and is sending it.
                Some(_) => {}
            }
        }
        explain_failures(self.team, &inbox, &failed, problems);

        status.pending += pending.len();
        status.running = status.runs.len();
        status.waiting = status.waits.len();
        status.failed = failed.len();
        status.is_held |= status.paused;
        Ok(())
    }

    fn count_claim(&self, claim: &Filed, status: &mut AgentStatus, problems: &mut Problems) {
        let mut subject = String::new();
        let (standing, thread) = match problems.check(History::read(&self.team.home, claim.id)) {
            Some(Some(History { state, .. })) => {
                status.note_age(clock::since(state.started_at));
                if let Some(letter) = state.start.letter() {
                    subject = gist(&letter.body, SUBJECT_WIDTH);
                }
                (self.look.of_run(&state), state.start.thread)
            }
            _ => (
                self.look.of_letter(&status.name, claim.path.as_std_path()),
                claim.id,
            ),
        };
        // A run that has ended stays claimed while its result can't be delivered.
        if let Some(hold) = self.look.hold_on(&claim.path).or(standing.hold()) {
            let work = Some((thread, subject.as_str())).filter(|_| !subject.is_empty());
            status.note_hold(hold, work, problems);
        }
        if standing == Standing::CutOff {
            problems.add(format!(
                "{}'s run {} was cut off. The next tick takes it up",
                status.name, claim.id
            ));
        }
        match standing.why() {
            Some(why) => status.waits.push(Waiting {
                id: claim.id,
                thread,
                why,
                is_hold: standing.hold().is_some(),
            }),
            None if standing == Standing::Running => status.runs.push(Running {
                id: claim.id,
                thread,
                subject,
            }),
            // The run has yet to begin, or has ended and has yet to be filed.
            None => status.pending += 1,
        }
    }
}

impl AgentStatus {
    pub(super) fn has_work(&self) -> bool {
        self.pending + self.running + self.waiting > 0
    }

    fn note_age(&mut self, age: Duration) {
        self.oldest_seconds = self.oldest_seconds.max(Some(age.as_secs()));
    }

    /// `work` is the thread and the subject of the run that is held, if it has begun.
    fn note_hold(&mut self, hold: &Wait, work: Option<(Id, &str)>, problems: &mut Problems) {
        self.is_held = true;
        if !hold.is_problem() {
            return;
        }
        let case = Case {
            subject: match work {
                Some((_, subject)) => format!("{} is held on “{subject}”", self.name),
                None => format!("Letters to {} are held", self.name),
            },
            thread: work.map(|(thread, _)| thread),
            cause: Remedy::cause_of(hold),
            remedy: Remedy::of(hold),
        };
        problems.add(Problem {
            text: hold.to_string(),
            case: Some(case),
        });
    }
}

fn explain_failures(team: &Team, inbox: &Inbox, failed: &[Filed], problems: &mut Problems) {
    for letter in failed.iter().rev().take(FAILURES_SHOWN) {
        problems.add(failure(team, inbox, letter));
    }
    if failed.len() > FAILURES_SHOWN {
        let folder = team.home.relative(&inbox.folder);
        let rest = count(failed.len() - FAILURES_SHOWN, "failed letter");
        problems.add(format!(
            "{} has {rest} more in {folder}/.failed/",
            inbox.name
        ));
    }
}

fn failure(team: &Team, inbox: &Inbox, filed: &Filed) -> Problem {
    let id = filed.id;
    let run = History::read(&team.home, id)
        .ok()
        .flatten()
        .map(|history| history.state);
    let letter = inbox.read(filed.path.as_std_path());
    let what = match (run.as_ref().and_then(State::ending), &letter) {
        (Some(Ending::Failed { cause, .. }), _) => format!("failed: {cause}"),
        (_, Ok(_)) => "was set aside, and can be read now".into(),
        (_, Err(cause)) => format!("was refused: {cause}"),
    };
    let subject = letter.map_or(filed.name().to_owned(), |letter| letter.subject());
    let path = team.home.relative(&filed.path);
    Problem {
        text: format!(
            "{path} {what}. `orchestrator retry {id}` sends it again, and `cancel` dismisses it"
        ),
        case: Some(Case {
            subject: format!("{} has not done “{subject}”", inbox.name),
            thread: run.map(|run| run.start.thread),
            cause: format!("it {what}"),
            remedy: Some(Remedy::Retry(id)),
        }),
    }
}
