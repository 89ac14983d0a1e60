//! Being told of grants and refusals, and asking for more.

use super::*;

fn ask_for(kind: &str, what: &str) -> Reply {
    tool("ask_access", json!({kind: what, "reason": "THE-REASON"}))
}

#[test]
fn a_refused_path_can_be_asked_for_and_lasts_for_the_thread_or_for_good() {
    let home = home_with("");
    let file = home
        .write("../papers/a.txt", "PAPER-TEXT\n")
        .canonicalize()
        .unwrap();
    let folder = file.parent().unwrap().to_str().unwrap();
    let read = tool("read", json!({"path": file}));
    let cat = run(format!("cat {}", file.display()));
    let replies = [
        read.clone(),
        cat.clone(),
        ask_for("read", "~/papers"),
        read,
        cat,
    ];

    home.play("precog", "x", &replies);
    for outcome in home.model.last().results {
        assert_has(outcome, &["Refused", "a.txt", "`ask_access`"]);
    }
    assert_eq!(home.texts("shared/mistakes"), [""; 0]);
    assert_has(home.notice(), &[&format!("read {folder}"), "THE-REASON"]);
    assert_has(home.approve(&[]), &["for this request"]);
    assert_eq!(home.model.last().results[3..], ["PAPER-TEXT\n"; 2]);

    home.play("precog", "x", &replies);
    assert_lacks(home.model.last().all(), &["PAPER-TEXT"]);
    home.approve(&["--always"]);
    home.play("precog", "x", &replies);
    assert_has(
        home.model.last().system,
        &[&format!("You may also read {folder}.")],
    );
    assert_has(&home.model.last().results[0], &["PAPER-TEXT"]);
    assert_eq!(home.approvals(), [Value::Null; 0]);

    home.play("precog", "x", &[run(format!("echo x > {folder}/b.txt"))]);
    assert_has(home.last_outcome(), &["doesn't let you write"]);
    home.run(
        &[
            "permissions",
            "revoke",
            home.json(&["permissions"])[0].text("id"),
        ],
        0,
    );
    home.play("precog", "x", &replies[..1]);
    assert_has(home.last_outcome(), &["Refused"]);
}

#[test]
fn nothing_opens_what_no_grant_opens() {
    let home = home_with("agents.cabal.read = ['~/media/films']");
    home.write("keys.env", "");
    let root = home.root.to_str().unwrap();
    let wishes = [
        ("read", format!("{root}/keys.env")),
        ("read", format!("{root}/state")),
        ("read", "shared/handoffs/user".into()),
        ("read", "/proc/self".into()),
        ("write", format!("{root}/orchestrator.toml")),
        ("write", "agents/cabal/SOUL.md".into()),
        ("write", "shared/context".into()),
        ("write", "~/media".into()),
        ("network", "true".into()),
        ("network", "*".into()),
        ("network", "*.com".into()),
        ("network", "0.0.0.0/0".into()),
    ];
    let calls = wishes.map(|(kind, what)| ("ask_access", json!({kind: what, "reason": "x"})));
    for outcome in home.answers("precog", &calls) {
        assert_lacks(outcome, &["You may"]);
    }
    assert_eq!(home.approvals(), [Value::Null; 0]);

    let settings = tool("read", json!({"path": format!("{root}/orchestrator.toml")}));
    home.play("precog", "x", &[ask_for("read", "~"), settings]);
    home.approve(&[]);
    assert_has(home.last_outcome(), &["Refused"]);
}

#[test]
fn a_private_host_can_be_asked_for() {
    let site = Site::start(|_| html("ON-THE-NAS"));
    let home = home_with("");
    home.play(
        "precog",
        "x",
        &[
            fetch(&site.url),
            ask_for("network", &site.url),
            fetch(&site.url),
        ],
    );
    assert_has(home.last_outcome(), &["private address", "`ask_access`"]);
    home.approve(&[]);
    assert_has(home.last_outcome(), &["ON-THE-NAS"]);
}

#[test]
fn a_folder_that_does_not_exist_yet_is_made_for_the_commands() {
    let home = home_with("");
    let folder = home.root.canonicalize().unwrap().with_file_name("exports");
    let write = run(format!("echo KEPT > {}/a.txt", folder.display()));
    home.play("precog", "x", &[ask_for("write", "~/exports"), write]);
    home.approve(&[]);
    assert_eq!(home.read("../exports/a.txt"), "KEPT\n");
}

#[test]
fn a_refusal_that_a_program_keeps_quiet_about_is_named() {
    let home = home_with("");
    let file = home.write("../papers/a.txt", "x").canonicalize().unwrap();
    home.play("precog", "x", &[run(format!("rm -f {}", file.display()))]);
    assert_has(home.last_outcome(), &["Refused", "a.txt"]);
    home.play("precog", "x", &[run("false http://127.0.0.1:9/")]);
    assert_has(home.last_outcome(), &["refuses this command the network"]);
    home.play("precog", "x", &[run("ls / /usr/bin/env > /dev/null")]);
    assert_eq!(home.last_outcome(), "[No output.]");
}

#[test]
fn a_fetch_that_is_refused_marks_nothing_and_is_not_put_to_the_owner() {
    let site = Site::start(|_| html("text"));
    let home = home_with(&format!("defaults.hosts = ['127.0.0.1:{}']", site.port));
    let refused = fetch("http://127.0.0.1:9/");
    home.play("precog", "x", std::slice::from_ref(&refused));
    assert_eq!(home.result()["outside"], Value::Null);

    home.play("precog", "x", &[fetch(&site.url), refused]);
    assert_has(home.last_outcome(), &["private address"]);
    assert_eq!(home.approvals(), [Value::Null; 0]);
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_command_is_told_that_what_it_leaves_in_tmp_is_not_kept() {
    let home = home_with("sandbox = 'bubblewrap'");
    home.play(
        "precog",
        "x",
        &[run("echo a > /tmp/a-report-that-is-not-kept")],
    );
    assert_has(home.last_outcome(), &["/tmp of its own", "work/"]);
}

#[test]
fn a_denial_with_a_note_leaves_open_the_way_that_the_note_names() {
    let home = home_with(ASKS);
    home.play("tacitus", "x", &[run("true")]);
    home.run(
        &["deny", home.approval().text("id"), "use the other disk"],
        0,
    );
    home.tick(0);
    assert_has(
        home.last_outcome(),
        &["unless they name one", "use the other disk"],
    );
}
