//! What a reply's token counts give away, where the server itself says nothing or says it wrongly.

use super::meter::guess_tokens;
use super::{Fault, FaultKind, Finish, Reply, Request, Turn};
use crate::config::{Api, Model};
use crate::text;

/// No tokeniser puts more bytes of one word into a token.
const MOST_BYTES_OF_A_WORD: usize = 10;
/// No tokeniser averages more bytes to a token over a whole text.
const MOST_BYTES_OF_A_TEXT: usize = 5;
/// No server has a smaller context.
const SMALLEST_CONTEXT: u64 = 2_048;

/// Newer versions of Ollama cut a prompt to half of the context, and at most so many tokens more.
const KEPT_BESIDE_HALF: u64 = 8;

/// Corrects how a reply ended, and fills in missing counts. `size` is the request's, in bytes, and
/// `context` is the model's, in tokens, if its server tells.
pub(super) fn check(
    model: &Model,
    request: Request<'_>,
    size: usize,
    context: Option<u64>,
    mut reply: Reply,
) -> Result<Reply, Fault> {
    let prompt = reply.tokens.prompt();
    if model.provider.truncates && prompt > 0 && was_prompt_cut(model, request, prompt, context) {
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
        // llama.cpp has one word for both limits. Some servers count a little less than they cut
        // at.
        Finish::MaxTokens if (1..cap * 9 / 10).contains(&output) => Finish::WindowFull,
        // In the Responses API, llama.cpp calls every reply completed.
        Finish::Whole if model.provider.api == Api::Responses && output == cap => Finish::MaxTokens,
        finish => finish.clone(),
    }
}

/// Ollama drops the oldest messages, task first, or the middle of a long one. Older versions then
/// count exactly their context, which is a power of two.
fn was_prompt_cut(model: &Model, request: Request<'_>, counted: u64, context: Option<u64>) -> bool {
    let is_a_context = |tokens: u64| tokens >= SMALLEST_CONTEXT && tokens.is_power_of_two();
    let most = estimate_prompt(model, request, high_estimate);
    let is_half_a_context = (0..=KEPT_BESIDE_HALF).any(|kept| {
        let double = counted.saturating_sub(kept).saturating_mul(2);
        (is_a_context(double) || Some(double) == context) && most > double
    });
    // A short task that is dropped hardly shows in the count. So steps that may have filled the
    // context are summed up in any case.
    let may_be_full = request.turns.len() > 1 && context.is_some_and(|context| most > context);
    is_a_context(counted)
        || is_half_a_context
        || may_be_full
        || counted < estimate_prompt(model, request, low_estimate)
}

/// The prompt's tokens, with `measure` for each text. What this model has counted already is known
/// exactly.
fn estimate_prompt(model: &Model, request: Request<'_>, measure: fn(&str) -> u64) -> u64 {
    let mut tokens = measure(request.system);
    for tool in request.tools {
        tokens += measure(&tool.description) + measure(&tool.parameters["properties"].to_string());
    }
    for turn in request.turns {
        let added = match turn {
            Turn::User(content) => measure(&content.text),
            Turn::Model(reply, outcomes) => {
                if reply.model == model.id && !reply.uncounted {
                    tokens = reply.tokens.prompt();
                }
                let calls = reply.calls.iter();
                let arguments = calls.map(|call| measure(&call.arguments.to_string()));
                let results = outcomes.iter().map(|outcome| measure(&outcome.text));
                arguments.chain(results).sum()
            }
        };
        tokens = tokens.saturating_add(added);
    }
    tokens
}

/// The fewest tokens that a text could have. Only words count, since a row of spaces or dashes may
/// be a single token.
fn low_estimate(text: &str) -> u64 {
    let by_words: usize = text::words(text)
        .map(|word| word.len().div_ceil(MOST_BYTES_OF_A_WORD))
        .sum();
    by_words.min(text.len() / MOST_BYTES_OF_A_TEXT) as u64
}

/// The most tokens that a text is likely to have. Three letters of English make a token at the
/// most, but a digit, a sign or a character of another script may be one by itself.
fn high_estimate(text: &str) -> u64 {
    let thirds = text.chars().map(|c| match c {
        'a'..='z' | 'A'..='Z' | ' ' => 1,
        _ => 3,
    });
    thirds.sum::<u64>() / 3
}
