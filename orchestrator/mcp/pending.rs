//! The requests that wait for a reply, and which of them a reply is for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, RequestId, ServerJsonRpcMessage};

use super::message::{Message, Outcome};
use super::request::SentRequest;

#[derive(Clone, Default)]
pub struct Pending(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    unanswered: BTreeMap<i64, SentRequest>,
    /// rmcp counts its requests from zero, so no id above this one is ours.
    latest_id: i64,
    /// Why each reply that named no request is of no use.
    strays: Vec<String>,
    /// Some servers answer a notification too. Until a request has been answered after one, a reply
    /// that names no request is taken for that.
    has_just_notified: bool,
}

impl Pending {
    /// Notes a message of ours, and returns it as a request if it awaits a reply.
    pub fn note_sent(&self, message: &ClientJsonRpcMessage) -> Option<SentRequest> {
        let mut state = self.lock();
        if let ClientJsonRpcMessage::Notification(notice) = message {
            state.has_just_notified = true;
            if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                && let Some(RequestId::Number(id)) = cancelled.params.request_id
            {
                state.unanswered.remove(&id);
            }
        }
        let sent = SentRequest::of(message)?;
        state.latest_id = state.latest_id.max(sent.id);
        state.unanswered.insert(sent.id, sent);
        Some(sent)
    }

    /// The reply to a request, from a source that carries no other.
    pub fn answer(&self, sent: SentRequest, outcome: Outcome) -> ServerJsonRpcMessage {
        self.lock().unanswered.remove(&sent.id);
        sent.reply(outcome)
    }

    /// What rmcp is to hear of a message, from a source that all requests share.
    pub fn route(&self, message: Message) -> Vec<ServerJsonRpcMessage> {
        let (id, outcome) = match message {
            Message::Reply { id, outcome } => (id, outcome),
            Message::Other(message) => return vec![*message],
        };
        let mut state = self.lock();
        let mut replies = Vec::new();
        match id.filter(|id| (0..=state.latest_id).contains(id)) {
            // A second reply, or one that comes after a cancel, finds no request.
            Some(id) => {
                if let Some(sent) = state.unanswered.remove(&id) {
                    state.has_just_notified = false;
                    replies.push(sent.reply(outcome));
                }
            }
            None => state.note_stray(outcome),
        }
        replies.extend(state.fail_those_answered_by_strays());
        replies
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn note_stray(&mut self, outcome: Outcome) {
        let cause = match outcome {
            Outcome::Unreadable(cause) => cause,
            _ if self.has_just_notified => return,
            Outcome::Error(error) => format!("it names no request, and says: {}", error.message),
            Outcome::Result(_) => "it names no request".into(),
        };
        self.strays.push(cause);
    }

    /// Once no more requests wait than there are stray replies, the strays must have been theirs.
    fn fail_those_answered_by_strays(&mut self) -> Vec<ServerJsonRpcMessage> {
        if self.unanswered.len() > self.strays.len() {
            return Vec::new();
        }
        std::mem::take(&mut self.unanswered)
            .into_values()
            .zip(self.strays.drain(..))
            .map(|(sent, cause)| sent.reply(Outcome::Unreadable(cause)))
            .collect()
    }
}
