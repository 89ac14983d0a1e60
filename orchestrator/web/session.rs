//! Signing a browser in and out.

use askama::Template;
use axum::Form;
use axum::extract::{Request, State};
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use chrono::TimeDelta;
use serde::Deserialize;

use super::sessions::{self, Sessions};
use super::views::{self, Back};
use super::{AppState, HttpError, assets};
use crate::id::Digest;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInView {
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

/// Guards the routes for people, and shows a stranger the sign-in form.
pub async fn require(
    State(site): State<AppState>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    if is_signed_in(&site, request.headers()) || site.token.is_bearer_in(request.headers()) {
        return Ok(next.run(request).await);
    }
    // Only a GET can be repeated once the owner has signed in.
    let back = match request.uri().path_and_query() {
        Some(path) if request.method() == Method::GET => Back::from(path.to_string()),
        _ => Back::default(),
    };
    SignInView::new(&site, back).into_unauthorized()
}

/// Only a reload after a wrong token asks for this address. It redirects, since every view shows
/// the form to a stranger.
pub async fn form() -> Redirect {
    Redirect::to("/")
}

pub async fn sign_in(
    State(site): State<AppState>,
    headers: HeaderMap,
    Form(form): Form<SignIn>,
) -> Result<Response, HttpError> {
    if !site.token.matches(&form.token) {
        return SignInView {
            was_wrong: true,
            ..SignInView::new(&site, form.back)
        }
        .into_unauthorized();
    }
    let token = site.token.clone();
    let value = site.work(move |team| {
        Sessions {
            home: &team.home,
            token: &token,
        }
        .begin()
    });
    let cookie = cookie(&site, &headers, &value.await?, sessions::LIFE);
    Ok(([(SET_COOKIE, cookie)], form.back).into_response())
}

pub async fn sign_out(
    State(site): State<AppState>,
    headers: HeaderMap,
) -> Result<Response, HttpError> {
    let token = site.token.clone();
    let cookies = cookies_in(&site, &headers);
    site.work(move |team| {
        let sessions = Sessions {
            home: &team.home,
            token: &token,
        };
        cookies.iter().try_for_each(|cookie| sessions.end(cookie))
    })
    .await?;
    let emptied = cookie(&site, &headers, "", TimeDelta::zero());
    Ok(([(SET_COOKIE, emptied)], Back::default()).into_response())
}

impl SignInView {
    fn new(site: &AppState, back: Back) -> Self {
        Self {
            back,
            was_wrong: false,
            is_in_variable: site.team().settings.web.token_env.is_some(),
        }
    }

    fn into_unauthorized(self) -> Result<Response, HttpError> {
        let html = views::html(&self)?;
        let headers = [(WWW_AUTHENTICATE, "Bearer")];
        Ok((StatusCode::UNAUTHORIZED, headers, html).into_response())
    }
}

fn is_signed_in(site: &AppState, headers: &HeaderMap) -> bool {
    let sessions = Sessions {
        home: &site.team().home,
        token: &site.token,
    };
    cookies_in(site, headers)
        .iter()
        .any(|cookie| sessions.is_open(cookie))
}

/// The values of the cookies that have our name.
fn cookies_in(site: &AppState, headers: &HeaderMap) -> Vec<String> {
    let prefix = format!("{}=", cookie_name(site));
    let mut values = Vec::new();
    for header in headers.get_all(COOKIE) {
        // Another program's cookie on this host need not be ASCII.
        let header = String::from_utf8_lossy(header.as_bytes());
        let own = header
            .split(';')
            .filter_map(|cookie| cookie.trim().strip_prefix(&prefix));
        values.extend(own.map(str::to_owned));
    }
    values
}

fn cookie(site: &AppState, headers: &HeaderMap, value: &str, life: TimeDelta) -> String {
    // Behind a proxy, only the browser knows that it speaks HTTPS.
    let is_encrypted = headers
        .get(ORIGIN)
        .is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let name = cookie_name(site);
    let seconds = life.num_seconds();
    let secure = if is_encrypted { "; Secure" } else { "" };
    format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

/// Cookies ignore ports, so two homes on one machine need two names.
fn cookie_name(site: &AppState) -> String {
    format!(
        "orchestrator-{:04x}",
        Digest::of(site.team().home.root().as_str()).number() as u16
    )
}
