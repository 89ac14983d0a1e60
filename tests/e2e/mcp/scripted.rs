//! A server whose every byte a test chooses, on any transport.

use std::fs;
use std::path::{Path, PathBuf};

use super::OUTSIDE;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Pipes,
    Json,
    Events,
}

pub const WIRES: [Wire; 3] = [Wire::Pipes, Wire::Json, Wire::Events];

/// A home whose `precog` has the server `shop`, which replies as `scripted_server.py` describes.
pub struct Shop {
    pub home: Home,
    folder: PathBuf,
    site: Option<Site>,
}

pub fn result(json: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{json}}}"#)
}

pub fn error(json: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":$ID,"error":{json}}}"#)
}

pub fn text(words: &str) -> String {
    result(&format!(
        r#"{{"content":[{{"type":"text","text":"{words}"}}]}}"#
    ))
}

pub fn handshake(revision: &str) -> String {
    result(&format!(r#"{{"protocolVersion":"{revision}"}}"#))
}

impl Shop {
    /// It starts with a handshake, and with the one tool `orders`.
    pub fn on(wire: Wire) -> Self {
        let home = Home::new(|_| say(""));
        let folder = home.outside.path().join("replies");
        fs::create_dir(&folder).unwrap();
        let site = (wire != Wire::Pipes).then(|| {
            let folder = folder.clone();
            Site::listen(move |_, request| respond(wire, &folder, request))
        });
        let place = match &site {
            Some(site) => format!("url = '{}/mcp'", site.url),
            None => {
                let python = installed("python/bin/python");
                format!("run = ['{python}', '{OUTSIDE}/scripted_server.py', {folder:?}]")
            }
        };
        home.set(&format!(
            "agents.precog.tools.'mcp_shop_*' = 'allow'\n[mcp.shop]\n{place}\nagents = ['precog']"
        ));
        let shop = Self { home, folder, site };
        shop.reply("initialize", handshake("2025-06-18"));
        shop.offer(["orders"]);
        shop.reply("orders", text("THE-ORDERS"));
        shop
    }

    pub fn reply(&self, to: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.folder.join(to), bytes).unwrap();
    }

    pub fn offer<'a>(&self, names: impl IntoIterator<Item = &'a str>) {
        let tools: Vec<_> = names
            .into_iter()
            .map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))
            .collect();
        self.reply("list", result(&json!({"tools": tools}).to_string()));
    }

    /// Has the model call these tools in one run, each in a step of its own.
    pub fn call<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let names: Vec<_> = names
            .into_iter()
            .map(|name| format!("mcp_shop_{name}"))
            .collect();
        self.home
            .model
            .script(move |call| match names.get(call.results.len()) {
                Some(name) => tool(name, json!({})),
                None => say("done"),
            });
        self.home.ask("precog", "x");
        self.home.run(&["tick", "precog"], 0);
        self.home.model.last().results
    }

    /// How often the program was started, or a handshake was made.
    pub fn starts(&self) -> usize {
        let Some(site) = &self.site else {
            let starts = fs::read_to_string(self.folder.join("starts")).unwrap();
            return starts.lines().count();
        };
        site.requests().concat().matches("\"initialize\"").count()
    }
}

/// A reply that starts with `HTTP/` is the whole response.
fn respond(wire: Wire, folder: &Path, request: &str) -> Vec<u8> {
    let (_, body) = request.split_once("\n\n").unwrap();
    let Ok(message) = serde_json::from_str::<Value>(body) else {
        return page("405 Method Not Allowed\r\nconnection: close", "");
    };
    let params = &message["params"];
    let method = message.text("method").rsplit('/').next().unwrap();
    let page_name = method.to_owned() + params["cursor"].as_str().unwrap_or_default();
    let name = params["name"].as_str().unwrap_or(&page_name);
    let Ok(mut reply) = fs::read(folder.join(name)) else {
        return page("202 Accepted\r\nconnection: close", "");
    };
    if reply.starts_with(b"HTTP/") {
        return reply;
    }
    if let Some(place) = reply.windows(3).position(|bytes| bytes == b"$ID") {
        reply.splice(place..place + 3, message["id"].to_string().into_bytes());
    }
    if wire == Wire::Json {
        let head = "200 OK\r\ncontent-type: application/json\r\nconnection: close";
        return page(head, reply);
    }
    // The stream has no length and stays open, so its end can't be what ends a wait.
    let head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
    [head, &b"id: 1\ndata:\n\ndata: "[..], &reply, b"\n\n"].concat()
}
