//! Jobs and heartbeats keep their times, their silence and their limits.

use super::*;

/// An imported home on the scripted model, with these jobs.
fn with_jobs(jobs: &Value) -> (Migration, String) {
    let migration = Migration::new();
    migration.put("openclaw.json", migration.config().to_string());
    migration.put("cron/jobs.json", json!({"jobs": jobs}).to_string());
    let report = migration.import(&[], 0);
    (migration, report)
}

#[test]
fn an_interval_keeps_its_phase_and_an_undelivered_job_stays_silent() {
    // The anchor is 2026-03-25 at 13:30 UTC, an even number of days before 2027-01-05.
    let schedule =
        json!({"kind": "every", "everyMs": 172_800_000, "anchorMs": 1_774_445_400_000_u64});
    let job = |name: &str, session: &str| {
        json!({
            "name": name,
            "schedule": schedule,
            "sessionTarget": session,
            "delivery": {"mode": "none"},
            "payload": {"message": name},
        })
    };
    let (migration, _) = with_jobs(&json!([job("quiet", "isolated"), job("loud", "main")]));
    let home = &migration.home;
    home.model
        .script(|call| say(format!("unheard: {}", call.user.contains("goes to nobody"))));
    home.tick_at("2027-01-04T08:00:00Z", 0);
    home.tick_at("2027-01-05T13:29:00Z", 0);
    assert_eq!(home.model.count(), 0);
    home.tick_at("2027-01-05T13:30:00Z", 0);
    assert_eq!(home.model.count(), 2);
    assert_eq!(home.notice(), "unheard: false");
}

#[test]
fn a_job_that_would_gain_tools_or_can_never_fire_is_switched_off() {
    let daily = json!({"kind": "cron", "expr": "0 7 * * *"});
    let past = json!({"kind": "at", "at": "2020-01-01T09:00:00"});
    let (migration, report) = with_jobs(&json!([
        {"name": "narrow", "schedule": daily, "payload": {"message": "x", "toolsAllow": ["read"]}},
        {"name": "wide", "schedule": daily, "payload": {"message": "x", "toolsAllow": ["*"]}},
        {"name": "past", "schedule": past, "payload": {"message": "x"}},
    ]));
    assert_has(
        report,
        &["`toolsAllow` withheld exec", "Its time has passed"],
    );
    let jobs = &migration.settings()["jobs"];
    assert_eq!(
        [0, 1, 2].map(|place| jobs[place]["enabled"] == false),
        [true, false, true]
    );
    migration.home.run(&["doctor"], 0);
}

#[test]
fn a_heartbeats_prompt_does_not_fill_an_empty_checklist() {
    let heartbeat = json!({"prompt": "Look around."});
    let migration = Migration::configured(&json!({
        "agents": {"defaults": {"heartbeat": heartbeat}, "entries": {"main": {}, "precog": {}}},
    }));
    migration.put("workspace/HEARTBEAT.md", "# Nothing yet");
    assert_has(migration.import(&[], 0), &["main's heartbeat prompt"]);
    let checklists = ["agents/main/HEARTBEAT.md", "agents/precog/HEARTBEAT.md"];
    assert_eq!(
        checklists.map(|path| migration.home.read(path)),
        ["# Nothing yet", "Look around.\n"]
    );
}

#[test]
fn a_manual_that_says_to_write_todays_note_leads_to_remember() {
    let migration = Migration::new();
    migration.put("openclaw.json", migration.config().to_string());
    migration.put(
        "workspace/AGENTS.md",
        "Log the day in memory/YYYY-MM-DD.md.",
    );
    assert_has(
        migration.import(&[], 0),
        &["AGENTS.md:1 (memory/YYYY-MM-DD)"],
    );
    let write = (
        "write",
        json!({"path": "memory/2027-01-04.md", "content": "Tea."}),
    );
    let edit = (
        "edit",
        json!({"path": "memory/2026-03-05.md", "old_text": "zebra", "new_text": "x"}),
    );
    for answer in migration.home.answers("main", &[write, edit]) {
        assert_has(answer, &["Use `remember`"]);
    }
}

#[test]
fn no_job_runs_if_all_were_switched_off() {
    let migration = Migration::configured(&json!({"cron": {"enabled": false}}));
    let job = json!({"name": "a", "schedule": {"kind": "cron", "expr": "0 7 * * *"}, "payload": {"message": "x"}});
    migration.put("cron/jobs.json", json!({"jobs": [job]}).to_string());
    assert_has(migration.import(&[], 0), &["`cron.enabled`"]);
    assert_eq!(migration.settings()["jobs"][0]["enabled"], false);
}
