//! `send`, `personas run` and `broadcast`: the owner's words on their way in.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;

use super::args::{Body, Send};
use super::out::Out;
use super::{Went, tick};
use crate::id::Id;
use crate::journal::{History, Wait, holds};
use crate::mailbox::{self, Inbox, Kind, Letter, Status};
use crate::name::Name;
use crate::problem::Misuse;
use crate::runtime::{Finished, Scope};
use crate::stop::Stop;
use crate::team::{self, Team};
use crate::{clock, schedule, store, text};

/// How often `--wait` looks again while another process has the work.
const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// How long a hold must have lasted under `serve` before `--wait` believes that it is on this request.
const HOLD_LASTS: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub finished: Finished,
    pub body: String,
}

pub fn run(team: &Arc<Team>, send: &Send, out: Out) -> Result<Went> {
    let agent = team.find(&send.agent).map_err(Misuse)?;
    let persona = send.persona.as_ref().map(|typed| team.personas().find(typed).map_err(Misuse)).transpose()?;
    let letter = Letter::bare(Kind::Request, send.from.clone(), agent.name.clone(), send.body.read(team)?);
    let (id, out) = (Id::fresh(), out.reserved());
    let letter = Letter {
        persona: persona.map(|persona| persona.name.clone()),
        conversation: send.conversation.clone(),
        ..letter.stamped(id)
    };
    if !letter.fits() {
        bail!(Misuse(
            "the request is over 4 MiB; put the bulk in a file in the agent's work/ folder, and name that file".into()
        ));
    }
    let path = mailbox::deliver(&team.home, id, &letter)?;
    if !send.wait {
        out.report(&json!({"id": id, "path": team.home.relative(&path)}), |_| id.to_string())?;
        return Ok(Went::Fine);
    }
    let answer = wait_for(team, &agent.name, id, out)?;
    out.report(&answer, |answer| answer.body.clone())?;
    Ok(Went::fine_if(answer.finished.status == Status::Ok))
}

pub fn to_persona(team: &Arc<Team>, name: String, body: Body, agent: Option<String>, out: Out) -> Result<Went> {
    let usual = team.agent(&team.settings.central).or(team.agents.first());
    let agent = agent.unwrap_or_else(|| usual.map_or(&team.settings.central, |agent| &agent.name).to_string());
    run(team, &Send { agent, body, from: Name::owner(), persona: Some(name), conversation: None, wait: true }, out)
}

/// Works this one thread, or watches another process work it, until its first letter is answered.
pub fn wait_for(team: &Arc<Team>, agent: &Name, id: Id, out: Out) -> Result<Answer> {
    wait_until_stopped(team, &Stop::on_signals()?, agent, id, out)
}

pub fn wait_until_stopped(team: &Arc<Team>, stop: &Stop, agent: &Name, id: Id, out: Out) -> Result<Answer> {
    let (everyone, inbox) = (team.agents.iter().collect::<Vec<_>>(), Inbox::of(&team.home, agent));
    let mut free_at = clock::instant();
    loop {
        let hold = if schedule::server(&team.home).is_filled() {
            let hold = holds::on(&team.home, agent, id)?;
            if hold.is_none() {
                free_at = clock::instant();
            }
            hold.filter(|_| free_at.elapsed() > HOLD_LASTS).map(|hold| hold.to_string())
        } else {
            let summary = tick::work(team, stop, &everyone, Scope::Thread(id), out);
            summary.warnings.iter().for_each(|warning| out.aside(warning));
            let paused = summary.paused.into_iter().map(|agent| Wait::Paused(agent).to_string());
            summary.held.into_iter().chain(paused).chain(summary.asking).next()
        };
        let is_outstanding = inbox.has(id)? || inbox.is_attended();
        if let Some(history) = History::read(&team.home, id)?
            && let Some(finished) = Finished::of(&history.state, history.last_word())
            && let Some(ending) = history.state.ending()
        {
            return Ok(Answer { finished, body: ending.to_string() });
        }
        let kept = format!("The request {id} is kept, and `serve` or a later `tick --all` goes on with it");
        if let Some(hold) = hold {
            bail!("{hold}. {kept}");
        } else if !is_outstanding {
            bail!("the request {id} has been taken out of the inbox of {agent}");
        } else if stop.sleep(LOOK_AGAIN).is_err() {
            bail!("stopped. {kept}");
        }
    }
}

pub fn broadcast(team: &Team, body: &Body, out: Out) -> Result<Went> {
    let path = team.home.broadcast();
    store::replace(&path, team::broadcast_text(&body.read(team)?).map_err(|cause| Misuse(cause.into()))?)?;
    let path = team.home.relative(&path);
    out.report(&json!({"path": path}), |_| format!("Every run from now on sees it, in {path}."))?;
    Ok(Went::Fine)
}

impl Body {
    fn read(&self, team: &Team) -> Result<String> {
        let unreadable = |source: &str, cause: anyhow::Error| Misuse(format!("can't read {source}: {cause:#}"));
        let mut parts = vec![match self.text.as_slice() {
            [dash] if dash == "-" => standard_input().map_err(|cause| unreadable("standard input", cause))?,
            words => words.join(" "),
        }];
        for path in &self.file {
            let content = if path == "-" { standard_input() } else { text::read(path) };
            parts.push(content.map_err(|cause| unreadable(path.as_str(), cause))?);
        }
        match parts.iter().map(|part| part.trim()).collect::<Vec<_>>().join("\n\n").trim() {
            "" => bail!(Misuse("the text is empty".into())),
            body => Ok(team.settings.secrets.mask(body)),
        }
    }
}

fn standard_input() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(text::LARGEST as u64 + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(bytes.len() <= text::LARGEST, "it is over 4 MiB");
    Ok(text::decode(&bytes)?)
}
