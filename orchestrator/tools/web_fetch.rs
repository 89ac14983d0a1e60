//! `web_fetch`: a page as readable text.

use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{self, filled};
use super::chain::Footprint;
use super::errand::Fetch;
use super::page::Wanted;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Errand, Error, files, gate};
use crate::config::{Host, ListedHost};
use crate::fetch::{self, Reach, Request, address};
use crate::team::{Agent, Team};
use crate::text::{self, Subject};

const LONGEST_URL: usize = 8_000;

const DESCRIPTION: &str = "Get a public web page, feed, PDF or picture. Scripts are not run. A \
                           long page is dear to read: use `find`, or `save_to` and a persona. Once \
                           you have read outside text, an address that you make up or alter waits \
                           for the owner, so copy them exactly.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details,
        asks_when_marked,
        subject: |_, written| Ok(Some(Subject::Address(url(written)?.into()))),
        nature: |written| match save_to(written) {
            Some(_) => Nature::Other,
            None => Nature::Reads(Realm::Web),
        },
        footprint: |context, written| {
            Some(Footprint::default().replacing(context, save_to(written)))
        },
        show: Some(|_, written| Ok(format!("fetch a page\n{}", url(written)?))),
        ..BuiltIn::new::<Arguments>("web_fetch", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    url: String,
    #[schemars(description = "Words: show only the passages that have them")]
    find: Option<String>,
    #[schemars(description = "A file for the whole text, of which you then see little")]
    save_to: Option<String>,
}

fn save_to(written: &Value) -> Option<&str> {
    filled(written["save_to"].as_str())
}

fn wanted(context: &Context<'_>, written: &Value) -> Result<Wanted, Error> {
    let Arguments { find, save_to, .. } = arguments::parse(written)?;
    let save_to = filled(save_to);
    if let Some(typed) = &save_to {
        if !gate::writes_freely(context) {
            return Err("You may not write files freely, so leave out `save_to`.".into());
        }
        files::writable(context, typed)?;
    }
    Ok(Wanted {
        find: filled(find),
        save_to,
    })
}

fn details(team: &Team, agent: &Agent) -> String {
    let hosts = &team.settings.rules(&agent.name).hosts;
    if hosts.is_empty() {
        return String::new();
    }
    format!(" You may also reach {}.", text::listed(hosts, usize::MAX))
}

fn url(written: &Value) -> Result<Url, Error> {
    let Arguments { url, .. } = arguments::parse(written)?;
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

fn asks_when_marked(context: &Context<'_>, written: &Value) -> Result<bool, Error> {
    let url = url(written)?;
    if is_given(context, &url) {
        return Ok(false);
    }
    // The owner is not asked about a fetch that could never be made.
    fetch::refuse_if_surely_private(&url, &granted_hosts(context))
        .map_err(|cause| format!("Not fetched: {cause}."))?;
    Ok(true)
}

fn granted_hosts(context: &Context<'_>) -> Vec<Host> {
    let Context { team, agent, .. } = context;
    let mut hosts = team.settings.rules(&agent.name).hosts.clone();
    let network = team.grants(agent).network;
    let listed = network.hosts().iter().chain(agent.asked_hosts());
    hosts.extend(listed.filter_map(ListedHost::named));
    hosts
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let url = url(written)?;
    let fetch = Fetch {
        wanted: wanted(context, written)?,
        outside: Some(format!("the page {url}")),
        gives_links: is_given(context, &url) || address::is_plain(&url),
        request: Request {
            method: Method::GET,
            url,
            headers: HeaderMap::new(),
            body: None,
            reach: Reach::Public(granted_hosts(context)),
            limit: context.team.settings.limits.fetch_time,
        },
    };
    Ok(Action::Perform(Errand::Fetch(fetch.into())))
}
