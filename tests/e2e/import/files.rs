//! What is copied, what is left, and what is never overwritten.

use super::*;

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
    migration.source.push("global");
    assert_has(
        migration.import(&[], 2),
        &["no openclaw.json", "~/.openclaw"],
    );
    migration.source.pop();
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
    let header = "aBcdEfghiJkl";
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
