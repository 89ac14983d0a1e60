//! What is checked before any route, and what every response carries.

use std::net::IpAddr;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use super::{AppState, HttpError};
use crate::config::Web;
use crate::home::SETTINGS;
use crate::text;

/// A body that trickles in must not keep its connection for ever.
const LONGEST_REQUEST: Duration = Duration::from_secs(90);
/// A phone may be slow to send a file. Nobody's upload is read unless they have signed in.
const LONGEST_UPLOAD: Duration = Duration::from_mins(15);
const SECURITY_HEADERS: [(HeaderName, &str); 6] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src \
         'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Under `no-referrer`, a browser would send our own forms with `Origin: null`.
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_DNS_PREFETCH_CONTROL, "off"),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        "same-origin",
    ),
    (header::CACHE_CONTROL, "no-store"),
];

/// Refuses a request for a host that isn't ours or a write from another site, and limits its time.
pub async fn check_request(
    State(site): State<AppState>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let host = header_text(request.headers(), "host").unwrap_or_default();
    if !is_allowed_host(&site.team().settings.web, host) {
        let cause = format!(
            "this page doesn't answer to `{}`. If that name is yours, add it to `hosts` under \
             [web] in {SETTINGS}",
            text::gist(host, 60)
        );
        return Err(HttpError::new(StatusCode::FORBIDDEN, cause));
    }
    if !request.method().is_safe() && is_cross_site(request.headers(), host) {
        return Err(HttpError::new(
            StatusCode::FORBIDDEN,
            "another site sent this, so it was not done",
        ));
    }
    let longest = if is_upload(request.headers()) {
        LONGEST_UPLOAD
    } else {
        LONGEST_REQUEST
    };
    let response = tokio::time::timeout(longest, next.run(request)).await;
    response
        .map_err(|_| HttpError::new(StatusCode::REQUEST_TIMEOUT, "that took too long; try again"))
}

pub fn is_upload(headers: &HeaderMap) -> bool {
    header_text(headers, "content-type").is_some_and(|kind| kind.starts_with("multipart/form-data"))
}

/// Adds each security header that the response doesn't set itself.
pub async fn add_security_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in SECURITY_HEADERS {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

/// A stranger's site can point a name of its own at this machine, but neither `localhost` nor an
/// address.
fn is_allowed_host(web: &Web, host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host().trim_end_matches('.').to_lowercase();
    name == "localhost"
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || web.hosts.iter().any(|host| host.name() == name)
}

/// Browsers send `Sec-Fetch-Site` only over HTTPS and to loopback, and `Origin` with every write.
/// Programs send neither.
fn is_cross_site(headers: &HeaderMap, host: &str) -> bool {
    if let Some(site) = header_text(headers, "sec-fetch-site") {
        return site != "same-origin";
    }
    let Some(origin) = header_text(headers, "origin") else {
        return false;
    };
    origin
        .split_once("://")
        .is_none_or(|(_, from)| !from.eq_ignore_ascii_case(host))
}

/// Reads a header. One that is not text reads as empty, so that it passes no check.
fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}
