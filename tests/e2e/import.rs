//! Moving in from OpenClaw, from folders that are made here in both of its layouts.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::support::*;

const SECRET: &str = "sk-the-real-key-123";

/// A state folder that was moved from /home/me/.openclaw, and a home that is not there yet.
struct Migration {
    home: Home,
    source: PathBuf,
}

impl Migration {
    fn new() -> Self {
        let mut home = Home::speaking("openai", |call| say(format!("I am {}", call.who())));
        fs::remove_dir_all(&home.root).unwrap();
        home.env.push(("LAB_API_KEY".into(), KEY.into()));
        let migration = Self {
            source: home.outside.path().join("moved"),
            home,
        };
        for (path, text) in [
            ("workspace/SOUL.md", "SOUL-OF-cabal"),
            ("workspace/AGENTS.md", "Use sessions_send.\n"),
            ("workspace/USER.md", "THE-OWNER"),
            ("workspace/memory.md", "LASTING"),
            (
                "workspace/memory/2026-03-05.md",
                "The zebra is in ~/.openclaw",
            ),
            (
                "workspace/skills/tidy/SKILL.md",
                "---\nname: tidy\ndescription: Tidies\n---\nRun it.",
            ),
            ("workspace/skills/tidy/run.sh", "#!/bin/sh"),
            ("workspace/drafts/post.md", "DRAFT"),
            ("workspace/.env", "A=b"),
            ("workspace-precog/SOUL.md", "SOUL-OF-precog"),
            ("workspace-precog/USER.md", "LIKES-PAPERS"),
            ("global/VOICE.md", "THE-VOICE"),
            ("personas/editor.md", "# Editor\n\nEdits."),
            ("mistakes/2026-03.md", "OOPS"),
            ("shared/context/interests.md", "THE-NEWS"),
            (
                "shared/handoffs/precog/ask.json",
                r#"{"task": "Who are you?"}"#,
            ),
            ("shared/handoffs/precog/done/old.json", "{}"),
            ("credentials/slack.json", SECRET),
        ] {
            migration.put(path, text);
        }
        fs::set_permissions(
            migration.source.join("workspace/skills/tidy/run.sh"),
            PermissionsExt::from_mode(0o755),
        )
        .unwrap();
        migration
    }

    /// OpenClaw's older layout, of March 2026: a list of agents, and jobs in a JSON file.
    fn march() -> Self {
        let migration = Self::new();
        let mut config = migration.config();
        config["agents"]["list"] = json!([
            {
                "id": "precog",
                "model": "cheap",
                "heartbeat": {"every": "12h", "activeHours": {"start": "08:00", "end": "24:00"}},
            },
            {
                "id": "Main",
                "default": true,
                "workspace": "/home/me/.openclaw/workspace",
                "tools": {"deny": ["group:web"]},
            },
        ]);
        config["agents"]["defaults"]["memorySearch"] = json!({
            "provider": "none",
            "query": {"hybrid": {"vectorWeight": "3", "textWeight": 1}},
        });
        migration.put("openclaw.json", format!("\u{feff}// mine\r\n{config}"));
        migration.put(
            "cron/jobs.json",
            json!({"version": 1, "jobs": jobs()}).to_string(),
        );
        migration.put("workspace-precog/HEARTBEAT.md", "- CHECK");
        migration.put(
            "workspace-precog/TOOLS.md",
            format!("The NAS takes {SECRET}"),
        );
        migration
    }

    fn config(&self) -> Value {
        json!({
            "models": {"providers": {"lab": {
                "baseUrl": format!("{}/v1", self.home.model.url),
                "apiKey": SECRET,
                "models": [
                    {"id": "big", "maxTokens": 128_000, "cost": {"input": 1, "output": 5}},
                    {"id": "small", "cost": {"input": 0.1, "output": 1}},
                ],
            }}},
            "agents": {"defaults": {
                "model": {"primary": "lab/big", "fallbacks": ["lab/small", "openai-codex/gpt"]},
                "userTimezone": "Asia/Shanghai",
                "models": {"lab/small": {"alias": "cheap"}},
                "subagents": {"model": "cheap"},
            }},
            "channels": {"telegram": {"botToken": "123:abcdefghij"}},
        })
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.source.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    fn import(&self, flags: &[&str], code: i32) -> String {
        let before = tree(&self.source);
        let mut args = vec!["import", "openclaw", self.source.to_str().unwrap()];
        args.extend(flags);
        let ran = self.home.run(&args, code);
        assert!(before == tree(&self.source), "the source was changed");
        ran.out + &ran.err
    }

    #[track_caller]
    fn assert_works(&self) {
        let home = &self.home;
        let jobs = home.json(&["jobs", "list"]);
        let names: Vec<_> = jobs
            .as_array()
            .unwrap()
            .iter()
            .map(|job| (job.text("name"), job.text("agent")))
            .collect();
        assert_eq!(
            names,
            [
                ("news-digest", "precog"),
                ("news-digest-2", "main"),
                ("once", "main")
            ]
        );
        assert_has(
            home.read("orchestrator.toml"),
            &[
                "central = \"main\"",
                "Asia/Shanghai",
                "12h",
                "America/New_York",
                "enabled = false",
            ],
        );
        assert_eq!(home.read("agents/precog/HEARTBEAT.md"), "- CHECK");
        home.tick(0);
        assert_eq!(home.body("ok"), "I am precog");
        assert_has(
            home.model.last().system,
            &["LIKES-PAPERS", "THE-VOICE", "THE-NEWS", "editor"],
        );
        assert_lacks(home.model.last().system, &["THE-OWNER"]);
        assert_lacks(home.json(&["cost"]).to_string(), &["lab/big"]);
        assert!(
            tree(&home.root)
                .values()
                .all(|bytes| !String::from_utf8_lossy(bytes).contains(SECRET))
        );
    }
}

fn jobs() -> Value {
    let turn = json!({"kind": "agentTurn", "message": "Say \"hi\"\nfrom ~/.openclaw"});
    json!([
        {
            "name": "News: digest",
            "agentId": "precog",
            "sessionTarget": "isolated",
            "schedule": {"kind": "cron", "expr": "0 7 1 1 *", "tz": "America/New_York"},
            "payload": turn,
        },
        {
            "name": "news digest",
            "schedule": {"kind": "every", "everyMs": 86_400_000.0},
            "payload": {"kind": "systemEvent", "text": "x"},
        },
        {
            "name": "Once",
            "enabled": false,
            "schedule": {"kind": "at", "at": "2040-06-01T09:00:00.000Z"},
            "payload": turn,
        },
        {"name": "Never", "schedule": {"kind": "cron", "expr": "0 0 31 2 *"}, "payload": turn},
        {
            "name": "Backup",
            "schedule": {"kind": "cron", "expr": "0 1 * * *"},
            "payload": {"kind": "command", "argv": ["x"]},
        },
        {
            "name": "skill-collection-review-main",
            "schedule": {"kind": "every", "everyMs": 1_000},
            "payload": turn,
        },
    ])
}

/// The content of every file below a folder, by its path. No link to a folder is followed.
fn tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(root).into_iter().flatten() {
        if !entry.file_type().is_dir() {
            let content = fs::read(entry.path()).unwrap_or_default();
            files.insert(entry.into_path(), content);
        }
    }
    files
}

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
fn a_second_import_changes_nothing_even_after_the_team_has_worked() {
    let migration = Migration::march();
    migration.import(&[], 0);
    migration.home.tick(0);
    migration.home.write("agents/main/SOUL.md", "EDITED");
    migration.home.write(
        "orchestrator.toml",
        migration.home.read("orchestrator.toml") + "# mine",
    );
    let before = tree(&migration.home.root);
    assert_has(migration.import(&[], 0), &["Nothing is new"]);
    assert!(before == tree(&migration.home.root));

    migration.put("workspace/SOUL.md", "LATER");
    migration.put("cron/jobs.json", "{jobs: []}");
    assert_has(
        migration.import(&[], 0),
        &[
            "agents/main/SOUL.md",
            "changed in OpenClaw",
            "Merge orchestrator.imported.toml",
        ],
    );
    assert_eq!(migration.home.read("agents/main/SOUL.md"), "EDITED");
}

#[test]
fn nothing_in_the_home_is_overwritten() {
    let migration = Migration::march();
    migration
        .home
        .set("")
        .write("agents/Precog/soul.md", "MINE");
    let before = tree(&migration.home.root);
    assert_has(
        migration.import(&[], 0),
        &[
            "agents/precog/SOUL.md",
            "keeps it",
            "Merge orchestrator.imported.toml",
            "resume main",
        ],
    );
    assert_has(
        migration.home.run(&["pause", "precog"], 0).out,
        &["main, precog"],
    );
    let after = tree(&migration.home.root);
    assert!(before.iter().all(|(path, bytes)| after[path] == *bytes));
    assert_has(
        migration.home.read("orchestrator.imported.toml")
            + &migration.home.read("agents/Precog/HEARTBEAT.md"),
        &["news-digest", "CHECK"],
    );
    assert_has(migration.import(&[], 0), &["Nothing is new"]);
}

#[test]
fn links_are_followed_only_within_the_folder() {
    let migration = Migration::march();
    let outside = migration.home.write("../private", "PRIVATE");
    for (link, target) in [
        ("stale.md", Path::new("/home/me/.openclaw/global/VOICE.md")),
        ("out", &outside),
        ("loop", "..".as_ref()),
        ("keys", "../credentials".as_ref()),
        ("there", "../workspace-precog".as_ref()),
    ] {
        symlink(target, migration.source.join("workspace").join(link)).unwrap();
    }
    symlink(
        "../workspace",
        migration.source.join("workspace-precog/back"),
    )
    .unwrap();
    assert_has(
        migration.import(&[], 0),
        &["workspace/out", "workspace/loop", "workspace/keys"],
    );
    assert_eq!(
        migration.home.read("agents/main/work/stale.md"),
        "THE-VOICE"
    );
    assert!(!migration.home.root.join("agents/main/work/out").exists());
}

#[test]
fn what_cannot_be_read_is_named_and_nothing_is_written() {
    let mut migration = Migration::new();
    assert_has(
        migration.import(&[], 2),
        &["no openclaw.json", "~/.openclaw"],
    );
    migration.put("openclaw.json", "{agents: ");
    assert_has(migration.import(&[], 2), &["openclaw.json can't be read"]);
    migration.put("openclaw.json", "{$include: 'openclaw.json'}");
    assert_has(migration.import(&[], 2), &["in a circle"]);
    migration.put("openclaw.json", "{}");
    migration.put(
        "state/openclaw.sqlite",
        "no database, but long enough to be taken for one",
    );
    assert_has(migration.import(&[], 2), &["openclaw.sqlite can't be read"]);
    assert!(!migration.home.root.exists());
    migration.home.root = migration.source.join("new");
    assert_has(migration.import(&[], 2), &["would be inside"]);
    migration.home.root = migration.home.outside.path().join("nowhere/../moved/new");
    assert_has(migration.import(&[], 2), &["without `..`"]);
    migration.home.root = migration.home.outside.path().join("new");
    migration.put(
        "openclaw.json",
        "{agents: {defaults: {workspace: '/nowhere'}}}",
    );
    assert_has(
        migration.import(&[], 2),
        &["the default agent, is not at /nowhere"],
    );
}

#[test]
fn a_lone_agent_comes_from_the_copy_with_its_odd_files_and_without_its_keys() {
    let migration = Migration::new();
    let original = migration
        .home
        .write("../original/openclaw.json", "{}")
        .with_file_name("workspace");
    migration
        .home
        .write("../original/workspace/SOUL.md", "ORIGINAL");
    let pat = "ghp_0123456789abcdef";
    let header = "abcdefghijkl";
    let dotenv = "from-the-env-file";
    let mut config = json!({
        "agents": {"defaults": {"workspace": original, "model": "opus"}},
        "session": {"mainKey": "personal"},
        "env": {"GH_PAT": pat},
    });
    config["models"] =
        json!({"providers": {"x": {"headers": {"Authorization": format!("Bearer {header}")}}}});
    migration.put("openclaw.json", config.to_string());
    migration.put(".env", format!("export A_TOKEN='{dotenv}' # mine"));
    migration.put("workspace/AGENTS.md", b"caf\xe9 RULES");
    migration.put(
        "workspace/TOOLS.md",
        format!("personal {pat} {header} {dotenv}"),
    );
    for path in [
        "main/code.c",
        "token.json",
        "memory/secrets-of-bread.md",
        "shared/handoffs/main/pending/a.md",
        "shared/handoffs/main/README.md",
    ] {
        migration.put(&format!("workspace/{path}"), "x");
    }
    migration.put(
        "shared/handoffs/main/old.json",
        r#"{"task": "x", "status": "Done"}"#,
    );
    assert_has(
        migration.import(&[], 0),
        &[
            "Save them as UTF-8",
            "workspace/token.json",
            "anthropic/claude-opus",
        ],
    );
    let home = &migration.home;
    let manual = fs::read(migration.home.root.join("agents/main/AGENTS.md")).unwrap();
    assert_eq!(
        manual,
        b"caf\xe9 RULES\n\n## Tools\n\npersonal [secret] [secret] [secret]\n"
    );
    let texts = [
        "agents/main/SOUL.md",
        "agents/main/work/main/code.c",
        "agents/main/memory/secrets-of-bread.md",
        "shared/global/USER.md",
    ];
    assert_eq!(
        texts.map(|path| home.read(path)),
        ["SOUL-OF-cabal", "x", "x", "THE-OWNER\n"]
    );
    assert_eq!(home.ls("main"), [home.inbox("main").join("a.md")]);
}

#[test]
fn what_was_forbidden_stays_forbidden() {
    for (tools, approvals, denied, allowed) in [
        (
            json!({"deny": ["Web_*", "sessions_*"]}),
            json!({}),
            ["web_fetch", "handoff"],
            "exec",
        ),
        (
            json!({"allow": ["memory_*"]}),
            json!({}),
            ["exec", "write"],
            "memory_search",
        ),
        (
            json!({"profile": "minimal", "alsoAllow": ["read"]}),
            json!({}),
            ["exec", "notify"],
            "read",
        ),
        (
            json!({"web": {"fetch": {"enabled": false}}}),
            json!({"defaults": {"security": "deny"}}),
            ["web_fetch", "exec"],
            "write",
        ),
    ] {
        let migration = Migration::new();
        migration.put("openclaw.json", json!({"tools": tools}).to_string());
        migration.put("exec-approvals.json", approvals.to_string());
        migration.import(&[], 0);
        let settings: Value = toml::from_str(&migration.home.read("orchestrator.toml")).unwrap();
        let rules = &settings["agents"]["main"]["tools"];
        assert!(
            denied.iter().all(|tool| rules[tool] == "deny") && rules[allowed].is_null(),
            "{rules}"
        );
    }
}
