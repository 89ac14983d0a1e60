//! What the views show of it.

use super::*;

#[test]
fn all_that_waits_is_shown() {
    let Thawed { home, .. } = Thawed::alone();
    let status = later(&home, 5, &["status"]).exits(1).json();
    let open = json!({
        "asker": [0, 1], "clerk": [0, 1], "crowded": [0, 1], "hal": [0, 3], "joiner": [0, 2],
        "killed": [0, 1], "rambler": [1, 0], "reader": [0, 1], "router": [0, 1], "scout": [0, 1],
        "spender": [0, 1], "steered": [0, 1], "stranded": [0, 1],
    });
    assert_eq!(open_work(&status), open);
    assert_eq!(entry(&status["agents"], "name", "rambler")["paused"], true);
    // The survey has cost $0.18, and each of the two calls that were cut off counts as $0.10.
    assert_eq!(status["spent_today_usd"], 0.3954);
    let problems = status["problems"].as_array().unwrap();
    let causes = [
        "crowded's run",
        "killed's run",
        "$0.24 that the project `survey` may spend",
        "See to the account",
        "overdue",
    ];
    assert_eq!(problems.len(), causes.len(), "{problems:#?}");
    assert_has(status["problems"].to_string(), &causes);

    assert_eq!(
        lines(&view(&home, &["approvals"]), &["agent", "summary"]),
        [
            "scout | change agents/scout/MEMORY.md",
            "scout | run a command in the sandbox",
            "joiner | change agents/joiner/work/tool",
            "clerk | change agents/clerk/work/filed",
        ]
    );
    assert_eq!(
        lines(
            &view(&home, &["questions"]),
            &["agent", "question", "default"]
        ),
        [
            "author | Please review “ONE”, in the project `novel`. | null",
            "reader | Shall I go on? | restic",
            "asker | Which backup tool? | restic",
            "hal | Which tool for the far pool? | restic",
        ]
    );
    assert_eq!(
        lines(&view(&home, &["reminders"]), &["at", "to", "text"]),
        [
            "2026-12-26T09:00:00Z | user | RENEW",
            "2026-12-26T10:00:00Z | waker | LOOK-AGAIN",
        ]
    );
    assert_eq!(
        lines(
            &view(&home, &["projects"]),
            &["name", "status", "done", "next", "cost_usd"]
        ),
        [
            "novel | waiting | 1 | TWO | 0.0004",
            "shed | held | 0 | FENCE | 0.0002",
            "survey | held | 0 | SURVEY | 0.18",
        ]
    );
    assert_eq!(home.model.count(), 0);
}

#[test]
fn all_that_has_happened_is_shown() {
    let Thawed { home, .. } = Thawed::alone();
    let threads = view(&home, &["threads", "--all"]);
    let statuses = lines(&threads, &["status"]);
    let count = |status| statuses.iter().filter(|it| *it == status).count();
    // A cancelled thread counts as failed.
    assert_eq!(
        ["ok", "waiting", "pending", "failed"].map(count),
        [24, 14, 1, 3],
        "{statuses:?}"
    );
    let mut traces = String::new();
    for thread in threads.as_array().unwrap() {
        traces += &view(&home, &["trace", thread.text("id")]).to_string();
    }
    assert_has(
        traces,
        &["allowed by the permission", "the output of `command_feed`"],
    );

    let digest = view(&home, &["digest"]);
    assert_eq!(
        [&digest["calls"], &digest["cost_usd"]],
        [&json!(83), &json!(0.3954)]
    );
    let made = |subject| entry(&digest["made"], "subject", subject);
    assert_eq!(made("REGRETTED")["undone"], true);
    assert_has(made("MEND").text("branch"), &["mender/mend-"]);
    assert_eq!(
        made("project novel: ONE")["files"],
        json!(["agents/author/work/one.md"])
    );

    let papers = format!("reader | read {}/papers | 0", folder_above(&home));
    assert_eq!(
        lines(&view(&home, &["permissions"]), &["agent", "covers", "used"]),
        [
            "operator | run a command in the sandbox: echo ran >> work/count | 1",
            "operator | run a command in the sandbox, like: echo like * | 0",
            &papers,
            "scout | run a command in the sandbox: echo ran >> work/count | 0",
        ]
    );
    assert_eq!(home.outcomes("scans"), ["spoke", "watch"]);

    // Only `starter.json` tells that this file was here, and that the owner has deleted it.
    let update = view(&home, &["init", "--update", "--dry-run"]);
    assert_has(
        update["deleted"].to_string(),
        &["shared/skills/mail/SKILL.md"],
    );
}
