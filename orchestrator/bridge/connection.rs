//! Connecting to the NATS server: credentials, TLS, and hearing of what ends a connection's use.

use anyhow::{Result, anyhow, bail};
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerError};
use tokio::sync::watch;

use super::parcel;
use crate::config::{Bridge, Keys};
use crate::home::KEYS;
use crate::host::explain_no_route;
use crate::problem::Misuse;

/// What makes a connection of no more use.
#[derive(Clone)]
enum Fault {
    /// The client may reconnect by itself, but a server that comes back may have lost its stream
    /// or its settings.
    Disconnected,
    /// The server drops what a user has no right to do, and says so apart from any request.
    Forbidden(String),
}

/// Hears of a connection's first fault.
#[derive(Clone)]
pub struct Faults {
    first: watch::Receiver<Option<Fault>>,
    bridge: Bridge,
}

pub async fn open(bridge: &Bridge, keys: &Keys) -> Result<(Client, Faults)> {
    let (report, first) = watch::channel(None);
    let client = with_credentials(options(bridge)?, bridge, keys)?
        .event_callback(move |event| {
            if report.borrow().is_none()
                && let Some(fault) = Fault::of(event)
            {
                report.send_replace(Some(fault));
            }
            std::future::ready(())
        })
        .connect(&bridge.url)
        .await
        .map_err(|cause| connect_error(&bridge.url, &cause))?;
    refuse_open_server(bridge).await?;
    let faults = Faults {
        first,
        bridge: bridge.clone(),
    };
    Ok((client, faults))
}

impl Fault {
    fn of(event: Event) -> Option<Self> {
        match event {
            Event::Disconnected | Event::Closed => Some(Self::Disconnected),
            Event::ServerError(ServerError::Other(words))
                if words.to_lowercase().contains("permissions violation") =>
            {
                Some(Self::Forbidden(words))
            }
            _ => None,
        }
    }
}

impl Faults {
    /// Does some work, unless the connection fails first.
    pub async fn guard<T>(mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let fault = tokio::select! {
            biased;
            fault = self.first.wait_for(Option::is_some) => fault.ok().and_then(|it| it.clone()),
            done = work => return done,
        };
        let url = &self.bridge.url;
        let team = parcel::token(&self.bridge.team);
        match fault {
            Some(Fault::Forbidden(words)) => bail!(Misuse(format!(
                "{url} denies this user a permission ({words}). In the server's settings, let it \
                 publish to `{team}.>`, `$JS.API.>`, `$JS.ACK.>` and `_INBOX.>`, and subscribe to \
                 `{team}.>` and `_INBOX.>`"
            ))),
            Some(Fault::Disconnected) | None => bail!("the connection to {url} was lost"),
        }
    }
}

/// A server that demands no credentials ignores those that it is offered. What it says of itself
/// doesn't cover every way of being open, so this tries to get in without any.
async fn refuse_open_server(bridge: &Bridge) -> Result<()> {
    let url = &bridge.url;
    let has_credentials = bridge.secret_env.is_some() || bridge.identity.is_some();
    if !has_credentials || options(bridge)?.connect(url).await.is_err() {
        return Ok(());
    }
    let remedy = match (&bridge.secret_env, &bridge.user) {
        (None, _) => "`verify: true` under `tls`",
        (Some(_), None) => "`authorization { token: … }`",
        (Some(_), Some(_)) => "`authorization { user: …, password: … }`",
    };
    bail!(Misuse(format!(
        "{url} lets anyone in without the credentials that [bridge] sets, so anyone could send \
         requests and approve. Restart it with {remedy} in its settings, and no `no_auth_user`"
    )))
}

/// The options of a client that has no credentials.
fn options(bridge: &Bridge) -> Result<ConnectOptions> {
    let mut files = bridge.ca.iter().chain(bridge.identity.iter().flatten());
    if let Some(missing) = files.find(|path| !path.is_file()) {
        bail!(Misuse(format!(
            "there is no file {missing}; mend its path under [bridge]"
        )));
    }
    let mut options = ConnectOptions::new()
        .name(&bridge.host)
        .no_echo()
        .max_reconnects(1)
        .ignore_discovered_servers();
    if let Some(ca) = bridge.ca.clone() {
        options = options.add_root_certificates(ca.into()).require_tls(true);
    }
    Ok(options)
}

fn with_credentials(
    mut options: ConnectOptions,
    bridge: &Bridge,
    keys: &Keys,
) -> Result<ConnectOptions> {
    if let Some(variable) = &bridge.secret_env {
        let secret = keys
            .token(variable)
            .map_err(|cause| Misuse(format!("{cause}; put it in {KEYS}")))?;
        options = match bridge.user.clone() {
            Some(user) => options.user_and_password(user, secret.reveal().into()),
            None => options.token(secret.reveal().into()),
        };
    }
    if let Some([cert, key]) = bridge.identity.clone() {
        options = options
            .add_client_certificate(cert.into(), key.into())
            .require_tls(true);
    }
    Ok(options)
}

fn connect_error(url: &str, cause: &ConnectError) -> anyhow::Error {
    let problem = match cause.kind() {
        ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
            format!("{url}: {}; check the credentials", cause.kind())
        }
        ConnectErrorKind::Tls | ConnectErrorKind::Configuration => {
            format!("{url}: {cause}; check `url`, `ca`, `cert` and `key`")
        }
        _ => return anyhow!(explain_no_route(format!("can't reach {url}: {cause}"))),
    };
    Misuse(format!("{problem} under [bridge]")).into()
}
