//! US dollars, counted in whole billionths so that sums are exact.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

const BILLIONTHS_PER_DOLLAR: f64 = 1e9;
const BILLIONTHS_PER_CENT: i64 = 10_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "f64", into = "f64")]
pub struct Usd(i64);

impl Usd {
    pub const ZERO: Self = Self(0);

    /// This total in words, with the part that is only reserved for unfinished calls set apart.
    pub fn with_reserved(self, reserved: &Self) -> String {
        match self.min(*reserved) {
            Self::ZERO => self.to_string(),
            reserved => format!("{}, and {reserved} reserved", self - reserved),
        }
    }

    pub fn half(self) -> Self {
        Self(self.0 / 2)
    }

    pub fn times(self, factor: u32) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }
}

impl From<f64> for Usd {
    fn from(dollars: f64) -> Self {
        Self((dollars * BILLIONTHS_PER_DOLLAR).round() as i64)
    }
}

impl From<Usd> for f64 {
    fn from(amount: Usd) -> Self {
        amount.0 as f64 / BILLIONTHS_PER_DOLLAR
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// Cents, or four places for an amount that cents would hide.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = f64::from(*self).abs();
        let is_whole_cents = self.0 % BILLIONTHS_PER_CENT == 0;
        let places = if dollars >= 1.0 || is_whole_cents {
            2
        } else {
            4
        };
        let sign = if self.0 < 0 { "-" } else { "" };
        f.pad(&format!("{sign}${dollars:.places$}"))
    }
}
