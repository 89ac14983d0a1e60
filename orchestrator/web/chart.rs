//! The geometry of charts. It is all in per cent, so that a chart fits any width and its text keeps
//! its size.

use chrono::{Datelike, NaiveDate};

use crate::config::{Cap, Tier};
use crate::money::Usd;
use crate::report::cost::Cost;

/// The share of its day's width that a column fills.
const FILL: f64 = 0.7;
/// As many as a phone has room for.
const MOST_LABELS: usize = 5;
const MOST_RULES: f64 = 4.0;
const NEARLY_FULL: f64 = 80.0;
/// From the foot of a column up. Embeddings have no tier.
const LAYERS: [Option<Tier>; 4] = [
    Some(Tier::Judgment),
    Some(Tier::Writing),
    Some(Tier::Light),
    None,
];

/// Spend by day, stacked by tier.
pub struct Columns {
    /// The tiers that have cost anything.
    pub layers: Vec<String>,
    pub days: Vec<Day>,
    pub rules: Vec<Rule>,
    pub width: f64,
}

pub struct Day {
    pub date: NaiveDate,
    pub total: Usd,
    pub left: f64,
    pub label: Option<String>,
    /// One for each layer.
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub layer: String,
    pub amount: Usd,
    pub top: f64,
    pub height: f64,
}

/// A line across the chart, at a round amount.
pub struct Rule {
    pub amount: Usd,
    pub top: f64,
}

impl Columns {
    pub fn of(cost: &Cost) -> Self {
        let spent = |date, tier| {
            cost.by_day_and_tier
                .get(&(date, tier))
                .copied()
                .unwrap_or_default()
        };
        let total = |date| {
            LAYERS
                .into_iter()
                .map(|tier| spent(date, tier))
                .sum::<Usd>()
        };
        let dates: Vec<_> = cost
            .from
            .iter_days()
            .take_while(|date| *date <= cost.to)
            .collect();
        let tiers: Vec<_> = LAYERS
            .into_iter()
            .filter(|tier| dates.iter().any(|date| spent(*date, *tier) > Usd::ZERO))
            .collect();
        let marks = round_marks(
            dates
                .iter()
                .map(|date| total(*date))
                .max()
                .unwrap_or_default(),
        );
        let ceiling = marks.last().copied().unwrap_or_default();
        let pitch = 100.0 / dates.len() as f64;
        let day = |(place, date): (usize, &NaiveDate)| {
            let stack = tiers.iter().scan(Usd::ZERO, |below, tier| {
                let amount = spent(*date, *tier);
                *below += amount;
                let top = 100.0 - share(*below, ceiling);
                let height = share(amount, ceiling);
                Some(Block {
                    layer: layer(*tier),
                    amount,
                    top,
                    height,
                })
            });
            // Counted from the end, so that today has one.
            let has_label =
                (dates.len() - 1 - place).is_multiple_of(dates.len().div_ceil(MOST_LABELS));
            Day {
                date: *date,
                total: total(*date),
                left: pitch * (place as f64 + (1.0 - FILL) / 2.0),
                label: has_label.then(|| format!("{} {}", date.day(), date.format("%b"))),
                blocks: stack.collect(),
            }
        };
        Self {
            layers: tiers.iter().copied().map(layer).collect(),
            days: dates.iter().enumerate().map(day).collect(),
            rules: marks
                .iter()
                .map(|amount| Rule {
                    amount: *amount,
                    top: 100.0 - share(*amount, ceiling),
                })
                .collect(),
            width: pitch * FILL,
        }
    }
}

/// Spend against a cap.
pub struct Meter {
    pub spent: Usd,
    pub cap: Cap,
}

impl Meter {
    /// None if there is no cap.
    pub fn filled(&self) -> Option<f64> {
        if let Cap::At(cap) = self.cap {
            Some(share(self.spent, cap))
        } else {
            None
        }
    }

    pub fn is_nearly_full(&self) -> bool {
        self.filled().is_some_and(|filled| filled >= NEARLY_FULL)
    }
}

pub fn share(part: Usd, whole: Usd) -> f64 {
    if whole > Usd::ZERO {
        (100.0 * f64::from(part) / f64::from(whole)).min(100.0)
    } else {
        0.0
    }
}

fn layer(tier: Option<Tier>) -> String {
    tier.map_or("embedding".into(), |tier| tier.to_string())
}

/// From zero to at least `highest`, in steps of 1, 2 or 5 times a power of ten, and of no less than
/// a cent.
fn round_marks(highest: Usd) -> Vec<Usd> {
    let highest = f64::from(highest).max(0.01);
    let mut steps =
        (-2..).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let step = steps
        .find(|step| step * MOST_RULES >= highest)
        .unwrap_or(highest);
    (0..=(highest / step).ceil() as u32)
        .map(|times| Usd::from(step).times(times))
        .collect()
}
