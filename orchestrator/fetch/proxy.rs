//! The way out for a command that may reach only listed hosts: an HTTP proxy on loopback, which
//! lives as long as the command. The sandbox lets the command connect to it, and to nothing that is
//! not listed.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use hyper::service::Service;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::service::TowerToHyperService;
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::address;
use super::route::Route;
use crate::config::{Host, ListedHost};
use crate::stop::Stop;
use crate::text;

const LARGEST_HEAD: u64 = 64 << 10;
/// Later connections wait, so that no command can use up the runtime's descriptors.
const MOST_CONNECTIONS: usize = 64;
const MOST_FAILURES_KEPT: usize = 10;
/// Its body never comes, so that curl fails, and doesn't save the refusal as the file.
const REFUSAL: &str =
    "HTTP/1.1 403 Refused by the sandbox\r\nContent-Length: 1\r\nConnection: close\r\n\r\n";

pub struct Proxy {
    pub port: u16,
    shared: Arc<Shared>,
    stop: Stop,
}

struct Shared {
    hosts: Vec<ListedHost>,
    /// Why connections were not made, each in a sentence for the model.
    failures: Mutex<BTreeSet<String>>,
    has_connected: AtomicBool,
}

impl Proxy {
    pub fn start(hosts: &[ListedHost], stop: &Stop) -> Result<Self> {
        let listener = stop.see_through(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let proxy = Self {
            port: listener.local_addr()?.port(),
            shared: Arc::new(Shared {
                hosts: hosts.to_vec(),
                failures: Mutex::default(),
                has_connected: AtomicBool::new(false),
            }),
            stop: stop.branch(),
        };
        proxy.stop.spawn(Arc::clone(&proxy.shared).serve(listener));
        Ok(proxy)
    }

    /// The variables that send programs here.
    pub fn variables(&self) -> Vec<(String, String)> {
        let url = format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.port);
        let names = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];
        let mut variables = Vec::from(names.map(|name| (name.into(), url.clone())));
        variables.push(("NODE_USE_ENV_PROXY".into(), "1".into()));
        variables
    }

    pub fn has_connected(&self) -> bool {
        self.shared.has_connected.load(Ordering::SeqCst)
    }

    /// A command can reach a listed address without the proxy.
    pub fn is_sure_that_nothing_was_reached(&self) -> bool {
        !self.has_connected() && !self.shared.hosts.iter().any(ListedHost::is_address)
    }

    pub fn failures(&self) -> BTreeSet<String> {
        self.shared.failures().clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.stop.ask();
    }
}

impl Shared {
    /// Dropping this future ends every connection.
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        while let Ok((client, _)) = listener.accept().await {
            let shared = Arc::clone(&self);
            connections.spawn(async move { shared.relay(client).await });
            if connections.len() >= MOST_CONNECTIONS {
                connections.join_next().await;
            }
        }
    }

    /// A connection goes to one host, whatever is sent on it later.
    async fn relay(&self, client: TcpStream) -> Result<()> {
        let mut client = BufReader::new(client);
        let head = read_head(&mut client).await?;
        let first_line = head.first().context("there is no request")?;
        let [method, target, version] = first_line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("that is no HTTP");
        };
        let is_tunnel = method == "CONNECT";
        let url = Url::parse(&if is_tunnel {
            format!("https://{target}")
        } else {
            target.into()
        })?;
        let mut server = match self.connect(&url).await {
            Ok(server) => server,
            Err(cause) => {
                self.note_failure(&cause);
                return Ok(client.write_all(REFUSAL.as_bytes()).await?);
            }
        };
        self.has_connected.store(true, Ordering::SeqCst);
        if is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").await?;
        } else {
            let query = url
                .query()
                .map_or(String::new(), |query| format!("?{query}"));
            let mut lines = vec![format!("{method} {}{query} {version}", url.path())];
            lines.extend(head[1..].iter().filter(|line| !is_for_proxy(line)).cloned());
            lines.push("Connection: close\r\n\r\n".into());
            server.write_all(lines.join("\r\n").as_bytes()).await?;
        }
        copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }

    async fn connect(&self, url: &Url) -> Result<TcpStream> {
        let host = url.host_str().context("the address has no host")?;
        let port = url
            .port_or_known_default()
            .context("the address has no port")?;
        if !self.hosts.iter().any(|listed| listed.covers(host, port)) {
            bail!("Refused: {host}:{port} is not among your hosts. `ask_access` can ask for it");
        }
        // Anyone may own a name below a public one, and aim it at the owner's own network.
        let mut private: Vec<_> = self.hosts.iter().filter_map(ListedHost::named).collect();
        if !address::is_public_name(host) {
            private.push(Host::of(url));
        }
        let connected = match Route::to(url, &private).await? {
            Route::Direct(addresses) => {
                TcpStream::connect(&addresses[..]).await.map_err(Into::into)
            }
            Route::Proxy => through_owners_proxy(url.scheme(), host, port).await,
        };
        connected.with_context(|| format!("{host}:{port} is allowed, and can't be reached"))
    }

    fn failures(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_failure(&self, cause: &anyhow::Error) {
        let sentence = text::gist(&format!("{cause:#}."), 400);
        let mut failures = self.failures();
        if failures.len() < MOST_FAILURES_KEPT {
            failures.insert(sentence);
        }
    }
}

async fn read_head(client: &mut BufReader<TcpStream>) -> Result<Vec<String>> {
    let mut lines = client.take(LARGEST_HEAD).lines();
    let mut head = Vec::new();
    while let Some(line) = lines.next_line().await? {
        if line.is_empty() {
            return Ok(head);
        }
        head.push(line);
    }
    bail!("the request has no end")
}

fn is_for_proxy(header: &str) -> bool {
    let header = header.to_lowercase();
    header.starts_with("proxy-") || header.starts_with("connection:")
}

async fn through_owners_proxy(scheme: &str, host: &str, port: u16) -> Result<TcpStream> {
    let target = format!("{scheme}://{host}:{port}").parse()?;
    let proxy = Matcher::from_env()
        .intercept(&target)
        .context("the proxy has gone")?;
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    let stream = match proxy.uri().scheme_str() {
        Some("http") => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), connector);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            TowerToHyperService::new(tunnel).call(target).await?
        }
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.uri().clone(), connector);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            TowerToHyperService::new(socks).call(target).await?
        }
        _ => bail!("commands can use only an http:// or socks5:// proxy of the owner's"),
    };
    Ok(stream.into_inner())
}
