//! The requests that wait for a reply, and which of them a reply is for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, RequestId, ServerJsonRpcMessage};

use super::message::{Message, Outcome};
use super::question::Question;

#[derive(Clone, Default)]
pub struct Pending(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    questions: BTreeMap<i64, Question>,
    /// rmcp counts its requests from zero, so no id above this one is ours.
    latest_id: i64,
    /// Why each reply that named no request is of no use.
    strays: Vec<String>,
    /// Some servers answer a notification too. Until a request has been answered after one, a reply
    /// that names no request is taken for that.
    has_just_notified: bool,
}

impl Pending {
    /// Notes a message of ours, and returns the question that it asks, if any.
    pub fn note_sent(&self, message: &ClientJsonRpcMessage) -> Option<Question> {
        let mut state = self.lock();
        if let ClientJsonRpcMessage::Notification(sent) = message {
            state.has_just_notified = true;
            if let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                && let Some(RequestId::Number(id)) = cancelled.params.request_id
            {
                state.questions.remove(&id);
            }
        }
        let question = Question::of(message)?;
        state.latest_id = state.latest_id.max(question.id);
        state.questions.insert(question.id, question);
        Some(question)
    }

    /// The reply to a question, from a source that carries no other.
    pub fn answer(&self, question: Question, outcome: Outcome) -> ServerJsonRpcMessage {
        self.lock().questions.remove(&question.id);
        question.reply(outcome)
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
            // A second reply, or one that comes after a cancel, finds no question.
            Some(id) => {
                if let Some(question) = state.questions.remove(&id) {
                    state.has_just_notified = false;
                    replies.push(question.reply(outcome));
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

    /// Whose a stray reply was is known once no more questions are left than there are strays.
    fn fail_those_answered_by_strays(&mut self) -> Vec<ServerJsonRpcMessage> {
        if self.questions.len() > self.strays.len() {
            return Vec::new();
        }
        std::mem::take(&mut self.questions)
            .into_values()
            .zip(self.strays.drain(..))
            .map(|(question, cause)| question.reply(Outcome::Unreadable(cause)))
            .collect()
    }
}
