//! An amount of memory or of disk.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error};

/// Each unit is 1024 times the one before, however it is spelt.
const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

/// A number of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    /// Reads a size above zero, like `512MB`, `1.5 GiB` or `4g`.
    fn parse(typed: &str) -> Option<Self> {
        let typed = typed.trim().to_uppercase();
        let (number, unit) = typed.split_at(typed.find(char::is_alphabetic)?);
        let power = UNITS.iter().position(|known| {
            unit.strip_prefix(&known[..1])
                .is_some_and(|rest| matches!(rest, "" | "B" | "IB"))
        })?;
        let bytes = number.trim().parse::<f64>().ok()? * unit_size(power) as f64;
        (bytes >= 1.0).then_some(Self(bytes as u64))
    }
}

fn unit_size(power: usize) -> u64 {
    1 << (10 * power)
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(from)?;
        value.as_str().and_then(Self::parse).ok_or_else(|| {
            D::Error::custom("write a size above zero with its unit, like \"500MB\" or \"4GB\"")
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (0..UNITS.len())
            .rfind(|power| self.0 >= unit_size(*power))
            .unwrap_or(0);
        let number = self.0 as f64 / unit_size(power) as f64;
        write!(f, "{} {}", (number * 10.0).round() / 10.0, UNITS[power])
    }
}
