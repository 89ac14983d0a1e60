//! `init --update`, on the home that `init` of 0.1.0 wrote.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use walkdir::WalkDir;

use crate::support::*;

const SETTINGS: &str = "orchestrator.toml";
/// These two have changed since 0.1.0, and the third is new.
const MANUAL: &str = "agents/cabal/AGENTS.md";
const OTHER_MANUAL: &str = "agents/legion/AGENTS.md";
const NEW: &str = "personas/engineering/coder.md";

fn old_home() -> Home {
    Home::first_starter(|_| say("done"))
}

fn new_home() -> Home {
    Home::starter(|_| say("done"))
}

fn update(home: &Home) -> Value {
    home.run(&["init", "--update", "--json"], 0).json()
}

/// Every file, with the home's own model left out of it.
fn files(home: &Home) -> BTreeMap<String, String> {
    let entries = WalkDir::new(&home.root).into_iter().map(Result::unwrap);
    let paths = entries.filter(|entry| entry.file_type().is_file());
    paths
        .map(|entry| {
            let path = entry
                .path()
                .strip_prefix(&home.root)
                .unwrap()
                .to_str()
                .unwrap();
            (
                path.to_owned(),
                home.read(path).replace(&home.model.url, ""),
            )
        })
        .collect()
}

#[track_caller]
fn kept<'a>(report: &'a Value, path: &str) -> &'a Value {
    let mut all = report["kept"].as_array().unwrap().iter();
    all.find(|it| it["path"] == path)
        .unwrap_or_else(|| panic!("{path} is not in {report:#}"))
}

#[test]
fn an_unedited_home_becomes_a_new_one_and_keeps_its_models_and_old_texts() {
    let home = old_home();
    let before = files(&home);
    let preview = home.run(&["init", "--update", "--dry-run"], 0).out;
    assert_has(
        preview,
        &["Would replace", MANUAL, "+watch.cabal", "Would write", NEW],
    );
    let mut preview = home.json(&["init", "--update", "--dry-run"]);
    assert!(files(&home) == before, "a dry run writes nothing");

    let report = update(&home);
    preview["dry_run"] = false.into();
    assert_eq!(report, preview);
    assert_eq!(
        (&report["kept"], &report["deleted"]),
        (&json!([]), &json!([]))
    );
    let updated = files(&home);
    let mut expected = files(&new_home());
    let (start, _) = expected[SETTINGS].split_once("# Models\n").unwrap();
    let (_, models) = before[SETTINGS].split_once("# Models\n").unwrap();
    expected.insert(SETTINGS.into(), format!("{start}# Models\n{models}"));
    for (path, text) in expected {
        if !path.starts_with("state/") && !path.starts_with("shared/handoffs") {
            assert_eq!(updated.get(&path), Some(&text), "{path}");
        }
    }
    assert_eq!(
        home.texts(&format!("state/versions/{MANUAL}")),
        [before[MANUAL].clone()]
    );

    assert_has(
        home.run(&["init", "--update"], 0).out,
        &["nothing to update"],
    );
    assert!(files(&home) == updated, "a second update changes nothing");
    home.run(&["send", "cabal", "hi", "--wait"], 0);
}

#[test]
fn edits_stay_and_are_shown_beside_the_starters_text() {
    let home = old_home();
    let edited = [
        MANUAL,
        "agents/cabal/MEMORY.md",
        "shared/context/interests.md",
    ];
    for path in edited {
        home.write(path, home.read(path) + "MINE\n");
    }
    let settings = home.read(SETTINGS) + "\n[agents.legion]\nwatch = []\n";
    home.write(SETTINGS, &settings);
    home.write("agents/precog/AGENTS.md", [0xff, 0, 1]);

    let report = update(&home);
    assert!(
        edited
            .iter()
            .all(|path| home.read(path).ends_with("MINE\n"))
    );
    assert_eq!(home.read(SETTINGS), settings);
    assert_eq!(kept(&report, MANUAL)["why"], "edited");
    assert_has(kept(&report, MANUAL).text("diff"), &["-MINE", "\n+"]);
    assert_eq!(
        kept(&report, "agents/precog/AGENTS.md")["why"],
        "unreadable"
    );
    for path in &edited[1..] {
        assert_eq!(
            *kept(&report, path),
            json!({"path": path, "why": "in_use", "diff": ""})
        );
    }
    assert_eq!(home.read(OTHER_MANUAL), new_home().read(OTHER_MANUAL));

    let words = home.run(&["init", "--update"], 0).out;
    let (_, lines) = words.split_once("add these lines").unwrap();
    assert_has(
        lines,
        &[
            "under [defaults]: watch.cabal = [",
            "\"topic-discovery\": watch = [",
        ],
    );
    assert_lacks(lines, &["watch.legion"]);
}

#[test]
fn other_line_ends_are_no_edit_and_are_kept() {
    let home = old_home();
    let from_windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for path in [MANUAL, SETTINGS] {
        home.write(path, from_windows(home.read(path)));
    }
    assert_eq!(update(&home)["kept"], json!([]));
    assert_eq!(home.read(MANUAL), from_windows(new_home().read(MANUAL)));
    assert_has(home.read(SETTINGS), &["watch.cabal", &home.model.url]);
    assert_eq!(update(&home)["replaced"], json!([]));
}

#[test]
fn what_the_owner_deleted_stays_deleted() {
    let home = old_home();
    fs::remove_file(home.root.join(MANUAL)).unwrap();
    // The skill has gained a file since.
    let folders = ["agents/rehoboam", "shared/skills/formula-card"];
    for folder in folders {
        fs::remove_dir_all(home.root.join(folder)).unwrap();
    }
    assert_has(update(&home)["deleted"].to_string(), &[MANUAL]);
    fs::remove_file(home.root.join(NEW)).unwrap();
    assert_eq!(update(&home)["written"], json!([]));
    for path in folders.into_iter().chain([MANUAL, NEW]) {
        assert!(!home.root.join(path).exists(), "{path}");
    }

    let new = new_home();
    fs::remove_file(new.root.join(NEW)).unwrap();
    assert_eq!(update(&new)["deleted"], json!([NEW]));
}

#[test]
fn nothing_is_written_through_a_link() {
    let home = old_home();
    let outside = home.outside.path();
    for (path, name) in [
        (MANUAL, "manual.md"),
        ("agents/legion", "legion"),
        ("personas", "personas"),
    ] {
        fs::rename(home.root.join(path), outside.join(name)).unwrap();
        symlink(outside.join(name), home.root.join(path)).unwrap();
    }
    let before = [MANUAL, OTHER_MANUAL].map(|path| home.read(path));
    let report = update(&home);
    for path in [MANUAL, OTHER_MANUAL, NEW] {
        assert_eq!(kept(&report, path)["why"], "linked");
    }
    assert_eq!([MANUAL, OTHER_MANUAL].map(|path| home.read(path)), before);
    assert!(home.root.join(MANUAL).is_symlink() && !home.root.join(NEW).exists());
}

#[test]
fn settings_that_would_be_wrong_here_are_not_written() {
    let home = old_home();
    fs::remove_dir_all(home.root.join("agents/daedalus")).unwrap();
    assert_eq!(kept(&update(&home), SETTINGS)["why"], "unsuited");
}

#[test]
fn what_another_release_wrote_is_known_from_the_homes_own_record() {
    let home = new_home();
    let current = home.read(MANUAL);
    // The record is made to say that this text was once the manual's.
    let soul = "agents/cabal/SOUL.md";
    let mut record: Value = serde_json::from_str(&home.read("state/starter.json")).unwrap();
    record["files"][MANUAL] = record["files"][soul].clone();
    home.write("state/starter.json", record.to_string());
    home.write(MANUAL, home.read(soul));
    assert_eq!(update(&home)["replaced"][0]["path"], MANUAL);
    assert_eq!(home.read(MANUAL), current);
}

#[test]
fn two_updates_can_run_beside_serve_which_takes_up_the_new_files() {
    let home = old_home();
    let mut server = home.serve();
    home.run(&["send", "cabal", "before", "--wait"], 0);
    let mut updates = [0, 1].map(|_| home.start(&["init", "--update"]));
    assert!(updates.iter_mut().all(|it| it.code() == Some(0)));
    assert_eq!(home.texts(&format!("state/versions/{MANUAL}")).len(), 1);
    home.run(&["send", "cabal", "after", "--wait"], 0);
    let calls = home.model.calls();
    assert_ne!(
        calls[0].body["system"][0]["text"],
        calls[1].body["system"][0]["text"]
    );
    assert!(server.0.try_wait().unwrap().is_none());
}

#[test]
fn an_update_needs_a_home_and_takes_no_models() {
    let home = old_home();
    assert_has(
        home.run(&["init", "nowhere", "--update"], 2).err,
        &["not a home"],
    );
    home.run(&["init", "--update", "--provider", "openai"], 2);
    home.run(&["init", "--dry-run"], 2);
}
