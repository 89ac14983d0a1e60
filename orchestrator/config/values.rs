//! The kinds of value that a setting can have, each read as people type it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use chrono_tz::{TZ_VARIANTS, Tz};
use serde::de::{Deserializer, Error};
use serde::{Deserialize, Serialize};

use crate::money::Usd;
use crate::name::{self, Name};

/// Declares an enum whose values are words, matched in any letter case.
///
/// `$what` names the kind of value in errors. Words after a `|` are other spellings. A variant
/// after the braces is one that no word selects.
macro_rules! words {
    (
        $(#[$doc:meta])*
        $name:ident as $what:literal { $($value:ident = $word:literal $(| $also:literal)*),+ }
        $($hidden:ident)?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name { $(#[serde(rename = $word)] $value,)+ $($hidden)? }

        impl FromStr for $name {
            type Err = String;

            fn from_str(typed: &str) -> Result<Self, String> {
                match name::fold(typed).as_str() {
                    $($word $(| $also)* => Ok(Self::$value),)+
                    _ => Err(name::unknown($what, typed, [$($word),+])),
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(typed: String) -> Result<Self, String> {
                typed.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$value => $word,)+
                    $(Self::$hidden => stringify!($hidden))?
                })
            }
        }
    };
}
pub(super) use words;

words! {
    /// A class of model.
    Tier as "tier" { Judgment = "judgment" | "judgement", Writing = "writing", Light = "light" }
}
words! {
    /// A wire format. No word selects `Rehearsal`, so no real home can fall back to it.
    Api as "API" { Anthropic = "anthropic", OpenAi = "openai", Responses = "responses" } Rehearsal
}
words! {
    /// The header that carries a key.
    Auth as "way to send a key" { ApiKey = "x-api-key", Bearer = "bearer" }
}
words! {
    /// What an OpenAI-compatible server calls the cap on output.
    TokenField as "field" { Classic = "max_tokens", Completion = "max_completion_tokens" }
}
words! {
    /// How freely an agent may do something, from the most free.
    Level as "level" { Allow = "allow", Ask = "ask", Deny = "deny" }
}
words! {
    /// What becomes of a run that has read outside text.
    Outside as "value" { Mark = "mark", Trust = "trust" }
}
words! {
    /// Which sandbox commands run in.
    SandboxChoice as "sandbox" {
        Auto = "auto",
        Bubblewrap = "bubblewrap" | "bwrap",
        Landlock = "landlock",
        None = "none"
    }
}
words! {
    /// Upkeep that the runtime briefs an agent for. No word selects `OwnTask`, which is an owner's
    /// task for every agent.
    Upkeep as "builtin" {
        Reflect = "reflect",
        Synthesize = "synthesize" | "synthesise",
        ReviewMistakes = "review-mistakes",
        PruneNotes = "prune-notes",
        PruneSynthesis = "prune-synthesis"
    } OwnTask
}
words! {
    /// What becomes of a job's slot that is late.
    Missed as "rule for missed slots" { RunOnce = "run-once" | "run_once", Skip = "skip" }
}

impl Upkeep {
    /// Whether it is shown each line of the daily notes once.
    pub fn reads_new_notes(self) -> bool {
        matches!(self, Self::Reflect | Self::Synthesize)
    }
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Judgment, Self::Writing, Self::Light];
}

/// `provider/model`. The model's own id may hold more slashes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ModelId {
    pub provider: Name,
    pub name: String,
}

impl ModelId {
    /// Routers and clouds put the maker before a model's name.
    pub fn is_claude(&self) -> bool {
        self.name.starts_with("claude") || self.name.contains("anthropic")
    }

    pub(super) fn rehearsal(tier: Tier) -> Self {
        Self {
            provider: Name::rehearsal(),
            name: tier.to_string(),
        }
    }
}

impl TryFrom<String> for ModelId {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        if let Some((provider, name)) = typed.split_once('/')
            && let Ok(provider) = provider.parse()
            && !name.trim().is_empty()
        {
            return Ok(Self {
                provider,
                name: name.trim().into(),
            });
        }
        Err(format!(
            "`{typed}` is not a provider and a model; write it like \"anthropic/claude-opus-5-6\""
        ))
    }
}

impl From<ModelId> for String {
    fn from(id: ModelId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.name)
    }
}

/// A number that is not negative, also when it was typed in quotes or with a dollar sign.
fn number(value: &toml::Value) -> Option<f64> {
    let number = match value {
        toml::Value::Integer(whole) => *whole as f64,
        toml::Value::Float(number) => *number,
        toml::Value::String(typed) => typed.trim().trim_start_matches('$').parse().ok()?,
        _ => return None,
    };
    (number.is_finite() && number >= 0.0).then_some(number)
}

fn is_word(value: &toml::Value, word: &str) -> bool {
    value
        .as_str()
        .is_some_and(|typed| name::fold(typed) == word)
}

/// A ceiling on spend. Zero means zero: only `"unlimited"` lifts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cap {
    At(Usd),
    Unlimited,
}

impl<'de> Deserialize<'de> for Cap {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(from)?;
        if is_word(&value, "unlimited") {
            return Ok(Self::Unlimited);
        }
        let dollars = number(&value).ok_or_else(|| {
            D::Error::custom("a cap is a number of dollars, 0 or more, or \"unlimited\"")
        })?;
        Ok(Self::At(dollars.into()))
    }
}

impl Serialize for Cap {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::At(amount) => amount.serialize(to),
            Self::Unlimited => to.serialize_str("unlimited"),
        }
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(amount) => amount.fmt(f),
            Self::Unlimited => f.pad("unlimited"),
        }
    }
}

/// A sum, or a price per million tokens.
#[derive(Clone, Copy)]
pub(super) struct Dollars(pub f64);

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let rate = number(&toml::Value::deserialize(from)?);
        rate.map(Self).ok_or_else(|| {
            D::Error::custom("write a number of dollars, 0 or more; a price is per million tokens")
        })
    }
}

/// A number from 0 to 1.
#[derive(Clone, Copy)]
pub(super) struct Share(pub f64);

impl<'de> Deserialize<'de> for Share {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let share = number(&toml::Value::deserialize(from)?).filter(|share| *share <= 1.0);
        share
            .map(Self)
            .ok_or_else(|| D::Error::custom("write a number from 0 to 1"))
    }
}

/// A whole number, at least `LEAST`.
#[derive(Clone, Copy)]
pub(super) struct Count<const LEAST: u32>(pub u32);

impl<'de, const LEAST: u32> Deserialize<'de> for Count<LEAST> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let range = f64::from(LEAST)..=f64::from(u32::MAX);
        match number(&toml::Value::deserialize(from)?) {
            Some(count) if count.fract() == 0.0 && range.contains(&count) => Ok(Self(count as u32)),
            _ => Err(D::Error::custom(format!(
                "write a whole number, {LEAST} or more"
            ))),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct PositiveDuration(pub Duration);

impl<'de> Deserialize<'de> for PositiveDuration {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match duration(&toml::Value::deserialize(from)?)? {
            Some(time) if !time.is_zero() => Ok(Self(time)),
            _ => Err(D::Error::custom(EXPECTED_DURATION)),
        }
    }
}

/// A length of time, or `None` for `"off"`, `false` and any zero.
#[derive(Clone, Copy)]
pub(super) struct DurationOrOff(pub Option<Duration>);

impl<'de> Deserialize<'de> for DurationOrOff {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(from)?;
        if is_word(&value, "off") || value.as_bool() == Some(false) || number(&value) == Some(0.0) {
            return Ok(Self(None));
        }
        match duration(&value)? {
            Some(Duration::ZERO) => Ok(Self(None)),
            Some(time) => Ok(Self(Some(time))),
            None => Err(D::Error::custom(format!("{EXPECTED_DURATION}, or \"off\""))),
        }
    }
}

const EXPECTED_DURATION: &str =
    "write a length of time with its unit, like \"90s\", \"30m\" or \"2d\"";

/// Reads a length of time in any letter case. Returns `None` if the value is not one.
fn duration<E: Error>(value: &toml::Value) -> Result<Option<Duration>, E> {
    let typed = value.as_str().unwrap_or_default().trim();
    if typed
        .split(|c: char| !c.is_alphabetic())
        .any(|unit| unit == "M")
    {
        return Err(E::custom(
            "`M` could be minutes or months; write `m`, or `months`",
        ));
    }
    Ok(humantime::parse_duration(&typed.to_lowercase()).ok())
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Zone(pub Tz);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        time_zone(&typed).map(Self)
    }
}

pub fn time_zone(typed: &str) -> Result<Tz, String> {
    let name = typed.trim().replace(' ', "_");
    Tz::from_str_insensitive(&name).map_err(|_| {
        let known = TZ_VARIANTS.iter().map(|zone| zone.name());
        let city = format!("/{}", name.to_lowercase());
        match known
            .clone()
            .find(|zone| zone.to_lowercase().ends_with(&city))
        {
            Some(zone) => format!("write the time zone `{typed}` as `{zone}`"),
            None => name::unknown("time zone", typed, known),
        }
    })
}

/// Reads a length of time in another file as the settings would read it.
pub fn duration_or_off(value: &serde_json::Value) -> serde_json::Result<Option<Duration>> {
    DurationOrOff::deserialize(value).map(|time| time.0)
}
