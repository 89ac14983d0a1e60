//! The transport to a server at an address. rmcp keeps the session and chooses the headers, and
//! this makes the requests and reads the responses.

use std::collections::HashMap;
use std::io::{self, Cursor};
use std::sync::Arc;

use anyhow::Result;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, Response, StatusCode, Url};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, ExponentialBackoff};
use rmcp::transport::common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse as Posted,
};
use sse_stream::{Sse, SseStream};

use super::message::{self, LARGEST, Message, Outcome, TOO_LARGE};
use super::pending::Pending;
use super::request::SentRequest;
use crate::{host, http, text};

const MOST_REDIRECTS: usize = 5;
/// How often rmcp tries to resume a stream that has broken off. Its default is for ever.
const MOST_RESUMPTIONS: usize = 2;
/// How much of a body that is no message is shown in an error.
const QUOTED: usize = 200;

type Failure = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    pending: Pending,
}

#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error(transparent)]
    Connection(reqwest::Error),
    #[error("{TOO_LARGE}")]
    TooLarge,
}

pub fn transport(
    url: &Url,
    token: Option<String>,
) -> Result<StreamableHttpClientTransport<Endpoint>> {
    let client = http::client_for(url.as_str())
        .no_proxy()
        .redirect(Policy::custom(within_the_server))
        .build()?;
    let mut resumptions = ExponentialBackoff::default();
    resumptions.max_times = Some(MOST_RESUMPTIONS);
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    config.auth_header = token;
    config.retry_config = Arc::new(resumptions);
    let pending = Pending::default();
    let endpoint = Endpoint { client, pending };
    Ok(StreamableHttpClientTransport::with_client(endpoint, config))
}

/// Follows a redirect that keeps the request whole, and the token on its own server. Python's
/// servers send one to add or remove a last slash.
fn within_the_server(attempt: Attempt<'_>) -> Action {
    let keeps_request = matches!(
        attempt.status(),
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    );
    let earlier = attempt.previous();
    let stays = earlier
        .iter()
        .all(|url| url.origin() == attempt.url().origin());
    if keeps_request && stays && earlier.len() <= MOST_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

impl StreamableHttpClient for Endpoint {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Failure> {
        let mut request = self
            .client
            .post(&*url)
            .header(ACCEPT, "application/json, text/event-stream")
            .header(CONTENT_TYPE, "application/json")
            .headers(headers.into_iter().collect())
            .body(serde_json::to_vec(&message)?);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        let sent = self.pending.note_sent(&message);
        let response = request.send().await.map_err(unreached)?;
        match (sent, response.status(), session) {
            // rmcp opens a new session, and sends the request again.
            (_, StatusCode::NOT_FOUND, Some(_)) => Err(Failure::SessionExpired),
            // The reply is to come on the session's own stream, or none is needed.
            (_, StatusCode::ACCEPTED, Some(_)) | (None, ..) => Ok(Posted::Accepted),
            // Some servers say this of a session that they have lost, so it must be given up.
            (_, StatusCode::BAD_REQUEST, Some(_)) => {
                let body = whole_body(response).await.unwrap_or_default();
                let cause = refusal(StatusCode::BAD_REQUEST, &body);
                Err(Failure::UnexpectedServerResponse(cause.into()))
            }
            (Some(sent), ..) => Ok(self.read(sent, response).await),
        }
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, Failure> {
        let events = self
            .client
            .get_stream(url, session, last_event, token, headers)
            .await?;
        let pending = self.pending.clone();
        Ok(rewritten(events, move |message| pending.route(message)))
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.client
            .delete_session(url, session, token, headers)
            .await
    }
}

impl Endpoint {
    /// Whatever reply a response holds is the one to its request, whichever id it names.
    async fn read(&self, sent: SentRequest, response: Response) -> Posted {
        let session = header(&response, HEADER_SESSION_ID).map(String::from);
        let is_stream = header(&response, CONTENT_TYPE.as_str())
            .is_some_and(|kind| kind.to_lowercase().starts_with(EVENT_STREAM_MIME_TYPE));
        if !is_stream || !response.status().is_success() {
            let outcome = outcome_of(sent, response).await;
            return Posted::Json(self.pending.answer(sent, outcome), session);
        }
        let events = SseStream::from_bytes_stream(pieces(response).map_ok(Cursor::new));
        let pending = self.pending.clone();
        let events = rewritten(events.boxed(), move |message| match message {
            Message::Reply { outcome, .. } => vec![pending.answer(sent, outcome)],
            Message::Other(message) => vec![*message],
        });
        let pending = self.pending.clone();
        let events = events.map(move |event| {
            event.or_else(|error| {
                let outcome = Outcome::Unreadable(lasting_fault(&error).ok_or(error)?);
                Ok(event_of(&pending.answer(sent, outcome)))
            })
        });
        Posted::Sse(events.boxed(), session)
    }
}

/// rmcp puts only the outermost error into words, and that one has the address but no cause.
fn unreached(error: reqwest::Error) -> Failure {
    let cause = host::explain_no_route(http::root_cause(&error.without_url()));
    Failure::Io(io::Error::other(cause))
}

/// What a response that is no stream says of its request.
async fn outcome_of(sent: SentRequest, response: Response) -> Outcome {
    let status = response.status();
    if let Some(cause) = fault_in_settings(&response) {
        return Outcome::Error(rmcp::ErrorData::internal_error(cause, None));
    }
    let body = match whole_body(response).await {
        Ok(body) => body,
        Err(cause) => return Outcome::Unreadable(cause.to_string()),
    };
    let reply = message::all_in(&body)
        .into_iter()
        .find_map(|message| match message {
            Message::Reply { outcome, .. } => Some(outcome),
            Message::Other(_) => None,
        });
    match reply {
        Some(error @ Outcome::Error(_)) => error,
        _ if !status.is_success() => Outcome::Error(sent.failure(&refusal(status, &body))),
        Some(outcome) => outcome,
        None if body.trim().is_empty() => Outcome::Unreadable("it is empty".into()),
        None => Outcome::Unreadable(format!("it is not MCP: {}", text::gist(&body, QUOTED))),
    }
}

/// The cause and the remedy, if the response shows that `url` or `token_env` is wrong.
fn fault_in_settings(response: &Response) -> Option<String> {
    let status = response.status();
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        return Some(format!(
            "it answered {status}; check the token that `token_env` names"
        ));
    }
    let location = header(response, LOCATION.as_str()).filter(|_| status.is_redirection())?;
    // The query may hold a key.
    let target = text::gist(location.split('?').next()?, QUOTED);
    Some(format!(
        "it redirects to {target}; if you trust that address, put it in `url`"
    ))
}

fn refusal(status: StatusCode, body: &str) -> String {
    match text::gist(body, QUOTED).as_str() {
        "" => format!("it answered {status}"),
        words => format!("it answered {status}: {words}"),
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

async fn whole_body(response: Response) -> Result<String, BodyError> {
    pieces(response).try_collect().await
}

/// A body as it arrives, up to the limit, with a replacement for each byte that is not UTF-8.
fn pieces(response: Response) -> impl Stream<Item = Result<String, BodyError>> {
    let chunks = stream::try_unfold(response, |mut response| async move {
        let chunk = response.chunk().await?;
        Ok::<_, reqwest::Error>(chunk.map(|chunk| (chunk, response)))
    });
    let mut decoder = encoding_rs::UTF_8.new_decoder_with_bom_removal();
    let mut size = 0;
    chunks.map(move |chunk| {
        let chunk = chunk.map_err(|cause| BodyError::Connection(cause.without_url()))?;
        size += chunk.len();
        let room = decoder.max_utf8_buffer_length(chunk.len());
        let room = room.filter(|_| size <= LARGEST);
        let mut piece = String::with_capacity(room.ok_or(BodyError::TooLarge)?);
        // With that much room, the whole chunk is decoded.
        let _ = decoder.decode_to_string(&chunk, &mut piece, false);
        Ok(piece)
    })
}

/// Why a stream can't be read. Returns `None` if only its connection broke, since rmcp can then ask
/// for the rest.
fn lasting_fault(error: &SseError) -> Option<String> {
    match error {
        SseError::Body(cause) => match cause.downcast_ref() {
            Some(BodyError::Connection(_)) => None,
            Some(BodyError::TooLarge) | None => Some(cause.to_string()),
        },
        other => Some(other.to_string()),
    }
}

/// Replaces the messages in each event with what `route` makes of them.
fn rewritten(
    events: BoxedSseResponse,
    route: impl Fn(Message) -> Vec<ServerJsonRpcMessage> + Send + 'static,
) -> BoxedSseResponse {
    let groups = events.map_ok(move |mut event| {
        let data = event.data.take().unwrap_or_default();
        let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
        // What is left of the event says from where, and how soon, to resume.
        let mut group = vec![event];
        if is_message {
            let messages = message::all_in(&data).into_iter().flat_map(&route);
            group.extend(messages.map(|message| event_of(&message)));
        }
        stream::iter(group).map(Ok::<_, SseError>)
    });
    groups.try_flatten().boxed()
}

fn event_of(message: &ServerJsonRpcMessage) -> Sse {
    Sse {
        data: serde_json::to_string(message).ok(),
        ..Sse::default()
    }
}
