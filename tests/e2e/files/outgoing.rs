//! `attach`, and how long files are kept.

use super::*;
use crate::bridge::Lab;

fn attach(paths: &[&str]) -> Reply {
    tool("attach", json!({"paths": paths}))
}

/// The content of each of a letter's files.
fn contents(home: &Home, letter: &Value) -> Vec<String> {
    let files = letter["attachments"].as_array().into_iter().flatten();
    files.map(|file| home.read(file.text("path"))).collect()
}

#[test]
fn a_handoffs_files_pass_up_as_they_were_unless_the_asker_attaches_its_own() {
    for (own, expected) in [
        (None, "THE DRAFT"),
        (Some("MEMORY.md"), "MEMORY-OF-cabal\n"),
    ] {
        let home = Home::new(move |call| match (call.who(), call.step, own) {
            ("cabal", 0, _) => handoff("daedalus", "x"),
            ("cabal", 1, Some(path)) => attach(&[path]),
            ("daedalus", 0, _) => attach(&["work/post.md"]),
            _ => say("done"),
        });
        home.set(QUIET)
            .write("agents/daedalus/work/post.md", "THE DRAFT");
        let ran = home.run(&["send", "cabal", "x", "--wait"], 0);
        home.write("agents/daedalus/work/post.md", "changed since");
        assert_has(ran.err, &["📎", "state/blobs/"]);
        assert_has(
            &home.model.last().results[0],
            &["agents/cabal/work/attachments/", "post.md"],
        );
        assert_eq!(contents(&home, &home.result()), [expected]);
    }
}

#[test]
fn inbox_lists_and_saves_them_and_writes_over_nothing() {
    let home = home();
    home.answers("cabal", &[("attach", json!({"paths": ["MEMORY.md"]}))]);
    let file = &home.result()["attachments"][0];
    assert_eq!(
        [&file["name"], &file["type"], &file["bytes"]],
        [&json!("MEMORY.md"), &json!("text/markdown"), &json!(16)]
    );
    home.write("../saved/MEMORY.md", "MINE");
    for _ in 0..2 {
        assert_has(
            home.run(&["inbox", "--save", "saved"], 0).out,
            &["📎 MEMORY.md (16 B)"],
        );
    }
    assert_eq!(home.texts("../saved"), ["MEMORY-OF-cabal\n", "MINE"]);
}

#[test]
fn no_agent_can_attach_what_it_cant_read() {
    let home = home();
    let secret = home.write("../secret.png", sample_bytes("photo.jpg"));
    let drawing = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><image href="{}" width="40" height="30"/></svg>"#,
        secret.display()
    );
    home.write("agents/precog/work/a.svg", drawing);
    std::os::unix::fs::symlink(&secret, home.root.join("agents/precog/work/link")).unwrap();
    let closed = [
        "~/secret.png",
        "work/link",
        "../../orchestrator.toml",
        "agents/cabal/MEMORY.md",
    ];
    let mut calls = closed
        .map(|path| ("attach", json!({"paths": ["MEMORY.md", path]})))
        .to_vec();
    calls.push(("attach", json!({"paths": ["work/a.svg"]})));
    for said in &home.answers("precog", &calls)[..4] {
        assert_has(said, &["Refused"]);
    }
    let files = &home.result()["attachments"];
    assert_eq!(
        [&files[0]["name"], &files[1]["name"], &files[2]],
        [&json!("a.png"), &json!("a.svg"), &Value::Null]
    );
    let drawn = image::open(home.root.join(files[0].text("path")))
        .unwrap()
        .into_rgb8();
    assert!(drawn.pixels().all(|pixel| pixel.0 == [255; 3]));
}

#[test]
fn a_backup_has_the_files_and_retention_deletes_only_those_that_nothing_names() {
    let home = Home::new(steps([attach(&["MEMORY.md"]), say("done")]));
    home.set(&format!(
        "{QUIET}\nretention = {{ journals = '30d', archive = '30d' }}"
    ));
    shown(&home, "photo.jpg");
    let archive = home.outside.path().join("backup.tar.gz");
    home.run(&["backup", archive.to_str().unwrap()], 0);
    std::fs::remove_dir_all(&home.root).unwrap();
    home.run(&["restore", archive.to_str().unwrap()], 0);
    let linked = home.outside.path().join("linked");
    std::fs::rename(home.inbox("user"), &linked).unwrap();
    std::os::unix::fs::symlink(linked, home.inbox("user")).unwrap();
    let count = |folder: &str| home.root.join(folder).read_dir().unwrap().count();
    assert_eq!(count("state/blobs"), 3);

    for days in [40, 41] {
        home.tick_at(&after(&chrono::Utc::now().to_rfc3339(), days * 24 * 60), 0);
    }
    assert_eq!(count("state/blobs"), 1);
    assert_eq!(count("agents/cabal/work/attachments"), 0);
    assert_eq!(contents(&home, &home.result()), ["MEMORY-OF-cabal\n"]);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn files_larger_than_a_parcel_cross_the_bridge_both_ways_though_the_server_loses_them() {
    let mut lab = Lab::new("");
    let large = "0123456789\n".repeat(300_000);
    lab.main.write("agents/cabal/work/large.txt", &large);
    lab.main.model.script(steps([
        tool(
            "handoff",
            json!({"to": "tacitus", "task": "x", "files": ["work/large.txt"]}),
        ),
        say("done"),
    ]));
    lab.hub.model.script(|call| match call.step {
        0 => attach(&[call
            .user
            .split("[Attached: ")
            .nth(1)
            .unwrap()
            .split(']')
            .next()
            .unwrap()]),
        _ => say("done"),
    });
    lab.main.ask("cabal", "x");
    lab.main.tick(0);
    lab.nats.wipe();
    let _hosts = lab.serve();
    until("the result", || lab.main.results().len() == 1);
    assert!(contents(&lab.main, &lab.main.result()) == [large]);

    lab.main.run(
        &[
            "send",
            "tacitus",
            "--attach",
            &sample("photo.jpg"),
            "--wait",
        ],
        0,
    );
    assert_eq!(lab.hub.model.last().pictures.len(), 1);
}

#[test]
fn files_of_one_name_are_all_sent_and_only_a_revision_replaces_one() {
    let home = home();
    home.write("agents/cabal/work/a/r.csv", "A");
    home.write(
        "agents/cabal/work/b/r.csv",
        [b"\xe4 ", KEY.as_bytes()].concat(),
    );
    let one = |path: &str| ("attach", json!({"paths": [path]}));
    let revise = (
        "write",
        json!({"path": "work/a/r.csv", "content": "REVISED"}),
    );
    home.answers(
        "cabal",
        &[
            one("work/a/r.csv"),
            one("work/b/r.csv"),
            revise,
            one("work/a/r.csv"),
        ],
    );
    let result = home.result();
    let files = result["attachments"].as_array().unwrap().iter();
    let sent: Vec<_> = files
        .map(|file| std::fs::read(home.root.join(file.text("path"))).unwrap())
        .collect();
    assert_eq!(sent, [&b"\xe4 [secret MODEL_KEY]"[..], b"REVISED"]);
}
