//! A bad tool or reply costs only itself, and no time-out.

use super::scripted::*;
use crate::support::*;

const UNREADABLE: &str = "perhaps after taking effect: the server's reply can't be read";

/// Calls a tool for each reply, and then a sound one, which the same server must answer.
fn assert_outcomes(wire: Wire, cases: &[(impl AsRef<[u8]>, &str)]) {
    // Too many failures in a row would end the run.
    for cases in cases.chunks(4) {
        let shop = Shop::on(wire);
        let mut names: Vec<_> = (0..cases.len()).map(|n| format!("odd{n}")).collect();
        for (name, (reply, _)) in names.iter().zip(cases) {
            shop.reply(name, reply);
        }
        names.push("orders".into());
        shop.offer(names.iter().map(String::as_str));
        let outcomes = shop.call(names.iter().map(String::as_str));
        let expected = cases.iter().map(|(_, words)| *words).chain(["THE-ORDERS"]);
        assert_eq!(outcomes.len(), names.len());
        for (outcome, words) in outcomes.iter().zip(expected) {
            assert!(outcome.contains(words), "{wire:?}: {words:?}: {outcome}");
        }
        assert_eq!(shop.starts(), 1, "{wire:?}");
    }
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn what_can_be_read_of_an_odd_reply_is_passed_on() {
    let deep = format!("{}1{}", "[".repeat(300), "]".repeat(300));
    let cases = [
        (
            result(r#"{"content":[{"type":"hologram"},{"type":"text","text":"REST"}]}"#),
            "[Left out: one more hologram]\nREST",
        ),
        (result(r#"{"content":"BARE","isError":"no"}"#), "BARE"),
        (
            result(r#"{"content":[{"type":"text","text":4711}]}"#),
            "4711",
        ),
        (result(r#"{"rows":["OWN-FORM"]}"#), "OWN-FORM"),
        (
            result(r#"{"structuredContent":{"mean":NaN}}"#),
            r#"{"mean":null}"#,
        ),
        (
            result(&format!(r#"{{"content":"DEEP","more":{deep}}}"#)),
            "DEEP",
        ),
        (
            text(r"cut \ud83d, whole \ud83d\ude00, \\ud83d"),
            "cut \u{fffd}, whole 😀, \\ud83d",
        ),
        (
            text("BOTH").replace("\"id\"", "\"error\":null,\"id\""),
            "BOTH",
        ),
        (text("QUOTED-ID").replace("$ID", "\"$ID\""), "QUOTED-ID"),
        (
            text("UNNAMED").replace("\"jsonrpc\":\"2.0\",", ""),
            "UNNAMED",
        ),
        (format!("[{}]", text("BATCH")), "BATCH"),
        (format!("Working...{}", text("AFTER-NOISE")), "AFTER-NOISE"),
        (
            result(r#"{"structuredContent":{"$serde_json::private::RawValue":"RESERVED"}}"#),
            "RESERVED",
        ),
        (error(r#""ONLY-WORDS""#), "ONLY-WORDS"),
        (error(r#"{"code":"E1","message":"ODD-CODE"}"#), "ODD-CODE"),
    ];
    let latin1: Vec<_> = text("caf~")
        .bytes()
        .map(|byte| if byte == b'~' { 0xe9 } else { byte })
        .collect();
    for wire in WIRES {
        assert_outcomes(wire, &cases);
        assert_outcomes(wire, &[(&latin1, "caf\u{fffd}")]);
    }
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn a_reply_that_cant_be_read_fails_its_call_at_once_and_the_server_is_kept() {
    let huge = "x".repeat(17 << 20);
    let cases = [
        (result("null"), UNREADABLE),
        (r#"{"jsonrpc":"2.0","id":$ID}"#.into(), UNREADABLE),
        (text("cut").replace("}]}}", ""), UNREADABLE),
        (r#"{"result":{"content":[oops"#.into(), UNREADABLE),
        (
            error(r#"{"code":-32700,"message":"PARSE-ERROR"}"#).replace("$ID", "null"),
            "PARSE-ERROR",
        ),
        (
            format!(r#"{{"result":"{huge}","jsonrpc":"2.0","id":$ID}}"#),
            "over 16 MiB",
        ),
    ];
    for wire in WIRES {
        assert_outcomes(wire, &cases);
    }
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn a_programs_log_and_its_reply_to_a_notification_fail_no_call() {
    let shop = Shop::on(Wire::Pipes);
    let unknown = error(r#"{"code":-32601,"message":"Method not found"}"#);
    shop.reply("initialized", unknown);
    let log = "Starting\n{\"level\":\"info\",\"error\":\"none\"}\n{\"id\":$ID,\"rows\":3}\n\
               {\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\",\"params\":{oops\n";
    let twice = format!("{log}{}\n{}", text("THE-ORDERS"), text("AGAIN"));
    shop.reply("orders", twice);
    for outcome in shop.call(["orders", "orders"]) {
        assert_has(outcome, &["THE-ORDERS"]);
    }
}

#[test]
fn an_http_failure_costs_one_call() {
    let whole = |head: &str, body| page(&format!("{head}\r\nconnection: close"), body);
    let cases = [
        (whole("502 Bad Gateway", "NGINX"), "502 Bad Gateway: NGINX"),
        (whole("200 OK", "<html>SIGN-IN"), "not MCP: <html>SIGN-IN"),
        (whole("202 Accepted", ""), "it is empty"),
        (whole("401 Unauthorized", ""), "`token_env`"),
        (
            whole("307 Moved\r\nlocation: /mcp?key=k", ""),
            "it redirects to /mcp;",
        ),
        (text("WRONG-ID").replace("$ID", "999").into(), "WRONG-ID"),
    ];
    assert_outcomes(Wire::Json, &cases);
}

#[test]
#[ignore = "needs python3; .ci/install installs it"]
fn a_bad_tool_or_page_is_left_out_alone_and_a_bad_schema_is_repaired() {
    let sloppy = json!({"required": "a", "properties": {
        "a": {"type": "str", "required": true, "description": "Kept"},
        "b": "string",
        "c": {"$ref": "#/$defs/Missing"},
        "d": {"type": "array", "items": [{"type": "string"}], "minItems": "1"},
        "type": {"$ref": "#/properties/a"},
    }});
    let tools = [
        r#"{"name":"orders"}"#.to_owned(),
        r#"{"name":"hints","description":7,"annotations":"no","icons":1,"outputSchema":[]}"#.into(),
        r#"{"name":"half","description":"\ud83d","inputSchema":null}"#.into(),
        json!({"name": "sloppy", "inputSchema": sloppy}).to_string(),
        r#"{"name":"words","inputSchema":"none"},{"inputSchema":{}},{"name":5},null"#.into(),
        r#"{"name":"reserved","inputSchema":{"$serde_json::private::RawValue":1}}"#.into(),
        format!(
            r#"{{"name":"deep","inputSchema":{}1{}}}"#,
            r#"{"not":"#.repeat(200),
            "}".repeat(200)
        ),
    ];
    let first_page = format!(r#"{{"tools":[{}],"nextCursor":"2"}}"#, tools.join(","));
    let second_pages = [r#"{"tools":[],"nextCursor":"2"}"#, r#"{"tools":7}"#];
    for (wire, second_page) in WIRES.into_iter().zip(second_pages.iter().cycle()) {
        let shop = Shop::on(wire);
        shop.reply("list", result(&first_page));
        shop.reply("list2", result(second_page));
        assert_has(&shop.call(["orders"])[0], &["THE-ORDERS"]);
        let prompt = shop.home.json(&["prompt", "precog"]);
        let offered = prompt["tools"].as_array().unwrap().iter();
        let (names, schemas): (Vec<_>, Vec<_>) = offered
            .filter_map(|it| {
                Some((
                    it.text("name").strip_prefix("mcp_shop_")?,
                    &it["parameters"],
                ))
            })
            .unzip();
        assert_eq!(names, ["half", "hints", "orders", "sloppy"], "{wire:?}");
        assert_eq!(*schemas[2], json!({"type": "object", "properties": {}}));
        let repaired = json!({"type": "object", "properties": {
            "a": {"description": "Kept"},
            "b": {},
            "c": {},
            "d": {"type": "array", "items": {}},
            "type": {"$ref": "#/properties/a"},
        }});
        assert_eq!(*schemas[3], repaired);
    }
}
