//! `web_fetch`: a page as readable text.

use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Errand, Error, arguments};
use crate::config::ListedHost;
use crate::fetch::{Reach, Request, address};
use crate::team::{Agent, Team};
use crate::text::{self, Subject};

const LONGEST_URL: usize = 8_000;

const DESCRIPTION: &str = "Get a public web page, feed, PDF or picture. Scripts are not run. Once you have read outside text, an address that you make up or alter waits for the owner, so copy them exactly.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details,
        asks_when_marked: |context, written| Ok(!is_given(context, &url(written)?)),
        subject: |_, written| Ok(Some(Subject::Address(url(written)?.into()))),
        nature: |_| Nature::Reads(Realm::Web),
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

/// Whether no marked model can have made the address up.
fn is_given(context: &Context<'_>, url: &Url) -> bool {
    context
        .run
        .mark
        .as_ref()
        .is_none_or(|mark| mark.links.contains(url))
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let settings = &context.team.settings;
    let url = url(written)?;
    let mut hosts = settings.rules(&context.agent.name).hosts.clone();
    let network = context.team.grants(context.agent).network;
    let listed = network.hosts().iter().chain(context.agent.asked_hosts());
    hosts.extend(listed.filter_map(ListedHost::named));
    Ok(Action::Perform(Errand::Fetch {
        outside: Some(format!("the page {url}")),
        gives_links: is_given(context, &url) || address::is_plain(&url),
        request: Box::new(Request {
            method: Method::GET,
            url,
            headers: HeaderMap::new(),
            body: None,
            reach: Reach::Public(hosts),
            limit: settings.limits.fetch_time,
        }),
    }))
}
