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

/// A JSON Schema, held as text. It is copied, measured and sent at every step, and never looked
/// into.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Schema(Box<RawValue>);

impl Schema {
    pub fn text(&self) -> &str {
        self.0.get()
    }
}

impl TryFrom<Value> for Schema {
    type Error = serde_json::Error;

    /// Fails on a key that `serde_json` keeps for itself.
    fn try_from(schema: Value) -> serde_json::Result<Self> {
        to_raw_value(&schema).map(Self)
    }
}

/// A request's body. The tools are kept out of the tree of its other fields, where each schema
/// would be parsed again.
pub fn body(fields: &Value, tools: impl Iterator<Item: Serialize>) -> String {
    #[derive(Serialize)]
    struct Body<'a, T> {
        #[serde(flatten)]
        fields: &'a Value,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tools: Vec<T>,
    }
    serde_json::to_string(&Body {
        fields,
        tools: tools.collect(),
    })
    .expect("a JSON object can be written")
}
