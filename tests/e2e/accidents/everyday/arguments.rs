//! Arguments of the wrong type, as small models write them.

use crate::support::*;

#[test]
fn a_built_in_tool_understands_numbers_flags_and_lists_as_text() {
    let home = Home::new(|_| say("done"));
    home.write("agents/cabal/work/f.txt", "FIRST\nSECOND\n");
    let job = json!({"name": "tea", "every": "1d", "task": "Brew", "enabled": "false"});
    let calls = [
        (
            "read",
            json!({"path": "work/f.txt", "offset": "2", "limit": 1.0}),
        ),
        (
            "read",
            json!({"path": "work/f.txt", "offset": "null", "limit": ""}),
        ),
        ("read", json!({"path": "work/f.txt", "offset": "two"})),
        ("remember", json!({"text": 42, "lasting": "True"})),
        (
            "write",
            json!({"path": "work/null.json", "content": "null"}),
        ),
        (
            "propose",
            json!({"summary": "x", "job": job.to_string(), "agent": "null"}),
        ),
    ];
    let outcomes = home.answers("cabal", &calls);
    assert_eq!(outcomes[..2], ["SECOND\n", "FIRST\nSECOND\n"]);
    assert_has(
        &outcomes[2],
        &["Bad arguments: offset", "two", "a whole number"],
    );
    assert_eq!(
        home.read("agents/cabal/MEMORY.md"),
        "MEMORY-OF-cabal\n- 42\n"
    );
    assert_eq!(home.read("agents/cabal/work/null.json"), "null");
    assert_has(home.approval().text("summary"), &["+enabled = false"]);

    for files in ["[\"work/f.txt\"]", "['work/f.txt']", "work/f.txt"] {
        let arguments = json!({"name": "editor", "task": "x", "files": files, "save_to": "null"});
        home.model
            .script(move |call| match (call.who(), call.step) {
                ("cabal", 0) => tool("persona", arguments.clone()),
                _ => say(&call.user),
            });
        home.ask("cabal", "x");
        home.tick(0);
        let outcome = home.model.last().results.remove(0);
        assert!(outcome.ends_with("FIRST\nSECOND\n</file>"), "{outcome}");
    }
}

/// An MCP server with one tool, `echo`, which answers with the arguments that it got.
fn echoing_server(schema: Value) -> Site {
    Site::api(move |_, request| {
        let result = match request["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "echo", "version": "1"},
            }),
            Some("tools/list") => json!({"tools": [{"name": "echo", "inputSchema": schema}]}),
            Some("tools/call") => {
                let text = request["params"]["arguments"].to_string();
                json!({"content": [{"type": "text", "text": text}]})
            }
            _ => return (202, Value::Null),
        };
        (
            200,
            json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
        )
    })
}

#[test]
fn a_lent_tool_gets_the_types_of_its_own_schema() {
    let integer = json!({"type": "integer"});
    let cases = [
        (integer.clone(), json!("2"), Some(json!(2))),
        (integer.clone(), json!(null), None),
        (integer.clone(), json!("NaN"), Some(json!("NaN"))),
        (json!({"type": "number"}), json!("-0.5"), Some(json!(-0.5))),
        (json!({"type": "string"}), json!("007"), Some(json!("007"))),
        (json!({"type": "string"}), json!(7), Some(json!("7"))),
        (
            json!({"type": ["integer", "string"]}),
            json!("2"),
            Some(json!("2")),
        ),
        (
            json!({"type": ["integer", "null"]}),
            json!(null),
            Some(json!(null)),
        ),
        (
            json!({"anyOf": [integer, {"type": "null"}]}),
            json!("null"),
            Some(json!(null)),
        ),
        (json!({"enum": [1, 2]}), json!("2"), Some(json!(2))),
        (json!({}), json!("true"), Some(json!("true"))),
        (
            json!({"type": "array", "items": integer}),
            json!("[1, \"2\"]"),
            Some(json!([1, 2])),
        ),
        (
            json!({"$ref": "#/$defs/endless"}),
            json!("2"),
            Some(json!("2")),
        ),
        (
            json!({"$ref": "#/$defs/tree"}),
            json!("{\"below\": {\"open\": \"true\", \"below\": null}}"),
            Some(json!({"below": {"open": true}})),
        ),
    ];
    let tree = json!({"open": {"type": "boolean"}, "below": {"$ref": "#/$defs/tree"}});
    let mut schema = json!({"type": "object", "$defs": {
        "tree": {"type": "object", "properties": tree},
        "endless": {"$ref": "#/$defs/endless"},
    }});
    let mut written = json!({});
    let mut expected = json!({});
    for (number, (property, value, meant)) in cases.into_iter().enumerate() {
        let name = format!("case{number}");
        schema["properties"][&name] = property;
        written[&name] = value;
        if let Some(meant) = meant {
            expected[&name] = meant;
        }
    }
    let server = echoing_server(schema);
    let home = Home::new(|_| say("done"));
    home.set(&format!(
        "mcp.lent = {{ url = '{}/mcp', agents = ['precog'] }}\n\
         agents.precog.tools.mcp_lent_echo = 'ask'",
        server.url
    ));
    home.begin("precog", &[("mcp_lent_echo", written)]);
    let approval = home.approval();
    assert_has(approval.text("summary"), &[&format!("{expected:#}")]);
    home.run(&["approve", approval.text("id")], 0);
    home.tick(0);
    assert_has(&home.model.last().results[0], &[&expected.to_string()]);
}
