//! Calls of one step that depend on each other.

use super::*;

const WORK: &str = "agents/daedalus/work";

/// A persona's output names it, and holds what it was given.
fn relay(call: &Call) -> Reply {
    let given = call.user.lines().nth(3).unwrap_or_default();
    say(format!("{}({given})", call.who()))
}

#[test]
fn each_call_gets_what_the_one_before_wrote_and_two_chains_go_side_by_side() {
    let both = Meeting::of(2);
    let home = quiet(move |call| match (call.who(), call.step) {
        ("daedalus", 0) => write("work/a1", "A")
            .and("persona", stage("editor", "work/a1", "work/a2"))
            .and("persona", stage("formatter", "./work/a2", "work/a3"))
            .and("write", json!({"path": "work/b1", "content": "B"}))
            .and("persona", stage("editor", "work/b1", "work/b2"))
            .and("exec", json!({"command": "cat work/a3 work/b2"}))
            .and("write", json!({"path": "work/a2", "content": "LAST"}))
            .and("attach", json!({"paths": ["work/a3"]})),
        ("daedalus", _) => say("done"),
        ("editor", _) if !both.arrive() => say("alone"),
        _ => relay(call),
    });
    for name in ["a2", "a3", "b2"] {
        home.write(&format!("{WORK}/{name}"), "STALE");
    }
    home.ask("daedalus", "x");
    home.tick(0);
    let last = home.model.last();
    assert_eq!(last.step, 1);
    assert_eq!(last.results[5], "formatter(editor(A))editor(B)");
    assert_eq!(home.read(&format!("{WORK}/a2")), "LAST");
    assert_has(&last.results[7], &["a3 (20 B)"]);
}

#[test]
fn nothing_is_given_the_old_file_when_its_writer_has_failed() {
    for first in [
        tool("persona", stage("editor", "work/missing", "work/a")),
        tool("persona", stage("nobody", "work/a", "work/a")),
        tool(
            "edit",
            json!({"path": "work/a", "old_text": "?", "new_text": "x"}),
        ),
        tool("exec", json!({"command": "sh work/build.sh"})),
    ] {
        let home = quiet(move |call| match (call.who(), call.step) {
            ("daedalus", 0) => first
                .clone()
                .and("persona", stage("formatter", "work/a", "work/b"))
                .and("attach", json!({"paths": ["work/b"]}))
                .and("exec", json!({"command": "touch work/ran"}))
                .and("persona", json!({"name": "editor", "task": "x"})),
            (who, _) => say(format!("BY-{who}")),
        });
        home.write(&format!("{WORK}/a"), "STALE");
        home.write(&format!("{WORK}/b"), "STALE");
        home.ask("daedalus", "x");
        home.tick(0);
        let results = home.model.last().results;
        for result in &results[1..4] {
            assert!(result.starts_with("Not run"), "{results:?}");
        }
        assert_eq!(results[4], "BY-editor");
        assert_eq!(home.model.speakers(), ["daedalus", "editor", "daedalus"]);
    }
}

#[test]
fn a_chain_can_go_through_another_agent_and_its_grant() {
    let home = quiet(|call| match (call.who(), call.step) {
        ("daedalus", 0) => handoff("precog", "x")
            .and(
                "persona",
                stage("editor", "shared/blog/facts", "work/draft"),
            )
            .and("read", json!({"path": "agents/precog/work/notes"})),
        ("precog", 0) => write("shared/blog/facts", "FACTS")
            .and("write", json!({"path": "work/notes", "content": "NOTES"})),
        ("editor", _) => relay(call),
        _ => say("done"),
    });
    home.set("defaults.read = ['shared/blog']\nagents.precog.write = ['shared/blog']");
    home.write("shared/blog/facts", "STALE");
    home.ask("daedalus", "x");
    home.tick(0);
    assert_eq!(home.read(&format!("{WORK}/draft")), "editor(FACTS)");
    assert_eq!(home.model.last().results[2], "NOTES");
}
