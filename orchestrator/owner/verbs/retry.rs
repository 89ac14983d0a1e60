//! `retry`: sending a failed letter again, as a new request.

use anyhow::{Result, anyhow, bail};
use serde_json::json;

use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::live::nudge;
use crate::mailbox::{self, Abroad, Filed, Inbox, Letter, Thread};
use crate::outside::Mark;
use crate::owner::verb::{Context, Rules, Syntax, Verb};
use crate::owner::{Caller, Outcome};
use crate::problem::Misuse;
use crate::report::find::{self, Target};
use crate::schedule::projects;
use crate::team::Team;

pub(super) const RETRY: Syntax = Syntax {
    names: &["retry"],
    help: "[ID] sends your last request again if it failed, or that one",
    verb: |command, _| Ok(Box::new(Retry { id: command.id()? })),
};

pub struct Retry {
    pub id: String,
}

impl Verb for Retry {
    fn rules(&self) -> Rules {
        Rules::STRICT.open_to_models()
    }

    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let home = &team.home;
        let (inbox, failed) = failed_letter(team, &self.id)?;
        // The file is read afresh, since the owner may have mended it.
        let letter = inbox
            .gather(team, failed.path.as_std_path())
            .or_else(|cause| as_it_was_taken(home, &inbox, &failed).ok_or(cause))
            .map_err(|cause| anyhow!("{} can't be sent: {cause}", failed.path))?;
        let thread = Thread::read(home, find::thread_of(home, &failed))?;
        let body = thread.whole_request(&letter.body);
        let retries = History::exists(home, failed.id).then_some(failed.id);
        let letter = Letter {
            body,
            retries,
            ..letter
        }
        .marked(Mark::merged(thread.marks()).as_ref());
        let id = retry_id(home, &failed)?;
        let letter = letter.stamped(id);
        let path = match letter.project() {
            Some(project) => home
                .root()
                .join(projects::retry(team, project, failed.id, id, &letter)?),
            None => mailbox::deliver(home, id, &letter)?,
        };
        inbox.archive(failed.path.as_std_path())?;
        nudge(home, Some(id));

        let text = match caller {
            Caller::CommandLine => {
                format!("It is in the inbox of {} for the next tick.", inbox.name)
            }
            _ => format!("Sent to {} again, as {id}.", inbox.name),
        };
        let json = json!({"id": id, "path": home.relative(&path), "retries": failed.id});
        Ok(Outcome::new(json, text).continuing(id))
    }
}

/// The letter with the copies that its run made, for when the files that it names have gone.
fn as_it_was_taken(home: &Home, inbox: &Inbox, failed: &Filed) -> Option<Letter> {
    let now = inbox.read(failed.path.as_std_path()).ok()?;
    let history = History::read(home, failed.id).ok()??;
    let taken = history.state.start.letter()?;
    (taken.fingerprint() == now.fingerprint()).then(|| taken.clone())
}

/// A journal's times stay as they are when git brings a file back. A refused letter has no journal.
fn retry_id(home: &Home, failed: &Filed) -> Result<Id> {
    if let Ok(Some(history)) = History::read(home, failed.id)
        && let Some(id) = history.retry_id()
    {
        return Ok(id);
    }
    let refused_at = failed.path.metadata()?.modified()?.into();
    Ok(failed.id.child(refused_at, "retry"))
}

/// The failed letter that was named, or else the only one in the thread that was.
fn failed_letter(team: &Team, typed: &str) -> Result<(Inbox, Filed)> {
    let home = &team.home;
    let target = Target::find(home, typed)?;
    let mut failed = target.failed_letters(home)?;
    if failed.is_empty() {
        failed = find::failed_in(home, target.thread)?;
    }
    if failed.len() > 1 {
        let ids = failed.iter().map(|(_, letter)| letter.id);
        bail!(find::ambiguous(typed, "has several failed letters", ids));
    }
    if let Some(only) = failed.pop() {
        return Ok(only);
    }
    if let Some(abroad) = Abroad::read(home, target.thread)? {
        team.must_be_here(&abroad.request.to)?;
    }
    bail!(Misuse(format!(
        "`{typed}` has no failed letter; `orchestrator status` lists those that can be sent again"
    )))
}
