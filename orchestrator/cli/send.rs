//! `send`, `personas run`, `roundtable` and `broadcast`: the owner's words on their way in.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::json;

use super::Went;
use super::args::{Body, Roundtable, Send};
use super::out::Out;
use super::wait::{self, Answer};
use crate::journal::Wait;
use crate::mailbox::{Gathering, Letter, Method, Status};
use crate::name::Name;
use crate::owner::{post, request};
use crate::problem::Misuse;
use crate::stop::Stop;
use crate::team::{self, Agent, Pauses, Team};
use crate::{store, text, tools};

pub fn run(team: &Arc<Team>, send: &Send, out: Out) -> Result<Went> {
    let agent = team.find(&send.agent).map_err(Misuse)?;
    let persona = send
        .persona
        .as_ref()
        .map(|typed| team.personas().find(typed).map_err(Misuse))
        .transpose()?;
    let letter = Letter {
        from: send.from.clone(),
        persona: persona.map(|persona| persona.name.clone()),
        conversation: send.conversation.clone(),
        ..request(team, agent, &send.body.read(team)?)
    };
    if send.wait {
        return report(&ask(team, &Stop::on_signals()?, letter, out)?, out);
    }
    let (id, path) = post(team, letter)?;
    out.report(
        &json!({"id": id, "path": team.home.relative(&path)}),
        |_| id.to_string(),
    )?;
    if Pauses::read(&team.home).is_ok_and(|pauses| pauses.is_paused(&agent.name)) {
        out.aside(&Wait::Paused(agent.name.clone()).to_string());
    } else if !crate::live::Role::Server.is_filled(&team.home) {
        out.aside("It waits for `orchestrator tick --all`. To get the answer here, add --wait.");
    }
    Ok(Went::Fine)
}

pub fn to_persona(
    team: &Arc<Team>,
    name: String,
    body: Body,
    agent: Option<String>,
    out: Out,
) -> Result<Went> {
    let agent = payer(team, agent.as_deref())?.name.to_string();
    run(
        team,
        &Send {
            agent,
            body,
            from: Name::owner(),
            persona: Some(name),
            conversation: None,
            wait: true,
        },
        out,
    )
}

pub fn roundtable(team: &Arc<Team>, asked: Roundtable, out: Out) -> Result<Went> {
    let Roundtable {
        topic,
        persona: personas,
        describe: descriptions,
        count,
        rounds,
        agent,
    } = asked;
    let topic = topic.read(team)?;
    let wanted = Gathering {
        personas,
        descriptions,
        count,
        rounds,
    };
    tools::table(team, &topic, &wanted).map_err(Misuse)?;
    let letter = Letter {
        method: Some(Method::Roundtable(wanted)),
        ..request(team, payer(team, agent.as_deref())?, &topic)
    };
    report(&ask(team, &Stop::on_signals()?, letter, out)?, out)
}

/// The agent named, or else the central one, or else any on this host.
pub fn payer<'a>(team: &'a Team, typed: Option<&str>) -> Result<&'a Agent, Misuse> {
    let central = team.residents().find(|agent| team.is_central(agent));
    let usual = central
        .or(team.residents().next())
        .map_or(&team.settings.central, |it| &it.name);
    team.find(typed.unwrap_or(usual.as_str())).map_err(Misuse)
}

pub fn ask(team: &Arc<Team>, stop: &Stop, letter: Letter, out: Out) -> Result<Answer> {
    let agent = letter.to.clone();
    wait::answer(team, stop, &agent, post(team, letter)?.0, out.reserved())
}

pub fn report(answer: &Answer, out: Out) -> Result<Went> {
    out.report(answer, |answer| answer.unshown_body().into())?;
    Ok(Went::fine_if(answer.finished.status == Status::Ok))
}

pub fn broadcast(team: &Team, body: &Body, out: Out) -> Result<Went> {
    team.must_be_here(&team.settings.central)?;
    let path = team.home.broadcast();
    store::replace(
        &path,
        team::broadcast_text(&body.read(team)?).map_err(|cause| Misuse(cause.into()))?,
    )?;
    let path = team.home.relative(&path);
    out.report(&json!({"path": path}), |_| {
        format!("Every run from now on sees it, in {path}.")
    })?;
    Ok(Went::Fine)
}

impl Body {
    fn read(&self, team: &Team) -> Result<String> {
        let unreadable =
            |source: &str, cause: anyhow::Error| Misuse(format!("can't read {source}: {cause:#}"));
        let mut parts = vec![match self.text.as_slice() {
            [dash] if dash == "-" => {
                standard_input().map_err(|cause| unreadable("standard input", cause))?
            }
            words => words.join(" "),
        }];
        for path in &self.file {
            let content = if path == "-" {
                standard_input()
            } else {
                text::read(path)
            };
            parts.push(content.map_err(|cause| unreadable(path.as_str(), cause))?);
        }
        match parts
            .iter()
            .map(|part| part.trim())
            .collect::<Vec<_>>()
            .join("\n\n")
            .trim()
        {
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
    anyhow::ensure!(bytes.len() <= text::LARGEST, "it is over 4 MiB");
    Ok(text::decode(&bytes)?)
}
