//! `chat`: a conversation in the terminal. A line becomes a letter, unless it is a command.

use std::sync::Arc;

use anyhow::{Result, bail};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::out::{Out, section};
use super::{Exit, control, wait};
use crate::approvals::{self, Approval};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{Status, Thread};
use crate::name::Name;
use crate::owner::{self, Chat, Command, Partners};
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
    /// The requests whose answers have been waited for.
    requests: Vec<Id>,
    /// Those of them that were held, and whose answers have not been shown.
    held: Vec<Id>,
    /// The approval that the owner was last shown.
    shown: Option<Approval>,
    has_failed: bool,
    out: Out,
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
        requests: Vec::new(),
        held: Vec::new(),
        shown: None,
        has_failed: false,
        out: out.reserved(),
    };
    while !terminal.stop.is_asked() {
        let line = match editor.readline("> ") {
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => break,
            line => line?,
        };
        editor.add_history_entry(&line)?;
        let line = line.trim();
        match line.to_lowercase().as_str() {
            "" => continue,
            "/quit" | "/exit" => break,
            _ => {}
        }
        if let Err(error) = terminal.handle(line) {
            terminal.has_failed = true;
            out.error(&owner::in_chat_form(&explain(&error), PREFIX));
        }
    }
    Ok(Exit::success_if(!terminal.has_failed))
}

impl Terminal {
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
            shown: self.shown.iter().map(|approval| approval.id).collect(),
            message: Id::fresh(),
        };
        match Command::parse(&team, line) {
            Some(command) => self.obey(&chat, &command),
            None => {
                let request = chat.ask(agent, line)?;
                self.wait_for(&team, &agent.name, request)
            }
        }
    }

    /// The team is opened for each line, since the settings may have been edited meanwhile.
    fn open_team(&self, line: &str) -> Result<Team> {
        Team::open(self.home.clone()).or_else(|error| {
            let team = owner::team_for_pause(self.home.clone())?;
            match Command::parse(&team, line).and_then(|command| command.name()) {
                Some("pause") => Ok(team),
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
                self.held.retain(|held| !is_cancelled(&self.home, *held));
                control::tell_other_hosts(chat.team, self.out)?;
            }
            "resume" => outcome.threads.clone_from(&self.held),
            _ => {}
        }
        // The answer to a request of this conversation belongs here, whatever set it going.
        for thread in outcome.threads {
            if let Some(exchange) = Exchange::of(chat.team, thread)?
                && chat.has_asked(&exchange.letter)
            {
                self.wait_for(chat.team, &exchange.letter.to, thread)?;
            }
        }
        if let Some(shown) = &self.shown
            && !self.home.approval(shown.id).exists()
        {
            self.show_approval()?;
        }
        Ok(())
    }

    /// Shows the answer to a request, or the approval that it waits for.
    fn wait_for(&mut self, team: &Arc<Team>, agent: &Name, request: Id) -> Result<()> {
        self.requests.push(request);
        self.held.retain(|held| *held != request);
        let answer = wait::answer(team, &self.stop, agent, request, self.out);
        if let Ok(answer) = &answer {
            self.has_failed |= answer.finished.status == Status::Failed;
            self.out.report(answer, |answer| {
                if answer.is_shown {
                    String::new()
                } else {
                    format!("\n{}\n", answer.body)
                }
            })?;
            answer.archive(team)?;
        }
        self.show_approval()?;
        let is_asking = matches!(&self.shown, Some(approval) if approval.thread == request);
        match answer {
            Err(hold) if !is_asking => {
                self.held.push(request);
                Err(hold)
            }
            _ => Ok(()),
        }
    }

    /// Shows the latest thing that this chat's requests have asked or proposed, if any still waits.
    fn show_approval(&mut self) -> Result<()> {
        self.shown = approvals::readable(&self.home)?
            .filter(|approval| self.requests.contains(&approval.thread))
            .max_by_key(|approval| approval.thread);
        if let Some(Approval { agent, summary, .. }) = &self.shown {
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
