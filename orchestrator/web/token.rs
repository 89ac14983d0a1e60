//! The one secret that opens the page and the API.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::{AppState, HttpError};
use crate::home::{Home, KEYS};
use crate::id::Digest;
use crate::problem::Misuse;
use crate::team::Team;
use crate::{store, text};

/// Guesses are not counted, so a token must be too long to guess.
const SHORTEST: usize = 16;
const RANDOM_BYTES: usize = 32;

/// It has no `Debug` and no `Display`, so that nothing can log it.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    pub fn of(team: &Team) -> Result<Self> {
        let token = match &team.settings.web.token_env {
            Some(variable) => from_variable(team, variable)?,
            None => from_file(&team.home)?,
        };
        ensure!(
            token.len() >= SHORTEST,
            Misuse(format!(
                "the page's token in {} could be guessed; use {SHORTEST} characters or more",
                Self::source(team)
            ))
        );
        Ok(Self(token.into()))
    }

    /// Names the variable or the file that holds the token.
    pub fn source(team: &Team) -> String {
        match &team.settings.web.token_env {
            Some(variable) => variable.clone(),
            None => team.home.web_token().into_string(),
        }
    }

    pub fn matches(&self, presented: &str) -> bool {
        are_equal(&self.0, presented.trim())
    }

    /// Returns proof of the token for one claim. The token can't be learnt from it.
    pub fn sign(&self, claim: &str) -> String {
        Digest::of(format!("{claim}\0{}", self.0)).id().to_string()
    }

    pub fn is_bearer_in(&self, headers: &HeaderMap) -> bool {
        let credentials = headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        credentials.is_some_and(|(scheme, presented)| {
            scheme.eq_ignore_ascii_case("bearer") && self.matches(presented)
        })
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.matches(&other.0)
    }
}

/// Guards the routes for programs. A browser's cookie counts for nothing here.
pub async fn require(State(site): State<AppState>, request: Request, next: Next) -> Response {
    if site.token.is_bearer_in(request.headers()) {
        return next.run(request).await;
    }
    let fault = HttpError::new(
        StatusCode::UNAUTHORIZED,
        "the token is missing or wrong; send `Authorization: Bearer TOKEN`",
    );
    ([(WWW_AUTHENTICATE, "Bearer")], fault).into_response()
}

/// Compares in constant time, so that timing tells nothing of where two texts differ.
fn are_equal(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

fn from_variable(team: &Team, variable: &str) -> Result<String> {
    let token = team.settings.keys.token(variable).map_err(|cause| {
        Misuse(format!(
            "the page needs its token, and {cause}. Put it in {KEYS}"
        ))
    })?;
    Ok(token.reveal().to_owned())
}

/// Reads the token's file, which is made if need be.
fn from_file(home: &Home) -> Result<String> {
    let path = home.web_token();
    if path.symlink_metadata().is_err() {
        let mut bytes = [0; RANDOM_BYTES];
        getrandom::fill(&mut bytes).context("can't get random bytes for the page's token")?;
        let hex = bytes.map(|byte| format!("{byte:02x}")).concat();
        store::create_private(&path, format!("{hex}\n"))?;
    }
    let token = text::read(&path).with_context(|| format!("can't read {path}"))?;
    ensure!(
        path.metadata()?.permissions().mode() & 0o077 == 0,
        Misuse(format!(
            "other users may open {path}. Delete it to get a new token, or run `chmod 600` on it"
        ))
    );
    Ok(token.trim().to_owned())
}
