//! A month of requests under a seeded mix of accidents. Four things must hold throughout: spend
//! stays under every cap, each request has one result, no command runs twice, and whatever is stuck
//! has been told.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use fastrand::Rng;

use super::git::{EDITORS, commit, git};
use crate::support::*;

const START: &str = "2027-03-01T03:00:00Z";
const HOUR: i64 = 60;
const DAY: i64 = 24 * HOUR;
/// The owner comes by twice a day.
const ROUND: i64 = 12 * HOUR;
const ROUNDS: i64 = 60;
/// Every call costs ten cents, so the caps are counted in calls.
const CALLS_A_DAY: usize = 14;
const CALLS_AN_AGENT: usize = 10;
const CALLS_A_THREAD: usize = 12;
/// A month mostly waits between tries of a provider that is down, so several share a core.
const SIDE_BY_SIDE: usize = 8;
const USER: &str = "shared/global/USER.md";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Accident {
    ClockFallsBack,
    ClockJumpsAhead,
    ProviderDown,
    StreamsCut,
    PromptUnreadable,
    SettingsEmptied,
    LogsOpenedInAnEditor,
    LogsSavedFromTheEditor,
    GitCommit,
    GitStash,
    ConflictCopies,
    DiskFull,
    Killed,
    SwitchedOff,
}

const ACCIDENTS: [Accident; 14] = [
    Accident::ClockFallsBack,
    Accident::ClockJumpsAhead,
    Accident::ProviderDown,
    Accident::StreamsCut,
    Accident::PromptUnreadable,
    Accident::SettingsEmptied,
    Accident::LogsOpenedInAnEditor,
    Accident::LogsSavedFromTheEditor,
    Accident::GitCommit,
    Accident::GitStash,
    Accident::ConflictCopies,
    Accident::DiskFull,
    Accident::Killed,
    Accident::SwitchedOff,
];

struct Month {
    home: Home,
    random: Rng,
    /// The true time, in minutes from the start.
    minute: i64,
    /// What has happened so far, for the message of a failure.
    story: Vec<String>,
    /// When each request was made.
    requests: BTreeMap<String, i64>,
    /// The accident that lasts, and when it ends.
    lasting: Option<(Accident, i64)>,
    editor_buffers: Vec<(PathBuf, Vec<u8>)>,
    /// The paid calls under each cap, as the provider counts them.
    paid: HashMap<String, usize>,
    /// How many notices the owner had when nothing was last open or wrong.
    notices_when_clear: usize,
    /// Whether `status` showed a problem in the last round.
    had_problems: bool,
}

/// A request's task says what it takes. cabal hands commands on, and precog must ask for them.
fn working(call: &Call) -> Reply {
    let task = task_of(call);
    match (call.who(), task.split('-').next().unwrap(), call.step) {
        (_, "endless", step) => tool("ls", json!({"path": format!("x{step}")})),
        ("cabal", "free", 0) => handoff("tacitus", task),
        ("cabal", "asking", 0) => handoff("precog", task),
        ("tacitus" | "precog", _, 0) => tool("command_mark", json!({"task": task})),
        _ => say("done"),
    }
    .costing_cents(10)
}

fn task_of(call: &Call) -> &str {
    call.user.split_whitespace().last().unwrap()
}

impl Month {
    fn new(seed: u64) -> Self {
        let month = Self {
            home: Home::new(working),
            random: Rng::with_seed(seed),
            minute: 0,
            story: vec![format!("seed {seed}")],
            requests: BTreeMap::new(),
            lasting: None,
            editor_buffers: Vec::new(),
            paid: HashMap::new(),
            notices_when_clear: 0,
            had_problems: false,
        };
        month.set_the_scene();
        commit(&month.home);
        month
    }

    /// Returns how many requests and accidents there were.
    fn live(mut self) -> (usize, usize) {
        while self.minute < ROUNDS * ROUND {
            self.make_requests();
            if self.minute > 0 && self.random.u8(..4) > 0 {
                let accident = self.random.choice(ACCIDENTS).unwrap();
                self.story.push(format!("{accident:?} at {}", self.now()));
                self.suffer(accident);
            }
            self.end_round();
        }
        self.lasting = None;
        while !self.open_requests().is_empty() {
            assert!(
                self.minute < 2 * ROUNDS * ROUND,
                "{}",
                self.report("the work never ends")
            );
            self.end_round();
        }
        (self.requests.len(), self.story.len() - 1)
    }

    fn make_requests(&mut self) {
        for _ in 0..self.random.usize(..3) {
            let kind = match self.random.u8(..30) {
                0 => "endless",
                1..10 => "free",
                10..20 => "asking",
                _ => "plain",
            };
            let task = format!("{kind}-{}", self.requests.len());
            self.home.drop("cabal", json!({"id": task, "task": task}));
            self.requests.insert(task, self.minute);
        }
    }

    fn suffer(&mut self, accident: Accident) {
        match accident {
            Accident::ClockFallsBack => {
                let by = self
                    .random
                    .choice([HOUR, DAY, 5 * DAY, 57 * 365 * DAY])
                    .unwrap();
                self.tick(&mut self.command(0), self.day());
                self.tick(&mut self.command(-by), self.day());
            }
            Accident::ClockJumpsAhead => {
                let by = self.random.i64(40..4_000) * DAY;
                self.tick(&mut self.command(0), self.day());
                // Under `--now` a jump can't be told from days that have passed.
                self.tick(&mut self.command(by), format!("jump {}", self.minute));
            }
            Accident::ProviderDown
            | Accident::StreamsCut
            | Accident::PromptUnreadable
            | Accident::SettingsEmptied => {
                self.lasting = Some((accident, self.minute + self.random.i64(1..5) * ROUND));
            }
            Accident::LogsOpenedInAnEditor => {
                let logs = ["ledger", "runs", "threads", "schedule"]
                    .map(|kind| self.files(&format!("state/{kind}")));
                let read = |path: PathBuf| (path.clone(), fs::read(path).unwrap());
                self.editor_buffers = logs.concat().into_iter().map(read).collect();
            }
            Accident::LogsSavedFromTheEditor => {
                let save = self.random.choice(EDITORS).unwrap();
                for (path, buffer) in self.editor_buffers.drain(..) {
                    save(&path, &buffer);
                }
            }
            Accident::GitCommit => commit(&self.home),
            Accident::GitStash => _ = git(&self.home, &["stash"]).exits(0),
            Accident::ConflictCopies => {
                for path in [
                    self.files("shared/handoffs/cabal"),
                    self.files("state/ledger"),
                ]
                .concat()
                {
                    let end = path.extension().unwrap().to_str().unwrap();
                    let copy =
                        path.with_extension(format!("sync-conflict-20270301-101010-ABCDEFG.{end}"));
                    fs::copy(&path, copy).unwrap();
                }
            }
            Accident::DiskFull => self.tick_with_fault("ORCHESTRATOR_TEST_FULL_AT"),
            Accident::Killed => self.tick_with_fault("ORCHESTRATOR_TEST_KILL_AT"),
            Accident::SwitchedOff => self.minute += self.random.i64(1..6) * ROUND,
        }
    }

    fn tick_with_fault(&mut self, fault: &str) {
        let mut command = self.command(0);
        command.env(fault, self.random.usize(..150).to_string());
        self.tick(&mut command, self.day());
    }

    /// Makes the provider and the owner's files as the lasting accident has them, or else sound.
    fn set_the_scene(&self) {
        let lasting = self.lasting.filter(|(_, end)| self.minute < *end);
        let accident = lasting.map(|(accident, _)| accident);
        self.home.model.script(move |call| match accident {
            Some(Accident::ProviderDown) => status(503),
            Some(Accident::StreamsCut) => Reply::Cut(Box::new(working(call))),
            _ => working(call),
        });
        let marks = self.home.outside.path().join("marks");
        self.home.set(&format!(
            "timezone = 'UTC'
             budget = {{day = {}, agent_day = {}, thread = {}}}
             agents.precog.tools.command_mark = 'ask'
             [commands.mark]
             agents = ['tacitus', 'precog']
             description = 'x'
             arguments = {{task = '.*'}}
             run = ['/bin/sh', '-c', 'echo $0 >> {}', '{{task}}']",
            dollars(CALLS_A_DAY),
            dollars(CALLS_AN_AGENT),
            dollars(CALLS_A_THREAD),
            marks.display()
        ));
        self.home.write(USER, "I live in Zürich.\n");
        match accident {
            Some(Accident::PromptUnreadable) => {
                _ = self.home.write(USER, b"I live in Z\xfcrich.\n")
            }
            Some(Accident::SettingsEmptied) => _ = self.home.write("orchestrator.toml", ""),
            _ => {}
        }
    }

    /// The team works, the owner answers it, and then half a day goes by.
    fn end_round(&mut self) {
        self.tick(&mut self.command(0), self.day());
        let status = self.owner(&["status"]).json();
        self.check_results_and_commands();
        self.check_that_what_is_stuck_was_told(&status);
        if status["approvals"] != 0 {
            for approval in self.owner(&["approvals"]).json().as_array().unwrap() {
                self.owner(&["approve", approval.text("id")]);
            }
        }
        for agent in status["agents"].as_array().unwrap() {
            for wait in agent["waits"].as_array().unwrap() {
                if wait.text("why").contains("orchestrator extend") {
                    self.owner(&["cancel", wait.text("thread")]);
                }
            }
        }
        self.minute += ROUND;
    }

    /// Runs a tick, and counts its calls against the caps of this day.
    fn tick(&mut self, command: &mut Command, day: String) {
        self.set_the_scene();
        let before = self.home.model.count();
        run(command.args(["tick", "--all"]));
        let is_unpaid = matches!(
            self.lasting,
            Some((Accident::ProviderDown | Accident::StreamsCut, end)) if self.minute < end
        );
        if is_unpaid {
            return;
        }
        for call in &self.home.model.calls_from(before) {
            for (scope, cap) in [
                (day.clone(), CALLS_A_DAY),
                (format!("{} on {day}", call.who()), CALLS_AN_AGENT),
                (task_of(call).to_owned(), CALLS_A_THREAD),
            ] {
                let paid = self.paid.entry(scope.clone()).or_default();
                *paid += 1;
                assert!(
                    *paid <= cap,
                    "{}",
                    self.report(&format!("the cap of {scope} is passed"))
                );
            }
        }
    }

    fn check_results_and_commands(&self) {
        let results = self.home.results();
        let answered = results.iter().map(|result| result.text("in_reply_to"));
        self.assert_each_once("has two results", answered);
        let marks = fs::read_to_string(self.home.outside.path().join("marks"));
        self.assert_each_once("ran its command twice", marks.unwrap_or_default().lines());
    }

    fn check_that_what_is_stuck_was_told(&mut self, status: &Value) {
        let open = self.open_requests();
        let notices = self.home.notices().len();
        let has_problems = status["problems"] != json!([]);
        let had_problems = std::mem::replace(&mut self.had_problems, has_problems);
        if open.is_empty() && !has_problems {
            self.notices_when_clear = notices;
        } else if open.iter().any(|made| *made < self.minute) {
            let is_shown = has_problems || status["approvals"] != 0;
            assert!(
                is_shown,
                "{}",
                self.report("work stands, and `status` is clean")
            );
            // A fault is told once it has lasted an hour, and this one may be seconds old.
            let is_told = notices > self.notices_when_clear || (has_problems && !had_problems);
            assert!(
                is_told,
                "{}",
                self.report("work stands, and nobody was told")
            );
        }
    }

    fn assert_each_once<'a>(&self, fault: &str, tasks: impl Iterator<Item = &'a str>) {
        let mut seen = Vec::new();
        for task in tasks {
            assert!(
                !seen.contains(&task),
                "{}",
                self.report(&format!("{task} {fault}"))
            );
            seen.push(task);
        }
    }

    /// When each request that has no result was made.
    fn open_requests(&self) -> Vec<i64> {
        let mut open = self.requests.clone();
        for result in self.home.results() {
            open.remove(result.text("in_reply_to"));
        }
        open.into_values().collect()
    }

    /// The files of a folder, without the hidden ones and the copies.
    fn files(&self, folder: &str) -> Vec<PathBuf> {
        let mut files = self.home.ls(self.home.root.join(folder).to_str().unwrap());
        files.retain(|path| !path.to_str().unwrap().contains("sync-conflict"));
        files
    }

    /// The program, with a clock that is wrong by so many minutes.
    fn command(&self, wrong_by: i64) -> Command {
        self.home
            .command(&["--now", &after(START, self.minute + wrong_by)])
    }

    fn owner(&self, words: &[&str]) -> Ran {
        run(self.command(1).arg("--json").args(words))
    }

    fn now(&self) -> String {
        after(START, self.minute)
    }

    fn day(&self) -> String {
        self.now()[..10].to_owned()
    }

    fn report(&self, fault: &str) -> String {
        let status = run(self.command(1).arg("status")).out;
        format!(
            "{fault} at {}\n{}\n{status}",
            self.now(),
            self.story.join("\n")
        )
    }
}

/// A cap under which so many calls fit.
fn dollars(calls: usize) -> f64 {
    (calls * 10 + 5) as f64 / 100.0
}

fn live_months(seeds: Range<u64>) {
    let seeds = Mutex::new(seeds);
    let live_some = || -> Vec<_> {
        std::iter::from_fn(|| seeds.lock().unwrap().next())
            .map(|seed| Month::new(seed).live())
            .collect()
    };
    let lived: Vec<_> = std::thread::scope(|scope| {
        let threads = [(); SIDE_BY_SIDE].map(|()| scope.spawn(live_some));
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    let requests: usize = lived.iter().map(|(requests, _)| requests).sum();
    let accidents: usize = lived.iter().map(|(_, accidents)| accidents).sum();
    println!(
        "{} months, {requests} requests, {accidents} accidents",
        lived.len()
    );
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn three_months_of_accidents() {
    live_months(0..3);
}

#[test]
#[ignore = "it is run by hand; see docs/reliability.md"]
fn many_months_of_accidents() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..200".into());
    let (first, end) = seeds
        .split_once("..")
        .expect("SEEDS is a range, like 0..200");
    live_months(first.parse().unwrap()..end.parse().unwrap());
}
