//! Projects: how far each has got, and what lets it go on.

use askama::Template;
use axum::extract::State;

use super::frame::Section;
use super::{ViewResult, words};
use crate::report::projects::{Brake, Project, Status};
use crate::team::Team;
use crate::text;
use crate::web::{AppState, links, markdown};

#[derive(Template)]
#[template(path = "projects.html")]
struct View<'a> {
    team: &'a Team,
    projects: Vec<Project>,
}

pub async fn show(State(site): State<AppState>) -> ViewResult {
    site.work(|team| {
        let mut projects = Project::all(team)?;
        projects.sort_by_key(|project| {
            (
                project.status == Status::Done,
                project.status != Status::Held,
            )
        });
        Section::PROJECTS.live(team, &View { team, projects })
    })
    .await
}
