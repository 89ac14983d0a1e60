//! `send`, `reply`, `personas run`, `roundtable` and `broadcast`: the owner's words on their way in.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::Exit;
use super::args::{Body, Roundtable, Send};
use super::out::Out;
use super::wait::{self, Answer};
use crate::asks::Ask;
use crate::content::Attachment;
use crate::journal::Wait;
use crate::live::Role;
use crate::mailbox::{Gathering, Letter, Method, Repo, Status};
use crate::name::Name;
use crate::owner::verbs;
use crate::owner::{self, Caller, post, request};
use crate::problem::Misuse;
use crate::stop::Stop;
use crate::team::{Agent, Pauses, Team};
use crate::{repos, text, tools};

pub fn run(team: &Arc<Team>, send: &Send, out: Out) -> Result<Exit> {
    let agent = team.find(&send.agent).map_err(Misuse)?;
    let persona = match &send.persona {
        Some(typed) => Some(team.personas().find(typed).map_err(Misuse)?),
        None => None,
    };
    let (files, body) = send.files_and_body();
    Attachment::check_count(files.len())?;
    let copy =
        |path: &Utf8PathBuf| Attachment::copy_of(team, path, path.file_name().unwrap_or_default());
    let has_only_files =
        !files.is_empty() && body.file.is_empty() && body.text.concat().trim().is_empty();
    let text = if has_only_files {
        String::new()
    } else {
        body.read(team)?
    };
    let letter = Letter {
        attachments: files.iter().map(copy).collect::<Result<_>>()?,
        from: send.from.clone(),
        persona: persona.map(|persona| persona.name.clone()),
        conversation: send.conversation.clone(),
        repo: send
            .repo
            .as_ref()
            .map(|path| clone(team, agent, path, &text, out))
            .transpose()?,
        ..request(team, agent, &text)
    };
    match owner::question_answered_by(team, &letter)? {
        Some(question) => answer(team, &question, letter, send.wait, out),
        None => deliver(team, letter, send.wait, out),
    }
}

fn clone(team: &Team, agent: &Agent, path: &Utf8Path, request: &str, out: Out) -> Result<Repo> {
    team.must_be_here(&agent.name)?;
    let (repo, has_uncommitted_work) = repos::clone_for(team, agent, path, request)?;
    if has_uncommitted_work {
        out.aside(&format!(
            "{} has changes that are not committed. {} won't see those.",
            repo.origin, agent.name
        ));
    }
    Ok(repo)
}

pub fn reply(team: &Arc<Team>, typed: &str, body: &Body, wait: bool, out: Out) -> Result<Exit> {
    let letter = owner::follow_up(team, typed, &body.read(team)?)?;
    deliver(team, letter, wait, out)
}

/// The request that asked takes the letter's place: its id is printed, or its result waited for.
fn answer(team: &Arc<Team>, question: &Ask, letter: Letter, wait: bool, out: Out) -> Result<Exit> {
    let verb = verbs::answer::Answer {
        id: question.id.to_string(),
        text: letter.body,
    };
    owner::apply(team, Caller::CommandLine, &verb)?;
    out.aside(&format!("That answers “{}”.", question.headline()));
    let thread = question.thread;
    if wait {
        let stop = Stop::on_signals()?;
        let answer = wait::answer(team, &stop, &letter.to, thread, out.reserved())?;
        return report(&answer, out);
    }
    out.report(&json!({"id": thread, "answers": question.id}), |_| {
        thread.to_string()
    })?;
    Ok(Exit::Success)
}

fn deliver(team: &Arc<Team>, letter: Letter, wait: bool, out: Out) -> Result<Exit> {
    if wait {
        return ask_and_report(team, letter, out);
    }
    let agent = letter.to.clone();
    let (id, path) = post(team, letter)?;
    out.report(
        &json!({"id": id, "path": team.home.relative(&path)}),
        |_| id.to_string(),
    )?;
    if Pauses::read(&team.home).is_ok_and(|pauses| pauses.is_paused(&agent)) {
        out.aside(&Wait::Paused(agent).to_string());
    } else if !Role::Server.is_filled(&team.home) {
        out.aside("It waits for `orchestrator tick --all`. To get the answer here, add --wait.");
    }
    Ok(Exit::Success)
}

pub fn to_persona(
    team: &Arc<Team>,
    name: String,
    body: Body,
    agent: Option<String>,
    out: Out,
) -> Result<Exit> {
    let send = Send {
        agent: payer(team, agent.as_deref())?.name.to_string(),
        body,
        attach: Vec::new(),
        repo: None,
        from: Name::owner(),
        persona: Some(name),
        conversation: None,
        wait: true,
    };
    run(team, &send, out)
}

pub fn roundtable(team: &Arc<Team>, asked: Roundtable, out: Out) -> Result<Exit> {
    let topic = asked.topic.read(team)?;
    let wanted = Gathering {
        personas: asked.persona,
        descriptions: asked.describe,
        count: asked.count,
        rounds: asked.rounds,
    };
    // A table that can't be seated is refused now, before any letter is sent.
    tools::table(team, &topic, &wanted).map_err(Misuse)?;
    let letter = Letter {
        method: Some(Method::Roundtable(wanted)),
        ..request(team, payer(team, asked.agent.as_deref())?, &topic)
    };
    ask_and_report(team, letter, out)
}

/// Returns the agent whose budget pays: the one named, or else the central one, or else any on this
/// host.
pub fn payer<'a>(team: &'a Team, typed: Option<&str>) -> Result<&'a Agent, Misuse> {
    let central = team.residents().find(|agent| team.is_central(agent));
    let usual = central
        .or(team.residents().next())
        .map_or(&team.settings.central, |agent| &agent.name);
    team.find(typed.unwrap_or(usual.as_str())).map_err(Misuse)
}

/// Sends a letter, and waits for its result.
pub fn ask(team: &Arc<Team>, stop: &Stop, letter: Letter, out: Out) -> Result<Answer> {
    let agent = letter.to.clone();
    let (id, _) = post(team, letter)?;
    wait::answer(team, stop, &agent, id, out.reserved())
}

fn ask_and_report(team: &Arc<Team>, letter: Letter, out: Out) -> Result<Exit> {
    let answer = ask(team, &Stop::on_signals()?, letter, out)?;
    report(&answer, out)
}

pub fn report(answer: &Answer, out: Out) -> Result<Exit> {
    out.report(answer, |answer| answer.unshown_body().into())?;
    answer.list_files(out);
    Ok(Exit::success_if(answer.finished.status == Status::Ok))
}

pub fn broadcast(team: &Team, body: &Body, out: Out) -> Result<Exit> {
    let path = owner::broadcast(team, &body.read(team)?)?;
    out.report(&json!({"path": path}), |_| {
        format!("Every run from now on sees it, in {path}.")
    })?;
    Ok(Exit::Success)
}

impl Send {
    /// The shell turns `--attach *.jpg` into one attachment, and leaves the others among the words.
    fn files_and_body(&self) -> (Vec<Utf8PathBuf>, Body) {
        let is_file = |word: &String| !self.attach.is_empty() && Utf8Path::new(word).is_file();
        let (more_files, text): (Vec<_>, _) = self.body.text.iter().cloned().partition(is_file);
        let mut files = self.attach.clone();
        files.extend(more_files.into_iter().map(Utf8PathBuf::from));
        let file = self.body.file.clone();
        (files, Body { text, file })
    }
}

impl Body {
    /// Joins the words and the files that were given, and masks any secret in them.
    fn read(&self, team: &Team) -> Result<String> {
        let unreadable =
            |source: &str, cause: anyhow::Error| Misuse(format!("can't read {source}: {cause:#}"));
        let words = if self.text == ["-"] {
            standard_input().map_err(|cause| unreadable("standard input", cause))?
        } else {
            self.text.join(" ")
        };
        let mut body = words.trim().to_owned();
        for path in &self.file {
            let content = if path == "-" {
                standard_input()
            } else {
                text::read(path)
            };
            let content = content.map_err(|cause| unreadable(path.as_str(), cause))?;
            body += "\n\n";
            body += content.trim();
        }
        match body.trim() {
            "" => bail!(Misuse("the text is empty".into())),
            body => Ok(team.settings.secrets.mask(body)),
        }
    }
}

fn standard_input() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(text::LARGEST as u64 + 1)
        .read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= text::LARGEST, "it is over 4 MiB");
    Ok(text::decode(&bytes)?)
}
