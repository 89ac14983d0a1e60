//! What a lane's thread does with one item. A letter is left, refused, recognised as a duplicate,
//! handed to the run that waits for it, or run. A claimed letter's run is taken up again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::identity::Identity;
use super::item::{Item, Lane, Role, Source, State};
use super::recovery;
use super::task::{Leftovers, Task};
use crate::id::Id;
use crate::journal::{History, Journal, Start, Taken, Wait};
use crate::live::{Finished, News};
use crate::mailbox::parse::WRITER_HAS;
use crate::mailbox::{self, Filed, Letter, Pending, Unreadable};
use crate::run::{self, Engine, Env, Rest, Run};
use crate::schedule::{Fired, projects};
use crate::stop::Stopped;
use crate::{clock, problem};

/// How long after writing a file git may take to note that in its index.
const GIT_HAS: Duration = Duration::from_secs(30);

/// A task under way.
struct ActiveTask<'a> {
    task: &'a Task,
    env: Env<'a>,
    /// The claimed letter that it has got to.
    claim: Option<Filed>,
    /// Why it has stopped, if the work is not done.
    state: Option<State>,
}

/// Whatever goes wrong with one file, even a bug of ours, stops only that file.
pub fn perform(task: &Task, engine: &Engine) -> Leftovers {
    let mut env = Env::new(engine, &task.agent, &task.stop);
    env.is_talk = task.lane == Lane::Talk;
    let mut active = ActiveTask {
        task,
        env,
        claim: None,
        state: None,
    };
    let done = catch_unwind(AssertUnwindSafe(|| active.begin())).unwrap_or_else(|_| {
        let file = task.source.path().display();
        Err(anyhow!(
            "orchestrator crashed on {file}; this is a bug, and worth reporting"
        ))
    });
    let mut leftovers = Leftovers::default();
    if let Err(error) = done {
        leftovers.is_disk_full = problem::is_disk_full(&error);
        let wait = if error.is::<Stopped>() {
            Wait::NextTick
        } else {
            Wait::Repair(problem::explain(&error))
        };
        active.announce(&wait);
        active.state = Some(State::Waiting(wait));
    }
    leftovers.claim = active.claim.clone();
    if let Some(claim) = active.claim.filter(|claim| claim.path.exists()) {
        let mut run = Item::of_claim(&active.env.team, &task.inbox, claim);
        run.state = active.state.clone().unwrap_or(run.state);
        leftovers.run = Some(run);
    }
    if let Source::Pending(file) = &task.source
        && file.is_unchanged()
    {
        leftovers.letter = active.state;
    }
    leftovers
}

impl<'a> ActiveTask<'a> {
    fn begin(&mut self) -> Result<()> {
        self.task.stop.check()?;
        match &self.task.source {
            Source::Pending(file) => self.take(file),
            Source::Claimed(claim) => self.take_up(claim),
        }
    }

    /// Deals with a letter in the inbox.
    fn take(&mut self, file: &Pending) -> Result<()> {
        self.env.refresh()?;
        let letter = match self.read(&file.path) {
            Ok(letter) => letter,
            Err(Unreadable::Gone) => return Ok(()),
            Err(Unreadable::Io(error)) => {
                return Err(error).with_context(|| format!("can't read {}", file.path.display()));
            }
            Err(Unreadable::Unfinished(cause)) if clock::age_of(file.modified) < WRITER_HAS => {
                let warning = format!(
                    "{} stays for now, as it may still be being written: {cause}",
                    file.name()
                );
                self.publish(News::Warning(warning));
                self.state = Some(State::Unfinished);
                return Ok(());
            }
            Err(Unreadable::Unfinished(_) | Unreadable::Refused(_)) => {
                return self.claim_and_admit(file);
            }
        };
        if let Role::Result {
            addressee,
            may_be_read,
        } = self.task.role
        {
            if let Some(run) = addressee
                && self.pass_on(file, &letter, run)?
            {
                return Ok(());
            }
            if !may_be_read && self.task.lane != Lane::Cancel {
                self.state = Some(State::Unawaited);
                return Ok(());
            }
        }
        if self.task.lane == Lane::Cancel {
            return self.claim_and_admit(file);
        }
        if let Some(pause) = self.env.pause()? {
            return self.hold(pause);
        }
        if letter.id.is_none() {
            return self.take_without_id(file, &letter);
        }
        match Identity::of(self.env.home(), &letter, Id::fresh())? {
            Identity::New(id) => self.start_unless_held(file, id, &letter),
            Identity::DuplicateOf(_) => self.claim_and_admit(file),
        }
    }

    /// A letter without an id is new, unless git has put it back.
    fn take_without_id(&mut self, file: &Pending, letter: &Letter) -> Result<()> {
        // A lock that outlasts this was left by a git that died.
        while clock::age_of(file.modified) < GIT_HAS && mailbox::is_git_at_work(&file.path) {
            self.task.stop.sleep(Duration::from_millis(100))?;
        }
        match mailbox::id_in_git(&file.path) {
            Some(id) if History::read(self.env.home(), id)?.is_some() => {
                self.tell_of_return(file, id)?;
                self.archive_duplicate(&file.path, &file.name(), id)
            }
            id => self.start_unless_held(file, id.unwrap_or_else(Id::fresh), letter),
        }
    }

    /// Once git has looked at a new copy of a file that it knows, nothing shows who wrote that.
    fn tell_of_return(&self, file: &Pending, run: Id) -> Result<()> {
        let notice = format!(
            "{} in the inbox of {} is a request that git has kept, and it was taken before as \
             {run}. So it was archived, and did not run again. If you meant it to, drop it under \
             another name.",
            file.name(),
            self.task.inbox.name
        );
        let subject = format!("return of {run} at {:?}", file.modified);
        self.env.alert(&subject, None, &notice)
    }

    /// A letter whose first call could not be made stays in the inbox.
    fn start_unless_held(&mut self, file: &Pending, id: Id, letter: &Letter) -> Result<()> {
        let start = self.start(&self.task.inbox.claim_for(file, id), letter)?;
        // A skill that measures first seldom needs a model at all.
        let may_be_free = start.flaw.is_some()
            || start.joined().is_some()
            || start.brief.skill_run().is_some_and(|skill| skill.measures);
        if !may_be_free && let Some(hold) = self.env.hold_on(id, &start)? {
            return self.hold(hold);
        }
        let Some(claim) = self.claim(file, id)? else {
            return Ok(());
        };
        // The file may have been replaced between the reading and the claim.
        if !self
            .read(claim.path.as_std_path())
            .is_ok_and(|claimed| claimed == *letter)
        {
            return self.admit(&claim);
        }
        self.run_from_start(&claim, id, start)
    }

    /// Goes on with a letter that was claimed earlier.
    fn take_up(&mut self, claim: &Filed) -> Result<()> {
        self.claim = Some(claim.clone());
        self.env.refresh()?;
        // Only this letter's own journal is ours to open for writing.
        let history = History::read(self.env.home(), claim.id)?;
        let is_own = |history: &History| history.state.start.is_on(&self.task.inbox.name, claim);
        let Some(history) = history.filter(is_own) else {
            return self.admit(claim);
        };
        if history.state.ending().is_some() {
            recovery::close_questions(self.env.home(), &history)?;
        }
        let mut run = self.resume(claim.id)?;
        for (letter, overdue) in &self.task.overdue {
            run.pass_deadline(*letter, *overdue)?;
        }
        self.drive(claim, run)
    }

    /// Hands a result to the run that waits for it, or that has it already. Returns false if the
    /// run wants nothing of it.
    fn pass_on(&mut self, file: &Pending, result: &Letter, run: Id) -> Result<bool> {
        let inbox = &self.task.inbox;
        let Some(History { state, .. }) = History::read(self.env.home(), run)? else {
            return Ok(false);
        };
        let Some(name) = state
            .start
            .file()
            .filter(|_| state.start.agent == inbox.name)
        else {
            return Ok(false);
        };
        let request = result.in_reply_to.as_ref().and_then(|id| id.parse().ok());
        let awaited = state
            .handoffs()
            .find(|(_, handoff)| Some(handoff.letter) == request && handoff.to == result.from);
        if let Some((call, _)) = awaited {
            let claim = inbox.claimed(run, name);
            self.claim = Some(claim.clone());
            let mut run = self.resume(run)?;
            run.receive(call, result)?;
            inbox.archive(&file.path)?;
            self.drive(&claim, run)?;
        } else if state.results.contains(&result.fingerprint()) {
            // A crash came before the result was archived, and perhaps before the journal's sync.
            self.journal(run)?.sync()?;
            inbox.archive(&file.path)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A letter is judged for good only once it is claimed, since no writer can replace it then.
    fn claim_and_admit(&mut self, file: &Pending) -> Result<()> {
        match self.claim(file, Id::fresh())? {
            Some(claim) => self.admit(&claim),
            None => Ok(()),
        }
    }

    /// Starts the run on a claimed letter, unless that is refused or is a duplicate.
    fn admit(&mut self, claim: &Filed) -> Result<()> {
        let letter = match self.read(claim.path.as_std_path()) {
            Ok(letter) => letter,
            Err(Unreadable::Gone) => return Ok(()),
            Err(Unreadable::Io(error)) => {
                return Err(error).with_context(|| format!("can't read {}", claim.path));
            }
            Err(Unreadable::Unfinished(cause) | Unreadable::Refused(cause)) => {
                return self.refuse(claim, cause);
            }
        };
        match Identity::of(self.env.home(), &letter, claim.id)? {
            Identity::New(id) => {
                let start = self.start(&self.task.inbox.renamed(claim, id), &letter)?;
                self.run_from_start(claim, id, start)
            }
            Identity::DuplicateOf(of) => {
                self.archive_duplicate(claim.path.as_std_path(), claim.name(), of)
            }
        }
    }

    fn archive_duplicate(&self, path: &Path, name: &str, of: Id) -> Result<()> {
        recovery::claim_again(self.env.home(), of)?;
        self.task.inbox.archive(path)?;
        let file = name.into();
        self.publish(News::Duplicate { file, of });
        Ok(())
    }

    /// How the run would start, on a letter that is to be filed as this claim.
    fn start(&self, claim: &Filed, letter: &Letter) -> Result<Start> {
        self.task.grip.lock().thread = Some(letter.thread_as(claim.id));
        if self.task.lane != Lane::Cancel {
            self.env.refresh_tools()?;
        }
        run::start(
            &self.env.team,
            self.env.agent,
            claim.id,
            claim.name(),
            letter,
        )
    }

    fn run_from_start(&mut self, claim: &Filed, id: Id, start: Start) -> Result<()> {
        let has_runtimes_id = start
            .letter()
            .is_some_and(|letter| letter.stamp() == Some(id));
        self.task.grip.lock().runs.push(id);
        let claim = self.task.inbox.confirm(claim, id)?;
        self.claim = Some(claim.clone());
        match Run::begin(self.env.clone(), id, start) {
            // A copy in another inbox got there first, so this one goes by its content.
            Err(error) if error.is::<Taken>() && has_runtimes_id => self.admit(&claim),
            begun => self.drive(&claim, begun?),
        }
    }

    /// Works on a run, and files its letter if it ends.
    fn drive(&mut self, claim: &Filed, mut run: Run<'a>) -> Result<()> {
        let had_ended = run.state().ending().is_some();
        let ending = match run.drive()? {
            Rest::Waiting(wait) => {
                self.env.report(&wait)?;
                self.state = Some(State::Waiting(wait));
                return Ok(());
            }
            Rest::Finished(ending) => ending,
        };
        // A trial that fails is a finding, and a letter that has joined a run is retried with that.
        let start = &run.state().start;
        let filed = if ending.is_failure() && !start.is_trial() && start.joined().is_none() {
            self.task.inbox.set_aside(claim)
        } else {
            self.task.inbox.archive(claim.path.as_std_path())
        };
        if !had_ended && let Some(letter) = Finished::of(run.state()) {
            self.publish(News::Finished {
                letter: letter.into(),
                is_failure: ending.is_failure(),
            });
        }
        filed?;
        if let Some(project) = run.state().start.purpose.project() {
            // The next firing tries again, and says what is wrong.
            if let Err(error) = projects::advance(&self.env.team, project, &mut Fired::default()) {
                tracing::debug!("the project `{project}` can't go on yet: {error:#}");
            }
        }
        Ok(())
    }

    fn refuse(&mut self, claim: &Filed, cause: String) -> Result<()> {
        let inbox = &self.task.inbox;
        let claim = inbox.confirm(claim, claim.id)?;
        self.claim = Some(claim.clone());
        let notice = inbox.refusal(&claim, &cause);
        self.publish(News::Refused {
            file: claim.name().into(),
            cause,
        });
        self.env
            .alert(&format!("refusal of {}", claim.id), None, &notice)?;
        inbox.set_aside(&claim)?;
        Ok(())
    }

    /// Leaves a letter in the inbox.
    fn hold(&mut self, wait: Wait) -> Result<()> {
        self.env.report(&wait)?;
        self.announce(&wait);
        self.state = Some(State::Waiting(wait));
        Ok(())
    }

    fn claim(&mut self, file: &Pending, id: Id) -> Result<Option<Filed>> {
        self.task.grip.lock().runs.push(id);
        self.claim = self.task.inbox.claim(file, id)?;
        Ok(self.claim.clone())
    }

    fn resume(&self, run: Id) -> Result<Run<'a>> {
        Run::resume(self.env.clone(), self.journal(run)?)
    }

    fn journal(&self, run: Id) -> Result<Journal<'a>> {
        Journal::resume(self.env.home(), run)?
            .with_context(|| format!("the journal of the run {run} has gone"))
    }

    fn read(&self, path: &Path) -> Result<Letter, Unreadable> {
        self.task.inbox.gather(&self.env.team, path)
    }

    fn announce(&self, wait: &Wait) {
        if wait.is_hold() {
            self.publish(News::Held(wait.clone()));
        }
    }

    fn publish(&self, news: News) {
        let thread = self.task.grip.lock().thread;
        self.env.publish(thread, news);
    }
}
