//! Moving in from OpenClaw, from folders that are made here in both of its layouts.

mod files;
mod keys;
mod layouts;
mod routines;
mod rules;
mod skills;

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

    /// The usual files, with this configuration.
    fn configured(config: &Value) -> Self {
        let migration = Self::new();
        migration.put("openclaw.json", config.to_string());
        migration
    }

    fn settings(&self) -> Value {
        toml::from_str(&self.home.read("orchestrator.toml")).unwrap()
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
