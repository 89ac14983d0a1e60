//! Fetching unread mail over IMAP. The folder is opened read-only, so no message is marked as read.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use async_imap::{Client, Session};
use base64::Engine;
use base64::alphabet::IMAP_MUTF7;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use chrono::TimeDelta;
use futures_util::TryStreamExt;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::item_id;
use super::told::Told;
use crate::clock::{self, Time};
use crate::config::{Account, Login, Scheme, Settings};
use crate::http;
use crate::id::Id;
use crate::tls::Trust;

/// So many of the newest messages are fetched, and the rest are only counted.
const MOST_FETCHED: usize = 100;
/// So many bytes from the start of a message hold its headers and its text, and spare its
/// attachments.
const BYTES_FETCHED: usize = 128 << 10;
const GREETING_WAIT: Duration = Duration::from_secs(15);

pub struct Unread {
    /// Those that the reader has not been told of, the newest first.
    pub messages: Vec<Message>,
    /// How many more of those there are.
    pub left_out: usize,
    /// The unread messages that the reader now knows of. Those left out stay news for the next run.
    pub items: Vec<Id>,
}

pub struct Message {
    pub received_at: Option<Time>,
    pub bytes: Vec<u8>,
    /// Whether it goes on beyond those.
    pub is_cut: bool,
}

trait Connection: AsyncRead + AsyncWrite + Unpin + Send + Debug {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + Debug> Connection for T {}

type Stream = Box<dyn Connection>;

pub async fn unread(
    settings: &Settings,
    account: &Account,
    url: &Url,
    told: &Told,
) -> Result<Unread> {
    let client = connect(account, url).await?;
    let mut session = sign_in(settings, account, client).await?;
    let folder = folder_of(url);
    let opened = session.examine(in_utf7(&folder)).await;
    let opened = opened.map_err(|cause| {
        anyhow!(
            "can't open the folder {folder} ({}). Check the path in `url`",
            in_words(&cause)
        )
    })?;
    let id_of = |uid: u32| item_id(account, format_args!("{:?}/{uid}", opened.uid_validity));

    let usual = clock::today(settings.timezone) - TimeDelta::days(account.days.into());
    // What came while no run was made is still news. The server's day may begin later than ours.
    let since = told.at.map_or(usual, |last| {
        usual.min((last - TimeDelta::days(1)).date_naive())
    });
    let search = format!("UNSEEN UNDELETED SINCE {}", since.format("%d-%b-%Y"));
    let mut uids = Vec::from_iter(session.uid_search(search).await?);
    uids.sort_unstable_by(|a, b| b.cmp(a));
    let (known, mut new): (Vec<_>, Vec<_>) = uids.iter().partition(|uid| told.has(&id_of(**uid)));
    let left_out = new.len().saturating_sub(MOST_FETCHED);
    new.truncate(MOST_FETCHED);
    let items = known.iter().chain(&new).copied().map(id_of).collect();

    let messages = fetch(&mut session, &new).await?;
    // The mail has been read, whether or not the server says goodbye.
    let _ = session.logout().await;
    Ok(Unread {
        messages,
        left_out,
        items,
    })
}

/// A password leaves this machine only inside TLS.
async fn connect(account: &Account, url: &Url) -> Result<Client<Stream>> {
    let host = http::without_brackets(url.host_str().unwrap_or_default());
    let starts_encrypted = url.scheme() == "imaps";
    let port = url
        .port()
        .unwrap_or(if starts_encrypted { 993 } else { 143 });
    let plain = TcpStream::connect((host, port)).await;
    let plain = plain.with_context(|| format!("can't reach {host}:{port}"))?;
    if starts_encrypted {
        let encrypted = encrypt(account, host, plain).await;
        let encrypted =
            encrypted.context("TLS fails there. For a port with STARTTLS, write imap://")?;
        return greeted(Box::new(encrypted) as Stream).await;
    }
    if http::is_loopback(url.as_str()) && account.certificate.is_none() {
        return greeted(Box::new(plain) as Stream).await;
    }
    let mut client = greeted(plain).await?;
    let upgraded = client.run_command_and_check_ok("STARTTLS", None).await;
    upgraded
        .context("it offers no encryption there, so the password was not sent. Try imaps://")?;
    Ok(Client::new(Box::new(
        encrypt(account, host, client.into_inner()).await?,
    )))
}

async fn greeted<T: Connection>(stream: T) -> Result<Client<T>> {
    let mut client = Client::new(stream);
    let greeting = tokio::time::timeout(GREETING_WAIT, client.read_response()).await;
    let greeting =
        greeting.context("it sends no greeting. If that port wants TLS at once, write imaps://")?;
    greeting?.context("it hung up without a greeting")?;
    Ok(client)
}

async fn encrypt(account: &Account, host: &str, plain: TcpStream) -> Result<TlsStream<TcpStream>> {
    let config = Trust::of(account.certificate.as_ref()).config(&[]);
    Ok(TlsConnector::from(Arc::new(config))
        .connect(host.to_owned().try_into()?, plain)
        .await?)
}

async fn sign_in(
    settings: &Settings,
    account: &Account,
    client: Client<Stream>,
) -> Result<Session<Stream>> {
    let Some(Login {
        variable,
        scheme: Scheme::Basic(user),
    }) = &account.login
    else {
        bail!("it has no `user`");
    };
    let password = settings.keys.value(variable).map_err(anyhow::Error::msg)?;
    let signed_in = client.login(user, password.reveal()).await;
    let mut session = signed_in.map_err(|(cause, _)| {
        anyhow!(
            "it refuses the sign-in ({}). Check `user` and {variable}: many providers want an app \
             password",
            in_words(&cause)
        )
    })?;
    // NetEase opens no folder for a client that has not named itself.
    if session.capabilities().await?.has_str("ID") {
        session.id([("name", Some("orchestrator"))]).await?;
    }
    Ok(session)
}

async fn fetch(session: &mut Session<Stream>, uids: &[u32]) -> Result<Vec<Message>> {
    if uids.is_empty() {
        return Ok(Vec::new());
    }
    let set: Vec<_> = uids.iter().map(u32::to_string).collect();
    let parts = format!("(UID INTERNALDATE BODY.PEEK[]<0.{BYTES_FETCHED}>)");
    let mut fetched: Vec<_> = session
        .uid_fetch(set.join(","), parts)
        .await?
        .try_collect()
        .await?;
    fetched.sort_by_key(|message| std::cmp::Reverse(message.uid));
    let messages = fetched.iter().filter_map(|message| {
        let bytes = message.body()?;
        let is_cut = bytes.len() >= BYTES_FETCHED;
        Some(Message {
            received_at: message.internal_date().map(|time| time.to_utc()),
            bytes: if is_cut { closed(bytes) } else { bytes.into() },
            is_cut,
        })
    });
    Ok(messages.collect())
}

/// A part that breaks off would not be decoded. So it is ended at its last whole line, by the
/// boundary that began it.
fn closed(message: &[u8]) -> Vec<u8> {
    let mut lines: Vec<_> = message.split_inclusive(|byte| *byte == b'\n').collect();
    lines.pop_if(|last| !last.ends_with(b"\n"));
    if let Some(boundary) = lines.iter().rfind(|line| line.starts_with(b"--")) {
        lines.extend([boundary.trim_ascii_end(), b"--\r\n"]);
    }
    lines.concat()
}

/// The library gives a server's refusal as its own data structure, with the server's words in
/// quotes.
fn in_words(error: &async_imap::error::Error) -> String {
    let whole = error.to_string();
    let quoted = whole
        .split_once('"')
        .and_then(|(_, rest)| rest.rsplit_once('"'));
    quoted.map_or(&*whole, |(words, _)| words).into()
}

fn folder_of(url: &Url) -> String {
    match percent_decode_str(url.path().trim_matches('/')).decode_utf8_lossy() {
        folder if folder.is_empty() => "INBOX".into(),
        folder => folder.into_owned(),
    }
}

/// IMAP writes what is not ASCII in a folder's name as UTF-16, in a Base64 of its own.
fn in_utf7(name: &str) -> String {
    let letters: Vec<_> = name.chars().collect();
    let runs = letters
        .chunk_by(|a, b| a.is_ascii() == b.is_ascii())
        .map(String::from_iter);
    let encoded = runs.map(|run| {
        if run.is_ascii() {
            return run.replace('&', "&-");
        }
        let bytes: Vec<_> = run.encode_utf16().flat_map(u16::to_be_bytes).collect();
        format!(
            "&{}-",
            GeneralPurpose::new(&IMAP_MUTF7, NO_PAD).encode(bytes)
        )
    });
    encoded.collect()
}
