//! The style sheet, the scripts, the icons and the manifest, which are compiled in.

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
    include_str!("assets/chat.css"),
    include_str!("assets/phone.css"),
);

/// Each name is followed by its content.
const ASSETS: [(&str, &[u8]); 15] = [
    ("page.css", STYLE.as_bytes()),
    ("page.js", include_bytes!("assets/page.js")),
    ("actions.js", include_bytes!("assets/actions.js")),
    ("approvals.js", include_bytes!("assets/approvals.js")),
    ("chat.js", include_bytes!("assets/chat.js")),
    ("drafts.js", include_bytes!("assets/drafts.js")),
    ("inbox.js", include_bytes!("assets/inbox.js")),
    ("live.js", include_bytes!("assets/live.js")),
    ("morph.js", include_bytes!("assets/morph.js")),
    ("taps.js", include_bytes!("assets/taps.js")),
    ("writing.js", include_bytes!("assets/writing.js")),
    ("icon.svg", include_bytes!("assets/icon.svg")),
    ("icon-192.png", include_bytes!("assets/icon-192.png")),
    ("icon-512.png", include_bytes!("assets/icon-512.png")),
    ("app.webmanifest", include_bytes!("assets/app.webmanifest")),
];

static VERSION: LazyLock<Id> =
    LazyLock::new(|| Digest::of(ASSETS.map(|(_, content)| content).concat()).id());

/// Returns an asset's URL. It changes with the content, so a browser may cache it for ever. The
/// version is a folder, so that the scripts which one imports have it too.
pub fn address(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

pub async fn file(
    Path((_version, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, StatusCode> {
    let (name, content) = ASSETS
        .into_iter()
        .find(|(own, _)| *own == name)
        .ok_or(StatusCode::NOT_FOUND)?;
    let headers = [
        (
            CONTENT_TYPE,
            mime_guess::from_path(name).first_raw().unwrap_or_default(),
        ),
        (CACHE_CONTROL, "max-age=31536000, immutable"),
    ];
    Ok((headers, content))
}
