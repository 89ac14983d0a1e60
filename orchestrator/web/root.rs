//! Serving the page below the path that its `url` has, such as `/team`.
//!
//! No handler knows of that path. It is taken off each request and put on each redirect here, and
//! the templates put it in front of their links.

use axum::extract::{Request, State};
use axum::http::header::LOCATION;
use axum::http::{HeaderValue, Uri};
use axum::middleware::Next;
use axum::response::Response;

use super::AppState;

/// A request without the path is served too, since a proxy may have taken it off already.
pub async fn translate(State(site): State<AppState>, mut request: Request, next: Next) -> Response {
    let root = site.team().settings.web.root.clone();
    if let Some(inner) = below(&root, request.uri()) {
        *request.uri_mut() = inner;
    }
    let mut response = next.run(request).await;
    if let Some(location) = response.headers_mut().get_mut(LOCATION)
        && let Ok(outer) = HeaderValue::from_bytes(&[root.as_bytes(), location.as_bytes()].concat())
    {
        *location = outer;
    }
    response
}

fn below(root: &str, uri: &Uri) -> Option<Uri> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(root)?;
    match rest.chars().next() {
        Some('/') => rest.parse().ok(),
        Some('?') | None => format!("/{rest}").parse().ok(),
        Some(_) => None,
    }
}
