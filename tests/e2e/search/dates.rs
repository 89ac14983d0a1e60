//! Limiting a search to a range of days.

use super::*;

fn days(home: &Home, flags: &[&str]) -> Vec<String> {
    let args = [&["--now", NOW, "memory", "search", "quokka"], flags].concat();
    let found = home.json(&args);
    let days = found
        .as_array()
        .unwrap()
        .iter()
        .map(|hit| hit.text("date").to_owned());
    let mut days: Vec<_> = days.collect();
    days.sort();
    days
}

#[test]
fn both_ends_are_included_however_they_are_typed() {
    let all = [
        "2025-12-31",
        "2026-02-01",
        "2026-02-28",
        "2027-01-04",
        "2027-01-05",
    ];
    let home = with_notes(&[]);
    for day in all {
        home.write(&format!("agents/precog/memory/{day}.md"), "quokka");
    }
    for (flags, expected) in [
        (&["--since", "2026-02-28"][..], &all[2..]),
        (&["--until", "2026-02-01"], &all[..2]),
        (&["--since", "2026-02", "--until", "2026-02"], &all[1..3]),
        (&["--until", "2026"], &all[..3]),
        (
            &["--since", "Yesterday", "--until", "yesterday"],
            &all[3..4],
        ),
        (&["--since", "7d"], &all[3..]),
        (&["--until", "2 weeks ago"], &all[..3]),
        (
            &["--since", "2027-01-05T09:00:00Z", "--until", ""],
            &all[4..],
        ),
    ] {
        assert_eq!(days(&home, flags), expected, "{flags:?}");
    }
    let range = json!({"query": "quokka", "since": "2026-03-01", "until": "2026-04"});
    assert_has(
        by_tool(&home, "precog", range),
        &["Nothing matches from 2026-03-01 to 2026-04-30"],
    );
}

#[test]
fn a_weak_match_in_the_range_is_found_among_many_strong_ones_outside_it() {
    let home = with_notes(&[
        ("2026-01-01.md", "A quokka was seen near the old shed"),
        ("2027-01-01.md", &"quokka shed\n".repeat(600)),
    ]);
    assert_eq!(days(&home, &["--until", "2026"]), ["2026-01-01"]);
}

#[test]
fn a_file_with_no_date_in_its_name_goes_by_its_last_change_in_the_teams_zone() {
    let home = with_notes(&[]);
    let page = home.write("agents/precog/work/page.md", "quokka");
    let changed = chrono::DateTime::parse_from_rfc3339("2026-05-01T23:30:00Z").unwrap();
    let file = std::fs::File::options().write(true).open(page).unwrap();
    file.set_modified(changed.into()).unwrap();
    home.set("timezone = 'UTC'");
    assert_eq!(days(&home, &["--until", "2026-05-01"]), ["2026-05-01"]);
    home.set("timezone = 'Asia/Tokyo'");
    assert!(days(&home, &["--until", "2026-05-01"]).is_empty());
    assert_eq!(days(&home, &["--since", "2026-05-02"]), ["2026-05-02"]);
}

#[test]
fn a_bad_date_is_named_with_the_forms_that_work() {
    let home = with_notes(&[]);
    let refusal = |flags: &[&str]| {
        home.run(
            &[&["--now", NOW, "memory", "search", "x"], flags].concat(),
            2,
        )
        .err
    };
    for typed in ["soon", "2026-02-30", "2026-13", "5-1-27", "01/05/2027", "7"] {
        assert_has(
            refusal(&["--until", typed]),
            &["`until`", typed, "like 2027-01-05"],
        );
    }
    assert_has(
        refusal(&["--since", "2027-01-05", "--until", "2026"]),
        &["`since` (2027-01-05) is after `until` (2026-12-31)"],
    );
    assert_has(
        by_tool(
            &home,
            "precog",
            json!({"query": "x", "since": "last spring"}),
        ),
        &["`since` is `last spring`, which is no date"],
    );
}
