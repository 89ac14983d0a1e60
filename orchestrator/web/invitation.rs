//! A link that signs one browser in.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::sessions::{self, LIFE_OF_A_TICKET};
use crate::clock::{self, Time};
use crate::config::Web;
use crate::live::Role;
use crate::team::Team;
use crate::{http, text};

const TIME_TO_CONNECT: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Invitation {
    pub url: String,
    pub expires_at: Time,
}

impl Invitation {
    pub fn issue(team: &Team) -> Result<Self> {
        let home = &team.home;
        let web = &team.settings.web;
        let recorded = text::read(home.page_address()).ok();
        let listening = recorded
            .and_then(|text| text.parse().ok())
            .unwrap_or(web.listen);
        ensure!(
            Role::Server.is_filled(home),
            "the page is not open, since nothing is serving. Start the service, or run \
             `orchestrator serve --web`"
        );
        let remedy = if web.enabled {
            "The log of `serve` says why"
        } else {
            "Set `enabled = true` under [web] in orchestrator.toml"
        };
        ensure!(
            TcpStream::connect_timeout(&listening, TIME_TO_CONNECT).is_ok(),
            "`serve` is running, but the page is not open. {remedy}"
        );
        let page = web
            .url
            .clone()
            .unwrap_or_else(|| direct_address(web, listening));
        Ok(Self {
            expires_at: clock::now() + LIFE_OF_A_TICKET,
            url: format!("{page}/sign-in?ticket={}", sessions::issue_ticket(home)?),
        })
    }

    pub fn is_for_this_machine_only(&self) -> bool {
        http::is_loopback(&self.url)
    }
}

/// A page that listens on every address is given by its name, or else by the machine's first address.
fn direct_address(web: &Web, mut listening: SocketAddr) -> String {
    if listening.ip().is_unspecified() {
        if let Some(host) = web.hosts.first() {
            return format!("http://{}:{}", host.name(), listening.port());
        }
        let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
        let mut addresses = interfaces.iter().map(if_addrs::Interface::ip);
        let own = addresses.find(|address| address.is_ipv4() && !address.is_loopback());
        listening.set_ip(own.unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST)));
    }
    format!("http://{listening}")
}
