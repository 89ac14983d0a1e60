//! Why a reply ended, in our words and in those of the services.

use serde::{Deserialize, Serialize};

/// This type is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model said all that it meant to.
    Whole,
    /// It goes on when its reply is sent back.
    Paused,
    MaxTokens,
    WindowFull,
    Refused(String),
    /// Its tool calls can't be trusted, and none may run.
    Garbled,
    /// The provider gave this reason, which we don't know. So the reply may be only a part.
    Unknown(String),
}

impl Finish {
    /// What a service's reason means, in any format. It is `None` if the service gave up on the
    /// reply, which counts as a broken stream.
    pub(super) fn of(reason: &str) -> Option<Self> {
        let lowercase = reason.to_lowercase();
        // Gemini adds a detail after a colon.
        let name = lowercase.split(':').next().unwrap_or_default();
        let finish = match name {
            // Anthropic's SDK, `StopReason`.
            "end_turn" | "tool_use" | "stop_sequence" => Self::Whole,
            "pause_turn" => Self::Paused,
            "max_tokens" => Self::MaxTokens,
            "model_context_window_exceeded" => Self::WindowFull,
            "schema_enforcement_failed" => Self::Garbled,
            "refusal" => Self::Refused(String::new()),
            // OpenAI's SDK, `finish_reason`, `status` and `incomplete_details.reason`.
            "stop" | "tool_calls" | "function_call" | "completed" => Self::Whole,
            "length" | "max_output_tokens" => Self::MaxTokens,
            "content_filter" => Self::Refused(format!("the provider's filter said `{reason}`")),
            // Mistral's SDK, `chatcompletionchoice.py`.
            "model_length" => Self::WindowFull,
            // Together's and Hugging Face's servers name the token that ends a text.
            "eos" | "eos_token" => Self::Whole,
            // Replies of Gemini's that users have captured.
            "malformed_function_call" | "function_call_filter" => Self::Garbled,
            // DeepSeek's reference, and vLLM's `FinishReason`.
            "insufficient_system_resource" | "aborted" | "abort" => return None,
            _ => Self::Unknown(reason.into()),
        };
        Some(finish)
    }
}
