//! The command line, as an owner uses it.

use std::fs;
use std::process::Stdio;

use tempfile::TempDir;

use crate::support::*;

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
fn send_takes_words_files_or_standard_input() {
    let home = Home::new(|_| say("done"));
    assert_has(
        home.run(&["send", "daedelus", "x"], 2).err,
        &["nearest is `daedalus`"],
    );
    assert_has(
        home.run(&["tick", "daedelus"], 2).err,
        &["nearest is `daedalus`"],
    );
    assert_has(
        home.run(&["send", "cabal", "x", "--persona", "editr"], 2)
            .err,
        &["nearest is `editor`"],
    );
    assert_has(
        home.run(&["send", "cabal", "--file", "absent.md"], 2).err,
        &["absent.md"],
    );
    home.run(&["send", "cabal", " "], 2);
    home.run(&["send", "cabal", "x", "--from", "../up"], 2);
    assert!(!home.inbox("").exists());

    let notes = home.write("../notes.md", "\u{feff}THE\r\nNOTES");
    let id = home
        .run(
            &[
                "send",
                "Cabal",
                "sum",
                "up",
                "--file",
                "notes.md",
                "--from",
                "My Script",
            ],
            0,
        )
        .out;
    run(home
        .command(&["send", "precog", "-"])
        .stdin(fs::File::open(notes).unwrap()))
    .exits(0);
    let letter = &home.letters("cabal", "request")[0];
    assert_eq!(letter["id"], id.trim());
    assert_eq!(letter["from"], "my-script");
    assert_eq!(letter["body"], "sum up\n\nTHE\nNOTES");
    assert_eq!(home.letters("precog", "request")[0]["body"], "THE\nNOTES");
    assert_has(home.run(&["trace", id.trim()], 0).out, &["has no run"]);
}

#[test]
fn send_wait_prints_only_the_result_and_works_only_its_own_thread() {
    let home = Home::new(|call| {
        if call.who() == "cabal" && call.step == 0 {
            handoff("precog", "x")
        } else {
            say("PONG")
        }
    });
    home.ask("precog", "someone else's");
    assert_eq!(
        home.run(&["send", "cabal", "ping", "--wait"], 0).out,
        "PONG\n"
    );
    assert_eq!(home.model.count(), 3);
    assert_eq!(home.ls("precog").len(), 1);
    home.model.script(|_| say("").stopping("refusal"));
    assert_has(
        home.run(&["send", "cabal", "ping", "--wait"], 1).out,
        &["refused"],
    );
}

#[test]
fn send_wait_waits_for_another_process_that_has_the_inbox() {
    let release = Meeting::of(2);
    let held = release.clone();
    let home = Home::new(move |call| say(format!("{} {}", call.serial, held.arrive())));
    home.ask("cabal", "first");
    let _tick = home.start_tick();
    until("the first call", || home.model.count() == 1);
    let send = home
        .command(&["send", "cabal", "second", "--wait"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until("the delivery", || home.ls("cabal").len() == 1);
    release.arrive();
    assert_eq!(send.wait_with_output().unwrap().stdout, b"1 true\n");
}

#[test]
fn inbox_shows_letters_as_text_and_ack_archives_them() {
    let home = Home::new(|_| say("red \u{1b}[31m\u{9b}2J\r text"));
    home.ask("cabal", "x");
    for output in [
        home.tick(0),
        home.run(&["inbox"], 0).out,
        home.run(&["trace", home.result().text("thread")], 0).out,
    ] {
        assert_has(&output, &["red", "text"]);
        assert_lacks(output, &["\u{1b}", "\u{9b}", "\r"]);
    }
    assert_eq!(home.json(&["inbox"])[0]["body"], home.result()["body"]);
    assert_has(home.run(&["inbox", "usr"], 2).err, &["nearest is `user`"]);
    home.run(&["inbox", "cabal", "--ack"], 2);
    home.run(&["inbox", "--ack"], 0);
    assert_eq!(home.json(&["inbox"]), json!([]));
    assert_eq!(home.ls("user/.done").len(), 1);
}

#[test]
fn a_closed_pipe_stops_no_work_and_acknowledges_nothing() {
    let home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    for args in [["tick", "--all"], ["inbox", "--ack"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        run(home.command(&args).stdout(writer)).exits(0);
    }
    home.body("ok");
}

#[test]
fn status_counts_letters_and_shows_the_oldest() {
    let home = Home::new(|_| say("done"));
    for n in 0..27 {
        home.drop_file(
            "tacitus",
            &format!("{n}.json"),
            r#"{"task": "x"}"#,
            3 * 3_600 + n,
        );
    }
    let tacitus = &home.json(&["status"])["agents"][3];
    assert_eq!(tacitus["name"], "tacitus");
    assert_eq!(tacitus["pending"], 27);
    assert_eq!(tacitus["waiting"], 0);
    assert_eq!(tacitus["failed"], 0);
    assert_eq!(tacitus["spent_today_usd"], json!(0.0));
    assert_has(home.run(&["status"], 0).out, &["3 h"]);
    assert_has(
        home.run(&["doctor"], 1).out,
        &["has waited 3 h for tacitus", "tick --all"],
    );
    let tick = home.json(&["tick", "--all"]);
    assert_eq!(tick["finished"].as_array().unwrap().len(), 27);
    assert_eq!(tick["cost_usd"], 0.0054);
    assert_eq!(
        home.json(&["status"])["agents"][3]["spent_today_usd"],
        0.0054
    );
}

#[test]
fn an_inbox_that_cannot_be_read_is_never_shown_as_empty() {
    let home = Home::new(|_| say("done"));
    home.write("shared/handoffs/cabal", "");
    assert_has(home.problems(), &["can't list", "shared/handoffs/cabal"]);
    home.tick(1);
}

#[test]
fn prompt_shows_exactly_what_is_sent() {
    let home = Home::new(|_| say("done"));
    let shown = home.json(&["--now", "2027-01-05T09:00:00Z", "prompt", "cabal"]);
    home.ask("cabal", "hi");
    home.tick_at("2027-01-05T09:00:00Z", 0);
    let call = home.model.last();
    assert_eq!(shown.text("system"), call.system.as_str());
    assert_eq!(shown.text("user"), call.user.trim_end());
    assert_eq!(
        shown["tools"][0]["parameters"],
        call.body["tools"][0]["input_schema"]
    );
    assert_has(
        home.run(&["prompt", "cabal"], 0).out,
        &["SOUL-OF-cabal", "agents/cabal/SOUL.md", "total"],
    );
}

#[test]
fn a_new_agent_and_a_broadcast_reach_the_next_run() {
    let home = Home::new(|_| say("done"));
    home.run(
        &[
            "agents",
            "add",
            "Gardener",
            "--role",
            "Waters the plants",
            "--emoji",
            "🌱",
        ],
        0,
    );
    home.run(&["agents", "add", "gardener"], 2);
    home.run(&["agents", "add", "user"], 2);
    home.run(&["broadcast", "Tomatoes", "matter"], 0);
    home.run(&["send", "cabal", "x", "--wait"], 0);
    assert_has(
        home.model.last().system,
        &["- gardener: Waters the plants", "Tomatoes matter"],
    );
    home.ask("gardener", "x");
    assert_has(home.tick(0), &["🌱 gardener"]);
    assert_has(
        home.run(&["completions", "bash"], 0).out,
        &["personas", "--wait"],
    );
}

#[test]
fn retry_sends_a_failed_request_again_as_a_new_one() {
    let home = Home::new(in_turn([status(400), say("done")]));
    home.drop(
        "cabal",
        json!({"id": "r-1", "from": "script", "task": "THE TASK"}),
    );
    home.tick(1);
    assert_has(home.problems(), &["rejected", "orchestrator retry"]);
    let id = home.run(&["retry", "r-1"], 0).out;
    home.run(&["retry", "r-1"], 2);
    home.run(&["retry", "nonsense"], 2);
    home.tick(0);
    let again = &home.letters("script", "result")[1];
    assert_eq!(again.text("in_reply_to"), id.trim());
    assert_eq!(again.text("status"), "ok");
    assert_eq!(home.problems(), "");
    assert_has(home.model.last().user, &["THE TASK"]);
}

#[test]
fn a_refused_letter_can_be_mended_or_dismissed() {
    let home = Home::new(|_| say("done"));
    for name in ["mend.json", "forget.json"] {
        home.drop_file("cabal", name, "{]", 0);
    }
    home.tick(1);
    assert_has(
        home.run(&["retry", "mend.json"], 1).err,
        &["not valid JSON"],
    );
    home.run(&["cancel", "forget.json"], 0);
    fs::write(&home.ls("cabal/.failed")[0], r#"{"task": "x"}"#).unwrap();
    home.run(&["retry", "mend.json"], 0);
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.problems(), "");
}

#[test]
fn cancel_stops_a_whole_thread_without_a_model_or_a_key() {
    let home = Home::new(|call| {
        handoff(
            if call.who() == "cabal" {
                "daedalus"
            } else {
                "precog"
            },
            "x",
        )
    });
    let id = home.run(&["send", "cabal", "x"], 0).out;
    home.run(&["tick", "cabal", "daedalus"], 0);
    run(home.command(&["cancel", id.trim()]).env_remove("MODEL_KEY")).exits(0);
    assert_has(home.body("failed"), &["cancelled"]);
    assert_eq!(home.tick(0), "Nothing to do.\n");
    assert_eq!(home.problems(), "");
    assert_eq!(home.model.count(), 2);
    assert_eq!(home.ls("user").len(), 1);
}

#[test]
fn dismissing_a_failed_handoff_leaves_its_thread_running() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("precog", "x"),
        ("cabal", 1) => handoff("tacitus", "x"),
        ("precog", _) => say("").stopping("refusal"),
        _ => say("done"),
    });
    home.ask("cabal", "x");
    home.run(&["tick", "cabal", "precog"], 1);
    home.run(
        &["cancel", home.ls("precog/.failed")[0].to_str().unwrap()],
        0,
    );
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.problems(), "");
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

#[test]
fn a_ledger_that_cannot_be_read_is_one_problem_and_hides_no_other() {
    let home = Home::new(|_| say("done"));
    home.write("state/ledger", "x");
    home.write("shared/handoffs/loose.json", "{}");
    assert_has(home.problems(), &["state/ledger", "loose.json"]);
}
