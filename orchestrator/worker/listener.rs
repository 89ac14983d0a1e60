//! The worker's end of its socket. Clients are served on the reactor, so a slow or suspended one
//! holds up nobody.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::WriteHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};

use super::event::Event;
use super::orders::OWN;
use crate::home::Home;
use crate::live::{self, Hint, Message, SocketAddress};
use crate::stop::Stop;
use crate::store;

const LONGEST_HINT: u64 = 1 << 20;
/// How long a client has to say what it wants.
const TIME_TO_SPEAK: Duration = Duration::from_secs(10);
/// A client that falls this many events behind is hung up on.
const MOST_UNSENT: usize = 10_000;
/// The pause after a connection that could not be accepted, as when no descriptor is free.
const AFTER_FAILURE: Duration = Duration::from_millis(100);
/// How long a worker that is ending waits for its last events to be sent.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// The number that the next connection gets.
static CONNECTIONS: AtomicU64 = AtomicU64::new(OWN + 1);

pub struct Listener {
    home: Home,
    events: Sender<Event>,
    stop: Stop,
    /// The socket's file, and the way to stop accepting on it.
    bound: Option<(store::Stamp, Stop)>,
    /// Each client's task holds a clone, so the receiver learns when all have ended.
    in_use: Sender<()>,
    all_ended: Receiver<()>,
}

impl Listener {
    pub fn new(home: Home, events: Sender<Event>, stop: Stop) -> Self {
        let (in_use, all_ended) = mpsc::channel();
        Self {
            home,
            events,
            stop,
            bound: None,
            in_use,
            all_ended,
        }
    }

    pub fn is_listening(&self) -> bool {
        self.bound.is_some()
    }

    /// Makes the socket, or makes it again if it has been deleted. Returns false if hints may have
    /// been missed since the last call.
    pub fn keep_listening(&mut self) -> bool {
        if self.owns_file() {
            return true;
        }
        self.stop_accepting();
        if let Err(error) = self.bind() {
            tracing::debug!("there is no socket, so only the scan finds work: {error:#}");
        }
        false
    }

    pub fn close(mut self) {
        if self.owns_file() {
            // The next worker replaces one that is left.
            let _ = store::remove(&self.home.socket());
        }
        self.stop_accepting();
        drop(self.in_use);
        let _ = self.all_ended.recv_timeout(LAST_WORDS);
    }

    fn owns_file(&self) -> bool {
        let now = store::stamp(&self.home.socket());
        self.bound
            .as_ref()
            .is_some_and(|(made, _)| Some(*made) == now)
    }

    fn stop_accepting(&mut self) {
        if let Some((_, accepting)) = self.bound.take() {
            accepting.ask();
        }
    }

    fn bind(&mut self) -> Result<()> {
        let path = self.home.socket();
        store::make_folder(&self.home.locks())?;
        store::remove(&path)?;
        let address = SocketAddress::of(&self.home)?;
        let socket = self
            .stop
            .see_through(async { UnixListener::bind(&address.path) })?;
        // Events hold what the owner and the models have written.
        std::fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        let accepting = self.stop.branch();
        accepting.spawn(accept(socket, self.events.clone(), self.in_use.clone()));
        self.bound = Some((store::stamp_of(&path.metadata()?), accepting));
        Ok(())
    }
}

async fn accept(socket: UnixListener, events: Sender<Event>, in_use: Sender<()>) {
    loop {
        let Ok((client, _)) = socket.accept().await else {
            sleep(AFTER_FAILURE).await;
            continue;
        };
        let events = events.clone();
        let in_use = in_use.clone();
        tokio::spawn(async move {
            if let Err(error) = serve(client, events).await {
                tracing::debug!("a client has gone: {error:#}");
            }
            drop(in_use);
        });
    }
}

/// Passes the client's hint to the event loop, and sends it events until the loop drops its sink.
async fn serve(mut client: UnixStream, events: Sender<Event>) -> Result<()> {
    let mut line = String::new();
    let mut reader = BufReader::new((&mut client).take(LONGEST_HINT));
    timeout(TIME_TO_SPEAK, reader.read_line(&mut line)).await??;
    let Message { hint, .. } = serde_json::from_str(&line)?;
    let is_listening = matches!(hint, Hint::Waiting(_) | Hint::Watching);
    let number = CONNECTIONS.fetch_add(1, Ordering::Relaxed);

    let (sender, unsent) = tokio::sync::mpsc::channel(MOST_UNSENT);
    let sink = Box::new(move |event| sender.try_send(event).is_ok());
    // A loop that has ended drops the sink, which hangs up.
    let _ = events.send(Event::Client(number, hint, sink));
    let (mut incoming, outgoing) = client.split();
    let ended = tokio::select! {
        sent = send_events(unsent, outgoing) => sent,
        // A client says nothing more, so this ends only when it hangs up.
        _ = incoming.read_u8() => Ok(()),
    };
    if is_listening {
        let _ = events.send(Event::ClientGone(number));
    }
    ended
}

async fn send_events(
    mut unsent: tokio::sync::mpsc::Receiver<live::Event>,
    mut client: WriteHalf<'_>,
) -> Result<()> {
    while let Some(event) = unsent.recv().await {
        let line = serde_json::to_string(&event)? + "\n";
        client.write_all(line.as_bytes()).await?;
    }
    Ok(())
}
