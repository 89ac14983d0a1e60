//! Tools as they are offered to a model.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Schema,
}

/// The JSON Schema of a tool's arguments. Every run carries it and every call is priced by its
/// size, so it is shared, and measured once.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Value")]
pub struct Schema {
    json: Arc<Value>,
    bytes: usize,
}

impl Schema {
    /// Its size as compact JSON.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl From<Value> for Schema {
    fn from(json: Value) -> Self {
        Self {
            bytes: json.to_string().len(),
            json: Arc::new(json),
        }
    }
}

impl Deref for Schema {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}
