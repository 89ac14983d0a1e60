//! Digest: what has happened, which is the owner's way in after time away.

use askama::Template;
use axum::extract::{Query, State};
use chrono::TimeDelta;
use serde::Deserialize;

use super::approvals::AskCard;
use super::frame::Section;
use super::{MOST_DAYS, ViewResult, days_in, words};
use crate::clock::{self, Time};
use crate::owner::DEFAULT_DIGEST_DAYS;
use crate::report::digest::{Digest, Work};
use crate::report::status::Remedy;
use crate::team::Team;
use crate::text;
use crate::web::{AppState, links, markdown};

const SPANS: [u32; 3] = [1, 7, 30];
const MOST_LISTED: usize = 20;
const MOST_UNCONFINED: usize = 100;
const FILES_LISTED: usize = 4;

#[derive(Template)]
#[template(path = "digest.html")]
struct View<'a> {
    team: &'a Team,
    /// There are none if it covers the owner's time away.
    days: Option<u32>,
    digest: Digest,
    asks: Vec<AskCard>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Span {
    days: String,
    /// In seconds since 1970.
    since: String,
}

pub async fn show(State(site): State<AppState>, Query(span): Query<Span>) -> ViewResult {
    let days = days_in(&span.days, DEFAULT_DIGEST_DAYS);
    let earliest = clock::now() - TimeDelta::days(MOST_DAYS.into());
    let since = span.since.parse().ok().and_then(Time::from_timestamp_secs);
    site.work(move |team| {
        let digest = match since {
            Some(since) => Digest::since(team, since.max(earliest))?,
            None => Digest::of_days(team, days)?,
        };
        let view = View {
            team,
            days: since.is_none().then_some(days),
            digest,
            asks: AskCard::among(team, |_| true)?,
        };
        Section::DIGEST.live(team, &view)
    })
    .await
}

impl View<'_> {
    /// Each list of threads, after its title.
    fn lists(&self) -> [(&'static str, Vec<&Work>); 3] {
        let (made, answered) = self
            .digest
            .made
            .iter()
            .partition(|work| !work.files.is_empty());
        [
            ("Failed or cancelled", self.digest.failed.iter().collect()),
            ("Made", made),
            ("Answered or told", answered),
        ]
    }
}
