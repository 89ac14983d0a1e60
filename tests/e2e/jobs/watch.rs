//! `watch`: slots that are free until there is news.

use std::cell::Cell;
use std::fs;

use super::{START, begun, job};
use crate::support::*;

const NEWS: &str = "agents/daedalus/work/news.md";

/// A home whose time moves on by an hour with each tick.
struct Hours {
    home: Home,
    passed: Cell<i64>,
}

impl Hours {
    fn watching(paths: &str) -> Self {
        Self::of(begun(&job(&format!("every = '1h'\nwatch = {paths}"))))
    }

    fn of(home: Home) -> Self {
        home.tick_at(START, 0);
        let passed = Cell::new(0);
        Self { home, passed }
    }

    /// The calls of a tick so many hours on.
    fn pass(&self, hours: i64) -> Vec<Call> {
        let before = self.home.model.count();
        self.passed.set(self.passed.get() + hours);
        run(&mut self.home.command(&["--now", &self.now(), "tick", "--all"]));
        self.home.model.calls_from(before)
    }

    fn now(&self) -> String {
        after(START, self.passed.get() * 60)
    }

    fn runs(&self) -> bool {
        !self.pass(1).is_empty()
    }

    /// The agents whose heartbeat has ever run.
    fn have_beaten(&self) -> Vec<String> {
        let history = self
            .home
            .json(&["--now", &self.now(), "jobs", "history", "--days", "30"]);
        let slots = history.as_array().unwrap().iter();
        let beats =
            slots.filter(|slot| slot["name"] == "heartbeat" && slot["outcome"] != "skipped");
        let mut agents: Vec<_> = beats.map(|slot| slot.text("agent").to_owned()).collect();
        agents.sort();
        agents.dedup();
        agents
    }
}

fn quiet(_: &Call) -> Reply {
    say("HEARTBEAT_OK")
}

#[test]
fn a_job_runs_once_for_each_change_and_never_for_nothing() {
    let hours = Hours::watching("['work/news.md']");
    let home = &hours.home;
    assert!(!hours.runs(), "missing");
    home.write(NEWS, "\u{feff} \r\n");
    assert!(!hours.runs(), "empty");
    home.write(NEWS, "one");
    assert!(hours.runs());
    home.write(NEWS, "one");
    assert!(!hours.runs(), "unchanged");
    home.write(NEWS, "two");
    assert!(hours.runs());
    fs::remove_file(home.root.join(NEWS)).unwrap();
    assert!(!hours.runs(), "missing again");
    assert_eq!(
        home.outcomes("j"),
        ["watch", "watch", "spoke", "watch", "spoke", "watch"]
    );
    let jobs = home.run(&["--now", &hours.now(), "jobs"], 0);
    assert_has(jobs.out, &["the files that it watches hold no news"]);

    home.run(&["--now", &hours.now(), "jobs", "run", "j"], 0);
    assert_eq!(home.model.count(), 3, "by hand it runs anyway");
}

#[test]
fn a_path_may_be_a_folder_hold_a_star_or_lie_outside_the_home() {
    let hours = Hours::watching("['agents/*/work/open*.md', 'shared/drop/', '../beside.txt']");
    let home = &hours.home;
    for unwatched in [
        "agents/cabal/work/other.md",
        "agents/cabal/work/a/open.md",
        "shared/drop/.hidden",
    ] {
        home.write(unwatched, "x");
    }
    assert!(!hours.runs());
    for watched in [
        "agents/cabal/work/Open.md",
        "shared/drop/a/b/c.bin",
        "../beside.txt",
    ] {
        home.write(watched, [0xff, 0, 1]);
        assert!(hours.runs(), "{watched}");
        assert!(!hours.runs(), "{watched}");
    }
    fs::remove_file(home.root.join("shared/drop/a/b/c.bin")).unwrap();
    assert!(hours.runs(), "one of several has gone");
}

#[test]
fn news_outlasts_a_failed_run_and_a_run_during_which_it_came() {
    let hours = Hours::watching("['work']");
    let home = &hours.home;
    let news = home.write(NEWS, "one");
    home.model.script(|_| fail(400, json!({"message": "no"})));
    assert!(hours.runs());
    home.model.script(move |_| {
        fs::write(&news, "two").unwrap();
        say("REPORT")
    });
    assert!(hours.runs(), "the first failed");
    assert!(hours.runs(), "the file changed under the second");
    assert!(!hours.runs());
}

#[test]
fn what_a_job_writes_itself_is_no_news_to_it() {
    let hours = Hours::watching(
        "['agents/*/work', 'memory', 'agents/daedalus/MEMORY.md', 'shared/mistakes']",
    );
    let home = &hours.home;
    home.write(NEWS, "one");
    home.model.script(|call| match (call.who(), call.step) {
        ("daedalus", 0) => tool("write", json!({"path": "work/own.md", "content": "mine"}))
            .and(
                "edit",
                json!({"path": "work/news.md", "old_text": "one", "new_text": "seen"}),
            )
            .and("remember", json!({"text": "A note."}))
            .and("remember", json!({"text": "A fact.", "lasting": true}))
            .and(
                "persona",
                json!({"name": "editor", "task": "x", "save_to": "work/draft.md"}),
            )
            .and("handoff", json!({"to": "precog", "task": "x"})),
        ("precog", 0) => tool("write", json!({"path": "work/help.md", "content": "help"})),
        _ => say("REPORT"),
    });
    assert!(hours.runs());
    assert_eq!(home.read(NEWS), "seen");
    assert_eq!(home.read("agents/precog/work/help.md"), "help");
    assert_has(home.read("agents/daedalus/MEMORY.md"), &["A fact."]);
    assert!(!hours.runs());
    home.model.script(quiet);
    home.write("agents/daedalus/work/own.md", "the owner's");
    assert!(hours.runs());
}

#[test]
fn a_jobs_own_write_hides_no_change_that_came_before_it() {
    let hours = Hours::watching("['work']");
    let news = hours.home.write(NEWS, "one\n");
    hours.home.model.script(move |call| {
        if call.step > 0 {
            return say("REPORT");
        }
        fs::write(&news, "one\ntwo\n").unwrap();
        tool(
            "edit",
            json!({"path": "work/news.md", "old_text": "one", "new_text": "seen"}),
        )
    });
    assert!(hours.runs());
    assert_eq!(hours.home.read(NEWS), "seen\ntwo\n");
    assert!(hours.runs());
}

#[test]
fn a_wrong_watch_is_refused_with_its_line() {
    let home = Home::new(quiet);
    for (settings, words) in [
        ("[defaults]\nwatch = 'work'", "a list of paths"),
        ("[defaults]\nwatch.cabal = [1]", "a list of paths"),
        ("[agents.cabal]\nwatch = ['']", "is empty"),
        (
            "[agents.cabal]\nwatch = ['work/**/a.md']",
            "name the folder",
        ),
        (
            "[agents.cabal]\nwatch = ['https://example.org']",
            "only files",
        ),
        ("[agents.cabal]\nwatch.cabal = ['work']", "only [defaults]"),
        ("[[jobs]]\nwatch = true\nname = 'j'", "a list of paths"),
    ] {
        home.write("orchestrator.toml", settings);
        assert_has(home.run(&["tick", "--all"], 2).err, &["line 2", words]);
    }
}

#[test]
fn an_untouched_starter_team_calls_nothing_and_wakes_for_news() {
    let hours = Hours::of(Home::starter(quiet));
    let home = &hours.home;
    let forecast = home.json(&["--now", START, "forecast"]);
    assert_eq!(forecast["likely_usd"], 0.0);
    for _ in 0..16 {
        assert_eq!(hours.pass(11).len(), 0);
    }
    home.write("agents/daedalus/work/open.md", "A draft.");
    hours.pass(1);
    assert_eq!(hours.have_beaten(), ["cabal", "daedalus"]);
    assert!(!hours.runs());
    home.write("agents/tacitus/work/open.md", "A disk.");
    assert_eq!(
        hours.pass(1).len(),
        1,
        "cabal wakes, though its last beat read nothing"
    );

    home.run(&["broadcast", "I am moving to kopia."], 0);
    home.write("shared/mistakes/one.md", "A mistake.");
    let calls = hours.pass(12);
    assert!(
        calls
            .iter()
            .any(|call| call.user.contains("topic-discovery"))
    );
    assert_eq!(
        hours.have_beaten(),
        ["cabal", "daedalus", "legion", "precog"]
    );
}

#[test]
fn a_beat_with_a_probe_or_an_edited_checklist_is_never_skipped_for_its_watch() {
    let home = Home::starter(quiet);
    let checklist = "agents/legion/HEARTBEAT.md";
    home.write(checklist, home.read(checklist) + "- Is it Friday?\n");
    home.write(
        "shared/skills/ping/SKILL.md",
        "---\nname: ping\ndescription: Pings\nmetadata:\n  orchestrator:\n    probe: echo {}\n---\nLook.\n",
    );
    // The starter settings leave every agent's table free, and do without an agent that has gone.
    let added = "\n[agents.precog]\nprobe = 'ping'\n[agents.cabal]\nread = ['notes']\n";
    home.write("orchestrator.toml", home.read("orchestrator.toml") + added);
    let hours = Hours::of(home);
    hours.pass(1);
    assert_eq!(hours.have_beaten(), ["legion", "precog"]);
}

#[test]
fn an_agents_own_watch_replaces_the_default_and_a_watching_agent_can_be_deleted() {
    let home = Home::starter(quiet);
    fs::remove_dir_all(home.root.join("agents/legion")).unwrap();
    let added = "\n[agents.precog]\nwatch = []\n[agents.cabal]\nwatch = ['elsewhere']\n";
    home.write("orchestrator.toml", home.read("orchestrator.toml") + added);
    home.write("agents/tacitus/work/open.md", "A disk.");
    let hours = Hours::of(home);
    hours.pass(1);
    assert_eq!(hours.have_beaten(), ["precog"]);
}

#[test]
fn what_the_first_release_wrote_is_no_news_whatever_its_line_ends() {
    let home = Home::first_starter(quiet);
    for path in [
        "shared/context/interests.md",
        "agents/cabal/HEARTBEAT.md",
        "agents/cabal/AGENTS.md",
    ] {
        home.write(
            path,
            format!("\u{feff}{}", home.read(path).replace('\n', "\r\n")),
        );
    }
    let watch = "watch = ['shared/context', 'agents/*/AGENTS.md']";
    let settings = home
        .read("orchestrator.toml")
        .replace("[defaults]", &format!("[defaults]\n{watch}"))
        .replace("task = \"Look", &format!("{watch}\ntask = \"Look"));
    home.write("orchestrator.toml", settings);
    assert_eq!(Hours::of(home).pass(13).len(), 0);
}

#[test]
fn an_input_that_the_job_has_used_up_is_news_when_it_comes_again() {
    let hours = Hours::watching("['work/news.md']");
    let empty = tool("write", json!({"path": "work/news.md", "content": ""}));
    hours.home.model.script(steps([empty, say("done")]));
    for _ in 0..2 {
        hours.home.write(NEWS, "rebuild the index");
        assert!(hours.runs());
        assert!(!hours.runs());
    }
}
