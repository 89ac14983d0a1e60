//! The kinds of fault. Each answers two questions: whose fault is it, and what follows?

use serde::{Deserialize, Serialize};

use crate::model::Adjustment;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The provider won't take what this request says.
    Refused,
    /// The provider won't take the request, for a reason that we don't know.
    Unexplained,
    /// The prompt is larger than the model's context.
    TooLong,
    /// The provider could not read the model's own tool call.
    Garbled,
    /// The provider would take the request with this one change.
    Unsuited(Adjustment),
    /// No other request would fare better.
    Provider(Trouble),
}

/// Why a model is down. This type is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    Key,
    Credit,
    /// The key works only with a header that names its workspace.
    Workspace,
    /// The account is on hold, or lacks a setting.
    Account,
    Certificate,
    NoSuchModel,
    NoTools,
    /// The model takes tools beside reasoning only in the Responses API.
    NeedsResponses,
    /// Several unrelated requests in a row got the same unexplained refusal.
    Refusing,
    Unreachable,
    Proxy,
    RateLimit,
    /// The provider takes requests and then breaks. One request may be the cause.
    Failing,
}

/// Whose fault it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    Request,
    Model,
    /// It concerns all of the provider's models.
    Account,
    Passing,
}

/// What follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The model is told what was wrong with its reply.
    AskAgain,
    /// The same request is made with this change.
    Adjust(Adjustment),
    /// The run goes on from a summary.
    Shrink,
    /// The same request is made after a pause. If that doesn't help, the run falls back.
    Wait(Trouble),
    /// The model counts as down. The run takes the tier's next one, or waits for it.
    FallBack(Trouble),
    Fail,
}

impl FaultKind {
    pub fn blame(self) -> Blame {
        match self {
            Self::Refused | Self::Unexplained | Self::TooLong | Self::Garbled => Blame::Request,
            Self::Unsuited(_) => Blame::Model,
            Self::Provider(trouble) => trouble.blame(),
        }
    }

    pub fn next(self) -> Next {
        match self {
            Self::Refused | Self::Unexplained => Next::Fail,
            Self::TooLong => Next::Shrink,
            Self::Garbled => Next::AskAgain,
            Self::Unsuited(adjustment) => Next::Adjust(adjustment),
            Self::Provider(trouble) if trouble.blame() == Blame::Passing => Next::Wait(trouble),
            Self::Provider(trouble) => Next::FallBack(trouble),
        }
    }
}

impl Trouble {
    pub fn blame(self) -> Blame {
        match self {
            Self::Key | Self::Credit | Self::Workspace | Self::Account | Self::Certificate => {
                Blame::Account
            }
            Self::NoSuchModel | Self::NoTools | Self::NeedsResponses | Self::Refusing => {
                Blame::Model
            }
            Self::Unreachable | Self::Proxy | Self::RateLimit | Self::Failing => Blame::Passing,
        }
    }

    /// Whether an answer from any model of the provider shows that it is over.
    pub fn concerns_the_whole_provider(self) -> bool {
        self.blame() == Blame::Account || matches!(self, Self::Unreachable | Self::Proxy)
    }

    /// Whether version 1 of a journal has a name for it.
    pub fn is_in_version_1(self) -> bool {
        matches!(
            self,
            Self::Key
                | Self::Credit
                | Self::Unreachable
                | Self::NoSuchModel
                | Self::RateLimit
                | Self::Failing
        )
    }
}
