//! How SearXNG, Brave and Tavily are asked, and how they answer.

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::{Page, Reach, Request};
use crate::config::{Search, SearchProvider, Settings};
use crate::text::{self, html};

const MOST_RESULTS: usize = 8;
const LONGEST_SNIPPET: usize = 400;
const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub fn request(settings: &Settings, search: &Search, words: &str) -> Result<Request> {
    let mut request = Request {
        method: Method::GET,
        url: searxng_url(&search.url, words)?,
        headers: HeaderMap::from_iter([(ACCEPT, JSON)]),
        body: None,
        reach: Reach::Search(search.url.clone()),
        limit: settings.limits.fetch_time,
    };
    match search.provider {
        SearchProvider::Searxng => {}
        SearchProvider::Brave => {
            request.url = endpoint(&search.url, "res/v1/web/search")?;
            let mut query = request.url.query_pairs_mut();
            query.extend_pairs([("q", words), ("count", &MOST_RESULTS.to_string())]);
        }
        SearchProvider::Tavily => {
            request.method = Method::POST;
            request.url = endpoint(&search.url, "search")?;
            request.headers.insert(CONTENT_TYPE, JSON);
            request.body = Some(json!({"query": words, "max_results": MOST_RESULTS}).to_string());
        }
    }
    if let Some(variable) = &search.key_env {
        let key = settings.keys.token(variable).map_err(anyhow::Error::msg)?;
        let (key_header, scheme) = match search.provider {
            SearchProvider::Brave => (HeaderName::from_static("x-subscription-token"), ""),
            SearchProvider::Searxng | SearchProvider::Tavily => (AUTHORIZATION, "Bearer "),
        };
        let mut value = HeaderValue::from_str(&format!("{scheme}{}", key.reveal()))?;
        value.set_sensitive(true);
        request.headers.insert(key_header, value);
    }
    Ok(request)
}

pub fn searxng_url(base: &Url, words: &str) -> Result<Url> {
    let mut url = endpoint(base, "search")?;
    url.query_pairs_mut()
        .extend_pairs([("q", words), ("format", "json")]);
    Ok(url)
}

/// People copy an address with the route in it as often as without.
fn endpoint(base: &Url, route: &str) -> Result<Url> {
    let root = base.as_str().trim_end_matches('/');
    let root = root.strip_suffix(&format!("/{route}")).unwrap_or(root);
    Ok(format!("{root}/{route}").parse()?)
}

/// The results in words, or why there are none.
pub fn results(provider: SearchProvider, page: &Page) -> Result<String> {
    let status = page.status;
    let is_searxng = provider == SearchProvider::Searxng;
    match status.as_u16() {
        200..300 => {}
        403 if is_searxng => bail!(
            "SearXNG answered {status}. The owner must add `json` to `search.formats` in \
             its settings.yml"
        ),
        429 if is_searxng => {
            bail!("SearXNG's limiter refuses this machine. The owner must let it pass")
        }
        401 | 403 | 422 => bail!("{provider} answered {status}. The owner should check the key"),
        _ => bail!("{provider} answered {status}"),
    }
    let reply: Value = serde_json::from_str(page.text()?)
        .ok()
        .context("the reply is not JSON; the owner should check `url`")?;
    let (hits, snippet) = match provider {
        SearchProvider::Brave => (&reply["web"]["results"], "description"),
        SearchProvider::Searxng | SearchProvider::Tavily => (&reply["results"], "content"),
    };
    // Brave marks the words that matched with HTML.
    let plain = |value: &Value| {
        let words = value.as_str().unwrap_or_default();
        match provider {
            SearchProvider::Brave => text::gist(&html::readable(words, &page.url), LONGEST_SNIPPET),
            _ => text::gist(words, LONGEST_SNIPPET),
        }
    };
    let mut entries = Vec::new();
    for (hit, number) in hits.as_array().into_iter().flatten().zip(1..=MOST_RESULTS) {
        let dates = ["publishedDate", "published_date", "age"].map(|field| hit[field].as_str());
        let date = dates.into_iter().flatten().next();
        entries.push(format!(
            "{number}. {}{}\n{}\n{}",
            plain(&hit["title"]),
            date.map_or(String::new(), |date| format!(" ({})", text::gist(date, 40))),
            hit["url"].as_str().unwrap_or_default(),
            plain(&hit[snippet])
        ));
    }
    if entries.is_empty() {
        let down = &reply["unresponsive_engines"];
        ensure!(
            down[0].is_null(),
            "these engines did not answer: {}",
            text::gist(&down.to_string(), 300)
        );
        return Ok("Nothing was found.".into());
    }
    Ok(entries.join("\n\n"))
}
