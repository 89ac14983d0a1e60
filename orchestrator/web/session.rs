//! Signing a browser in. Its cookie is an end date sealed with the token, so the server keeps no
//! sessions.

use askama::Template;
use axum::Form;
use axum::extract::{Request, State};
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use chrono::TimeDelta;
use serde::Deserialize;

use super::views::{self, Back};
use super::{Fault, Site, assets};
use crate::clock;
use crate::id::Digest;

const LASTS: TimeDelta = TimeDelta::days(30);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Gate {
    back: Back,
    was_wrong: bool,
    /// Whether the settings name a variable for the token.
    is_in_variable: bool,
}

#[derive(Deserialize)]
pub struct SignIn {
    token: String,
    #[serde(default)]
    back: Back,
}

pub async fn require(
    State(site): State<Site>,
    request: Request,
    next: Next,
) -> Result<Response, Fault> {
    if is_signed_in(&site, request.headers()) || site.token.is_borne_by(request.headers()) {
        return Ok(next.run(request).await);
    }
    let wanted = request
        .uri()
        .path_and_query()
        .filter(|_| request.method() == Method::GET);
    gate(
        &site,
        wanted
            .map(|path| path.to_string().into())
            .unwrap_or_default(),
        false,
    )
}

/// Only a reload after a wrong token leads here. Every view shows the form to a stranger.
pub async fn form() -> Redirect {
    Redirect::to("/")
}

pub async fn sign_in(
    State(site): State<Site>,
    headers: HeaderMap,
    Form(form): Form<SignIn>,
) -> Result<Response, Fault> {
    if !site.token.is(&form.token) {
        return gate(&site, form.back, true);
    }
    let end = (clock::now() + LASTS).timestamp().to_string();
    let cookie = cookie(
        &site,
        &headers,
        &format!("{end}.{}", site.token.seal(&end)),
        LASTS,
    );
    Ok(([(SET_COOKIE, cookie)], form.back).into_response())
}

pub async fn sign_out(State(site): State<Site>, headers: HeaderMap) -> impl IntoResponse {
    (
        [(SET_COOKIE, cookie(&site, &headers, "", TimeDelta::zero()))],
        Back::default(),
    )
}

fn gate(site: &Site, back: Back, was_wrong: bool) -> Result<Response, Fault> {
    let page = views::html(&Gate {
        back,
        was_wrong,
        is_in_variable: site.team().settings.web.token_env.is_some(),
    })?;
    Ok((
        StatusCode::UNAUTHORIZED,
        [(WWW_AUTHENTICATE, "Bearer")],
        page,
    )
        .into_response())
}

fn is_signed_in(site: &Site, headers: &HeaderMap) -> bool {
    let name = cookie_name(site);
    let is_valid = |cookie: &str| {
        let (end, seal) = cookie
            .trim()
            .strip_prefix(&name)?
            .strip_prefix('=')?
            .split_once('.')?;
        Some(site.token.has_sealed(end, seal) && clock::now().timestamp() < end.parse().ok()?)
    };
    // Another program's cookie on this host need not be ASCII.
    let mut lines = headers
        .get_all(COOKIE)
        .iter()
        .map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.any(|line| line.split(';').any(|cookie| is_valid(cookie) == Some(true)))
}

fn cookie(site: &Site, headers: &HeaderMap, value: &str, lasts: TimeDelta) -> String {
    // Behind a proxy, only the browser knows that it speaks HTTPS.
    let is_encrypted = headers
        .get(ORIGIN)
        .is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let name = cookie_name(site);
    let seconds = lasts.num_seconds();
    let secure = if is_encrypted { "; Secure" } else { "" };
    format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

/// Cookies ignore ports, so two homes on one machine need two names.
fn cookie_name(site: &Site) -> String {
    format!(
        "orchestrator-{:04x}",
        Digest::of(site.team().home.root().as_str()).number() as u16
    )
}
