//! Downloading a calendar: one iCalendar file, or the events of a window over CalDAV.

use anyhow::{Context, Result, bail, ensure};
use chrono::TimeDelta;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use roxmltree::{Document, Node};

use super::occurrence::Window;
use crate::config::{Account, Host, Settings};
use crate::fetch::{Data, Reach, Request};
use crate::tls::Trust;

/// From a server's root, the calendars are behind its well-known address, the user and their home.
const MOST_HOPS: usize = 5;
const WELL_KNOWN: &str = "/.well-known/caldav";

const WHAT_IS_HERE: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<propfind xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav">
  <prop><resourcetype/><current-user-principal/><C:calendar-home-set/></prop>
</propfind>"#;

struct Server<'a> {
    settings: &'a Settings,
    account: &'a Account,
}

/// Returns the text of each iCalendar object that may have an event in the window.
pub async fn download(
    settings: &Settings,
    account: &Account,
    url: Url,
    window: &Window,
) -> Result<Vec<String>> {
    let server = Server { settings, account };
    let may_be_caldav =
        account.login.is_some() && !url.path().ends_with(".ics") && url.query().is_none();
    let calendars = if may_be_caldav {
        server.calendars(url.clone()).await?
    } else {
        Vec::new()
    };
    if calendars.is_empty() {
        return Ok(vec![server.file(url).await?]);
    }
    let mut objects = Vec::new();
    for calendar in calendars {
        objects.extend(server.events(calendar, window).await?);
    }
    Ok(objects)
}

impl Server<'_> {
    async fn file(&self, url: Url) -> Result<String> {
        let Data { status, text, .. } = self.send("GET", url, None).await?;
        ensure!(
            status.is_success() && text.trim_start().starts_with("BEGIN:VCALENDAR"),
            "it answers {status}, and with no calendar. Give the address of a CalDAV server, \
             with `user` and `password_env`, or that of an iCalendar file"
        );
        Ok(text)
    }

    /// The calendar at this address, or those below it, or else all of the user's.
    async fn calendars(&self, start: Url) -> Result<Vec<Url>> {
        let mut places = vec![start.join(WELL_KNOWN)?, start];
        let mut visited = Vec::new();
        while visited.len() < MOST_HOPS
            && let Some(place) = places.pop()
        {
            visited.push(place.clone());
            let reply = self
                .send("PROPFIND", place, Some(WHAT_IS_HERE.into()))
                .await?;
            // Looking further would find all of the user's calendars, where one was meant.
            let is_mistyped = reply.status == StatusCode::NOT_FOUND
                && visited.len() == 1
                && reply.url.path() != "/";
            ensure!(
                !is_mistyped,
                "there is no calendar at that address. Check its path"
            );
            let Ok(listing) = multistatus(&reply) else {
                continue;
            };
            let link = |within: Node<'_, '_>| address_in(&reply.url, within);
            let calendars = named(listing.root(), "response").filter(|response| {
                named(*response, "resourcetype")
                    .any(|kind| named(kind, "calendar").next().is_some())
            });
            let calendars: Vec<_> = calendars.filter_map(link).collect();
            if !calendars.is_empty() {
                return Ok(calendars);
            }
            for property in ["current-user-principal", "calendar-home-set"] {
                let next = named(listing.root(), property).find_map(link);
                places.extend(next.filter(|next| !visited.contains(next)));
            }
        }
        Ok(Vec::new())
    }

    /// The server is asked for a day more at each end, since it may take a date to be in another
    /// zone.
    async fn events(&self, calendar: Url, window: &Window) -> Result<Vec<String>> {
        let start = (window.start - TimeDelta::days(1)).format("%Y%m%dT%H%M%SZ");
        let end = (window.end + TimeDelta::days(1)).format("%Y%m%dT%H%M%SZ");
        let query = format!(
            r#"<?xml version="1.0" encoding="utf-8"?>
<C:calendar-query xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav">
  <prop><C:calendar-data/></prop>
  <C:filter><C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT">
    <C:time-range start="{start}" end="{end}"/>
  </C:comp-filter></C:comp-filter></C:filter>
</C:calendar-query>"#
        );
        let reply = self.send("REPORT", calendar, Some(query)).await?;
        let found = multistatus(&reply)?;
        let objects = named(found.root(), "calendar-data").filter_map(|data| data.text());
        Ok(objects.map(str::to_owned).collect())
    }

    async fn send(&self, method: &str, url: Url, body: Option<String>) -> Result<Data> {
        let mut headers = HeaderMap::new();
        if body.is_some() {
            headers.insert("depth", HeaderValue::from_static("1"));
            headers.insert(
                CONTENT_TYPE,
                HeaderValue::from_static("application/xml; charset=utf-8"),
            );
        }
        if let Some(login) = &self.account.login {
            let (name, value) = login
                .header(&self.settings.keys)
                .map_err(anyhow::Error::msg)?;
            headers.insert(name, value);
        }
        let reach = match (&self.account.login, &self.account.certificate) {
            // A published calendar often moves to another host, and no password goes with it.
            (None, None) => Reach::Public(vec![Host::of(&url)]),
            (_, certificate) => Reach::Below(url.join("/")?, Trust::of(certificate.as_ref())),
        };
        let server = url.origin().ascii_serialization();
        let request = Request {
            method: Method::from_bytes(method.as_bytes())?,
            reach,
            url,
            headers,
            body,
            limit: self.settings.limits.fetch_time,
        };
        let reply = request.send_for_data().await;
        let reply = reply.with_context(|| format!("no answer from {server}"))?;
        if reply.status == StatusCode::UNAUTHORIZED {
            bail!(
                "it refuses the sign-in. Check `user` and `password_env`: many providers \
                 want an app password"
            );
        }
        Ok(reply)
    }
}

fn multistatus(reply: &Data) -> Result<Document<'_>> {
    ensure!(
        reply.status == StatusCode::MULTI_STATUS,
        "{} answers {}",
        reply.url,
        reply.status
    );
    Document::parse(&reply.text).with_context(|| format!("{} answers with no valid XML", reply.url))
}

fn named<'a, 'text>(
    within: Node<'a, 'text>,
    name: &'a str,
) -> impl Iterator<Item = Node<'a, 'text>> {
    within
        .descendants()
        .filter(move |node| node.tag_name().name() == name)
}

/// A server may keep the calendars on another host, as iCloud does. The password follows only to a
/// host beside it in its domain, and only over HTTPS.
fn address_in(base: &Url, element: Node<'_, '_>) -> Option<Url> {
    let href = element
        .children()
        .find(|child| child.tag_name().name() == "href")?;
    let url = base.join(href.text()?.trim()).ok()?;
    let is_beside = parent_domain(base).is_some() && parent_domain(base) == parent_domain(&url);
    (url.origin() == base.origin() || (is_beside && url.scheme() == "https")).then_some(url)
}

/// A host's name without its first part, unless only something like `com` would be left.
fn parent_domain(url: &Url) -> Option<&str> {
    let (_, parent) = url.domain()?.split_once('.')?;
    parent.contains('.').then_some(parent)
}
