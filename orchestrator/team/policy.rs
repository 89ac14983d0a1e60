//! A skill's guardrail: bounds on its probe's facts, which decide whether a model is asked at all.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use super::permissions::field;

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
    /// Why the skill ends here.
    pub objection: Option<String>,
    pub warnings: Vec<String>,
}

impl Policy {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let document: Value = serde_saphyr::from_str(&text.replace('\t', "  "))?;
        let bound = |(key, limit): (&String, &Value)| {
            let (side, fact) = match key.trim().to_lowercase().split_once('_') {
                Some(("min", fact)) => (Side::Min, fact.to_owned()),
                Some(("max", fact)) => (Side::Max, fact.to_owned()),
                _ => bail!("`{key}` is no bound; start it with `min_` or `max_`"),
            };
            Ok(Bound {
                side,
                fact,
                limit: number(limit).with_context(|| format!("`{key}` must be a number"))?,
            })
        };
        if let Some(stray) = document
            .as_object()
            .into_iter()
            .flatten()
            .find(|field| bound(*field).is_ok())
        {
            bail!(
                "`{}` bounds nothing where it is; indent it under `notify:`",
                stray.0
            );
        }
        match field(&document, "notify") {
            Some(Value::Object(bounds)) => {
                Ok(Self(bounds.iter().map(bound).collect::<Result<_>>()?))
            }
            Some(Value::Null) => Ok(Self(Vec::new())),
            _ => bail!("it needs `notify:`, with bounds like `min_file_count: 80` under it"),
        }
    }

    /// Every `max_` must hold and, if there is any `min_`, one of those.
    pub fn rule(&self, facts: &Facts) -> Ruling {
        let mut warnings = Vec::new();
        let mut known = Vec::new();
        for bound in &self.0 {
            let fact = facts
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(&bound.fact));
            match fact.and_then(|(_, value)| number(value)) {
                Some(value) => known.push((bound, value)),
                None => warnings.push(format!(
                    "the probe gave no number for `{}`, so its bound is left out",
                    bound.fact
                )),
            }
        }
        let on = |side| known.iter().filter(move |(bound, _)| bound.side == side);
        let said = |word, (Bound { fact, limit, .. }, value): &(&Bound, f64)| {
            format!("{fact} is {value}, {word} {limit}")
        };
        let mut broken: Vec<_> = on(Side::Max)
            .filter(|(it, value)| *value > it.limit)
            .map(|it| said("over", it))
            .collect();
        if on(Side::Min).all(|(bound, value)| *value < bound.limit) {
            broken.extend(on(Side::Min).map(|it| said("under", it)));
        }
        Ruling {
            objection: (!broken.is_empty()).then(|| broken.join("; ")),
            warnings,
        }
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
