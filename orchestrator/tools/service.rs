//! `service`: a request to one of the owner's HTTP APIs. The runtime adds the token.

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Errand, Error, arguments, files};
use crate::config::{Level, Service};
use crate::fetch::{Reach, Request, address};
use crate::name;
use crate::team::{Agent, Team};

const METHODS: [Method; 5] = [
    Method::GET,
    Method::POST,
    Method::PUT,
    Method::PATCH,
    Method::DELETE,
];

const DESCRIPTION: &str = "Call an HTTP API of the owner's. Its token is added for you. Any \
                           method but GET waits for their approval.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details: |team, agent| {
            lent(team, agent)
                .map(|it| format!("\n- {} at {} {}", it.name, it.url.path(), it.description))
                .collect()
        },
        least: |team, agent| {
            if lent(team, agent).next().is_some() {
                Level::Allow
            } else {
                Level::Deny
            }
        },
        asks: |context, written| Ok(Call::read(context, written)?.method != Method::GET),
        show: Some(|context, written| {
            let Call {
                service,
                method,
                url,
                body,
            } = Call::read(context, written)?;
            Ok(format!(
                "send a {method} to the service `{}`\n{method} {url}\n{}",
                service.name,
                body.unwrap_or_default()
            ))
        }),
        ..BuiltIn::new::<Arguments>("service", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    method: Option<String>,
    #[serde(default)]
    #[schemars(!default, description = "With any query")]
    path: String,
    #[schemars(with = "Option<String>")]
    body: Option<Value>,
    #[schemars(description = "A path whose text is the body")]
    file: Option<String>,
}

struct Call<'a> {
    service: &'a Service,
    method: Method,
    url: Url,
    body: Option<String>,
}

fn lent<'a>(team: &'a Team, agent: &'a Agent) -> impl Iterator<Item = &'a Service> {
    team.settings
        .services
        .iter()
        .filter(|service| service.agents.contains(&agent.name))
}

impl<'a> Call<'a> {
    fn read(context: &Context<'a>, written: &Value) -> Result<Self, Error> {
        let Arguments {
            name,
            method,
            path,
            body,
            file,
        } = arguments::parse(written)?;
        let own = || lent(context.team, context.agent);
        let service = own().find(|service| service.name.as_str() == name::fold(&name));
        let service = service.ok_or_else(|| {
            name::unknown("service", &name, own().map(|service| service.name.as_str()))
        })?;
        let typed = method.unwrap_or_else(|| "GET".into());
        let method = METHODS
            .into_iter()
            .find(|method| method.as_str().eq_ignore_ascii_case(typed.trim()));
        let method = method.ok_or("The method is GET, POST, PUT, PATCH or DELETE.")?;
        let url = address(service, &path);
        let url = url.ok_or_else(|| {
            Error::Refused(format!(
                "that path leads out of the service `{}`.",
                service.name
            ))
        })?;
        let file = file
            .filter(|typed| !typed.trim().is_empty())
            .map(|typed| files::load(context, &typed))
            .transpose()?;
        let body = (file.map(|file| file.text.into()).or(body))
            .map(|body| body.as_str().map_or_else(|| body.to_string(), String::from))
            .filter(|body| !body.is_empty());
        if method == Method::GET && body.is_some() {
            return Err("A GET has no body. Put it in the path's query.".into());
        }
        Ok(Self {
            service,
            method,
            url,
            body,
        })
    }
}

/// A path may start at the server's root or at the service's, and must stay below the service's.
pub fn address(service: &Service, path: &str) -> Option<Url> {
    let within = path
        .trim()
        .strip_prefix('/')
        .filter(|rest| !rest.starts_with('/'))
        .map(|rest| format!("./{rest}"));
    let mut readings = [path.trim().to_owned()]
        .into_iter()
        .chain(within)
        .filter_map(|path| service.url.join(&path).ok());
    readings.find(|url| address::is_below(url, &service.url))
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Call {
        service,
        method,
        url,
        body,
    } = Call::read(context, written)?;
    let request = request(context.team, service, method, url, body);
    let request =
        request.map_err(|cause| format!("The owner has to mend this service: {cause:#}."))?;
    Ok(Action::Perform(Errand::Fetch(request.into())))
}

pub fn request(
    team: &Team,
    service: &Service,
    method: Method,
    url: Url,
    body: Option<String>,
) -> anyhow::Result<Request> {
    let settings = &team.settings;
    let mut headers = HeaderMap::new();
    if let Some(variable) = &service.token_env {
        let token = settings.keys.token(variable).map_err(anyhow::Error::msg)?;
        let (header, scheme) = service
            .token_header
            .clone()
            .map_or((AUTHORIZATION, "Bearer "), |header| (header, ""));
        let mut value = HeaderValue::from_str(&format!("{scheme}{}", token.reveal()))?;
        value.set_sensitive(true);
        headers.insert(header, value);
    }
    if let Some(body) = &body {
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(body).is_ok();
        headers.insert(
            CONTENT_TYPE,
            HeaderValue::from_static(if is_json {
                "application/json"
            } else {
                "text/plain; charset=utf-8"
            }),
        );
    }
    let reach = Reach::Below(service.url.clone());
    let limit = settings.limits.fetch_time;
    Ok(Request {
        method,
        url,
        headers,
        body,
        reach,
        limit,
    })
}
