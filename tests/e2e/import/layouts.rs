//! Each form of source comes whole.

use super::*;

#[test]
fn the_march_layout_comes_whole_and_the_team_answers() {
    let migration = Migration::march();
    let planned = migration.import(&["--dry-run"], 0);
    assert!(!migration.home.root.exists());
    let report = migration.import(&[], 0);
    assert_eq!(
        planned.split_once('\n').unwrap().1,
        report.split_once('\n').unwrap().1
    );
    assert_has(
        &report,
        &[
            "LAB_API_KEY",
            "agents/main/AGENTS.md:1 (sessions_send)",
            "Use `handoff`",
            "the job once:2",
            "can never fire",
            "the job backup",
            "openai-codex",
            "`channels`",
            "workspace/.env",
            "precog/done",
        ],
    );
    assert_lacks(&report, &[SECRET, "2026-03-05.md:"]);
    migration.assert_works();
    let home = &migration.home;
    assert_has(
        home.read("agents/precog/AGENTS.md"),
        &["## Tools\n\nThe NAS takes [secret]"],
    );
    assert_has(
        home.read("orchestrator.toml"),
        &[
            "vector_weight = 0.75",
            "08:00-24:00",
            "web_fetch = \"deny\"",
            "heartbeat = \"off\"",
        ],
    );
    let texts = [
        "agents/main/MEMORY.md",
        "agents/main/work/drafts/post.md",
        "shared/mistakes/2026-03.md",
    ]
    .map(|path| home.read(path));
    assert_eq!(texts, ["LASTING", "DRAFT", "OOPS"]);
    assert_has(
        home.run(&["memory", "search", "zebra"], 0).out + &home.run(&["skills"], 0).out,
        &["2026-03-05", "tidy"],
    );
    assert_eq!(
        home.root
            .join("agents/main/skills/tidy/run.sh")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o100,
        0o100
    );
}

#[test]
fn the_current_layout_comes_from_a_database_that_is_still_open() {
    let migration = Migration::new();
    let mut config = migration.config();
    config["agents"]["defaults"]["systemAgent"] = json!({"agentId": "main"});
    config["agents"]["entries"] = json!({"$include": "roster.json5"});
    migration.put(
        "roster.json5",
        "{precog: {model: 'cheap', heartbeat: {every: '12h'}}, main: {workspace: \
         '/srv/claw/workspace'},}",
    );
    migration.put("openclaw.json", config.to_string());
    let database = rusqlite::Connection::open(migration.put("state/openclaw.sqlite", "")).unwrap();
    let tables = "
        PRAGMA journal_mode = WAL;
        CREATE TABLE cron_jobs (store_key, job_id, job_json);
        CREATE TABLE cron_job_scratch (store_key, job_id, content);
        INSERT INTO cron_job_scratch VALUES ('s', 0, '- CHECK');";
    database.execute_batch(tables).unwrap();
    let beat =
        json!({"name": "heartbeat-precog", "agentId": "precog", "payload": {"kind": "heartbeat"}});
    for (id, job) in (0..).zip([&beat].into_iter().chain(jobs().as_array().unwrap())) {
        database
            .execute(
                "INSERT INTO cron_jobs VALUES ('s', ?, ?)",
                (id, job.to_string()),
            )
            .unwrap();
    }
    migration.import(&[], 0);
    migration.assert_works();
}

#[test]
fn workspaces_with_no_configuration_come_as_agents() {
    let migration = Migration::new();
    assert_has(
        migration.import(&[], 0),
        &["There is no openclaw.json", "ANTHROPIC_API_KEY"],
    );
    assert_eq!(migration.settings()["central"], "main");
    assert_eq!(
        migration.home.read("agents/precog/SOUL.md"),
        "SOUL-OF-precog"
    );
}

#[test]
fn a_lone_workspace_comes_unless_it_would_leave_its_rules_behind() {
    let mut migration = Migration::new();
    let config = migration.put("clawdbot.json", "{tools: {deny: ['exec']}}");
    migration.source.push("workspace");
    assert_has(migration.import(&[], 2), &["would lose the rules"]);
    fs::remove_file(config).unwrap();
    assert_lacks(migration.import(&[], 0), &["Nothing here uses these"]);
    let texts = ["agents/main/SOUL.md", "agents/main/work/drafts/post.md"];
    assert_eq!(
        texts.map(|path| migration.home.read(path)),
        ["SOUL-OF-cabal", "DRAFT"]
    );
    assert_has(migration.home.run(&["skills"], 0).out, &["tidy"]);
}
