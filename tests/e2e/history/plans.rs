//! A project's file, as people type it and edit it.

use std::fs;

use super::projects::{PLAN, THREE, outcome, plan, steps_given};
use super::*;

#[test]
fn a_checklist_is_read_as_people_type_it_and_only_its_boxes_change() {
    let items = "* [] ONE\n\n1. [ ]  TWO\n   in some detail\n   - [ ] a part\n-[ ] THREE\n+ [X] done\n- [-] dropped\n\
                 - [ ] ~~struck~~\n- [ ]\n- [x](https://example.org)\n<!--\n- [ ] hidden\n-->\n```\n- [ ] an example\n```\n[ ] FOUR";
    let typed =
        format!("---\nAgent: \"@Daedalus\"\nBudget: 5 USD\n---\n{items}").replace('\n', "\r\n");
    let ticked = typed
        .replace("[] ONE", "[x] ONE")
        .replace("[ ]  TWO", "[x]  TWO")
        .replace("[ ] a part", "[x] a part");
    let ticked = ticked
        .replace("[ ] THREE", "[x] THREE")
        .replace("[ ] FOUR", "[x] FOUR");
    let with_mark = |text: &str| format!("\u{feff}{text}").into_bytes();
    for (saved, expected) in [
        (utf16(&typed), utf16(&ticked)),
        (with_mark(&typed), with_mark(&ticked)),
    ] {
        let home = quiet(outcome);
        let path = home.write("shared/projects/My Novel.md.txt", saved);
        home.write("shared/projects/README.md", "Plans go here.");
        home.tick(0);
        assert_eq!(
            steps_given(&home),
            [
                "ONE",
                "TWO\n   in some detail\n   - [ ] a part",
                "THREE",
                "FOUR"
            ]
        );
        assert_eq!(fs::read(path).unwrap(), expected);
        assert_eq!(column(&home.json(&["projects"]), "name"), ["my-novel"]);
    }
}

#[test]
fn a_plan_that_is_wrong_costs_nothing_and_is_reported_once_with_its_remedy() {
    for (text, remedy) in [
        (THREE.to_owned(), "`agent: NAME`"),
        (
            plan("", THREE).replace("daedalus", "dedalus"),
            "nearest is `daedalus`",
        ),
        (plan("budgte: 1", THREE), "nearest is `budget`"),
        (plan("budget: cheap", THREE), "like `budget: 12.50`"),
        (plan("budget: -1", THREE), "like `budget: 12.50`"),
        (plan("pace: 2", THREE), "like `pace: 1d`"),
        (plan("", "- ONE\n- TWO\n"), "`- [ ] Draft"),
        (plan("", &"- [ ] x\n".repeat(10_000)), "over 64 KiB"),
    ] {
        let home = quiet(outcome);
        home.write(PLAN, &text);
        home.tick(1);
        home.tick(1);
        assert_has(home.notice(), &[PLAN, remedy]);
        assert_has(home.problems(), &[PLAN, remedy]);
        assert_eq!(home.json(&["projects"])[0]["status"], "held");
        assert_eq!((home.model.count(), home.read(PLAN)), (0, text));
    }
}

#[test]
fn an_edit_during_a_step_is_kept_and_the_right_item_is_ticked() {
    let home = quiet(outcome);
    let path = home.write(
        PLAN,
        plan("", "- [ ] CHAPTER\n- [ ] CHAPTER\n- [ ] DROPPED\n"),
    );
    home.model.script(move |call| {
        if call.serial == 0 {
            fs::write(
                &path,
                plan(
                    "",
                    "- [ ] PREFACE\n- [x] CHAPTER\n- [ ] CHAPTER\n\nA REMARK\n",
                ),
            )
            .unwrap();
        }
        outcome(call)
    });
    home.tick(0);
    assert_eq!(steps_given(&home), ["CHAPTER", "PREFACE", "CHAPTER"]);
    assert_eq!(
        home.read(PLAN),
        plan(
            "",
            "- [x] PREFACE\n- [x] CHAPTER\n- [x] CHAPTER\n\nA REMARK\n"
        )
    );
}

#[test]
fn ticks_that_an_older_copy_has_lost_come_back_and_one_that_is_taken_away_is_done_again() {
    let home = quiet(outcome);
    home.write(PLAN, plan("", THREE));
    home.tick(0);
    home.write(PLAN, plan("", &format!("{THREE}- [ ] FOUR\n")));
    home.tick(0);
    assert_eq!(steps_given(&home), ["ONE", "TWO", "THREE", "FOUR"]);
    assert_has(
        home.notices().concat(),
        &["They are back on “ONE”, “TWO”, “THREE”"],
    );

    home.write(PLAN, home.read(PLAN).replace("[x] TWO", "[ ] TWO"));
    home.tick(0);
    assert_eq!(steps_given(&home)[4..], ["TWO"]);

    // The first time, this is what `git checkout` does. The second time it is meant.
    for given in [5, 9] {
        home.write(PLAN, home.read(PLAN).replace("[x]", "[ ]"));
        home.tick(0);
        assert_eq!(steps_given(&home).len(), given);
    }
}

#[test]
fn a_new_plan_under_the_name_of_a_finished_one_has_its_own_budget_and_past() {
    let home = quiet(|call| outcome(call).costing_cents(10));
    home.write(PLAN, plan("budget: 0.15", "- [ ] ONE\n"));
    home.tick(0);
    home.write(PLAN, plan("budget: 0.15", "- [ ] ANOTHER\n"));
    home.tick(0);
    assert_eq!(steps_given(&home), ["ONE", "ANOTHER"]);
    assert_lacks(home.model.last().user, &["OUTCOME-1"]);
}

#[test]
fn comments_wrapped_lines_and_other_editors_boxes_are_read_as_meant() {
    let home = quiet(outcome);
    let items = "- [/] ONE <!-- not yet:\n- [ ] HIDDEN\n-->\n- [ ] ~~DROPPED~~ (not needed)\n\
                 2. **[ ] TWO**\n- [ ] THREE is\nwrapped (review) <!-- by Friday -->\n- [ ] FOUR\n";
    home.write(PLAN, plan("", items));
    home.tick(0);
    assert_eq!(
        steps_given(&home),
        ["ONE", "TWO", "THREE is\nwrapped (review)"]
    );
    assert_has(home.notice(), &["Please review"]);
    assert_has(home.read(PLAN), &["[x] ONE", "[ ] HIDDEN", "**[x] TWO**"]);
}

#[test]
fn rewording_an_item_under_review_is_no_answer() {
    let home = quiet(outcome);
    home.write(
        PLAN,
        plan("", "- [ ] Draft teh post (review)\n- [ ] PUBLISH\n"),
    );
    home.tick(0);
    home.write(PLAN, home.read(PLAN).replace("teh", "the"));
    home.tick(0);
    assert_eq!(home.model.count(), 1);
    let question = home.json(&["questions"])[0].text("id").to_owned();
    home.run(&["answer", &question, "No CLOUD, ever"], 0);
    home.tick(0);
    assert_eq!(home.model.count(), 2);
    assert_has(home.notes("daedalus"), &["and said: No CLOUD, ever"]);
}

#[test]
fn an_older_copy_with_a_new_comment_runs_nothing_twice_and_a_new_plan_inherits_nothing() {
    let home = quiet(outcome);
    let typed = plan("pace: 30d", THREE);
    home.write(PLAN, &typed);
    home.tick(0);
    home.write(PLAN, typed + "<!-- a note -->\n");
    home.tick(0);
    assert_has(home.read(PLAN), &["[x] ONE"]);

    fs::remove_file(home.root.join(PLAN)).unwrap();
    home.tick(0);
    home.write(PLAN, plan("pace: 30d", "- [ ] OTHER\n"));
    home.tick(0);
    assert_eq!(steps_given(&home), ["ONE", "OTHER"]);
    assert_lacks(home.model.last().user, &["OUTCOME-1"]);
}
