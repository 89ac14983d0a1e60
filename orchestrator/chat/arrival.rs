//! Messages that are not whole when they come: their files are still on the server, or more pieces
//! of an album or a paste may follow. Each is stored and acknowledged first, and acted on once it
//! is whole.

use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;

use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::message::{Content, Message, RemoteFile, Words};
use super::service::Service;
use crate::content::{self, Attachment, LARGEST_FILE, TOO_LARGE};
use crate::http;
use crate::owner::Command;
use crate::problem::explain;

/// How long to wait for a message's next piece.
const WAIT_FOR_NEXT_PIECE: Duration = Duration::from_millis(800);
/// The dates of two pieces of a paste are at most this far apart.
const SECONDS_BETWEEN_PIECES: u64 = 2;
/// A client cuts a long paste at a line's or a word's end, and leaves no shorter piece than this,
/// in UTF-16 units.
const SHORTEST_PIECE: usize = 2_000;
/// A piece of one of these lengths was cut within a word.
const FULL_PIECES: [usize; 2] = [4_000, 4_096];
const DOWNLOAD_ATTEMPTS: u32 = 3;
/// A download that takes longer than this gets a sign of work.
const SIGN_AFTER: Duration = Duration::from_millis(400);

/// Whether a message can't be acted on yet. One that is no command also waits for those before it
/// in its chat, since it may be about their files.
pub fn must_wait(message: &Message, arriving: &[Message]) -> bool {
    let Some(words) = message.words() else {
        return false;
    };
    let is_behind = arriving
        .iter()
        .any(|earlier| earlier.address == message.address);
    !words.files.is_empty() || may_go_on(words) || (is_behind && !is_command(words))
}

/// Whether `next` is the next piece of a paste or an album.
pub fn is_continued_by(message: &Message, next: &Message) -> bool {
    let Some((words, next_words)) = message.words().zip(next.words()) else {
        return false;
    };
    let is_alike = message.sender == next.sender && message.address == next.address;
    let gap = message
        .sent_at
        .timestamp()
        .abs_diff(next.sent_at.timestamp());
    let continues_paste = length(words) >= SHORTEST_PIECE
        && gap <= SECONDS_BETWEEN_PIECES
        && !is_command(next_words)
        && !next_words.is_edit;
    is_alike && (continues_paste || (words.album.is_some() && words.album == next_words.album))
}

/// Completes the messages that wait, in order, and acts on them. It never returns.
pub async fn keep_completing<S: Service>(context: &ChannelContext<'_>, service: &S) {
    let mut failures = 0;
    loop {
        match complete_next(context, service).await {
            Ok(true) => failures = 0,
            Ok(false) => context.has_arrivals.notified().await,
            Err(error) => {
                failures += 1;
                context.log(&explain(&error));
                context.back_off(failures, ErrorKind::Transient).await;
            }
        }
    }
}

/// Returns whether there was a message.
async fn complete_next<S: Service>(context: &ChannelContext<'_>, service: &S) -> Result<bool> {
    let mut pieces = first_pieces(context)?;
    while pieces
        .last()
        .and_then(Message::words)
        .is_some_and(may_go_on)
    {
        sleep(WAIT_FOR_NEXT_PIECE).await;
        let known = pieces.len();
        pieces = first_pieces(context)?;
        if pieces.len() == known {
            break;
        }
    }
    let Some(message) = joined(&pieces) else {
        return Ok(false);
    };
    let files = message.words().map(|words| words.files.as_slice());
    let attachments = download_all(context, service, &message, files.unwrap_or_default()).await;
    context.act(&message, attachments, S::PREFIX)?;
    context.state.change(|state| {
        state
            .arriving
            .retain(|other| pieces.iter().all(|piece| piece.key != other.key));
    })?;
    Ok(true)
}

/// The oldest message that waits, and those that continue it.
fn first_pieces(context: &ChannelContext<'_>) -> Result<Vec<Message>> {
    let mut pieces = Vec::new();
    for message in context.state.read()?.arriving {
        if pieces
            .last()
            .is_none_or(|last| is_continued_by(last, &message))
        {
            pieces.push(message);
        }
    }
    Ok(pieces)
}

/// The pieces as one message, which has the first one's key.
fn joined(pieces: &[Message]) -> Option<Message> {
    let mut whole = pieces.first()?.words()?.clone();
    for pair in pieces.windows(2) {
        let next = pair[1].words()?.clone();
        // A client drops the white space at which it cuts.
        if !FULL_PIECES.contains(&length(pair[0].words()?)) {
            whole.text.push('\n');
        }
        whole.text += &next.text;
        whole.files.extend(next.files);
        whole.material.extend(next.material);
    }
    Some(Message {
        content: Content::Words(whole),
        ..pieces[0].clone()
    })
}

/// The error says which file is missing, and why.
async fn download_all(
    context: &ChannelContext<'_>,
    service: &impl Service,
    message: &Message,
    files: &[RemoteFile],
) -> Result<Vec<Attachment>, String> {
    Attachment::check_count(files.len()).map_err(|cause| cause.to_string())?;
    let all = async {
        let mut attachments = Vec::new();
        for file in files {
            let failed = |cause: String| {
                format!(
                    "{} didn't get through, so nothing of that message was passed on: {cause}",
                    content::safe_name(&file.name)
                )
            };
            let bytes = download(context, service, file)
                .await
                .map_err(|error| failed(error.cause))?;
            let stored = Attachment::store(&context.team(), &file.name, bytes);
            attachments.push(stored.map_err(|error| failed(explain(&error)))?);
        }
        Ok(attachments)
    };
    // A large file must not keep the owner without a sign of life.
    let mut all = std::pin::pin!(all);
    if let Ok(done) = tokio::time::timeout(SIGN_AFTER, &mut all).await {
        return done;
    }
    let (sign, done) = tokio::join!(service.show_sign(&message.address, &message.id), all);
    if let Ok(sign) = sign {
        let _ = service
            .remove_sign(&message.address, &message.id, &sign)
            .await;
    }
    done
}

async fn download(
    context: &ChannelContext<'_>,
    service: &impl Service,
    file: &RemoteFile,
) -> Result<Vec<u8>, ChatError> {
    let mut attempt = 1;
    loop {
        match download_once(service, file).await {
            Err(error)
                if attempt < DOWNLOAD_ATTEMPTS
                    && matches!(error.kind, ErrorKind::Transient | ErrorKind::Busy(_)) =>
            {
                context.back_off(attempt, error.kind).await;
                attempt += 1;
            }
            done => return done,
        }
    }
}

async fn download_once(service: &impl Service, file: &RemoteFile) -> Result<Vec<u8>, ChatError> {
    let mut response = service.download(file).await?;
    let status = response.status();
    if !status.is_success() {
        let kind = if status.is_server_error() {
            ErrorKind::Transient
        } else {
            ErrorKind::Permanent
        };
        return Err(kind.because(format!("the service answered {status}")));
    }
    let announced = response.content_length().unwrap_or_default() as usize;
    let mut bytes = Vec::new();
    if announced <= LARGEST_FILE {
        http::read_up_to(LARGEST_FILE, &mut response, &mut bytes).await?;
    }
    if announced.max(bytes.len()) > LARGEST_FILE {
        return Err(ErrorKind::Permanent.because(TOO_LARGE));
    }
    Ok(bytes)
}

/// Whether another piece of an album or a paste may follow.
fn may_go_on(words: &Words) -> bool {
    words.album.is_some() || length(words) >= SHORTEST_PIECE
}

fn length(words: &Words) -> usize {
    words.text.encode_utf16().count()
}

fn is_command(words: &Words) -> bool {
    Command::name_in(words.text.trim_start()).is_some()
}
