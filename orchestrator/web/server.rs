//! Listening, for as long as the settings say so.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::Site;
use super::token::Token;
use crate::home::SETTINGS;
use crate::mailbox::alert;
use crate::problem::explain;
use crate::stop::Stop;
use crate::team::Current;
use crate::team::Team;

/// Visitors must never use up the file descriptors that the agents need.
const MOST_CONNECTIONS: usize = 64;
const CLOSED: &str = "the page is closed";

pub struct Page<'a> {
    current: Current,
    /// `--web`, which the settings can't undo.
    is_forced: bool,
    stop: Stop,
    say: &'a (dyn Fn(&str) + Sync),
    door: Option<Door>,
}

struct Door {
    /// As in the settings, where the port may be 0.
    address: SocketAddr,
    listener: TcpListener,
    token: Token,
    /// Dropping these hangs up on them.
    visitors: JoinSet<hyper::Result<()>>,
}

impl<'a> Page<'a> {
    /// A page that is wanted and can't be had is an error now. After a later edit it is an alert,
    /// and work goes on.
    pub fn open(
        current: Current,
        is_forced: bool,
        stop: Stop,
        say: &'a (dyn Fn(&str) + Sync),
    ) -> Result<Self> {
        let mut page = Self {
            current,
            is_forced,
            stop,
            say,
            door: None,
        };
        page.follow_settings()?;
        // An earlier process may have left it closed.
        let home = page.current.borrow().home.clone();
        alert::clear(&home, CLOSED).unwrap_or_else(|error| say(&explain(&error)));
        Ok(page)
    }

    /// Returns once it is asked to stop.
    pub fn serve(mut self) {
        while let Ok(true) = self.stop.clone().wait_for(self.until_edited()) {
            self.follow_edit()
                .unwrap_or_else(|error| (self.say)(&explain(&error)));
        }
    }

    fn follow_edit(&mut self) -> Result<()> {
        let home = self.current.borrow().home.clone();
        let Err(error) = self.follow_settings() else {
            return alert::clear(&home, CLOSED);
        };
        self.door = None;
        let cause = format!(
            "{CLOSED}: {}. It is tried again when the settings are next saved",
            explain(&error)
        );
        (self.say)(&cause);
        alert::once(&home, CLOSED, None, &cause).map(drop)
    }

    /// Whether the home was read again, rather than `serve` having ended.
    async fn until_edited(&mut self) -> bool {
        let Some(door) = &mut self.door else {
            return self.current.changed().await.is_ok();
        };
        let routes = Site {
            current: self.current.clone(),
            token: door.token.clone(),
            stop: self.stop.clone(),
        }
        .routes();
        tokio::select! {
            changed = self.current.changed() => changed.is_ok(),
            never = door.admit(routes) => match never {},
        }
    }

    fn follow_settings(&mut self) -> Result<()> {
        let team = self.current.borrow_and_update().clone();
        let web = &team.settings.web;
        if web.enabled || self.is_forced {
            let token = Token::of(&team)?;
            match self.door.as_mut().filter(|door| door.address == web.listen) {
                Some(door) if door.token == token => {}
                Some(door) => {
                    door.token = token;
                    door.visitors = JoinSet::new();
                    (self.say)("the page has a new token, and everyone is signed out");
                }
                None => {
                    // The old one may have the port that the new one needs.
                    self.door = None;
                    self.door = Some(self.listen(&team, token)?);
                }
            }
        } else if self.door.take().is_some() {
            (self.say)("the page is switched off");
        }
        Ok(())
    }

    fn listen(&self, team: &Team, token: Token) -> Result<Door> {
        let address = team.settings.web.listen;
        let listener = self
            .stop
            .wait_for(TcpListener::bind(address))?
            .map_err(|cause| {
                let remedy = format!("set another `listen` under [web] in {SETTINGS}");
                match cause.kind() {
                    ErrorKind::AddrInUse => {
                        anyhow!("another program listens on {address}. Stop it, or {remedy}")
                    }
                    _ => anyhow!("the page can't listen on {address} ({cause}); {remedy}"),
                }
            })?;
        let place = team
            .settings
            .web
            .token_env
            .clone()
            .unwrap_or_else(|| team.home.web_token().into_string());
        (self.say)(&format!(
            "the page is at http://{}/ and its token is in {place}",
            listener.local_addr()?
        ));
        if !address.ip().is_loopback() {
            (self.say)(
                "other machines can reach the page, and it is not encrypted: use a VPN, or a \
                 proxy with HTTPS",
            );
        }
        Ok(Door {
            address,
            listener,
            token,
            visitors: JoinSet::new(),
        })
    }
}

impl Door {
    async fn admit(&mut self, routes: Router) -> Infallible {
        // With a timer, hyper hangs up on whoever has sent no request for 30 s.
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new());
        loop {
            tokio::select! {
                Some(_) = self.visitors.join_next() => {}
                (socket, _) = Listener::accept(&mut self.listener), if self.visitors.len() < MOST_CONNECTIONS => {
                    let service = TowerToHyperService::new(routes.clone());
                    self.visitors.spawn(http.serve_connection(TokioIo::new(socket), service));
                }
            }
        }
    }
}
