//! The buttons that apply one of the owner's verbs.

use askama::Template;
use axum::Form;
use axum::extract::State;
use serde::Deserialize;

use super::frame::Section;
use super::{Back, ViewResult, from_textarea};
use crate::id::Id;
use crate::owner::{self, Caller, Verb};
use crate::web::{AppState, markdown};

#[derive(Deserialize)]
pub struct Pressed {
    action: Action,
    /// A thread, or for `pause` and `resume` an agent.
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
    Extend,
    Retry,
    Undo,
    Pause,
    Resume,
}

#[derive(Template)]
#[template(path = "outcome.html")]
struct View {
    lines: Vec<String>,
    /// The threads that the verb has started or let go on.
    threads: Vec<Id>,
    back: Back,
}

pub async fn press(State(site): State<AppState>, Form(form): Form<Pressed>) -> ViewResult {
    let Pressed {
        action,
        id,
        text,
        nonce,
        back,
    } = form;
    let text = from_textarea(&text);
    // A second steer from the same form is another message, unless it has the same words.
    let message = nonce.child(nonce.time(), &text);
    let verb = match action {
        Action::Cancel => Verb::Cancel { id },
        Action::Steer => Verb::Steer { id, text },
        Action::Extend => Verb::Extend { id },
        Action::Retry => Verb::Retry { id },
        Action::Undo => Verb::Undo { id },
        Action::Pause => Verb::Pause { agents: vec![id] },
        Action::Resume => Verb::Resume { agents: vec![id] },
    };
    let team = site.team();
    site.work(move |_| {
        let outcome = owner::apply(&team, Caller::Chat { message }, verb)?;
        let lines = outcome.text.lines().filter(|line| !line.is_empty());
        let lines = lines.map(str::to_owned).chain(outcome.problems).collect();
        Section::Threads.still(
            &team,
            &View {
                lines,
                threads: outcome.threads,
                back,
            },
        )
    })
    .await
}
