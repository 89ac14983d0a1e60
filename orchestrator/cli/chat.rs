//! `chat`: a conversation in the terminal. Each line becomes a letter.

use std::sync::Arc;

use anyhow::{Result, bail};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::out::{Out, section};
use super::{Went, views, wait};
use crate::approvals::{self, Approval, Verdict};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{Letter, Status};
use crate::memory::conversation;
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::stop::Stop;
use crate::team::Team;
use crate::worker::{Command, owner};

const HELP: &str = "/new starts afresh, /approve and /deny answer what the agent asks (with a \
                    note, if you like), and /quit or Ctrl-D leaves.";

struct Chat {
    home: Home,
    agent: Name,
    conversation: String,
    stop: Stop,
    requests: Vec<Id>,
    /// What the owner was last shown, and has not answered.
    asking: Option<Approval>,
    has_failed: bool,
    out: Out,
}

pub fn run(team: Team, typed: &str, conversation: String, out: Out) -> Result<Went> {
    if out.is_json() {
        bail!(Misuse(
            "`chat` is for people. A script can use `send --wait --conversation NAME`".into()
        ));
    }
    let agent = team.find(typed).map_err(Misuse)?.name.clone();
    let mut editor = DefaultEditor::new()?;
    out.aside(&format!("Talking to {agent}. {HELP}"));
    let mut chat = Chat {
        home: team.home,
        agent,
        conversation,
        stop: Stop::on_signals()?,
        requests: Vec::new(),
        asking: None,
        has_failed: false,
        out: out.reserved(),
    };
    while chat.stop.check().is_ok() {
        let line = match editor.readline("> ") {
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => break,
            line => line?,
        };
        editor.add_history_entry(&line)?;
        let done = match (
            line.trim().to_lowercase().as_str(),
            Command::parse(line.trim()),
        ) {
            ("", _) => continue,
            ("/quit" | "/exit", _) => break,
            (_, Some((Command::Decide(verdict), note))) => chat.decide(verdict, note),
            (_, Some((Command::New, ""))) => chat.say(conversation::NEW),
            (_, Some((Command::New, next))) => {
                chat.say(conversation::NEW).and_then(|()| chat.say(next))
            }
            (_, Some((Command::Status, _))) => Team::open(chat.home.clone())
                .and_then(|team| views::status(&team, out.reserved()))
                .map(drop),
            (_, Some((Command::Help, _))) => {
                out.aside(HELP);
                continue;
            }
            (_, None) => chat.say(line.trim()),
        };
        if let Err(error) = done {
            chat.has_failed = true;
            out.error(&explain(&error));
        }
    }
    Ok(Went::fine_if(!chat.has_failed))
}

impl Chat {
    fn say(&mut self, text: &str) -> Result<()> {
        // Afresh, since the settings may have been edited while the prompt waited.
        let team = Arc::new(Team::open(self.home.clone())?);
        let letter = owner::request(&team, team.find(self.agent.as_str()).map_err(Misuse)?, text);
        let (id, _) = owner::post(
            &team,
            Letter {
                conversation: Some(self.conversation.clone()),
                ..letter
            },
        )?;
        self.requests.push(id);
        self.hear(&team, id)
    }

    fn decide(&mut self, verdict: Verdict, note: &str) -> Result<()> {
        let Some(approval) = self.asking.take() else {
            bail!("nothing here waits for your word; see `orchestrator approvals`")
        };
        let team = Arc::new(Team::open(self.home.clone())?);
        owner::decide(&team, &approval.id.to_string(), verdict, note)?;
        if approval.proposal.is_some() {
            self.show_question()
        } else {
            self.hear(&team, approval.thread)
        }
    }

    fn hear(&mut self, team: &Arc<Team>, request: Id) -> Result<()> {
        let answer = wait::answer(team, &self.stop, &self.agent, request, self.out);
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
        self.show_question()?;
        if self
            .asking
            .as_ref()
            .is_some_and(|asked| asked.thread == request)
        {
            Ok(())
        } else {
            answer.map(drop)
        }
    }

    /// Shows the latest thing that this chat's requests have asked or proposed, if any still waits.
    fn show_question(&mut self) -> Result<()> {
        let pending = approvals::readable(&self.home)?;
        self.asking = pending
            .filter(|it| self.requests.contains(&it.thread))
            .max_by_key(|it| it.thread);
        if let Some(Approval { agent, summary, .. }) = &self.asking {
            let question = section(&format!("{agent} asks to"), [summary.trim_end()]);
            self.out
                .aside(&format!("{}\n\n/approve or /deny?", question.trim_start()));
        }
        Ok(())
    }
}
