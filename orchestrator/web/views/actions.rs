//! The buttons that apply one of the owner's verbs.

use anyhow::Result;
use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::frame::Section;
use super::{Back, caller_of_form, from_textarea};
use crate::id::Id;
use crate::owner::verbs::*;
use crate::owner::{self, Outcome, Verb};
use crate::problem::{Misuse, explain};
use crate::team::Team;
use crate::web::{AppState, HttpError, markdown};

#[derive(Deserialize)]
pub struct Pressed {
    action: Action,
    /// What it is about: a thread, a letter, an agent, a project, a reminder or a permission.
    id: String,
    #[serde(default)]
    text: String,
    /// A form that is sent twice has the same one, and so acts once.
    nonce: Id,
    #[serde(default)]
    back: Back,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Cancel,
    Steer,
    Reply,
    Extend,
    Retry,
    Undo,
    Take,
    Pause,
    Resume,
    Revoke,
    CancelReminder,
    MoveReminder,
}

/// The script shows `#outcome` on the view that has the button. Without it, this is a page.
#[derive(Template)]
#[template(path = "outcome.html")]
struct View<'a> {
    team: &'a Team,
    is_done: bool,
    lines: Vec<String>,
    /// The threads that the verb has started or let go on.
    threads: Vec<Id>,
    back: Back,
}

pub async fn press(
    State(site): State<AppState>,
    Form(form): Form<Pressed>,
) -> Result<Response, HttpError> {
    let Pressed {
        action,
        id,
        text,
        nonce,
        back,
    } = form;
    let text = from_textarea(&text);
    let caller = caller_of_form(nonce, &text);
    // With no name, `pause` and `resume` mean everyone.
    let agents = Vec::from_iter(Some(id.clone()).filter(|name| !name.is_empty()));
    site.work(move |team| {
        let verb: &dyn Verb = match action {
            Action::Cancel => &cancel::Cancel { id },
            Action::Steer => &steer::SteerThread { id, text },
            Action::Reply => &reply::Reply { id, text },
            Action::Extend => &extend::Extend { id },
            Action::Retry => &retry::Retry { id },
            Action::Undo => &undo::Undo { id },
            Action::Take => &take::Take { id },
            Action::Pause => &pause::Pause { agents },
            Action::Resume => &pause::Resume { agents },
            Action::Revoke => &permissions::Revoke { id },
            Action::CancelReminder => &reminders::CancelReminder { id },
            Action::MoveReminder => &reminders::MoveReminder { id, when: text },
        };
        report(team, owner::apply(team, caller, verb), back)
    })
    .await
}

/// Says what came of a verb. One that no longer applies, as on a view that is out of date, is no fault.
pub fn report(team: &Team, outcome: Result<Outcome>, back: Back) -> Result<Response> {
    let (status, outcome) = match outcome {
        Ok(outcome) => (StatusCode::OK, outcome),
        Err(error) if error.is::<Misuse>() => {
            let refusal = Outcome {
                text: format!("{}.", explain(&error)),
                ..Outcome::default()
            };
            (StatusCode::BAD_REQUEST, refusal)
        }
        Err(error) => return Err(error),
    };
    let lines = outcome.text.lines().filter(|line| !line.is_empty());
    let mut threads = outcome.threads;
    threads.retain(|thread| back.to_string() != format!("/threads/{thread}"));
    let view = View {
        team,
        is_done: status.is_success(),
        lines: lines.map(str::to_owned).chain(outcome.problems).collect(),
        threads,
        back,
    };
    Ok((status, Section::TEAM.still(team, &view)?).into_response())
}
