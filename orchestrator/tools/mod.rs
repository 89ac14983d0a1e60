//! What an agent can do. Every call passes the gate in this file, and every path the one in `bounds`.
//!
//! A tool changes nothing itself. It stages its effects, and they take place when the run has journalled them.

mod bounds;
mod broadcast;
mod edit;
mod files;
mod handoff;
mod letters;
mod ls;
mod notify;
mod persona;
mod read;
mod write;

use std::cell::RefCell;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub use persona::{Assignment, hand_back};

use crate::config::Level;
use crate::id::Id;
use crate::journal::{Answer, Seen, State};
use crate::mailbox::{Posted, Routine};
use crate::model::{Call, Outcome, ToolSpec};
use crate::team::{Agent, Team};
use crate::{name, text};

/// The most that one call gives back to the model, in bytes.
const LARGEST_OUTPUT: usize = 48_000;

const TOOLS: [Tool; 8] =
    [handoff::TOOL, persona::TOOL, notify::TOOL, broadcast::TOOL, read::TOOL, ls::TOOL, write::TOOL, edit::TOOL];

struct Tool {
    name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    central_only: bool,
    run: for<'a> fn(&Context<'a>, &Value) -> Result<Action<'a>, Error>,
}

/// A name, a shape and, if the name isn't enough, a description.
struct Parameter(&'static str, Shape, &'static str);

enum Shape {
    RequiredText,
    Text,
    Paths,
    Number,
    Flag,
}

/// The call that is being answered.
pub struct Context<'a> {
    pub team: &'a Team,
    pub agent: &'a Agent,
    pub run: &'a State,
    pub call: usize,
    /// What it has looked at on a heartbeat's behalf.
    pub looked: RefCell<Seen>,
}

pub enum Action<'a> {
    Done(Answer),
    /// Send this request. Its result is the answer.
    Await(Posted),
    /// Run this child. Its output is the answer.
    Delegate(Assignment<'a>),
}

/// Says who must react.
pub enum Error {
    /// The model reads it, and may try something else.
    Model(String),
    /// The machine is at fault, and the run waits until it is mended.
    Machine(anyhow::Error),
}

/// The tools that an agent is told about.
pub fn offered(team: &Team, agent: &Agent) -> Vec<ToolSpec> {
    TOOLS.iter().filter(|tool| tool.level(team, agent) != Level::Deny).map(Tool::spec).collect()
}

/// Every tool, with how freely the agent may use it.
pub fn levels<'a>(team: &'a Team, agent: &'a Agent) -> impl Iterator<Item = (&'static str, Level)> + 'a {
    TOOLS.iter().map(move |tool| (tool.name, tool.level(team, agent)))
}

/// The gate. It judges by the current settings, whatever the run was offered when it began.
pub fn call<'a>(context: &Context<'a>, call: &Call) -> anyhow::Result<Action<'a>> {
    let Context { team, agent, .. } = context;
    let action = match TOOLS.iter().find(|tool| tool.name.eq_ignore_ascii_case(&call.tool)) {
        Some(tool) => permit(tool.level(team, agent), &format!("use `{}`", tool.name))
            .and_then(|()| (tool.run)(context, &call.arguments)),
        None => {
            Err(name::unknown("tool", &call.tool, context.run.start.brief.tools.iter().map(|tool| tool.name.as_str()))
                .into())
        }
    };
    action.or_else(|error| error.into_answer().map(Action::Done))
}

/// Makes an answer of something long. What is over the cap is saved, and the model is told how to read on.
pub fn capped(context: &Context<'_>, outcome: Outcome) -> anyhow::Result<Answer> {
    if outcome.text.len() <= LARGEST_OUTPUT {
        return Ok(outcome.into());
    }
    let path = format!("work/overflow/{}.md", context.id_for("overflow"));
    let saved = files::save(context, &path, &outcome.text);
    let (mut answer, rest) = match saved {
        Ok(answer) => (answer, format!("All of it is in {path}: `read` that for the rest")),
        Err(error) => (error.into_answer()?, "The rest could not be saved: ask for less at a time".into()),
    };
    let text = format!(
        "{}\n\n[Cut at {LARGEST_OUTPUT} of {} bytes. {rest}.]",
        text::head(&outcome.text, LARGEST_OUTPUT),
        outcome.text.len()
    );
    answer.outcome = Outcome { text, ..outcome };
    Ok(answer)
}

fn permit(level: Level, deed: &str) -> Result<(), Error> {
    match level {
        Level::Allow => Ok(()),
        Level::Ask => Err(format!("Refused: to {deed} you need the owner's approval, and can't ask for it here. Say in your result what you would do.").into()),
        Level::Deny => Err(format!("Refused: you may not {deed}.").into()),
    }
}

fn arguments<T: DeserializeOwned>(written: &Value) -> Result<T, Error> {
    let Some(fields) = written.as_object() else {
        return Err("The arguments must be one whole JSON object. Call the tool again.".into());
    };
    // Models write null for what they mean to leave out.
    let given: Map<_, _> =
        fields.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), value.clone())).collect();
    serde_json::from_value(given.into())
        .map_err(|error| format!("Bad arguments: {}.", text::gist(&error.to_string(), 200)).into())
}

impl Tool {
    fn level(&self, team: &Team, agent: &Agent) -> Level {
        if self.central_only && !team.is_central(agent) {
            Level::Deny
        } else {
            team.settings.rules(&agent.name).level(self.name)
        }
    }

    fn spec(&self) -> ToolSpec {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for Parameter(name, shape, description) in self.parameters {
            let mut schema = match shape {
                Shape::RequiredText | Shape::Text => json!({"type": "string"}),
                Shape::Paths => json!({"type": "array", "items": {"type": "string"}}),
                Shape::Number => json!({"type": "integer"}),
                Shape::Flag => json!({"type": "boolean"}),
            };
            if !description.is_empty() {
                schema["description"] = (*description).into();
            }
            properties.insert((*name).into(), schema);
            required.extend(matches!(shape, Shape::RequiredText).then_some(*name));
        }
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        ToolSpec { name: self.name.into(), description: self.description.into(), parameters }
    }
}

impl Context<'_> {
    fn serves_heartbeat(&self) -> bool {
        self.run.start.routine == Some(Routine::Heartbeat)
    }

    /// The id of something that this call makes.
    pub fn id_for(&self, thing: &str) -> Id {
        self.run.id_for(format_args!("{}/{thing}", self.call))
    }
}

impl Action<'_> {
    fn said(text: impl Into<String>) -> Self {
        Self::Done(Outcome::ok(text).into())
    }
}

impl Error {
    fn into_answer(self) -> anyhow::Result<Answer> {
        match self {
            Self::Model(text) => Ok(Outcome::error(text).into()),
            Self::Machine(error) => Err(error),
        }
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        Self::Model(text)
    }
}

impl From<&str> for Error {
    fn from(text: &str) -> Self {
        Self::Model(text.into())
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Machine(error)
    }
}
