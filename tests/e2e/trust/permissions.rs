//! Approvals that stand.

use super::*;

const COUNT: &str = "echo ran >> work/count";

fn times_run(home: &Home) -> usize {
    home.read("agents/tacitus/work/count").lines().count()
}

#[test]
fn always_is_offered_after_three_approvals_and_holds_until_it_is_revoked() {
    let home = home_with(&format!("{ASKS}\nagents.precog.tools.exec = 'ask'"));
    for _ in 0..3 {
        home.play("tacitus", "x", &[run(COUNT)]);
        assert_lacks(home.notice(), &["--always"]);
        home.approve(&[]);
    }
    home.play("tacitus", "x", &[run(COUNT)]);
    assert_has(home.notice(), &["approved this 3 times", "--always"]);
    assert_has(
        home.approve(&["--always"]),
        &["asks no more", "permissions revoke"],
    );
    home.play("tacitus", "x", &[run(COUNT)]);
    assert_eq!(times_run(&home), 5);
    let listed = home.json(&["permissions"]);
    let id = listed[0].text("id");
    let covers = format!("run a command in the sandbox: {COUNT}");
    assert_eq!(
        listed,
        json!([{"id": id, "agent": "tacitus", "tool": "exec", "covers": covers, "used": 1, "outside": false}])
    );
    let thread = home.results().pop().unwrap();
    assert_has(
        home.run(&["trace", thread.text("thread")], 0).out,
        &["allowed by the permission", id],
    );

    home.play("precog", "x", &[run(COUNT)]);
    assert_eq!(home.approval()["agent"], "precog");

    // Git can bring back the list as it was, and the permission must not come back with it.
    let before = home.read("state/permissions.jsonl");
    home.run(&["permissions", "revoke", &id[20..]], 0);
    std::fs::remove_file(home.root.join("state/permissions.jsonl")).unwrap();
    home.write("state/permissions.jsonl", before);
    home.play("tacitus", "x", &[run(COUNT)]);
    assert_eq!((times_run(&home), home.approvals().len()), (5, 2));
    assert_has(
        home.run(&["permissions", "revoke", id], 2).err,
        &["no permission"],
    );
}

#[test]
fn a_pattern_covers_no_second_command_and_no_other_place() {
    let home = home_with(ASKS);
    home.play("tacitus", "x", &[run("mkdir work/a")]);
    let refused = home.run(
        &["approve", home.approval().text("id"), "--like", "rmdir *"],
        2,
    );
    assert_has(refused.err, &["doesn't match", "mkdir work/a"]);
    home.approve(&["--like", "mkdir work/*"]);
    home.play("tacitus", "x", &[run("mkdir work/b")]);
    assert!(home.root.join("agents/tacitus/work/b").exists());

    let others = [
        "; touch work/x",
        " && touch work/x",
        "\ntouch work/x",
        " > work/x",
        "$(touch work/x)",
        "`touch work/x`",
    ];
    for rest in others {
        home.play("tacitus", "x", &[run(format!("mkdir work/c{rest}"))]);
    }
    home.set(&format!("sandbox = 'none'\n{ASKS}"));
    home.play("tacitus", "x", &[run("mkdir work/c")]);
    assert_eq!(home.approvals().len(), others.len() + 1);
    assert!(!home.root.join("agents/tacitus/work/c").exists());
}

#[test]
fn no_agent_can_read_or_write_the_permissions() {
    let home = home_with(&format!("{ASKS}\nagents.precog.write = ['.']"));
    home.play("tacitus", "x", &[run(COUNT)]);
    home.approve(&["--always"]);
    let before = home.read("state/permissions.jsonl");
    let path = home.root.join("state/permissions.jsonl");
    let calls = [
        ("read", json!({"path": path})),
        ("write", json!({"path": path, "content": ""})),
        ("ask_access", json!({"write": path, "reason": "x"})),
        exec(format!("cat {0} || echo >> {0}", path.display())),
    ];
    for outcome in home.answers("precog", &calls) {
        assert_has(&outcome, &["Refused"]);
        assert_lacks(&outcome, &["tacitus"]);
    }
    assert_eq!(home.read("state/permissions.jsonl"), before);
}

#[test]
fn the_page_and_the_api_give_list_and_revoke_them() {
    let home = home_with(ASKS);
    home.play("tacitus", "x", &[run("echo list two")]);
    let id = home.approval().text("id").to_owned();
    let served = Served::start(&home, ASKS);
    assert_has(served.get("/approvals").body, &["Always: echo list *"]);
    let form = ["Content-Type: application/x-www-form-urlencoded"];
    served
        .send(
            &format!("POST /approvals/{id}"),
            &form,
            "answer=like&pattern=echo+list+*",
        )
        .is(303);
    assert_has(
        served.get("/api/v1/permissions").json()[0].text("covers"),
        &["like: echo list *"],
    );
    served
        .post(&format!("/api/v1/permissions/{id}/revoke"), "")
        .is(200);
    assert_eq!(home.json(&["permissions"]), json!([]));
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn one_that_is_given_on_another_host_is_kept_where_the_agent_lives() {
    let lab = crate::bridge::Lab::new("");
    lab.set(ASKS);
    lab.hub.follow(&[run(COUNT)]);
    lab.main.ask("tacitus", "THE-REQUEST");
    lab.go_round([0; 3]);
    assert_has(lab.main.run(&["approvals"], 0).out, &["THE-REQUEST"]);
    assert_has(lab.main.approve(&["--always"]), &["on hub"]);
    lab.main.ask("tacitus", "again");
    lab.go_round([0; 3]);
    assert_eq!(times_run(&lab.hub), 2);
    assert_eq!(lab.main.json(&["permissions"]), json!([]));
}

#[test]
fn a_marked_call_says_why_a_permission_does_not_hold() {
    let site = Site::start(|_| html("text"));
    let home = home_with(&format!("{ASKS}\n{LOOPBACK}"));
    home.play("tacitus", "x", &[run(COUNT)]);
    let permission = home.approval().text("id").to_owned();
    assert_has(home.approve(&["--always"]), &[COUNT]);

    let marked = [fetch(&site.url), run(COUNT)];
    home.play("tacitus", "x", &marked);
    assert_has(
        home.notice(),
        &[&permission, "doesn't hold after outside text"],
    );
    home.approve(&["--always"]);
    home.play("tacitus", "x", &marked);
    assert_eq!(times_run(&home), 3);
}
