//! Backups of a busy home, and restoring them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::EntryType;

use crate::support::*;

/// The backup's name, in the folder above the home.
const BACKUP: &str = "team.tar.gz";
const MANIFEST: &str = ".orchestrator-backup.json";

/// Makes `home` mean a new folder, and restores the backup there.
fn restore_as(home: &mut Home, folder: &str) -> Ran {
    home.root.set_file_name(folder);
    home.run(&["restore", BACKUP], 0)
}

/// Each path below a folder, with its mode and its content or target, and a file's time.
fn tree(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut tree = BTreeMap::new();
    for entry in walkdir::WalkDir::new(root) {
        let path = entry.unwrap().into_path();
        let found = path.symlink_metadata().unwrap();
        let content = if found.is_file() {
            let text = fs::read_to_string(&path).unwrap();
            format!("{:?} {} {:.500}", found.modified(), text.len(), text)
        } else {
            format!("{:?}", fs::read_link(&path).ok())
        };
        let relative = path.strip_prefix(root).unwrap().to_owned();
        tree.insert(relative, format!("{:o} {content}", found.mode()));
    }
    tree
}

fn unzipped(home: &Home) -> String {
    let mut bytes = Vec::new();
    let file = File::open(home.outside.path().join(BACKUP)).unwrap();
    GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Writes an archive of these entries, each a type, a path, and a content or a link's target.
fn forge(home: &Home, entries: &[(EntryType, &str, &str)]) {
    let file = File::create(home.outside.path().join(BACKUP)).unwrap();
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    for (kind, path, text) in entries {
        let mut header = tar::Header::new_gnu();
        // The library's own setter refuses such paths.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o644);
        let is_link = kind.is_symlink() || kind.is_hard_link();
        let content = if is_link { "" } else { text };
        if is_link {
            header.set_link_name(text).unwrap();
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap();
}

#[test]
fn each_backup_of_a_busy_home_gives_every_result_and_change_once() {
    const REQUESTS: usize = 60;
    let mut home = Home::new(|call| {
        let (_, rest) = call.user.split_once("TASK-").unwrap_or_default();
        let number: String = rest.chars().take_while(char::is_ascii_digit).collect();
        let mark = format!("MARK-{number}.\nEND");
        match (call.who(), call.step) {
            ("tacitus", _) => say("helped"),
            (_, 0) => tool(
                "edit",
                json!({"path": "work/log", "old_text": "END", "new_text": mark}),
            ),
            (_, 1) => handoff("tacitus", "help"),
            _ => say("done"),
        }
    });
    home.set(UNLIMITED);
    for number in 0..REQUESTS {
        let agent = AGENTS[number % 3];
        home.write(&format!("agents/{agent}/work/log"), "END");
        home.drop(
            agent,
            json!({"id": number, "task": format!("TASK-{number}")}),
        );
    }
    let server = home.start(&["serve"]);
    let calls_before = [10, 70, 130];
    for calls in calls_before {
        until("work is under way", || home.model.count() > calls);
        home.run(&["backup", &format!("{calls}.tar.gz")], 0);
    }
    drop(server);

    for calls in calls_before {
        home.root.set_file_name(format!("restored-{calls}"));
        home.run(&["restore", &format!("{calls}.tar.gz")], 0);
        let count_before = home.model.count();
        home.tick(0);
        let results = home.results();
        let answered = results.iter().map(|result| result.text("in_reply_to"));
        let mut answered: Vec<usize> = answered.map(|id| id.parse().unwrap()).collect();
        answered.sort();
        assert_eq!(answered, Vec::from_iter(0..REQUESTS));
        for number in 0..REQUESTS {
            let log = home.read(&format!("agents/{}/work/log", AGENTS[number % 3]));
            assert_eq!(log.matches(&format!("MARK-{number}.")).count(), 1, "{log}");
        }
        // Each request takes four calls, and only one for each agent can have been in flight.
        let calls_left = 4 * REQUESTS - calls + AGENTS.len();
        assert!(home.model.count() - count_before <= calls_left);
    }
}

#[test]
fn a_backup_ends_while_work_keeps_arriving_and_a_file_keeps_changing() {
    let mut home = Home::new(|_| say("done"));
    home.set(UNLIMITED);
    for number in 0..2_000 {
        home.write(&format!("state/cooldowns/{number}.json"), "{}");
    }
    let server = home.serve();
    let is_done = AtomicBool::new(false);
    let backup = std::thread::scope(|threads| {
        threads.spawn(|| {
            for number in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                home.run(&["send", AGENTS[number % 4], "x"], 0);
                home.write("agents/cabal/work/progress", number.to_string());
            }
        });
        let backup = run(&mut home.command(&["backup", BACKUP]));
        is_done.store(true, Ordering::Relaxed);
        backup
    });
    backup.exits(0);
    drop(server);

    restore_as(&mut home, "restored");
    home.tick(0);
    let results = home.results();
    let mut threads: Vec<_> = results.iter().map(|result| result.text("thread")).collect();
    threads.sort();
    threads.dedup();
    let runs = fs::read_dir(home.root.join("state/runs")).unwrap().count();
    assert_eq!((results.len(), threads.len()), (runs, runs));
}

#[test]
fn a_backup_waits_for_no_call_or_command_and_the_command_is_not_run_again() {
    let mut home = Home::new(|call| match (call.who(), call.step) {
        ("precog", _) => Reply::Silent,
        (_, 0) => tool("command_slow", json!({})),
        _ => say(call.results.concat()),
    })
    .with_path();
    let log = home.outside.path().join("ran");
    let script = format!("echo once >> {}; sleep 600", log.display());
    home.set(&format!("[commands.slow]\ndescription = 'x'\nrun = ['sh', '-c', '{script}']\nagents = ['cabal']\n[defaults.tools]\ncommand_slow = 'allow'"));
    home.ask("cabal", "THE-COMMAND");
    home.ask("precog", "THE-CALL");
    let server = home.serve();
    until("both are under way", || {
        log.exists() && home.model.count() == 2
    });
    home.ask("precog", "THE-NEXT");
    home.run(&["backup", BACKUP], 0);
    drop(server);

    let said = restore_as(&mut home, "restored").out;
    assert_has(
        said,
        &[
            "May run again",
            "cabal (begun): THE-COMMAND",
            "precog (pending): THE-NEXT",
            "Not in the backup",
        ],
    );
    home.run(&["tick", "cabal"], 0);
    assert_has(home.body("ok"), &["unknown"]);
    assert_eq!(fs::read_to_string(log).unwrap(), "once\n");
}

#[test]
fn runs_rest_for_a_backup_only_while_it_keeps_asking() {
    let home = Home::new(|_| say("done"));
    // This is what a backup leaves if it is suspended or killed.
    let hold = home.write("state/locks/backup.lock", "");
    home.ask("cabal", "x");
    home.tick(0);
    let asked_at = hold.metadata().unwrap().modified().unwrap();
    let answered_at = home.ls("user")[0].metadata().unwrap().modified().unwrap();
    assert!(answered_at.duration_since(asked_at).unwrap().as_secs() >= 1);
}

#[test]
fn all_comes_back_with_its_modes_times_and_links_but_keys_and_caches() {
    let mut home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    home.tick(0);
    let work = home.root.join("agents/cabal/work");
    let set_mode = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode));
    set_mode(&home.write("agents/cabal/work/run.sh", "x"), 0o750).unwrap();
    home.write(
        &format!("agents/cabal/work/{0}/{0}", "long".repeat(50)),
        "x",
    );
    home.write("agents/cabal/work/large", "x".repeat(9 << 20));
    home.write("agents/cabal/work/closed/file", "x");
    set_mode(&work.join("closed"), 0o555).unwrap();
    set_mode(&home.root, 0o750).unwrap();
    fs::write(work.join(OsStr::from_bytes(b"caf\xe9")), "x").unwrap();
    fs::create_dir(work.join("empty")).unwrap();
    symlink("run.sh", work.join("near")).unwrap();
    let vault = home.outside.path().join("vault");
    fs::write(&vault, "SECRET-VAULT").unwrap();
    symlink(&vault, work.join("far")).unwrap();
    let mut expected = tree(&home.root);
    expected.retain(|path, _| !path.starts_with("state/cache") && !path.starts_with("state/locks"));

    for secret in [
        "keys.env",
        "keys.env.bak",
        "state/web-token",
        "state/cache/x",
    ] {
        home.write(secret, "KEY=SECRET-KEY");
    }
    fs::hard_link(home.root.join("keys.env"), work.join("second-name")).unwrap();
    fs::hard_link(work.join("run.sh"), home.root.join("state/cache/link")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(home.root.join("socket")).unwrap();
    home.run(&["backup", BACKUP], 0);
    assert!(!unzipped(&home).contains("SECRET-"));
    let backup = home.outside.path().join(BACKUP).metadata().unwrap();
    assert_eq!(backup.mode() & 0o777, 0o600);

    let said = restore_as(&mut home, "restored").out;
    assert_has(
        said,
        &["keys.env, which is secret", "link agents/cabal/work/far"],
    );
    assert_eq!(tree(&home.root), expected);
    for root in [&work, &home.root.join("agents/cabal/work")] {
        set_mode(&root.join("closed"), 0o755).unwrap();
    }
}

#[test]
fn state_on_another_disk_is_in_the_backup_and_wrong_settings_stop_none() {
    let mut home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    home.tick(0);
    let elsewhere = home.outside.path().join("elsewhere");
    fs::rename(home.root.join("state"), &elsewhere).unwrap();
    symlink(&elsewhere, home.root.join("state")).unwrap();
    home.write("orchestrator.toml", "[budgte");
    home.write("tls/host", "-----BEGIN PRIVATE KEY-----\nSECRET-KEY\n");
    home.write("lost+found/1", "SECRET-SCRAP");
    let said = home.run(&["backup", BACKUP], 0).out;
    assert_has(said, &["tls/host, which is secret"]);
    assert!(!unzipped(&home).contains("SECRET-"));

    restore_as(&mut home, "restored");
    assert!(!home.root.join("state").is_symlink());
    assert_eq!(home.json(&["cost"])["calls"], 1);
}

#[test]
fn a_backup_replaces_only_a_backup_and_never_holds_itself() {
    let mut home = Home::new(|_| say("done"));
    let settings = home.read("orchestrator.toml");
    let refused = home.run(&["backup", "home/orchestrator.toml"], 2);
    assert_has(refused.err, &["is no backup"]);
    assert_eq!(home.read("orchestrator.toml"), settings);
    assert_has(
        home.run(&["backup", "missing/x.tar.gz"], 2).err,
        &["there is no folder", "missing"],
    );
    for name in ["-", "new/"] {
        assert_has(home.run(&["backup", name], 2).err, &["names no file"]);
    }

    let expected = tree(&home.root);
    for _ in 0..2 {
        home.run(&["backup", "home/own.tar.gz"], 0);
    }
    fs::rename(
        home.root.join("own.tar.gz"),
        home.outside.path().join(BACKUP),
    )
    .unwrap();
    assert_has(home.run(&["restore", BACKUP], 2).err, &["is not empty"]);
    assert_eq!(tree(&home.root), expected);
    restore_as(&mut home, "restored");
    assert_eq!(tree(&home.root), expected);
}

#[test]
fn an_empty_folder_is_filled_even_if_the_shell_stands_in_it() {
    let mut home = Home::new(|_| say("done"));
    home.run(&["backup", BACKUP], 0);
    let expected = tree(&home.root);
    let here = home.outside.path().join("here");
    fs::create_dir(&here).unwrap();
    let inode = here.metadata().unwrap().ino();
    run(orchestrator(&here).args(["restore", "../team.tar.gz"])).exits(0);
    assert_eq!(here.metadata().unwrap().ino(), inode);
    assert_eq!(tree(&here), expected);

    fs::create_dir(home.outside.path().join("empty")).unwrap();
    restore_as(&mut home, "empty");
    assert_eq!(tree(&home.root), expected);
}

#[test]
fn a_damaged_newer_or_escaping_archive_is_refused_and_leaves_nothing() {
    use EntryType::{GNULongName, Link, Regular, Symlink};
    let mut home = Home::new(|_| say("done"));
    home.run(&["backup", BACKUP], 0);
    let path = home.outside.path().join(BACKUP);
    let whole = fs::read(&path).unwrap();
    let above = home.outside.path().join("above");
    fs::create_dir(&above).unwrap();
    home.root = above.join("restored");
    let refuse = |cause: &str| {
        assert_has(home.run(&["restore", BACKUP], 1).err, &[BACKUP, cause]);
        assert_eq!(fs::read_dir(&above).unwrap().count(), 0, "{cause}");
    };

    let mut wrong_checksum = whole.clone();
    wrong_checksum[whole.len() - 6] ^= 1;
    let cut_short = &whole[..whole.len() / 2];
    for damaged in [
        cut_short,
        &wrong_checksum,
        b"",
        b"these are only some words",
    ] {
        fs::write(&path, damaged).unwrap();
        refuse("damaged");
    }
    let above = above.to_str().unwrap();
    let absolute = format!("{above}/x");
    let endless = "x".repeat(1 << 20);
    let archives: [(&[_], _); 8] = [
        (
            &[(GNULongName, "x", endless.as_str()), (Regular, "x", "x")],
            "too long",
        ),
        (&[(Regular, "x", "x")], "did not write it"),
        (&[(Regular, MANIFEST, r#"{"v": 99}"#)], "upgrade"),
        (&[(Regular, "../x", "x")], "outside the home"),
        (&[(Regular, &absolute, "x")], "outside the home"),
        (
            &[(Symlink, "way", above), (Regular, "way/x", "x")],
            "outside the home",
        ),
        (
            &[(Symlink, "way", above), (Symlink, "way/x", "x")],
            "outside the home",
        ),
        (
            &[(Link, "x", "../../team.tar.gz")],
            "no folder, file or symbolic link",
        ),
    ];
    for (entries, cause) in archives {
        forge(&home, entries);
        refuse(cause);
    }
}

#[cfg(debug_assertions)]
#[test]
fn a_restore_that_is_killed_or_fills_the_disk_leaves_all_or_nothing() {
    let mut home = Home::new(|_| say("done"));
    home.run(&["backup", BACKUP], 0);
    let expected = tree(&home.root);
    for fault in ["ORCHESTRATOR_TEST_KILL_AT", "ORCHESTRATOR_TEST_FULL_AT"] {
        for step in 0.. {
            home.root.set_file_name(format!("{fault}-{step}"));
            let ran = run(home
                .command(&["restore", BACKUP])
                .env(fault, step.to_string()));
            if !home.root.exists() {
                home.run(&["restore", BACKUP], 0);
            }
            assert_eq!(tree(&home.root), expected, "{fault}={step}");
            if ran.code == Some(0) {
                assert!(step > expected.len());
                break;
            }
        }
    }
}
