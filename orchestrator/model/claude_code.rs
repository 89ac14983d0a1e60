//! The command line of a headless Claude Code, and what it prints.

use serde_json::{Value, json};

use super::{Fault, Finish, Next, Reply, Trouble, anthropic, count_at, text_at};
use crate::config::{ANTHROPIC_HEADERS, Auth, Model, Secret, Tokens};
use crate::money::Usd;
use crate::text;

pub const PROGRAM: &str = "claude";

/// Claude Code holds the key and has the network, so it gets no shell, and nothing in its folder
/// may configure it.
const FLAGS: [&str; 13] = [
    "--print",
    "--output-format=json",
    "--restricted",
    "--safe-mode",
    "--strict-mcp-config",
    "--no-session-persistence",
    "--setting-sources=",
    "--tools",
    "Read,Edit,Write,Glob,Grep",
    "--permission-mode",
    "acceptEdits",
    "--permission-prompts",
    "none",
];

pub struct Report {
    pub reply: Result<Reply, String>,
    /// This is `None` if Claude Code reported no cost.
    pub spent: Option<(Tokens, Usd)>,
    /// Why the provider turned it away, if that was before it had done anything.
    pub trouble: Option<Trouble>,
}

impl Report {
    pub fn of_failure(cause: String, spent: Option<(Tokens, Usd)>) -> Self {
        Self {
            reply: Err(cause),
            spent,
            trouble: None,
        }
    }
}

/// The task goes on standard input, where no flag can swallow it.
pub fn arguments(model: &Model, instructions: &str, budget: Usd, steps: u32) -> Vec<String> {
    let listed_budget = model.price.at_list_price(&model.id.name, budget);
    let own = [
        format!("--model={}", model.id.name),
        format!("--max-budget-usd={}", json!(listed_budget)),
        format!("--max-turns={steps}"),
        format!(
            "--append-system-prompt={instructions}\n\nChange the files of this folder in place, \
             and reply with what you changed."
        ),
    ];
    let effort = model
        .effort
        .iter()
        .map(|effort| format!("--effort={effort}"));
    FLAGS
        .into_iter()
        .map(String::from)
        .chain(effort)
        .chain(own)
        .collect()
}

pub fn environment(model: &Model, key: Option<&Secret>) -> [(String, String); 6] {
    let variable = if model.provider.auth == Auth::Bearer {
        "ANTHROPIC_AUTH_TOKEN"
    } else {
        "ANTHROPIC_API_KEY"
    };
    let all = [
        (variable, key.map_or("none", Secret::reveal)),
        ("ANTHROPIC_BASE_URL", &model.provider.base_url),
        (ANTHROPIC_HEADERS, &model.provider.headers.to_lines()),
        (
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
            &model.max_tokens.to_string(),
        ),
        ("CLAUDE_CODE_MAX_RETRIES", "3"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ];
    all.map(|(name, value)| (name.to_owned(), value.to_owned()))
}

/// Reads the report that Claude Code printed.
pub fn read(model: &Model, output: &str) -> Report {
    let first = serde_json::Deserializer::from_str(output)
        .into_iter::<Value>()
        .next();
    let Some(raw) = first
        .and_then(Result::ok)
        .filter(|raw| raw["type"] == "result")
    else {
        let cause = format!("it printed no report: {}", text::gist(output, 400));
        return Report::of_failure(cause, None);
    };
    let tokens = tokens(&raw);
    let spent = raw["total_cost_usd"]
        .as_f64()
        .filter(|reported| *reported >= 0.0)
        .map(|reported| (tokens, cost(model, tokens, reported)));
    let reply = answer(&raw).map(|text| Reply {
        text,
        tokens,
        ..Reply::empty(&model.id, Finish::Whole)
    });
    let has_done_nothing = reply.is_err() && spent == Some((Tokens::default(), Usd::ZERO));
    let trouble = trouble(&raw).filter(|_| has_done_nothing);
    Report {
        reply,
        spent,
        trouble,
    }
}

/// `usage` leaves out the call that broke the budget. `modelUsage` has them all.
fn tokens(report: &Value) -> Tokens {
    let mut tokens = Tokens::default();
    let by_model = report["modelUsage"].as_object().into_iter().flatten();
    for (_, usage) in by_model {
        tokens += Tokens {
            input: count_at(usage, "/inputTokens"),
            cache_read: count_at(usage, "/cacheReadInputTokens"),
            cache_write: count_at(usage, "/cacheCreationInputTokens"),
            cache_write_1h: 0,
            output: count_at(usage, "/outputTokens"),
        };
    }
    if tokens == Tokens::default() {
        anthropic::tokens(&report["usage"])
    } else {
        tokens
    }
}

fn trouble(report: &Value) -> Option<Trouble> {
    let status = match report["api_error_status"].as_u64() {
        Some(status) => status.try_into().ok()?,
        // An error with no status is one of the connection.
        None => return (report["terminal_reason"] == "api_error").then_some(Trouble::Unreachable),
    };
    let fault = Fault::of_response(status, text_at(report, "/result"));
    match fault.kind.next() {
        Next::Wait(trouble) | Next::FallBack(trouble) => Some(trouble),
        Next::AskAgain | Next::Adjust(_) | Next::Shrink | Next::Fail => None,
    }
}

/// Claude Code reports its cost at list prices, which is wrong if the owner has set others.
fn cost(model: &Model, tokens: Tokens, reported: f64) -> Usd {
    if model.price.is_listed_for(&model.id.name) {
        reported.into()
    } else {
        model.price.cost(tokens)
    }
}

/// Returns the answer in a report, or why there is none. Neither the exit status nor `subtype`
/// alone tells success: an API error is a "success", and a refused tool exits 0.
fn answer(report: &Value) -> Result<String, String> {
    let result = text_at(report, "/result").trim();
    let stop_reason = text_at(report, "/stop_reason");
    match text_at(report, "/subtype") {
        "error_max_budget_usd" => Err("it spent `claude_code_usd`, which is under [limits]".into()),
        "error_max_turns" => Err("it was not done within `steps`, which is under [limits]".into()),
        "success" if matches!(stop_reason, "max_tokens" | "refusal") => {
            Err(format!("its reply ended in `{stop_reason}`"))
        }
        "success" if report["is_error"] != true && !result.is_empty() => {
            let mut text = result.to_owned();
            for denial in report["permission_denials"]
                .as_array()
                .into_iter()
                .flatten()
            {
                text += &format!("\n[It was refused `{}`.]", text_at(denial, "/tool_name"));
            }
            Ok(text)
        }
        subtype => {
            let explanations = [result, text_at(report, "/errors/0"), subtype];
            let best = explanations.into_iter().find(|text| !text.is_empty());
            Err(text::gist(best.unwrap_or_default(), 400))
        }
    }
}
