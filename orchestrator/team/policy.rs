//! A skill's guardrail: bounds on its probe's facts, which decide whether a model is asked at all.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use super::loose_yaml::{field, parse_strictly};

pub type Facts = Map<String, Value>;

#[derive(Clone, Debug)]
pub struct Policy(Vec<Bound>);

#[derive(Clone, Debug)]
struct Bound {
    side: Side,
    fact: String,
    limit: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Min,
    Max,
}

pub struct Ruling {
    /// The bounds that the facts break, if any. They end the skill before a model is asked.
    pub objection: Option<String>,
    pub warnings: Vec<String>,
}

impl Policy {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let document: Value = parse_strictly(&text.replace('\t', "  "))?;
        for (key, value) in document.as_object().into_iter().flatten() {
            if Bound::parse(key, value).is_ok() {
                bail!("`{key}` bounds nothing where it is; indent it under `notify:`");
            }
        }
        match field(&document, "notify") {
            Some(Value::Object(fields)) => {
                let bounds = fields.iter().map(|(key, limit)| Bound::parse(key, limit));
                Ok(Self(bounds.collect::<Result<_>>()?))
            }
            Some(Value::Null) => Ok(Self(Vec::new())),
            _ => bail!("it needs `notify:`, with bounds like `min_file_count: 80` under it"),
        }
    }

    /// Checks the facts. Every `max_` must hold and, if there is any `min_`, one of those.
    pub fn rule(&self, facts: &Facts) -> Ruling {
        let mut warnings = Vec::new();
        let mut broken = Vec::new();
        let mut missed_minimums = Vec::new();
        let mut has_reached_a_minimum = false;
        for Bound { side, fact, limit } in &self.0 {
            let found = facts
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(fact));
            let Some(value) = found.and_then(|(_, value)| number(value)) else {
                warnings.push(format!(
                    "the probe gave no number for `{fact}`, so its bound is left out"
                ));
                continue;
            };
            match side {
                Side::Max if value > *limit => {
                    broken.push(format!("{fact} is {value}, over {limit}"))
                }
                Side::Max => {}
                Side::Min if value < *limit => {
                    missed_minimums.push(format!("{fact} is {value}, under {limit}"))
                }
                Side::Min => has_reached_a_minimum = true,
            }
        }
        if !has_reached_a_minimum {
            broken.extend(missed_minimums);
        }
        Ruling {
            objection: (!broken.is_empty()).then(|| broken.join("; ")),
            warnings,
        }
    }
}

impl Bound {
    fn parse(key: &str, limit: &Value) -> Result<Self> {
        let (side, fact) = match key.trim().to_lowercase().split_once('_') {
            Some(("min", fact)) => (Side::Min, fact.to_owned()),
            Some(("max", fact)) => (Side::Max, fact.to_owned()),
            _ => bail!("`{key}` is no bound; start it with `min_` or `max_`"),
        };
        let limit = number(limit).with_context(|| format!("`{key}` must be a number"))?;
        Ok(Self { side, fact, limit })
    }
}

/// A list counts as its length, and true as 1.
fn number(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite()),
        Value::Array(items) => Some(items.len() as f64),
        Value::Bool(flag) => Some(f64::from(u8::from(*flag))),
        other => other.as_f64(),
    }
}
