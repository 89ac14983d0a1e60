//! `web_search`: titles, links and snippets, from the search service of the settings.

use anyhow::{Context as _, Result};
use reqwest::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::spec::allow_if;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Errand, Error, arguments, capped, service};
use crate::budget::Bill;
use crate::config::{ModelId, SearchProvider, Service};
use crate::fetch::{Request, search};
use crate::journal::Answer;
use crate::model::Outcome;
use crate::money::Usd;
use crate::team::{Agent, Team};
use crate::{host, text};

/// In characters. Brave refuses a longer query.
const LONGEST_QUERY: usize = 400;
const DESCRIPTION: &str = "Search the web. You get titles, links and snippets, and `web_fetch` \
                           reads a page. The words go to outside companies, so leave out anything \
                           private.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        freest_level: |team, agent| {
            allow_if(team.settings.search.is_some() || lent_searxng(team, agent).is_some())
        },
        nature: |_| Nature::Reads(Realm::Web),
        ..BuiltIn::new::<Arguments>("web_search", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
}

pub struct Query {
    words: String,
    provider: SearchProvider,
    request: Request,
    price: Usd,
}

/// With no `[search]`, a service of this name serves the agents to whom it is lent.
fn lent_searxng<'a>(team: &'a Team, agent: &'a Agent) -> Option<&'a Service> {
    service::granted(team, agent).find(|service| service.name.as_str() == "searxng")
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { query } = arguments::parse(written)?;
    let words = query.trim();
    if words.is_empty() || words.chars().count() > LONGEST_QUERY {
        return Err(format!("A query needs 1 to {LONGEST_QUERY} characters.").into());
    }
    let query = Query::new(context, words)
        .map_err(|cause| format!("The owner has to mend the search's settings: {cause:#}."))?;
    Ok(Action::Perform(Errand::Search(query.into())))
}

impl Query {
    fn new(context: &Context<'_>, words: &str) -> Result<Self> {
        let settings = &context.team.settings;
        if let Some(search) = &settings.search {
            return Ok(Self {
                words: words.into(),
                provider: search.provider,
                request: search::request(settings, search, words)?,
                price: search.price,
            });
        }
        let lent = lent_searxng(context.team, context.agent).context("there are none")?;
        let url = search::searxng_url(&lent.url, words)?;
        Ok(Self {
            words: words.into(),
            provider: SearchProvider::Searxng,
            request: service::request(context.team, lent, Method::GET, url, None)?,
            price: Usd::ZERO,
        })
    }

    pub(super) fn run(self, context: &Context<'_>) -> Result<Answer> {
        let Self {
            words,
            provider,
            request,
            price,
        } = self;
        let sent = async {
            let page = request.send().await;
            let is_refused = page.as_ref().is_ok_and(|page| !page.status.is_success());
            (page, Bill::flat(if is_refused { Usd::ZERO } else { price }))
        };
        let (page, cost_usd) = if price == Usd::ZERO {
            (context.stop.wait_for(sent)?.0, Usd::ZERO)
        } else {
            let name =
                ModelId::try_from(format!("{provider}/search")).map_err(anyhow::Error::msg)?;
            match context
                .run
                .payer(context.budget, context.stop)
                .pay(&name, price, sent)?
            {
                Ok(paid) => paid,
                Err(over) => return Ok(Outcome::error(format!("Not searched: {over}.")).into()),
            }
        };
        let outcome = match page.and_then(|page| search::results(provider, &page)) {
            Ok(results) => {
                context.take_in_reply(&format!("a web search for “{words}”"), &results, &words);
                Outcome::ok(text::outside("a web search", &results))
            }
            Err(cause) => Outcome::error(format!(
                "The search failed, which is not the same as finding nothing: {}.",
                host::explain_no_route(format!("{cause:#}"))
            )),
        };
        Ok(Answer {
            cost_usd,
            ..capped(context, outcome)?
        })
    }
}
