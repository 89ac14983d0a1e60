//! The geometry of charts. It is all in per cent, so that a chart fits any width and its text keeps
//! its size.

use chrono::NaiveDate;

use crate::config::{Cap, Tier};
use crate::money::Usd;
use crate::report::cost::Cost;

/// The share of its day's width that a column fills.
const FILL: f64 = 0.7;
/// A phone has room for this many dates under the chart.
const MOST_LABELS: usize = 5;
const MOST_GRIDLINES: f64 = 4.0;
const NEARLY_FULL: f64 = 80.0;
/// The layers go from the foot of a column up. Embeddings have no tier.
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
    pub gridlines: Vec<Gridline>,
    pub width: f64,
}

pub struct Day {
    pub date: NaiveDate,
    pub total: Usd,
    pub left: f64,
    pub label: Option<String>,
    /// There is a block for each layer.
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub layer: String,
    pub amount: Usd,
    pub top: f64,
    pub height: f64,
}

/// A line across the chart, at a round amount.
pub struct Gridline {
    pub amount: Usd,
    pub top: f64,
}

impl Columns {
    pub fn dearest(&self) -> Option<&Day> {
        self.days.iter().max_by_key(|day| day.total)
    }

    pub fn of(cost: &Cost) -> Self {
        let dates: Vec<_> = cost
            .from
            .iter_days()
            .take_while(|date| *date <= cost.to)
            .collect();
        let tiers: Vec<_> = LAYERS
            .into_iter()
            .filter(|tier| {
                dates
                    .iter()
                    .any(|date| spent(cost, *date, *tier) > Usd::ZERO)
            })
            .collect();
        let highest = dates.iter().map(|date| day_total(cost, *date)).max();
        let amounts = gridline_amounts(highest.unwrap_or_default());
        let ceiling = amounts.last().copied().unwrap_or_default();
        let day_width = 100.0 / dates.len() as f64;
        let days_per_label = dates.len().div_ceil(MOST_LABELS);

        let mut days = Vec::new();
        for (index, &date) in dates.iter().enumerate() {
            // Labels are counted from the end, so that today has one.
            let has_label = (dates.len() - 1 - index).is_multiple_of(days_per_label);
            days.push(Day {
                date,
                total: day_total(cost, date),
                left: day_width * (index as f64 + (1.0 - FILL) / 2.0),
                label: has_label.then(|| date.format("%-d %b").to_string()),
                blocks: stack(cost, date, &tiers, ceiling),
            });
        }
        let gridlines = amounts
            .into_iter()
            .map(|amount| Gridline {
                amount,
                top: 100.0 - share(amount, ceiling),
            })
            .collect();
        Self {
            layers: tiers.into_iter().map(layer_name).collect(),
            days,
            gridlines,
            width: day_width * FILL,
        }
    }
}

/// Stacks one day's blocks, in a chart whose top stands for `ceiling`.
fn stack(cost: &Cost, date: NaiveDate, tiers: &[Option<Tier>], ceiling: Usd) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut stacked = Usd::ZERO;
    for &tier in tiers {
        let amount = spent(cost, date, tier);
        stacked += amount;
        blocks.push(Block {
            layer: layer_name(tier),
            amount,
            top: 100.0 - share(stacked, ceiling),
            height: share(amount, ceiling),
        });
    }
    blocks
}

fn spent(cost: &Cost, date: NaiveDate, tier: Option<Tier>) -> Usd {
    cost.by_day_and_tier
        .get(&(date, tier))
        .copied()
        .unwrap_or_default()
}

fn day_total(cost: &Cost, date: NaiveDate) -> Usd {
    LAYERS.into_iter().map(|tier| spent(cost, date, tier)).sum()
}

/// Spend against a cap.
pub struct Meter {
    pub spent: Usd,
    pub cap: Cap,
}

impl Meter {
    /// Returns the percentage that is spent, or `None` if there is no cap.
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

/// Returns a part as a percentage of the whole, up to 100.
pub fn share(part: Usd, whole: Usd) -> f64 {
    if whole > Usd::ZERO {
        (100.0 * f64::from(part) / f64::from(whole)).min(100.0)
    } else {
        0.0
    }
}

fn layer_name(tier: Option<Tier>) -> String {
    tier.map_or("embedding".into(), |tier| tier.to_string())
}

/// Returns amounts from zero to at least `highest`. The step is 1, 2 or 5 times a power of ten, and
/// no less than a cent.
fn gridline_amounts(highest: Usd) -> Vec<Usd> {
    let highest = f64::from(highest).max(0.01);
    let mut steps =
        (-2..).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let step = steps
        .find(|step| step * MOST_GRIDLINES >= highest)
        .unwrap_or(highest);
    (0..=(highest / step).ceil() as u32)
        .map(|times| Usd::from(step).times(times))
        .collect()
}
