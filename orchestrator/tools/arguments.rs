//! A tool's arguments. One struct declares them: `schemars` describes it to the model, and `serde`
//! reads it from the model's call.
//!
//! The model reads each field's `description`, and would read a doc comment in its place. A field
//! marked `#[schemars(!default)]` is asked for as required, although a call may leave it out.

mod fit;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use fit::fitted;

use super::Error;
use crate::text;

/// serde's errors call a number by its type's name, which tells a model little.
const WHOLE_NUMBERS: [&str; 3] = ["u32", "u64", "usize"];

/// Reads the arguments that the model wrote.
pub fn parse<T: DeserializeOwned>(written: &Value) -> Result<T, Error> {
    // Models write null for what they mean to leave out.
    let mut given = object(written)?.clone();
    given.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::from(given)).map_err(|error| {
        let cause = WHOLE_NUMBERS.iter().fold(error.to_string(), |cause, name| {
            cause.replace(&format!("expected {name}"), "expected a whole number")
        });
        format!("Bad arguments: {}.", text::gist(&cause, 200)).into()
    })
}

/// The arguments as the object that they must be.
pub fn object(written: &Value) -> Result<&Map<String, Value>, Error> {
    let refusal = "The arguments must be one whole JSON object. Call the tool again.";
    written.as_object().ok_or(refusal.into())
}

/// Like [`fitted`], for a built-in tool. None of those has an optional argument for which "null"
/// would make sense as a text, so there it means that the argument is left out.
pub fn fitted_to_built_in(written: &Value, schema: &Value) -> Value {
    let mut arguments = fitted(written, schema);
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    if let Some(fields) = arguments.as_object_mut() {
        fields.retain(|name, value| {
            required.contains(&name.as_str().into()) || !fit::means_nothing(value)
        });
    }
    arguments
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

/// An optional text, unless it is blank. Models fill the arguments that they don't need with empty
/// text.
pub fn filled<T: AsRef<str>>(text: Option<T>) -> Option<T> {
    text.filter(|text| !text.as_ref().trim().is_empty())
}
