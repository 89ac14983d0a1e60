//! How a tool describes itself to the gate and to the model.

use schemars::JsonSchema;
use serde_json::Value;

use super::chain::Footprint;
use super::step::Nature;
use super::{Action, Context, Error, arguments};
use crate::config::Level;
use crate::model::{Schema, ToolSpec};
use crate::team::{Agent, Grant, Team};
use crate::text::Subject;

/// A built-in tool, a command of the owner's, or a tool of an MCP server. In each method, `written`
/// is the call's arguments as the model wrote them.
pub trait Tool {
    fn name(&self) -> &str;
    fn spec(&self, team: &Team, agent: &Agent) -> ToolSpec;
    /// The freest level that this agent can have, whatever its rules say.
    fn freest_level(&self, team: &Team, agent: &Agent) -> Level;
    /// Whether this call asks the owner, although the tool is allowed.
    fn asks(&self, context: &Context<'_>, written: &Value) -> Result<bool, Error>;
    /// Whether it asks in a run that outside text may be steering, since it could carry something
    /// away or do harm.
    fn asks_when_marked(&self, _: &Context<'_>, _: &Value) -> Result<bool, Error> {
        Ok(false)
    }
    /// What a permission's pattern is matched against, if the call can have one.
    fn subject(&self, context: &Context<'_>, written: &Value) -> Result<Option<Subject>, Error>;
    /// The access that approving the call gives.
    fn grant(&self, _: &Context<'_>, _: &Value) -> Result<Option<Grant>, Error> {
        Ok(None)
    }
    /// What kind of effect the call has, which decides its order among the step's other calls.
    fn nature(&self, written: &Value) -> Nature;
    /// The files that the call uses, if that is all that ties it to the step's other calls.
    fn footprint(&self, _: &Context<'_>, _: &Value) -> Option<Footprint> {
        None
    }
    /// What the owner is asked to approve: a first line that follows the word "to", and then
    /// exactly what the call would do.
    fn show(&self, context: &Context<'_>, written: &Value) -> Result<String, Error>;
    fn run<'a>(&self, context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error>;
    /// Whether a trial only pretends to make the call, since its effect would outlast the trial.
    fn is_faked_in_trials(&self) -> bool {
        false
    }
}

type Examine<T> = fn(&Context<'_>, &Value) -> Result<T, Error>;

type Run = for<'a> fn(&Context<'a>, &Value) -> Result<Action<'a>, Error>;

/// A built-in tool. Most of its fields stand for the method of [`Tool`] with the same name.
pub struct BuiltIn {
    pub name: &'static str,
    pub description: &'static str,
    /// The rest of the description, which depends on the agent.
    pub details: fn(&Team, &Agent) -> String,
    pub parameters: Schema,
    pub freest_level: fn(&Team, &Agent) -> Level,
    pub asks: Examine<bool>,
    pub asks_when_marked: Examine<bool>,
    pub subject: Examine<Option<Subject>>,
    pub grant: Examine<Option<Grant>>,
    pub nature: fn(&Value) -> Nature,
    pub footprint: fn(&Context<'_>, &Value) -> Option<Footprint>,
    pub show: Option<Examine<String>>,
    pub run: Run,
    pub is_faked_in_trials: bool,
    /// Whether the tool stages a changed copy of a file that another run may change too. A lock is
    /// held during such a call, so it must never wait for the network or a command.
    pub changes_files: bool,
    /// Whether it leaves something for later, such as a proposal, and its outcome only confirms that.
    pub is_for_the_record: bool,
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
            parameters: arguments::schema::<Arguments>().into(),
            freest_level: |_, _| Level::Allow,
            asks: |_, _| Ok(false),
            asks_when_marked: |_, _| Ok(false),
            subject: |_, _| Ok(None),
            grant: |_, _| Ok(None),
            nature: |_| Nature::Other,
            footprint: |_, _| None,
            show: None,
            run,
            is_faked_in_trials: false,
            changes_files: false,
            is_for_the_record: false,
        }
    }

    fn fitted(&self, written: &Value) -> Value {
        arguments::fitted_to_built_in(written, &self.parameters)
    }
}

impl Tool for BuiltIn {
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

    fn freest_level(&self, team: &Team, agent: &Agent) -> Level {
        (self.freest_level)(team, agent)
    }

    fn asks(&self, context: &Context<'_>, written: &Value) -> Result<bool, Error> {
        (self.asks)(context, &self.fitted(written))
    }

    fn asks_when_marked(&self, context: &Context<'_>, written: &Value) -> Result<bool, Error> {
        (self.asks_when_marked)(context, &self.fitted(written))
    }

    fn subject(&self, context: &Context<'_>, written: &Value) -> Result<Option<Subject>, Error> {
        (self.subject)(context, &self.fitted(written))
    }

    fn grant(&self, context: &Context<'_>, written: &Value) -> Result<Option<Grant>, Error> {
        (self.grant)(context, &self.fitted(written))
    }

    fn nature(&self, written: &Value) -> Nature {
        (self.nature)(&self.fitted(written))
    }

    fn footprint(&self, context: &Context<'_>, written: &Value) -> Option<Footprint> {
        (self.footprint)(context, &self.fitted(written))
    }

    fn show(&self, context: &Context<'_>, written: &Value) -> Result<String, Error> {
        let written = self.fitted(written);
        match self.show {
            Some(show) => show(context, &written),
            None => Ok(format!("use `{}`\n{written:#}", self.name)),
        }
    }

    fn run<'a>(&self, context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
        (self.run)(context, &self.fitted(written))
    }

    fn is_faked_in_trials(&self) -> bool {
        self.is_faked_in_trials
    }
}

/// The freest level of a tool that only some agents have.
pub fn allow_if(has_tool: bool) -> Level {
    if has_tool { Level::Allow } else { Level::Deny }
}
