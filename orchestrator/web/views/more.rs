//! More: the sections for which a phone has no tab.

use askama::Template;
use axum::extract::State;

use super::ViewResult;
use super::frame::Section;
use crate::team::Team;
use crate::web::AppState;

#[derive(Template)]
#[template(path = "more.html")]
struct View<'a> {
    team: &'a Team,
}

pub async fn show(State(site): State<AppState>) -> ViewResult {
    site.work(|team| Section::MORE.still(team, &View { team }))
        .await
}
