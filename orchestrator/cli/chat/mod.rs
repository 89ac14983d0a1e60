//! `chat`: a conversation in the terminal. A line becomes a letter, unless it is a command.

mod reminders;
mod showing;
mod typing;

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use typing::{Input, Typed};

use super::follow::Showing;
use super::out::Out;
use super::wait::Answer;
use super::{Exit, control, wait};
use crate::asks::Ask;
use crate::clock;
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Thread;
use crate::name::Name;
use crate::owner::{self, Chat, Command, Partners, Shown};
use crate::problem::{Misuse, explain};
use crate::report::exchange::Exchange;
use crate::report::standing::{Look, Standing};
use crate::stop::{CaughtCtrlC, Stop};
use crate::team::Team;

const PREFIX: char = '/';
const NOT_TAKEN: &str = "nothing was done, so mend the settings and then type that again";
const HOW_TO_LEAVE: &str = "/quit or Ctrl-D leaves.";

struct Terminal {
    home: Home,
    agent: Name,
    conversation: String,
    stop: Stop,
    /// The requests whose answers are to be waited for, in order.
    queue: VecDeque<Request>,
    /// The requests that are being worked on, each by a thread that waits for its answer.
    under_way: Vec<(Request, JoinHandle<Result<Answer>>)>,
    /// The threads that have been waited for.
    threads: Vec<Id>,
    /// The requests that came to a stop without an answer.
    held: Vec<Request>,
    /// The approval or the question that the owner was last shown.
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
    /// Whether it last came to a stop for the owner's word.
    was_asking: bool,
}

pub fn run(team: Team, typed: &str, conversation: String, out: Out) -> Result<Exit> {
    if out.is_json() {
        bail!(Misuse(
            "`chat` is for people. A script can use `send --wait --conversation NAME`".into()
        ));
    }
    let agent = team.find(typed).map_err(Misuse)?.name.clone();
    let mut input = Input::open()?;
    out.aside(&format!(
        "Talking to {agent}. /help lists the commands, Ctrl-C stops an answer, and {HOW_TO_LEAVE}"
    ));
    let waiting = owner::asked_in(&team, &agent, &conversation)?;
    let mut terminal = Terminal {
        home: team.home,
        agent,
        conversation,
        stop: Stop::on_signals()?,
        queue: VecDeque::new(),
        under_way: Vec::new(),
        threads: waiting.iter().map(|ask| ask.thread).collect(),
        held: Vec::new(),
        shown: None,
        shown_at: clock::instant(),
        has_failed: false,
        is_leaving: false,
        out: out.reserved(),
    };
    if typing::is_by_a_person() {
        reminders::show_as_they_come(
            terminal.home.clone(),
            terminal.stop.clone(),
            input.printer(),
        )?;
    }
    terminal.show_ask()?;
    while !terminal.stop.is_asked() && !terminal.is_leaving {
        match input.next(&terminal.stop)? {
            Typed::Message(message) => {
                terminal.queue_what_went_on_elsewhere();
                terminal.take(&message);
                let shown = terminal.show_notices();
                terminal.report_error(shown);
                terminal.wait_for_answers();
            }
            Typed::Interrupt => out.aside(HOW_TO_LEAVE),
            Typed::Nothing => {}
            Typed::End => break,
        }
    }
    Ok(Exit::success_if(!terminal.has_failed))
}

impl Terminal {
    /// Obeys a command, or sends a letter. It waits for no answer.
    fn take(&mut self, line: &str) {
        let line = line.trim();
        if typing::asks_to_leave(line) {
            self.is_leaving = true;
        } else if !line.is_empty() {
            let handled = self.handle(line);
            self.report_error(handled);
        }
    }

    /// Waits for the answers, and takes each line that is typed meanwhile. Ctrl-C cancels the requests,
    /// and a second one leaves.
    fn wait_for_answers(&mut self) {
        let mut ctrl_c = typing::is_by_a_person().then(CaughtCtrlC::begin);
        loop {
            let started = self.start_queued();
            self.report_error(started);
            let is_listening = typing::is_by_a_person() && !self.is_leaving;
            let next = self
                .under_way
                .iter()
                .position(|(_, waiting)| !is_listening || waiting.is_finished());
            if let Some(place) = next {
                let (request, waiting) = self.under_way.remove(place);
                if !is_listening {
                    ctrl_c = None;
                }
                let answer = waiting.join().unwrap_or_else(|panic| resume_unwind(panic));
                let shown = self.show_answer(request, answer);
                self.report_error(shown);
                self.queue_what_went_on_elsewhere();
            } else if self.under_way.is_empty() {
                return;
            } else if ctrl_c.take_if(|caught| caught.was_pressed()).is_some() {
                self.take(&format!("{PREFIX}stop"));
            } else {
                self.listen();
            }
        }
    }

    fn listen(&mut self) {
        match typing::meanwhile() {
            Ok(Typed::Nothing | Typed::Interrupt) => {}
            Ok(Typed::Message(message)) => self.take(&message),
            Ok(Typed::End) => self.is_leaving = true,
            Err(error) => self.report_error(Err(error)),
        }
    }

    /// A person's message is worked on at once, since it may correct what is under way. A script's
    /// waits its turn.
    fn start_queued(&mut self) -> Result<()> {
        while !self.stop.is_asked()
            && (self.under_way.is_empty() || typing::is_by_a_person())
            && let Some(request) = self.queue.pop_front()
        {
            let showing = if !self.under_way.is_empty() {
                Showing::Nothing
            } else if self.threads.contains(&request.id) {
                Showing::NewSteps
            } else {
                Showing::Everything
            };
            self.threads.push(request.id);
            self.held.retain(|held| held.id != request.id);
            let Request {
                team, agent, id, ..
            } = request.clone();
            let stop = self.stop.clone();
            let out = self.out;
            let wait = move || wait::answer_showing(&team, &stop, &agent, id, showing, out);
            self.under_way
                .push((request, thread::Builder::new().spawn(wait)?));
        }
        Ok(())
    }

    fn report_error(&mut self, done: Result<()>) {
        if let Err(error) = done {
            self.has_failed = true;
            self.out
                .error(&error, &owner::in_chat_form(&explain(&error), PREFIX));
        }
    }

    /// The owner may have approved a call, or lifted a hold, somewhere else. Or a later turn may have
    /// steered the request, which withdraws what it had asked.
    fn queue_what_went_on_elsewhere(&mut self) {
        let has_gone_on = |request: &mut Request| {
            let standing = Look::at(&request.team).find(&request.agent, request.id);
            let is_steered = Thread::read(&self.home, request.id)
                .is_ok_and(|it| it.corrections().next().is_some());
            match standing {
                Ok(Some(Standing::Ended(_))) => true,
                Ok(Some(standing)) => is_steered && standing.hold().is_none() && request.was_asking,
                Ok(None) | Err(_) => false,
            }
        };
        self.queue.extend(self.held.extract_if(.., has_gone_on));
    }

    fn enqueue(&mut self, team: &Arc<Team>, agent: &Name, id: Id) {
        let under_way = self.under_way.iter().map(|(request, _)| request);
        if self
            .queue
            .iter()
            .chain(under_way)
            .all(|request| request.id != id)
        {
            self.queue.push_back(Request {
                team: Arc::clone(team),
                agent: agent.clone(),
                id,
                was_asking: false,
            });
        }
    }

    fn handle(&mut self, line: &str) -> Result<()> {
        // The team is opened for each line, since the settings may have been edited meanwhile.
        let (team, wrong_settings) = match Team::open(self.home.clone()) {
            Ok(team) => (team, None),
            Err(error) => (Team::open_despite_settings(self.home.clone())?, Some(error)),
        };
        let team = Arc::new(team);
        let agent = team.find(self.agent.as_str()).map_err(Misuse)?;
        let chat = Chat {
            team: &team,
            inbox: Name::owner(),
            conversation: self.conversation.clone(),
            agent,
            partners: Partners::OneAgent,
            prefix: PREFIX,
            introduction: format!("What you write here goes to {}. {HOW_TO_LEAVE}", agent.name),
            shown: self.shown_ask().into_iter().collect(),
            quote: None,
            attachments: Vec::new(),
            outside: None,
            is_group: false,
            message: Id::fresh(),
        };
        match (Command::parse(&team, line), wrong_settings) {
            (Some(command), Some(fault)) => self.obey_despite(fault, &chat, &command),
            (None, Some(fault)) => Err(fault.context(NOT_TAKEN)),
            (Some(command), None) => self.obey_and_follow(&chat, &command),
            (None, None) => {
                let outcome = chat.say(line)?;
                if !outcome.text.is_empty() {
                    self.out.aside(&outcome.text);
                }
                for thread in outcome.threads {
                    self.enqueue(&team, &agent.name, thread);
                }
                Ok(())
            }
        }
    }

    fn shown_ask(&self) -> Option<Shown> {
        let ask = self.shown.as_ref()?.id;
        // A script's answers were written beforehand, so no wait would make them better informed.
        let age = if typing::is_by_a_person() {
            self.shown_at.elapsed()
        } else {
            Duration::MAX
        };
        Some(Shown {
            ask,
            age,
            is_buried: false,
        })
    }

    /// Shows the outcome, and returns the threads that it has set going.
    fn obey<'a>(&mut self, chat: &'a Chat<'a>, command: &'a Command<'a>) -> Result<Vec<Id>> {
        let rules = command.rules(chat)?;
        let outcome = command.obey(chat)?;
        if command.name().is_some() {
            self.out.report(&outcome.json, |_| outcome.text.clone())?;
        } else {
            self.out.aside(&outcome.text);
        }
        self.has_failed |= !outcome.problems.is_empty();
        self.held.retain(|held| !is_cancelled(&self.home, held.id));
        if rules.concerns_other_hosts {
            control::tell_other_hosts(chat.team, self.out)?;
        }
        Ok(outcome.threads)
    }

    /// It sets no work going, since that would run without the owner's rules and caps.
    fn obey_despite<'a>(
        &mut self,
        wrong_settings: anyhow::Error,
        chat: &'a Chat<'a>,
        command: &'a Command<'a>,
    ) -> Result<()> {
        if !command
            .rules(chat)
            .is_ok_and(|rules| rules.works_without_settings)
        {
            return Err(wrong_settings.context(NOT_TAKEN));
        }
        // `/status` lists the fault among its problems.
        if command.name() != Some("status") {
            self.out
                .aside(&format!("warning: {}", explain(&wrong_settings)));
        }
        self.obey(chat, command).map(drop)
    }

    fn obey_and_follow<'a>(&mut self, chat: &'a Chat<'a>, command: &'a Command<'a>) -> Result<()> {
        let mut threads = self.obey(chat, command)?;
        if command.name() == Some("resume") {
            threads.extend(self.held.iter().map(|held| held.id));
        }
        // The answer to a request of this conversation belongs here, whatever set it going.
        for thread in threads {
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
            self.show_ask()?;
        }
        Ok(())
    }
}

fn is_cancelled(home: &Home, thread: Id) -> bool {
    Thread::read(home, thread).is_ok_and(|thread| thread.cancelled)
}
