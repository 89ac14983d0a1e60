//! Approvals: exactly what would be done, the owner's answer, and the permissions that stand.

use anyhow::Result;
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::frame::Section;
use super::{Back, ViewResult, actions, caller_of_form, from_textarea, words};
use crate::asks::{self, Ask, Covers, Extent, Permission, Verdict};
use crate::id::Id;
use crate::owner::verbs::answer;
use crate::owner::verbs::ask_back::AskBack;
use crate::owner::verbs::decide::Decide;
use crate::owner::{self, Caller, Verb};
use crate::problem::explain;
use crate::report::status::{Problem, Remedy};
use crate::team::Team;
use crate::text;
use crate::web::{AppState, HttpError, markdown};

#[derive(Template)]
#[template(path = "approvals.html")]
struct View<'a> {
    team: &'a Team,
    asks: Vec<AskCard>,
    permissions: Vec<Permission>,
    problems: Vec<Problem>,
}

/// An approval or a question, as any view shows it.
pub struct AskCard {
    pub ask: Ask,
}

#[derive(Deserialize)]
pub struct Answer {
    answer: Choice,
    #[serde(default)]
    note: String,
    /// The pattern of [`Choice::Like`].
    #[serde(default)]
    pattern: String,
    /// A question that is sent twice has the same one, and so is asked once.
    #[serde(default = "Id::fresh")]
    nonce: Id,
    #[serde(default)]
    back: Back,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Approve,
    Step,
    Always,
    Like,
    Deny,
    /// The note is a question about an approval.
    Ask,
    /// The note is the answer to a question.
    Answer,
}

pub async fn show(State(site): State<AppState>) -> ViewResult {
    site.work(|team| {
        let mut view = View {
            team,
            asks: Vec::new(),
            permissions: Vec::new(),
            problems: Vec::new(),
        };
        for read in asks::pending(&team.home)? {
            match read {
                Ok(ask) => view.asks.push(AskCard { ask }),
                Err(error) => view.problems.push(explain(&error).into()),
            }
        }
        match Permission::all(&team.home) {
            Ok(permissions) => view.permissions = permissions,
            Err(error) => view.problems.push(explain(&error).into()),
        }
        Section::APPROVALS.live(team, &view)
    })
    .await
}

pub async fn answer(
    State(site): State<AppState>,
    Path(id): Path<String>,
    Form(form): Form<Answer>,
) -> Result<Response, HttpError> {
    let text = from_textarea(&form.note);
    let caller = match form.answer {
        Choice::Ask => caller_of_form(form.nonce, &text),
        _ => Caller::Web,
    };
    let decide = |id, verdict, extent, note| Decide {
        id,
        verdict,
        extent,
        note,
    };
    site.work(move |team| {
        let verb: &dyn Verb = match form.answer {
            Choice::Approve => &decide(id, Verdict::Approved, Extent::Once, text),
            Choice::Step => &decide(id, Verdict::Approved, Extent::Step, text),
            Choice::Always => &decide(id, Verdict::Approved, Extent::Always, text),
            Choice::Like => &decide(id, Verdict::Approved, Extent::Like(form.pattern), text),
            Choice::Deny => &decide(id, Verdict::Denied, Extent::Once, text),
            Choice::Ask => &AskBack { id, text },
            Choice::Answer => &answer::Answer { id, text },
        };
        match owner::apply(team, caller, verb) {
            Ok(_) if !matches!(form.answer, Choice::Ask) => Ok(form.back.into_response()),
            outcome => actions::report(team, outcome, form.back),
        }
    })
    .await
}

impl AskCard {
    pub fn among(team: &Team, is_wanted: impl Fn(&Ask) -> bool) -> Result<Vec<Self>> {
        let readable = asks::readable(&team.home)?;
        Ok(readable.filter(is_wanted).map(|ask| Self { ask }).collect())
    }

    /// The buttons that approve more than one call, each as its value and its label.
    pub fn wider_buttons(&self) -> Vec<(&'static str, String)> {
        let value = |extent| match extent {
            Extent::Once => "approve",
            Extent::Step => "step",
            Extent::Always => "always",
            Extent::Like(_) => "like",
        };
        let extents = self.ask.wider_extents().into_iter();
        extents
            .map(|(label, extent)| (value(extent), label))
            .collect()
    }

    /// The summary's first line. It is never cut short, since the owner must see all that they
    /// approve.
    pub fn headline(&self) -> &str {
        self.ask.summary.lines().next().unwrap_or_default()
    }

    /// The summary's other lines, each after its CSS class. Only a diff has colours, so that no
    /// command can pass for one.
    pub fn lines(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let is_diff = self.ask.shows_a_diff();
        let lines = self.ask.summary.trim_end().split('\n').skip(1);
        let class = move |line| {
            if is_diff {
                words::diff_class(line)
            } else {
                "plain"
            }
        };
        lines.map(move |line| (class(line), line))
    }
}
