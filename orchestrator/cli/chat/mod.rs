//! `chat`: a conversation in the terminal. A line becomes a letter, unless it is a command.

mod typing;

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use typing::Typed;

use super::out::{Out, section};
use super::wait::Answer;
use super::{Exit, control, wait};
use crate::asks::{self, Ask};
use crate::clock;
use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{Status, Thread};
use crate::name::Name;
use crate::owner::{self, Chat, Command, Partners, Shown};
use crate::problem::{Misuse, explain};
use crate::report::exchange::Exchange;
use crate::stop::Stop;
use crate::team::Team;

const PREFIX: char = '/';
const HOW_TO_LEAVE: &str = "/quit or Ctrl-D leaves.";

struct Terminal {
    home: Home,
    agent: Name,
    conversation: String,
    stop: Stop,
    /// The requests whose answers are to be waited for, in order.
    queue: VecDeque<Request>,
    /// The threads that have been waited for.
    threads: Vec<Id>,
    /// The requests that came to a stop without an answer.
    held: Vec<Request>,
    /// The approval that the owner was last shown.
    shown: Option<Ask>,
    /// When that first appeared.
    shown_at: Instant,
    has_failed: bool,
    /// The owner has asked to leave, once the answers on their way have come.
    is_leaving: bool,
    out: Out,
}

#[derive(Clone)]
struct Request {
    team: Arc<Team>,
    agent: Name,
    id: Id,
}

pub fn run(team: Team, typed: &str, conversation: String, out: Out) -> Result<Exit> {
    if out.is_json() {
        bail!(Misuse(
            "`chat` is for people. A script can use `send --wait --conversation NAME`".into()
        ));
    }
    let agent = team.find(typed).map_err(Misuse)?.name.clone();
    let mut editor = DefaultEditor::new()?;
    out.aside(&format!(
        "Talking to {agent}. /help lists the commands, and {HOW_TO_LEAVE}"
    ));
    let mut terminal = Terminal {
        home: team.home,
        agent,
        conversation,
        stop: Stop::on_signals()?,
        queue: VecDeque::new(),
        threads: Vec::new(),
        held: Vec::new(),
        shown: None,
        shown_at: clock::instant(),
        has_failed: false,
        is_leaving: false,
        out: out.reserved(),
    };
    while !terminal.stop.is_asked() && !terminal.is_leaving {
        let line = match editor.readline("> ") {
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => break,
            line => line?,
        };
        editor.add_history_entry(&line)?;
        terminal.queue_what_went_on_elsewhere();
        terminal.take(&line);
        terminal.show_answers();
    }
    Ok(Exit::success_if(!terminal.has_failed))
}

impl Terminal {
    /// Obeys a command, or sends a letter. It waits for no answer.
    fn take(&mut self, line: &str) {
        let line = line.trim();
        match line.to_lowercase().as_str() {
            "" => {}
            "/quit" | "/exit" => self.is_leaving = true,
            _ => {
                let handled = self.handle(line);
                self.report_error(handled);
            }
        }
    }

    fn show_answers(&mut self) {
        while !self.stop.is_asked()
            && let Some(request) = self.queue.pop_front()
        {
            let shown = self.show_answer(request);
            self.report_error(shown);
        }
    }

    fn report_error(&mut self, done: Result<()>) {
        if let Err(error) = done {
            self.has_failed = true;
            self.out
                .error(&owner::in_chat_form(&explain(&error), PREFIX));
        }
    }

    /// The owner may have approved a call, or lifted a hold, somewhere else.
    fn queue_what_went_on_elsewhere(&mut self) {
        let has_ended = |request: &mut Request| {
            let history = History::read(&self.home, request.id);
            matches!(history, Ok(Some(history)) if history.state.ending().is_some())
        };
        self.queue.extend(self.held.extract_if(.., has_ended));
    }

    fn enqueue(&mut self, team: &Arc<Team>, agent: &Name, id: Id) {
        if self.queue.iter().all(|request| request.id != id) {
            self.queue.push_back(Request {
                team: Arc::clone(team),
                agent: agent.clone(),
                id,
            });
        }
    }

    fn handle(&mut self, line: &str) -> Result<()> {
        let team = Arc::new(self.open_team(line)?);
        let agent = team.find(self.agent.as_str()).map_err(Misuse)?;
        let chat = Chat {
            team: &team,
            inbox: Name::owner(),
            conversation: self.conversation.clone(),
            agent,
            partners: Partners::OneAgent,
            prefix: PREFIX,
            introduction: format!("What you write here goes to {}. {HOW_TO_LEAVE}", agent.name),
            shown: self.shown_approval().into_iter().collect(),
            message: Id::fresh(),
        };
        match Command::parse(&team, line) {
            Some(command) => self.obey(&chat, &command),
            None => {
                let request = chat.ask(agent, line)?;
                self.enqueue(&team, &agent.name, request);
                Ok(())
            }
        }
    }

    fn shown_approval(&self) -> Option<Shown> {
        let approval = self.shown.as_ref()?.id;
        // A script's answers were written beforehand, so no wait would make them better informed.
        let age = if typing::is_by_a_person() {
            self.shown_at.elapsed()
        } else {
            Duration::MAX
        };
        Some(Shown { approval, age })
    }

    /// The team is opened for each line, since the settings may have been edited meanwhile.
    fn open_team(&self, line: &str) -> Result<Team> {
        Team::open(self.home.clone()).or_else(|error| {
            let team = Team::open_despite_settings(self.home.clone())?;
            match Command::parse(&team, line).and_then(|command| command.name()) {
                Some("status" | "cost" | "pause") => Ok(team),
                _ => Err(error),
            }
        })
    }

    fn obey<'a>(&mut self, chat: &'a Chat<'a>, command: &'a Command<'a>) -> Result<()> {
        let mut outcome = command.obey(chat)?;
        let Some(name) = command.name() else {
            self.out.aside(&outcome.text);
            return Ok(());
        };
        self.out.report(&outcome.json, |_| outcome.text.clone())?;
        self.has_failed |= !outcome.problems.is_empty();
        match name {
            "stop" => {
                self.held.retain(|held| !is_cancelled(&self.home, held.id));
                control::tell_other_hosts(chat.team, self.out)?;
            }
            "resume" => outcome.threads = self.held.iter().map(|held| held.id).collect(),
            _ => {}
        }
        // The answer to a request of this conversation belongs here, whatever set it going.
        for thread in outcome.threads {
            if let Some(exchange) = Exchange::of(chat.team, thread)?
                && chat.has_asked(&exchange.letter)
            {
                self.enqueue(chat.team, &exchange.letter.to, thread);
            }
        }
        if self.queue.is_empty()
            && let Some(shown) = &self.shown
            && !self.home.approval(shown.id).exists()
        {
            self.show_approval()?;
        }
        Ok(())
    }

    /// Shows the answer to a request, or the approval that it waits for.
    fn show_answer(&mut self, request: Request) -> Result<()> {
        self.threads.push(request.id);
        self.held.retain(|held| held.id != request.id);
        let answer = self.listen_until_answered(&request);
        // The owner has been told already that what they stopped is cancelled.
        let is_stopped = is_cancelled(&self.home, request.id);
        if let Ok(answer) = &answer {
            self.has_failed |= answer.finished.status == Status::Failed && !is_stopped;
            let is_news = !is_stopped || answer.finished.status != Status::Failed;
            if is_news && !answer.is_shown {
                self.out
                    .report(answer, |answer| format!("\n{}\n", answer.body))?;
            }
            answer.archive(&request.team)?;
        }
        self.show_approval()?;
        let Err(hold) = answer else {
            return Ok(());
        };
        let is_asking = matches!(&self.shown, Some(approval) if approval.thread == request.id);
        self.held.push(request);
        if is_asking { Ok(()) } else { Err(hold) }
    }

    /// Waits for an answer, and takes each line that is typed meanwhile.
    fn listen_until_answered(&mut self, request: &Request) -> Result<Answer> {
        let stop = self.stop.clone();
        let out = self.out;
        let Request { team, agent, id } = request;
        thread::scope(|scope| {
            let waiting = thread::Builder::new()
                .spawn_scoped(scope, || wait::answer(team, &stop, agent, *id, out))?;
            while typing::is_by_a_person() && !self.is_leaving && !waiting.is_finished() {
                match typing::next() {
                    Typed::Nothing => {}
                    Typed::Line(line) => self.take(&line),
                    Typed::End => self.is_leaving = true,
                }
            }
            waiting.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    /// Shows the latest thing that this chat's requests have asked or proposed, if any still waits.
    fn show_approval(&mut self) -> Result<()> {
        let before = self.shown.as_ref().map(|approval| approval.id);
        self.shown = asks::readable(&self.home)?
            .filter(|approval| self.threads.contains(&approval.thread))
            .max_by_key(|approval| approval.thread);
        if self.shown.as_ref().map(|approval| approval.id) != before {
            self.shown_at = clock::instant();
        }
        if let Some(Ask { agent, summary, .. }) = &self.shown {
            let question = section(&format!("{agent} asks to"), [summary.trim_end()]);
            self.out
                .aside(&format!("{}\n\n/approve or /deny?", question.trim_start()));
        }
        Ok(())
    }
}

fn is_cancelled(home: &Home, thread: Id) -> bool {
    Thread::read(home, thread).is_ok_and(|thread| thread.cancelled)
}
