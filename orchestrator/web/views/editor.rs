//! The editor of the owner's own files.

use anyhow::Result;
use askama::Template;
use askama::filters::Safe;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::frame::Section;
use super::{ViewResult, from_textarea, words};
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::owner::verbs::edit::Edit;
use crate::owner::{self, Caller, Clash, OwnFile};
use crate::problem::{Misuse, explain};
use crate::team::Team;
use crate::text;
use crate::web::{AppState, HttpError, links, markdown};

const VERSIONS_LISTED: usize = 20;

#[derive(Template)]
#[template(path = "editor.html")]
struct View<'a> {
    team: &'a Team,
    path: &'a Utf8Path,
    text: String,
    /// The digest of the file from which the text was made.
    seen: Digest,
    has_secret: bool,
    versions: Vec<Id>,
    /// The earlier version that the text is, if it is one.
    version: Option<Id>,
    /// Why the text has not been saved.
    refusal: Option<String>,
    /// After a clash, what saving would do to the file as it is now.
    diff: Option<String>,
}

#[derive(Deserialize)]
pub struct NewFile {
    kind: Kind,
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Project,
    Persona,
}

#[derive(Deserialize)]
pub struct Wanted {
    version: Option<Id>,
}

#[derive(Deserialize)]
pub struct Edited {
    text: String,
    seen: Digest,
}

/// Leads to the editor of a file that need not exist yet.
pub async fn begin(
    State(site): State<AppState>,
    Query(new): Query<NewFile>,
) -> Result<Redirect, HttpError> {
    site.work(move |team| {
        let name = new.name.trim().trim_end_matches(".md").parse::<Name>();
        let name = name.map_err(|cause| Misuse(cause.to_string()))?;
        let folder = match new.kind {
            Kind::Project => team.home.projects(),
            Kind::Persona => team.home.personas(),
        };
        let path = team.home.relative(&folder).join(format!("{name}.md"));
        Ok(Redirect::to(&links::to_editor(path)))
    })
    .await
}

pub async fn show(
    State(site): State<AppState>,
    Path(path): Path<Utf8PathBuf>,
    Query(wanted): Query<Wanted>,
) -> ViewResult {
    site.work(move |team| {
        let file = OwnFile::open(team, &path)?;
        let mut view = View::of(team, &file)?;
        let mut versions = file.versions(team)?.into_iter();
        if let Some((id, copy)) = versions.find(|(id, _)| Some(*id) == wanted.version) {
            view.text = team.settings.secrets.mask(text::read(&copy)?);
            view.version = Some(id);
        }
        Section::FILES.still(team, &view)
    })
    .await
}

/// A text that is refused comes back in the editor, so that none of it is lost.
pub async fn save(
    State(site): State<AppState>,
    Path(path): Path<Utf8PathBuf>,
    Form(Edited { text, seen }): Form<Edited>,
) -> Result<Response, HttpError> {
    site.work(move |team| {
        let text = from_textarea(&text);
        let verb = Edit {
            path: path.clone(),
            seen,
            text: text.clone(),
        };
        let Err(error) = owner::apply(team, Caller::Web, &verb) else {
            return Ok(Redirect::to(&format!("{}?saved", links::to_file(path))).into_response());
        };
        let file = OwnFile::open(team, &path)?;
        let mut view = View::of(team, &file)?;
        let status = if error.is::<Clash>() {
            view.diff = Some(text::diff(path.as_str(), &view.text, &text));
            StatusCode::CONFLICT
        } else {
            // Only a clash that has been shown may be saved over.
            view.seen = seen;
            StatusCode::BAD_REQUEST
        };
        view.refusal = Some(explain(&error));
        view.text = text;
        Ok((status, Section::FILES.still(team, &view)?).into_response())
    })
    .await
}

impl<'a> View<'a> {
    fn of(team: &'a Team, file: &'a OwnFile) -> Result<Self> {
        let saved = if file.exists() {
            file.text()?
        } else {
            starting_text(team, &file.path)
        };
        let text = team.settings.secrets.mask(&saved);
        let versions = file.versions(team)?.into_iter().take(VERSIONS_LISTED);
        Ok(Self {
            team,
            path: &file.path,
            has_secret: text != saved,
            text,
            seen: file.digest(),
            versions: versions.map(|(id, _)| id).collect(),
            version: None,
            refusal: None,
            diff: None,
        })
    }

    /// The text must come back as it is. So what a page would replace is given by its number, and a
    /// line break comes first, which the browser drops.
    fn escaped_text(&self) -> Safe<String> {
        let mut escaped = String::from("\n");
        for c in self.text.chars() {
            if text::is_terminal_control(c) || "<&".contains(c) {
                escaped += &format!("&#{};", u32::from(c));
            } else {
                escaped.push(c);
            }
        }
        Safe(escaped)
    }
}

/// What a new file starts from.
fn starting_text(team: &Team, path: &Utf8Path) -> String {
    let file = team.home.root().join(path);
    if file.starts_with(team.home.projects()) {
        let agent = &team.settings.central;
        format!("---\nagent: {agent}\nbudget: 20\n---\n\nThe goal: \n\n- [ ] \n- [ ] \n")
    } else if file.starts_with(team.home.personas()) {
        "---\ndescription: \ntier: writing\n---\n\nYou are ".into()
    } else {
        String::new()
    }
}
