//! How a tool describes itself to the gate and to the model.

use schemars::JsonSchema;
use serde_json::Value;

use super::{Action, Context, Error, arguments};
use crate::config::Level;
use crate::model::ToolSpec;
use crate::team::{Agent, Team};

pub trait Usable {
    fn name(&self) -> &str;
    fn spec(&self, team: &Team, agent: &Agent) -> ToolSpec;
    /// The freest level that this agent can have, whatever its rules say.
    fn least(&self, team: &Team, agent: &Agent) -> Level;
    /// Whether this call asks the owner, although the tool is allowed.
    fn asks(&self, context: &Context<'_>, written: &Value) -> Result<bool, Error>;
    /// For the owner: a headline that follows "to", and exactly what the call would do.
    fn show(&self, context: &Context<'_>, written: &Value) -> Result<String, Error>;
    fn run<'a>(&self, context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error>;
}

type Examine<T> = fn(&Context<'_>, &Value) -> Result<T, Error>;

type Run = for<'a> fn(&Context<'a>, &Value) -> Result<Action<'a>, Error>;

/// A built-in tool. Its fields are the methods of [`Usable`].
pub struct BuiltIn {
    pub name: &'static str,
    pub description: &'static str,
    /// The rest of the description, which depends on the agent.
    pub details: fn(&Team, &Agent) -> String,
    pub parameters: Value,
    pub least: fn(&Team, &Agent) -> Level,
    pub asks: Examine<bool>,
    pub show: Option<Examine<String>>,
    pub run: Run,
}

impl BuiltIn {
    /// A tool that any agent may use without asking, unless the settings say otherwise.
    pub fn new<Arguments: JsonSchema>(
        name: &'static str,
        description: &'static str,
        run: Run,
    ) -> Self {
        Self {
            name,
            description,
            details: |_, _| String::new(),
            parameters: arguments::schema::<Arguments>(),
            least: |_, _| Level::Allow,
            asks: |_, _| Ok(false),
            show: None,
            run,
        }
    }
}

impl Usable for BuiltIn {
    fn name(&self) -> &str {
        self.name
    }

    fn spec(&self, team: &Team, agent: &Agent) -> ToolSpec {
        ToolSpec {
            name: self.name.into(),
            description: format!("{}{}", self.description, (self.details)(team, agent)),
            parameters: self.parameters.clone(),
        }
    }

    fn least(&self, team: &Team, agent: &Agent) -> Level {
        (self.least)(team, agent)
    }

    fn asks(&self, context: &Context<'_>, written: &Value) -> Result<bool, Error> {
        (self.asks)(context, written)
    }

    fn show(&self, context: &Context<'_>, written: &Value) -> Result<String, Error> {
        match self.show {
            Some(show) => show(context, written),
            None => Ok(format!("use `{}`\n{written:#}", self.name)),
        }
    }

    fn run<'a>(&self, context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
        (self.run)(context, written)
    }
}
