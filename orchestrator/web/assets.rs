//! The style sheet, the script and the icon, which are compiled in.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;

use crate::id::{Digest, Id};

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/views.css"),
    include_str!("assets/phone.css"),
);
const FILES: [(&str, &str, &str); 3] = [
    ("page.css", "text/css; charset=utf-8", STYLE),
    (
        "page.js",
        "text/javascript; charset=utf-8",
        include_str!("assets/page.js"),
    ),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

static EDITION: LazyLock<Id> =
    LazyLock::new(|| Digest::of(FILES.map(|(.., content)| content).concat()).id());

/// It changes with the content, so a browser may keep what it finds there for ever.
pub fn address(name: &str) -> String {
    format!("/assets/{name}?{}", *EDITION)
}

pub async fn file(Path(wanted): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (_, kind, content) = FILES
        .into_iter()
        .find(|(name, ..)| *name == wanted)
        .ok_or(StatusCode::NOT_FOUND)?;
    Ok((
        [
            (CONTENT_TYPE, kind),
            (CACHE_CONTROL, "max-age=31536000, immutable"),
        ],
        content,
    ))
}
