//! Waiting for the answer to one request.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use super::follow::{Follower, Showing};
use super::out::Out;
use super::tick;
use crate::id::Id;
use crate::journal::{Asked, Ending, History, Wait};
use crate::live::{Business, Finished, News, Presence, Role};
use crate::mailbox::{Abroad, Inbox, Thread, changes_in_words};
use crate::name::Name;
use crate::problem::Held;
use crate::report::links::{BridgeStatus, LinkState};
use crate::report::standing::{Look, Standing};
use crate::stop::Stop;
use crate::team::{LatestTeam, Team};
use crate::worker::{self, Summary, Update};
use crate::{asks, clock};

/// A thread that is neither held nor done waits for another host, which is asked this often.
const LOOK_AGAIN: Duration = Duration::from_millis(300);
/// How often a worker that sends nothing is asked whether it is awake.
const BETWEEN_PINGS: Duration = Duration::from_secs(2);
/// A hold is believed only once the worker has had this long to take the request on.
const TIME_TO_ACCEPT: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub finished: Finished,
    pub body: String,
    /// A skill had nothing to tell.
    #[serde(skip)]
    pub is_silent: bool,
    /// So many bytes of the body have been printed already, as the model wrote them.
    #[serde(skip)]
    shown: usize,
}

struct Waiter<'a> {
    team: &'a Arc<Team>,
    latest: Arc<LatestTeam>,
    stop: &'a Stop,
    agent: &'a Name,
    request: Id,
    out: Out,
    follower: Follower<'a>,
    /// When the worker was last known to be awake, unless it has been reported as silent.
    worker_heard: Option<Instant>,
}

/// Works this one thread, or watches the worker do so, until its first letter is answered. It is an
/// error if the request is held.
pub fn answer(
    team: &Arc<Team>,
    stop: &Stop,
    agent: &Name,
    request: Id,
    out: Out,
) -> Result<Answer> {
    answer_showing(team, stop, agent, request, Showing::Everything, out)
}

pub fn answer_showing(
    team: &Arc<Team>,
    stop: &Stop,
    agent: &Name,
    request: Id,
    showing: Showing,
    out: Out,
) -> Result<Answer> {
    let mut waiter = Waiter {
        team,
        latest: LatestTeam::new(Arc::clone(team)),
        stop,
        agent,
        request,
        out,
        follower: Follower::new(team, request, showing, out),
        worker_heard: Some(clock::instant()),
    };
    let answer = waiter.wait();
    let shown = waiter
        .follower
        .finish(answer.as_ref().ok().map(|answer| answer.body.as_str()));
    Ok(Answer { shown, ..answer? })
}

impl Waiter<'_> {
    fn wait(&mut self) -> Result<Answer> {
        let request = self.request;
        let is_abroad = self.team.settings.remote_host_of(self.agent).is_some();
        let kept = if is_abroad {
            format!("The request {request} is kept, and its result will come to your inbox")
        } else {
            format!(
                "The request {request} is kept, and `serve` or a later `tick --all` goes on with it"
            )
        };
        if is_abroad {
            // Only on the owner's host can the result be seen.
            self.team
                .must_be_here(&Name::owner())
                .map_err(|cause| anyhow!("{cause} to wait. {kept}"))?;
        }
        loop {
            let summary = tick::across_bridge(self.team, self.stop, self.out, || self.work());
            for warning in &summary.warnings {
                self.out.aside(warning);
            }
            let progress = if is_abroad {
                self.look_abroad()?
            } else {
                self.look_here()?
            };
            match progress {
                ControlFlow::Break(answer) => return Ok(answer),
                ControlFlow::Continue(Some(hold)) => bail!(Held(format!("{hold}. {kept}"))),
                ControlFlow::Continue(None) => {}
            }
            if let Some(problem) = summary.held.first() {
                bail!("{problem}. {kept}");
            }
            if self.stop.sleep(LOOK_AGAIN).is_err() {
                bail!("stopped. {kept}. `orchestrator cancel {request}` ends it");
            }
        }
    }

    /// Returns when nothing more can be done for the thread on this host.
    fn work(&mut self) -> Summary {
        let mut summary = Summary::default();
        let mut is_worker = false;
        let business = Business::Thread(self.thread_to_work());
        let latest = Arc::clone(&self.latest);
        let attended = worker::attend(&latest, self.stop, &business, &mut |update| {
            match update {
                Update::Elected => is_worker = true,
                Update::Event(event) => {
                    let is_answered = matches!(
                        &event.news,
                        News::Finished { letter, .. } if letter.id == self.request
                    );
                    if matches!(event.news, News::Accepted { .. }) && !is_worker {
                        self.follower.catch_up();
                    }
                    self.follower.show(&event);
                    summary.note(event);
                    if is_answered {
                        return ControlFlow::Break(());
                    }
                }
                Update::Unheard(span) => return self.watch_files(span),
                Update::Lull => self.ask_after_worker(),
            }
            ControlFlow::Continue(())
        });
        if let Err(error) = attended {
            summary.note_problem(&error);
        }
        summary
    }

    /// A request that has joined a run gets no further than that run does.
    fn thread_to_work(&self) -> Id {
        let home = &self.team.home;
        let joined = Thread::joined_by(home, self.request).ok().flatten();
        let open = joined.filter(|run| !History::has_ended(home, *run));
        open.unwrap_or(self.request)
    }

    /// Follows the thread in the journals, while the worker sends no events.
    fn watch_files(&mut self, unheard_for: Duration) -> ControlFlow<()> {
        if !self.follower.catch_up() {
            return ControlFlow::Continue(());
        }
        let standing = Look::at(self.team).find(self.agent, self.request);
        let is_stuck = match standing {
            Ok(Some(Standing::Ended(_)) | None) | Err(_) => return ControlFlow::Break(()),
            Ok(Some(standing)) => standing.hold().is_some(),
        };
        if unheard_for < TIME_TO_ACCEPT {
            return ControlFlow::Continue(());
        }
        self.ask_after_worker();
        if is_stuck {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Says, once, if the worker is suspended or stuck.
    fn ask_after_worker(&mut self) {
        if self
            .worker_heard
            .is_none_or(|heard| heard.elapsed() < BETWEEN_PINGS)
        {
            return;
        }
        self.worker_heard = Some(clock::instant());
        if let Some(problem) = Presence::of(&self.team.home).problem() {
            self.out.aside(&format!("Still waiting: {problem}."));
            self.worker_heard = None;
        }
    }

    /// Gives the answer, or else what holds the request, if anything does.
    fn look_here(&self) -> Result<ControlFlow<Answer, Option<String>>> {
        let team = self.latest.last_read();
        let Some(standing) = Look::at(&team).find(self.agent, self.request)? else {
            bail!(
                "the request {} has been taken out of the inbox of {}",
                self.request,
                self.agent
            );
        };
        if let Standing::Ended(_) = standing
            && let Some(History { state, .. }) = History::read(&team.home, self.request)?
            && let Some((finished, ending)) = Finished::of(&state).zip(state.ending())
        {
            let is_silent = matches!(ending, Ending::Silent(_));
            return Ok(ControlFlow::Break(Answer {
                finished,
                body: ending.to_string(),
                is_silent,
                shown: 0,
            }));
        }
        Ok(ControlFlow::Continue(
            standing.hold().map(ToString::to_string),
        ))
    }

    /// Like [`Self::look_here`], for a run on another host. All that can be seen of it is what it
    /// asks, and its result.
    fn look_abroad(&self) -> Result<ControlFlow<Answer, Option<String>>> {
        let home = &self.team.home;
        if let Some(Abroad {
            result: Some(result),
            path,
            ..
        }) = Abroad::read(home, self.request)?
        {
            let finished = Finished::elsewhere(self.request, &result, path);
            return Ok(ControlFlow::Break(Answer {
                finished,
                body: result.body,
                is_silent: false,
                shown: 0,
            }));
        }
        if Role::Server.is_filled(home)
            && let Some(bridge) = BridgeStatus::of(self.team, true)?
            && bridge.state == LinkState::Failing
        {
            return Ok(ControlFlow::Continue(bridge.problems.into_iter().next()));
        }
        let question = asks::readable(home)?
            .find(|asked| asked.thread == self.request && asked.proposal.is_none());
        let hold = question.map(|ask| format!("{} {}", ask.agent, Wait::Owner(Asked::from(&ask))));
        Ok(ControlFlow::Continue(hold))
    }
}

impl Answer {
    /// What is still to be printed of it for a person.
    pub fn unshown_body(&self) -> &str {
        self.body[self.shown..].trim_start_matches('\n')
    }

    pub fn list_files(&self, out: Out) {
        if let Some(line) = changes_in_words(&self.finished.files, self.finished.thread) {
            out.aside(&line);
        }
        for file in &self.finished.attachments {
            out.aside(&file.line());
        }
    }

    /// Takes its result out of the inbox, for a reader who has had it already.
    pub fn archive(&self, team: &Team) -> Result<()> {
        if let Some(path) = &self.finished.result {
            let inbox = Inbox::of(&team.home, &self.finished.from);
            inbox.archive(team.home.root().join(path).as_std_path())?;
        }
        Ok(())
    }
}
