//! Servers of the newest revision of the protocol, and of the older ones.

use std::process::Command;

use super::OUTSIDE;
use super::scripted::*;
use crate::support::*;

fn refusal(supported: &str) -> String {
    error(&format!(
        r#"{{"code":-32022,"message":"Unsupported","data":{{"supported":["{supported}"]}}}}"#
    ))
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn a_server_with_no_handshake_works_however_it_refuses_one() {
    for wire in WIRES {
        for refusal in [
            refusal("2026-07-28"),
            error(r#"{"code":-32601,"message":"Method not found"}"#),
            error(r#"{"code":-32600,"message":"Invalid"}"#).replace("$ID", "null"),
        ] {
            let shop = Shop::on(wire);
            shop.reply("initialize", refusal);
            shop.reply(
                "discover",
                result(r#"{"supportedVersions":["2026-07-28"]}"#),
            );
            assert_has(&shop.call(["orders"])[0], &["THE-ORDERS"]);
            assert_eq!(shop.starts(), 1, "{wire:?}");
        }
    }
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn an_older_server_works_though_it_ignores_what_it_does_not_know() {
    for wire in WIRES {
        for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
            let shop = Shop::on(wire);
            shop.reply("initialize", handshake(revision));
            assert_has(&shop.call(["orders"])[0], &["THE-ORDERS"]);
        }
    }
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn a_server_that_shares_no_revision_or_refuses_for_its_own_reason_is_explained() {
    for wire in WIRES {
        let shop = Shop::on(wire);
        shop.reply("initialize", refusal("2031-01-01"));
        shop.reply("discover", refusal("2031-01-01"));
        let said = shop.home.run(&["doctor"], 1).out;
        assert_has(said, &["it has 2031-01-01", "update the older"]);

        shop.reply("initialize", error(r#"{"code":1,"message":"NO-DATABASE"}"#));
        shop.reply("discover", error(r#"{"code":-32601,"message":"Unknown"}"#));
        assert_has(shop.home.run(&["doctor"], 1).out, &["NO-DATABASE"]);
    }
}

#[test]
#[ignore = "needs MCP's Python SDK; .ci/install installs it"]
fn the_official_sdks_server_works_in_either_era_and_through_its_redirect() {
    for only in [None, Some("2026-07-28")] {
        let port = free_port();
        let mut server = Command::new(installed("python/bin/python"));
        server.arg(format!("{OUTSIDE}/sdk_server.py"));
        server.arg(port.to_string()).args(only).env_clear();
        let _server = Running(server.spawn().unwrap());
        until("it listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        let home = Home::new(|_| say(""));
        home.set(&format!(
            "mcp.shop = {{ url = 'http://127.0.0.1:{port}/mcp/', agents = ['precog'] }}"
        ));
        let answers = home.answers("precog", &[("mcp_shop_add", json!({"a": 2, "b": 40}))]);
        assert_has(&answers[0], &["The sum is 42"]);
    }
}
