//! Pausing and resuming agents.

use super::{DAILY, START, begun, job};
use crate::support::*;

#[test]
fn a_pause_holds_letters_and_slots_until_it_is_lifted() {
    let home = begun(&job(DAILY));
    assert_eq!(home.json(&["pause"])["paused"], json!(AGENTS));
    home.write("agents/newcomer/SOUL.md", "SOUL-OF-newcomer");
    for agent in ["newcomer", "precog"] {
        home.ask(agent, "x");
    }
    assert_has(home.tick_at(&after(START, 300), 0), &["precog is paused"]);
    assert_has(
        home.run(&["--now", &after(START, 300), "status"], 0).out,
        &["precog (paused)"],
    );
    assert_has(
        home.run(&["send", "cabal", "x", "--wait"], 1).err,
        &["orchestrator resume cabal"],
    );
    assert_eq!(home.model.count(), 0);
    assert_eq!(home.notices().len(), 0);
    home.run(&["resume", "Precog"], 0);
    home.tick_at(&after(START, 301), 0);
    assert_eq!(home.model.speakers(), ["precog"]);
    home.run(&["resume", "--all"], 0);
    home.tick_at(&after(START, 302), 0);
    assert_eq!(home.results().len(), 3);
    assert_eq!(home.outcomes("j"), ["spoke"]);
    assert_has(
        home.run(&["pause", "precgo"], 2).err,
        &["nearest is `precog`"],
    );
}

#[test]
fn a_pause_stops_a_run_after_its_step_even_with_broken_settings() {
    let (home, mut tick, release) = Home::about_to_notify(|_| say("done"));
    home.write("orchestrator.toml", "[broken");
    home.run(&["pause", "cabal"], 0);
    release.arrive();
    assert_eq!(tick.code(), Some(0));
    assert_eq!(home.ls("user").len(), 0);
    home.set("").run(&["resume"], 0);
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.model.count(), 2);
}
