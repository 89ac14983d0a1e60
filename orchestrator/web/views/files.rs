//! Files: the agents' folders and the shared ones, to browse, read and download.

use anyhow::{Result, bail};
use askama::Template;
use askama::filters::Safe;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::frame::Section;
use super::paging::{Page, Paged};
use super::{ViewResult, words};
use crate::config::Size;
use crate::content::{self, Blob};
use crate::owner::OwnFile;
use crate::problem::Misuse;
use crate::team::Team;
use crate::web::{AppState, HttpError, links, markdown};
use crate::{home, store, text, tools};

const ENTRIES_SHOWN: usize = 200;
const LARGEST_SHOWN: usize = 512 << 10;

#[derive(Template)]
#[template(path = "files.html")]
struct View<'a> {
    team: &'a Team,
    path: &'a Utf8Path,
    content: Content,
    /// Whether the owner comes from saving it.
    is_saved: bool,
}

#[derive(Deserialize)]
pub struct Arrival {
    saved: Option<String>,
}

enum Content {
    Folder(Vec<Entry>, Page),
    Markdown(Safe<String>),
    Text(String),
    Picture,
    /// It can only be downloaded.
    Other(Size),
}

struct Entry {
    name: String,
    /// A folder has none.
    size: Option<Size>,
}

pub async fn top(
    site: State<AppState>,
    arrival: Query<Arrival>,
    paged: Query<Paged>,
) -> ViewResult {
    show(site, Path(Utf8PathBuf::new()), arrival, paged).await
}

pub async fn show(
    State(site): State<AppState>,
    Path(path): Path<Utf8PathBuf>,
    Query(arrival): Query<Arrival>,
    Query(paged): Query<Paged>,
) -> ViewResult {
    site.work(move |team| {
        let real = if is_top_folder(&path) {
            team.home.root().join(&path)
        } else {
            open_path(team, &path)?
        };
        let content = if real.is_dir() {
            listing(team, &real, &paged)?
        } else {
            content_of(team, &path, &real)?
        };
        let view = View {
            team,
            path: &path,
            content,
            is_saved: arrival.saved.is_some(),
        };
        Section::FILES.still(team, &view)
    })
    .await
}

pub async fn download(
    State(site): State<AppState>,
    Path(path): Path<Utf8PathBuf>,
) -> Result<Response, HttpError> {
    let bytes = site.work(move |team| {
        let bytes = bytes_of(&open_path(team, &path)?)?;
        let text = text::decode(&bytes).unwrap_or_default();
        let masked = team.settings.secrets.mask(&text);
        Ok(if masked == text {
            bytes
        } else {
            text::revised(&bytes, &masked)?
        })
    });
    Ok(safe_download(bytes.await?))
}

pub async fn attachment(
    State(site): State<AppState>,
    Path((blob, _name)): Path<(String, String)>,
) -> Result<Response, HttpError> {
    let bytes = site.work(move |team| {
        let bytes = Blob::read_attachment(&team.home, &blob);
        Ok(bytes.ok_or_else(|| HttpError::not_found("that file is not kept any more".into()))?)
    });
    Ok(safe_download(bytes.await?))
}

/// Whatever an agent has put in a file, the browser either shows it as a picture or saves it.
fn safe_download(bytes: Vec<u8>) -> Response {
    let (kind, disposition) = match picture_type(&bytes) {
        Some(kind) => (kind, "inline"),
        None => ("application/octet-stream", "attachment"),
    };
    let headers = [
        (CONTENT_TYPE, kind),
        (CONTENT_DISPOSITION, disposition),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
    ];
    (headers, bytes).into_response()
}

fn picture_type(bytes: &[u8]) -> Option<&'static str> {
    Some(infer::get(bytes)?.mime_type()).filter(|kind| words::PICTURES.contains(kind))
}

/// These folders are not the team's own, but are listed so that the owner can reach those that are.
fn is_top_folder(path: &Utf8Path) -> bool {
    ["", "agents", "shared"].iter().any(|top| path == *top)
}

/// The real path, which decides: a link that an agent has made opens nothing more.
fn open_path(team: &Team, path: &Utf8Path) -> Result<Utf8PathBuf> {
    match team.home.root().join(path).canonicalize_utf8() {
        Ok(real) if tools::is_teams_own(team, &real) => Ok(real),
        Ok(_) | Err(_) => bail!(HttpError::not_found(format!(
            "there is no file {} that the page can show",
            text::gist(path.as_str(), 200)
        ))),
    }
}

fn bytes_of(real: &Utf8Path) -> Result<Vec<u8>> {
    let file = store::open_exact(real).map_err(anyhow::Error::from);
    let bytes = file.and_then(content::read_file);
    Ok(bytes.map_err(|cause| Misuse(format!("that file can't be read: {cause:#}")))?)
}

/// Folders come first.
fn listing(team: &Team, folder: &Utf8Path, paged: &Paged) -> Result<Content> {
    let is_open = |path: &Utf8PathBuf| {
        is_top_folder(team.home.relative(path)) || open_path(team, path).is_ok()
    };
    let mut all = store::list(folder)?;
    all.sort_by_cached_key(|path| !path.is_dir());
    let (paths, page) = paged.take(all.into_iter(), ENTRIES_SHOWN);
    let entries = paths.into_iter().filter(is_open).map(|path| Entry {
        name: path.file_name().unwrap_or_default().into(),
        size: path
            .metadata()
            .ok()
            .filter(|it| it.is_file())
            .map(|it| Size(it.len())),
    });
    Ok(Content::Folder(entries.collect(), page))
}

fn content_of(team: &Team, path: &Utf8Path, real: &Utf8Path) -> Result<Content> {
    let bytes = bytes_of(real)?;
    if picture_type(&bytes).is_some() {
        return Ok(Content::Picture);
    }
    let fits = bytes.len() <= LARGEST_SHOWN && content::Format::of(&bytes) == content::Format::Text;
    let Some(text) = fits.then(|| text::decode(&bytes).ok()).flatten() else {
        return Ok(Content::Other(Size(bytes.len() as u64)));
    };
    let text = team.settings.secrets.mask(text);
    if !home::is_markdown(path) {
        return Ok(Content::Text(text));
    }
    let holder = team
        .agents
        .iter()
        .find(|agent| path.starts_with(team.home.relative(&agent.folder)));
    let author = holder.map_or(&team.settings.central, |agent| &agent.name);
    Ok(Content::Markdown(markdown::prose(
        team,
        author,
        &with_front_matter_fenced(&text),
    )))
}

/// Markdown would take the lines between the dashes for a heading.
fn with_front_matter_fenced(text: &str) -> String {
    match text
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---\n"))
    {
        Some((fields, body)) => format!("```\n{fields}\n```\n{body}"),
        None => text.into(),
    }
}

impl View<'_> {
    fn is_editable(&self) -> bool {
        OwnFile::is_at(self.team, self.path)
    }

    /// The files that the owner is likeliest to edit, each with what it is for.
    fn shortcuts(&self) -> [(Utf8PathBuf, &'static str); 3] {
        let home = &self.team.home;
        let files = [
            (home.owners_page(), "Who you are"),
            (home.voice(), "How the team writes"),
            (home.broadcast(), "The broadcast: what matters now"),
        ];
        files.map(|(path, purpose)| (home.relative(&path).to_owned(), purpose))
    }

    /// The folders above it, the outermost first.
    fn above(&self) -> Vec<&Utf8Path> {
        let above = self.path.ancestors().skip(1);
        let mut above: Vec<_> = above.filter(|folder| *folder != "").collect();
        above.reverse();
        above
    }

    fn line_class(&self, line: &str) -> &'static str {
        match self.path.extension() {
            Some("diff" | "patch") => words::diff_class(line),
            _ => "plain",
        }
    }
}
