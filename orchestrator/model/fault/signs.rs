//! How each kind of fault shows in what the services say.

use super::FaultKind::{self, Garbled, Provider, Refused, TooLong, Unexplained, Unsuited};
use super::Trouble::{
    Account, Credit, Failing, Key, NoSuchModel, NoTools, Proxy, RateLimit, Workspace,
};
use crate::model::Adjustment::{HalveMaxTokens, NoPictures, NoReasoning, NoStreamOptions};

struct Sign {
    /// The status must be one of these, if there are any.
    statuses: &'static [u16],
    /// The error must hold one of these, in lower case, if there are any.
    words: &'static [&'static str],
    means: FaultKind,
    /// Where this is documented or was reported. A number is an issue on GitHub.
    source: &'static str,
}

/// The first sign that matches decides.
const SIGNS: &[Sign] = &[
    Sign {
        statuses: &[401],
        words: &[],
        means: Provider(Key),
        source: "RFC 9110",
    },
    // What concerns one request, though its status may suggest otherwise.
    Sign {
        statuses: &[],
        words: &[
            "input was flagged",
            "prompt was flagged",
            "requires moderation",
        ],
        means: Refused,
        source: "openrouter.ai/docs/errors",
    },
    Sign {
        statuses: &[],
        words: &[
            "invalid_prompt",
            "policy_violation",
            "bio_policy",
            "cyber_policy",
        ],
        means: Refused,
        source: "OpenAI's SDK, types/responses/response_error.py",
    },
    Sign {
        statuses: &[],
        words: &["tool_use_failed"],
        means: Garbled,
        source: "Groq, in anomalyco/opencode#1018",
    },
    Sign {
        statuses: &[],
        words: &["content_filter", "content violates usage guidelines"],
        means: Refused,
        source: "users' reports of Azure and xAI",
    },
    Sign {
        statuses: &[],
        words: &["error parsing tool call", "failed to parse tool call"],
        means: Garbled,
        source: "users' reports of Ollama and llama.cpp",
    },
    // What a small change to the request mends.
    Sign {
        statuses: &[],
        words: &[
            "invalid_image",
            "image_url",
            "image input",
            "image_dimensions_too_large",
            "could not process image",
            "support image",
            "support vision",
            "multimodal",
        ],
        means: Unsuited(NoPictures),
        source: "the makers' SDKs, and reports of DeepSeek, OpenRouter, Ollama, llama.cpp and vLLM",
    },
    Sign {
        statuses: &[],
        words: &["request too large for"],
        means: Unsuited(HalveMaxTokens),
        source: "OpenAI's limit per minute, which counts `max_tokens`, in Aider-AI/aider#1880",
    },
    Sign {
        statuses: &[],
        words: &[
            "output tokens and your prompt",
            "in the completion)",
            "'max_tokens'. please reduce",
        ],
        means: Unsuited(HalveMaxTokens),
        source: "vllm-project/vllm#42474, #20409 and #33425",
    },
    Sign {
        statuses: &[],
        words: &["exceed context limit"],
        means: Unsuited(HalveMaxTokens),
        source: "Anthropic, in litellm's list of overflows",
    },
    Sign {
        statuses: &[400],
        words: &[
            "max_tokens is too large",
            "'max_completion_tokens' is too large",
            "maximum allowed number of output tokens",
            "valid range of max_tokens",
            "`max_tokens` must be less than",
        ],
        means: Unsuited(HalveMaxTokens),
        source: "users' reports of OpenAI, vLLM, Anthropic, DeepSeek and Groq",
    },
    Sign {
        statuses: &[400],
        words: &["function tools with reasoning_effort"],
        means: Unsuited(NoReasoning),
        source: "OpenAI, in HKUDS/Vibe-Trading#1473",
    },
    Sign {
        statuses: &[400, 422],
        words: &["stream_options"],
        means: Unsuited(NoStreamOptions),
        source: "Mistral, in openai/openai-agents-python#442",
    },
    // A prompt that doesn't fit.
    Sign {
        statuses: &[],
        words: &[
            "prompt is too long",
            "context_length_exceeded",
            "maximum context length",
            "exceeds the maximum number of tokens",
            "longer than the model's context length",
        ],
        means: TooLong,
        source: "Anthropic, OpenAI, Gemini and others, in litellm's list of overflows",
    },
    Sign {
        statuses: &[],
        words: &["exceed_context_size", "exceeds the available context"],
        means: TooLong,
        source: "llama.cpp, build 9222",
    },
    Sign {
        statuses: &[],
        words: &["longer than the context length", "no user query found"],
        means: TooLong,
        source: "Ollama's llm/llama_server.go, and ollama/ollama#18107",
    },
    Sign {
        statuses: &[],
        words: &["greater than the context length"],
        means: TooLong,
        source: "lmstudio-ai/lmstudio-bug-tracker#2205",
    },
    Sign {
        statuses: &[],
        words: &[
            "maximum prompt length",
            "input is too long",
            "longer than the maximum model length",
            "exceeds the context window",
            "context the overflows",
            "context size has been exceeded",
        ],
        means: TooLong,
        source: "users' reports of xAI, Bedrock, vLLM, OpenAI, LM Studio and llama.cpp",
    },
    Sign {
        statuses: &[413],
        words: &[],
        means: TooLong,
        source: "RFC 9110",
    },
    // What passes, though its status may suggest otherwise.
    Sign {
        statuses: &[],
        words: &["in_flight_budget_exhausted"],
        means: Provider(RateLimit),
        source: "users' reports of OpenRouter",
    },
    Sign {
        statuses: &[],
        words: &["request_body_timeout"],
        means: Provider(Failing),
        source: "Anthropic's SDK, error types",
    },
    // What concerns the account.
    Sign {
        statuses: &[],
        words: &[
            "spend_limit",
            "spend limit",
            "usage_limit",
            "usage limits",
            "credit_balance",
            "credit balance",
            "insufficient_quota",
            "billing_error",
        ],
        means: Provider(Credit),
        source: "Anthropic's and OpenAI's guides to errors",
    },
    Sign {
        statuses: &[403],
        words: &["key limit exceeded", "budget limit exceeded"],
        means: Provider(Credit),
        source: "OpenRouter, in openclaw/openclaw#59892",
    },
    Sign {
        statuses: &[402],
        words: &[],
        means: Provider(Credit),
        source: "openrouter.ai/docs/errors",
    },
    Sign {
        statuses: &[],
        words: &["anthropic-workspace-id"],
        means: Provider(Workspace),
        source: "cloudflare/cloudflare-os#402",
    },
    Sign {
        statuses: &[],
        words: &[
            "organization_on_hold",
            "organization has been disabled",
            "inference_geo_required",
            "linked_billing_required",
            "cmek_key_disabled",
            "cmek_not_approved",
            "cmek_key_network_blocked",
            "claude_code_key_creator_not_member",
        ],
        means: Provider(Account),
        source: "Anthropic's SDK, error types",
    },
    Sign {
        statuses: &[],
        words: &[
            "unsupported_country",
            "data_residency_mismatch",
            "organization must be verified",
            "location is not supported",
        ],
        means: Provider(Account),
        source: "OpenAI's SDK, and users' reports of OpenAI and Gemini",
    },
    Sign {
        statuses: &[400],
        words: &["api key not valid", "valid api key", "api_key_invalid"],
        means: Provider(Key),
        source: "users' reports of Gemini",
    },
    Sign {
        statuses: &[403],
        words: &[
            "permission_error",
            "permission_denied",
            "invalid api key",
            "authenticat",
        ],
        means: Provider(Key),
        source: "Anthropic's `permission_error`, and Google's `PERMISSION_DENIED`",
    },
    Sign {
        statuses: &[],
        words: &["invalid_api_key"],
        means: Provider(Key),
        source: "OpenAI's guide to errors",
    },
    // What concerns the model.
    Sign {
        statuses: &[],
        words: &[
            "does not support tools",
            "--enable-auto-tool-choice",
            "requires --jinja",
            "support tool use",
        ],
        means: Provider(NoTools),
        source: "Ollama, and users' reports of vLLM, llama.cpp and OpenRouter",
    },
    Sign {
        statuses: &[],
        words: &["not a valid model", "model not exist", "model_not_found"],
        means: Provider(NoSuchModel),
        source: "users' reports of OpenRouter, DeepSeek and OpenAI",
    },
    // What the status alone says.
    Sign {
        statuses: &[301, 302, 303, 307, 308, 404, 405],
        words: &[],
        means: Provider(NoSuchModel),
        source: "RFC 9110",
    },
    Sign {
        statuses: &[407],
        words: &[],
        means: Provider(Proxy),
        source: "RFC 9110",
    },
    Sign {
        statuses: &[408, 409],
        words: &[],
        means: Provider(Failing),
        source: "the rule for retries in Anthropic's and OpenAI's SDKs",
    },
    Sign {
        statuses: &[429],
        words: &[],
        means: Provider(RateLimit),
        source: "RFC 6585",
    },
    Sign {
        statuses: &[],
        words: &["rate_limit_exceeded"],
        means: Provider(RateLimit),
        source: "OpenAI's SDK, types/responses/response_error.py",
    },
];

/// `words` is all that the error says, in lower case. One that came in a stream may have no status.
pub fn recognise(status: Option<u16>, words: &str) -> FaultKind {
    let matches = |sign: &&Sign| {
        let has_status = status.is_some_and(|status| sign.statuses.contains(&status));
        let has_words = sign.words.iter().any(|phrase| words.contains(phrase));
        (has_status || sign.statuses.is_empty()) && (has_words || sign.words.is_empty())
    };
    match (SIGNS.iter().find(matches), status) {
        (Some(Sign { means, source, .. }), _) => {
            tracing::debug!("the error is taken for {means:?}; see {source}");
            *means
        }
        (None, Some(400..500)) => Unexplained,
        (None, _) => Provider(Failing),
    }
}

/// The status that an error of this type has when it doesn't come in a stream.
pub fn status_of_type(error_type: &str) -> Option<u16> {
    match error_type {
        "invalid_request_error" => Some(400),
        "authentication_error" => Some(401),
        "permission_error" => Some(403),
        "not_found_error" => Some(404),
        "rate_limit_error" => Some(429),
        "overloaded_error" => Some(529),
        _ => None,
    }
}
