//! Tools as they are offered to a model.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Schema,
}

/// A JSON Schema, held as text. It is copied, measured and sent at every step, and never looked into.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Value")]
pub struct Schema(Box<RawValue>);

impl Schema {
    pub fn text(&self) -> &str {
        self.0.get()
    }
}

impl From<Value> for Schema {
    fn from(schema: Value) -> Self {
        Self(to_raw_value(&schema).expect("a JSON value can be written"))
    }
}

/// A request's body. The tools are kept out of the tree of its other fields, where each schema would be parsed again.
pub fn body(fields: &Value, tools: impl Iterator<Item: Serialize>) -> String {
    #[derive(Serialize)]
    struct Body<'a, T> {
        #[serde(flatten)]
        fields: &'a Value,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tools: Vec<T>,
    }
    serde_json::to_string(&Body { fields, tools: tools.collect() }).expect("a JSON object can be written")
}
