//! `cancel`: stopping a thread, or dismissing a failed letter.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::live::nudge;
use crate::mailbox::{Abroad, Inbox, Letter, Reminder, Thread};
use crate::owner::verb::{AnyVerb, Context, Rules, Syntax, Verb};
use crate::owner::{Chat, Command, Outcome};
use crate::report::find::{self, Target};
use crate::stop::Stop;
use crate::team::{Agent, Team};
use crate::text::{count, gist};
use crate::{steering, worker};

pub(super) const STOP: Syntax = Syntax {
    names: &["stop", "cancel"],
    help: "[ID] cancels what you have asked for here, or that thread",
    verb: |command, chat| Ok(parse(command, chat)),
};

/// What cancelling one thread did.
struct Cancelled {
    /// Whether any of its letters was still without a result.
    was_open: bool,
    stopped: usize,
    dismissed: usize,
    reminders: usize,
    problems: Vec<String>,
}

pub struct Cancel {
    pub id: String,
}

impl Verb for Cancel {
    fn rules(&self) -> Rules {
        Rules::STRICT.open_to_models().concerning_other_hosts()
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let home = &team.home;
        let target = Target::find(home, &self.id)?;
        let thread = target.thread;

        // The rest of a thread may have gone on without a letter that failed further down.
        if let [(inbox, letter)] = target.failed_letters(home)?.as_slice()
            && letter.id != thread
        {
            inbox.archive(letter.path.as_std_path())?;
            nudge(home, Some(thread));
            return Ok(Outcome::new(
                json!({"thread": thread, "stopped": 0, "dismissed": 1}),
                format!(
                    "The failed letter is dismissed. To stop its whole thread, run `orchestrator \
                     cancel {thread}`."
                ),
            ));
        }

        let cancelled = cancel_thread(team, thread)?;
        let text = cancelled.in_words(home, thread);
        let Cancelled {
            stopped,
            dismissed,
            problems,
            ..
        } = cancelled;
        let json = json!({"thread": thread, "stopped": stopped, "dismissed": dismissed});
        Ok(Outcome {
            problems,
            ..Outcome::new(json, text)
        })
    }
}

/// Cancels each request of a chat that has no result yet.
struct CancelOpen<'a> {
    chat: &'a Chat<'a>,
    named: Option<&'a Agent>,
}

impl Verb for CancelOpen<'_> {
    fn rules(&self) -> Rules {
        Rules::STRICT.open_to_models().concerning_other_hosts()
    }

    fn run(&self, _: Context<'_>) -> Result<Outcome> {
        let Self { chat, named } = *self;
        let mut outcome = Outcome::default();
        let mut lines = Vec::new();
        for (thread, request) in open_requests(chat, named)? {
            let cancelled = cancel_thread(chat.team, thread)?;
            lines.push(format!(
                "Cancelled: {}, on “{}”.",
                request.to,
                gist(&request.body, 60)
            ));
            lines.extend(cancelled.reminders_in_words());
            outcome.problems.extend(cancelled.problems);
        }
        outcome.text = if lines.is_empty() {
            let with = named.map_or(String::new(), |agent| format!(" with {}", agent.name));
            format!(
                "Nothing is under way{with} in this conversation. To stop other work, use \
                 `orchestrator cancel ID`, with an id from `orchestrator status`."
            )
        } else {
            lines.join("\n")
        };
        Ok(outcome)
    }
}

/// Reads the words after `/stop`. Unless they are an id, it means the chat's own open requests.
fn parse<'a>(command: &Command<'a>, chat: &'a Chat<'a>) -> AnyVerb<'a> {
    let argument = command.argument();
    let agent = chat.team.find(argument.trim_start_matches('@')).ok();
    if argument.is_empty() || agent.is_some() {
        let named = agent.or(command.named);
        Box::new(CancelOpen { chat, named })
    } else {
        let id = argument.into();
        Box::new(Cancel { id })
    }
}

/// Does this host's part of a cancel that the owner gave on another.
pub fn follow_cancel(home: &Home, thread: Id) -> Result<()> {
    dismiss(home, thread)?;
    Reminder::cancel_all_of(home, thread).map(drop)
}

/// Archives a thread's failed letters, and returns how many there were.
fn dismiss(home: &Home, thread: Id) -> Result<usize> {
    let failed = find::failed_in(home, thread)?;
    for (inbox, letter) in &failed {
        inbox.archive(letter.path.as_std_path())?;
    }
    Ok(failed.len())
}

fn cancel_thread(team: &Arc<Team>, thread: Id) -> Result<Cancelled> {
    let home = &team.home;
    let log = Thread::read(home, thread)?;
    let letters = [thread]
        .into_iter()
        .chain(log.letters())
        .chain(log.arrivals.iter().copied());
    let open: Vec<_> = letters
        .filter(|letter| !History::has_ended(home, *letter))
        .collect();
    let reminders = steering::cancel(team, thread)?;
    let have_ended = || open.iter().all(|letter| History::has_ended(home, *letter));
    let summary = worker::wind_down(team, &Stop::on_signals()?, thread, &have_ended);
    Ok(Cancelled {
        was_open: !open.is_empty(),
        stopped: open
            .into_iter()
            .filter(|letter| History::has_ended(home, *letter))
            .count(),
        dismissed: dismiss(home, thread)?,
        reminders,
        problems: summary.held.into_iter().collect(),
    })
}

pub(super) fn open_requests<'a>(
    chat: &Chat<'a>,
    named: Option<&'a Agent>,
) -> Result<BTreeMap<Id, Letter>> {
    let home = &chat.team.home;
    let sent_abroad = Abroad::unanswered(home)?;
    let mut open = BTreeMap::new();
    for agent in chat.agents(named) {
        let mut letters = Inbox::of(home, &agent.name).in_hand(|_| true)?;
        for (id, _) in sent_abroad.iter().filter(|(_, to)| *to == agent.name) {
            if let Some(abroad) = Abroad::read(home, *id)? {
                letters.push((*id, abroad.request));
            }
        }
        for (id, letter) in letters {
            let thread = letter.thread_as(id);
            if chat.has_asked(&letter)
                && !History::has_ended(home, id)
                && !Thread::read(home, thread)?.cancelled
                && Thread::joined_by(home, thread)?.is_none()
            {
                open.insert(thread, letter);
            }
        }
    }
    Ok(open)
}

impl Cancelled {
    fn in_words(&self, home: &Home, thread: Id) -> String {
        if !self.was_open && self.dismissed == 0 {
            return format!(
                "Thread {thread} had ended already. `orchestrator status` shows what is running."
            );
        }
        let mut deeds = Vec::new();
        if self.stopped > 0 {
            deeds.push(format!("{} stopped", count(self.stopped, "run")));
        }
        if self.dismissed > 0 {
            deeds.push(format!(
                "{} dismissed",
                count(self.dismissed, "failed letter")
            ));
        }
        let mut sentences = vec![if deeds.is_empty() {
            format!("Thread {thread} is cancelled.")
        } else {
            format!("Thread {thread} is cancelled: {}.", deeds.join(", "))
        }];
        sentences.extend(self.reminders_in_words());
        if !self.problems.is_empty() {
            sentences.push("Its work has not stopped yet.".into());
        } else if is_running(home, thread) {
            sentences.push("A run that another process has is stopping.".into());
        }
        sentences.join(" ")
    }

    fn reminders_in_words(&self) -> Option<String> {
        let reminders = count(self.reminders, "reminder");
        (self.reminders > 0).then(|| format!("So is what it had set for later: {reminders}."))
    }
}

fn is_running(home: &Home, run: Id) -> bool {
    matches!(History::read(home, run), Ok(Some(history)) if history.state.ending().is_none())
}
