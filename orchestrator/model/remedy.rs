//! What the owner can do about each trouble.

use super::Trouble;
use crate::home::{KEYS, SETTINGS};
use crate::name::Name;

const TRIES_AGAIN: &str = "The runtime tries again by itself";

/// `key_env` is the variable that holds the provider's key, if it has one.
pub(super) fn of(trouble: Trouble, provider: &Name, key_env: Option<&str>) -> String {
    let section = format!("under [providers.{provider}] in {SETTINGS}");
    match trouble {
        Trouble::Key => match key_env {
            Some(variable) => format!(
                "Set {variable} to a valid key, in {KEYS} or in the environment, which wins, or \
                 name another model"
            ),
            None => format!("Set `key_env` {section}"),
        },
        Trouble::Credit => {
            "Add credit with the provider, or raise the spend limit of the account or the key"
                .into()
        }
        Trouble::Workspace => format!(
            "Add `headers = {{ anthropic-workspace-id = \"wrkspc_…\" }}` {section}, with the id \
             from the provider's console"
        ),
        Trouble::Account => {
            "See to the account in the provider's console; a tier's `fallback` can stand in".into()
        }
        Trouble::Certificate => "Check the machine's clock. If your own authority or your proxy \
                                 signs the certificate, set SSL_CERT_FILE to a file that holds it"
            .into(),
        Trouble::NoSuchModel => format!(
            "Check the tier's `model` and the provider's `base_url` in {SETTINGS}. That ends in \
             /v1 for OpenAI's APIs, and not for Anthropic's. On Ollama, `ollama pull` gets a model"
        ),
        Trouble::NoTools => format!(
            "The team needs tools, so name a model that has them in {SETTINGS}, or start the \
             server with them on: --jinja for llama.cpp, --enable-auto-tool-choice for vLLM"
        ),
        Trouble::NeedsResponses => {
            format!("Set `api = \"responses\"` {section}, or remove the tier's `effort`")
        }
        Trouble::Refusing => format!(
            "It has said so to several requests in a row, so the rest wait. Check the tier's \
             `model` and `effort`, and `api` {section}, and try them with `orchestrator doctor \
             --live`"
        ),
        Trouble::Unreachable => {
            format!("Check that the server is up and `base_url` is right. {TRIES_AGAIN}")
        }
        Trouble::Proxy => format!(
            "Check the proxy that HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names, or put the server's \
             host in NO_PROXY. {TRIES_AGAIN}"
        ),
        Trouble::RateLimit | Trouble::Failing => {
            format!("{TRIES_AGAIN}; a tier's `fallback` can stand in")
        }
    }
}
