//! One file for each view, with its template beside it. Templates escape whatever they are not told
//! is safe, and start each of the page's own addresses with `root`.

pub mod actions;
pub mod approvals;
pub mod chat;
pub mod digest;
pub mod editor;
pub mod files;
mod frame;
pub mod inbox;
pub mod memory;
pub mod more;
mod paging;
pub mod projects;
pub mod schedule;
pub mod spend;
pub mod team;
pub mod thread;
pub mod threads;
mod timeline;
mod words;

use std::fmt;

use anyhow::Result;
use askama::Template;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::HttpError;
use crate::text;

type ViewResult = Result<Html<String>, HttpError>;

/// Where a form leads once it is done. It is always a path on this site.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Back(String);

/// Renders a page without live control characters, which could show a command or a diff in another
/// order than it has.
pub fn html(page: &impl Template) -> Result<Html<String>> {
    Ok(Html(text::inert(&page.render()?)))
}

/// A browser ends each line with CRLF.
fn from_textarea(text: &str) -> String {
    text.replace("\r\n", "\n")
}

impl From<String> for Back {
    fn from(path: String) -> Self {
        // To a browser, `//host` and `/\host` are other sites.
        let is_plain = path.chars().all(|c| c.is_ascii_graphic() && c != '\\');
        if is_plain && path.starts_with('/') && !path.starts_with("//") {
            Self(path)
        } else {
            Self::default()
        }
    }
}

impl Default for Back {
    fn default() -> Self {
        Self("/".into())
    }
}

impl fmt::Display for Back {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl IntoResponse for Back {
    fn into_response(self) -> Response {
        Redirect::to(&self.0).into_response()
    }
}
