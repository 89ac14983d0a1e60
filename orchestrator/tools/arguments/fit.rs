//! Giving each argument the type that its schema asks for. Small models write `"2"` for 2, `"true"`
//! for true, null for what they leave out, and a list as JSON text.
//!
//! A value that the schema allows is never changed. Nor is one that can't be understood: the tool
//! refuses that in its own words.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::json;

/// The arguments that the model wrote, with the types that the tool's schema asks for.
pub fn fitted(written: &Value, schema: &Value) -> Value {
    Shapes::of(schema, vec![schema]).fit(written)
}

/// The schemas of which a value should match one, with references and alternatives unfolded.
struct Shapes<'a> {
    /// The whole schema, into which references point.
    root: &'a Value,
    /// With none, any value will do.
    schemas: Vec<&'a Value>,
}

impl<'a> Shapes<'a> {
    fn of(root: &'a Value, mut folded: Vec<&'a Value>) -> Self {
        let mut schemas = Vec::new();
        let mut followed = HashSet::new();
        while let Some(schema) = folded.pop() {
            let alternatives: Vec<_> = ["anyOf", "oneOf", "allOf"]
                .iter()
                .filter_map(|keyword| schema[keyword].as_array())
                .flatten()
                .collect();
            let reference = schema["$ref"].as_str();
            let only_points_on =
                schema["type"].is_null() && (reference.is_some() || !alternatives.is_empty());
            if !only_points_on {
                schemas.push(schema);
            }
            folded.extend(alternatives);
            // A schema may refer to itself, so each reference is followed once.
            if let Some(pointer) = reference.and_then(|text| text.strip_prefix('#'))
                && followed.insert(pointer)
            {
                folded.extend(root.pointer(pointer));
            }
        }
        Self { root, schemas }
    }

    /// The shapes of something inside a value of these shapes.
    fn inner(&self, find: impl Fn(&'a Value) -> &'a Value) -> Self {
        let found = self.schemas.iter().map(|schema| find(schema));
        Self::of(
            self.root,
            found.filter(|schema| schema.is_object()).collect(),
        )
    }

    fn allow(&self, value: &Value) -> bool {
        self.schemas.is_empty() || self.schemas.iter().any(|schema| allows(schema, value))
    }

    fn fit(&self, written: &Value) -> Value {
        let value = self
            .retyped(written)
            .or_else(|| self.as_list_of_one(written));
        match value.unwrap_or_else(|| written.clone()) {
            Value::Object(fields) => self.fit_fields(&fields).into(),
            Value::Array(items) => {
                let shapes = self.inner(|schema| &schema["items"]);
                items.iter().map(|item| shapes.fit(item)).collect()
            }
            other => other,
        }
    }

    fn fit_fields(&self, fields: &Map<String, Value>) -> Map<String, Value> {
        let names_its_fields = self.schemas.iter().any(|it| it["properties"].is_object());
        let mut fitted = Map::new();
        for (name, written) in fields {
            let shapes = self.inner(|schema| {
                let property = schema["properties"].get(name);
                property.unwrap_or(&schema["additionalProperties"])
            });
            let value = shapes.fit(written);
            let is_unknown = names_its_fields && shapes.schemas.is_empty();
            let is_left_out = if shapes.allow(&value) {
                is_unknown && value.is_null()
            } else {
                means_nothing(&value)
            };
            if !is_left_out {
                fitted.insert(name.clone(), value);
            }
        }
        fitted
    }

    /// The first reading of a value that has a type which is allowed.
    fn retyped(&self, written: &Value) -> Option<Value> {
        if self.allow(written) {
            return Some(written.clone());
        }
        other_readings(written)
            .into_iter()
            .find(|reading| self.allow(reading))
    }

    /// A lone item where a list is asked for. A text that starts like a list is a broken one.
    fn as_list_of_one(&self, written: &Value) -> Option<Value> {
        let is_broken_list = written
            .as_str()
            .is_some_and(|text| text.trim_start().starts_with('['));
        if means_nothing(written) || is_broken_list {
            return None;
        }
        let item = self.inner(|schema| &schema["items"]).retyped(written)?;
        Some(vec![item].into()).filter(|list| self.allow(list))
    }
}

/// What a value may stand for in another type, likeliest first.
fn other_readings(written: &Value) -> Vec<Value> {
    match written {
        Value::String(_) if means_nothing(written) => vec![Value::Null],
        Value::String(text) => {
            // Python writes `True`.
            if let Ok(flag) = text.trim().to_lowercase().parse::<bool>() {
                return vec![flag.into()];
            }
            // `NaN` is parsed as null, which is not what it means.
            let parsed = json::parse(text).ok().filter(|value| !value.is_null());
            let whole = parsed.as_ref().and_then(whole_number);
            parsed.into_iter().chain(whole).collect()
        }
        // As text, a fraction would lose the digits that were written: 1.10 is not version 1.1.
        Value::Number(number) if number.is_f64() => Vec::from_iter(whole_number(written)),
        Value::Number(_) | Value::Bool(_) => vec![written.to_string().into()],
        Value::Null | Value::Array(_) | Value::Object(_) => Vec::new(),
    }
}

/// The 2 in 2.0.
fn whole_number(value: &Value) -> Option<Value> {
    let whole: i32 = value.as_f64()?.to_string().parse().ok()?;
    Some(whole.into())
}

/// Whether a value is null, or a text that stands for it.
pub fn means_nothing(value: &Value) -> bool {
    match value {
        Value::String(text) => ["", "null", "None"].contains(&text.trim()),
        other => other.is_null(),
    }
}

/// Whether a value has a type that a schema allows. One that names no type allows any.
fn allows(schema: &Value, value: &Value) -> bool {
    if value.is_null() && schema["nullable"] == true {
        return true;
    }
    let is_of_type = |name: &Value| match name.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => true,
    };
    match (&schema["type"], &schema["enum"], schema.get("const")) {
        (Value::Null, Value::Array(choices), _) => choices.contains(value),
        (Value::Null, _, Some(only)) => only == value,
        (Value::Array(names), ..) => names.iter().any(is_of_type),
        (name, ..) => is_of_type(name),
    }
}
