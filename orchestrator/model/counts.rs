//! What a reply's token counts give away, where the server itself says nothing or says it wrongly.

use super::meter::guess_tokens;
use super::{Fault, FaultKind, Finish, Reply, Request, Turn};
use crate::config::{Api, Model};

/// No tokeniser puts more of one word into a token, or more of a whole text, on average.
const MOST_BYTES_OF_A_WORD: usize = 10;
const MOST_BYTES_OF_A_TEXT: usize = 5;
/// No server has a smaller context.
const SMALLEST_CONTEXT: u64 = 2_048;

/// Corrects how a reply ended, and fills in missing counts. `size` is the request's, in bytes.
pub(super) fn check(
    model: &Model,
    request: Request<'_>,
    size: usize,
    mut reply: Reply,
) -> Result<Reply, Fault> {
    let prompt = reply.tokens.prompt();
    if model.provider.truncates && prompt > 0 && was_prompt_cut(model, request, prompt) {
        let cause = format!("it cut the prompt to {prompt} tokens without saying so");
        return Err(Fault {
            billable: true,
            used: Some(reply.tokens),
            ..Fault::new(FaultKind::TooLong, cause)
        });
    }
    reply.finish = true_finish(model, &reply);

    let has_output = !reply.text.is_empty() || !reply.calls.is_empty();
    reply.uncounted = prompt == 0 || (reply.tokens.output == 0 && has_output);
    if prompt == 0 {
        reply.tokens.input = guess_tokens(size);
    }
    if reply.tokens.output == 0 {
        let guess = guess_tokens(reply.raw.to_string().len());
        reply.tokens.output = guess.min(model.max_tokens.into());
    }
    Ok(reply)
}

fn true_finish(model: &Model, reply: &Reply) -> Finish {
    let output = reply.tokens.output;
    let cap = u64::from(model.max_tokens);
    match &reply.finish {
        // llama.cpp has one word for both limits. Some servers count a little less than they cut at.
        Finish::MaxTokens if (1..cap * 9 / 10).contains(&output) => Finish::WindowFull,
        // In the Responses API, llama.cpp calls every reply completed.
        Finish::Whole if model.provider.api == Api::Responses && output == cap => Finish::MaxTokens,
        finish => finish.clone(),
    }
}

/// Ollama drops the oldest messages, task first, or the middle of a long one. Older versions then
/// count exactly their context, which is a power of two.
fn was_prompt_cut(model: &Model, request: Request<'_>, counted: u64) -> bool {
    let fills_a_context = counted >= SMALLEST_CONTEXT && counted.is_power_of_two();
    fills_a_context || counted < fewest_tokens(model, request)
}

/// A lower bound on the prompt's tokens. What this model has counted already is known exactly.
fn fewest_tokens(model: &Model, request: Request<'_>) -> u64 {
    let mut tokens = fewest_tokens_in(request.system);
    for tool in request.tools {
        tokens += fewest_tokens_in(&tool.description);
    }
    for turn in request.turns {
        match turn {
            Turn::User(text) => tokens = tokens.saturating_add(fewest_tokens_in(text)),
            Turn::Model(reply, outcomes) => {
                if reply.model == model.id && !reply.uncounted {
                    tokens = reply.tokens.prompt();
                }
                for outcome in outcomes {
                    tokens = tokens.saturating_add(fewest_tokens_in(&outcome.text));
                }
            }
        }
    }
    tokens
}

/// Only words count, since a row of spaces or dashes may be a single token.
fn fewest_tokens_in(text: &str) -> u64 {
    let by_words: usize = text
        .split(|c: char| !c.is_alphanumeric())
        .map(|word| word.len().div_ceil(MOST_BYTES_OF_A_WORD))
        .sum();
    by_words.min(text.len() / MOST_BYTES_OF_A_TEXT) as u64
}
