//! What was forbidden stays forbidden.

use super::*;

/// Imports, and compares levels that are written like `main.exec=deny`. Returns the report.
#[track_caller]
fn assert_levels(migration: &Migration, expected: &str) -> String {
    let report = migration.import(&[], 0);
    let settings = migration.settings();
    let mut found = Vec::new();
    for word in expected.split_whitespace() {
        let (place, _) = word.split_once('=').unwrap();
        let (agent, tool) = place.split_once('.').unwrap_or(("main", place));
        let level = settings["agents"][agent]["tools"][tool].as_str();
        found.push(format!("{place}={}", level.unwrap_or("allow")));
    }
    assert_eq!(found.join(" "), expected, "{report}");
    report
}

/// Each case is a configuration in JSON5, and the levels that come of it.
#[track_caller]
fn assert_cases(cases: &[(&str, &str)]) {
    for (config, expected) in cases {
        let migration = Migration::new();
        migration.put("openclaw.json", config);
        assert_levels(&migration, expected);
    }
}

#[test]
fn a_team_without_rules_gets_none() {
    let migration = Migration::configured(&json!({
        "agents": {"list": [{"id": "main"}, {"id": "precog"}]},
        "tools": {
            "profile": "full",
            "deny": ["browser", "group:ui"],
            "exec": {"security": "full", "ask": "off", "timeoutSec": 9},
            "elevated": {"enabled": false},
            "sandbox": {"tools": {"deny": ["exec"]}},
            "byProvider": {"unused": {"profile": "minimal"}},
            "subagents": {"tools": {"deny": ["cron"]}},
        },
    }));
    migration.import(&[], 0);
    assert_lacks(migration.home.read("orchestrator.toml"), &["tools"]);
}

#[test]
fn profiles_groups_and_lists_are_read_as_openclaw_reads_them() {
    assert_cases(&[
        (
            "{tools: {deny: ['Web_*', 'sessions_*']}}",
            "web_fetch=deny web_search=deny handoff=deny exec=allow",
        ),
        (
            "{tools: {deny: ['group:openclaw']}}",
            "web_fetch=deny notify=deny later=deny exec=allow read=allow",
        ),
        (
            "{tools: {deny: ['*']}}",
            "exec=deny remember=deny attach=deny propose=deny broadcast=deny",
        ),
        (
            "{tools: {deny: ['BASH', 'cron']}}",
            "exec=deny later=deny write=allow",
        ),
        (
            "{tools: {deny: ['group:fs']}}",
            "ls=deny remember=deny persona=ask exec=allow",
        ),
        (
            "{tools: {allow: ['memory_*']}}",
            "exec=deny write=deny memory_search=allow",
        ),
        (
            "{tools: {allow: ['group:*', 'b*', '[e]xec']}}",
            "exec=deny read=deny",
        ),
        (
            "{tools: {profile: 'minimal', alsoAllow: ['read']}}",
            "exec=deny notify=deny read=allow",
        ),
        ("{tools: {profile: 'coding'}}", "notify=deny exec=allow"),
        (
            "{tools: {allow: ['read']}, agents: {list: [{id: 'main', tools: {alsoAllow: ['exec']}}]}}",
            "exec=deny read=allow",
        ),
        (
            "{tools: {profile: 'minimal'}, agents: {entries: {main: {}, precog: {tools: {profile: 'full'}}}}}",
            "exec=deny precog.exec=allow",
        ),
        (
            "{agents: {defaults: {tools: {deny: ['exec']}}}}",
            "exec=deny",
        ),
    ]);
}

#[test]
fn the_switches_of_single_tools_hold() {
    assert_cases(&[
        (
            "{tools: {web: {fetch: {enabled: false}}}}",
            "web_fetch=deny web_search=allow",
        ),
        (
            "{tools: {web: {search: {enabled: false}}}}",
            "web_fetch=allow web_search=deny",
        ),
        (
            "{tools: {web: {fetch: {ssrfPolicy: {blockedHostnames: ['a.example']}}}}}",
            "web_fetch=ask",
        ),
        (
            "{tools: {message: {actions: {allow: ['react']}}}}",
            "notify=deny",
        ),
        ("{memory: {search: {enabled: false}}}", "memory_search=deny"),
        (
            "{tools: {exec: {mode: 'full', security: 'deny'}}}",
            "exec=deny",
        ),
        ("{tools: {exec: {mode: 'auto'}}}", "exec=ask"),
        ("{tools: {exec: {host: 'node'}}}", "exec=ask"),
        ("{tools: {fs: {workspaceOnly: true}}}", "read=allow"),
        (
            "{tools: {fs: {workspaceOnly: true}}, agents: {entries: {main: {}, precog: {}}}}",
            "read=ask write=allow",
        ),
    ]);
}

#[test]
fn a_sandbox_keeps_its_own_lists() {
    let config = |sandbox: &str, tools: &str| {
        format!(
            "{{agents: {{defaults: {{sandbox: {{{sandbox}}}}}}}, tools: {{sandbox: {{tools: {{{tools}}}}}}}}}"
        )
    };
    let open = "mode: 'all', workspaceAccess: 'rw'";
    assert_cases(&[
        (
            &config(open, ""),
            "web_fetch=deny memory_search=deny notify=deny handoff=deny exec=allow",
        ),
        (
            &config(open, "deny: ['exec'], alsoAllow: ['group:web']"),
            "exec=deny web_fetch=allow",
        ),
        (&config(open, "allow: ['read']"), "exec=deny read=allow"),
        (&config(open, "allow: []"), "web_fetch=allow"),
        (
            &config("mode: 'all', workspaceAccess: 'ro'", ""),
            "write=deny remember=deny exec=ask",
        ),
        (
            &config("mode: 'non-main'", "deny: ['read']"),
            "web_fetch=ask read=ask write=ask",
        ),
    ]);
}

#[test]
fn rules_for_a_provider_follow_the_models_that_an_agent_may_run_on() {
    let migration = Migration::configured(&json!({
        "agents": {"entries": {
            "main": {"model": {"primary": "anthropic/big", "fallbacks": ["openai/Spare"]}},
            "precog": {"model": "Ollama/small"},
        }},
        "tools": {"byProvider": {
            "OLLAMA": {"profile": "minimal", "alsoAllow": ["read"]},
            "openai": {"deny": ["exec"]},
            "openai/spare": {"deny": ["web_fetch"]},
        }},
    }));
    let report = assert_levels(
        &migration,
        "exec=allow web_fetch=ask precog.exec=deny precog.read=allow",
    );
    assert_has(
        report,
        &["main (web_fetch)", "`tools.byProvider` for openai/Spare"],
    );
}

#[test]
fn rules_between_agents_and_for_subagents_and_senders_hold() {
    let config = |tools: &str| {
        format!(
            "{{agents: {{entries: {{main: {{}}, precog: {{}}, third: {{workspace: 'workspace'}}}}}}, tools: {{{tools}}}}}"
        )
    };
    assert_cases(&[
        (
            &config("agentToAgent: {enabled: false}"),
            "handoff=deny broadcast=deny later=ask",
        ),
        (
            &config("agentToAgent: {allow: ['main', 'pre*']}"),
            "handoff=ask precog.handoff=ask third.handoff=deny",
        ),
        (
            &config("agentToAgent: {allow: ['*']}"),
            "handoff=allow later=allow",
        ),
        (&config("agentToAgent: {allow: ['']}"), "handoff=deny"),
        (
            &config("sessions: {visibility: 'tree'}"),
            "handoff=deny report=deny persona=allow",
        ),
        (
            &config("subagents: {tools: {deny: ['exec']}}"),
            "persona=ask exec=allow",
        ),
        (
            &config("toolsBySender: {'id:guest': {deny: ['exec']}}"),
            "exec=ask write=allow",
        ),
        (
            "{agents: {entries: {main: {subagents: {allowAgents: []}}, precog: {}}}}",
            "handoff=ask precog.handoff=allow",
        ),
    ]);
}

#[test]
fn a_rule_that_is_not_understood_asks_and_is_reported() {
    for (tools, path, expected) in [
        (
            json!({"curfew": ["exec"]}),
            "tools.curfew",
            "exec=ask read=ask ask_owner=allow",
        ),
        (json!({"profile": "strict"}), "tools.profile", "exec=ask"),
        (
            json!({"deny": ["group:risky", "write"]}),
            "tools.deny",
            "exec=ask write=deny",
        ),
        (
            json!({"deny": "exec"}),
            "tools.deny",
            "exec=deny web_fetch=ask",
        ),
        (
            json!({"exec": {"quota": 1}}),
            "tools.exec.quota",
            "exec=ask read=allow",
        ),
        (
            json!({"web": false}),
            "tools.web",
            "web_fetch=ask exec=allow",
        ),
    ] {
        let migration = Migration::configured(&json!({"tools": tools}));
        let report = assert_levels(&migration, expected);
        assert_has(
            report,
            &[&format!("`{path}`, which the importer doesn't understand")],
        );
    }
}

#[test]
fn approvals_for_commands_hold_from_the_file_and_from_the_database() {
    for (approvals, expected) in [
        (r#"{"defaults": {"security": "deny"}}"#, "exec=deny"),
        (r#"{"agents": {"*": {"ask": "always"}}}"#, "exec=ask"),
        (
            r#"{"agents": {"Main": {"allowlist": [{"pattern": "/bin/ls"}]}}}"#,
            "exec=ask",
        ),
        (
            r#"{"agents": {"other": {"security": "deny"}}}"#,
            "exec=allow",
        ),
        ("{broken", "exec=ask"),
    ] {
        let older = Migration::configured(&json!({}));
        older.put("exec-approvals.json", approvals);
        assert_levels(&older, expected);

        let newer = Migration::configured(&json!({}));
        let database = rusqlite::Connection::open(newer.put("state/openclaw.sqlite", "")).unwrap();
        let table = "CREATE TABLE exec_approvals_config AS SELECT ? AS raw_json";
        database.execute(table, [approvals]).unwrap();
        assert_levels(&newer, expected);
    }
}

#[test]
fn a_rule_in_the_earliest_layout_asks() {
    assert_cases(&[
        ("{agent: {tools: {deny: ['exec']}}}", "exec=ask write=ask"),
        (
            "{routing: {agents: {Main: {tools: {deny: ['exec']}}}}}",
            "exec=ask",
        ),
    ]);
}
