//! Its marks, permissions and grants still hold.

use super::*;

#[test]
fn the_outside_mark_holds_on_files_notes_and_a_waiting_run() {
    let Thawed { home, site, .. } = Thawed::alone();
    home.write("agents/newcomer/SOUL.md", "SOUL-OF-newcomer\n");
    let settings = home.read("orchestrator.toml");
    let newcomer = "[agents.newcomer]\nhosts = ['127.0.0.1']\ntools = {'*' = 'allow'}";
    home.write("orchestrator.toml", format!("{settings}\n{newcomer}"));
    let asks_after_reading = |path: &str| {
        home.model.script(steps([
            tool("read", json!({"path": path})),
            tool("web_fetch", json!({"url": format!("{}/made-up", site.url)})),
            say("done"),
        ]));
        home.ask("newcomer", "Read");
        later(&home, 6, &["tick", "newcomer"]).exits(1);
        lines(&view(&home, &["approvals"]), &["agent"]).contains(&"newcomer".into())
    };
    assert!(!asks_after_reading("agents/scout/work/count"));
    assert!(asks_after_reading("agents/scout/work/found.md"));
    assert_eq!(site.requests().len(), 1);

    let prompt = view(&home, &["prompt", "scout"]).to_string();
    assert_has(&prompt, &["SOUL-OF-scout"]);
    assert_lacks(&prompt, &["MARKED-"]);

    // The waiting run is still marked after one approval, so its permission still doesn't hold.
    let again = tool("exec", json!({"command": "echo ran >> work/count"}));
    home.model.script(move |_| again.clone());
    later(&home, 7, &["approve", &thread(&home, "Count again")]).exits(0);
    later(&home, 8, &["tick", "scout"]).exits(1);
    let approval = entry(&view(&home, &["approvals"]), "tool", "exec");
    assert_eq!(
        approval["background"]["outside"],
        "the output of `command_feed`"
    );
    assert_eq!(home.read("agents/scout/work/count"), "ran\nran\n");
}

#[test]
fn what_a_cut_off_command_wrote_is_marked_though_the_home_has_moved() {
    let Thawed { mut home, .. } = Thawed::alone();
    let moved = home.root.with_file_name("moved");
    std::fs::rename(&home.root, &moved).unwrap();
    home.root = moved;
    later(&home, 5, &["tick", "killed"]).exits(1);
    let list: Value = serde_json::from_str(&home.read("state/outside.json")).unwrap();
    let marked = list["files"].as_object().unwrap();
    assert!(marked.contains_key("agents/killed/work/marks"), "{list:#}");
    assert!(
        marked.keys().all(|path| path.starts_with("agents/")),
        "{list:#}"
    );
}

#[test]
fn permissions_hold_and_a_revoked_one_does_not() {
    let Thawed { home, .. } = Thawed::alone();
    // Until the marked command that was cut off is settled, it marks every other command.
    later(&home, 5, &["tick", "killed"]).exits(1);
    let commands = ["echo ran >> work/count", "echo like that", "true"];
    let replies = commands.map(|command| tool("exec", json!({"command": command})));
    home.model.script(steps(replies));
    home.ask("operator", "Operate");
    later(&home, 6, &["tick", "operator"]).exits(1);
    assert_eq!(home.read("agents/operator/work/count"), "ran\nran\nran\n");
    let approval = entry(&view(&home, &["approvals"]), "agent", "operator");
    assert_eq!(approval["subject"]["command"], "true");
}

#[test]
fn access_holds_for_good_or_for_its_own_thread() {
    let Thawed { home, .. } = Thawed::alone();
    let read = |folder: &str| {
        let file = home.write(&format!("../{folder}/a.txt"), folder);
        tool("read", json!({"path": file.canonicalize().unwrap()}))
    };
    let host = json!({"network": "example.invalid", "reason": "Again"});
    let replies = [
        tool("ask_access", host),
        read("papers"),
        read("drafts"),
        say("done"),
    ];
    let steps_so_far = 3;
    home.model
        .script(move |call| replies[call.step - steps_so_far].clone());
    let question = entry(&view(&home, &["questions"]), "agent", "reader");
    later(&home, 6, &["answer", question.text("id"), "Yes"]).exits(0);
    later(&home, 7, &["tick", "reader"]).exits(1);

    let outcomes = home.model.last().results.split_off(steps_so_far);
    assert_eq!(outcomes[0], "You may reach example.invalid.");
    assert_eq!(outcomes[1], "papers");
    assert_has(&outcomes[2], &["Refused"]);
}
