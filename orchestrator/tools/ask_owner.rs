//! `ask_owner`: put a question to the owner, and wait for the answer.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::step::Nature;
use super::{Action, BuiltIn, Context, Error, arguments};
use crate::asks::{Ask, Question};
use crate::store::V1Or2;
use crate::{clock, text};

const NAME: &str = "ask_owner";
const DESCRIPTION: &str = "Ask the owner what only they know, when a wrong guess would waste the \
                           work. Their answer is this tool's result, and may take days. They see \
                           nothing but the question, so say what it is about.";

const LONGEST_QUESTION: usize = 3_000;
const MOST_OPTIONS: usize = 10;
const LONGEST_OPTION: usize = 200;
const LONGEST_WAIT: Duration = Duration::from_hours(60 * 24);

pub fn tool() -> BuiltIn {
    BuiltIn {
        is_faked_in_trials: true,
        nature: |_| Nature::Consults,
        ..BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    question: String,
    #[serde(default)]
    #[schemars(description = "Short choices. They can still answer otherwise")]
    options: Vec<String>,
    #[schemars(description = "What you get if they don't answer in time")]
    default: Option<String>,
    #[schemars(description = "How long they have, like \"4h\" or \"2d\"")]
    wait: Option<String>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        question,
        options,
        default,
        wait,
    } = arguments::parse(written)?;
    let question = question.trim();
    if question.is_empty() || question.chars().count() > LONGEST_QUESTION {
        return Err(format!("A question needs 1 to {LONGEST_QUESTION} characters.").into());
    }
    let is_too_long = |choice: &String| choice.chars().count() > LONGEST_OPTION;
    if options.len() > MOST_OPTIONS || options.iter().chain(&default).any(is_too_long) {
        return Err(format!(
            "Give at most {MOST_OPTIONS} options. They and the default can have {LONGEST_OPTION} \
             characters each."
        )
        .into());
    }
    let secrets = &context.team.settings.secrets;
    let on_one_line = |choice: String| {
        Some(text::gist(&secrets.mask(choice), LONGEST_OPTION)).filter(|line| !line.is_empty())
    };
    let ask = context.approval(NAME, question.into())?;
    let expires_at = match arguments::filled(wait) {
        Some(typed) => ask.asked_at + patience(&typed)?,
        None => ask.expires_at,
    };
    Ok(Action::Ask(Ask {
        v: V1Or2::Two,
        // The call itself may have needed an approval, which has the usual id.
        id: context.id_for("question"),
        question: Some(Question {
            options: options.into_iter().filter_map(on_one_line).collect(),
            default: default.and_then(on_one_line),
        }),
        expires_at,
        ..ask
    }))
}

fn patience(typed: &str) -> Result<Duration, Error> {
    let span = clock::span(typed).filter(|span| !span.is_zero() && *span <= LONGEST_WAIT);
    span.ok_or_else(|| "Write `wait` like \"30m\", \"4h\" or \"2d\", up to \"60d\".".into())
}
