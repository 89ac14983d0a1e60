//! Signing a browser in and out.

use askama::Template;
use axum::Form;
use axum::extract::{Query, Request, State};
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use chrono::TimeDelta;
use serde::Deserialize;

use super::sessions::{self, Sessions};
use super::views::{self, Back};
use super::{AppState, HttpError, assets, visits};
use crate::id::Digest;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInView {
    root: String,
    back: Back,
    step: Step,
    /// Whether the settings name a variable for the token.
    is_in_variable: bool,
}

enum Step {
    AskForToken,
    WrongToken,
    /// Opening a link signs nobody in, since a chat's preview or a scanner may open it first.
    Confirm(String),
    SpentTicket,
}

#[derive(Deserialize)]
pub struct SignIn {
    /// The token, or a link with a ticket. A page on a home screen has no other way to open a link.
    token: String,
    #[serde(default)]
    back: Back,
}

#[derive(Deserialize)]
pub struct Link {
    ticket: Option<String>,
}

/// Guards the routes for people, and shows a stranger the sign-in form.
pub async fn require(
    State(site): State<AppState>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let is_get = request.method() == Method::GET;
    if !is_owner(&site, request.headers()) {
        // Only a GET can be repeated once the owner has signed in.
        let path = request.uri().path_and_query().filter(|_| is_get);
        let back = path.map_or(Back::default(), |path| path.to_string().into());
        return SignInView::new(&site, back, Step::AskForToken).into_page();
    }
    if is_get && !site.token.is_bearer_in(request.headers()) {
        let is_first_page = request.uri().path() == "/";
        let noted = site.work(move |team| visits::note(&team.home, is_first_page));
        // A disk that is full must not close the page, where the owner would learn of that.
        if let Ok(Some(away_since)) = noted.await {
            return Ok(
                Redirect::to(&format!("/digest?since={}", away_since.timestamp())).into_response(),
            );
        }
    }
    Ok(next.run(request).await)
}

/// Without a ticket it redirects, since every view shows the form to a stranger.
pub async fn form(
    State(site): State<AppState>,
    headers: HeaderMap,
    Query(link): Query<Link>,
) -> Result<Response, HttpError> {
    let Some(ticket) = link.ticket.filter(|_| !is_owner(&site, &headers)) else {
        return Ok(Back::default().into_response());
    };
    let step = if sessions::is_good_ticket(&site.team().home, &ticket) {
        Step::Confirm(ticket)
    } else {
        Step::SpentTicket
    };
    SignInView::new(&site, Back::default(), step).into_page()
}

pub async fn sign_in(
    State(site): State<AppState>,
    headers: HeaderMap,
    Form(form): Form<SignIn>,
) -> Result<Response, HttpError> {
    let token = site.token.clone();
    let typed = form.token.clone();
    let begun = site.work(move |team| {
        let sessions = Sessions {
            home: &team.home,
            token: &token,
        };
        if token.matches(&typed) {
            return sessions.begin().map(Some);
        }
        match typed.trim().split_once("ticket=") {
            Some((_, ticket)) => sessions.redeem(ticket),
            None => Ok(None),
        }
    });
    let Some(value) = begun.await? else {
        let step = if form.token.contains("ticket=") {
            Step::SpentTicket
        } else {
            Step::WrongToken
        };
        return SignInView::new(&site, form.back, step).into_page();
    };
    let cookie = cookie(&site, &headers, &value, sessions::LIFE);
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
    fn new(site: &AppState, back: Back, step: Step) -> Self {
        let web = &site.team().settings.web;
        Self {
            root: web.root.clone(),
            back,
            step,
            is_in_variable: web.token_env.is_some(),
        }
    }

    fn into_page(self) -> Result<Response, HttpError> {
        let html = views::html(&self)?;
        if matches!(self.step, Step::Confirm(_)) {
            return Ok(html.into_response());
        }
        let headers = [(WWW_AUTHENTICATE, "Bearer")];
        Ok((StatusCode::UNAUTHORIZED, headers, html).into_response())
    }
}

/// Whether a request has the token, or the cookie of a session that is open.
pub fn is_owner(site: &AppState, headers: &HeaderMap) -> bool {
    let sessions = Sessions {
        home: &site.team().home,
        token: &site.token,
    };
    site.token.is_bearer_in(headers)
        || cookies_in(site, headers)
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
    let team = site.team();
    let path = match team.settings.web.root.as_str() {
        "" => "/",
        root => root,
    };
    format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

/// Cookies ignore ports, so two homes on one machine need two names.
fn cookie_name(site: &AppState) -> String {
    format!(
        "orchestrator-{:04x}",
        Digest::of(site.team().home.root().as_str()).number() as u16
    )
}
