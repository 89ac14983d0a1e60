//! `web_fetch`: a page as readable text.

use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Errand, Error, arguments};
use crate::fetch::{Reach, Request};
use crate::team::{Agent, Team};
use crate::text;

const LONGEST_URL: usize = 8_000;

const DESCRIPTION: &str = "Get a public web page, feed, PDF or picture. Scripts are not run.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details,
        show: Some(|_, written| Ok(format!("fetch a page\n{}", url(written)?))),
        ..BuiltIn::new::<Arguments>("web_fetch", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    url: String,
}

fn details(team: &Team, agent: &Agent) -> String {
    let hosts = &team.settings.rules(&agent.name).hosts;
    if hosts.is_empty() {
        return String::new();
    }
    let hosts: Vec<_> = hosts.iter().map(ToString::to_string).collect();
    format!(" You may also reach {}.", hosts.join(", "))
}

fn url(written: &Value) -> Result<Url, Error> {
    let Arguments { url } = arguments::parse(written)?;
    if url.len() <= LONGEST_URL
        && let Ok(parsed) = Url::parse(url.trim())
        && matches!(parsed.scheme(), "http" | "https")
    {
        return Ok(parsed);
    }
    Err(format!(
        "{:?} is not a whole address that starts with http:// or https://.",
        text::gist(&url, 80)
    )
    .into())
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let settings = &context.team.settings;
    Ok(Action::Perform(Errand::Fetch(Box::new(Request {
        method: Method::GET,
        url: url(written)?,
        headers: HeaderMap::new(),
        body: None,
        reach: Reach::Public(settings.rules(&context.agent.name).hosts.clone()),
        limit: settings.limits.fetch_time,
    }))))
}
