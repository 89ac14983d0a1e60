//! A tool's arguments. One struct declares them: `schemars` describes it to the model, and `serde`
//! reads it from the model's call.
//!
//! The model reads each field's `description`, and would read a doc comment in its place. A field
//! marked `#[schemars(!default)]` is asked for as required, although a call may leave it out.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Error;
use crate::text;

/// Reads the arguments that the model wrote.
pub fn parse<T: DeserializeOwned>(written: &Value) -> Result<T, Error> {
    let Some(fields) = written.as_object() else {
        return Err("The arguments must be one whole JSON object. Call the tool again.".into());
    };
    // Models write null for what they mean to leave out.
    let mut given = fields.clone();
    given.retain(|_, value| !value.is_null());
    serde_json::from_value(given.into())
        .map_err(|error| format!("Bad arguments: {}.", text::gist(&error.to_string(), 200)).into())
}

/// The JSON Schema that describes `T` to a model.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // The struct's own doc comment is for programmers. The tool has a description already.
    schema.remove("description");
    simplified(schema.as_value())
}

/// Keeps only the keywords that every provider accepts. Any other would also be paid for in every
/// request.
fn simplified(schema: &Value) -> Value {
    let mut kept = Map::new();
    for keyword in ["type", "items", "properties", "required", "description"] {
        let value = match (keyword, &schema[keyword]) {
            (_, Value::Null) => continue,
            // An `Option` has the types `[T, "null"]`. That it is not required says enough.
            ("type", Value::Array(types)) => types[0].clone(),
            ("items", items) => simplified(items),
            ("properties", Value::Object(properties)) => properties
                .iter()
                .map(|(name, property)| (name.clone(), simplified(property)))
                .collect(),
            (_, value) => value.clone(),
        };
        kept.insert(keyword.into(), value);
    }
    kept.into()
}

/// An argument that is asked for as text, which models also write as an object or a number.
pub fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
