//! Heartbeats: free when idle, and awake when something has changed.

use std::cell::Cell;
use std::ops::Deref;

use crate::support::*;

const START: &str = "2027-01-05T00:00:00Z";
const CHECKLIST: &str = "agents/cabal/HEARTBEAT.md";

/// A home whose schedule has begun, in which cabal has a checklist.
struct Beating {
    home: Home,
    minutes: Cell<i64>,
}

impl Deref for Beating {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

impl Beating {
    fn new(settings: &str, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let home = Home::new(script);
        home.set(settings)
            .write(CHECKLIST, "- THE ITEM <!-- A COMMENT -->\n");
        home.tick_at(START, 0);
        Self {
            home,
            minutes: Cell::new(0),
        }
    }

    /// Ticks so many minutes on, and returns how many calls that made.
    fn pass(&self, minutes: i64) -> usize {
        let before = self.model.count();
        self.minutes.set(self.minutes.get() + minutes);
        run(&mut self.command(&["--now", &self.now(), "tick", "--all"]));
        self.model.count() - before
    }

    fn beats(&self, times: usize) -> Vec<usize> {
        (0..times).map(|_| self.pass(30)).collect()
    }

    fn now(&self) -> String {
        after(START, self.minutes.get())
    }

    fn status(&self) -> Value {
        self.json(&["--now", &self.now(), "status"])
    }
}

#[test]
fn an_idle_agent_is_asked_once_a_day_and_carries_no_history() {
    let home = Beating::new("", |_| say("HEARTBEAT_OK"));
    assert_eq!(home.beats(3), [1, 0, 0]);
    assert_eq!(home.outcomes("cabal"), ["silent", "unchanged", "unchanged"]);
    assert_eq!(
        home.status()["agents"][0]["heartbeat"]["skipped"],
        "nothing has changed"
    );
    assert_eq!(
        [home.pass(22 * 60), home.pass(90), home.pass(30)],
        [0, 1, 0]
    );
    let calls = home.model.calls();
    assert_has(&calls[0].user, &["Your heartbeat", "THE ITEM"]);
    assert_lacks(&calls[0].user, &["A COMMENT"]);
    assert_eq!(calls[1].user.lines().count(), calls[0].user.lines().count());
    assert_eq!(calls[1].step, 0);
    assert!(home.ls("user").is_empty());
}

#[test]
fn a_checklist_that_asks_for_nothing_costs_nothing() {
    let home = Beating::new("defaults.max_quiet = '0'", |_| say("HEARTBEAT_OK"));
    for empty in [
        "",
        "\u{feff}# Title\r\n\r\n- [ ]\r\n* \r\n1.\r\n",
        "Title\n=====\n<!-- - one\n- two -->\n```markdown\n```\n---",
        "Keep this file empty, or small.",
        "---\ntitle: Beats\nread_when:\n  - new\n---\n```md\n# None\n```\n## Related\n- [Manual](/beats)",
    ] {
        home.write(CHECKLIST, empty);
        assert_eq!(home.pass(30), 0, "{empty:?}");
    }
    assert_eq!(home.outcomes("cabal"), ["empty_checklist"; 5]);
    assert_eq!(
        home.outcomes("precog"),
        ["empty_checklist"; 5],
        "it has no file"
    );
    for asking in [
        "#disks",
        "Keep this file empty, or small. Check the disks.",
        "- [Is it up?](https://example.org/status)",
        "## Related\n- [Status](/status) must be green",
        "---\ntasks:\n  - look\n---",
        "- [ ] 检查磁盘",
        "<!-- never closed\n- look",
        "# Title\nLook.",
    ] {
        home.write(CHECKLIST, asking);
        assert_eq!(home.beats(2), [1, 1], "{asking:?}");
    }
}

#[test]
fn a_checklist_that_cannot_be_read_is_a_problem_and_not_silence() {
    let home = Beating::new("", |_| say("HEARTBEAT_OK"));
    home.write(CHECKLIST, b"- caf\xe9 \n");
    assert_eq!(home.beats(2), [0, 0]);
    assert_has(
        home.notice() + &home.status()["problems"].to_string(),
        &[CHECKLIST, "save it as UTF-8"],
    );
    home.write(CHECKLIST, "- café\n");
    assert_eq!(home.pass(30), 1);
    assert_eq!(home.status()["problems"], json!([]));
}

#[test]
fn a_change_to_anything_that_it_saw_wakes_it() {
    let home = Beating::new("", |call| match (call.who(), call.step) {
        ("cabal", 0) => tool("read", json!({"path": "work/read.md"}))
            .and("ls", json!({"path": "work/listed"}))
            .and(
                "persona",
                json!({"name": "editor", "task": "x", "files": ["work/attached.md"]}),
            )
            .and("handoff", json!({"to": "precog", "task": "x"})),
        ("precog", 0) => tool("read", json!({"path": "work/far.md"})),
        _ => say("HEARTBEAT_OK"),
    });
    home.write("agents/cabal/work/attached.md", "first");
    assert_eq!(home.beats(2), [5, 0]);
    for path in [
        CHECKLIST,
        "agents/cabal/MEMORY.md",
        "agents/cabal/memory/2027-01-05.md",
        "shared/context/new.md",
        "agents/cabal/work/read.md",
        "agents/cabal/work/listed/new.md",
        "agents/cabal/work/attached.md",
        "agents/precog/work/far.md",
    ] {
        home.write(path, "changed");
        assert_eq!(home.beats(2), [5, 0], "{path}");
    }
    home.write("agents/cabal/work/unseen.md", "x");
    home.write("agents/cabal/work/read.md", "changed");
    assert_eq!(
        home.pass(30),
        0,
        "it never saw one, and the other was saved as it was"
    );
    std::fs::remove_file(home.root.join("shared/context/new.md")).unwrap();
    assert_eq!(home.pass(30), 5);
}

#[test]
fn what_heartbeats_write_wakes_no_heartbeat_but_what_others_write_does() {
    let home = Beating::new("", |call| match (call.who(), call.step) {
        (_, 0) if call.user.contains("A REQUEST") => tool(
            "write",
            json!({"path": "work/queue.md", "content": "asked"}),
        ),
        (_, 0) => tool("read", json!({"path": "agents/cabal/work/queue.md"}))
            .and("ls", json!({"path": "agents/cabal/work"})),
        ("cabal", 1) if !call.user.contains("A REQUEST") => tool(
            "write",
            json!({"path": "work/queue.md", "content": "emptied"}),
        )
        .and(
            "write",
            json!({"path": format!("work/log/{}.md", call.serial), "content": "x"}),
        )
        .and(
            "write",
            json!({"path": "MEMORY.md", "content": call.serial.to_string()}),
        )
        .and("broadcast", json!({"text": call.serial.to_string()})),
        _ => say("HEARTBEAT_OK"),
    });
    home.write("agents/tacitus/HEARTBEAT.md", "- Watch cabal's work");
    // tacitus beats first, and has seen none of it.
    assert_eq!(
        [home.pass(20), home.pass(10), home.pass(30), home.pass(30)],
        [2, 3, 0, 0]
    );
    for _ in 0..2 {
        home.write("agents/cabal/work/queue.md", "the same item again");
        assert_eq!([home.pass(20), home.pass(10), home.pass(30)], [2, 3, 0]);
    }
    home.ask("cabal", "A REQUEST");
    assert_eq!([home.pass(1), home.pass(19), home.pass(10)], [2, 2, 3]);
}

#[test]
fn a_silent_word_is_recognised_in_any_dress_and_no_other_word_is_dropped() {
    let home = Beating::new("defaults.max_quiet = 0", |_| say(""));
    // A reply with both takes two calls, and this model gives the same one again.
    for (reply, calls, heard) in [
        ("", 1, None),
        ("NO_REPLY", 1, None),
        ("**HEARTBEAT_OK**.", 1, None),
        ("<p><b>HEARTBEAT_OK</b></p>", 1, None),
        ("```text\nHEARTBEAT_OK\n```", 1, None),
        ("✅ [heartbeat\\_ok]。", 1, None),
        (
            "_HEARTBEAT_OK_ Nothing needs you.",
            2,
            Some("Nothing needs you."),
        ),
        ("All is well. `HEARTBEAT_OK` ✅", 2, Some("All is well.")),
        ("一切正常，HEARTBEAT_OK。", 2, Some("一切正常")),
        ("HEARTBEAT_OK NO_REPLY **Fan**", 2, Some("**Fan**")),
        ("<disk full> HEARTBEAT_OK", 2, Some("<disk full>")),
        ("<fire> HEARTBEAT_OK", 2, Some("<fire>")),
        ("HEARTBEAT_OK\n-5 °C inside", 2, Some("-5 °C inside")),
        ("Up.\nNO_REPLY\nBut hot.", 2, Some("Up.\nBut hot.")),
        (
            "Not HEARTBEAT_OK today: disk full",
            2,
            Some("Not … today: disk full"),
        ),
        (
            "From no_reply@bank.example",
            1,
            Some("From no_reply@bank.example"),
        ),
        ("heartbeat_ok: false", 1, Some("heartbeat_ok: false")),
        ("See no_reply.log", 1, Some("See no_reply.log")),
        ("Heartbeat_ok. All is well.", 2, Some("All is well.")),
        ("HEARTBEAT_OKAY", 1, Some("HEARTBEAT_OKAY")),
        ("NOT_HEARTBEAT_OK", 1, Some("NOT_HEARTBEAT_OK")),
    ] {
        home.model.script(in_turn([say(reply)]));
        assert_eq!(home.pass(30), calls, "{reply:?}");
        assert_eq!(home.notices().pop().as_deref(), heard, "{reply:?}");
        home.run(&["inbox", "--ack"], 0);
    }
}

#[test]
fn the_same_alert_is_sent_once_a_day_unless_it_clears_and_comes_back() {
    let by_reply = |text: &'static str| steps([say(text)]);
    let by_notice =
        |text: &'static str| steps([tool("notify", json!({"text": text})), say("HEARTBEAT_OK")]);
    for notifies in [false, true] {
        let home = Beating::new("defaults.max_quiet = '0'", |_| say(""));
        let says = |text: &'static str, minutes| {
            if notifies {
                home.model.script(by_notice(text))
            } else {
                home.model.script(by_reply(text))
            }
            home.pass(minutes);
            home.notices().len()
        };
        assert_eq!(
            [
                says("Disk 91% full", 30),
                says("**disk 91%  full.**", 30),
                says("Disk 95% full", 30)
            ],
            [1, 1, 2]
        );
        assert_has(home.model.last().user, &["told the owner", "Disk 91% full"]);
        assert_eq!(
            [says("Disk 95% full", 23 * 60), says("Disk 95% full", 90)],
            [2, 3]
        );
        home.model.script(|_| say("HEARTBEAT_OK"));
        home.pass(30);
        assert_eq!(says("Disk 95% full", 30), 4);
    }
}

#[test]
fn a_heartbeat_that_gets_nowhere_rests_and_is_reported_once() {
    let repeating = Beating::new("", |_| say("Disk full"));
    assert_eq!(repeating.beats(6), [1, 1, 1, 1, 0, 0]);
    assert_eq!(repeating.notice(), "Disk full");

    let looping = Beating::new("", |_| tool("ls", json!({"path": "work"})));
    assert_eq!(looping.beats(5), [5, 5, 5, 0, 0]);
    assert_has(
        looping.notice() + &looping.status()["problems"].to_string(),
        &["its heartbeat", "repeated the same"],
    );
    assert_eq!(looping.ls("cabal/.failed").len(), 1);
    looping.model.script(|_| say("HEARTBEAT_OK"));
    looping.write(CHECKLIST, "- Mended");
    assert_eq!(looping.pass(30), 1);
    assert_eq!(looping.status()["problems"], json!([]));
}

#[test]
fn during_an_outage_one_beat_waits_and_the_owner_is_told_once() {
    let home = Beating::new("", |_| status(401));
    home.beats(4);
    assert_eq!(home.outcomes("cabal"), ["outstanding"; 4]);
    assert_eq!(home.ls("cabal").len() + home.ls("cabal/.active").len(), 1);
    assert_eq!(home.notices().len(), 1);
    home.model.script(|_| say("HEARTBEAT_OK"));
    assert_eq!(home.beats(2), [1, 0]);
}

#[test]
fn active_hours_follow_the_owners_zone_and_never_starve_a_slow_beat() {
    let settings =
        "timezone = 'Asia/Tokyo'\ndefaults = { max_quiet = '0', active_hours = '22:00 – 9:45' }";
    let overnight = Beating::new(settings, |_| say("HEARTBEAT_OK"));
    assert_eq!([overnight.pass(30), overnight.pass(30)], [1, 0]);
    assert_eq!(
        overnight.status()["agents"][0]["heartbeat"]["next"],
        "2027-01-05T22:00:00+09:00"
    );
    assert_eq!([overnight.pass(11 * 60 + 30), overnight.pass(30)], [0, 1]);
    assert_eq!(overnight.outcomes("cabal")[1], "outside_hours");

    let daily = Beating::new(
        "defaults = { heartbeat = '1d', active_hours = '07:00-23:00', max_quiet = '0' }",
        |_| say("HEARTBEAT_OK"),
    );
    assert_eq!(
        [
            daily.pass(25 * 60),
            daily.pass(6 * 60),
            daily.pass(60),
            daily.pass(23 * 60)
        ],
        [0, 1, 0, 1]
    );
}

#[test]
fn beats_are_spread_out_and_can_be_switched_off() {
    let home = Beating::new("defaults.max_quiet = '0'", |_| say("HEARTBEAT_OK"));
    for agent in AGENTS {
        home.write(&format!("agents/{agent}/HEARTBEAT.md"), "- x");
    }
    assert_eq!(
        [15, 4, 4, 4, 4].map(|minutes| home.pass(minutes)),
        [0, 1, 1, 1, 1]
    );
    home.set("defaults = { heartbeat = 'Off', max_quiet = '0' }\nagents.precog.heartbeat = '30m'");
    assert_eq!(home.beats(2), [1, 1]);
    let beat = &home.status()["agents"][0]["heartbeat"];
    assert_eq!(beat["schedule"], "off");
    assert_eq!(beat["next"], Value::Null);
}

#[test]
fn a_beat_that_is_overdue_makes_status_fail() {
    let home = Beating::new("", |_| say("HEARTBEAT_OK"));
    assert_has(
        home.run(&["--now", &after(START, 40), "status"], 0).out,
        &["Nothing is serving", "cabal's heartbeat", "00:30"],
    );
    let late = home.run(&["--now", &after(START, 50), "status"], 1).out;
    assert_has(
        &late,
        &[
            "overdue by up to 20 min: cabal's heartbeat.",
            "orchestrator serve",
        ],
    );
    home.run(&["pause", "cabal"], 0);
    home.run(&["--now", &after(START, 50), "status"], 0);
}

#[test]
fn a_clock_that_was_wrong_once_does_not_keep_it_quiet() {
    let home = Beating::new("", |_| say("HEARTBEAT_OK"));
    home.tick_at("2099-01-01T00:00:00Z", 0);
    assert_eq!(home.beats(2), [1, 0]);
}

#[test]
fn the_owner_can_run_a_heartbeat_now() {
    let home = Beating::new("", |_| say("HEARTBEAT_OK"));
    assert_eq!(
        home.run(&["jobs", "run", "--heartbeat", "cabal"], 0).out,
        "HEARTBEAT_OK\n"
    );
    assert_has(
        home.run(&["jobs", "run", "--heartbeat", "precog"], 2).err,
        &["HEARTBEAT.md"],
    );
}

#[test]
fn a_daily_beat_runs_every_day() {
    let home = Beating::new("defaults.heartbeat = '24h'", |_| say("HEARTBEAT_OK"));
    assert_eq!([24 * 60; 4].map(|minutes| home.pass(minutes)), [1; 4]);
}

#[test]
fn an_alert_is_the_same_with_another_time_in_it_or_from_another_agent() {
    let home = Beating::new("defaults.max_quiet = '0'", |call| {
        match (call.who(), call.step) {
            ("cabal", 0) => handoff("precog", "x"),
            ("precog", 0) => tool("notify", json!({"text": "The UPS is on battery"})),
            _ => say(format!(
                "The backup is stale (checked 2027-01-05 {}:30)",
                call.serial
            )),
        }
    });
    assert_eq!(home.beats(3), [4; 3]);
    assert_eq!(home.notices().len(), 2);
}
