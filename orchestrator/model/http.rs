//! One attempt at one call, over HTTP.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response};
use tokio::time::timeout;

use super::stream::Reader;
use super::{Fault, FaultKind, Finish, Reply, Request, Trouble, anthropic, openai, rehearsal};
use crate::clock;
use crate::config::{Api, Auth, Model, Provider, Secret};

const CONNECT: Duration = Duration::from_secs(10);
/// Ends a stream that sends only keep-alives.
const LONGEST_CALL: Duration = Duration::from_hours(2);
/// How long to wait for the end of a body whose reply is whole, so that the connection can be used
/// again.
const LINGER: Duration = Duration::from_millis(200);
const LARGEST_ERROR: usize = 64 << 10;

#[derive(Default)]
pub struct Client {
    /// Without TLS and with it. Loading the system's certificates is slow, so it waits until they
    /// are needed.
    pools: [OnceLock<reqwest::Result<reqwest::Client>>; 2],
}

impl Client {
    /// `on_text` gets the reply's text in pieces, as it arrives.
    pub async fn call(
        &self,
        model: &Model,
        request: Request<'_>,
        on_text: impl FnMut(&str),
    ) -> Result<Reply, Fault> {
        let (path, body) = match model.provider.api {
            Api::Anthropic => (anthropic::PATH, anthropic::body(model, request)),
            Api::OpenAi => (openai::PATH, openai::body(model, request)),
            Api::Rehearsal => return Ok(rehearsal::reply(model, request)),
        };
        let key = model
            .key
            .as_ref()
            .map_err(|cause| Fault::new(FaultKind::Provider(Trouble::Key), cause))?;
        let key = key.as_ref().map(Secret::reveal);
        let reader = Reader::new(model.provider.api, !request.tools.is_empty());
        let size = body.len();
        let post = self.post(&model.provider, path, key)?.body(body);
        let reply = timeout(LONGEST_CALL, exchange(model, post, reader, on_text)).await;
        let reply =
            reply.unwrap_or_else(|_| Err(Fault::broken("the reply did not end within two hours")));
        reply.map(|reply| audit(model, reply, size))
    }

    pub(super) fn post(
        &self,
        provider: &Provider,
        path: &str,
        key: Option<&str>,
    ) -> Result<RequestBuilder, Fault> {
        let secure = provider.base_url.starts_with("https:");
        let build = || {
            crate::http::client_for(&provider.base_url)
                .connect_timeout(CONNECT)
                .build()
        };
        let pool = self.pools[usize::from(secure)].get_or_init(build);
        let pool = pool.as_ref().map_err(|error| {
            Fault::new(FaultKind::Provider(Trouble::Unreachable), root_cause(error))
        })?;
        let mut post = pool
            .post(format!("{}{path}", provider.base_url))
            .header(CONTENT_TYPE, "application/json");
        if provider.api == Api::Anthropic {
            post = post.header("anthropic-version", anthropic::VERSION);
        }
        let secret = key.map(|key| match provider.auth {
            Auth::ApiKey => ("x-api-key", HeaderValue::from_str(key)),
            Auth::Bearer => (
                AUTHORIZATION.as_str(),
                HeaderValue::from_str(&format!("Bearer {key}")),
            ),
        });
        if let Some((name, Ok(mut value))) = secret {
            value.set_sensitive(true);
            post = post.header(name, value);
        }
        Ok(post)
    }
}

async fn exchange(
    model: &Model,
    post: RequestBuilder,
    mut reader: Reader,
    mut on_text: impl FnMut(&str),
) -> Result<Reply, Fault> {
    let patience = model.provider.timeout;
    let silent = || {
        Fault::broken(format!(
            "it was silent for {}",
            humantime::format_duration(patience)
        ))
    };
    let mut response = timeout(patience, post.send())
        .await
        .map_err(|_| silent())?
        .map_err(|error| {
            let cause = format!("{}: {}", model.provider.base_url, root_cause(&error));
            // A streamed reply sends its headers first, so a server that hangs up without them has
            // made nothing to charge for.
            Fault::new(
                FaultKind::Provider(if error.is_connect() {
                    Trouble::Unreachable
                } else {
                    Trouble::Failing
                }),
                cause,
            )
        })?;
    let request_id =
        header(response.headers(), "request-id").or(header(response.headers(), "x-request-id"));
    tracing::info!(model = %model.id, status = response.status().as_u16(), request_id, "model responded");
    if !response.status().is_success() {
        return Err(complaint(response, patience).await);
    }
    let broke = loop {
        match timeout(
            if reader.has_ended() { LINGER } else { patience },
            response.chunk(),
        )
        .await
        {
            Ok(Ok(Some(bytes))) => {
                reader.feed(&bytes)?;
                on_text(&reader.take_new_text());
            }
            Ok(Ok(None)) => break None,
            Ok(Err(error)) => {
                break Some(Fault::broken(format!(
                    "the reply was cut off: {}",
                    root_cause(&error)
                )));
            }
            Err(_) => break Some(silent()),
        }
    };
    reader
        .finish(&model.id)
        .map_err(|unfinished| broke.unwrap_or(unfinished))
}

async fn complaint(mut response: Response, patience: Duration) -> Fault {
    let mut body = Vec::new();
    while body.len() < LARGEST_ERROR
        && let Ok(Ok(Some(bytes))) = timeout(patience, response.chunk()).await
    {
        body.extend(bytes);
    }
    let mut fault = Fault::of_response(response.status().as_u16(), &String::from_utf8_lossy(&body));
    fault.retry_after = retry_after(response.headers());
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
        let date = chrono::DateTime::parse_from_rfc2822(header(headers, "retry-after")?).ok()?;
        (date.to_utc() - clock::now()).to_std().ok()
    };
    seconds("retry-after-ms", 0.001)
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(date)
}

/// Makes up for what a server left unsaid about a request of `size` bytes.
fn audit(model: &Model, mut reply: Reply, size: usize) -> Reply {
    // The one sign of a silent cut is a prompt that fills a context exactly, and contexts are
    // powers of two.
    let prompt = reply.tokens.prompt();
    if model.provider.truncates && prompt >= 2048 && prompt.is_power_of_two() {
        reply.finish = Finish::WindowFull;
    }
    reply.uncounted = prompt == 0
        || (reply.tokens.output == 0 && !(reply.text.is_empty() && reply.calls.is_empty()));
    if prompt == 0 {
        reply.tokens.input = size.div_ceil(3) as u64;
    }
    if reply.tokens.output == 0 {
        reply.tokens.output =
            (reply.raw.to_string().len().div_ceil(3) as u64).min(model.max_tokens.into());
    }
    reply
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
