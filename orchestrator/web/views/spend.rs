//! Spend: by day, agent, tier and model, and the threads that made one day's.

use askama::Template;
use axum::extract::{Path, Query, State};
use chrono::NaiveDate;
use serde::Deserialize;

use super::frame::Section;
use super::{ViewResult, days_in, words};
use crate::money::Usd;
use crate::report::cost::{Cost, Row, THREADS_NAMED};
use crate::report::status::{Problem, Remedy};
use crate::team::Team;
use crate::text;
use crate::web::chart::{self, Columns};
use crate::web::{AppState, HttpError, markdown};

const SPANS: [u32; 3] = [7, 30, 90];

#[derive(Template)]
#[template(path = "spend.html")]
struct View<'a> {
    team: &'a Team,
    period: Period,
    cost: Cost,
}

enum Period {
    LastDays(u32, Columns),
    Day(NaiveDate),
}

#[derive(Deserialize)]
pub struct Span {
    #[serde(default)]
    days: String,
}

pub async fn show(State(site): State<AppState>, Query(span): Query<Span>) -> ViewResult {
    let days = days_in(&span.days, SPANS[0]);
    site.work(move |team| {
        let cost = Cost::without_threads(team, days)?;
        let period = Period::LastDays(days, Columns::of(&cost));
        Section::SPEND.live(team, &View { team, period, cost })
    })
    .await
}

pub async fn day(State(site): State<AppState>, Path(typed): Path<String>) -> ViewResult {
    let day = typed
        .parse()
        .map_err(|_| HttpError::not_found("there is no such day".into()))?;
    site.work(move |team| {
        let cost = Cost::of_day(team, day)?;
        let period = Period::Day(day);
        Section::SPEND.live(team, &View { team, period, cost })
    })
    .await
}

impl View<'_> {
    fn covers(&self, span: &u32) -> bool {
        matches!(self.period, Period::LastDays(days, _) if days == *span)
    }

    fn problems(&self) -> Vec<Problem> {
        self.cost
            .problems
            .iter()
            .cloned()
            .map(Problem::from)
            .collect()
    }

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
