//! The style sheet, the scripts and the icon, which are compiled in.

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

struct Asset {
    name: &'static str,
    content_type: &'static str,
    content: &'static str,
}

impl Asset {
    const fn script(name: &'static str, content: &'static str) -> Self {
        Self {
            name,
            content_type: "text/javascript; charset=utf-8",
            content,
        }
    }
}

const ASSETS: [Asset; 7] = [
    Asset {
        name: "page.css",
        content_type: "text/css; charset=utf-8",
        content: STYLE,
    },
    Asset::script("page.js", include_str!("assets/page.js")),
    Asset::script("approvals.js", include_str!("assets/approvals.js")),
    Asset::script("chat.js", include_str!("assets/chat.js")),
    Asset::script("live.js", include_str!("assets/live.js")),
    Asset::script("morph.js", include_str!("assets/morph.js")),
    Asset {
        name: "icon.svg",
        content_type: "image/svg+xml",
        content: include_str!("assets/icon.svg"),
    },
];

static VERSION: LazyLock<Id> =
    LazyLock::new(|| Digest::of(ASSETS.map(|asset| asset.content).concat()).id());

/// Returns an asset's URL. It changes with the content, so a browser may cache it for ever. The
/// version is a folder, so that the scripts which one imports have it too.
pub fn address(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

pub async fn file(
    Path((_version, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, StatusCode> {
    let asset = ASSETS
        .iter()
        .find(|asset| asset.name == name)
        .ok_or(StatusCode::NOT_FOUND)?;
    let headers = [
        (CONTENT_TYPE, asset.content_type),
        (CACHE_CONTROL, "max-age=31536000, immutable"),
    ];
    Ok((headers, asset.content))
}
