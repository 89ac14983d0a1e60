//! A change to one of the owner's files leaves every other byte as it was.

use std::fs;

use crate::support::*;

const FILE: &str = "agents/cabal/work/f.txt";

fn edit(old: &str, new: &str) -> (&'static str, Value) {
    (
        "edit",
        json!({"path": "work/f.txt", "old_text": old, "new_text": new}),
    )
}

/// The ways in which editors save a text that has plain line feeds.
fn as_saved(text: &str) -> [Vec<u8>; 6] {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{text}");
    [
        text.into(),
        text.replace('\n', "\r").into(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        utf16(&windows),
        windows.into(),
    ]
}

/// Checks that `change` turns the file from one text into the other, however it was saved.
#[track_caller]
fn check_in_every_form(path: &str, before: &str, after: &str, change: impl Fn(&Home)) {
    for (before, after) in as_saved(before).into_iter().zip(as_saved(after)) {
        let home = Home::new(|_| say("done"));
        let file = home.write(path, before);
        change(&home);
        assert_eq!(
            fs::read(file).unwrap().escape_ascii().to_string(),
            after.escape_ascii().to_string()
        );
    }
}

#[test]
fn an_edit_keeps_the_encoding_and_the_line_ends() {
    check_in_every_form(
        FILE,
        "één 🙂\ntwo\nthree \nend",
        "één 🙂\n二\n2\n3 \nend",
        |home| {
            home.answers("cabal", &[edit("two\r\nthree", "二\r\n2\n3")]);
        },
    );
}

#[test]
fn each_line_of_a_mixed_file_keeps_its_own_end() {
    for (before, old, new, after) in [
        ("a\r\nb\nc\rd\n", "b", "B", "a\r\nB\nc\rd\n"),
        (
            "a\r\nb\nc\rd\n",
            "a\nb\nc\nd",
            "A\nb\nc\nD",
            "A\r\nb\nc\rD\n",
        ),
        ("a\r\nb\nc\rd\n", "a\nb\nc\n", "b\nc\n", "b\nc\rd\n"),
        ("a\r\nb\nc\r\n", "\nb", "", "a\nc\r\n"),
        ("a\r\nb\nc\r\n", "c", "c\nd", "a\r\nb\nc\r\nd\r\n"),
        ("top\nx\r\nx\n", "top\nx\n", "top\n", "top\nx\n"),
    ] {
        let home = Home::new(|_| say("done"));
        home.write(FILE, before);
        home.answers("cabal", &[edit(old, new)]);
        assert_eq!(home.read(FILE), after);
    }
}

#[test]
fn a_near_miss_shows_the_nearest_line_and_no_secret() {
    let home = Home::new(|_| say("done"));
    let text = format!("# Notes\nShe said, “It’s late.”\n\tindented here\nthe key is {KEY}\naaa\n");
    home.write(FILE, &text);
    let misses = [
        ("said, \"It's late.\"", "line 2:\nShe said, “It’s late.”"),
        (
            "“It’s late.”\n    indented here",
            "line 3:\n\tindented here",
        ),
        ("The key is", "line 4:\nthe key is [secret MODEL_KEY]"),
        ("is [secret MODEL_KEY]", "a passage without it"),
        ("zebra crossing", "Read the file"),
        ("aa", "occurs 2 times"),
    ];
    let outcomes = home.answers("cabal", &misses.map(|(old, _)| edit(old, "x")));
    for (outcome, (_, shown)) in outcomes.iter().zip(misses) {
        assert_has(outcome, &[shown]);
    }
    assert_eq!(home.read(FILE), text);
}

#[test]
fn a_file_that_was_read_keeps_its_form_when_it_is_rewritten() {
    let write = (
        "write",
        json!({"path": "work/f.txt", "content": "one\n2\n"}),
    );
    check_in_every_form(FILE, "one\ntwo\n", "one\n2\n", |home| {
        home.answers(
            "cabal",
            &[("read", json!({"path": "work/f.txt"})), write.clone()],
        );
    });
    let home = Home::new(|_| say("done"));
    home.write(FILE, utf16("never read\r\n"));
    home.answers("cabal", &[write]);
    assert_eq!(home.read(FILE), "one\n2\n");
}

#[test]
fn what_is_remembered_is_only_added() {
    let memory = "agents/cabal/MEMORY.md";
    check_in_every_form(
        memory,
        "# Mine\n- é",
        "# Mine\n- é\n- new\n  too\n",
        |home| {
            home.answers(
                "cabal",
                &[("remember", json!({"text": "new\ntoo", "lasting": true}))],
            );
        },
    );
    let note = "agents/cabal/memory/2027-01-05.md";
    check_in_every_form(note, "- é\n", "- é\n- 09:00 new\n", |home| {
        home.set("defaults.heartbeat = 'off'\njobs = [{ name = 'j', agent = 'cabal', cron = '0 9 * * *', task = 'x' }]");
        home.model.script(steps([
            tool("remember", json!({"text": "new"})),
            say("NO_REPLY"),
        ]));
        home.tick_at("2027-01-05T08:00:00Z", 0);
        home.tick_at("2027-01-05T09:00:01Z", 0);
    });
}

#[test]
fn an_approved_lesson_is_only_added() {
    let before = "# Poet\n## Lessons\n- old\n\n## Output\nVerse.  \n\n";
    let after = before.replace("- old\n", "- old\n- 2027-01-05: Rhyme.\n");
    check_in_every_form("personas/poet.md", before, &after, |home| {
        let lesson = json!({"summary": "x", "lesson": {"persona": "poet", "text": "Rhyme."}});
        home.model
            .script(steps([tool("propose", lesson), say("done")]));
        home.ask("cabal", "x");
        let now = "2027-01-05T09:00:00Z";
        home.tick_at(now, 0);
        let approvals = home.json(&["--now", now, "approvals"]);
        home.run(&["--now", now, "approve", approvals[0].text("id")], 0);
    });
}

#[test]
fn an_approved_job_leaves_the_rest_of_the_settings_as_they_were_saved() {
    let home = Home::new(|_| say("done"));
    let before = format!(
        "\u{feff}# From Windows\r\n{}",
        home.read("orchestrator.toml")
    );
    home.write("orchestrator.toml", &before);
    let job = json!({"summary": "x", "job": {"name": "tea", "every": "1d", "task": "Brew"}});
    home.answers("cabal", &[("propose", job)]);
    home.run(&["approve", home.approval().text("id")], 0);
    let after = home.read("orchestrator.toml");
    assert_has(
        after.strip_prefix(&before).unwrap(),
        &["[[jobs]]\nname = \"tea\"\n"],
    );
}
