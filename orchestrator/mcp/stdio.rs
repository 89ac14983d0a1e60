//! The transport to a server that is a program: a line for each message, through its pipes.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::net::unix::pipe;

use super::message::{self, LARGEST, Message, TOO_LARGE};
use super::pending::Pending;

pub struct Pipes {
    /// rmcp does the writing, and is given nothing to read.
    writer: AsyncRwTransport<RoleClient, Empty, pipe::Sender>,
    reader: BufReader<pipe::Receiver>,
    /// The line so far. It is kept here, since rmcp drops a read whenever it has something to send.
    line: Vec<u8>,
    /// The rest of a line that was too long is still to come.
    is_skipping: bool,
    pending: Pending,
    arrived: VecDeque<ServerJsonRpcMessage>,
}

impl Pipes {
    /// Uses copies of the program's pipes, so that it lives on if this transport is given up.
    pub fn to(input: &OwnedFd, output: &OwnedFd) -> io::Result<Self> {
        let sender = pipe::Sender::from_owned_fd(input.try_clone()?)?;
        let receiver = pipe::Receiver::from_owned_fd(output.try_clone()?)?;
        Ok(Self {
            writer: AsyncRwTransport::new(tokio::io::empty(), sender),
            reader: BufReader::new(receiver),
            line: Vec::new(),
            is_skipping: false,
            pending: Pending::default(),
            arrived: VecDeque::new(),
        })
    }

    /// The messages in the next line. Returns `None` once the program's output has ended.
    async fn read_line(&mut self) -> Option<Vec<Message>> {
        let room = LARGEST.saturating_sub(self.line.len());
        let mut limited = (&mut self.reader).take(room as u64);
        limited.read_until(b'\n', &mut self.line).await.ok()?;
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            return None;
        }
        let is_cut = line.len() >= LARGEST && !line.ends_with(b"\n");
        let was_skipping = std::mem::replace(&mut self.is_skipping, is_cut);
        if was_skipping {
            return Some(Vec::new());
        }
        let line = String::from_utf8_lossy(&line);
        Some(if is_cut {
            Vec::from_iter(message::broken_reply(&line, TOO_LARGE))
        } else {
            message::all_in(&line)
        })
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.pending.note_sent(&message);
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.arrived.is_empty() {
            for message in self.read_line().await? {
                self.arrived.extend(self.pending.route(message));
            }
        }
        self.arrived.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}
