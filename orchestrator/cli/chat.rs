//! `chat`: a conversation in the terminal. Each line becomes a letter.

use std::sync::Arc;

use anyhow::{Result, bail};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::out::{Out, section};
use super::{Went, send};
use crate::approvals::{self, Approval, Verdict};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{self, Inbox, Kind, Letter, Status};
use crate::memory::conversation;
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::runtime;
use crate::stop::Stop;
use crate::team::Team;

const HELP: &str = "/new starts afresh, /approve and /deny answer what the agent asks (with a note, if you like), and /quit or Ctrl-D leaves.";

struct Chat {
    home: Home,
    agent: Name,
    conversation: String,
    stop: Stop,
    /// The request that waits for the owner, and what it asks.
    asking: Option<(Id, Approval)>,
    has_failed: bool,
    out: Out,
}

pub fn run(team: Team, typed: &str, conversation: String, out: Out) -> Result<Went> {
    if out.is_json() {
        bail!(Misuse("`chat` is for people. A script can use `send --wait --conversation NAME`".into()));
    }
    let (agent, mut editor) = (team.find(typed).map_err(Misuse)?.name.clone(), DefaultEditor::new()?);
    out.aside(&format!("Talking to {agent}. {HELP}"));
    let mut chat = Chat {
        home: team.home,
        agent,
        conversation,
        stop: Stop::on_signals()?,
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
        let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let done = match word.to_lowercase().as_str() {
            "" => continue,
            "/quit" | "/exit" => break,
            "/help" => {
                out.aside(HELP);
                continue;
            }
            "/approve" => chat.decide(Verdict::Approved, rest),
            "/deny" => chat.decide(Verdict::Denied, rest),
            conversation::NEW => {
                chat.say(conversation::NEW).and_then(|()| if rest.is_empty() { Ok(()) } else { chat.say(rest) })
            }
            _ => chat.say(line.trim()),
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
        let (team, id) = (Arc::new(Team::open(self.home.clone())?), Id::fresh());
        let letter = Letter::bare(Kind::Request, Name::owner(), self.agent.clone(), team.settings.secrets.mask(text));
        mailbox::deliver(
            &self.home,
            id,
            &Letter { conversation: Some(self.conversation.clone()), ..letter.stamped(id) },
        )?;
        self.hear(&team, id)
    }

    fn decide(&mut self, verdict: Verdict, note: &str) -> Result<()> {
        let Some((request, approval)) = self.asking.take() else {
            bail!("nothing here waits for your word; see `orchestrator approvals`")
        };
        let team = Arc::new(Team::open(self.home.clone())?);
        let note = Some(team.settings.secrets.mask(note.trim())).filter(|note| !note.is_empty());
        approvals::decide(&team, &approval.id.to_string(), verdict, note)?;
        runtime::ring(&self.home)?;
        if approval.proposal.is_some() { self.show_question(request).map(drop) } else { self.hear(&team, request) }
    }

    fn hear(&mut self, team: &Arc<Team>, request: Id) -> Result<()> {
        let answer = match send::wait_until_stopped(team, &self.stop, &self.agent, request, self.out) {
            Err(_) if self.show_question(request)? => return Ok(()),
            answer => answer?,
        };
        self.has_failed |= answer.finished.status == Status::Failed;
        self.out.report(&answer, |answer| format!("\n{}\n", answer.body))?;
        // It has been read.
        if let Some(path) = answer.finished.result.map(|path| self.home.root().join(path)) {
            Inbox::of(&self.home, &Name::owner()).archive(path.as_std_path())?;
        }
        self.show_question(request).map(drop)
    }

    /// Shows the next thing that a request's thread has asked or proposed, if there is one.
    fn show_question(&mut self, request: Id) -> Result<bool> {
        let asked = approvals::pending(&self.home)?.into_iter().flatten().find(|approval| approval.thread == request);
        if let Some(Approval { agent, summary, .. }) = &asked {
            self.out.aside(&format!(
                "{}\n\n/approve or /deny?",
                section(&format!("{agent} asks to"), [summary.trim_end()])
            ));
        }
        self.asking = asked.map(|approval| (request, approval));
        Ok(self.asking.is_some())
    }
}
