//! Spend: by day, agent, tier and model.

use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::ViewResult;
use super::frame::Section;
use crate::money::Usd;
use crate::report::cost::{Cost, Row};
use crate::text;
use crate::web::chart::{self, Columns};
use crate::web::{AppState, markdown};

const SPANS: [u32; 3] = [7, 30, 90];
const LONGEST_SPAN: u32 = 366;

#[derive(Template)]
#[template(path = "spend.html")]
struct View {
    days: u32,
    chart: Columns,
    cost: Cost,
}

#[derive(Deserialize)]
pub struct Span {
    #[serde(default)]
    days: String,
}

pub async fn show(State(site): State<AppState>, Query(span): Query<Span>) -> ViewResult {
    let days = span.days.parse().unwrap_or(SPANS[0]).clamp(1, LONGEST_SPAN);
    site.work(move |team| {
        let cost = Cost::without_threads(team, days)?;
        let view = View {
            days,
            chart: Columns::of(&cost),
            cost,
        };
        Section::Spend.around(team, &view)
    })
    .await
}

impl View {
    fn breakdowns(&self) -> [(&'static str, &[Row]); 3] {
        [
            ("agent", &self.cost.by_agent),
            ("tier", &self.cost.by_tier),
            ("model", &self.cost.by_model),
        ]
    }

    fn share(&self, row: &Row) -> f64 {
        chart::share(row.sum.cost_usd, self.cost.total.cost_usd)
    }
}
