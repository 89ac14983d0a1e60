//! One attempt at one call, over HTTP.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use chrono::DateTime;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::time::timeout;

use super::meter::Meter;
use super::parts::Gallery;
use super::stream::Reader;
use super::{Fault, FaultKind, Reply, Request, Trouble};
use super::{anthropic, counts, openai, rehearsal, responses};
use crate::config::{Api, Auth, Model, Provider, Secret};
use crate::home::Home;
use crate::{clock, host, http};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This ends a stream that sends only keep-alives.
const LONGEST_CALL: Duration = Duration::from_hours(2);
/// How long to wait for the end of a body whose reply is whole, so that the connection can be used
/// again.
const LINGER: Duration = Duration::from_millis(200);
const LARGEST_ERROR: usize = 64 << 10;

/// A pool of connections for each provider's address, made when it is first needed.
#[derive(Default)]
pub struct Client {
    pools: Mutex<HashMap<String, reqwest::Client>>,
}

impl Client {
    /// `on_text` gets the reply's text in pieces, as it arrives.
    pub async fn call(
        &self,
        home: &Home,
        model: &Model,
        request: Request<'_>,
        on_text: impl FnMut(&str),
    ) -> Result<Reply, Fault> {
        let gallery = &Gallery::new(home, model);
        let (path, body) = match model.provider.api {
            Api::Anthropic => (anthropic::PATH, anthropic::body(model, request, gallery)),
            Api::OpenAi => (openai::PATH, openai::body(model, request, gallery)),
            Api::Responses => (responses::PATH, responses::body(model, request, gallery)),
            Api::Rehearsal => return Ok(rehearsal::reply(model, request)),
        };
        let key = key_of(model)?;
        let reader = Reader::new(model.provider.api, !request.tools.is_empty());
        let size = gallery.size_as_text(&body)?;
        let post = self.post_json(&model.provider, path, key, body)?;
        let mut meter = Meter::start(size);
        let exchange = exchange(model, post, reader, &mut meter, on_text);
        match timeout(LONGEST_CALL, exchange).await {
            Ok(Ok(reply)) => {
                let context = if model.provider.truncates {
                    self.context_of(model).await
                } else {
                    None
                };
                counts::check(model, request, size, context, reply)
            }
            Ok(Err(fault)) => Err(Fault {
                used: fault.billable.then(|| meter.used(model)),
                ..fault
            }),
            Err(_) => Err(Fault::broken("the reply did not end within two hours")),
        }
    }

    pub(super) fn post_json(
        &self,
        provider: &Provider,
        path: &str,
        key: Option<&str>,
        body: String,
    ) -> Result<RequestBuilder, Fault> {
        let post = self.post(provider, path, key)?;
        Ok(post.header(CONTENT_TYPE, "application/json").body(body))
    }

    pub(super) fn post(
        &self,
        provider: &Provider,
        path: &str,
        key: Option<&str>,
    ) -> Result<RequestBuilder, Fault> {
        let pool = self.pool_for(provider)?;
        let mut post = pool.post(format!("{}{path}", provider.base_url));
        if provider.api == Api::Anthropic {
            post = post.header("anthropic-version", anthropic::VERSION);
        }
        if let Some((name, value)) = key.and_then(|key| key_header(provider, key)) {
            post = post.header(name, value);
        }
        // These replace any header of the same name.
        Ok(post.headers(provider.headers.to_send()))
    }

    pub(super) fn pool_for(&self, provider: &Provider) -> Result<reqwest::Client, Fault> {
        let url = &provider.base_url;
        let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = pools.get(url) {
            return Ok(pool.clone());
        }
        let pool = http::client_for(url)
            .connect_timeout(CONNECT_TIMEOUT)
            .build()
            .map_err(|error| {
                Fault::new(
                    FaultKind::Provider(Trouble::Certificate),
                    http::root_cause(&error),
                )
            })?;
        pools.insert(url.clone(), pool.clone());
        Ok(pool)
    }
}

pub(super) fn key_of(model: &Model) -> Result<Option<&str>, Fault> {
    match &model.key {
        Ok(key) => Ok(key.as_ref().map(Secret::reveal)),
        Err(cause) => Err(Fault::new(FaultKind::Provider(Trouble::Key), cause)),
    }
}

/// Sends a request whose reply is one JSON value. That comes only once the work is done, so any
/// request that got through may be charged.
pub(super) async fn whole_reply(
    provider: &Provider,
    request: RequestBuilder,
) -> Result<Value, Fault> {
    let interrupted = |error| no_response(provider, &error);
    let response = request.send().await.map_err(interrupted)?;
    if !response.status().is_success() {
        return Err(read_error(response, provider.timeout).await);
    }
    serde_json::from_slice(&response.bytes().await.map_err(interrupted)?)
        .map_err(|error| Fault::broken(format!("its reply is not JSON: {error}")))
}

/// Returns `None` for a key that no header can hold.
fn key_header(provider: &Provider, key: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = match provider.auth {
        Auth::ApiKey => (HeaderName::from_static("x-api-key"), key.to_owned()),
        Auth::Bearer => (AUTHORIZATION, format!("Bearer {key}")),
    };
    let mut value = HeaderValue::from_str(&value).ok()?;
    value.set_sensitive(true);
    Some((name, value))
}

/// Sends the request, and reads its reply.
async fn exchange(
    model: &Model,
    post: RequestBuilder,
    mut reader: Reader,
    meter: &mut Meter,
    mut on_text: impl FnMut(&str),
) -> Result<Reply, Fault> {
    let patience = model.provider.timeout;
    let mut response = timeout(patience, post.send())
        .await
        .map_err(|_| silence(patience))?
        .map_err(|error| no_response(&model.provider, &error))?;
    meter.note_sign_of_life();
    let headers = response.headers();
    let request_id = header(headers, "request-id").or(header(headers, "x-request-id"));
    let status = response.status().as_u16();
    tracing::info!(model = %model.id, status, request_id, "model responded");
    if !response.status().is_success() {
        return Err(read_error(response, patience).await);
    }
    if header(headers, "content-type").is_some_and(|kind| kind.contains("text/html")) {
        let cause = "its address gives a web page";
        return Err(Fault::new(FaultKind::Provider(Trouble::NoSuchModel), cause));
    }
    let interruption = loop {
        let limit = if reader.has_ended() { LINGER } else { patience };
        match timeout(limit, response.chunk()).await {
            Ok(Ok(Some(bytes))) => {
                meter.note_sign_of_life();
                if let Err(fault) = reader.feed(&bytes) {
                    meter.arrived = reader.arrived();
                    return Err(fault);
                }
                on_text(&reader.take_new_text());
            }
            Ok(Ok(None)) => break None,
            Ok(Err(error)) => {
                let cause = format!("the reply was cut off: {}", http::root_cause(&error));
                break Some(Fault::broken(cause));
            }
            Err(_) => break Some(silence(patience)),
        }
    };
    meter.arrived = reader.arrived();
    // An interruption does no harm if the reply was whole by then.
    reader
        .finish(&model.id)
        .map_err(|unfinished| interruption.unwrap_or(unfinished))
}

fn silence(patience: Duration) -> Fault {
    let patience = humantime::format_duration(patience);
    Fault::broken(format!("it was silent for {patience}"))
}

/// A server that hangs up once it has the request may have read the prompt, and may charge for it.
fn no_response(provider: &Provider, error: &reqwest::Error) -> Fault {
    let url = &provider.base_url;
    let proxy = http::proxy_for(url);
    let root_cause = host::explain_no_route(http::root_cause(error));
    let cause = match &proxy {
        Some(proxy) => format!("{url}, through the proxy {proxy}: {root_cause}"),
        None => format!("{url}: {root_cause}"),
    };
    if !error.is_connect() {
        return Fault::broken(cause);
    }
    let trouble = match proxy {
        _ if root_cause.contains("certificate") => Trouble::Certificate,
        Some(_) => Trouble::Proxy,
        None => Trouble::Unreachable,
    };
    Fault::new(FaultKind::Provider(trouble), cause)
}

async fn read_error(mut response: Response, patience: Duration) -> Fault {
    let mut body = Vec::new();
    while body.len() < LARGEST_ERROR
        && let Ok(Ok(Some(bytes))) = timeout(patience, response.chunk()).await
    {
        body.extend(bytes);
    }
    let mut fault = Fault::of_response(response.status().as_u16(), &String::from_utf8_lossy(&body));
    fault.retry_after = retry_after(response.headers()).or(fault.retry_after);
    if let Some(advice) =
        header(response.headers(), "x-should-retry").and_then(|advice| advice.parse().ok())
    {
        fault.passing = advice && fault.kind != FaultKind::Provider(Trouble::Credit);
    }
    fault
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |name, unit: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * unit).ok()
    };
    let date = || {
        let date = DateTime::parse_from_rfc2822(header(headers, "retry-after")?).ok()?;
        (date.to_utc() - clock::now()).to_std().ok()
    };
    seconds("retry-after-ms", 0.001)
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(date)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}
