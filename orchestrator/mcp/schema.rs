//! A tool's schema, in a form that every provider accepts.
//!
//! A provider refuses a whole request for one schema that it finds invalid, so one bad tool would
//! stop all the work of its agents. What is taken out here costs nothing but a hint to the model,
//! since the server still checks what it is sent.

use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

pub fn parameters(written: &Value) -> Value {
    let mut schema = with_plain_top(written);
    let whole = schema.clone();
    repair(&mut schema, &whole);
    schema
}

/// Providers want a plain object at the top, so the properties of any alternatives there are merged
/// into one.
fn with_plain_top(schema: &Value) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let mut properties = top
        .get("properties")
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    for key in ["anyOf", "oneOf", "allOf", "enum", "not", "$schema"] {
        let Some(Value::Array(alternatives)) = top.shift_remove(key) else {
            continue;
        };
        for alternative in alternatives {
            if let Some(more) = alternative["properties"].as_object() {
                properties.extend(more.clone());
            }
        }
    }
    top.insert("type".into(), json!("object"));
    top.insert("properties".into(), properties.into());
    top.into()
}

/// Repairs a schema, and those inside it. The `whole` is what a `$ref` points into.
fn repair(schema: &mut Value, whole: &Value) {
    match schema {
        Value::Object(keywords) => repair_keywords(keywords, whole),
        Value::Bool(_) => {}
        _ => *schema = json!({}),
    }
}

fn repair_keywords(keywords: &mut Map<String, Value>, whole: &Value) {
    keywords.retain(|keyword, value| is_well_formed(keyword, value, whole));
    let is_array = match keywords.get("type") {
        Some(Value::Array(types)) => types.contains(&json!("array")),
        one => one == Some(&json!("array")),
    };
    // OpenAI refuses an array that doesn't say what it holds, even if that is anything.
    if is_array {
        keywords.entry("items").or_insert(json!({}));
    }
    for (keyword, value) in keywords {
        match (Holds::of(keyword), value) {
            (Some(Holds::Schema), inner) => repair(inner, whole),
            (Some(Holds::Schemas), Value::Array(list)) => {
                list.iter_mut().for_each(|inner| repair(inner, whole));
            }
            (Some(Holds::NamedSchemas), Value::Object(named)) => {
                named.values_mut().for_each(|inner| repair(inner, whole));
            }
            _ => {}
        }
    }
}

/// What the value of a keyword is.
enum Holds {
    Schema,
    Schemas,
    NamedSchemas,
    Types,
    Names,
    Values,
    Reference,
    Text,
    Number,
    Count,
    Flag,
}

impl Holds {
    /// Returns `None` for a keyword that can hold anything, as an unknown one can.
    fn of(keyword: &str) -> Option<Self> {
        Some(match keyword {
            "items" | "contains" | "not" | "if" | "then" | "else" | "propertyNames" => Self::Schema,
            "additionalProperties" | "unevaluatedProperties" | "unevaluatedItems" => Self::Schema,
            "anyOf" | "oneOf" | "allOf" | "prefixItems" => Self::Schemas,
            "properties" | "patternProperties" | "dependentSchemas" => Self::NamedSchemas,
            "$defs" | "definitions" => Self::NamedSchemas,
            "type" => Self::Types,
            "required" => Self::Names,
            "enum" | "examples" => Self::Values,
            "$ref" => Self::Reference,
            "title" | "description" | "pattern" | "format" => Self::Text,
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Self::Number,
            "multipleOf" => Self::Number,
            "minLength" | "maxLength" | "minItems" | "maxItems" => Self::Count,
            "minProperties" | "maxProperties" => Self::Count,
            "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => Self::Flag,
            _ => return None,
        })
    }
}

fn is_well_formed(keyword: &str, value: &Value, whole: &Value) -> bool {
    let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
    match Holds::of(keyword) {
        Some(Holds::Schema) => value.is_object() || value.is_boolean(),
        Some(Holds::Schemas) => value.as_array().is_some_and(|list| !list.is_empty()),
        Some(Holds::NamedSchemas) => value.is_object(),
        Some(Holds::Types) => is_type(value) || (is_set_of(value, is_type) && value[0].is_string()),
        Some(Holds::Names) => is_set_of(value, Value::is_string),
        Some(Holds::Values) => value.is_array(),
        Some(Holds::Reference) => {
            let pointer = value.as_str().and_then(|target| target.strip_prefix('#'));
            pointer.is_some_and(|pointer| whole.pointer(pointer).is_some())
        }
        Some(Holds::Text) => value.is_string(),
        Some(Holds::Number) => value.is_number(),
        Some(Holds::Count) => value.is_u64(),
        Some(Holds::Flag) => value.is_boolean(),
        None => true,
    }
}

/// Whether it is a list of such members, with none twice.
fn is_set_of(value: &Value, is_member: impl Fn(&Value) -> bool) -> bool {
    value.as_array().is_some_and(|list| {
        let mut members = list.iter().enumerate();
        members.all(|(place, member)| is_member(member) && !list[..place].contains(member))
    })
}
