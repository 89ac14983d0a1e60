//! `service`: a request to one of the owner's HTTP APIs. The runtime adds the token.

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::errand::Fetch;
use super::page::Wanted;
use super::spec::allow_if;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Errand, Error, arguments, files};
use crate::config::Service;
use crate::fetch::{Reach, Request, address};
use crate::name;
use crate::team::{Agent, Team};
use crate::text::Subject;
use crate::tls::Trust;

const METHODS: [Method; 5] = [
    Method::GET,
    Method::POST,
    Method::PUT,
    Method::PATCH,
    Method::DELETE,
];

const DESCRIPTION: &str = "Call an HTTP API of the owner's. Its token is added for you. Any \
                           method but GET waits for their approval, unless it is listed as free.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details,
        freest_level: |team, agent| allow_if(granted(team, agent).next().is_some()),
        asks,
        subject,
        nature: |written| match written["method"].as_str().map(str::trim) {
            Some(method) if !method.eq_ignore_ascii_case("GET") => Nature::Acts(Realm::Services),
            _ => Nature::Reads(Realm::Services),
        },
        show: Some(show),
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

/// A call whose arguments have been checked.
struct ServiceCall<'a> {
    service: &'a Service,
    method: Method,
    url: Url,
    body: Option<String>,
}

pub(super) fn granted<'a>(team: &'a Team, agent: &'a Agent) -> impl Iterator<Item = &'a Service> {
    team.settings
        .services
        .iter()
        .filter(|service| service.agents.contains(&agent.name))
}

fn details(team: &Team, agent: &Agent) -> String {
    let mut list = String::new();
    for service in granted(team, agent) {
        let path = service.url.path();
        list += &format!("\n- {} at {path} {}", service.name, service.description);
        if !service.allow.is_empty() {
            list += &format!(" Free: {}", service.allow.join(", "));
        }
    }
    list
}

fn asks(context: &Context<'_>, written: &Value) -> Result<bool, Error> {
    let call = ServiceCall::read(context, written)?;
    Ok(call.method != Method::GET && !call.service.allows(&call.method, &call.url))
}

fn subject(context: &Context<'_>, written: &Value) -> Result<Option<Subject>, Error> {
    let ServiceCall { method, url, .. } = ServiceCall::read(context, written)?;
    let path = url.path();
    let query = url
        .query()
        .map_or(String::new(), |query| format!("?{query}"));
    Ok(Some(Subject::Text(format!("{method} {path}{query}"))))
}

fn show(context: &Context<'_>, written: &Value) -> Result<String, Error> {
    let ServiceCall {
        service,
        method,
        url,
        body,
    } = ServiceCall::read(context, written)?;
    Ok(format!(
        "send a {method} to the service `{}`\n{method} {url}\n{}",
        service.name,
        body.unwrap_or_default()
    ))
}

impl<'a> ServiceCall<'a> {
    fn read(context: &Context<'a>, written: &Value) -> Result<Self, Error> {
        let Arguments {
            name,
            method,
            path,
            body,
            file,
        } = arguments::parse(written)?;
        let services = || granted(context.team, context.agent);
        let Some(service) = services().find(|service| service.name.as_str() == name::fold(&name))
        else {
            let known = services().map(|service| service.name.as_str());
            return Err(name::unknown("service", &name, known).into());
        };
        let typed = method.as_deref().unwrap_or("GET").trim();
        let method = METHODS
            .into_iter()
            .find(|method| method.as_str().eq_ignore_ascii_case(typed))
            .ok_or("The method is GET, POST, PUT, PATCH or DELETE.")?;
        let Some(url) = address(service, &path) else {
            let why = format!("that path leads out of the service `{}`.", service.name);
            return Err(Error::Refused(why));
        };
        let body = match arguments::filled(file) {
            Some(typed) => Some(files::load(context, &typed)?.text),
            None => body.map(arguments::into_text),
        };
        let body = body.filter(|body| !body.is_empty());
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

/// The URL that a path means. The path may start at the server's root or at the service's, and must
/// stay below the service's.
pub fn address(service: &Service, path: &str) -> Option<Url> {
    let join = |path: &str| {
        let url = service.url.join(path).ok()?;
        address::is_below(&url, &service.url).then_some(url)
    };
    let path = path.trim();
    if let Some(url) = join(path) {
        return Some(url);
    }
    // Two slashes would start another host's address.
    let relative = path
        .strip_prefix('/')
        .filter(|rest| !rest.starts_with('/'))?;
    join(&format!("./{relative}"))
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let ServiceCall {
        service,
        method,
        url,
        body,
    } = ServiceCall::read(context, written)?;
    // What a marked model can write unasked, it could also read back.
    let is_only_read = method == Method::GET && service.allow.is_empty();
    let gives_links = context.run.mark.is_none() || (is_only_read && address::is_plain(&url));
    let request = request(context.team, service, method, url, body)
        .map_err(|cause| format!("The owner has to mend this service: {cause:#}."))?;
    let fetch = Fetch {
        wanted: Wanted::default(),
        request,
        gives_links,
        outside: service
            .is_outside
            .then(|| format!("the service {}", service.name)),
    };
    Ok(Action::Perform(Errand::Fetch(fetch.into())))
}

/// A request to a service, with its login.
pub fn request(
    team: &Team,
    service: &Service,
    method: Method,
    url: Url,
    body: Option<String>,
) -> anyhow::Result<Request> {
    let settings = &team.settings;
    let mut headers = HeaderMap::new();
    if let Some(login) = &service.login {
        let (name, value) = login.header(&settings.keys).map_err(anyhow::Error::msg)?;
        headers.insert(name, value);
    }
    if let Some(body) = &body {
        let media_type = match serde_json::from_str::<serde::de::IgnoredAny>(body) {
            Ok(_) => "application/json",
            Err(_) => "text/plain; charset=utf-8",
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    }
    Ok(Request {
        method,
        url,
        headers,
        body,
        reach: Reach::Below(service.url.clone(), Trust::of(service.certificate.as_ref())),
        limit: settings.limits.fetch_time,
    })
}
