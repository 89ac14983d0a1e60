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

use super::AppState;
use super::token::Token;
use crate::home::SETTINGS;
use crate::mailbox::alert;
use crate::problem::explain;
use crate::stop::Stop;
use crate::store;
use crate::team::{Current, Team};

/// Connections must never use up the file descriptors that the agents need.
const MOST_CONNECTIONS: usize = 64;
const CLOSED: &str = "the page is closed";

pub struct WebServer<'a> {
    current: Current,
    /// Whether `--web` was given, which the settings can't undo.
    is_forced: bool,
    stop: Stop,
    say: &'a (dyn Fn(&str) + Sync),
    listening: Option<Listening>,
}

struct Listening {
    /// The address is as in the settings, where the port may be 0.
    address: SocketAddr,
    listener: TcpListener,
    token: Token,
    /// Dropping these tasks closes their connections.
    connections: JoinSet<hyper::Result<()>>,
}

impl<'a> WebServer<'a> {
    /// Starts to listen, if the page is wanted. A failure here is an error, whereas one after a
    /// later edit is only an alert, and work goes on.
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
            listening: None,
        };
        page.follow_settings()?;
        // An earlier process may have raised the alert that the page is closed.
        let home = page.current.borrow().home.clone();
        if let Err(error) = alert::clear(&home, CLOSED) {
            say(&explain(&error));
        }
        Ok(page)
    }

    /// Serves the page until it is asked to stop, and follows edits to the settings.
    pub fn serve(mut self) {
        while let Ok(true) = self.stop.clone().wait_for(self.serve_until_edited()) {
            if let Err(error) = self.follow_edit() {
                (self.say)(&explain(&error));
            }
        }
    }

    fn follow_edit(&mut self) -> Result<()> {
        let home = self.current.borrow().home.clone();
        let Err(error) = self.follow_settings() else {
            return alert::clear(&home, CLOSED);
        };
        self.listening = None;
        let cause = format!(
            "{CLOSED}: {}. It is tried again when the settings are next saved",
            explain(&error)
        );
        (self.say)(&cause);
        alert::once(&home, CLOSED, None, &cause)?;
        Ok(())
    }

    /// Serves requests until the settings are edited. Returns false if `serve` has ended instead.
    async fn serve_until_edited(&mut self) -> bool {
        let Some(listening) = &mut self.listening else {
            return self.current.changed().await.is_ok();
        };
        let routes = AppState {
            current: self.current.clone(),
            token: listening.token.clone(),
            stop: self.stop.clone(),
        }
        .routes();
        tokio::select! {
            changed = self.current.changed() => changed.is_ok(),
            never = listening.accept_connections(routes) => match never {},
        }
    }

    fn follow_settings(&mut self) -> Result<()> {
        let team = self.current.borrow_and_update().clone();
        let web = &team.settings.web;
        if !web.enabled && !self.is_forced {
            if self.listening.take().is_some() {
                (self.say)("the page is switched off");
            }
            return Ok(());
        }
        let token = Token::of(&team)?;
        match &mut self.listening {
            Some(listening) if listening.address == web.listen => {
                if listening.token != token {
                    listening.token = token;
                    listening.connections = JoinSet::new();
                    (self.say)("the page has a new token, and everyone is signed out");
                }
            }
            _ => {
                // The old listener may have the port that the new one needs.
                self.listening = None;
                self.listening = Some(self.listen(&team, token)?);
            }
        }
        Ok(())
    }

    fn listen(&self, team: &Team, token: Token) -> Result<Listening> {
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
        let bound = listener.local_addr()?;
        // Only `orchestrator web` reads this, and it can do without unless the port is 0.
        if let Err(error) = store::replace_unsynced(&team.home.page_address(), &bound.to_string()) {
            tracing::debug!("the page's address is not written down: {error:#}");
        }
        let token_source = Token::source(team);
        (self.say)(&format!(
            "the page is at http://{bound}/ and its token is in {token_source}. `orchestrator web` \
             prints a link that signs you in"
        ));
        if !address.ip().is_loopback() {
            (self.say)(
                "other machines can reach the page, and it is not encrypted: use a VPN, or a \
                 proxy with HTTPS",
            );
        }
        Ok(Listening {
            address,
            listener,
            token,
            connections: JoinSet::new(),
        })
    }
}

impl Listening {
    async fn accept_connections(&mut self, routes: Router) -> Infallible {
        // With a timer, hyper hangs up on whoever has sent no request for 30 s.
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new());
        loop {
            let has_room = self.connections.len() < MOST_CONNECTIONS;
            tokio::select! {
                Some(_) = self.connections.join_next() => {}
                (socket, _) = Listener::accept(&mut self.listener), if has_room => {
                    let service = TowerToHyperService::new(routes.clone());
                    self.connections.spawn(http.serve_connection(TokioIo::new(socket), service));
                }
            }
        }
    }
}
