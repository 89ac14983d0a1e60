//! Searching what the team knows.

mod dates;
mod said;
mod scripts;
mod vectors;
mod work;

use rustix::fs::inotify;
use rustix::process::Signal;

use crate::support::*;

const NOW: &str = "2027-01-05T12:00:00Z";

fn hits(home: &Home, agent: &str, query: &str) -> Vec<Value> {
    let found = home
        .run(
            &[
                "--now", NOW, "--json", "memory", "search", "--agent", agent, "--", query,
            ],
            0,
        )
        .json();
    found.as_array().unwrap().clone()
}

fn paths(home: &Home, agent: &str, query: &str) -> Vec<String> {
    hits(home, agent, query)
        .iter()
        .map(|hit| hit.text("path").rsplit('/').next().unwrap().to_owned())
        .collect()
}

/// Returns what the tool tells an agent.
fn by_tool(home: &Home, agent: &str, arguments: Value) -> String {
    home.answers(agent, &[("memory_search", arguments)])
        .remove(0)
}

fn with_notes(notes: &[(&str, &str)]) -> Home {
    let home = Home::new(|_| say(""));
    for (name, text) in notes {
        home.write(&format!("agents/precog/memory/{name}"), text);
    }
    home
}

#[test]
fn a_hit_gives_its_lines_however_the_file_was_saved() {
    let text = "# Day\n\n- one\n- two\n- The scrubs were failing\n- three\n- four\n";
    let home = with_notes(&[
        ("a.md", text),
        ("b.MD", &format!("\u{feff}{}", text.replace('\n', "\r\n"))),
    ]);
    let found = hits(&home, "precog", "Why did the scrub FAIL?");
    for name in ["a.md", "b.MD"] {
        let hit = found
            .iter()
            .find(|hit| hit.text("path") == format!("agents/precog/memory/{name}"))
            .unwrap();
        let [start, end] =
            ["start_line", "end_line"].map(|key| hit[key].as_u64().unwrap() as usize);
        assert_eq!(
            hit.text("text"),
            text.lines().collect::<Vec<_>>()[start - 1..end].join("\n")
        );
        assert!((start..=end).contains(&5) && hit["by"] == "keywords");
    }
    assert_has(
        home.run(&["memory", "search", "scrub"], 0).err,
        &["By keywords only"],
    );
}

#[test]
fn a_query_is_only_ever_words() {
    let home = with_notes(&[("a.md", "zfs on nas-01, at 10.0.0.7")]);
    for query in [
        "\"zfs",
        "zfs AND (",
        "own:zfs*",
        "NEAR(zfs",
        "-zfs",
        "nas-01",
        "10.0.0.7",
        "zfs'; DROP TABLE files",
    ] {
        assert_eq!(paths(&home, "precog", query), ["a.md"], "{query}");
    }
    for query in ["", "?!", "\u{301}", "btrfs"] {
        assert!(hits(&home, "precog", query).is_empty(), "{query}");
    }
    assert_has(
        home.run(&["memory", "search", &"zfs ".repeat(600)], 2).err,
        &["2,000 bytes"],
    );
}

#[test]
fn an_edit_or_a_removal_shows_at_once() {
    let home = with_notes(&[]);
    for (word, last) in [("alpha", "none"), ("bravo", "alpha"), ("delta", "bravo")] {
        home.write("agents/precog/memory/a.md", word);
        assert_eq!(paths(&home, "precog", word).len(), 1);
        assert_eq!(paths(&home, "cabal", last).len(), 0);
    }
    std::fs::remove_file(home.root.join("agents/precog/memory/a.md")).unwrap();
    assert!(hits(&home, "precog", "delta").is_empty());
}

#[test]
fn only_the_central_agent_searches_everyones_memory() {
    let home = with_notes(&[("archive/2025-01-01.md", "quokka seen")]);
    home.write("agents/precog/MEMORY.md", "quokka lesson");
    home.write("agents/tacitus/memory/theirs.md", "quokka SECRET");
    home.write("shared/mistakes/old.md", "quokka mistake");
    std::os::unix::fs::symlink(
        "../../tacitus/memory",
        home.root.join("agents/precog/memory/link"),
    )
    .unwrap();
    let sorted = |agent| {
        paths(&home, agent, "quokka")
            .into_iter()
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(sorted("cabal").len(), 4);
    assert_eq!(
        Vec::from_iter(sorted("precog")),
        ["2025-01-01.md", "MEMORY.md", "old.md"]
    );
    let by_tool = |agent| by_tool(&home, agent, json!({"query": "quokka"}));
    assert_has(
        by_tool("cabal"),
        &[
            "agents/tacitus/memory/theirs.md, lines 1-1, changed 20",
            ":\nquokka SECRET",
            "By keywords only",
        ],
    );
    assert_lacks(by_tool("precog"), &["SECRET"]);
}

#[test]
fn age_breaks_ties_and_buries_nothing() {
    let home = with_notes(&[
        ("2024-01-01.md", "The router password is in the blue folder"),
        ("2026-06-01.md", "Backup ran well"),
        ("2027-01-04.md", "Backup ran fine"),
        (
            "2027-01-05.md",
            "The router was restarted after lunch today",
        ),
    ]);
    assert_eq!(
        paths(&home, "precog", "backup"),
        ["2027-01-04.md", "2026-06-01.md"]
    );
    assert_eq!(
        paths(&home, "precog", "router password")[0],
        "2024-01-01.md"
    );
}

#[test]
fn repeats_do_not_crowd_out_what_differs() {
    let home = with_notes(&[(
        "2026-12-20.md",
        "Disk swapped, serial number kept in drawer",
    )]);
    for day in 1..=5 {
        home.write(
            &format!("agents/precog/memory/2027-01-0{day}.md"),
            "Disk check passed",
        );
    }
    for n in 0..9 {
        home.write(&format!("agents/precog/memory/{n}.md"), "Something else");
    }
    assert_eq!(paths(&home, "precog", "disk")[1], "2026-12-20.md");
    home.set("memory.diversity = 0");
    assert_eq!(paths(&home, "precog", "disk")[5], "2026-12-20.md");
}

#[test]
fn a_common_word_still_counts_beside_a_rare_one() {
    let home = with_notes(&[
        ("nas.md", &"The nas is up\n".repeat(1_100)),
        ("fan.md", &"The fan is on\n".repeat(110)),
    ]);
    home.write("agents/precog/memory/both.md", "The nas fan\n".repeat(3));
    home.write(
        "agents/precog/memory/other.md",
        "Something else\n".repeat(3_000),
    );
    assert_eq!(
        [
            &paths(&home, "cabal", "nas fan")[0],
            &paths(&home, "cabal", "nas zzz")[1]
        ],
        ["both.md", "nas.md"]
    );
}

#[test]
fn the_index_is_rebuilt_whatever_has_happened_to_it() {
    let home = with_notes(&[("a.md", &"quokka seen\n".repeat(2_000))]);
    let path = home.root.join("state/cache/memory.sqlite");
    let expected = hits(&home, "precog", "quokka");
    let whole = std::fs::read(&path).unwrap();
    let mut scribbled = whole.clone();
    for byte in scribbled[4_096..].iter_mut().step_by(7) {
        *byte = 0xff;
    }
    for damaged in [
        &b"not a database, at all"[..],
        &[],
        &whole[..whole.len() / 2],
        &scribbled,
    ] {
        std::fs::write(&path, damaged).unwrap();
        assert_eq!(hits(&home, "precog", "quokka"), expected);
    }
    std::fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    home.write("state/cache", "in the way");
    assert_eq!(hits(&home, "precog", "quokka"), expected);
}

/// Returns a check of whether anyone has opened the file since this call.
fn watch_for_open(path: &std::path::Path) -> impl FnMut() -> bool + use<> {
    let events =
        inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
    inotify::add_watch(&events, path, inotify::WatchFlags::OPEN).unwrap();
    move || rustix::io::read(&events, &mut [0; 256]).is_ok()
}

#[test]
fn a_stop_ends_the_wait_for_another_search() {
    let home = with_notes(&[("a.md", "quokka seen\n")]);
    home.model.script(steps([
        tool("memory_search", json!({"query": "quokka"})),
        say("Found it."),
    ]));
    let path = home.write("state/locks/index.lock", "");
    let other_search = std::fs::File::open(&path).unwrap();
    other_search.lock().unwrap();
    let has_tried_the_lock = watch_for_open(&path);

    home.ask("precog", "Look for the quokka.");
    let mut tick = home.start_tick();
    until("the search waits for the lock", has_tried_the_lock);
    tick.signal(Signal::TERM);
    assert_eq!(tick.code(), Some(1));
    assert_eq!(home.model.count(), 1);

    other_search.unlock().unwrap();
    home.tick(0);
    assert_has(home.model.last().all(), &["a.md, lines 1-1", "quokka seen"]);
    assert_eq!(home.body("ok"), "Found it.");
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let home = with_notes(&[("a.md", "quokka")]);
    std::fs::File::create(home.root.join("agents/precog/memory/huge.md"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    home.write("agents/precog/memory/gbk.md", b"\xb1\xb8\xd3\xc3".repeat(9));
    let ran = home.run(&["memory", "search", "quokka"], 0);
    assert_has(
        ran.out + &ran.err,
        &[
            "a.md:1-1",
            "huge.md is not searched",
            "gbk.md is not searched",
        ],
    );
    home.run(&["memory", "index"], 1);
}

#[test]
fn a_strong_hit_has_its_neighbours_and_each_match_makes_one_hit() {
    let filler = "- filler\n".repeat(5);
    let text =
        format!("{filler}- before\n- quokka and wombat\n- after\n{filler}- a wombat\n{filler}");
    let home = with_notes(&[("a.md", &text), ("b.md", &filler.repeat(9))]);
    let found = hits(&home, "precog", "quokka wombat");
    assert_has(
        found[0].text("text"),
        &["- before\n- quokka and wombat\n- after"],
    );
    assert_eq!(found[1]["text"], "- filler\n- a wombat\n- filler");
    assert_eq!(found.len(), 2);
}

#[test]
fn an_index_of_an_earlier_release_is_replaced() {
    let home = with_notes(&[("a.md", "quokka")]);
    home.write("state/cache/memory.sqlite", "");
    let old = rusqlite::Connection::open(home.root.join("state/cache/memory.sqlite")).unwrap();
    old.execute_batch("CREATE TABLE files (id, path, owner, stamp); PRAGMA user_version = 1;")
        .unwrap();
    drop(old);
    assert_eq!(paths(&home, "precog", "quokka"), ["a.md"]);
}
