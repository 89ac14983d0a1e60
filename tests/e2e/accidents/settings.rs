//! Settings that are emptied or deleted.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::*;

const SETTINGS: &str = "orchestrator.toml";
const COPY: &str = "state/last-settings.toml";

#[test]
fn settings_that_are_lost_between_two_ticks_are_an_error_until_they_are_back() {
    for remains in [
        Some(""),
        Some("\u{feff} \r\n"),
        Some("# The team's sett"),
        None,
    ] {
        let home = Home::new(|_| say("done"));
        home.set("budget.day = 1").tick(0);
        match remains {
            Some(text) => fs::write(home.root.join(SETTINGS), text).unwrap(),
            None => fs::remove_file(home.root.join(SETTINGS)).unwrap(),
        }
        home.ask("cabal", "x");
        for command in [
            ["tick", "--all"].as_slice(),
            &["serve"],
            &["send", "cabal", "x"],
        ] {
            assert_has(home.run(command, 2).err, &["is empty or missing", COPY]);
        }
        assert_ne!(run(&mut home.command(&["status"])).code, Some(0));
        assert_eq!(home.ls("cabal").len(), 1);

        home.write(SETTINGS, home.read(COPY));
        home.tick(0);
        assert_eq!(home.body("ok"), "done");
        assert_eq!(home.json(&["status"])["day_cap_usd"], 1.0);
    }
}

#[test]
fn the_defaults_hold_in_a_home_that_never_had_settings_or_that_asks_for_them() {
    let home = Home::new(|_| say("done"));
    home.write(SETTINGS, "");
    home.tick(0);
    assert_eq!(home.json(&["status"])["day_cap_usd"], 20.0);

    home.set("budget.day = 1").tick(0);
    home.write(SETTINGS, "version = 1");
    assert_eq!(home.json(&["status"])["day_cap_usd"], 20.0);
}

#[test]
fn a_new_home_has_had_settings_from_the_start() {
    let home = Home::new(|_| say("done"));
    fs::remove_dir_all(&home.root).unwrap();
    run(orchestrator(home.outside.path())
        .arg("init")
        .arg(&home.root))
    .exits(0);
    home.write(SETTINGS, "");
    assert_has(
        home.run(&["tick", "--all"], 2).err,
        &["is empty or missing"],
    );
}

#[test]
fn serve_keeps_the_latest_valid_settings_and_writes_no_job_into_emptied_ones() {
    let home = Home::new(|_| say("done"));
    let job = json!({"name": "j", "every": "1d", "task": "x"});
    home.begin("cabal", &[("propose", json!({"summary": "x", "job": job}))]);
    let approve = format!("/approve {}", home.approval().text("id"));
    let served = Served::start(&home, "");
    let edited = format!("central = 'precog'\n{}", home.read(SETTINGS));
    home.write(SETTINGS, &edited);
    until("the copy follows the edit", || home.read(COPY) == edited);

    home.write(SETTINGS, "");
    let reply = crate::verbs::type_on_page(&served, &approve);
    assert_has(reply, &["must be mended first"]);
    until("the owner is told", || {
        home.notices().concat().contains(COPY)
    });
    assert_eq!(home.read(SETTINGS), "");
    assert_eq!(home.read(COPY), edited);
    let mode = home.root.join(COPY).metadata().unwrap().mode();
    assert_eq!(mode & 0o777, 0o600);
}
