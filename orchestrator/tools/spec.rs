//! How a tool describes itself to the gate and to the model.

use std::sync::OnceLock;

use serde_json::{Map, Value, json};

use super::{Action, Context, Error};
use crate::config::Level;
use crate::model::{Schema, ToolSpec};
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

/// A built-in tool. Its fields are the methods of [`Usable`].
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// The rest of the description, which depends on the agent.
    pub details: fn(&Team, &Agent) -> String,
    pub parameters: &'static [Parameter],
    pub least: fn(&Team, &Agent) -> Level,
    pub asks: Examine<bool>,
    pub show: Option<Examine<String>>,
    pub run: for<'a> fn(&Context<'a>, &Value) -> Result<Action<'a>, Error>,
}

/// A [`Tool`] with its schema, which is written once and not for every run.
pub struct BuiltIn {
    tool: Tool,
    schema: OnceLock<Schema>,
}

/// A name, a shape and, if the name isn't enough, a description.
pub struct Parameter(pub &'static str, pub Shape, pub &'static str);

#[derive(Clone, Copy)]
pub enum Shape {
    RequiredText,
    Text,
    List,
    Number,
    Flag,
    /// With these fields, of which `enabled` is a flag and the rest are text.
    Object(&'static [&'static str]),
}

impl Tool {
    pub const USUAL: Self = Self {
        name: "",
        description: "",
        details: |_, _| String::new(),
        parameters: &[],
        least: |_, _| Level::Allow,
        asks: |_, _| Ok(false),
        show: None,
        run: |_, _| Err("This tool does nothing.".into()),
    };
}

impl BuiltIn {
    pub const fn new(tool: Tool) -> Self {
        Self {
            tool,
            schema: OnceLock::new(),
        }
    }
}

impl Usable for BuiltIn {
    fn name(&self) -> &str {
        self.tool.name
    }

    fn spec(&self, team: &Team, agent: &Agent) -> ToolSpec {
        let Tool {
            name,
            description,
            details,
            parameters,
            ..
        } = self.tool;
        let parameters = parameters
            .iter()
            .map(|Parameter(name, shape, about)| (*name, *shape, (*about).into()));
        ToolSpec {
            name: name.into(),
            description: format!("{description}{}", details(team, agent)),
            parameters: self.schema.get_or_init(|| schema(parameters)).clone(),
        }
    }

    fn least(&self, team: &Team, agent: &Agent) -> Level {
        (self.tool.least)(team, agent)
    }

    fn asks(&self, context: &Context<'_>, written: &Value) -> Result<bool, Error> {
        (self.tool.asks)(context, written)
    }

    fn show(&self, context: &Context<'_>, written: &Value) -> Result<String, Error> {
        self.tool.show.map_or_else(
            || Ok(format!("use `{}`\n{written:#}", self.name())),
            |show| show(context, written),
        )
    }

    fn run<'a>(&self, context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
        (self.tool.run)(context, written)
    }
}

pub fn schema<'a>(parameters: impl Iterator<Item = (&'a str, Shape, String)>) -> Schema {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, shape, description) in parameters {
        let mut schema = shape.schema();
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        properties.insert(name.into(), schema);
        required.extend(matches!(shape, Shape::RequiredText).then_some(name));
    }
    let mut schema = json!({"type": "object"});
    schema["properties"] = properties.into();
    schema["required"] = required.into();
    schema.try_into().expect("the parameters have plain names")
}

impl Shape {
    fn schema(self) -> Value {
        match self {
            Self::RequiredText | Self::Text => json!({"type": "string"}),
            Self::List => json!({"type": "array", "items": {"type": "string"}}),
            Self::Number => json!({"type": "integer"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Object(fields) => {
                let field = |name: &&str| {
                    (
                        (*name).to_owned(),
                        if *name == "enabled" {
                            Self::Flag
                        } else {
                            Self::Text
                        }
                        .schema(),
                    )
                };
                json!({"type": "object", "properties": fields.iter().map(field).collect::<Map<_, _>>()})
            }
        }
    }
}
