//! `demo`, `init`, and a newcomer's first commands.

use std::fs;

use tempfile::TempDir;

use super::*;

const TEAM: [&str; 8] = [
    "cabal",
    "daedalus",
    "hal9000",
    "legion",
    "mastercontrol",
    "precog",
    "rehoboam",
    "tacitus",
];

#[test]
fn the_demo_needs_no_key_and_routes_any_request() {
    let folder = TempDir::new().unwrap();
    let demo = |args: &[&str]| run(orchestrator(folder.path()).arg("demo").args(args)).exits(0);
    assert_has(
        demo(&[]).out,
        &[
            "This is a rehearsal",
            "daedalus",
            "↳ tech-writer",
            "agents/daedalus/work/drafts/final.md",
        ],
    );
    for (request, agent) in [
        ("The NAS disks are slow and backups fail", "tacitus"),
        ("Write a short story about a lighthouse", "rehoboam"),
        ("Which sensors are offline at home?", "hal9000"),
        ("Review the security of my backend API", "mastercontrol"),
    ] {
        let report = demo(&[request, "--json"]).json();
        assert_has(
            report["files"].to_string(),
            &[&format!("agents/{agent}/work/")],
        );
        for file in report["files"].as_array().unwrap() {
            assert_has(
                fs::read_to_string(format!(
                    "{}/{}",
                    report.text("home"),
                    file.as_str().unwrap()
                ))
                .unwrap(),
                &["[rehearsal]"],
            );
        }
        // The demo's home is a real one from then on.
        let real = run(orchestrator(folder.path()).args([
            "--home",
            report.text("home"),
            "send",
            "cabal",
            "x",
            "--wait",
        ]))
        .exits(1);
        assert_has(real.err, &["ANTHROPIC_API_KEY is not set"]);
    }
    assert_has(demo(&["你好"]).out, &["no word matches"]);
}

#[test]
fn with_a_key_the_demo_uses_real_models_and_says_so() {
    let folder = TempDir::new().unwrap();
    let model = Model::start(|_| say("A REAL ANSWER"));
    let demo = |args: &[&str]| {
        run(orchestrator(folder.path())
            .env("ANTHROPIC_API_KEY", KEY)
            .arg("demo")
            .args(args))
        .exits(0)
        .out
    };
    assert_has(
        demo(&["--base-url", &model.url]),
        &["real models, from anthropic", "A REAL ANSWER"],
    );
    let call = model.last();
    assert_eq!(call.model, "claude-opus-5-6");
    assert_eq!(call.headers["x-api-key"], KEY);
    assert_eq!(call.body["max_tokens"], 16_000);
}

#[test]
fn init_writes_the_starter_team_and_never_overwrites() {
    let folder = TempDir::new().unwrap();
    let command = |args: &[&str]| {
        run(orchestrator(folder.path())
            .env("ANTHROPIC_API_KEY", KEY)
            .args(args))
        .exits(0)
    };
    assert_has(command(&["init"]).out, &["ANTHROPIC_API_KEY"]);
    for agent in TEAM {
        assert_eq!(
            fs::read_dir(folder.path().join("agents").join(agent))
                .unwrap()
                .count(),
            5
        );
        assert!(folder.path().join("shared/handoffs").join(agent).is_dir());
        assert!(
            command(&["prompt", agent, "--json"]).json()["bytes"]
                .as_u64()
                .unwrap()
                < 20_000
        );
    }
    assert!(
        command(&["agents", "list", "--json"])
            .json()
            .as_array()
            .unwrap()
            .iter()
            .all(|agent| agent["role"] != "" && agent["emoji"] != "🔹")
    );
    assert_eq!(
        command(&["personas", "list", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len(),
        36
    );
    assert_eq!(command(&["doctor", "--json"]).json()["problems"], json!([]));

    let soul = folder.path().join("agents/cabal/SOUL.md");
    let memory = folder.path().join("agents/cabal/MEMORY.md");
    fs::remove_file(&soul).unwrap();
    fs::write(soul.with_file_name("soul.md"), "MINE").unwrap();
    fs::remove_file(memory).unwrap();
    let again = command(&["init", "--provider", "openai", "--json"]);
    assert_eq!(again.json()["written"], json!(["agents/cabal/MEMORY.md"]));
    assert_has(again.err, &["its models stay", "[providers.openai]"]);
}

#[test]
fn init_sets_up_each_known_provider() {
    let folder = TempDir::new().unwrap();
    let model = Model::start(|_| say("done"));
    let url = format!("{}/v1", model.url);
    for provider in [
        "openai",
        "deepseek",
        "gemini",
        "openrouter",
        "ollama",
        "llama.cpp",
    ] {
        let command = |args: &[&str]| {
            let variable = format!("{}_API_KEY", provider.to_uppercase());
            run(orchestrator(folder.path())
                .env(variable, KEY)
                .args(["--home", provider])
                .args(args))
        };
        let mut init = vec!["init", "--provider", provider, "--base-url", &url];
        let is_local = provider.contains("llama");
        if is_local {
            assert_has(command(&init).exits(2).err, &["--model"]);
            init.extend(["--model", "my \"own\"/model:8b"]);
        }
        command(&init).exits(0);
        command(&["doctor"]).exits(0);
        let result = command(&["send", "cabal", "x", "--wait", "--json"])
            .exits(0)
            .json();
        assert_eq!(result["cost_usd"] == 0.0, is_local);
        assert_eq!(
            model.last().headers.contains_key("authorization"),
            !is_local
        );
    }
}

#[test]
fn the_repositorys_root_is_a_home() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(
        TEAM.iter()
            .chain(&["user"])
            .all(|name| root.join("shared/handoffs").join(name).is_dir())
    );
    assert_eq!(
        run(orchestrator(root).args(["agents", "list", "--json"]))
            .exits(0)
            .json()
            .as_array()
            .unwrap()
            .len(),
        8
    );
}

#[test]
fn a_newcomer_is_told_what_to_do_next() {
    let home = Home::new(|_| say("done"));
    assert_has(home.run(&["send", "cabal", "x"], 0).err, &["tick --all"]);
    assert_has(
        home.run(&["init", "--base-url", "localhost:8080"], 2).err,
        &["starts with http://"],
    );
    home.write("shared/skills/pickle.md", "x");
    home.write("personas/taster.txt", "x");
    assert_has(
        home.run(&["doctor"], 0).out,
        &[
            "pickle.md is no skill",
            "taster.txt is no persona",
            "No problems.",
        ],
    );
    let typed = std::fs::File::open(home.write("typed", "/aprove looks fine\n")).unwrap();
    run(home.command(&["chat", "precog"]).stdin(typed)).exits(0);
    assert_eq!(home.model.count(), 0);
    let unsaved = home
        .set("channels.telegram.allow_from = [1]")
        .json(&["service"])["keys_to_save"]
        .clone();
    assert_eq!(unsaved, json!(["MODEL_KEY", "TELEGRAM_BOT_TOKEN"]));
}
